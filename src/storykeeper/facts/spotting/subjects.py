"""What the user could see as they typed, and so whom their remark is about."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from storykeeper.facts.spotting.classifier import Surroundings, surroundings
from storykeeper.story.asides import MAX_READ
from storykeeper.story.cast import Member, first_mention
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import NOTE, Fact, FactKind, Scope
from storykeeper.story.messages import Message
from storykeeper.story.names import members_called, name_parts
from storykeeper.story.sentences import sentences
from storykeeper.story.story_text import shown_text
from storykeeper.story.text import fold
from storykeeper.story.words import term_set, terms, words

LOOK_BACK = 6  # messages

SPEECH = re.compile(r'"[^"]*"|“[^“”]*”')
_GENDERED = {"he": re.compile(r"(?i)\b(?:he|his|him)\b"), "she": re.compile(r"(?i)\b(?:she|her)\b")}


@dataclass(frozen=True, slots=True)
class Proposal:
    """What a remark seems to lay down, before it is a fact."""

    kind: FactKind
    subject: str
    value: str
    wording: str
    attribute: str = NOTE
    subject_id: str | None = None
    candidates: tuple[str, ...] = ()  # if there are any, the subject is unclear
    wrong: str = ""
    scope: Scope | None = None  # as worded; None if unstated
    change: bool = False
    unsure: bool = False  # so it is only offered


@dataclass(frozen=True, slots=True)
class RecentLine:
    """A sentence that the user may be correcting."""

    text: str
    speaker_id: str
    terms: frozenset[int]


@dataclass(frozen=True)
class Setting:
    chat: ChatInfo
    recent: Sequence[Message]
    in_force: Callable[[], Sequence[Fact]] = tuple  # read only if it comes to that

    @cached_property
    def lines(self) -> list[RecentLine]:
        """What the others have just written, the latest first, and then what their cards say."""
        texts = [(m.text[-MAX_READ:], m.speaker_id) for m in reversed(self.recent) if m.role != "user"]
        cards = [(m.character.card, m.id) for m in self.chat.characters]
        texts += [(card.description[:MAX_READ], member_id) for card, member_id in cards if card]
        return [
            RecentLine(sentence, speaker_id, frozenset(terms(sentence)))
            for text, speaker_id in texts
            for sentence in reversed(sentences(text))
        ]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """What the cast may be called, parts of their names included."""
        whole = [name for member in self.chat.people for name in member.character.names]
        return tuple(
            dict.fromkeys([*whole, *(part for name in whole for part in name_parts(name) if part[2:])])
        )

    @cached_property
    def _said(self) -> set[int]:
        told = (term_set(fact.text) for fact in self.in_force())
        return set().union(*told, *(line.terms for line in self.lines)) - term_set(" ".join(self.names))

    def has_said(self, phrase: str) -> bool:
        """Whether the story or a fact has any word of a phrase, other than a name from the cast."""
        return bool(phrase) and not self._said.isdisjoint(terms(phrase))

    @cached_property
    def surroundings(self) -> Surroundings:
        """What the classifier needs of all this."""
        last = [shown_text(m)[-MAX_READ:] for m in self.recent if m.role != "user"][-1:]
        cast = [name for member in self.chat.characters for name in member.character.names]
        told = [*last, *(fact.text for fact in self.in_force())]
        return surroundings(cast, self.chat.user.character.names, told)

    def line_with(self, phrase: str) -> RecentLine | None:
        return next((line for line in self.lines if term_set(phrase) & line.terms), None)

    def member(self, name: str) -> Member | None:
        return member_called(name, self.chat)

    def named_in(self, text: str) -> list[Member]:
        """The characters that a text names. Part of a name counts only if it is written as a name."""
        written = {word.removesuffix("'s") for word in words(text) if not word.islower() and terms(word)}
        partly = {found.id for word in written if (found := self.member(word))}
        characters = self.chat.characters
        return [m for m in characters if m.id in partly or first_mention(m.character, text) is not None]

    def meant_by(self, pronoun: str, *, said_before: str, clues: str) -> list[Member]:
        """Those whom "he", "she" or "they" may stand for. `clues` are words of the sentence being corrected."""
        possible = [member for member in self.chat.characters if self._may_be(member, pronoun)]
        if named := [member for member in self.named_in(said_before) if member in possible]:
            return named
        last = [m for m in self.recent if m.role != "user"][-1:]
        line = self.line_with(clues)
        for text, speaker_id in (
            [(line.text, line.speaker_id)] if line else [(m.text, m.speaker_id) for m in last]
        ):
            named = [member for member in self.named_in(text[-MAX_READ:]) if member in possible]
            possible = named or [member for member in possible if member.id == speaker_id] or possible
        return possible or self.chat.characters

    def _may_be(self, member: Member, pronoun: str) -> bool:
        """Only ruled out by a card, or narration of them alone, that keeps to the other pronoun."""
        own = (line.text for line in self.lines if line.speaker_id == member.id)
        text = SPEECH.sub("", " ".join(each for each in own if self.named_in(each) in ([], [member])))
        uses = {each: len(signs.findall(text)) for each, signs in _GENDERED.items()}
        return pronoun not in uses or uses[pronoun] * 3 >= sum(uses.values())


def member_called(name: str, chat: ChatInfo) -> Member | None:
    """The member with this name or alias, or the only one with it as part of theirs."""
    fits = members_called(name, chat.people) or members_called(fold(name).removeprefix("the "), chat.people)
    return fits[0] if len(fits) == 1 else None


def addressed(proposal: Proposal, meant: Sequence[Member] | str) -> Proposal:
    """A proposal about a member, about one of several, or about something outside the cast."""
    if isinstance(meant, str):
        return replace(proposal, subject=meant, subject_id=None)
    if len(meant) == 1:
        return replace(proposal, subject=meant[0].name, subject_id=meant[0].id)
    return replace(proposal, candidates=tuple(member.id for member in meant))


def about(subject: str, setting: Setting, proposal: Proposal) -> Proposal:
    """A proposal about whoever or whatever has this name."""
    member = setting.member(subject)
    return addressed(proposal, [member] if member else subject)
