"""Chat completion messages as front ends send them. Whatever is not understood is left as it came."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def text_of(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n\n".join(part["text"] for part in content if _is_text(part))
    return content if isinstance(content, str) else ""


def role_of(message: Json) -> str:
    return "system" if (role := str(message.get("role"))) == "developer" else role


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


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)
