"""Finding the turns of a request that repeat stored messages word for word."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, pairwise

from storykeeper.proxy.read.turns import Turn
from storykeeper.story.messages import Role

TELLING = 16  # characters; a shorter message, such as "Go on.", can match by chance
ALIKE = 0.6  # the likeness of an edit that could not be something else
_WORDS_COMPARED = 300
_WORD = re.compile(r"\w+")

Pair = tuple[int, int]  # a place among the stored messages, and one among the turns


@dataclass(frozen=True, slots=True)
class Stored:
    """A stored message, as far as lining it up goes."""

    number: int
    role: Role
    text: str
    keys: frozenset[int]  # of its text, and of the wording that the front end last sent for it
    speaker: str = ""  # in a group
    set_aside: bool = False
    expected: bool = True  # False for what the front end need not send, such as an archived message
    opens: bool = False  # it is among the chat's first messages, which may be a preset's prompts
    was_trimmed: bool = False  # the front end's last request began after it

    @property
    def is_present(self) -> bool:
        return self.expected and not self.set_aside


def present(stored: Sequence[Stored], places: range) -> list[int]:
    return [at for at in places if stored[at].is_present]


def same_speaker(message: Stored, turn: Turn) -> bool:
    named = message.speaker and turn.speaker and turn.role == "character"
    return message.role == turn.role and (not named or message.speaker == turn.speaker)


def is_same(message: Stored, turn: Turn) -> bool:
    """Narration is sent as the user's to a model that takes no system message."""
    return turn.key in message.keys and (message.role == "narration" or same_speaker(message, turn))


def likeness(one: str, other: str) -> float:
    """The share of two texts' first words that they have in common, from 0 to 1."""
    return SequenceMatcher(
        None, one.split()[:_WORDS_COMPARED], other.split()[:_WORDS_COMPARED], False
    ).ratio()


def is_shortened(whole: str, sent: str) -> bool:
    """Whether a text is another with something left out and nothing added."""
    words = iter(_WORD.findall(whole))
    is_cut_off = len(start := sent.rstrip(".… ")) > 2 * TELLING and whole.startswith(
        start
    )  # perhaps in the middle of a word
    return len(sent) < len(whole) and (is_cut_off or all(word in words for word in _WORD.findall(sent)))


def is_rewording(old: str, new: str) -> bool:
    """Whether a text was made from another, as against written in its place."""
    return is_shortened(old, new) or likeness(old, new) >= ALIKE


def matches(stored: Sequence[Stored], turns: Sequence[Turn]) -> list[Pair]:
    """Pair the turns with the messages that they repeat, in order.

    Wordings that occur once on each side fix the order. Runs of equal messages grow out from them.
    """
    fixed = _in_order(list(_unique(stored, turns))) or _overlap(stored, turns)
    pairs: list[Pair] = []
    bounds: list[Pair] = [(-1, -1), *fixed, (len(stored), len(turns))]
    for before, after in pairwise(bounds):
        onward = list(_run(stored, turns, before, after, 1)) if before[0] >= 0 else []
        limit = onward[-1] if onward else before
        back = list(_run(stored, turns, after, limit, -1)) if after[0] < len(stored) else []
        pairs += [*onward, *reversed(back), after]
    return pairs[:-1]


def _unique(stored: Sequence[Stored], turns: Sequence[Turn]) -> Iterator[Pair]:
    places: dict[int, list[int]] = {}
    for at, message in enumerate(stored):
        for key in message.keys:
            places.setdefault(key, []).append(at)
    sent = Counter(turn.key for turn in turns)
    for place, turn in enumerate(turns):
        own = places.get(turn.key, [])
        if sent[turn.key] == 1 == len(own) and is_same(stored[own[0]], turn):
            pair: Pair = own[0], place
            neighbours = chain(
                _run(stored, turns, pair, (len(stored), len(turns)), 1),
                _run(stored, turns, pair, (-1, -1), -1),
            )
            if len(turn.text) >= TELLING or any(neighbours):
                yield pair


def _in_order(pairs: Sequence[Pair]) -> list[Pair]:
    """The longest chain that rises on both sides. Of equals, the one latest in the story."""
    lowest: list[int] = []  # negated, for chains of each length that run to the end
    heads: list[int] = []
    following: dict[int, int | None] = {}
    for index in reversed(range(len(pairs))):
        length = bisect_left(lowest, -pairs[index][0])
        following[index] = heads[length - 1] if length else None
        lowest[length : length + 1], heads[length : length + 1] = [-pairs[index][0]], [index]
    rising, at = [], heads[-1] if heads else None
    while at is not None:
        rising.append(pairs[at])
        at = following[at]
    return rising


def _overlap(stored: Sequence[Stored], turns: Sequence[Turn]) -> list[Pair]:
    """Where nothing is unique: a start for the turns from which they match furthest, the latest of equals."""
    starts = [at for at in present(stored, range(len(stored))) if turns and is_same(stored[at], turns[0])]
    end = len(stored), len(turns)
    tried = dict.fromkeys([*starts[:1], *starts[-len(turns) :][:200], *starts[-200:]])
    return (
        [(max(tried, key=lambda at: (len(list(_run(stored, turns, (at, 0), end, 1))), at)), 0)]
        if starts
        else []
    )


def _run(
    stored: Sequence[Stored], turns: Sequence[Turn], start: Pair, stop: Pair, step: int
) -> Iterator[Pair]:
    """The equal messages next to a pair, in one direction. It steps over what the front end need not send."""
    at = start[0]
    for turn in range(start[1] + step, stop[1], step):
        found = None
        for place in range(at + step, stop[0], step):
            is_present = stored[place].is_present
            # Of two that read the same, the one that is still in the story is meant.
            found = place if is_same(stored[place], turns[turn]) and (is_present or found is None) else found
            if is_present:
                break
        if found is None:
            return
        yield (at := found), turn
