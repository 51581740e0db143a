"""What the user could see as they typed: the cast, and what the last messages said."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from storykeeper.facts.attributes import implied_by
from storykeeper.facts.claims import contradicts
from storykeeper.facts.spotting.language import NameWords
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.story.asides import MAX_READ
from storykeeper.story.cast import Member, first_mention
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import Fact
from storykeeper.story.messages import Message
from storykeeper.story.names import members_called
from storykeeper.story.rarity import rarity
from storykeeper.story.sentences import sentences
from storykeeper.story.text import fold
from storykeeper.story.words import terms, words

LOOK_BACK = 6  # messages


def is_name(word: str) -> bool:
    return (
        word.istitle()
        and len(word) > 1
        and bool(terms(word))
        and rarity(word) > 0.3
        and not word.endswith(("ly", "ing", "ed"))
    )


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
    def _terms(self) -> frozenset[int]:
        return frozenset(term for line in self.lines for term in line.terms)

    def has_said(self, phrase: str) -> bool:
        """Whether any word of a phrase, other than a name from the cast, has just been used."""
        return not self._terms.isdisjoint(set(terms(phrase)) - self._name_terms)

    def has_just_said(self, phrase: str) -> bool:
        """Whether the very last sentence holds all of a phrase."""
        wanted = set(terms(phrase))
        return any(wanted <= line.terms for line in self.lines[:1] if wanted and self.recent)

    def has_been_denied(self, value: str) -> bool:
        return any(contradicts(value, fact.value) for fact in self.in_force())

    def is_new(self, phrase: str) -> bool:
        return not self._terms.issuperset(terms(phrase))

    @cached_property
    def kinds_said(self) -> set[str]:
        """The attributes that have just been given a value for anyone, such as an age or an occupation."""
        return {implied_by(word) for line in self.lines for word in words(line.text)}

    @property
    def ends_in_a_question(self) -> bool:
        return bool(self.recent) and self.recent[-1].text.rstrip(' "”*').endswith("?")

    def line_with(self, phrase: str) -> RecentLine | None:
        wanted = set(terms(phrase))
        return next((line for line in self.lines if wanted & line.terms), None)

    @cached_property
    def names(self) -> NameWords:
        """What the cast may be called, parts of their names included."""
        whole = [name for member in self.chat.people for name in member.character.names]
        parts = [part for name in whole for part in name.split() if len(part) > 2 and terms(part)]
        return tuple(dict.fromkeys(whole + parts))

    @cached_property
    def _name_terms(self) -> set[int]:
        return {term for member in self.chat.people for term in terms(member.name.split()[-1])}

    def member(self, name: str) -> Member | None:
        """The member with this name, or the only one with it as part of theirs, or with it after a title."""
        people, wanted = self.chat.people, fold(name).removeprefix("the ")
        fits = members_called(wanted, people)
        if not fits and name.istitle():
            fits = [member for member in people if wanted.split()[1:] == fold(member.name).split()]
        return fits[0] if len(fits) == 1 else None

    def named_in(self, text: str) -> list[Member]:
        """The characters that a text names. Part of a name counts only if it is written as a name."""
        written = {word.removesuffix("'s") for word in words(text) if not word.islower() and terms(word)}
        partly = {found.id for word in written if (found := self.member(word))}
        characters = self.chat.characters
        return [m for m in characters if m.id in partly or first_mention(m.character, text) is not None]


def addressed(proposal: Proposal, meant: Sequence[Member] | str) -> Proposal:
    """A proposal about a member, about one of several, or about something outside the cast."""
    if isinstance(meant, str):
        return replace(proposal, subject=meant, subject_id=None)
    if len(meant) == 1:
        return replace(proposal, subject=meant[0].name, subject_id=meant[0].id)
    return replace(proposal, candidates=tuple(member.id for member in meant))
