"""Comparing a query with many stored vectors."""

import numkong
import numpy as np

from storykeeper.models.cores import on_several_cores
from storykeeper.models.embeddings import Quantised, Vectors, quantised

_ROWS_A_SCAN = 20_000


def dot_products(stored: Quantised, queries: Vectors) -> Vectors:
    """Return a row for each query, of its dot product with each stored vector."""
    rounded, steps = quantised(queries)
    packed = numkong.dots_pack(rounded, dtype="int8")
    products = np.empty((len(queries), len(stored)), np.float32)

    def scan(start: int) -> None:
        share = slice(start, start + _ROWS_A_SCAN)
        found = np.asarray(numkong.dots_packed(stored[share], packed))
        np.multiply(found.T, steps, out=products[:, share], dtype=np.float32)

    on_several_cores(scan, range(0, len(stored), _ROWS_A_SCAN))
    return products
