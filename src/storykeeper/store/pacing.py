"""Letting other writers in during a long write. In any other transaction these functions keep the lock.

Letting go of the lock commits what has been written so far. So until `long_writes.begin_commit`, a long write
stores only what belongs to its own unfinished chats and characters, or what is right even if it fails.
"""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from sqlalchemy import ColumnElement, Table

from storykeeper.store.database import Database, Db

_LONGEST_TRANSACTION = 0.25  # seconds, with nobody waiting. Whoever comes next waits for its commit too
_REST_SECONDS = 0.05  # after letting someone in, since a turn writes more than once
_SWITCH_SECONDS = 0.0005
_OPTION = "storykeeper_long_write"
_Item = TypeVar("_Item")


@dataclass(slots=True)
class LongWrite:
    """The state of one long write. Its connection carries it."""

    database: Database
    name: str
    """The name of its lock, with which its unfinished rows are marked."""
    may_let_go: bool = True
    """Whether it may commit and let go of the write lock now."""
    locked_at: float = field(default_factory=time.monotonic)
    """When it last took the write lock."""
    watched: dict[str, int] = field(default_factory=dict)
    """The chats that it depends on, each with the revision at which it read them."""


class _QuickSwitching:
    """While this is entered, Python switches between threads ten times as often.

    A turn lets go of the interpreter at each query, and a thread that computes would keep it for 5 ms each time.
    """

    def __init__(self) -> None:
        self._lock, self._entered, self._usual = threading.Lock(), 0, 0.0

    def __enter__(self) -> None:
        with self._lock:
            if not self._entered:
                self._usual = sys.getswitchinterval()
                sys.setswitchinterval(min(self._usual, _SWITCH_SECONDS))
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            if not self._entered:
                sys.setswitchinterval(self._usual)


quick_switching = _QuickSwitching()


@contextmanager
def paced(database: Database, name: str) -> Iterator[Db]:
    """Open a write that can let others in. `long_writes.long_write` adds the hiding and the clearing away."""
    with quick_switching, database.write(long=True) as db:
        yield db.execution_options(**{_OPTION: LongWrite(database, name)})


def long_write_of(db: Db) -> LongWrite | None:
    """Return the long write that a transaction is part of, if any."""
    found: LongWrite | None = db.get_execution_options().get(_OPTION)
    return found


def mark(db: Db) -> str:
    """Return the `unfinished` value of the rows that a transaction adds. It is empty but for a long write."""
    return write.name if (write := long_write_of(db)) else ""


def is_seen(db: Db, table: Table) -> ColumnElement[bool]:
    """Return the condition that a chat or a character is finished, or this transaction's own."""
    return (table.c.unfinished == "") | (table.c.unfinished == mark(db))


@contextmanager
def unlocked(db: Db) -> Iterator[None]:
    """Let go of the write lock for a block that only reads and computes."""
    write = long_write_of(db)
    if not (write and write.may_let_go):
        yield
        return
    write.may_let_go = False
    with write.database.reading_meanwhile(db):
        yield
    write.may_let_go, write.locked_at = True, time.monotonic()


def give_way(db: Db) -> None:
    """Let any waiting writer in. Call it after every few milliseconds of work."""
    write = long_write_of(db)
    if write and write.may_let_go:
        is_awaited = write.database.is_awaited(db)
        if is_awaited or time.monotonic() > write.locked_at + _LONGEST_TRANSACTION:
            with unlocked(db):
                time.sleep(_REST_SECONDS if is_awaited else 0)


def batches(db: Db, items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
    """Yield items a few at a time, giving way after each batch has been written."""
    for start in range(0, len(items), size):
        yield items[start : start + size]
        give_way(db)
