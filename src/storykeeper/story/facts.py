"""What the user said is true, or how they want replies written, and how far that reaches."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.text import fold

MAX_FACT = 2_000  # characters in a value


class Scope(StrEnum):
    """How far a fact holds, from the widest to the narrowest."""

    EVERYWHERE = "everywhere"
    """In every chat."""
    CHARACTER = "character"
    """In every story with this character."""
    STORY = "story"
    """In this story."""
    ARC = "arc"
    """Until this arc ends."""
    SCENE = "scene"
    """Until this scene ends."""

    @property
    def narrowness(self) -> int:
        return _SCOPES.index(self)

    @property
    def crosses_stories(self) -> bool:
        """Whether it holds outside the story that it was said in."""
        return self in (Scope.EVERYWHERE, Scope.CHARACTER)


_SCOPES = list(Scope)


class FactKind(StrEnum):
    """What the user laid down."""

    FACT = "fact"
    """Something that is true in the story."""
    PREFERENCE = "preference"
    """A wish for how replies are written."""


# "unclear" waits for the user to name its subject, and "offered", unsure or imported, for their approval.
FactState = Literal["saved", "undone", "unclear", "offered"]
WAITING: tuple[FactState, ...] = ("unclear", "offered")
FactStatus = Literal["current", "outdated", "overridden", "ended", "unresolved", "undone", "forgetting"]
# Whose reading of the words a fact is. The helper may overrule only the classifier's, which makes it "revised".
# A "picked" fact is a message that the user chose to keep, and that was no remark to the model.
ReadBy = Literal["user", "picked", "classifier", "helper", "revised"]
# How far a fact has been compared with the others. "fully" leaves nothing for upkeep to do. A fact that was
# entered by hand has no message for the helper to read, so "by words" it is "for the helper".
Compared = Literal["not yet", "by words", "for the helper", "fully"]

NOTE = "note"  # the attribute of a statement that fits no other. Notes add up.

_GOES_ON = re.compile(r"[ ,-]*\w")


@dataclass(frozen=True, slots=True)
class Fact:
    """Something that the user said is true, or a wish about how replies are written."""

    id: str
    """Unique. A fact that crosses stories has the same one in every branch."""
    kind: FactKind
    """A fact of the story, or a preference."""
    subject: str
    """Who or what it is about. Empty for a preference about all replies."""
    attribute: str
    """What it says something of, such as "eyes", or else "note"."""
    value: str
    """What it says. For a note, that is the user's sentence."""
    scope: Scope
    """How far it holds."""
    at: datetime
    """When it was stated, which orders it among the others."""
    subject_id: str | None = None
    """The subject's id, if that is a character or a persona."""
    wrong: str = ""
    """The value that the user said it replaces."""
    change: bool = False
    """Whether the old value stays true of the past."""
    lasting: bool | None = None
    """Whether it should outlive this story. None if the user has not said."""
    wording: str = ""
    """The user's own words."""
    chat: str | None = None
    """The chat that it was said in. None once that chat is deleted."""
    number: int = 0
    """Its source message, or the newest message when it was entered."""
    by_hand: bool = False
    """Whether it was entered or edited directly, and so does not depend on a message's text."""
    speaker_id: str = ""
    """Who stated it."""
    audience: Audience = EVERYONE
    """Who may know it, which follows its source message."""
    state: FactState = "saved"
    """Whether it is saved, undone, or waiting for an answer."""
    candidates: tuple[str, ...] = ()
    """The ids of those whom an unclear subject might be."""
    forgets: bool = False
    """Whether it only retires this value, and asserts nothing."""
    batch: str = ""
    """An `arrival` for each import or merge that it came through, the latest first."""
    announced: bool = False
    """Whether the user has had its confirmation."""
    origin: str = ""
    """The id of the fact that this is a copy of, in a branch or an import."""
    settles: tuple[str, ...] = ()
    """The sides of its attribute, such as the colour, that have no other value while it holds."""
    replaces: tuple[str, ...] = ()
    """The `key` of each fact that cannot hold beside it. Scope and time decide which gives way."""
    may_replace: str = ""
    """The `key` of an earlier fact that it may contradict, until the user says whether it does."""
    read_by: ReadBy = "user"
    """Who took it from the user's words."""
    compared: Compared = "not yet"
    """How far it has been compared with the other facts."""
    status: FactStatus = "current"
    """Whether it holds now. This is worked out on reading, and never stored."""

    @property
    def key(self) -> str:
        """What other facts know it by, which is the same for all its copies."""
        return self.origin or self.id

    @property
    def about(self) -> tuple[FactKind, str]:
        return self.kind, self.subject_id or fold(self.subject).removeprefix("the ")

    @property
    def label(self) -> str:
        """What it is about, in plain words: "Mira's eyes"."""
        if self.kind == FactKind.PREFERENCE:
            return f"{self.subject}'s replies" if self.subject else "Replies"
        return self.subject if self.attribute == NOTE else f"{self.subject}'s {self.attribute}"

    @property
    def text(self) -> str:
        """The fact in plain words: "Mira's eyes: green"."""
        names_its_subject = self.label == self.subject and self.subject in self.value
        return self.value if names_its_subject else f"{self.label}: {self.value}"

    def follows(self, earlier: "Fact") -> bool:
        """Whether this was said with an earlier fact already on record, so that their order is known."""
        came_later = earlier.batch.removeprefix(self.batch)
        return earlier.batch.startswith(self.batch) and came_later < arrival(self.at)

    def without_source(self) -> "Fact":
        return replace(self, by_hand=True, wording="")


def arrival(at: datetime) -> str:
    """A label for facts that came from another machine or character at one moment. Labels sort by time."""
    return f"joined {at.astimezone(UTC).isoformat(timespec='microseconds')};"


def says(text: str, wording: str) -> bool:
    """Whether a message has these words as they were meant: "she is 31" does not say "she is 3"."""
    if wording.startswith("/"):
        return text.strip() == wording
    if not wording[-1:].isalnum():
        return wording in text
    return any(not _GOES_ON.match(rest) for rest in text.split(wording)[1:])


@dataclass(frozen=True, slots=True)
class Break:
    """The end of a scene or an arc, just after a message. An arc's end names the arc that follows, if any."""

    chat: str
    number: int
    at: datetime
    scope: Scope
    name: str = ""
