"""A relayed request as its provider's API takes it, and the answer as the front end expects it."""

import json
from collections.abc import AsyncIterator

import httpx2

from storykeeper.models.chat import Usage
from storykeeper.models.completions import usage_of
from storykeeper.models.connections import Endpoint
from storykeeper.models.exchange import MISSHAPEN, Exchange
from storykeeper.models.refusals import error_message
from storykeeper.models.streams import async_events
from storykeeper.proxy.read.wire import Json


class Forwarding:
    """The provider's side of one request. Where it speaks chat completions, its answer is left byte for byte."""

    def __init__(self, upstream: Endpoint, model: str) -> None:
        self.exchange, self._upstream = Exchange(upstream, model), upstream
        self.sent: Json | None = None
        """The latest request, as it was sent."""
        self.usage: Usage | None = None
        """What the provider counted, once it has said so."""
        self.usage_follows = False
        """Whether a stream's usage is expected in a chunk of its own, after the reply has ended."""
        self.usage_is_wanted = False
        """Whether the front end asked for that chunk."""

    def request(self, body: Json, stable_messages: int) -> tuple[str, str]:
        """Return the address and the JSON to send."""
        exchange, options = self.exchange, body.get("stream_options")
        self.usage_is_wanted = isinstance(options, dict) and bool(options.get("include_usage"))
        asking = body.get("stream") is True and options is None and exchange.quirks.counts_on_request
        self.sent = exchange.prepare(body | exchange.asking_for_usage() if asking else body, stable_messages)
        self.usage_follows = self.usage_is_wanted or asking or exchange.is_translated
        return exchange.dialect.url(), json.dumps(self.sent)

    def count(self, answer: object) -> bool:
        """Note the usage in an answer or a chunk, and return whether it has any."""
        usage = usage_of(answer)
        self.usage = usage or self.usage
        return usage is not None

    def whole(self, content: bytes) -> bytes:
        """Return an answer as a chat completion. Anything else, such as an error, stays as it is."""
        if not self.exchange.is_translated:
            return content
        try:
            return json.dumps(self.exchange.dialect.completion(json.loads(content))).encode()
        except MISSHAPEN:
            return content

    def error(self, content: bytes) -> bytes:
        """Return an error in OpenAI's form, which Anthropic's has already."""
        if not self.exchange.is_streamed_as_lines:
            return content
        return json.dumps({"error": {"message": error_message(content.decode(errors="replace"))}}).encode()

    def streamed(self, answer: httpx2.Response) -> AsyncIterator[bytes]:
        """Return a stream as that of a chat completion."""
        return self._translated(answer) if self.exchange.is_translated else answer.aiter_bytes()

    async def _translated(self, answer: httpx2.Response) -> AsyncIterator[bytes]:
        has_ended = False
        async for data in async_events(answer, as_lines=self.exchange.is_streamed_as_lines):
            try:
                chunks = list(self.exchange.dialect.chunks(json.loads(data)))
            except MISSHAPEN:
                break
            for chunk in chunks:
                if "error" in chunk:
                    yield _event(chunk)
                    return
                has_ended = has_ended or any(each["finish_reason"] for each in chunk["choices"])
                if chunk["choices"] or has_ended:  # a client would add up a count that came twice
                    yield _event(chunk)
        broken = f"Connection {self._upstream.connection.name} broke off before the end of its answer."
        yield b"data: [DONE]\n\n" if has_ended else _event({"error": {"message": broken}})


def _event(chunk: Json) -> bytes:
    return b"data: %s\n\n" % json.dumps(chunk).encode()
