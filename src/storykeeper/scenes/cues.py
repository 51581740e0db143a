"""Finding the ends of scenes with no model.

What is stated at a gap between messages can end a scene at once. A shift of speakers or topic can when enough
messages have followed to show it. A scene that grows very long is cut where an end was likeliest.
"""

from collections.abc import Collection, Iterator, Sequence

from storykeeper.scenes.evidence import SceneEndEvidence, Weights
from storykeeper.story.messages import Message

_SHORTEST, _LONG, _LONGEST = 3, 40, 150  # messages in a scene
_AHEAD = 10  # messages that show a shift
_CLOSE_GAPS = 3  # of gaps this close together, only the likeliest is an end
_WEIGHTS = Weights()

# The most messages before and after an end that bear on it.
LOOK_BACK, LOOK_AHEAD = 200, _LONGEST - _LONG + _AHEAD


def likely_ends(
    messages: Sequence[Message], known: Collection[int] = (), weights: Weights = _WEIGHTS
) -> list[int]:
    """The last message of each scene that has clearly ended, among messages that begin with a scene's first.

    `known` are ends found in other ways. They are not returned, and no other is put right beside them.
    """
    ends: list[int] = []
    start = 0
    for place, message in enumerate(messages, 1):
        if (closed := message.number in known) or place == len(messages):
            ends += _ends_within(messages[start:place], closed, weights)
            start = place
    return ends


def _ends_within(messages: Sequence[Message], closed: bool, weights: Weights) -> Iterator[int]:
    evidence, start = SceneEndEvidence(messages, weights), 0
    while gap := _next_end(evidence, start, len(messages), closed):
        yield messages[gap - 1].number
        start = gap


def _next_end(evidence: SceneEndEvidence, start: int, count: int, closed: bool) -> int | None:
    limit = count - _SHORTEST + 1 if closed else count
    totals: dict[int, float] = {}
    for gap in range(start + _SHORTEST, limit):
        stated, horizon = evidence.stated(start, gap), gap + _AHEAD
        if stated >= 1:
            return gap
        if horizon > count and not closed:
            continue
        total = totals[gap] = stated + evidence.shift(start, gap, horizon)
        following = range(gap + 1, min(gap + _CLOSE_GAPS + 1, limit))
        if total >= 1 and not any(_beats(evidence, start, other, horizon, total) for other in following):
            return gap
        if gap - start >= _LONGEST:
            return max(range(gap, start + _LONG - 1, -1), key=totals.__getitem__)
    return None


def _beats(evidence: SceneEndEvidence, start: int, gap: int, horizon: int, total: float) -> bool:
    stated = evidence.stated(start, gap)
    return stated >= 1 or stated + evidence.shift(start, gap, horizon) > total
