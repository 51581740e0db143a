"""A connection's chat model and embeddings."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import httpx2

from storykeeper.errors import ModelError
from storykeeper.models import failures, streams
from storykeeper.models.chat import (
    ChatModel,
    Event,
    Json,
    Request,
    Stopped,
    Usage,
    group_into_turns,
    in_strict_turns,
)
from storykeeper.models.completions import events_of, in_alternating_turns, usage_of, with_cache_marks
from storykeeper.models.connections import Endpoint
from storykeeper.models.counting import cut_remedy
from storykeeper.models.exchange import Exchange
from storykeeper.models.metering import metered
from storykeeper.models.sending import Sender
from storykeeper.story.text import estimate_tokens


def chat_model(endpoint: Endpoint, *, seconds: float | None = None) -> ChatModel:
    """Return the chat model at an endpoint. `seconds` shortens the connection's timeout."""
    remote = _Remote(Sender(endpoint, seconds=seconds))
    return ChatModel(
        remote.name,
        remote.stream,
        remote.body,
        endpoint.connection.context_window,
        hang_up=remote.sender.hang_up,
        adjustments=lambda: remote.adjustments,
        lessons=endpoint.lessons.of(remote.name),
        cut_remedy=cut_remedy(endpoint.connection),
    )


class _Remote:
    def __init__(self, sender: Sender) -> None:
        self.sender, self._endpoint = sender, sender.endpoint
        self.name = self._endpoint.connection.model or ""
        self.adjustments: list[str] = []

    def body(self, request: Request) -> Json:
        exchange = Exchange(self._endpoint, self.name)
        return exchange.prepare(self._completion_request(request, exchange))

    def stream(self, request: Request) -> Iterator[Event]:
        # Not every server knows schemas, and the helper's instructions describe the answer too.
        exchange = Exchange(self._endpoint, self.name, spare_schema=bool(request.schema))
        ended = False
        with self.sender.chat(exchange, self._completion_request(request, exchange)) as answer:
            self.adjustments = exchange.adjustments
            for event in chain.from_iterable(map(events_of, self._chunks(exchange, answer))):
                if not (ended and isinstance(event, Stopped)):  # a router may add a "stop" of its own
                    yield event
                ended = ended or isinstance(event, Stopped)
        if not ended:
            raise failures.broken_stream_error(self._endpoint)

    def _chunks(self, exchange: Exchange, answer: httpx2.Response) -> Iterator[Json]:
        # Some servers answer a failure with status 200 and a JSON body.
        content_type = answer.headers.get("content-type", "")
        is_json = "application/json" in content_type
        if is_json and not exchange.is_streamed_as_lines and answer.read().lstrip().startswith(b"{"):
            raise failures.no_stream_error(self._endpoint, answer.text)
        data = None
        for data in streams.events(answer, as_lines=exchange.is_streamed_as_lines):
            if data == "[DONE]":
                return
            for chunk in exchange.dialect.chunks(json.loads(data)):
                if chunk.get("error"):
                    raise failures.reported_error(self._endpoint, json.dumps(chunk))
                yield chunk
        # Only now, since some servers label a real stream as HTML.
        if data is None and "text/html" in content_type:
            raise failures.web_page_error(self._endpoint)

    def _completion_request(self, request: Request, exchange: Exchange) -> Json:
        connection = self._endpoint.connection
        messages: Sequence[Mapping[str, Any]] = request.messages
        if exchange.quirks.cache_marks:
            parts: list[Json] = [dict(each) for turn in group_into_turns(request.messages) for each in turn]
            stable = sum(map(len, group_into_turns(request.messages[: request.stable_messages])))
            messages = in_alternating_turns(with_cache_marks(parts, stable))
        elif connection.needs_strict_roles:
            messages = in_strict_turns(request.messages)
        shaped = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
        return {
            **request.samplers,
            "model": self.name,
            "messages": list(messages),
            exchange.quirks.output_limit_field or connection.preset.output_limit_field: request.max_tokens,
            **({"response_format": shaped} if request.schema else {}),
            "stream": True,
            **exchange.asking_for_usage(),
        }


def embed(
    endpoint: Endpoint, model: str, texts: Sequence[str], on_usage: Callable[[Usage], None]
) -> list[list[float]]:
    """Return a vector for each text, and report what each request used."""
    body = {"model": model, "input": list(texts), "encoding_format": "float"}
    with metered(on_usage, sum(map(estimate_tokens, texts))) as meter:
        answer = Sender(endpoint).json("/embeddings", body)
        meter.usage = usage_of(answer)
    with failures.translating_errors(endpoint):
        in_order = sorted(answer["data"], key=lambda each: each.get("index") or 0)
        vectors = [[float(x) for x in each["embedding"]] for each in in_order]
    if len(vectors) != len(texts) or len({len(vector) for vector in vectors}) != 1 or not vectors[0]:
        raise ModelError(f"Connection {endpoint.connection.name} did not return one vector for each text.")
    return vectors
