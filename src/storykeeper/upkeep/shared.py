"""Upkeep for every account of a server: in a thread of its own, or through the queue that PostgreSQL holds.

A chat is named here by its account's id, a slash, and its own id.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from storykeeper.errors import StorageError
from storykeeper.upkeep.background import Allowance
from storykeeper.upkeep.slices import MOST_WAITING, Slices
from storykeeper.upkeep.worker import Worker

if TYPE_CHECKING:
    from storykeeper.store.consumer import Consumer
    from storykeeper.store.queue import Carried, Queue

_JOB_SECONDS = 5  # then a chat goes to the back of the queue
_STAND_ASIDE_SECONDS = 2  # then a job that is waiting for its model lets another begin
_SHORTEST_WAIT = 1  # seconds; any shorter is not worth scheduling
_ALLOWANCE = TypeAdapter(Allowance)  # the queue holds it as JSON between the jobs of one change
_log = logging.getLogger("storykeeper")


class SharedUpkeep:
    """Has `work` done for each chat that is woken."""

    def __init__(
        self, work: Callable[[str, Allowance], float | None], queue: "Queue | None", slices: Slices
    ) -> None:
        self._work, self._queue, self._closing = work, queue, False
        self._worker = Worker(self._enqueue, None) if queue else Worker(work, slices)
        self._consumer: Consumer | None = None

    def take_jobs(self, at_once: int) -> None:
        """If there is a queue, work on up to `at_once` of its chats in this process."""
        if self._queue and at_once:
            from storykeeper.store.consumer import Consumer

            self._consumer = Consumer(self._queue, self._job, at_once, MOST_WAITING)

    def wake(self, account_id: str, chat_id: str) -> None:
        """Have a chat looked at soon."""
        self._worker.wake(f"{account_id}/{chat_id}")

    def close(self, patience: float) -> None:
        """Queue the chats that are still waiting, and wait up to `patience` seconds for the jobs in hand."""
        self._closing = True
        left = self._worker.close()
        if self._queue:
            with suppress(StorageError):  # they are then looked at when they are next opened
                for chat in left:
                    self._queue.put(chat)
        if self._consumer:
            self._consumer.close(patience)

    def _enqueue(self, chat: str, _: Allowance) -> float | None:
        """Queue a chat from the background, so that no reply waits for the queue or fails with it."""
        assert self._queue
        try:
            self._queue.put(chat)
        except StorageError as error:
            _log.warning("Upkeep of chat %s is not queued yet. %s", chat, error)
            return _JOB_SECONDS
        return None

    def _job(
        self, chat: str, carried: "Carried | None", stand_aside: Callable[[], None]
    ) -> "tuple[float, Carried] | None":
        allowance = _ALLOWANCE.validate_python(carried or {})
        started, stands_aside = time.monotonic(), False
        while (wait := self._work(chat, allowance)) is not None:
            elapsed = time.monotonic() - started
            if (
                allowance.is_in_use
            ):  # the job lasts as long as its request, so that it is rescued if we are killed
                if stands_aside := elapsed > _STAND_ASIDE_SECONDS:
                    stand_aside()
            elif wait >= _SHORTEST_WAIT or self._closing or stands_aside or elapsed > _JOB_SECONDS:
                delay = wait if wait >= _SHORTEST_WAIT else 0
                return delay, _ALLOWANCE.dump_python(allowance, mode="json")
            time.sleep(wait)
        return None
