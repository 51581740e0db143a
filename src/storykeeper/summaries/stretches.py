"""Cutting a long run of messages into stretches that each take one request."""

from collections.abc import Sequence

from storykeeper.models.helper import SCENE_OUTPUT, Helper

MOST_TOKENS = 3_000
_AROUND_THE_MESSAGES = 1_900  # tokens of instructions, state entries and the summary before
_FEWEST_OF_ENTRIES, _MOST_OF_ENTRIES = 450, 1_000  # tokens


def most_tokens(helper: Helper) -> int:
    """Return the most tokens of messages that one request to a helper should hold."""
    room = helper.room(SCENE_OUTPUT)
    return min(MOST_TOKENS, max(room - _AROUND_THE_MESSAGES, room // 4))


def entry_tokens(told: int) -> int:
    """Return the most tokens of state entries that are shown beside so many tokens of messages."""
    return min(max(told * 2 // 3, _FEWEST_OF_ENTRIES), _MOST_OF_ENTRIES)


def full(most: int) -> int:
    """Return the size at which a stretch is cut. It has room to spare, so that it stays whole after an edit."""
    return most * 9 // 10


def evenly(sizes: Sequence[int], most: int) -> list[slice]:
    """Cut messages of these sizes into the fewest stretches of about equal size. No message is divided."""
    starts, taken, left = [0], 0, sum(sizes)
    for place, size in enumerate(sizes):
        if left <= most:
            break
        even = left / -(-left // full(most))
        if taken and (taken >= even or taken + size > full(most)):
            starts.append(place)
            taken, left = 0, left - taken
        taken += size
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], len(sizes)], strict=True)]
