"""How much the speakers, the topic and the clock differ on the two sides of a gap. Each runs from 0 to 1."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from storykeeper.story.messages import Message
from storykeeper.story.words import terms

SIDE = 6  # messages compared on each side
_FEWEST_TURNS = 3
_FADE = 0.85
_HOUR = 3600
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1 * _HOUR, 96 * _HOUR


def of_speakers(before: Sequence[Message], after: Sequence[Message]) -> float:
    """The user and the narrator may go wherever the story goes. Where they do, only the others count."""
    along = {message.role for message in before[-SIDE:]} & {message.role for message in after[:SIDE]}
    along.discard("character")
    sides = [[message for message in side if message.role not in along] for side in (before[::-1], after)]
    if min(map(len, sides)) < _FEWEST_TURNS + bool(along):
        return 0
    was, now = _shares(sides[0][:SIDE]), _shares(sides[1][:SIDE])
    if len(now) == min(SIDE, len(sides[1])):  # a crowd, taking turns
        return 0
    return 1 - sum(math.sqrt(share * now[name]) for name, share in was.items() if name in now)


def _shares(outwards: Sequence[Message]) -> dict[str, float]:
    """Each speaker's share of the talk, in which long messages and those nearest the gap count most."""
    weights: dict[str, float] = {}
    for distance, message in enumerate(outwards):
        weight = _FADE**distance * math.sqrt(len(message.text) + 20)
        weights[message.speaker_id] = weights.get(message.speaker_id, 0) + weight
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}


class Topics:
    """Whether messages share more words with their own side of a gap than with the other."""

    def __init__(self, texts: Sequence[str]) -> None:
        found = [frozenset(terms(text)) for text in texts]
        # For each message, its likeness to those before it, nearest first.
        self._likeness = [
            [_likeness(own, other) for other in reversed(found[max(0, place - 2 * SIDE + 1) : place])]
            for place, own in enumerate(found)
        ]

    def shift(self, first: int, gap: int, end: int) -> float:
        within, across = [], []
        for place in range(first, end):
            row = self._likeness[place][: place - first]
            own_side = place - gap if place >= gap else len(row)
            within += row[:own_side]
            across += row[own_side:]
        inside = sum(within) / len(within)
        # Squared, since any talk drifts by half without changing its subject.
        return (max(0, inside - sum(across) / len(across)) / (inside + 0.02)) ** 2


def _likeness(one: frozenset[int], other: frozenset[int]) -> float:
    return len(one & other) / math.sqrt((len(one) + 3) * (len(other) + 3))


def of_time(before: Sequence[Message], after: Message) -> float:
    """A pause counts only by how far it exceeds the story's own pace: some are played a message a day."""
    pause = (after.at - before[-1].at).total_seconds()
    if pause <= _SHORTEST_PAUSE or len(before) < 2:
        return 0
    pace = median(abs((b.at - a.at).total_seconds()) for a, b in pairwise(before))
    unusual = pause / max(_SHORTEST_PAUSE, 4 * pace)
    return min(1, math.log(max(1, unusual), _LONGEST_PAUSE / _SHORTEST_PAUSE))
