"""Locks that hold across machines and outlast a transaction, all on one connection to PostgreSQL."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from sqlalchemy import Connection, Engine, exc

from storykeeper.errors import StorageError
from storykeeper.store.database import Busy

_POLL_SECONDS = 0.05


def lock_key(*names: str) -> int:
    return int.from_bytes(hashlib.blake2b("/".join(names).encode(), digest_size=8).digest()) >> 1


class AdvisoryLocks:
    """The server frees them when the connection ends, so a killed process holds nothing.

    A restart of the server frees them too. They are then taken again, unless another process was quicker.
    """

    def __init__(self, engine: Engine, failing_clearly: Callable[[], AbstractContextManager[None]]) -> None:
        self._engine, self._failing_clearly = engine, failing_clearly
        self._connection: Connection | None = None
        self._claimed: set[int] = set()  # by our threads, which the server cannot tell apart
        self._held: set[int] = set()
        self._mutex = threading.Lock()

    @contextmanager
    def holding(self, key: int, wait: float) -> Iterator[None]:
        deadline = time.monotonic() + wait
        while not self._take(key):
            if time.monotonic() >= deadline:
                raise Busy
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            self._give_back(key)

    def renew(self) -> frozenset[int]:
        """The locks that this process holds at this moment."""
        with self._mutex:
            self._ask("true")
            return frozenset(self._held)

    def close(self) -> None:
        with self._mutex:
            self._held.clear()
            self._hang_up()

    def _take(self, key: int) -> bool:
        with self._mutex:
            if taken := key not in self._claimed and self._ask(f"pg_try_advisory_lock({key})"):
                self._claimed.add(key)
                self._held.add(key)
            return taken

    def _give_back(self, key: int) -> None:
        with self._mutex, suppress(StorageError):  # with no connection there is no lock
            self._claimed.remove(key)
            if key in self._held:
                self._held.remove(key)
                self._ask(f"pg_advisory_unlock({key})")

    def _ask(self, question: str) -> bool:
        with self._failing_clearly():
            if self._connection:
                with suppress(exc.DBAPIError):
                    return _answer(self._connection, question)
            self._hang_up()
            try:
                self._connection = fresh = self._engine.connect()
                self._held = {key for key in self._held if _answer(fresh, f"pg_try_advisory_lock({key})")}
                return _answer(fresh, question)
            except BaseException:
                self._hang_up()
                raise

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.invalidate()
            self._connection.close()
        self._connection = None


def _answer(connection: Connection, question: str) -> bool:
    return bool(connection.exec_driver_sql(f"SELECT {question}").scalar())
