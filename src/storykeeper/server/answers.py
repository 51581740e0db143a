"""Reading a provider's answer as it passes, and adding a note to its end. Anything else is left byte for byte."""

import json
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

Finish = Callable[[str, bool], Awaitable[str]]  # takes the reply and whether it can carry a note

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_LONGEST_EVENT = 2**24


async def whole(content: bytes, finish: Finish) -> bytes:
    answer, choice = _parsed(content)
    return (
        _with_note(answer, choice, "message", await finish(_text(choice, "message"), _can_carry(choice)))
        or content
    )


async def streamed(chunks: AsyncIterator[bytes], reply: list[str], finish: Finish) -> AsyncIterator[bytes]:
    """Each event as soon as it is complete. `reply` gathers the text, for a caller who is cut short."""
    held, has_ended = b"", False
    async for chunk in chunks:
        searched, held = max(0, len(held) - 3), held + chunk
        while end := _EVENT_END.search(held, searched):
            event, held, searched = held[: end.end()], held[end.end() :], 0
            # Some servers never say why they stopped.
            ends_unsaid = not has_ended and event.split() == [b"data:", b"[DONE]"] and any(reply)
            if ends_unsaid and (note := await finish("".join(reply), True)):
                yield _event(_completion("delta", note, ""))
            answer, choice = _parsed(event.strip().removeprefix(b"data:"))
            reply.append(_text(choice, "delta"))
            has_ended |= bool(choice.get("finish_reason"))
            note = await finish("".join(reply), _can_carry(choice)) if choice.get("finish_reason") else ""
            yield _event(noted) if (noted := _with_note(answer, choice, "delta", note)) else event
        if len(held) > _LONGEST_EVENT:
            yield held
            held = b""
    yield held


def own(text: str, model: str, *, streamed: bool) -> tuple[bytes, str]:
    """Build an answer that no model wrote, and return it with its media type."""
    if streamed:
        return _event(_completion("delta", text, model)) + _event(b"[DONE]"), "text/event-stream"
    return _completion("message", text, model), "application/json"


def _completion(part: str, text: str, model: str) -> bytes:
    choice = {"index": 0, part: {"role": "assistant", "content": text}, "finish_reason": "stop"}
    kind = "chat.completion.chunk" if part == "delta" else "chat.completion"
    answer = {"id": "storykeeper", "object": kind, "created": int(time.time()), "model": model}
    return json.dumps(answer | {"choices": [choice]}).encode()


def _event(data: bytes) -> bytes:
    return b"data: %s\n\n" % data


def _parsed(content: bytes) -> tuple[Any, dict[str, Any]]:
    """An answer and its first choice. Other choices are swipes that the player has not looked at yet."""
    try:
        answer = json.loads(content)
        return answer, next(each for each in answer["choices"] if not each.get("index"))
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        return None, {}


def _text(choice: dict[str, Any], part: str) -> str:
    content = choice[part].get("content") if isinstance(choice.get(part), dict) else None
    return content if isinstance(content, str) else ""


def _can_carry(choice: dict[str, Any]) -> bool:
    return bool(choice) and choice.get("finish_reason") not in ("tool_calls", "function_call", "error")


def _with_note(answer: Any, choice: dict[str, Any], part: str, note: str) -> bytes | None:
    if not note:
        return None
    own = choice[part] if isinstance(choice.get(part), dict) else {}
    choice[part] = own | {"content": _text(choice, part) + note}
    return json.dumps(answer).encode()
