"""Running background work in threads, so that a chat whose model is slow or silent can be left to wait by itself."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

MOST_WAITING = 128  # slices in a process
_MOST_OF_A_STORE, _MOST_OF_A_MODEL = 32, 16
# A model that is merely slow gets a few chats at once. More are let in only as those seem to hang.
_MOST_RECENT, _RECENT_SECONDS = 4, 5
_POLL_SECONDS = 0.05


@dataclass(slots=True)
class Slice:
    """A moment of one chat's upkeep."""

    store: Hashable
    """Whose chat it is."""
    outcome: Future[float | None] = field(default_factory=Future)
    """The seconds after which to come back, if there is more to do."""
    model: Hashable = None
    """What it may be waiting for, once it has been admitted."""
    admitted_at: float = math.inf
    """When that was."""
    left_at: float = math.inf
    """When whoever started it stops waiting for it."""


class Slices:
    """A process's slices, and the limits on how many may wait for models."""

    def __init__(self) -> None:
        self._running: dict[tuple[Hashable, str], Slice] = {}
        self._lock = threading.Lock()

    def run(self, store: Hashable, chat_id: str, work: Callable[[Slice], float | None]) -> Slice:
        """Start a slice, unless the chat has one, and return it once it ends or is left to wait for its model."""
        with self._lock:
            if (own := self._running.get((store, chat_id))) is None:
                self._running[store, chat_id] = own = Slice(store)
                threading.Thread(target=_do, args=(work, own), name="storykeeper-slice", daemon=True).start()
        while time.monotonic() < own.left_at and not own.outcome.done():
            wait([own.outcome], _POLL_SECONDS)
        return own

    def collect(self, store: Hashable, chat_id: str) -> float | None:
        """Forget a chat's slice that has ended, and return its outcome or raise its error."""
        with self._lock:
            ended = self._running.pop((store, chat_id))
        return ended.outcome.result()

    def admit(self, own: Slice, model: Hashable, patience: float) -> bool:
        """Return whether a slice may use a model now. If so, it is left to itself after `patience` seconds."""
        with self._lock:
            now = time.monotonic()
            waiting = [each for each in self._running.values() if each.model and not each.outcome.done()]
            of_store = [each for each in waiting if each.store == own.store]
            of_model = [each for each in of_store if each.model == model]
            recent = [each for each in of_model if now < each.admitted_at + _RECENT_SECONDS]
            is_free = (
                len(waiting) < MOST_WAITING
                and len(of_store) < _MOST_OF_A_STORE
                and len(of_model) < _MOST_OF_A_MODEL
                and len(recent) < _MOST_RECENT
            )
            if is_free:
                own.model, own.admitted_at, own.left_at = model, now, now + patience
            return is_free

    def wait_until(self, deadline: float) -> None:
        """Wait for the slices to end, but not past a moment of `time.monotonic`. A step cut short is due again."""
        with self._lock:
            outcomes = [each.outcome for each in self._running.values()]
        wait(outcomes, max(0, deadline - time.monotonic()))


def _do(work: Callable[[Slice], float | None], own: Slice) -> None:
    try:
        own.outcome.set_result(work(own))
    except BaseException as error:
        own.outcome.set_exception(error)
