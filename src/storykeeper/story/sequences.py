"""A long unchanging sequence that is cheap to start with, and of which a version with a different end is too."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

_MOST_RECENT = 1_000
_Item = TypeVar("_Item")
Row = tuple[Any, ...]


class Layered(Sequence[_Item]):
    """An item is made from its row when it is first read, since a prompt reads few of 100,000 messages.

    Versions share their start. Copying all for each new message would be a tenth of a turn.
    """

    def __init__(
        self, make: Callable[[Row], _Item], settled: list[_Item | Row], recent: Sequence[_Item | Row] = ()
    ) -> None:
        self._make = make
        self._settled, self._recent = (
            (settled, list(recent)) if len(recent) <= _MOST_RECENT else ([*settled, *recent], [])
        )

    def __len__(self) -> int:
        return len(self._settled) + len(self._recent)

    def __iter__(self) -> Iterator[_Item]:
        return map(self._item, range(len(self)))

    @overload
    def __getitem__(self, at: int) -> _Item: ...

    @overload
    def __getitem__(self, at: slice) -> list[_Item]: ...

    def __getitem__(self, at: int | slice) -> _Item | list[_Item]:
        if isinstance(at, slice):
            return list(map(self._item, range(len(self))[at]))
        return self._item(range(len(self))[at] if at < 0 else at)

    def _item(self, at: int) -> _Item:
        layer, at = (
            (self._settled, at) if at < len(self._settled) else (self._recent, at - len(self._settled))
        )
        if isinstance(item := layer[at], tuple):
            item = layer[at] = self._make(item)  # two threads may both make it, which does no harm
        return item

    def spliced(self, start: int, end: int, new: "Layered[_Item] | None" = None) -> "Layered[_Item]":
        """With other items in place of these."""
        between = new._settled + new._recent if new else []
        if start >= (edge := len(self._settled)):
            recent = self._recent[: start - edge] + between + self._recent[end - edge :]
            return Layered(self._make, self._settled, recent)
        whole = self._settled + self._recent
        whole[start:end] = between
        return Layered(self._make, whole)
