"""Finding the turns that a front end always sends first, such as a preset's prompts or a greeting that it keeps.

The history is trimmed after them, so the gap that follows them is no deletion.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from storykeeper.proxy.align.matching import Stored, matches, present
from storykeeper.proxy.read.turns import Turn

MOST_PROMPTS = 12  # turns before a history whose start is not marked
MOST_KEPT = 3  # turns at the start of one that is
_LONGEST_DELETION = 4  # messages
_PROMPTS_ADDED = 2
_NEARLY = 0.9


@dataclass(frozen=True, slots=True)
class Pinned:
    turns: tuple[tuple[int, int], ...]  # the key and number of each
    are_prompts: bool  # and no part of the story
    trimmed: Sequence[int]  # the messages after them that were taken for deleted


def find_pinned(
    stored: Sequence[Stored], turns: Sequence[Turn], lately_missed: Collection[int], *, marked: bool
) -> Pinned | None:
    """Look at the first gaps in a request. `marked` says that the request marks where its history starts."""
    early = {key for message in stored if message.opens or message.was_trimmed for key in message.keys}
    most = MOST_KEPT if marked else MOST_PROMPTS
    if early.isdisjoint(turn.key for turn in turns[:most]):
        return None
    same = matches(stored, turns)
    gaps = [
        (count, gone)
        for count, ((at, _), (next_at, _)) in enumerate(pairwise(same[: most + 1]), 1)
        if (gone := present(stored, range(at + 1, next_at)))
    ]
    if not gaps:
        return None

    def pinned(count: int, *, are_prompts: bool = False, trimmed: Sequence[int] = ()) -> Pinned:
        return Pinned(
            tuple((turns[turn].key, stored[at].number) for at, turn in same[:count]), are_prompts, trimmed
        )

    # What was not sent last time either cannot have been deleted from the window, unless the player has gone back.
    beyond = [count for count, gone in gaps if stored[gone[0]].was_trimmed and len(gone) > _LONGEST_DELETION]
    if beyond and not stored[same[-1][0]].was_trimmed:
        return pinned(beyond[-1])

    count, gone = gaps[0]
    (first, first_turn), last, following = same[0], same[count - 1][0], same[count][0]
    is_being_trimmed = sum(each.opens and each.is_present for each in stored[:first]) > first_turn
    if is_being_trimmed or not all(stored[at].opens for at, _ in same[:count]):
        return None
    missed = [m.number for m in stored[last + 1 : following] if m.set_aside and m.number in lately_missed]
    are_prompts = not marked and _look_like_prompts(stored[first], stored[last], stored[last + 1])
    has_grown = bool(missed) and not marked and same[-1][1] < len(turns) - 1
    is_long = len(gone) + len(missed) > _LONGEST_DELETION and _is_as_full_as_before(stored, turns, gone[-1])
    if are_prompts or has_grown or is_long:
        return pinned(count, are_prompts=are_prompts, trimmed=missed)
    return None


def _is_as_full_as_before(stored: Sequence[Stored], turns: Sequence[Turn], last_gone: int) -> bool:
    """A front end trims no more than it must, whereas a deletion leaves room."""
    before = sum(len(each.text) for each in stored if each.is_present and not each.was_trimmed)
    return sum(len(turn.text) for turn in turns) + len(stored[last_gone].text) >= before * _NEARLY


def _look_like_prompts(first: Stored, last: Stored, following: Stored) -> bool:
    """They start with the user's rules and end with the model's consent, and then comes the greeting."""
    is_consent = last.role == "character" and not last.speaker
    return first.role == "user" and is_consent and following.role == "character" and following.opens


def count_pinned(turns: Sequence[Turn], pinned: Sequence[tuple[int, int]]) -> int:
    """How many of a request's first turns are the pinned ones, or prompts among them that have changed."""
    keys = {key for key, _ in pinned}
    leading = turns[: min(len(pinned) + _PROMPTS_ADDED, len(turns) - 1)]
    return max((count for count, turn in enumerate(leading, 1) if turn.key in keys), default=0)
