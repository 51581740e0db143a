"""Stretches of message numbers, both ends included."""

from collections.abc import Iterable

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
    return tuple(merged((number, number) for number in numbers))


def covers(ranges: Iterable[Range], number: int) -> bool:
    return any(first <= number <= last for first, last in ranges)


def spelled(first: int, last: int) -> str:
    return f"message {first}" if first == last else f"messages {first}–{last}"
