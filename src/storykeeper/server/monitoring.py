"""What an operator watches: readiness, metrics and logs. None of them holds a story's text, a name or a key."""

import logging
import re
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPMethod
from pathlib import Path
from typing import Any

import anyio
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pythonjsonlogger.json import JsonFormatter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from storykeeper import Error, StorageError
from storykeeper.api.hosting import Host
from storykeeper.server import api
from storykeeper.server.access import keeper_of
from storykeeper.server.errors import refusal

_PATIENCE_SECONDS = 3
_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)  # seconds; a streamed reply takes many
_ID = re.compile(r"(?:[0-9a-f]{12})?/?[0-9a-f]{12}")  # a chat's, after its account's
_requests_log = logging.getLogger("storykeeper.requests")


def install(app: FastAPI, host: Host) -> None:
    """Add /readyz, /metrics and the request log. Call it after adding other middleware, to count its refusals."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_StateCollector(host))
    app.add_middleware(_RequestMetrics, registry=registry)

    @app.get("/readyz", tags=["server"], responses={503: {"description": "The database does not answer."}})
    async def readyz() -> JSONResponse:
        """Whether the database answers. Anyone may ask, so the cause of a failure is only logged."""
        with anyio.move_on_after(_PATIENCE_SECONDS):
            if await anyio.to_thread.run_sync(_is_ready, host, abandon_on_cancel=True):
                return JSONResponse({"status": "ready"})
        return JSONResponse({"status": "not ready"}, 503)

    @app.get("/metrics", include_in_schema=False)
    def metrics(request: Request) -> Response:
        if keeper_of(request) is not host.keeper:
            return refusal(403, "Only the operator may read the metrics.")
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _is_ready(host: Host) -> bool:
    try:
        host.keeper.connections.all()
    except Error as error:
        logging.getLogger("storykeeper").warning("Not ready: %s", error)
        return False
    return True


class _StateCollector(Collector):
    def __init__(self, host: Host) -> None:
        self._host = host

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "storykeeper_ready", "1 if the database answers.", ready := _is_ready(self._host)
        )
        with suppress(StorageError):
            if ready and self._host.queue:
                queue = self._host.queue.state()
                yield GaugeMetricFamily(
                    "storykeeper_jobs_waiting", "Chats whose upkeep is due.", queue.waiting
                )
                yield GaugeMetricFamily("storykeeper_jobs_running", "Chats being worked on.", queue.running)
                yield GaugeMetricFamily("storykeeper_workers", "Processes that take jobs.", queue.workers)


class _RequestMetrics:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._requests = Counter(
            "storykeeper_requests", "Requests.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "storykeeper_request_seconds",
            "Time to the last byte.",
            ["method", "route"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self._open = Gauge("storykeeper_requests_open", "Requests being answered.", registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 500  # if it crashes before it answers

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._open.track_inprogress():
                await self._app(scope, receive, noted)
        finally:
            # Nothing that a caller chose becomes a label: it could be private, and there would be no end of them.
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route, seconds = _route(scope), time.perf_counter() - began
            self._requests.labels(method, route, status).inc()
            self._seconds.labels(method, route).observe(seconds)
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
            _requests_log.info("A request was answered.", extra={"fields": fields})


def _route(scope: Scope) -> str:
    template, prefix = getattr(scope.get("route"), "path", ""), api.router.prefix
    if template and scope["path"].startswith(prefix):  # a route does not know the router that includes it
        return prefix + template.removeprefix(prefix)
    return template or "none"


def log_as_json() -> None:
    """One JSON object a line on stderr: every request, and every library's warnings."""
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    _requests_log.setLevel(logging.INFO)


class _RedactingFormatter(JsonFormatter):
    """It writes only what is known to be harmless: our own fixed words, ids, numbers, and places in the code.

    A provider's refusal, a crash or another library's message may quote a prompt or a key.
    """

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {"source": f"{record.module}:{record.lineno}"}
        if record.name.partition(".")[0] == "storykeeper":
            fields["message"] = (
                str(record.msg) % tuple(map(_redacted, record.args)) if record.args else str(record.msg)
            )
            fields |= getattr(record, "fields", {})
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            fields["error"] = _redacted(error)
            fields["frames"] = [f"{Path(*Path(each.filename).parts[-2:])}:{each.lineno}" for each in frames]
        at = datetime.fromtimestamp(record.created, UTC)
        return self.serialize_log_record(
            {"time": at, "level": record.levelname, "logger": record.name, **fields}
        )


def _redacted(value: object) -> object:
    if isinstance(value, StorageError):  # it names a file or a database, and what to do
        return str(value)
    if isinstance(value, BaseException):
        return type(value).__name__
    return value if isinstance(value, int | float) or _ID.fullmatch(str(value)) else "…"
