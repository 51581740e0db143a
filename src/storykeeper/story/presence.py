"""Who missed which messages of a scene: marks that say who came and went, and the absences that follow from them."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from storykeeper.story.transcript import Ints, Transcript

AbsenceCause = Literal["away", "asleep", "out of earshot"]
MarkKind = Literal[AbsenceCause, "arrives", "here", "may be back", "same setting", "changed"]

_NEVER = 2**31 - 1  # past every message
_EXITS = get_args(AbsenceCause)


@dataclass(frozen=True, slots=True)
class PresenceMark:
    """What one message shows of where a character is. It holds while the message has this digest.

    Two kinds are about no character. "same setting" opens a scene that was cut with no change of place or time,
    and "changed" is on a message that was edited or deleted after it had been read.
    """

    number: int
    """The number of the message."""
    character: str
    """The character's id."""
    kind: MarkKind
    """What it shows. "arrives" is a first entrance, and "may be back" only puts an end to an absence."""
    digest: int = 0
    """Of the message as it was read."""
    quote: tuple[int, int] = (0, 0)
    """Where the words that show it stand in the message's shown text. No copy is kept, so none needs erasing."""
    by: Literal["helper", "wording"] = "wording"
    """Whether the helper read the message, or the rules that need no model."""
    late: bool = False
    """For an entrance: whether the character still misses this message."""

    @property
    def is_exit(self) -> bool:
        """Whether the character stops perceiving the scene here."""
        return self.kind in _EXITS

    @property
    def shows_presence(self) -> bool:
        """Whether it puts the character in its scene. The helper may mark as away one who never was there."""
        return self.kind in ("arrives", "here") or (self.is_exit and self.by == "wording")


@dataclass(frozen=True, slots=True)
class MissedStretch:
    """Messages in a row that a character missed, with the mark that shows it."""

    first: int
    """The number of the first."""
    last: int
    """The number of the last. It lies in the future if the absence has not ended."""
    mark: PresenceMark
    """The exit that began it, or the arrival that it came before."""
    in_doubt: bool = False
    """Whether the mark's message has changed since it was read."""


CheckedMark = tuple[PresenceMark, bool]  # and whether its message still reads as it did


def checked(marks: Iterable[PresenceMark], transcript: Transcript) -> list[CheckedMark]:
    """Return the marks that still count, in order.

    In doubt, withhold: the helper's exits and arrivals outlast a change to their message until it is read again.
    Whatever would let a character hear more is void at once, as is every mark of a deleted message.
    """
    ordered = sorted(marks, key=lambda mark: (mark.number, mark.quote))
    if not ordered or not transcript.messages:
        return []
    places = transcript.numbers.searchsorted([mark.number for mark in ordered])
    places = np.minimum(places, len(transcript.messages) - 1)
    numbers, digests = (transcript.columns[name].take(places).tolist() for name in ("number", "digest"))
    return [
        (mark, mark.digest == digest)
        for mark, number, digest in zip(ordered, numbers, digests, strict=True)
        if mark.number == number and mark.kind != "changed"
        if mark.digest == digest or _outlasts_a_change(mark, digest, transcript)
    ]


def _outlasts_a_change(mark: PresenceMark, digest: int, transcript: Transcript) -> bool:
    withholds = mark.is_exit or mark.kind == "arrives"
    message = transcript.message(mark.number)
    # The wording of an edited message is read afresh at once, but a forgotten one is never read again.
    return withholds and not message.audience.off_record and (mark.by == "helper" or not digest)


def missed_stretches(
    marks: Sequence[CheckedMark], spoken: Ints, stops: Sequence[int], cuts: Sequence[int] = ()
) -> list[MissedStretch]:
    """Work out what one character missed, from their marks and the numbers of their own messages.

    An absence lasts until they return or speak, and never passes one of the `stops`, where the story moves on,
    or one of the `cuts`, after which the user said that they are back.
    """
    found: list[MissedStretch] = []
    last_seen = 0
    for mark, holds in marks:
        number = mark.number
        if found and found[-1].first <= number + 1 and number <= found[-1].last:
            if holds and not mark.is_exit:
                found[-1] = replace(found[-1], last=number if mark.late else number - 1)
        elif mark.is_exit:
            first = number + 1 if _next(spoken, number) == number else number
            last = min(_next(spoken, first) - 1, _next(stops, number), _next(cuts, number))
            found.append(MissedStretch(first, last, mark, not holds))
        elif mark.kind == "arrives":
            first = _previous(stops, number) + 1
            if max(last_seen, _previous(spoken, number)) < first:
                found.append(MissedStretch(first, number if mark.late else number - 1, mark, not holds))
        if mark.kind != "may be back" and not (mark.kind == "here" and mark.quote == (0, 0)):
            last_seen = number
    return [each for each in found if each.first <= each.last]


def _next(ordered: Sequence[int] | Ints, number: int) -> int:
    at = bisect_left(ordered, number)
    return int(ordered[at]) if at < len(ordered) else _NEVER


def _previous(ordered: Sequence[int] | Ints, number: int) -> int:
    at = bisect_left(ordered, number)
    return int(ordered[at - 1]) if at else 0


def recast_mark(mark: PresenceMark, cast: Mapping[str, str]) -> PresenceMark:
    """Return the same mark, with another id for its character."""
    return replace(mark, character=cast.get(mark.character, mark.character))
