"""Reading a provider's answer as it passes, and adding a note to its end. Anything else is left byte for byte."""

import json
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any

import httpx2

if TYPE_CHECKING:
    from storykeeper.proxy.forwarding import Forwarding

Finish = Callable[[str, bool], Awaitable[str]]  # takes the reply and whether it can carry a note

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_LONGEST_EVENT = 2**24


async def whole(content: bytes, finish: Finish, forwarding: "Forwarding") -> bytes:
    """Return a whole answer, with the note for the player."""
    answer, choice = _parsed(content)
    forwarding.count(answer)
    return (
        _with_note(answer, choice, "message", await finish(_text(choice, "message"), _can_carry(choice)))
        or content
    )


async def streamed(
    chunks: AsyncIterator[bytes], reply: list[str], finish: Finish, forwarding: "Forwarding"
) -> AsyncIterator[bytes]:
    """Yield each event as soon as it is complete. `reply` gathers the text, for a caller who is cut short."""

    async def noted(event: bytes) -> bytes:
        answer, choice = _parsed(_data(event))
        changed = _with_note(answer, choice, "delta", await finish("".join(reply), _can_carry(choice)))
        return _event(changed) if changed else event

    # The event that ends the reply waits for the usage, which may give the note something to say.
    ending, has_ended = b"", False
    try:
        async for event in _events(chunks):
            answer, choice = _parsed(_data(event))
            reply.append(_text(choice, "delta"))
            has_usage, is_done = forwarding.count(answer), _data(event) == b"[DONE]"
            if choice.get("finish_reason") and not has_ended:
                ending, event, has_ended = event, b"", True
            if ending and (has_usage or is_done or not forwarding.usage_follows):
                yield await noted(ending)
                ending = b""
            # Some servers never say why they stopped.
            if is_done and not has_ended and any(reply) and (note := await finish("".join(reply), True)):
                yield _event(_completion("delta", note, ""))
            is_ours = forwarding.usage_follows and not forwarding.usage_is_wanted
            if event and not (is_ours and has_usage and not answer.get("choices")):
                yield event
    except httpx2.RequestError:
        if not ending:  # otherwise the reply is whole, and only its count is lost
            raise
    if ending:
        yield await noted(ending)


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    held = b""
    async for chunk in chunks:
        searched, held = max(0, len(held) - 3), held + chunk
        while end := _EVENT_END.search(held, searched):
            yield held[: end.end()]
            held, searched = held[end.end() :], 0
        if len(held) > _LONGEST_EVENT:
            yield held
            held = b""
    yield held


def _data(event: bytes) -> bytes:
    return event.strip().removeprefix(b"data:").strip()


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
        return answer, next((each for each in answer["choices"] if not each.get("index")), {})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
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
