"""What the user said is true, or how they want replies written, and how far that reaches."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.text import fold

MAX_FACT = 2_000  # characters in a value


class Scope(StrEnum):
    """From the widest to the narrowest."""

    EVERYWHERE = "everywhere"
    CHARACTER = "character"
    STORY = "story"
    ARC = "arc"
    SCENE = "scene"

    @property
    def narrowness(self) -> int:
        return list(Scope).index(self)

    @property
    def crosses_stories(self) -> bool:
        return self in (Scope.EVERYWHERE, Scope.CHARACTER)


class FactKind(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"


# "unclear" waits for the user to name its subject, and "offered", found in an import, for their approval.
State = Literal["saved", "undone", "unclear", "offered"]
Status = Literal["current", "outdated", "overridden", "ended", "unresolved", "undone", "forgetting"]

NOTE = "note"  # the attribute of a statement that fits no other. Notes add up.


@dataclass(frozen=True, slots=True)
class Fact:
    id: str
    kind: FactKind
    subject: str  # empty for a preference about all replies
    attribute: str
    value: str
    scope: Scope
    at: datetime
    subject_id: str | None = None  # if the subject is a character or a persona
    wrong: str = ""  # the value that the user said it replaces
    change: bool = False  # the old value stays true of the past
    lasting: bool | None = None  # whether it should outlive this story; None if the user has not said
    wording: str = ""
    chat: str | None = None  # where it was said; None once that chat is deleted
    number: int = 0  # its source message, or the newest message when it was entered
    by_hand: bool = False  # entered or edited directly, so it does not depend on a message's text
    speaker_id: str = ""
    audience: Audience = EVERYONE  # its source message's
    state: State = "saved"
    candidates: tuple[str, ...] = ()  # who an unclear subject might be
    forgets: bool = False  # retires this value and asserts nothing
    # Facts from another machine, or about a merged character, have no known order against the others.
    batch: str = ""
    announced: bool = False
    status: Status = "current"  # worked out on reading, never stored

    @property
    def about(self) -> tuple[FactKind, str]:
        return self.kind, self.subject_id or fold(self.subject)

    @property
    def label(self) -> str:
        """What it is about, in plain words: "Mira's eyes"."""
        if self.kind == FactKind.PREFERENCE:
            return f"{self.subject}'s replies" if self.subject else "Replies"
        return self.subject if self.attribute == NOTE else f"{self.subject}'s {self.attribute}"

    @property
    def text(self) -> str:
        return f"{self.label}: {self.value}" if self.label else self.value


@dataclass(frozen=True, slots=True)
class Break:
    """The end of a scene or an arc, just after a message. An arc's end names the arc that follows, if any."""

    chat: str
    number: int
    at: datetime
    scope: Scope
    name: str = ""
