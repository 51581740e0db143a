"""Finding the ends of scenes with no model.

What a message states, or how it opens, can end a scene at once. Between those ends, a shift of speakers or subject
can when enough messages have followed to show it. A scene that grows very long is cut where an end was likeliest.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from storykeeper.scenes import openings, shifts
from storykeeper.scenes.evidence import surely_opens
from storykeeper.scenes.readings import Reading, read
from storykeeper.story.messages import Message

SHORTEST, _LONG, _LONGEST = 3, 40, 150  # messages in a scene
RECENT = 12  # messages before a gap that show how the story has been going
_CLOSE_BEFORE, _CLOSE_AFTER = 5, 3  # of gaps this close together, only the likeliest is an end
_AHEAD = shifts.SIDE + _CLOSE_AFTER  # messages that show a shift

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
        for gap in _opened(readings, opening, start, end - SHORTEST + 1 if end in closed else end)
    ]
    settled = sorted([*closed, *found])
    for start, end in pairwise([first, *settled, count]):
        found += _shifted(readings[:end], opening, start, is_closed=end in settled)
    return [readings[gap - 1].message.number for gap in sorted(found)]


def _opened(readings: Sequence[Reading], opening: Sequence[float], start: int, limit: int) -> Iterator[int]:
    """The gaps before `limit` at which the very next message shows a new scene."""
    for gap in range(start, limit):
        scene = readings[max(start, gap - RECENT) : gap]
        if len(scene) >= SHORTEST and (opening[gap] >= openings.ENOUGH or surely_opens(scene, readings[gap])):
            yield (start := gap)


def _shifted(
    readings: Sequence[Reading], opening: Sequence[float], start: int, *, is_closed: bool
) -> Iterator[int]:
    """The gaps after `start` at which the speakers or the subject shift, or a long scene is cut."""
    end = len(readings)
    gaps = range(start + SHORTEST, end - (SHORTEST if is_closed else _AHEAD) + 1)
    if not gaps:
        return
    first, odds = max(0, start - RECENT), np.full(end, -np.inf)
    odds[first:] = shifts.log_odds(readings[first:]).round(6)  # so that equal gaps are equal
    for gap in gaps:
        close = odds[max(0, gap - _CLOSE_BEFORE) : gap + _CLOSE_AFTER + 1]
        if gap - start >= SHORTEST and shifts.ends_scene(odds[gap], readings, start, gap) and odds[gap] == close.max():
            yield (start := gap)
        elif gap - start >= _LONGEST:
            start = max(range(gap, start + _LONG - 1, -1), key=lambda each: max(odds[each], opening[each]))
            yield start
