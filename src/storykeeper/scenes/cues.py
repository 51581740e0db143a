"""Finding the ends of scenes with no model.

Each gap between two messages gathers evidence, and a total of 1 ends a scene. What is stated at the gap
counts at once. A shift of speakers or topic counts when enough messages have followed to show it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from storykeeper.scenes import shifts
from storykeeper.scenes.narration import Wording, wording
from storykeeper.scenes.shifts import SIDE
from storykeeper.scenes.status import Status, change, status
from storykeeper.story.messages import Message, memorable_text

_SHORTEST, _LONG, _LONGEST = 3, 40, 150  # messages in a scene
_RIVALS = 3  # of gaps this close together, only the likeliest is an end
_ECHO = 4  # a phrase repeated within this many messages is an echo or a habit

# The most messages before and after an end that bear on it.
LOOK_BACK, LOOK_AHEAD = 200, _LONGEST - _LONG + SIDE + _RIVALS


@dataclass(frozen=True, slots=True)
class Weights:
    skip: float = 1.3
    move: float = 0.55
    status: float = 1.3
    pause: float = 1.0
    leaving: float = 0.15
    greeting: float = 0.15
    question: float = -0.25
    speakers: float = 1.0
    topic: float = 0.3


def likely_ends(
    messages: Sequence[Message], known: Collection[int] = (), weights: Weights = Weights()
) -> list[int]:
    """The last message of each scene that has clearly ended, among messages that begin with a scene's first.

    `known` are ends found in other ways. They are not returned, and no other is put right beside them.
    """
    ends, start = [], 0
    for place, message in enumerate(messages, 1):
        if message.number in known or place == len(messages):
            stretch = _Stretch(messages[start:place], weights)
            ends += stretch.ends(closed=message.number in known)
            start = place
    return ends


class _Stretch:
    """Messages with no known end among them. Gap n lies before message n."""

    def __init__(self, messages: Sequence[Message], weights: Weights) -> None:
        texts = [memorable_text(message) for message in messages]
        self._messages, self._weights = messages, weights
        self._topics = shifts.Topics(texts)
        self._stated = _stated(messages, texts, weights)

    def ends(self, closed: bool) -> list[int]:
        starts, limit = [0], len(self._messages) - (_SHORTEST - 1) * closed
        while gap := self._next_end(starts[-1], limit, closed):
            starts.append(gap)
        return [self._messages[gap - 1].number for gap in starts[1:]]

    def _next_end(self, start: int, limit: int, closed: bool) -> int | None:
        scores: dict[int, float] = {}
        for gap in range(start + _SHORTEST, limit):
            if self._stated[gap] >= 1:
                return gap
            if not closed and gap + _RIVALS + SIDE > limit:
                continue
            rivals = range(gap, min(gap + _RIVALS + 1, limit))
            scores |= {rival: self._score(start, rival) for rival in rivals if rival not in scores}
            if scores[gap] >= 1 and all(scores[r] <= scores[gap] and self._stated[r] < 1 for r in rivals):
                return gap
            if gap - start >= _LONGEST:
                return max(range(gap, start + _LONG - 1, -1), key=scores.__getitem__)
        return None

    def _score(self, start: int, gap: int) -> float:
        first, end = max(start, gap - SIDE), min(gap + SIDE, len(self._messages))
        speakers = shifts.of_speakers(self._messages[first:gap], self._messages[gap:end])
        topic = self._topics.shift(first, gap, end)
        return self._stated[gap] + self._weights.speakers * speakers + self._weights.topic * topic


def _stated(messages: Sequence[Message], texts: Sequence[str], weights: Weights) -> list[float]:
    """For each gap, the evidence in the two messages beside it."""
    said = [wording(text) for text in texts]
    turns, panels = _turns(said, weights), _panel_changes(texts)
    return [0.0] + [
        max(turns[gap], weights.status * panels[gap])
        + weights.pause * shifts.of_time(messages[max(0, gap - SIDE) : gap], messages[gap])
        + weights.leaving * said[gap - 1].leaves
        + weights.greeting * said[gap].greets
        + weights.question * said[gap - 1].asks
        for gap in range(1, len(messages))
    ]


def _turns(said: Sequence[Wording], weights: Weights) -> list[float]:
    found = [0.0] * (len(said) + 1)
    for place, turn in enumerate(each.turn for each in said):
        recent = (each.turn.phrase for each in said[max(0, place - _ECHO) : place] if each.turn)
        if turn and turn.phrase not in recent:
            gap = place + turn.late
            found[gap] = max(found[gap], weights.skip if turn.clear else weights.move)
    return found


def _panel_changes(texts: Sequence[str]) -> list[float]:
    found: list[float] = []
    last: Status | None = None
    for panel in map(status, texts):
        found.append(change(last, panel) if last and panel else 0)
        last = panel or last
    return found
