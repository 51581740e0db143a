"""`/remember`, `/correct`, `/prefer` and `/forget`, which work in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.claims import negates
from storykeeper.facts.spotting.corrections import stated_in
from storykeeper.facts.spotting.phrases import literally, pattern
from storykeeper.facts.spotting.preferences import preference
from storykeeper.facts.spotting.remarks import Remark
from storykeeper.facts.spotting.scopes import reach
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import Setting, addressed
from storykeeper.story.asides import Aside, plain
from storykeeper.story.cast import first_mention
from storykeeper.story.commands import FACT_COMMANDS, leading_command
from storykeeper.story.facts import MAX_FACT, NOTE, Fact, FactKind, Scope
from storykeeper.story.words import terms

_SCOPED = re.compile(rf"@({'|'.join(Scope)})\b(.*)", re.I | re.S)
# Mira: eyes = green != blue
_SPELLED_OUT = re.compile(
    r"([^:：=\n]{1,200})[:：]([^:：=\n]{1,100})[=＝]([^\n]+?)(?:(?:!=|≠|, not )([^\n]+))?"
)
_CONTRAST = re.compile(r"([^,]+), not ([^,.]{1,60})\.?")
_STRAY_COMMA = re.compile(r" ,(?=[.!]?$)")  # left where a scope was worded
# What a reading may leave out, since its attribute or its kind of change says as much.
_IMPLIED = (
    " ".join(vocabulary.VERBS)
    + """
    actually always really definitely please remember correction wrong sorry instead supposed meant colour color
    favorite another length style spelled now longer anymore became turned got cut dyed
    रंग असल दरअसल हमेशा रहती रहता रहते पहनी पहना
"""
)
_COMPANY = literally(vocabulary.KINDS["relation"] | vocabulary.PETS)
_ANOTHER = pattern(rf"(?:best )?({_COMPANY})(?:'s|:| (?:is|was|has|can)\b)")  # and not "cat ears"
_PAST = re.compile(r"\b(?:was|were)\b(?! (?:always|born|raised))", re.I)


@dataclass(frozen=True, slots=True)
class FactCommand:
    name: str
    scope: Scope | None
    text: str
    written: str


def command(message: str) -> FactCommand | None:
    """The command that a stored message is, if it is one of those about facts."""
    if not (given := leading_command(message)) or given.name not in FACT_COMMANDS:
        return None
    if scoped := _SCOPED.fullmatch(given.argument):
        return FactCommand(given.name, Scope(scoped[1].lower()), scoped[2].strip(), given.written)
    return FactCommand(given.name, None, given.argument, given.written)


def proposals(given: FactCommand, setting: Setting) -> list[Proposal]:
    if not 0 < len(given.text) <= MAX_FACT:
        raise InvalidInput(
            f"Say what to {given.name}, in up to {MAX_FACT:,} characters: /{given.name} Mira's eyes are green"
        )
    extent = reach(given.text)
    scope = given.scope or extent.scope
    said = _STRAY_COMMA.sub("", " ".join(extent.rest.split())).strip(" ,") or given.text
    if given.name == "prefer":
        found = [preference(said, given.written, scope, setting)]
    else:
        found = _spelled_out(said, setting) or _in_plain_words(given, said, setting)
    return [
        replace(each, wording=given.written, scope=scope, change=each.change or extent.onward)
        for each in found
    ]


def about(subject: str, setting: Setting, proposal: Proposal) -> Proposal:
    member = setting.member(subject)
    return addressed(proposal, [member] if member else subject)


def _spelled_out(said: str, setting: Setting) -> list[Proposal]:
    if not (spelled := _SPELLED_OUT.fullmatch(said)):
        return []
    subject, attribute, value, wrong = (part.strip() for part in spelled.groups(""))
    proposal = Proposal(FactKind.FACT, "", value, "", attributes.canonical(attribute), wrong=wrong)
    return [about(subject, setting, proposal)]


def _in_plain_words(given: FactCommand, said: str, setting: Setting) -> list[Proposal]:
    found = stated_in(Remark(Aside(plain(given.text), "marked", given.text, alone=True)), setting)
    if _keeps_everything(found, said, setting):
        return found
    if given.name == "correct" and not found and (contrast := _CONTRAST.fullmatch(said)):
        said, wrong = contrast.groups()
        note = replace(_note(said, found, setting), wrong=wrong)
    else:
        note = _note(said, found, setting)
    rest = said.removeprefix(f"{note.subject} ")
    return [replace(note, value=said if rest.startswith(("and ", "और ")) else rest)]


def _keeps_everything(found: Sequence[Proposal], said: str, setting: Setting) -> bool:
    """A command asks for all of its text to be kept, so a reading that drops any of its sense is no use."""
    kept = " ".join(f"{p.subject} {attributes.mentions(p.attribute)} {p.value} {p.wrong}" for p in found)
    kept += "".join(
        f" {name}"
        for p in found
        if p.subject_id
        for name in setting.chat.member(p.subject_id).character.names
    )
    loses_its_tense = _PAST.search(said) and not any(p.wrong or p.change for p in found)
    return bool(found) and not loses_its_tense and set(terms(said)) <= set(terms(f"{kept} {_IMPLIED}"))


def _note(said: str, partly_read: Sequence[Proposal], setting: Setting) -> Proposal:
    if partly_read:
        return replace(partly_read[0], attribute=NOTE, value=said)
    places = {
        m.name: at for m in setting.chat.members if (at := first_mention(m.character, said)) is not None
    }
    note = Proposal(FactKind.FACT, "", said, "")
    return about(min(places, key=places.__getitem__), setting, note) if places else note


def forgotten(given: FactCommand, facts: Sequence[Fact]) -> Fact:
    """The one fact that holds all the words of a `/forget`."""
    wanted, denial = set(terms(given.text)), negates(given.text)

    def words_of(fact: Fact) -> set[int]:
        return set(terms(f"{fact.text} {fact.wording} {attributes.mentions(fact.attribute)} colour color"))

    def has_them(fact: Fact) -> bool:
        if not wanted or not wanted <= words_of(fact) or _is_of_another(fact, given.text):
            return False
        # "Not" is no search word, but forgetting "can't swim" must leave "can swim".
        return not denial or negates(f"{fact.value} {fact.wording}")

    fits = [fact for fact in facts if fact.id == given.text or has_them(fact)]
    fits = [fact for fact in fits if wanted <= set(terms(fact.text))] or fits
    if not fits:
        raise NotFound("No saved fact has those words, so nothing was forgotten. Try fewer of them.")
    if len(fits) > 1:
        raise Ambiguous(
            f"Several facts have those words: {'; '.join(fact.text for fact in fits[:8])}. Add a word."
        )
    return fits[0]


def _is_of_another(fact: Fact, said: str) -> bool:
    """Whether it is about a relative or pet whom the words leave out. Mira's eyes are not her sister's."""
    wanted = set(terms(said))
    other = _ANOTHER.match(fact.value if fact.attribute == NOTE else f"{fact.attribute}:")
    if not other or wanted.isdisjoint(terms(fact.subject)):
        return False
    by_kind = not wanted.isdisjoint(terms(attributes.mentions(attributes.canonical(other[1]))))
    # "Mira's husky" is her dog, but "Mira is a healer" is not said of her sister.
    by_value = fact.attribute != NOTE and wanted <= set(terms(f"{fact.subject} {fact.value}"))
    return not (by_kind or (by_value and "is" not in said.split()))
