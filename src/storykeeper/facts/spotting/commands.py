"""`/remember`, `/correct`, `/prefer` and `/forget`, which work in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import attributes
from storykeeper.facts.claims import negates
from storykeeper.facts.spotting import cues, patterns, statements
from storykeeper.facts.spotting.corrections import Remark, of_looks, proposed
from storykeeper.facts.spotting.scopes import reach
from storykeeper.facts.spotting.statements import Statement
from storykeeper.facts.spotting.subjects import Proposal, Setting, about, addressed
from storykeeper.story.asides import Aside, asides, plain
from storykeeper.story.commands import FACT_COMMANDS, leading_command
from storykeeper.story.facts import MAX_FACT, NOTE, Fact, FactKind, Scope
from storykeeper.story.messages import Message
from storykeeper.story.sentences import open_sentence_start
from storykeeper.story.words import any_phrase, term_set, terms

_SCOPED = re.compile(rf"@({'|'.join(Scope)})\b(.*)", re.I | re.S)
# Mira: eyes = green != blue
_SPELLED_OUT = re.compile(
    r"([^:：=\n]{1,200})[:：]([^:：=\n]{1,100})[=＝]([^\n]+?)(?:(?:!=|≠|, not )([^\n]+))?"
)
_LONGEST_PARSED = 400  # characters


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
    said = " ".join(extent.rest.split()) or given.text
    if given.name == "prefer":
        found = patterns.preference(said, given.written, scope, setting)
    else:
        found = _spelled_out(said, setting) or stated(said, setting)
    return [replace(found, wording=given.written, scope=scope, change=found.change or extent.onward)]


def _spelled_out(said: str, setting: Setting) -> Proposal | None:
    if not (spelled := _SPELLED_OUT.fullmatch(said)):
        return None
    subject, attribute, value, wrong = (part.strip() for part in spelled.groups(""))
    return about(
        subject, setting, Proposal(FactKind.FACT, "", value, "", attributes.canonical(attribute), wrong=wrong)
    )


def stated(said: str, setting: Setting) -> Proposal:
    """A text that is known to be a fact. All of it is kept, so it is taken apart only if it is one plain clause."""
    rest, wrong = statements.contrast_in(statements.respelled(plain(said)))
    if "," not in said:  # "fights not for gold but for love"
        rest, wrong = statements.respelled(plain(said)), ""
    if len(said) <= _LONGEST_PARSED and (parts := statements.clauses(rest)):
        found = statements.read(parts[0], setting.names) or of_looks(rest, wrong, setting)
        if found and found.subject:
            if len(parts) > 1 or found.attribute == NOTE or cues.BYGONE.search(rest):
                whole = (rest if wrong else said).rstrip(" .")
                lead = rf"(?i)^{re.escape(found.subject)} (?={re.escape(found.said.split()[0])})"
                found = Statement(found.subject, re.sub(lead, "", whole))
            return proposed(found, wrong, Remark(Aside(said, "marked", said, alone=True), ""), setting)
    first = regex.search(any_phrase(setting.names), said, regex.IGNORECASE)
    subject = first[0] if first and setting.member(first[0]) else ""
    note = about(subject, setting, Proposal(FactKind.FACT, "", said, "", wrong=wrong))
    rest = said.removeprefix(f"{subject} ")
    return note if rest.startswith(("and ", "और ")) else replace(note, value=rest)


def picked(message: Message, setting: Setting) -> Proposal:
    """What a message says that the user wants kept. Of a long one, that is as many sentences as a fact can hold."""
    remarks = (aside for aside in asides(message.text) if aside.kind == "marked" and message.role == "user")
    if remark := next(remarks, None):
        return replace(stated(remark.text, setting), wording=remark.written)
    text = message.text.strip()
    if len(text) > MAX_FACT:
        text = text[: open_sentence_start(text[:MAX_FACT]) or MAX_FACT].strip()
    said = Proposal(FactKind.FACT, "", text, text, scope=Scope.STORY)
    return addressed(said, [setting.chat.member(message.speaker_id)])


def forgotten(given: FactCommand, facts: Sequence[Fact]) -> Fact:
    """The one fact that holds all the words of a `/forget`."""
    wanted, denial = set(terms(given.text)), negates(given.text)

    def words_of(fact: Fact) -> set[int]:
        return set(
            terms(f"{fact.text} {fact.wording} {' '.join(attributes.names_of(fact.attribute))} colour color")
        )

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
    """Whether it is about something of its subject's that the words leave out. Her eyes are not her sister's."""
    wanted = term_set(said)
    if wanted.isdisjoint(terms(fact.subject)):
        return False
    if "'s " in fact.attribute and not fact.attribute.endswith("name"):
        return wanted.isdisjoint(terms(fact.attribute.partition("'s ")[0]))
    # "Mira's husky" is her dog, but "Mira is a healer" is not said of her friend.
    is_of_a_thing = re.match(rf"(?i)(?:{re.escape(fact.subject)}'s|his|her) ", fact.value)
    return bool(is_of_a_thing and re.match(r"(?i)[^']+ (?:is|was|has|can)\b", said))
