"""Lining a resent history up with the stored one.

A request carries no ids. It is a window on the story that ends at the present, so what is missing from its start
was trimmed, and whatever else differs was changed by the player.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import chain, pairwise

from storykeeper.proxy.turns import Turn

MOST_UNDONE = 2  # newest messages that can change in place: a reply, and the user's answer to it
_TELLING = 16  # characters; a shorter message, such as "Go on.", can match by chance
_PINNED_START, _LONGEST_DELETION = 3, 4  # messages
_ALIKE, _COMPARED = 0.6, 300  # the share and the count of words, for an edit that could be something else
_MOST_PAIRED = 8

Pair = tuple[int, int]  # a place among the stored messages, and one among the turns


@dataclass(frozen=True, slots=True)
class Stored:
    number: int
    by_user: bool
    text: str
    keys: frozenset[int]  # of its text, and of the wording that the front end last sent for it
    speaker: str = ""  # in a group
    set_aside: bool = False
    expected: bool = True  # False for what front ends do not send as a turn, such as narration


@dataclass(frozen=True, slots=True)
class Alignment:
    """Turns are named by their place, and messages by their number. A turn named nowhere is not ingested."""

    same: dict[int, int] = field(default_factory=dict)
    edited: dict[int, int] = field(default_factory=dict)
    new: Sequence[int] = ()
    missing: Sequence[int] = ()  # to be set aside
    returning: Sequence[int] = ()  # set aside until now
    branch_at: int | None = None  # the last message that is shared, if the two part ways long before the end

    @property
    def numbers(self) -> dict[int, int]:
        return self.same | self.edited

    @property
    def changes(self) -> int:
        return len(self.edited) + len(self.missing) + len(self.returning) + 10 * (self.branch_at is not None)


def align(
    stored: Sequence[Stored], turns: Sequence[Turn], *, from_start: bool = True, apart: bool = False
) -> Alignment:
    """`stored` runs to the chat's end or well past the turns. With nothing in common, every turn is new.

    `apart` says that the two are known to have parted ways, however alike their ends are.
    """
    if not (same := _matches(stored, turns)):
        return Alignment(new=range(len(turns)))
    edited = list(_edit_of_the_oldest(stored, turns, same[0]))
    missing, trimmed = list[int](), list[int]()
    for count, ((at, turn), (next_at, next_turn)) in enumerate(pairwise(same), 1):
        gap = range(at + 1, next_at)
        # Some front ends keep the greeting and trim what follows it.
        if from_start and at < _PINNED_START and count == at + 1 and len(gap) > _LONGEST_DELETION:
            trimmed += gap
        else:
            pairs = _edits(stored, turns, _present(stored, gap), range(turn + 1, next_turn))
            edited += pairs
            missing += sorted(set(_present(stored, gap)) - {place for place, _ in pairs})

    at, turn = same[-1]
    undone, fresh = _present(stored, range(at + 1, len(stored))), range(turn + 1, len(turns))
    branch_at = stored[at].number if apart or len(undone) > MOST_UNDONE else None
    if branch_at is None:
        while undone and fresh and _same_speaker(stored[undone[0]], turns[fresh[0]]):
            (same if turns[fresh[0]].key in stored[undone[0]].keys else edited).append(
                (undone.pop(0), fresh[0])
            )
            fresh = fresh[1:]
        missing += undone
    return Alignment(
        {turn: stored[at].number for at, turn in same},
        {turn: stored[at].number for at, turn in edited},
        fresh,
        [stored[at].number for at in missing],
        [stored[at].number for at in (*trimmed, *(at for at, _ in same)) if stored[at].set_aside],
        branch_at,
    )


def _present(stored: Sequence[Stored], places: range) -> list[int]:
    return [at for at in places if stored[at].expected and not stored[at].set_aside]


def _same_speaker(message: Stored, turn: Turn) -> bool:
    named = message.speaker and turn.speaker and not turn.by_user
    return message.by_user == turn.by_user and (not named or message.speaker == turn.speaker)


def _is(message: Stored, turn: Turn) -> bool:
    return turn.key in message.keys and _same_speaker(message, turn)


def _matches(stored: Sequence[Stored], turns: Sequence[Turn]) -> list[Pair]:
    """Wordings that occur once on each side fix the order. Runs of equal messages grow out from them."""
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
        if sent[turn.key] == 1 == len(own) and _is(stored[own[0]], turn):
            pair: Pair = own[0], place
            neighbours = chain(
                _run(stored, turns, pair, (len(stored), len(turns)), 1),
                _run(stored, turns, pair, (-1, -1), -1),
            )
            if len(turn.text) >= _TELLING or any(neighbours):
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
    starts = [at for at in _present(stored, range(len(stored))) if turns and _is(stored[at], turns[0])]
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
            is_present = stored[place].expected and not stored[place].set_aside
            # Of two that read the same, the one that is still in the story is meant.
            found = place if _is(stored[place], turns[turn]) and (is_present or found is None) else found
            if is_present:
                break
        if found is None:
            return
        yield (at := found), turn


def _edits(stored: Sequence[Stored], turns: Sequence[Turn], gone: Sequence[int], come: range) -> list[Pair]:
    """Between two matches, which new wording belongs to which message."""
    if len(gone) == len(come) and all(
        _same_speaker(stored[a], turns[b]) for a, b in zip(gone, come, strict=True)
    ):
        return list(zip(gone, come, strict=True))
    pairs: list[Pair] = []
    for turn in come[:_MOST_PAIRED]:
        later = [at for at in gone if not pairs or at > pairs[-1][0]][:_MOST_PAIRED]
        likeness = {
            at: _likeness(stored[at], turns[turn]) for at in later if _same_speaker(stored[at], turns[turn])
        }
        if likeness:
            pairs.append((max(likeness, key=likeness.__getitem__), turn))
    return pairs


def _edit_of_the_oldest(stored: Sequence[Stored], turns: Sequence[Turn], first: Pair) -> Iterator[Pair]:
    """Before the first match, a changed turn could also be a prompt, or a message with its start cut off."""
    earlier = _present(stored, range(first[0]))
    for at, turn in zip(reversed(earlier[-_MOST_PAIRED:]), reversed(range(first[1])), strict=False):
        message, text = stored[at], turns[turn].text
        if not _same_speaker(message, turns[turn]) or _likeness(message, turns[turn]) < _ALIKE:
            return
        if turn or not message.text.endswith(text.lstrip(".… ")):
            yield at, turn


def _likeness(message: Stored, turn: Turn) -> float:
    return SequenceMatcher(
        None, message.text.split()[:_COMPARED], turn.text.split()[:_COMPARED], False
    ).ratio()
