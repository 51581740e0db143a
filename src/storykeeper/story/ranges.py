"""Stretches of message numbers, both ends included."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from operator import itemgetter

Range = tuple[int, int]


def merged(ranges: Iterable[Range]) -> list[Range]:
    """The fewest ordered ranges that cover exactly these."""
    result: list[Range] = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(last, result[-1][1]))
        else:
            result.append((first, last))
    return result


def runs(numbers: Iterable[int]) -> tuple[Range, ...]:
    held = set(numbers)
    firsts, lasts = (sorted(number for number in held if number + step not in held) for step in (-1, 1))
    return tuple(zip(firsts, lasts, strict=True))


def covers(ranges: Iterable[Range], number: int) -> bool:
    return any(first <= number <= last for first, last in ranges)


def spelled(first: int, last: int) -> str:
    return f"message {first}" if first == last else f"messages {first}–{last}"


def without(span: Range, removed: Iterable[Range]) -> list[Range]:
    """What is left of a range."""
    first, last = span
    left = []
    for start, end in merged(removed):
        if start > first:
            left.append((first, min(start - 1, last)))
        first = max(first, end + 1)
    return [(start, end) for start, end in [*left, (first, last)] if start <= end]


def clipped(ordered: Sequence[Range], span: Range) -> tuple[Range, ...]:
    """Return what lies within a span of some ranges, which are as `merged` gives them."""
    start = bisect_left(ordered, span[0], key=itemgetter(1))
    end = bisect_left(ordered, span[1] + 1, key=itemgetter(0))
    return tuple((max(first, span[0]), min(last, span[1])) for first, last in ordered[start:end])


def holds(ordered: Sequence[Range], span: Range) -> bool:
    """Whether ranges that are as `merged` gives them cover the whole of a span."""
    return clipped(ordered, span) == (span,)


def overlap(one: Range, other: Range) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]
