"""Lining a resent history up with the stored one.

A request carries no ids. It is a window on the story that ends at the present, so what is missing from its start
was trimmed, and whatever else differs was changed by the player.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

from storykeeper.proxy.align.matching import (
    ALIKE,
    TELLING,
    Pair,
    Stored,
    is_rewording,
    is_same,
    likeness,
    matches,
    present,
    same_speaker,
)
from storykeeper.proxy.read.turns import Turn

MOST_UNDONE = 2  # newest messages that can change in place: a reply, and the user's answer to it
_MOST_PAIRED = 8


@dataclass(frozen=True, slots=True)
class Alignment:
    """Turns are named by their place, and messages by their number.

    A turn that is named nowhere stands before all that is known. It may be a prompt, and is not stored.
    """

    same: dict[int, int] = field(default_factory=dict)
    edited: dict[int, int] = field(default_factory=dict)
    moved: frozenset[int] = frozenset()  # of the same and the edited, those that stand somewhere else now
    inserted: Sequence[int] = ()
    new: Sequence[int] = ()
    missing: Sequence[int] = ()  # to be set aside
    returning: Sequence[int] = ()  # set aside until now
    restored: Sequence[int] = ()  # taken for edited, so they go back to the version before
    shortened: frozenset[int] = frozenset()  # of the same, those that a regex has cut down
    branch_at: int | None = None  # the last message that is shared, if the two part ways long before the end

    @property
    def numbers(self) -> dict[int, int]:
        return self.same | self.edited

    @property
    def changes(self) -> int:
        """How much has to be put down to the player for this to be the chat."""
        changed = self.edited, self.moved, self.inserted, self.missing, self.returning
        return sum(map(len, changed)) + (0 if self.branch_at is None else 10)

    @property
    def outdates_the_store(self) -> bool:
        """Whether the store holds something that is no longer in the story."""
        return bool(self.edited or self.missing) or self.branch_at is not None

    def within_its_branch(self) -> "Alignment":
        """Leave out the changes to messages that a branch will not have."""
        if (last := self.branch_at) is None:
            return self
        missing, returning, restored = (
            [number for number in each if number <= last]
            for each in (self.missing, self.returning, self.restored)
        )
        return replace(self, missing=missing, returning=returning, restored=restored)


def align(stored: Sequence[Stored], turns: Sequence[Turn], *, apart: bool = False) -> Alignment:
    """`stored` is in the front end's order, and runs to the chat's end or well past the turns.

    With nothing in common, every turn is new. `apart` says that the two are known to have parted ways.
    """
    if not (same := matches(stored, turns)):
        return Alignment(new=range(len(turns)))
    (last, last_turn), moved = same[-1], _moves(stored, turns, same)
    undone = [at for at in present(stored, range(last + 1, len(stored))) if at not in moved]
    fresh = sorted(set(range(last_turn + 1, len(turns))) - set(moved.values()))
    if branches := apart or _has_gone_back([stored[at] for at in undone], [turns[each] for each in fresh]):
        moved = {at: turn for at, turn in moved.items() if at < last}
    placed = set(moved.values())

    paired = list(_edits_of_the_oldest(stored, turns, same[0], placed))
    missing, inserted = list[int](), list[int]()
    for (at, turn), (next_at, next_turn) in pairwise(same):
        gone = [each for each in present(stored, range(at + 1, next_at)) if each not in moved]
        come = [each for each in range(turn + 1, next_turn) if each not in placed]
        pairs = dict(_edits(stored, turns, gone, come)) if gone and come else {}
        paired += pairs.items()
        missing += [each for each in gone if each not in pairs]
        inserted += sorted(set(come) - set(pairs.values()))

    fresh = [each for each in range(last_turn + 1, len(turns)) if each not in placed]
    branch_at = None
    if branches:
        # A branch is cut by number, so it may take along messages that the front end has after the fork.
        branch_at = max(
            each.number for each in (stored[last], *(m for m in stored[:last] if not m.set_aside))
        )
        missing += [at for at in range(last + 1, len(stored)) if stored[at].number < branch_at]
    else:
        while undone and fresh and same_speaker(stored[undone[0]], turns[fresh[0]]):
            paired.append((undone.pop(0), fresh.pop(0)))
        missing += undone
    for at, turn in _moved_and_reworded(stored, turns, missing, inserted):
        paired.append((at, turn))
        missing.remove(at)
        inserted.remove(turn)
        placed.add(turn)
    same += [*moved.items(), *((at, turn) for at, turn in paired if is_same(stored[at], turns[turn]))]
    return Alignment(
        same={turn: stored[at].number for at, turn in same},
        edited={turn: stored[at].number for at, turn in paired if not is_same(stored[at], turns[turn])},
        moved=frozenset(placed),
        inserted=inserted,
        new=fresh,
        missing=[stored[at].number for at in missing if not stored[at].set_aside],
        returning=[stored[at].number for at, _ in same if stored[at].set_aside],
        branch_at=branch_at,
    )


def _has_gone_back(undone: Sequence[Stored], fresh: Sequence[Turn]) -> bool:
    """Whether the newest messages have given way to others. Those that are only reworded have not."""
    if len(undone) <= MOST_UNDONE or len(fresh) < len(undone):
        return len(undone) > MOST_UNDONE
    pairs = zip(undone[:-MOST_UNDONE], fresh, strict=False)
    return not all(
        same_speaker(old, new) and (is_same(old, new) or is_rewording(old.text, new.text))
        for old, new in pairs
    )


def _moves(stored: Sequence[Stored], turns: Sequence[Turn], same: Sequence[Pair]) -> dict[int, int]:
    """Pair the messages that have left their place in the window with the turns that repeat them elsewhere."""
    matched, matched_turns = {at for at, _ in same}, {turn for _, turn in same}
    loose: dict[int, list[int]] = {}
    for at in range(same[0][0], len(stored)):
        for key in stored[at].keys if at not in matched else ():
            loose.setdefault(key, []).append(at)
    moved: dict[int, int] = {}
    for place, turn in enumerate(turns):
        # The user's newest turn is new, even if they have said it before.
        if place in matched_turns or len(turn.text) < TELLING or (turn.by_user and place == len(turns) - 1):
            continue
        fitting = [
            at
            for at in loose.get(turn.key, ())[:_MOST_PAIRED]
            if at not in moved and is_same(stored[at], turn)
        ]
        if fitting:
            moved[min(fitting, key=lambda at: stored[at].set_aside)] = place
    return moved


def _moved_and_reworded(
    stored: Sequence[Stored], turns: Sequence[Turn], missing: Sequence[int], inserted: Sequence[int]
) -> list[Pair]:
    """Pair what has gone from one place with what has come to another, where one was made from the other."""
    pairs: dict[int, int] = {}
    for at, turn in product(missing[-_MOST_PAIRED:], inserted[-_MOST_PAIRED:]):
        is_free = at not in pairs and turn not in pairs.values() and len(turns[turn].text) >= TELLING
        if (
            is_free
            and same_speaker(stored[at], turns[turn])
            and is_rewording(stored[at].text, turns[turn].text)
        ):
            pairs[at] = turn
    return list(pairs.items())


def _edits(
    stored: Sequence[Stored], turns: Sequence[Turn], gone: Sequence[int], come: Sequence[int]
) -> list[Pair]:
    """Between two matches, which new wording belongs to which message. The most alike are paired first."""
    if len(gone) == len(come) > _MOST_PAIRED or len(gone) == len(come) == 1:
        pairs = list(zip(gone, come, strict=True))
        if all(same_speaker(stored[at], turns[turn]) for at, turn in pairs):
            return pairs
    possible = [
        (-likeness(stored[at].text, turns[turn].text), abs(rank - turn_rank), at, turn)
        for rank, at in enumerate(gone)
        for turn_rank, turn in enumerate(
            come[max(0, rank - _MOST_PAIRED) : rank + _MOST_PAIRED], max(0, rank - _MOST_PAIRED)
        )
        if same_speaker(stored[at], turns[turn])
    ]
    in_step = len(gone) == len(come) and all(
        map(same_speaker, (stored[at] for at in gone), (turns[t] for t in come))
    )
    pairs = []
    # Where both sides run in step, only a plain likeness outranks the order.
    for *_, at, turn in sorted(possible, key=lambda p: (0, p[1]) if in_step and -p[0] < ALIKE else p[:2]):
        if all((at - other) * (turn - other_turn) > 0 for other, other_turn in pairs):
            pairs.append((at, turn))
    return sorted(pairs)


def _edits_of_the_oldest(
    stored: Sequence[Stored], turns: Sequence[Turn], first: Pair, placed: set[int]
) -> Iterator[Pair]:
    """Before the first match, a changed turn could also be a prompt, or a message with its start cut off."""
    earlier = present(stored, range(first[0]))
    for turn in (turn for turn in reversed(range(first[1])) if turn not in placed):
        text = turns[turn].text
        # A regex may have blanked the other side's messages in between.
        own = (at for at in earlier[: -_MOST_PAIRED - 1 : -1] if same_speaker(stored[at], turns[turn]))
        if (at := next(own, None)) is None or not is_rewording(stored[at].text, text):
            return
        del earlier[earlier.index(at, -_MOST_PAIRED) :]
        if turn or not stored[at].text.endswith(text.lstrip(".… ")):
            yield at, turn
