"""Anthropic's Messages protocol, with cache marks on the part of the prompt that repeats."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import anthropic

from storykeeper.models.chat import ChatModel, Event, Reasoning, Request, Stopped, Usage, group_into_turns
from storykeeper.models.connections import Endpoint
from storykeeper.models.failures import broken_stream_error, expect_stream, translating_errors
from storykeeper.models.tls import ssl_context

_STOPS = {
    "max_tokens": Stopped("cut_off"),
    "model_context_window_exceeded": Stopped("cut_off"),
    "refusal": Stopped("refused"),
}
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def chat_model(endpoint: Endpoint) -> ChatModel:
    """Return the chat model at an endpoint."""
    name, window = endpoint.connection.model or "", endpoint.connection.context_window
    return ChatModel(name, partial(_stream, endpoint), partial(_body, endpoint), window)


def _body(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    turns: list[dict[str, Any]] = [
        {"role": turn[0]["role"], "content": [{"type": "text", "text": part["content"]} for part in turn]}
        for turn in group_into_turns(request.messages)
    ]
    blocks = [block for turn in turns for block in turn["content"]]
    system = turns.pop(0)["content"] if turns and turns[0]["role"] == "system" else []
    stable = sum(map(len, group_into_turns(request.messages[: request.stable_messages])))
    # One mark after the instructions, which outlive a jump of the window, and one after the history.
    for length in {min(len(system), stable), stable} - {0}:
        blocks[length - 1]["cache_control"] = {"type": "ephemeral"}
    return {
        **request.samplers,
        "model": endpoint.connection.model,
        **({"system": system} if system else {}),
        "messages": turns,
        "max_tokens": request.max_tokens,
        **({"output_config": {"format": _shape(request.schema)}} if request.schema else {}),
        "stream": True,
    }


def _shape(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "schema": anthropic.transform_schema(schema)}


def _stream(endpoint: Endpoint, request: Request) -> Iterator[Event]:
    body = _body(endpoint, request)
    counts = dict.fromkeys(_COUNTS, 0)
    with (
        translating_errors(endpoint, anthropic),
        anthropic.Anthropic(
            api_key=endpoint.key or "none",
            default_headers={"X-Api-Key": endpoint.key or "none"},  # some servers know only this header
            base_url=endpoint.url.removesuffix("/v1"),  # the SDK adds it
            timeout=endpoint.connection.timeout,
            http_client=anthropic.DefaultHttpxClient(verify=ssl_context()),
        ) as client,
        client.messages.create(
            model=body["model"], messages=[], max_tokens=request.max_tokens, stream=True, extra_body=body
        ) as events,
    ):
        expect_stream(endpoint, events.response)
        ended = False
        for event in events:
            if event.type == "content_block_delta":
                if event.delta.type == "text_delta":
                    yield event.delta.text
                elif event.delta.type == "thinking_delta":
                    yield Reasoning(event.delta.thinking)
            elif event.type == "message_start" or event.type == "message_delta":
                usage = event.message.usage if event.type == "message_start" else event.usage
                counts |= {name: count for name in _COUNTS if (count := getattr(usage, name, None))}
                fresh, written, read, output = counts.values()
                yield Usage(fresh + written + read, output, read)
                if event.type == "message_delta" and event.delta.stop_reason:
                    ended = True
                    yield _STOPS.get(event.delta.stop_reason, Stopped("done"))
        if not ended:
            raise broken_stream_error(endpoint)
