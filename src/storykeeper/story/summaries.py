"""Summaries and scene ends as they are stored. Both are anchored to message numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.ranges import Range
from storykeeper.story.sources import Ranges, Sources
from storykeeper.story.text import fingerprint

SummaryKind = Literal["entry", "day", "week", "recap", "merge", "recollection", "stretch"]

MAX_SUMMARY = 200_000  # characters
_UNTIL = " → "  # between the story dates at which a text begins and ends


@dataclass(frozen=True, slots=True)
class KindRules:
    """What a kind of summary needs. Code asks these questions, and compares kinds only to pick one out."""

    shape: str = ""
    """What the helper is asked to write."""
    of_a_scene: bool = False
    """It tells of one closed scene, and the user's choices about that scene apply to it."""
    of_dates: bool = False
    """It has a date and lists key details, and its messages are no longer sent word for word."""
    has_any_range: bool = False
    """It may overlap other summaries, and speaks for the scenes that it spans."""
    joins_a_recap: bool = False
    """It tells of some of a scene that was still open, and its parts become the recap's."""
    saves_room: bool = False
    """It exists only to be shorter than what it folds, so it is dropped without error if it is not."""
    follows_template: bool = True
    """The user's summary prompt applies to it."""
    date_label: str = ""
    """What comes before its date in a heading."""


_OF_A_SCENE = (
    "This is one scene, or a stretch of a long one. If its text or a panel says when in the story it begins, "
    "start with a line “When: ” and those few words, copied exactly. Then write two short paragraphs in the "
    "past tense, at most 130 words in all, or less if little happened. End with the last thing that happened, "
    "not with how things stand or what may come."
)
# In the order in which they are listed.
KIND_RULES: dict[SummaryKind, KindRules] = {
    "merge": KindRules(saves_room=True),
    "week": KindRules(
        "These are the days of one week. Write a paragraph. Then list the key details that still matter, "
        "each on a line that starts with “- ”.",
        of_dates=True,
        date_label="Week of ",
    ),
    "day": KindRules(
        "This is one day of a conversation, under its date. Write a paragraph in the past tense. Then list the "
        "key details worth remembering exactly, such as names, dates, plans and likes, each on a line that "
        "starts with “- ”.",
        of_dates=True,
    ),
    "entry": KindRules("Write a paragraph or two, in the past tense.", has_any_range=True),
    "recap": KindRules(_OF_A_SCENE, of_a_scene=True),
    "stretch": KindRules(_OF_A_SCENE, has_any_range=True, joins_a_recap=True),
    "recollection": KindRules(
        "The transcript is one finished scene of an ongoing story. Write no summary of it.",
        of_a_scene=True,
        follows_template=False,
    ),
}


@dataclass(frozen=True, slots=True)
class Part(Sources):
    """A piece of a summary. A generated one names all that it was made from, and that is its audience."""

    key: str  # new whenever its text is
    text: str
    folds: tuple[str, ...] = ()  # the parts that it retells more briefly
    model: str | None = None  # None for quoted sentences, and for what the user wrote
    date: str = ""  # in the story's own calendar
    audience: Audience = EVERYONE  # the user's choice, for what they wrote


def story_dates(parts: Iterable[Part]) -> str:
    """Return the first and the last story date of some parts, which are in story order."""
    dates = [date for part in parts if part.date for date in part.date.split(_UNTIL)]
    return _UNTIL.join(dict.fromkeys(dates[:1] + dates[-1:]))


@dataclass(frozen=True, slots=True)
class Authored:
    """What the user wrote, and how its messages stood when they last vouched for it."""

    text: str  # as typed, with its conditions
    covers: Ranges = ()
    digest: int = 0
    missed: Mapping[str, Ranges] = field(default_factory=dict)  # what each character did not remember then
    # By character, the earlier messages whose words the generated text had brought them: chats back, and number.
    borrowed: Mapping[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    imported: bool = False
    unassigned: bool = False  # from a group chat, with no record of who may read it


@dataclass(frozen=True, slots=True)
class SummaryRecord:
    """A summary of a range of messages. A scene's has `present`, `enabled` and `deleted` from its choices."""

    id: str
    kind: SummaryKind
    first: int
    last: int
    # A sequel's summary can reach back: these name the earlier chats that `first` and `last` are in.
    since: str | None = None
    until: str | None = None
    level: int = 0  # above 0, it folds the lower summaries inside its range
    character: str = ""  # its owner's id, if it is one character's own and no part of the story so far
    title: str = ""
    day: str = ""  # an ISO date: the day, or the week's Monday
    parts: tuple[Part, ...] = ()
    authored: Authored | None = None
    present: frozenset[str] | None = None  # who remembers a recap's messages, if the user has said
    enabled: bool = True
    approved: bool = True
    deleted: bool = False  # only its range is kept, so that upkeep does not bring it back
    redo: bool = False
    declined: tuple[str, ...] = ()  # fingerprints of the attempts that came to nothing

    @property
    def rules(self) -> KindRules:
        """What its kind needs."""
        return KIND_RULES[self.kind]

    @property
    def span(self) -> Range:
        """Its first and last message."""
        return self.first, self.last

    @property
    def is_recap(self) -> bool:
        """Whether it is a scene's summary for all who were there."""
        return self.kind == "recap"

    @property
    def is_upkept(self) -> bool:
        """Whether upkeep may write it."""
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
    """Where a scene ends, and on whose word."""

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
        borrowed={cast.get(old, old): own for old, own in summary.authored.borrowed.items()},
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
