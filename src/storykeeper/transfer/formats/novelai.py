"""NovelAI's lorebooks."""

import re
from typing import Any

from pydantic import Field

from storykeeper.story.cards import Lorebook
from storykeeper.transfer.formats import lorebooks
from storykeeper.transfer.formats.chat_lines import Camel
from storykeeper.transfer.formats.documents import left_out, parse

_PATTERN = re.compile(r"/(.+)/([a-z]*)", re.DOTALL)


class _Placement(Camel):
    prefix: str = ""
    suffix: str = ""
    budget_priority: float = 400


class _Bias(Camel):
    phrases: Any = None


class _Entry(Camel):
    text: str = ""
    display_name: str = ""
    keys: list[str] = []
    enabled: bool = True
    force_activation: bool = False
    non_story_activatable: bool = False  # other entries' text can call it up
    category: str = ""
    context_config: _Placement = _Placement()
    lore_bias_groups: list[_Bias] = []
    advanced_conditions: Any = None


class _Category(Camel):
    id: str
    enabled: bool = True


class _Book(Camel):
    entries: list[_Entry] = Field(max_length=lorebooks.MAX_ENTRIES)
    categories: list[_Category] = []


def is_book(value: dict[str, Any]) -> bool:
    """Whether a JSON object is a lorebook."""
    return "lorebookVersion" in value


def read_book(value: dict[str, Any], name: str) -> tuple[Lorebook, list[str]]:
    """Return a lorebook, and any warnings."""
    book = parse(_Book, value, "the NovelAI lorebook")
    switched_off = {each.id for each in book.categories if not each.enabled}
    as_in_a_card = [
        {
            "name": each.display_name,
            "content": _content(each),
            "keys": [_key(key.strip()) for key in each.keys],
            "insertion_order": each.context_config.budget_priority,
            "enabled": each.enabled and each.category not in switched_off,
            "constant": each.force_activation,
            "extensions": {"exclude_recursion": not each.non_story_activatable},
        }
        for each in book.entries
    ]
    unused = {
        "phrase biases": any(bias.phrases for each in book.entries for bias in each.lore_bias_groups),
        "the advanced conditions of entries": any(each.advanced_conditions for each in book.entries),
    }
    return lorebooks.read({"entries": as_in_a_card, "recursive_scanning": True}, name), left_out(unused)


def _content(entry: _Entry) -> str:
    around = entry.context_config
    return f"{around.prefix}{entry.text}{around.suffix}".strip() if entry.text.strip() else ""


def _key(key: str) -> str:
    """A key such as `ship & storm` needs all its parts, in any order, and becomes a pattern."""
    if " & " not in key:
        return key
    lookaheads = "".join(rf"(?=[\s\S]*?{_part(part.strip())})" for part in key.split(" & "))
    return f"/^{lookaheads}/i"


def _part(part: str) -> str:
    if pattern := _PATTERN.fullmatch(part):
        return f"(?:{pattern[1]})"
    return r"(?<!\w)" + re.escape(part).replace("/", r"\/") + r"(?!\w)"
