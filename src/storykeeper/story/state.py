"""The state as it is stored: what the helper wrote, and what the user wrote or decided about that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from storykeeper.story.language import language_of
from storykeeper.story.rarity import rarity
from storykeeper.story.sources import Sources
from storykeeper.story.summaries import recast_ids
from storykeeper.story.text import estimate_tokens
from storykeeper.story.words import terms, word_terms, words

MAX_ENTRY = 1_000  # characters
DELETED_CHAT = 10**6  # as a count of chats back
WEIGHTED_TERM = np.dtype([("term", "u4"), ("weight", "f4")])
_LINE = 2  # tokens around an entry
_LEAST_WEIGHT = 0.3  # of the commonest words

Replacement = tuple[str, str]  # the id of an entry, and that of an earlier one which it replaces


@dataclass(frozen=True)
class Entry:
    """One sentence on what is true."""

    id: str
    """It is kept when an entry is written again, and so are the links and choices that name it."""
    text: str
    about: str = ""
    """The person, place or thing."""
    cites: tuple[int, ...] = ()
    """The messages that hold its quote, in order."""
    quote: str = ""
    cues: tuple[str, ...] = ()
    """Situations in which it should come to mind."""
    central: bool = False
    """It would matter in almost any scene."""
    offset: int = 0
    """About where its quote stands in the story text of the last of those messages."""
    evidence: str = ""
    """A fingerprint of the sentence that stands there."""

    @cached_property
    def tokens(self) -> int:
        """What it takes of a prompt."""
        return estimate_tokens(self.text) + _LINE

    @cached_property
    def weighted_terms(self) -> bytes:
        """An array of `WEIGHTED_TERM`. Rare words weigh most, and those that only its cues have weigh 0."""
        language, weights = language_of(self.text), dict.fromkeys(terms(" ".join(self.cues)), 0.0)
        for word in words(f"{self.about} {self.text}"):
            weights |= dict.fromkeys(word_terms(word), _LEAST_WEIGHT + rarity(word, language))
        return np.array(list(weights.items()), WEIGHTED_TERM).tobytes()


@dataclass(frozen=True, slots=True)
class EntryTraits:
    """What an entry is recognised by if it is written again. It holds no text, so it may outlast its message."""

    evidence: str
    terms: frozenset[int]


@dataclass(frozen=True, slots=True)
class StateUpdate:
    """The entries of one request. They stand or fall together, since any may hold anything that it was shown."""

    id: str
    sources: Sources
    back: int = 0
    """How many chats before the one that stores it its messages are. A sequel finishes its predecessor's."""
    entries: tuple[Entry, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    unseen: tuple[str, ...] = ()
    """The ids of entries on the same matters that its request could not be shown."""
    suspected: tuple[Replacement, ...] = ()
    """Entries that its own may replace, and that its request had no room for. The next request is shown both."""

    @property
    def last(self) -> int:
        """The last message of its own chat that it tells of, or 0."""
        return 0 if self.back else self.sources.covers[-1][1]

    def voided(self) -> "StateUpdate":
        """Return it with no text. It still marks its messages as ones that upkeep keeps the state of."""
        return StateUpdate(self.id, Sources(covers=self.sources.covers, digest=-1), self.back)


@dataclass(frozen=True, slots=True)
class Comparison:
    """The helper's word on what replaces what, between some entries and those that their writer had not seen."""

    id: str
    """That of the update, or the `version` of the user's entry."""
    replacements: tuple[Replacement, ...] = ()
    withdrawn: tuple[Replacement, ...] = ()
    """Those that no longer hold, now that the user has reworded the later entry."""


@dataclass(frozen=True, slots=True)
class EntryChoice:
    """An entry that the user added, or what they decided about one of the helper's."""

    id: str
    number: int
    """Its place in the story: its last source, or the newest message when it was added."""
    back: int = 0
    written: Entry | None = None
    """The user's wording, if they added or edited it."""
    version: str = ""
    """New whenever that wording is."""
    known_to: frozenset[str] | None = None
    """The characters that the user named. Otherwise it is for everyone, or if it was edited its `witnesses`."""
    witnesses: frozenset[str] = frozenset()
    """Those who knew the helper's entry when it was edited. Its messages may go, and with them that record."""
    sources: Sources = field(default_factory=Sources)
    """The messages whose words an edited entry may hold. The digest is of just the messages that it cites."""
    told: frozenset[str] = frozenset()
    """Those whom the user named although they did not remember the sources."""
    pinned: bool = False
    deleted: bool = False
    held_back: bool = False
    """It was edited from a scene that a branch cuts short, so nobody gets it until it is reviewed."""
    traits: EntryTraits | None = None
    """Those of the helper's entry."""
    unseen: tuple[str, ...] = ()
    """The ids of earlier entries on the same matter."""
    rank: int = 0
    """From 1, the order of the entries that the user added."""

    @property
    def last(self) -> int:
        """The last message of its own chat that it may tell of, or 0."""
        return 0 if self.back else max([self.number, *(last for _, last in self.sources.covers)])


@dataclass(frozen=True, slots=True)
class StoredState:
    """All of one chat's state."""

    updates: Sequence[StateUpdate] = ()
    comparisons: Sequence[Comparison] = ()
    choices: Sequence[EntryChoice] = ()

    def before(self, number: int, *, added_through: int) -> "StoredState":
        """Return what there was before a message, with the entries that the user added up to another."""
        return replace(
            self,
            updates=[each for each in self.updates if each.last < number],
            choices=[
                c for c in self.choices if c.last <= (number - 1 if c.sources.covers else added_through)
            ],
        )

    def recast(self, cast: Mapping[str, str]) -> "StoredState":
        """Return it with other ids for some of its characters."""

        def ours(ids: frozenset[str]) -> frozenset[str]:
            return frozenset(cast.get(each, each) for each in ids)

        choices = (
            replace(c, known_to=recast_ids(c.known_to, cast), witnesses=ours(c.witnesses), told=ours(c.told))
            for c in self.choices
        )
        return replace(self, choices=list(choices))

    def cut_short(self, number: int) -> list[EntryChoice]:
        """Return the edits of entries up to a message that may tell of later ones, as a branch there keeps them."""
        return [
            replace(each, held_back=True, sources=Sources(digest=each.sources.digest))
            for each in self.choices
            if not each.back and each.number <= number < each.last
        ]

    def without_chat(self, gone: int) -> "StoredState":
        """Return the updates and choices that move when the chat so many back is deleted, in their new places."""

        def moved(back: int) -> int:
            return back - 1 if gone < back < DELETED_CHAT else DELETED_CHAT

        return StoredState(
            [replace(each, back=moved(each.back)) for each in self.updates if each.back >= gone],
            choices=[replace(each, back=moved(each.back)) for each in self.choices if each.back >= gone],
        )
