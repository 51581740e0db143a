"""Sharing out arithmetic that someone is waiting for. Its libraries let other threads run meanwhile."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_CORES = min(os.cpu_count() or 1, 4)
_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


def on_several_cores(work: Callable[[_Input], _Output], jobs: Sequence[_Input]) -> list[_Output]:
    if min(_CORES, len(jobs)) < 2:
        return list(map(work, jobs))
    with ThreadPoolExecutor(_CORES, "storykeeper-arithmetic") as pool:
        return list(pool.map(work, jobs))
