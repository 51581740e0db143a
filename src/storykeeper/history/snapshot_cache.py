"""The chats that a process keeps in memory. All its accounts share one limit."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

_Key = tuple[Hashable, str]  # an owner, so that no store is handed another's chat, and a chat's id
_Held = TypeVar("_Held")


class SnapshotCache(Generic[_Held]):
    """Keeps entries until their sizes pass a limit, and then drops the least recently used."""

    def __init__(self, limit: int) -> None:
        self._limit, self._total = limit, 0
        self._held: dict[_Key, tuple[_Held, int]] = {}  # with their sizes, least recently used first
        self._lock = threading.Lock()

    def take(self, key: _Key) -> _Held | None:
        """Remove an entry and return it, if it is here."""
        with self._lock:
            held, size = self._held.pop(key, (None, 0))
            self._total -= size
            return held

    def put(self, key: _Key, held: _Held, size: int) -> None:
        """Add an entry as the most recently used. Any earlier one must have been taken."""
        with self._lock:
            self._held[key] = held, size
            self._total += size

    def drop(self, owner: Hashable) -> None:
        with self._lock:
            for key in [key for key in self._held if key[0] is owner]:
                self._total -= self._held.pop(key)[1]

    def trim(self, *, sparing: int) -> None:
        """Drop entries to fit, but not the newest few, or a story over the limit would be read every turn."""
        with self._lock:
            while self._total > self._limit and len(self._held) > sparing:
                self._total -= self._held.pop(next(iter(self._held)))[1]
