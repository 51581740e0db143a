"""The OpenAI-compatible routes. Only the messages of a request are changed on the way."""

import json
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

import anyio
import httpx2
from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from storykeeper import InvalidInput, ModelError
from storykeeper.hosting import is_account_token
from storykeeper.server import answers
from storykeeper.server.access import Access, bearer, keeper_of
from storykeeper.server.errors import answer_to

if TYPE_CHECKING:
    from storykeeper.topics.relay.proxy import Relayed, Upstream

_ONE_HOP = (
    "connection",
    "keep-alive",
    "transfer-encoding",
    "te",
    "trailer",
    "upgrade",
    "proxy-",
    "content-length",
)
_NOT_FORWARDED = (
    *_ONE_HOP,
    "host",
    "authorization",
    "cookie",
    "origin",
    "referer",
    "accept-encoding",
    "expect",
    "content-",
    "sec-",
    "x-storykeeper-",
    "x-forwarded-",
    "x-api-key",
)
_NOT_RETURNED = (*_ONE_HOP, "content-encoding", "set-cookie", "access-control-", "date", "server", "alt-svc")
_SHORTEST_KEY = 8  # a shorter one is a placeholder, and could be part of any word


def routes(access: Access, client: httpx2.AsyncClient, *, notes: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def callers_key(request: Request) -> str:
        return "" if access.accepts(key := bearer(request)) or is_account_token(key) else key

    def chat_name(request: Request) -> str:
        header = request.headers.get("x-storykeeper-chat", "").encode("latin-1").decode(errors="replace")
        return str(request.path_params.get("name") or unquote(header)).strip()

    async def models(request: Request) -> Response:
        upstream = await run_sync(keeper_of(request).proxy.upstream, callers_key(request), chat_name(request))
        return _Relay(client, upstream, _addressed(client, request, upstream, "models", None))

    async def completions(request: Request) -> Response:
        try:
            body = json.loads(await request.body())
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise InvalidInput("The request must be a JSON object.")
        relayed = await run_sync(
            partial(keeper_of(request).proxy.relay, body, name=chat_name(request), key=callers_key(request))
        )
        outgoing = _addressed(client, request, relayed.upstream, "chat/completions", json.dumps(relayed.body))
        # A note would spoil an answer that a program is going to parse.
        return _Relay(
            client, relayed.upstream, outgoing, relayed, notes=notes and not body.get("response_format")
        )

    for base in ("/v1", "/chats/{name}/v1"):
        router.add_api_route(f"{base}/models", models)
        router.add_api_route(f"{base}/chat/completions", completions, methods=["POST"])
    return router


def _addressed(
    client: httpx2.AsyncClient, request: Request, upstream: "Upstream", path: str, body: str | None
) -> httpx2.Request:
    headers = httpx2.Headers(
        [pair for pair in request.headers.raw if not pair[0].decode().startswith(_NOT_FORWARDED)]
    )
    headers.update({"Content-Type": "application/json"} if body else {})
    headers.update({"Authorization": f"Bearer {upstream.key}"} if upstream.key else {})
    if upstream.connection.preset.protocol == "anthropic":  # it also speaks this protocol, under /v1
        path = path if upstream.url.endswith("/v1") else f"v1/{path}"
        headers.update({"x-api-key": upstream.key, "anthropic-version": "2023-06-01"})
    return client.build_request(
        request.method,
        f"{upstream.url}/{path}",
        headers=headers,
        content=body,
        timeout=upstream.connection.timeout,
    )


class _Relay(Response):
    """Sends a request on and its answer back, for as long as the caller is listening."""

    def __init__(
        self,
        client: httpx2.AsyncClient,
        upstream: "Upstream",
        outgoing: httpx2.Request,
        relayed: "Relayed | None" = None,
        *,
        notes: bool = False,
    ) -> None:
        super().__init__()
        self._client, self._upstream, self._outgoing = client, upstream, outgoing
        self._relayed, self._notes = relayed, notes
        self._reply: list[str] = []
        self._begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def until_the_caller_leaves() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(until_the_caller_leaves)
            try:
                await self._pass_on(send)
            except httpx2.RequestError as error:
                await self._fail(error, scope, receive, send)
            tasks.cancel_scope.cancel()
        await self._finish("".join(self._reply), False)

    async def _pass_on(self, send: Send) -> None:
        answer = await self._client.send(self._outgoing, stream=True)
        try:
            if answer.is_success and "text/event-stream" in answer.headers.get("content-type", ""):
                await self._begin(send, answer)
                async for event in answers.streamed(answer.aiter_bytes(), self._reply, self._finish):
                    await send(
                        {"type": "http.response.body", "body": self._keyless(event), "more_body": True}
                    )
                content = b""
            else:
                content = await answer.aread()
                content = await answers.whole(content, self._finish) if answer.is_success else content
                await self._begin(send, answer)
            await send({"type": "http.response.body", "body": self._keyless(content)})
        finally:
            with anyio.CancelScope(shield=True):
                await answer.aclose()

    async def _begin(self, send: Send, answer: httpx2.Response) -> None:
        theirs = [(name.lower(), self._keyless(value)) for name, value in answer.headers.raw]
        headers = [pair for pair in theirs if not pair[0].decode().startswith(_NOT_RETURNED)]
        if relayed := self._relayed:
            ours = {b"x-storykeeper-chat": relayed.chat_id, b"x-storykeeper-problem": relayed.problem}
            headers += [
                (name, quote(value, safe=" ,:;'()").encode()) for name, value in ours.items() if value
            ]
        self._begun = True
        await send({"type": "http.response.start", "status": answer.status_code, "headers": headers})

    async def _finish(self, reply: str, whole: bool) -> str:
        if self._relayed is None:
            return ""
        return await run_sync(partial(self._relayed.finish, reply, whole=whole and self._notes))

    async def _fail(self, error: httpx2.RequestError, scope: Scope, receive: Receive, send: Send) -> None:
        what = (
            "did not answer in time"
            if isinstance(error, httpx2.TimeoutException)
            else "could not be reached, or broke off"
        )
        failure = answer_to(
            ModelError(f"Connection {self._upstream.connection.name} ({self._upstream.url}) {what}.")
        )
        if self._begun:  # providers report a failure in mid-stream as an event
            await send({"type": "http.response.body", "body": b"\n\ndata: %s\n\n" % bytes(failure.body)})
        else:
            await failure(scope, receive, send)

    def _keyless(self, content: bytes) -> bytes:
        """Some providers quote a key that they reject."""
        key = self._upstream.key.encode()
        return content.replace(key, b"[key]") if len(key) >= _SHORTEST_KEY else content
