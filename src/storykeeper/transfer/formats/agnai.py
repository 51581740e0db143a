"""Agnai's chats, characters and memory books."""

import re
from typing import Any

from pydantic import Field

from storykeeper.story.cards import Card, Lorebook
from storykeeper.transfer.formats import cards, lorebooks
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.chat_lines import Camel, FileName, FileText
from storykeeper.transfer.formats.documents import left_out, parse
from storykeeper.transfer.formats.plain_chats import PlainMessage, plain_chat

_WILDCARDS = {"*": r"\w*", "?": r"\w"}


class _Entry(Camel):
    name: str = ""
    entry: str = ""
    keywords: list[str] = []
    priority: float = 100  # decides what is dropped for room; `weight` only sorts what is sent
    enabled: bool = True
    constant: bool = False
    selective: bool = False
    secondary_keys: list[str] = []


class _Book(Camel):
    name: str = ""
    entries: list[_Entry] = Field([], max_length=lorebooks.MAX_ENTRIES)
    scan_depth: int | None = None
    recursive_scanning: bool = False


class _Persona(Camel):
    kind: str = "text"
    attributes: dict[str, list[str] | str] = {}


class _Insert(Camel):
    prompt: str = ""
    depth: int = 4


class _Character(Camel):
    name: str
    persona: _Persona
    description: str = ""  # for people; the model is sent the persona
    greeting: str = ""
    scenario: str = ""
    sample_chat: str = ""
    alternate_greetings: list[str] = []
    system_prompt: str = ""
    post_history_instructions: str = ""
    insert: _Insert = _Insert()
    character_book: _Book = _Book()
    creator: str = ""
    character_version: str = ""
    tags: list[str] = []
    appearance: Any = None
    avatar: Any = None


class _Message(Camel):
    msg: FileText
    name: FileName = ""
    handle: FileName = ""
    user_id: str = ""
    character_id: str = ""
    created_at: Any = None
    ooc: bool = False
    retries: list[FileText] = []
    extras: Any = None
    values: Any = None


class _Chat(Camel):
    name: FileName = ""
    greeting: FileText = ""
    scenario: FileText = ""
    sample_chat: FileText = ""
    messages: list[_Message]


def is_book(value: dict[str, Any]) -> bool:
    """Whether a JSON object is a memory book. Not every export says so in `kind`."""
    entries = value.get("entries")
    first = entries[0] if isinstance(entries, list) and entries and isinstance(entries[0], dict) else {}
    return value.get("kind") == "memory" or {"entry", "keywords"} <= first.keys()


def is_character(value: dict[str, Any]) -> bool:
    """Whether a JSON object is a character in Agnai's own format, and not a card that it exported."""
    return isinstance(value.get("persona"), dict) and "spec" not in value


def is_chat(value: dict[str, Any]) -> bool:
    """Whether a JSON object is a chat."""
    messages = value.get("messages")
    if not isinstance(messages, list):
        return False
    return "sampleChat" in value or any(isinstance(each, dict) and "msg" in each for each in messages)


def read_book(value: dict[str, Any], name: str) -> tuple[Lorebook, list[str]]:
    """Return a memory book as a lorebook, and any warnings."""
    return lorebooks.read(_as_card_book(parse(_Book, value, "the Agnai memory book")), name), []


def _as_card_book(book: _Book) -> dict[str, Any]:
    entries = [
        {
            "name": each.name,
            "content": each.entry,
            "keys": [_key(keyword) for keyword in each.keywords],
            "secondary_keys": each.secondary_keys,
            "selective": each.selective,
            "insertion_order": each.priority,
            "enabled": each.enabled,
            "constant": each.constant,
        }
        for each in book.entries
    ]
    scanning = {"scan_depth": book.scan_depth, "recursive_scanning": book.recursive_scanning}
    return {"name": book.name, "entries": entries} | scanning


def _key(keyword: str) -> str:
    """A keyword with wildcards becomes a pattern."""
    if _WILDCARDS.keys().isdisjoint(keyword):
        return keyword
    pattern = "".join(_WILDCARDS.get(sign, re.escape(sign)) for sign in keyword.strip()).replace("/", r"\/")
    return rf"/\b{pattern}\b/i"


def read_character(value: dict[str, Any], _: str) -> tuple[Card, list[str]]:
    """Return a character as a card, and any warnings."""
    character = parse(_Character, value, "the Agnai character")
    same_in_a_card = {"name", "scenario", "alternate_greetings", "system_prompt", "post_history_instructions"}
    data = character.model_dump(include={*same_in_a_card, "creator", "character_version", "tags"}) | {
        "description": _description(character.persona),
        "creator_notes": character.description,
        "first_mes": character.greeting,
        "mes_example": character.sample_chat,
        "extensions": {"depth_prompt": character.insert.model_dump()},
    }
    if character.character_book.entries:
        data["character_book"] = _as_card_book(character.character_book)
    unused = {"its picture": character.avatar, "its prompt for pictures": character.appearance}
    return cards.read({"spec": "chara_card_v2", "data": data}), left_out(unused)


def _description(persona: _Persona) -> str:
    texts = {
        name: given if isinstance(given, str) else ", ".join(given)
        for name, given in persona.attributes.items()
    }
    return "\n".join(text if name == "text" else f"{name}: {text}" for name, text in texts.items() if text)


def read_chat(value: dict[str, Any], name: str) -> tuple[list[Story], list[str]]:
    """Return a chat, and any warnings."""
    chat = parse(_Chat, value, "the Agnai chat")
    messages = [
        PlainMessage(
            each.msg,
            is_user=bool(each.user_id),
            name=each.name or each.handle,
            speaker_key=each.character_id,
            at=each.created_at,
            off_record=each.ooc,
            swipes=each.retries,
        )
        for each in chat.messages
    ]
    if not messages and chat.greeting:  # otherwise the greeting is the first of them
        messages = [PlainMessage(chat.greeting, is_user=False)]
    unused = {
        "the chat's scenario (a card can bring one)": chat.scenario.strip(),
        "its sample dialogue": chat.sample_chat.strip(),
        "the pictures in its messages": any(each.extras for each in chat.messages),
        "the JSON values of its messages": any(each.values for each in chat.messages),
    }
    return [plain_chat(name if chat.name in ("", "Exported") else chat.name, messages)], left_out(unused)
