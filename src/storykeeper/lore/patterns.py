"""A lorebook's /patterns/. They come from strangers, so they are bounded in size and in time."""

import math
import time
from functools import lru_cache

import regex

MAX_SIZE = 10_000  # characters, with every repeat written out
EACH_SECONDS, ALL_SECONDS = 0.05, 1.0

_SMALL = 200
_KEY = regex.compile(r"/(.+)/([dgimsuvy]*)", regex.DOTALL)
_FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL}
# Comments, recursion and verbose mode are not JavaScript's, and could hide a repeat from `_size`.
_NOT_JAVASCRIPT = regex.compile(r"(?<!\\)(?:\\\\)*\(\?(?![=!<]|[ims-]*[:)])")
_REPEAT = regex.compile(r"(\))?(?:\+|\{(\d+)[,}])")


def is_pattern(key: str) -> bool:
    """Whether a key is a /pattern/."""
    return key.startswith("/") and bool(_KEY.fullmatch(key))


class Patterns:
    """The patterns of one prompt, which share its time. One that fails matches nothing from then on."""

    def __init__(self) -> None:
        self._failed: dict[str, None] = {}
        self._seconds_left = ALL_SECONDS

    @property
    def problems(self) -> tuple[str, ...]:
        if not self._failed:
            return ()
        first, more = next(iter(self._failed))[:60], len(self._failed) - 1
        which = f"{first} and {more:,} more were" if more else f"{first} was"
        return (f"The lorebook pattern {which} skipped as invalid, too large or too slow.",)

    def finds(self, key: str, text: str) -> bool:
        if key in self._failed:
            return False
        began = time.thread_time()
        found = _search(key, text) if self._seconds_left > 0 else None
        self._seconds_left -= time.thread_time() - began
        if found is None:
            self._failed[key] = None
        return bool(found)


def _search(key: str, text: str) -> bool | None:
    try:
        pattern = _small_pattern(key) or _compiled(key, MAX_SIZE)
        return bool(pattern.search(text, timeout=EACH_SECONDS)) if pattern else None
    except (regex.error, TimeoutError, RecursionError, ValueError, MemoryError):
        return None


@lru_cache(maxsize=8_192)  # a book may have more patterns than the library's own cache holds
def _small_pattern(key: str) -> regex.Pattern[str] | None:
    return _compiled(key, _SMALL)


def _compiled(key: str, largest: int) -> regex.Pattern[str] | None:
    pattern, _, letters = key[1:].rpartition("/")
    if len(pattern) > largest or _NOT_JAVASCRIPT.search(pattern) or _size(pattern) > largest:
        return None
    return regex.compile(pattern, sum(_FLAGS.get(letter, 0) for letter in set(letters)))


def _size(pattern: str) -> int:
    """An upper bound. Repeats are written out while compiling, where no timeout applies."""
    repeats = [(of_a_group, int(least or 1)) for of_a_group, least in _REPEAT.findall(pattern)]
    written_out = len(pattern) + sum(least for of_a_group, least in repeats if not of_a_group)
    return written_out * math.prod(least + 1 for of_a_group, least in repeats if of_a_group)
