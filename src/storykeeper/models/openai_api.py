"""OpenAI's chat and embedding protocols, which most providers and local servers also speak."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import openai

from storykeeper.errors import ModelError
from storykeeper.models.chat import ChatModel, Event, Reasoning, Request, Stopped, Usage, in_strict_turns
from storykeeper.models.connections import Endpoint
from storykeeper.models.failures import broken_stream_error, expect_stream, translating_errors
from storykeeper.models.tls import ssl_context

_STOPS = {"length": Stopped("cut_off"), "content_filter": Stopped("refused")}


def chat_model(endpoint: Endpoint) -> ChatModel:
    """Return the chat model at an endpoint."""
    name, window = endpoint.connection.model or "", endpoint.connection.context_window
    return ChatModel(name, partial(_stream, endpoint), partial(_body, endpoint), window)


def client(endpoint: Endpoint) -> openai.OpenAI:
    # Given no key, the SDK would send the one in OPENAI_API_KEY to whatever server this is.
    return openai.OpenAI(
        api_key=endpoint.key or "none",
        base_url=endpoint.url,
        timeout=endpoint.connection.timeout,
        http_client=openai.DefaultHttpxClient(verify=ssl_context()),
    )


def _body(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    connection = endpoint.connection
    messages = in_strict_turns(request.messages) if connection.needs_strict_roles else list(request.messages)
    shaped = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
    return {
        **request.samplers,
        "model": connection.model,
        "messages": messages,
        connection.preset.output_limit_field: request.max_tokens,
        **({"response_format": shaped} if request.schema else {}),
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def _stream(endpoint: Endpoint, request: Request) -> Iterator[Event]:
    body = _body(endpoint, request)
    with (
        translating_errors(endpoint, openai),
        client(endpoint) as api,
        api.chat.completions.create(model=body["model"], messages=[], stream=True, extra_body=body) as chunks,
    ):
        expect_stream(endpoint, chunks.response)
        ended = False
        for chunk in chunks:
            for choice in chunk.choices or ():
                delta = choice.delta
                thought = getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None)
                if isinstance(thought, str):
                    yield Reasoning(thought)
                if isinstance(text := getattr(delta, "content", None), str):
                    yield text
                if choice.finish_reason and str(choice.finish_reason) != "error":
                    ended = True
                    yield _STOPS.get(choice.finish_reason, Stopped("done"))
            if usage := chunk.usage:
                cached = getattr(usage.prompt_tokens_details, "cached_tokens", None)
                yield Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0, cached or 0)
        if not ended:
            raise broken_stream_error(endpoint)


def embed(endpoint: Endpoint, model: str, texts: Sequence[str]) -> list[list[float]]:
    with translating_errors(endpoint, openai), client(endpoint) as api:
        # The SDK asks for base64 by default, which not every compatible server offers.
        answer = api.embeddings.create(model=model, input=list(texts), encoding_format="float")
        vectors = [
            [float(x) for x in item.embedding] for item in sorted(answer.data, key=lambda i: i.index or 0)
        ]
    if len(vectors) != len(texts) or len({len(vector) for vector in vectors}) != 1 or not vectors[0]:
        raise ModelError(f"Connection {endpoint.connection.name} did not return one vector for each text.")
    return vectors
