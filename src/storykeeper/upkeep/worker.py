"""The background thread, for programs that ask for one."""

import logging
import threading
from collections.abc import Callable

_CLOSE_WAIT_SECONDS = 3

_log = logging.getLogger("storykeeper")


class Worker:
    """Takes a step for each chat in turn, so that one long import does not starve another chat."""

    def __init__(self, step: Callable[[str, int], bool]) -> None:
        self._step = step
        self._due: dict[str, int] = {}  # the steps taken since each chat last changed
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="storykeeper-upkeep", daemon=True)
        self._thread.start()

    def wake(self, chat_id: str) -> None:
        with self._changed:
            self._due[chat_id] = 0
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(_CLOSE_WAIT_SECONDS)  # a step that is cut short is simply due again

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._due or self._closed)
                if self._closed:
                    return
                chat_id = next(iter(self._due))
                taken = self._due.pop(chat_id)
            try:
                if self._step(chat_id, taken):
                    with self._changed:
                        self._due.setdefault(chat_id, taken + 1)
            except Exception:
                if not self._closed:
                    _log.exception("Upkeep failed for chat %s.", chat_id)
