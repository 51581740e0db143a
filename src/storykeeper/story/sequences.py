"""A long unchanging sequence, of which a version with a different end is cheap to make."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TypeVar, overload

_MOST_RECENT = 1_000
_Item = TypeVar("_Item")


class Layered(Sequence[_Item]):
    """Versions share their start. Copying 100,000 messages for each new one would be a tenth of a turn."""

    def __init__(self, settled: tuple[_Item, ...] = (), recent: tuple[_Item, ...] = ()) -> None:
        self._settled, self._recent = (
            (settled, recent) if len(recent) <= _MOST_RECENT else (settled + recent, ())
        )

    def __len__(self) -> int:
        return len(self._settled) + len(self._recent)

    def __iter__(self) -> Iterator[_Item]:
        return chain(self._settled, self._recent)

    @overload
    def __getitem__(self, at: int) -> _Item: ...

    @overload
    def __getitem__(self, at: slice) -> list[_Item]: ...

    def __getitem__(self, at: int | slice) -> _Item | list[_Item]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        at, edge = range(len(self))[at] if at < 0 else at, len(self._settled)
        return self._settled[at] if at < edge else self._recent[at - edge]

    def spliced(self, start: int, end: int, new: Sequence[_Item] = ()) -> "Layered[_Item]":
        """With other items in place of these."""
        kept, rest = (self._settled, self._recent) if start >= len(self._settled) else ((), tuple(self))
        return Layered(kept, rest[: start - len(kept)] + tuple(new) + rest[end - len(kept) :])
