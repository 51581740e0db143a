"""Finding the ends of scenes with no model.

What a message states ends a scene at once, and how it opens can two messages later. Between those ends, a shift of
speakers or subject can when enough messages have followed to show it. A scene that grows very long is cut where an
end was likeliest. Nothing here uses vectors, so an end never waits for them or depends on their model.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from storykeeper.scenes import openings, shifts
from storykeeper.scenes.evidence import surely_opens
from storykeeper.scenes.readings import MessageReading, read
from storykeeper.story.messages import Message

SHORTEST, _LONG, _LONGEST = 3, 40, 150  # messages in a scene
RECENT = 12  # messages before a gap that show how the story has been going
_CLOSE_BEFORE, _CLOSE_AFTER = 5, 3  # of gaps this close together, only the likeliest is an end
_AHEAD = shifts.SIDE + _CLOSE_AFTER  # messages that show a shift
# In log-odds, for cutting a long scene: the worth of narration that hints at a move, and a difference that is none.
_HINT, _AS_LIKELY = 1, 0.5

# The most messages before and after an end that bear on it.
LOOK_BACK, LOOK_AHEAD = 200, _LONGEST - _LONG + _AHEAD


def likely_ends(
    messages: Sequence[Message], known: Collection[int] = (), earlier: Sequence[Message] = ()
) -> list[int]:
    """The last message of each scene that has clearly ended, among messages that begin with a scene's first.

    `known` are ends found in other ways. They are not returned, and no other is put right beside them.
    `earlier` messages show how the story was going, so it makes no difference how much of it is read at once.
    """
    if not messages:
        return []
    context = [message for message in earlier if message.number < messages[0].number][-RECENT:]
    readings = [read(message) for message in (*context, *messages)]
    # From here on, gap n lies before reading n.
    first, count = len(context), len(readings)
    closed = [gap for gap in range(first + 1, count + 1) if readings[gap - 1].message.number in known]
    opening = [
        openings.log_odds(readings[max(0, gap - RECENT) : gap], readings[gap]) if gap else -math.inf
        for gap in range(count)
    ]
    found = [
        gap
        for start, end in pairwise([first, *closed, count])
        for gap in _opened(readings[:end], opening, start, is_closed=end in closed)
    ]
    settled = sorted([*closed, *found])
    for start, end in pairwise([first, *settled, count]):
        found += _shifted(readings[:end], opening, start, is_closed=end in settled)
    return [readings[gap - 1].message.number for gap in sorted(found)]


def _opened(
    readings: Sequence[MessageReading], opening: Sequence[float], start: int, *, is_closed: bool
) -> Iterator[int]:
    """The gaps after `start` at which the next message surely opens a scene, or is the likeliest near to."""
    limit = len(readings) - SHORTEST + 1 if is_closed else len(readings)

    def is_sure(gap: int) -> bool:
        return surely_opens(readings[max(start, gap - RECENT) : gap], readings[gap])

    def is_likeliest(gap: int) -> bool:
        rivals = range(gap + 1, min(gap + SHORTEST, limit))  # those that an end here would rule out
        can_tell = is_closed or gap + SHORTEST <= limit
        return can_tell and not any(opening[other] > opening[gap] or is_sure(other) for other in rivals)

    for gap in range(start, limit):
        if gap - start >= SHORTEST and (
            is_sure(gap) or (opening[gap] >= openings.ENOUGH and is_likeliest(gap))
        ):
            yield (start := gap)


def _shifted(
    readings: Sequence[MessageReading], opening: Sequence[float], start: int, *, is_closed: bool
) -> Iterator[int]:
    """The gaps after `start` at which the speakers or the subject shift, or a long scene is cut."""
    limit = len(readings) - (SHORTEST if is_closed else _AHEAD) + 1
    if start + SHORTEST >= limit:
        return
    first, odds = max(0, start - RECENT), np.full(len(readings), -np.inf)
    odds[first:] = shifts.log_odds(readings[first:]).round(6)  # the same however many are worked out
    gap = start + SHORTEST
    while gap < limit:
        close = odds[max(0, gap - _CLOSE_BEFORE) : gap + _CLOSE_AFTER + 1]
        if shifts.ends_scene(odds[gap], readings, start, gap) and odds[gap] == close.max():
            start = gap - 1 if gap - start > SHORTEST and _user_leads(readings, gap) else gap
        elif gap - start >= _LONGEST:
            start = _likeliest(
                range(start + _LONG, gap + 1), readings, np.maximum(odds, opening[: len(odds)])
            )
        else:
            gap += 1
            continue
        yield start
        gap = start + SHORTEST


def _likeliest(gaps: range, readings: Sequence[MessageReading], odds: shifts.Floats) -> int:
    """Of gaps that are about as likely, the last."""
    chances = {gap: odds[gap] + (_HINT if readings[gap].wording.turn else 0) for gap in gaps}
    least = max(chances.values()) - _AS_LIKELY
    return max(gap for gap in gaps if chances[gap] >= least)


def _user_leads(readings: Sequence[MessageReading], gap: int) -> bool:
    """Whether the user wrote the message before a shift and goes along. It is then what the newcomers answer."""
    last, first, *rest = (each.message.role for each in readings[gap - 1 : gap + _CLOSE_AFTER])
    return last == "user" and first != "user" and "user" in rest
