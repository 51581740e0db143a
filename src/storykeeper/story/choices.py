"""What the user decided about a scene. It is anchored to the scene's messages, so it outlasts a re-scan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from storykeeper.story.ranges import Range, clipped, merged, without
from storykeeper.story.summaries import SummaryRecord, recast_ids

ChoiceKind = Literal["audience", "disabled", "deleted", "heard", "missed", "back"]


@dataclass(frozen=True, slots=True)
class SceneChoice:
    """Who was there for some messages, that nobody remembers them, or that their recap was deleted.

    Of one character, it may say that they heard the messages, missed them, or are back after the last.
    """

    kind: ChoiceKind
    first: int
    last: int
    character: str = ""
    """Whom it is about. For a deletion, whose own summary of the messages it was, or empty for the recap."""
    present: frozenset[str] | None = None
    """For an audience: the ids of those who were there."""
    lifted: bool = False
    """The user took the choice back. That is kept, so that merging an older archive does not make it again."""

    @property
    def span(self) -> Range:
        """Its first and last message."""
        return self.first, self.last


def chosen(choices: Iterable[SceneChoice], kind: ChoiceKind, character: str = "") -> list[Range]:
    """Return the ordered ranges for which a kind of choice is in force."""
    return merged(c.span for c in choices if (c.kind, c.character) == (kind, character) and not c.lifted)


def overruled(weaker: Iterable[SceneChoice], stronger: Sequence[SceneChoice]) -> list[SceneChoice]:
    """Combine two sets of choices. Where both settle the same matter for a message, the stronger holds."""
    matters = {(each.kind, each.character) for each in stronger}
    taken = {m: merged(each.span for each in stronger if (each.kind, each.character) == m) for m in matters}
    left = (
        replace(each, first=first, last=last)
        for each in weaker
        for first, last in without(each.span, clipped(taken.get((each.kind, each.character), ()), each.span))
    )
    return [*left, *stronger]


def stated_in(records: Iterable[SummaryRecord]) -> Iterator[SceneChoice]:
    """Yield the choices that a file states on the summaries of its scenes."""
    for each in (each for each in records if each.rules.of_a_scene):
        if each.present is not None:
            yield SceneChoice("audience", *each.span, present=each.present)
        if not each.enabled:
            yield SceneChoice("disabled", *each.span)
        if each.deleted:
            yield SceneChoice("deleted", *each.span, each.character)


def recast_choice(choice: SceneChoice, cast: Mapping[str, str]) -> SceneChoice:
    """Return the same choice, with other ids for some of its characters."""
    character = cast.get(choice.character, choice.character)
    return replace(choice, character=character, present=recast_ids(choice.present, cast))
