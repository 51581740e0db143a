"""Sending requests to a provider. None that may have been billed is ever sent again."""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import httpx2

from storykeeper.models.chat import Json, Unsent
from storykeeper.models.connections import Endpoint
from storykeeper.models.exchange import Exchange
from storykeeper.models.failures import BUSY, status_error, translating_errors
from storykeeper.models.resending import announce_resend

_PAUSES = (0.5, 1.5)  # seconds before each new try of a busy provider, unless it names its own
_LONGEST_PAUSE = 20


@cache
def _ssl_context() -> ssl.SSLContext:
    """Load the certificates once. Each request's own client would spend tens of milliseconds on it."""
    return httpx2.create_ssl_context()


class Sender:
    """Sends requests to one endpoint, until another thread hangs up."""

    def __init__(self, endpoint: Endpoint, *, seconds: float | None = None) -> None:
        """With `seconds` it is in a hurry: it waits no longer, and does not try a busy provider again."""
        self.endpoint = endpoint
        self._timeout = min(seconds or endpoint.connection.timeout, endpoint.connection.timeout)
        self._pauses = _PAUSES if seconds is None else ()
        self._hung_up, self._lock = threading.Event(), threading.Lock()
        self._sockets: set[socket.socket] = set()

    def hang_up(self) -> None:
        """End its requests, even one that still waits for a first byte, and send no more."""
        with self._lock:
            self._hung_up.set()
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def json(self, path: str, body: Json) -> Any:
        """Post to a path under the endpoint, and return the answer's JSON."""
        with self._answer(lambda: (self.endpoint.url + path, body), lambda *_: False) as answer:
            return json.loads(answer.read())

    @contextmanager
    def chat(self, exchange: Exchange, body: Json, stable_messages: int = 0) -> Iterator[httpx2.Response]:
        """Send a chat request, adjusted until the provider takes it, and give the answer unread."""

        def outgoing() -> tuple[str, Json]:
            sent = exchange.prepare(body, stable_messages)
            return exchange.dialect.url(), sent

        with self._answer(outgoing, exchange.adjust) as answer:
            exchange.accepted()
            yield answer

    @contextmanager
    def _answer(
        self, outgoing: Callable[[], tuple[str, Json]], adjust: Callable[[int, str], bool]
    ) -> Iterator[httpx2.Response]:
        pauses = iter(self._pauses)
        while True:
            with translating_errors(self.endpoint), self._post(*outgoing()) as answer:
                if answer.is_success:
                    yield answer
                    return
                status, error = answer.status_code, answer.read().decode(errors="replace")
            if not adjust(status, error):
                if (pause := _pause(answer, next(pauses, None))) is None:
                    raise status_error(self.endpoint, status, error)
                self._hung_up.wait(pause)
            announce_resend()

    @contextmanager
    def _post(self, url: str, body: Json) -> Iterator[httpx2.Response]:
        if self._hung_up.is_set():
            raise Unsent("The request was stopped.")
        with ExitStack() as stack:

            def trace(event: str, details: dict[str, Any]) -> None:
                if event.endswith("connect_tcp.complete"):
                    stack.enter_context(self._holding(details["return_value"].get_extra_info("socket")))

            client = httpx2.Client(
                verify=_ssl_context(),
                timeout=self._timeout,
                follow_redirects=True,
                event_hooks={"request": [_keep_key_at_home]},
            )
            # Some servers want the header even though they check no key.
            headers = {
                "Authorization": "Bearer none",
                "Content-Type": "application/json",
            } | self.endpoint.headers
            with (
                client,
                client.stream(
                    "POST", url, headers=headers, content=json.dumps(body), extensions={"trace": trace}
                ) as answer,
            ):
                yield answer

    @contextmanager
    def _holding(self, connected: socket.socket) -> Iterator[None]:
        """Keep a copy of a socket to hang up with, since TLS takes the original over."""
        with connected.dup() as copy:
            with self._lock:
                self._sockets.add(copy)
            if self._hung_up.is_set():
                self.hang_up()
            try:
                yield
            finally:
                with self._lock:
                    self._sockets.remove(copy)


def _keep_key_at_home(request: httpx2.Request) -> None:
    """On a redirect to another server the client drops the usual header with a key, but not Anthropic's."""
    if "authorization" not in request.headers:
        request.headers.pop("x-api-key", None)


def _pause(answer: httpx2.Response, usual: float | None) -> float | None:
    """Return the seconds to wait before trying a busy provider again, or `None` not to."""
    if usual is None or answer.status_code not in BUSY or answer.headers.get("x-should-retry") == "false":
        return None
    try:
        asked = float(answer.headers.get("retry-after", usual))
    except ValueError:  # a date
        return usual
    return asked if 0 <= asked <= _LONGEST_PAUSE else None
