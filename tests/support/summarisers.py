"""Helpers for tests of summaries and upkeep."""

import threading
import time
from datetime import UTC, datetime, timedelta

from storykeeper import Request
from support.mock_provider import chunk
from support.stories import CopyingHelper

PLACES = ["harbour", "orchard", "chapel", "quarry", "market", "lighthouse", "tavern", "glacier", "meadow"]


class Scribe(CopyingHelper):
    """A copying helper that can be told what to say, or to do, at its next requests."""

    def __init__(self):
        super().__init__()
        self.next = []

    def __call__(self, request):
        planned = self.next.pop(0) if self.next else None
        if callable(planned):
            planned()
        elif planned:
            self.requests.append(request)
            return iter(planned)
        return super().__call__(request)


def copying(body):
    """A copying helper's answer, as a mock server sends it."""
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return [chunk("".join(CopyingHelper()(Request(body["messages"], 0, schema=schema))), "stop")]


def talk(chat, *places, at=None):
    """Two messages about each place. Each has a word that no other message has."""
    for place in places:
        chat.add("Asha", f"We walked to the {place} and buried the {place}coin there.", at)
        chat.add("Mira", f"I promised to guard the {place} and its {place}bell all winter.", at)


def talk_daily(chat, first_day, days):
    """An exchange at noon each day, about place0, place1 and so on."""
    noon = datetime.fromisoformat(first_day).replace(hour=12, tzinfo=UTC)
    for day in range(days):
        talk(chat, f"place{day}", at=noon + timedelta(days=day))


def spans(summaries):
    return [(each.first, each.last) for each in summaries]


def kinds_of_problem(chat):
    return [problem.kind for problem in chat.upkeep.health()]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def settle(keeper):
    """Wait until the background has nothing more that it may do now."""
    # The worker's queue is the only sign of this: doing nothing leaves no trace in a chat.
    worker, looked = keeper._engine._worker, threading.Event()
    work = worker._work

    def watched(chat_id, allowance):
        if chat_id != "probe":
            return work(chat_id, allowance)
        if any(when < time.monotonic() + 5 for when, _ in list(worker._due.values())):
            return 0.05
        return looked.set()

    worker._work = watched
    worker.wake("probe")
    assert looked.wait(60)
    worker._work = work
