"""What the proxy knows about the front end that plays a chat. It holds none of the story's text."""

from dataclasses import dataclass
from typing import Literal

from storykeeper.story.ranges import Range

TroubleKind = Literal["failed", "no room", "squashed", "stranger", "no names", "cut prompt"]


@dataclass(frozen=True, slots=True)
class Trouble:
    """Why a request went without its memory. The reply, health and `why` all give these words."""

    kind: TroubleKind
    """The cause, as a short fixed phrase."""
    text: str
    """The cause, in words for the user."""
    remedy: str
    """What the user can do about it."""

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}"


@dataclass(frozen=True, slots=True)
class Loss:
    """A message that went missing, or lost part of its text, in a way that the front end may be behind."""

    number: int
    seen_at: int
    """The chat's next number at the time."""
    patterns: frozenset[int] = frozenset()
    """The keys of the kinds of regex that would explain it."""
    applied: bool = True
    """Whether it was stored as the player's deletion or edit, for want of evidence."""


@dataclass(frozen=True, slots=True)
class Link:
    """Keys stand for texts; see `wording_key`."""

    name: str = ""
    """From the address, a header or a marker."""
    at: float = 0
    """The time of the latest request."""

    # How the front end writes its requests:
    streams: bool = False
    closing_lines: int = 0
    """How many lines of instructions follow the history when it asks for a reply."""
    turns_sent: int = 0
    """In its latest request."""
    oldest_sent: float = 0
    """The position at which that request's history began. What came before it was already trimmed."""
    opening: Range | None = None
    """The first messages that came all at once. Some may be a preset's prompts."""
    pinned: tuple[tuple[int, int], ...] = ()
    """The key and number of each turn that it always sends first, whatever it trims."""
    notes: tuple[int, ...] = ()
    """The keys of the paragraphs that it injects."""
    sightings: tuple[tuple[int, int], ...] = ()
    """For each text among the turns that is not taken for story: a key of it and its place, and its depth."""

    # What it has done to the history:
    positions: tuple[tuple[int, float], ...] = ()
    """Where it has put the messages that are out of the order of their numbers."""
    unproven: tuple[int, ...] = ()
    """The messages that no reply has followed since they were stored or changed."""
    narration: tuple[int, ...] = ()
    """The narration that it is known to send."""
    commands: tuple[int, ...] = ()
    """The commands that it is known to send. One that was typed through another door is not its to delete."""
    losses: tuple[Loss, ...] = ()
    stranger: tuple[int, ...] = ()
    """The keys of the turns of another story that was last sent under this chat's name."""

    # What was sent on, and what came of it:
    cut: float = 0
    """History before this position is dropped when a request has no room for all of it."""
    window_start: int = 0
    """The oldest of the run of messages that was last sent."""
    memory_budget: int | None = None
    """What memory was last allowed, so that upkeep merges summaries to fit."""
    replies: tuple[tuple[int, str], ...] = ()
    """The key of each recent reply's opening, and who spoke it."""
    inner_labels: tuple[int, ...] = ()
    """The keys of those replies' later paragraphs that start as another speaker's turn would."""
    whispers: tuple[tuple[int, frozenset[str]], ...] = ()
    """Of those replies, the ones that answered a whisper, and who may hear each."""

    # What the player has been told:
    trouble: Trouble | None = None
    told: tuple[str, ...] = ()
    """The troubles and the kinds of problem that a reply has named, for as long as they last."""
    asked: tuple[str, ...] = ()
    """The questions that a reply has put."""
