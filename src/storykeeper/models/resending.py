"""Letting whoever pays for a request hear of each time that it is sent again, and forbid that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Upkeep's runner keeps the allowance, and a job's code lies between it and the wire.
_watchers: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("resend_watchers", default=())


@contextmanager
def watching_resends(watcher: Callable[[], None]) -> Iterator[None]:
    """Call `watcher` before this thread sends a declined request again. It raises to forbid that."""
    token = _watchers.set((watcher, *_watchers.get()))
    try:
        yield
    finally:
        _watchers.reset(token)


def announce_resend() -> None:
    """Call every watcher, innermost first."""
    for watcher in _watchers.get():
        watcher()
