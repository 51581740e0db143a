"""What shows for sure that a message begins a new scene: a narrated skip, a status panel or a long pause."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from storykeeper.scenes.narration import Transition
from storykeeper.scenes.readings import MessageReading
from storykeeper.scenes.status import change, status
from storykeeper.story.story_text import shown_text

_ECHO = 4  # a phrase repeated within this many messages is an echo or a habit
_HOUR = 3600
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1 * _HOUR, 96 * _HOUR
_A_NIGHT = 0.5  # as `pause` measures it


def surely_opens(scene: Sequence[MessageReading], now: MessageReading) -> bool:
    """Whether a message plainly begins a new scene, after these latest messages of the open one."""
    paused = pause(scene, now)
    return (
        paused == 1
        or (paused >= _A_NIGHT and now.wording.greets and scene[-1].wording.leaves)
        or _skips(scene, now)
        or _panel_jumps(scene, now)
    )


def pause(before: Sequence[MessageReading], now: MessageReading) -> float:
    """From 0 to 1, how far the wait for a message exceeds the story's pace. Some are played a message a day."""
    waited = (now.message.at - before[-1].message.at).total_seconds()
    if waited <= _SHORTEST_PAUSE or len(before) < 2:
        return 0
    pace = median(abs((b.message.at - a.message.at).total_seconds()) for a, b in pairwise(before))
    unusual = waited / max(_SHORTEST_PAUSE, 4 * pace)
    return min(1, math.log(max(1, unusual), _LONGEST_PAUSE / _SHORTEST_PAUSE))


def _skips(scene: Sequence[MessageReading], now: MessageReading) -> bool:
    """A skip that comes late in a message opens the scene with the next one."""
    own, last = _skip(scene, now), _skip(scene[:-1], scene[-1])
    return bool((own and not own.late) or (last and last.late))


def _skip(before: Sequence[MessageReading], now: MessageReading) -> Transition | None:
    turn = now.wording.turn
    recent = (each.wording.turn.phrase for each in before[-_ECHO:] if each.wording.turn)
    return turn if turn and turn.clear and turn.phrase not in recent else None


def _panel_jumps(scene: Sequence[MessageReading], now: MessageReading) -> bool:
    """A panel at the foot of every few replies does not say where among them the story moved. A heading does."""
    if now.panel is None:
        return False
    is_heading = status(shown_text(now.message).partition("\n")[0]) is not None
    panels = [each.panel for each in (scene if is_heading else scene[-2:]) if each.panel]
    return bool(panels) and change(panels[-1], now.panel) == 1
