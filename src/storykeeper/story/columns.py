"""Tables held as NumPy records. They are moved as raw bytes, which is many times faster than field by field."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.void]


def joined(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    return np.concatenate([table.view(np.uint8) for table in tables]).view(tables[0].dtype)


def rows_of(table: Table, rows: NDArray[np.int64]) -> Table:
    return table.view(f"V{table.itemsize}").take(rows).view(table.dtype)
