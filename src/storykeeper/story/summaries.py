"""Summaries and scene ends as they are stored. Both are anchored to message numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.ranges import Range
from storykeeper.story.text import fingerprint

SummaryKind = Literal["entry", "day", "week", "recap", "merge", "recollection"]
Ranges = tuple[Range, ...]

MAX_SUMMARY = 200_000  # characters


@dataclass(frozen=True, slots=True)
class Part:
    """A piece of a summary. A generated one names all that it was made from, and that is its audience."""

    key: str  # new whenever its text is
    text: str
    covers: Ranges = ()  # the messages that it tells of
    context: Ranges = ()  # others that its writer was shown
    digest: int = 0  # of both, as they were worded
    facts: tuple[str, ...] = ()  # fingerprints
    notes: tuple[str, ...] = ()  # the hand-written parts that its writer was shown
    folds: tuple[str, ...] = ()  # the parts that it retells more briefly
    model: str | None = None  # None for quoted sentences, and for what the user wrote
    date: str = ""  # in the story's own calendar
    audience: Audience = EVERYONE  # the user's choice, for what they wrote


@dataclass(frozen=True, slots=True)
class Authored:
    """What the user wrote, and how its messages stood when they last vouched for it."""

    text: str  # as typed, with its conditions
    covers: Ranges = ()
    digest: int = 0
    missed: Mapping[str, Ranges] = field(default_factory=dict)  # what each character did not remember then
    imported: bool = False
    unassigned: bool = False  # from a group chat, with no record of who may read it


@dataclass(frozen=True, slots=True)
class SummaryRecord:
    id: str
    kind: SummaryKind
    first: int
    last: int
    # A sequel's summary can reach back: these name the earlier chats that `first` and `last` are in.
    since: str | None = None
    until: str | None = None
    level: int = 0  # above 0, it folds the lower summaries inside its range
    character: str = ""  # the id of a recollection's owner
    title: str = ""
    day: str = ""  # an ISO date: the day, or the week's Monday
    parts: tuple[Part, ...] = ()
    authored: Authored | None = None
    present: frozenset[str] | None = None  # who remembers a recap's messages, if the user has said
    enabled: bool = True
    approved: bool = True
    deleted: bool = False  # only its range is kept, so that upkeep does not bring it back
    redo: bool = False
    declined: tuple[str, ...] = ()  # fingerprints of merges and recollections that came to nothing

    @property
    def is_upkept(self) -> bool:
        return self.enabled and not self.deleted and self.authored is None


def blank(
    kind: SummaryKind,
    first: int,
    last: int,
    *,
    since: str | None = None,
    until: str | None = None,
    level: int = 0,
    day: str = "",
    character: str = "",
) -> SummaryRecord:
    """A summary yet to be written. Its id follows from its place, so a resumed run finds it again."""
    place = fingerprint(kind, str(first), str(last), since or "", until or "", f"{level}{character}")[:12]
    return SummaryRecord(place, kind, first, last, since, until, level, character, day=day)


@dataclass(frozen=True, slots=True)
class SceneEnd:
    number: int  # the scene's last message
    at: datetime
    by: Literal["user", "detector", "undone"]  # an end that the user took away is not detected again
    # The helper's answer to who was there, which holds while the scene has this digest.
    asked_about: int | None = None
    present: frozenset[str] | None = None  # None if it could not tell


def recast_summary(summary: SummaryRecord, cast: Mapping[str, str]) -> SummaryRecord:
    """The same summary, with other ids for some of its characters."""
    authored = summary.authored and replace(
        summary.authored,
        missed={cast.get(old, old): ranges for old, ranges in summary.authored.missed.items()},
    )
    parts = tuple(
        replace(
            part,
            audience=Audience(
                recast_ids(part.audience.hidden_from, cast) or frozenset(),
                recast_ids(part.audience.whisper_to, cast),
            ),
        )
        for part in summary.parts
    )
    character = cast.get(summary.character, summary.character)
    return replace(
        summary,
        authored=authored,
        parts=parts,
        present=recast_ids(summary.present, cast),
        character=character,
    )


def recast_ids(ids: frozenset[str] | None, cast: Mapping[str, str]) -> frozenset[str] | None:
    return None if ids is None else frozenset(cast.get(old, old) for old in ids)
