"""Chat completion messages as front ends send them. Whatever is not understood is left as it came."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from storykeeper.story.messages import MESSAGE_OVERHEAD
from storykeeper.story.text import estimate_tokens, storable

Json = dict[str, Any]

_A_PICTURE = 1_000  # tokens


def text_of(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n\n".join(part["text"] for part in content if _is_text(part))
    return content if isinstance(content, str) else ""


def pictures_of(message: Json) -> list[Json]:
    """The parts of a message that are not text."""
    parts = message["content"] if isinstance(message.get("content"), list) else []
    return [part for part in parts if isinstance(part, dict) and part.get("type") != "text"]


def role_of(message: Json) -> str:
    return "system" if (role := str(message.get("role"))) == "developer" else role


def reply_limit(body: Json) -> int:
    """The most tokens that a request allows its reply, or 0 if it does not say."""
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    return limit if isinstance(limit, int) and limit > 0 else 0


def reworded(message: Json, change: Callable[[str], str]) -> Json:
    content = message.get("content")
    if isinstance(content, list):
        parts = [part | {"text": change(part["text"])} if _is_text(part) else part for part in content]
        return message | {"content": parts}
    return message | {"content": change(content)} if isinstance(content, str) else message


def surrounded(message: Json, before: str = "", after: str = "") -> Json:
    content = message.get("content")
    if isinstance(content, list):
        head, tail = ([{"type": "text", "text": text}] if text else [] for text in (before, after))
        return message | {"content": [*head, *content, *tail]}
    return message | {"content": "\n\n".join(filter(None, [before, text_of(message), after]))}


def joined(first: Json, second: Json) -> Json:
    """Make one message of two that have the same role."""
    if isinstance(first.get("content"), list) and isinstance(second.get("content"), list):
        return first | {"content": [*first["content"], *second["content"]]}
    if isinstance(second.get("content"), list):
        return surrounded(second, before=text_of(first))
    return surrounded(first, after=text_of(second))


def size_of(message: Json) -> int:
    """Estimate a message's tokens, with its pictures and tool calls."""
    text = storable(text_of(message)) + (ascii(calls) if (calls := message.get("tool_calls")) else "")
    return estimate_tokens(text) + len(pictures_of(message)) * _A_PICTURE + MESSAGE_OVERHEAD


def wordless_after(messages: Sequence[Json], places: Collection[int]) -> dict[int, list[int]]:
    """For each of these places, the tool calls, tools' results and bare pictures up to the next one."""
    found, latest = {place: list[int]() for place in places}, None
    for place, message in enumerate(messages):
        role = role_of(message)
        if place in found:
            latest = place
        elif latest is not None and (role == "tool" or (role != "system" and not text_of(message).strip())):
            found[latest].append(place)
    return found


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)
