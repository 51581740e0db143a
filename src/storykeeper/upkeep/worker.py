"""The background thread, for programs that ask for one."""

import logging
import threading
import time
from collections.abc import Callable

from storykeeper.upkeep.background import Allowance
from storykeeper.upkeep.slices import Slices

_CLOSE_WAIT_SECONDS = 3
_HEAD_START_SECONDS = 1  # for the prompt or the page that follows a change, which needs the processor first

_log = logging.getLogger("storykeeper")


class Worker:
    """It gives each chat a moment in turn, so that one long import does not starve another chat."""

    def __init__(self, work: Callable[[str, Allowance], float | None], slices: Slices | None) -> None:
        """Closing also waits a moment for those of `slices` that `work` has left running."""
        self._work, self._slices = work, slices
        self._due: dict[str, tuple[float, Allowance]] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="storykeeper-upkeep", daemon=True)
        self._thread.start()

    def wake(self, chat_id: str) -> None:
        with self._changed:
            soon = time.monotonic() + _HEAD_START_SECONDS
            self._due[chat_id] = min(soon, self._due.get(chat_id, (soon,))[0]), Allowance()
            self._changed.notify()

    def close(self) -> list[str]:
        """Return the chats that were still waiting."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        deadline = time.monotonic() + _CLOSE_WAIT_SECONDS  # a step that is cut short is simply due again
        self._thread.join(_CLOSE_WAIT_SECONDS)
        if self._slices:
            self._slices.wait_until(deadline)
        return list(self._due)

    def _next(self) -> tuple[str, Allowance] | None:
        with self._changed:
            while not self._closed:
                chat_id = min(self._due, key=lambda each: self._due[each][0], default=None)
                wait = self._due[chat_id][0] - time.monotonic() if chat_id else None
                if chat_id and wait is not None and wait <= 0:
                    return chat_id, self._due.pop(chat_id)[1]
                self._changed.wait(wait)
        return None

    def _run(self) -> None:
        while turn := self._next():
            chat_id, allowance = turn
            try:
                wait = self._work(chat_id, allowance)
            except Exception:
                if not self._closed:
                    _log.exception("Upkeep failed for chat %s.", chat_id)
                continue
            if wait is not None:
                with self._changed:
                    self._due.setdefault(chat_id, (time.monotonic() + wait, allowance))
