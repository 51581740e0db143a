"""Tables held as one NumPy array a column, so that a question about one column reads no other."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Layout = Mapping[str, str]  # the NumPy type of each column, by name


class Table:
    """Unchanging. A table that is made from others works out each column when it is first read."""

    def __init__(self, column: Callable[[str], Column], length: int) -> None:
        self._column, self._length = cache(column), length

    @classmethod
    def of(cls, layout: Layout, columns: Sequence[Any] = ()) -> "Table":
        """From the values of each column, in the layout's order."""
        values = columns or [()] * len(layout)
        arrays = {
            name: np.asarray(each, kind) for (name, kind), each in zip(layout.items(), values, strict=True)
        }
        return cls(arrays.__getitem__, len(values[0]))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Column:
        return self._column(name)

    def part(self, start: int, end: int) -> "Table":
        return Table(lambda name: self[name][start:end], end - start)

    def take(self, rows: NDArray[np.int64]) -> "Table":
        return Table(lambda name: self[name].take(rows), len(rows))

    def spliced(self, layout: Layout, start: int, end: int, new: "Table") -> "Table":
        """With other rows in place of these. It is worked out at once, so that the old table can be freed."""
        whole = joined([self.part(0, start), new, self.part(end, len(self))])
        return Table.of(layout, [whole[name] for name in layout])


def joined(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    return Table(lambda name: np.concatenate([table[name] for table in tables]), sum(map(len, tables)))
