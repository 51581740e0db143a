"""Slow work, which goes on for as long as its caller is listening, and can tell them how it is going."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import anyio
from anyio import from_thread, to_thread
from fastapi import Query, Response
from pydantic_core import to_json
from starlette.types import Receive, Scope, Send

from storykeeper import Error, NotFound
from storykeeper.server.errors import CRASH, described

Emit = Callable[[str, object], None]
Stream = Annotated[bool, Query(description="Answer with server-sent events.")]

_PING_SECONDS = 15  # gateways drop a connection that stays silent
_EVENT = {
    "type": "object",
    "properties": {
        "event": {"type": "string"},
        "data": {"type": "string", "contentMediaType": "application/json"},
    },
}
_EVENT_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


def or_events(steps: str) -> dict[int | str, dict[str, Any]]:
    """For the description of a route that can stream."""
    told = f"With `stream`: {steps}, then `done` with this result, or `error`."
    return {200: {"description": told, "content": {"text/event-stream": {"schema": _EVENT}}}}


class _CallerLeft(KeyboardInterrupt):
    """The library takes it as it does Ctrl-C: what is finished stays, and a prepare is paused."""


class Running(Response):
    """Runs `work` in a thread. Once the caller has left, `stop` is called, and its next event ends it."""

    def __init__(
        self, work: Callable[[Emit], object], *, stream: bool, stop: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self._work, self._stream, self._stop = work, stream, stop
        self._left = threading.Event()
        self._begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch, receive)
                # A limiter of its own, or enough slow work would leave no thread to serve a pause.
                status, result = await to_thread.run_sync(self._outcome, limiter=anyio.CapacityLimiter(1))
                tasks.cancel_scope.cancel()
        finally:
            self._left.set()
        if self._begun or (self._stream and status == 200):
            await self._write(_event("done" if status == 200 else "error", result), more=False)
        else:  # a stream that fails before its first event keeps its status
            await Response(to_json(result), status, media_type="application/json")(scope, receive, send)

    def _outcome(self) -> tuple[int, object]:
        try:
            return 200, self._work(self._emit)
        except Error as error:
            return described(error)
        except _CallerLeft:
            return 200, None
        except Exception:  # a stream that has begun is past the app's own handler
            logging.getLogger("storykeeper").exception("A request failed.")
            return 500, CRASH

    def _emit(self, name: str, data: object) -> None:
        if self._left.is_set():
            raise _CallerLeft
        if self._stream:
            from_thread.run(self._write, _event(name, data))

    async def _watch(self, receive: Receive) -> None:
        while not self._left.is_set():
            with anyio.move_on_after(_PING_SECONDS) as waiting:
                if (await receive())["type"] == "http.disconnect":
                    self._left.set()
            if waiting.cancelled_caught and self._stream:
                await self._write(b": working\n\n")
        with suppress(NotFound):  # its chat was deleted meanwhile
            await to_thread.run_sync(self._stop)

    async def _write(self, content: bytes, more: bool = True) -> None:
        if not self._begun:
            self._begun = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _EVENT_HEADERS})
        await self._send({"type": "http.response.body", "body": content, "more_body": more})


def _event(name: str, data: object) -> bytes:
    # As ASCII JSON, no text can end a line, however a client splits them, and so forge an event.
    return b"event: %s\ndata: %s\n\n" % (name.encode(), to_json(data, ensure_ascii=True))
