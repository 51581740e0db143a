"""OpenAI's chat completions, the form in which every request is written and every answer is read."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from storykeeper.models.chat import Event, Json, Reasoning, Stopped, Usage

# Only an ending that is known to be natural counts as one. Providers make up words for their filters.
_DONE = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call")
_CUT_OFF = ("length", "max_tokens", "model_length")
_MARK = {"cache_control": {"type": "ephemeral"}}


def stopped(finish_reason: object) -> Stopped:
    """Return what a finish reason means."""
    reason = str(finish_reason).lower()
    return Stopped("done" if reason in _DONE else "cut_off" if reason in _CUT_OFF else "refused")


def usage_of(answer: Any) -> Usage | None:
    """Return the usage that an answer or a chunk reports, if it reports any that can be read."""
    try:
        usage = answer["usage"]
        read, written = int(usage["prompt_tokens"] or 0), int(usage.get("completion_tokens") or 0)
        cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return None
    # Some gateways count the cached tokens apart from the rest.
    return Usage(read + cached if cached > read else read, written, cached)


def events_of(chunk: Json) -> Iterator[Event]:
    """Yield what a chunk of a stream holds."""
    for choice in chunk.get("choices") or ():
        delta = choice.get("delta") or {}
        if isinstance(thought := delta.get("reasoning_content") or delta.get("reasoning"), str):
            yield Reasoning(thought)
        if isinstance(text := delta.get("content"), str):
            yield text
        if delta.get("refusal"):
            yield Stopped("refused")
        if choice.get("finish_reason") not in (None, "", "error"):
            yield stopped(choice["finish_reason"])
    if usage := usage_of(chunk):
        yield usage


def parts_of(message: Json) -> list[Json]:
    """Return a message's content as a list of parts, without any that is blank."""
    content = message.get("content") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [part for part in parts if part.get("type") != "text" or part["text"].strip()]


def with_cache_marks(messages: Sequence[Json], stable: int) -> list[Json]:
    """Mark the end of the opening system text, which outlives a jump of the window, and of the `stable` messages.

    A request that has marks of its own is left alone, since a provider takes only four.
    """
    marked = list(messages)
    if any("cache_control" in part for message in messages for part in parts_of(message)):
        return marked
    opening = next((n for n, each in enumerate(messages) if not is_system(each)), len(messages))
    for length in (min(opening, stable), stable):
        place = next((n for n in reversed(range(length)) if parts_of(messages[n])), None)
        if place is not None:
            *earlier, last = parts_of(messages[place])
            marked[place] = messages[place] | {"content": [*earlier, last | _MARK]}
    return marked


def in_alternating_turns(messages: Sequence[Json]) -> list[Json]:
    """Join neighbours of one role. Their parts stay apart, so that a cache mark stays where it is."""
    turns: list[Json] = []
    for message in messages:
        if turns and turns[-1]["role"] == message["role"]:
            turns[-1]["content"] += parts_of(message)
        elif parts := parts_of(message):
            turns.append({"role": message["role"], "content": parts})
    return turns


def is_system(message: Json) -> bool:
    """Return whether a message is instructions, under either of their names."""
    return message.get("role") in ("system", "developer")


def stop_texts(body: Json) -> list[str]:
    """Return a request's stop sequences, of which one may be given bare."""
    stop = body.get("stop") or []
    return [stop] if isinstance(stop, str) else list(stop)


def answer(kind: str, identity: str, model: str, choice: Json | None, usage: Usage | None = None) -> Json:
    """Build a "chat.completion" or a "chat.completion.chunk"."""
    built: Json = {"id": identity, "object": kind, "created": int(time.time()), "model": model}
    built["choices"] = [] if choice is None else [{"index": 0, "finish_reason": None, **choice}]
    if usage:
        built["usage"] = {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        }
    return built
