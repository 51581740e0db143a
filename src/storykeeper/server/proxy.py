"""The OpenAI-compatible routes. A request goes on as its provider takes it, and the answer comes back."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

import anyio
import anyio.from_thread
import httpx2
from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from storykeeper import InvalidInput, ModelError
from storykeeper.api.hosting import is_account_token
from storykeeper.server import answers
from storykeeper.server.access import Access, bearer, keeper_of
from storykeeper.server.errors import answer_to

if TYPE_CHECKING:
    from storykeeper.proxy.forwarding import Forwarding
    from storykeeper.proxy.pipeline import Upstream
    from storykeeper.proxy.relayed import Relayed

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
_MODEL_LIST_SECONDS = 3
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
        return _Relay(client, upstream, partial(_asking_for_models, client, request, upstream))

    async def completions(request: Request) -> Response:
        try:
            body = json.loads(await request.body())
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise InvalidInput("The request must be a JSON object.")

        def list_models(upstream: "Upstream") -> bytes:
            return anyio.from_thread.run(_model_list, client, request, upstream)

        relay = partial(keeper_of(request).proxy.relay, name=chat_name(request), key=callers_key(request))
        relayed = await run_sync(partial(relay, body, list_models=list_models))
        if relayed.is_answered:
            text = await run_sync(partial(relayed.finish, "", whole=True))
            content, kind = answers.own(text.strip(), relayed.model, streamed=body.get("stream") is True)
            return Response(content, headers=_our_headers(relayed), media_type=kind)

        def outgoing() -> httpx2.Request:
            return _addressed(client, request, relayed.upstream, *relayed.outgoing())

        return _Relay(client, relayed.upstream, outgoing, relayed, notes=notes)

    for base in ("/v1", "/chats/{name}/v1"):
        router.add_api_route(f"{base}/models", models)
        router.add_api_route(f"{base}/chat/completions", completions, methods=["POST"])
    return router


async def _model_list(client: httpx2.AsyncClient, request: Request, upstream: "Upstream") -> bytes:
    """Empty if the provider has none, or is slow to give it."""
    with anyio.move_on_after(_MODEL_LIST_SECONDS), suppress(httpx2.RequestError):
        return (await client.send(_asking_for_models(client, request, upstream))).content
    return b""


def _our_headers(relayed: "Relayed") -> dict[str, str]:
    ours = {
        "x-storykeeper-chat": relayed.chat_id,
        "x-storykeeper-problem": relayed.problem,
        "x-storykeeper-adjusted": "; ".join(relayed.forwarding.exchange.changes),
    }
    return {name: quote(value, safe=" ,:;'()") for name, value in ours.items() if value}


def _asking_for_models(client: httpx2.AsyncClient, request: Request, upstream: "Upstream") -> httpx2.Request:
    is_anthropic = upstream.connection.preset.protocol == "anthropic"
    base = f"{upstream.url.removesuffix('/v1')}/v1" if is_anthropic else upstream.url
    return _addressed(client, request, upstream, f"{base}/models")


def _addressed(
    client: httpx2.AsyncClient, request: Request, upstream: "Upstream", url: str, body: str | None = None
) -> httpx2.Request:
    headers = httpx2.Headers(
        [pair for pair in request.headers.raw if not pair[0].decode().startswith(_NOT_FORWARDED)]
    )
    headers.update({"Content-Type": "application/json"} if body else {})
    headers.update(upstream.headers)
    return client.build_request(
        "POST" if body else "GET",
        url,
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
        outgoing: Callable[[], httpx2.Request],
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
            except InvalidInput as error:  # it cannot be translated for its provider
                await answer_to(error)(scope, receive, send)
            tasks.cancel_scope.cancel()
        await self._finish("".join(self._reply), False)

    async def _pass_on(self, send: Send) -> None:
        while not await self._try(send):
            pass

    async def _try(self, send: Send) -> bool:
        """Return False if the provider refused the request, and it has been changed to suit."""
        answer = await self._client.send(self._outgoing(), stream=True)
        try:
            if (relayed := self._relayed) and answer.is_success:
                await self._return_reply(send, answer, relayed.forwarding)
                return True
            content = await answer.aread()
            if relayed and answer.is_error:
                if await run_sync(relayed.refit, answer.status_code, answer.text):
                    return False
                content = relayed.forwarding.error(content)
            await self._begin(send, answer)
            await send({"type": "http.response.body", "body": self._keyless(content)})
            return True
        finally:
            with anyio.CancelScope(shield=True):
                await answer.aclose()

    async def _return_reply(self, send: Send, answer: httpx2.Response, forwarding: "Forwarding") -> None:
        await run_sync(forwarding.exchange.accepted)
        if "ndjson" in answer.headers.get("content-type", "") and forwarding.exchange.is_translated:
            answer.headers["content-type"] = "text/event-stream"
        if "text/event-stream" in answer.headers.get("content-type", ""):
            await self._begin(send, answer)
            chunks = forwarding.streamed(answer)
            async for event in answers.streamed(chunks, self._reply, self._finish, forwarding):
                await send({"type": "http.response.body", "body": self._keyless(event), "more_body": True})
            content = b""
        else:
            content = await answers.whole(forwarding.whole(await answer.aread()), self._finish, forwarding)
            await self._begin(send, answer)
        await send({"type": "http.response.body", "body": self._keyless(content)})

    async def _begin(self, send: Send, answer: httpx2.Response) -> None:
        theirs = [(name.lower(), self._keyless(value)) for name, value in answer.headers.raw]
        headers = [pair for pair in theirs if not pair[0].decode().startswith(_NOT_RETURNED)]
        if self._relayed:
            headers += [
                (name.encode(), value.encode()) for name, value in _our_headers(self._relayed).items()
            ]
        self._begun = True
        await send({"type": "http.response.start", "status": answer.status_code, "headers": headers})

    async def _finish(self, reply: str, whole: bool) -> str:
        if self._relayed is None:
            return ""
        # A note would spoil an answer that a program is going to parse.
        whole = whole and not self._relayed.body.get("response_format")
        return await run_sync(partial(self._relayed.finish, reply, whole=whole, notes=self._notes))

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
