"""`/remember`, `/correct`, `/prefer` and `/forget`, which work in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import attributes
from storykeeper.facts.claims import negates
from storykeeper.facts.spotting.proposals import preference, stated
from storykeeper.facts.spotting.scopes import reach
from storykeeper.facts.spotting.subjects import Proposal, Setting, about, addressed
from storykeeper.story.asides import asides
from storykeeper.story.commands import FACT_COMMANDS, leading_command
from storykeeper.story.facts import MAX_FACT, Fact, FactKind, Scope
from storykeeper.story.messages import Message
from storykeeper.story.sentences import open_sentence_start
from storykeeper.story.words import term_set, terms

_SCOPED = re.compile(rf"@({'|'.join(Scope)})\b(.*)", re.I | re.S)
# Mira: eyes = green != blue
_SPELLED_OUT = re.compile(
    r"([^:：=\n]{1,200})[:：]([^:：=\n]{1,100})[=＝]([^\n]+?)(?:(?:!=|≠|, not )([^\n]+))?"
)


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
        found = preference(said, scope, setting)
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
