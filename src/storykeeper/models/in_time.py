"""Making requests against the clock. The answers that come in time count."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from storykeeper.errors import Error, ModelError

_Outcome = TypeVar("_Outcome")


@dataclass(frozen=True, slots=True)
class Late:
    sent: bool  # if so, it may still be charged for

    def __str__(self) -> str:
        return "Its time ran out."


@dataclass(frozen=True, slots=True)
class Race(Generic[_Outcome]):
    outcomes: Sequence[_Outcome | Error | Late]
    seconds: float


def race(requests: Sequence[Callable[[float], _Outcome]], seconds: float, at_once: int) -> Race[_Outcome]:
    """Each request is given the seconds that are left. They start in order, and none starts late."""
    began, waiting = time.monotonic(), deque(enumerate(requests))
    outcomes: list[_Outcome | Error | Late] = [Late(sent=False)] * len(requests)
    deadline, taking = began + seconds, threading.Lock()

    def work() -> None:
        while True:
            with taking:
                if not waiting or (left := deadline - time.monotonic()) <= 0:
                    return
                place, request = waiting.popleft()
                outcomes[place] = Late(sent=True)
            outcome = _attempt(request, left)
            if time.monotonic() < deadline:
                outcomes[place] = outcome

    # Daemons, so that a server which never answers cannot keep the program from ending.
    threads = [
        threading.Thread(target=work, name="storykeeper-decision", daemon=True) for _ in range(at_once)
    ]
    for thread in threads:
        thread.start()
    try:
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
    finally:  # after Ctrl+C too, nothing more is paid for
        with taking:
            waiting.clear()
    return Race(list(outcomes), time.monotonic() - began)


def _attempt(request: Callable[[float], _Outcome], seconds: float) -> _Outcome | Error:
    try:
        return request(seconds)
    except Error as error:
        return error
    except Exception as crash:  # the reply goes on whatever a library raises. Its text may hold a key
        return ModelError(f"The request met a {type(crash).__name__}.")
