"""RisuAI's chats, one or all of a character's, and its lorebooks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from storykeeper.story.cards import Lorebook
from storykeeper.story.summaries import MAX_SUMMARY
from storykeeper.story.text import MAX_NAME
from storykeeper.transfer.formats import lorebooks
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.chat_lines import Camel, FileName, FileText
from storykeeper.transfer.formats.documents import left_out, parse
from storykeeper.transfer.formats.foreign_memory import ForeignMemory, ForeignSummary
from storykeeper.transfer.formats.plain_chats import MAX_CHATS, PlainMessage, plain_chat

# Only the name of an export says whose chat it is.
_EXPORT_NAME = re.compile(r"(.+?)_(?:all_chats_)?\d{4}-\d\d-\d\dT")


class _Entry(Camel):
    key: str = ""
    secondkey: str = ""
    comment: str = ""
    content: str = ""
    insertorder: float = 100
    mode: str = "normal"
    always_active: bool = False
    selective: bool = False
    use_regex: bool = False
    activation_percent: float = 100
    extentions: dict[str, Any] = {}  # so spelt


class _Book(Camel):
    data: list[_Entry] = Field(max_length=lorebooks.MAX_ENTRIES)


class _Message(Camel):
    role: Literal["user", "char"]
    data: FileText = ""
    name: FileName = ""
    saying: str = ""  # the speaker's id
    chat_id: str = ""  # the message's own id
    time: Any = None
    disabled: bool | str = False  # "allBefore" cuts the context after this message
    is_comment: bool = False


class _Summary(Camel):
    text: str = Field("", max_length=MAX_SUMMARY)
    chat_memos: list[str | None] = []


class _Memory(Camel):
    summaries: list[_Summary] = []
    main_chunks: list[_Summary] = []  # as its second version calls them


class _Chat(Camel):
    name: FileName = ""
    message: list[_Message]
    note: FileText = ""
    local_lore: list[_Entry] = Field([], max_length=lorebooks.MAX_ENTRIES)
    hypa_v2_data: _Memory = _Memory()
    hypa_v3_data: _Memory = _Memory()
    supa_memory_data: Any = None
    scriptstate: Any = None


class _Chats(Camel):
    data: Annotated[list[_Chat], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = (
        Field(min_length=1, max_length=MAX_CHATS)
    )


def is_book(value: dict[str, Any]) -> bool:
    """Whether a JSON object is a lorebook."""
    return value.get("type") == "risu"


def is_chat(value: dict[str, Any]) -> bool:
    """Whether a JSON object holds a chat, or several."""
    return value.get("type") in ("risuChat", "risuAllChats")


def read_book(value: dict[str, Any], name: str) -> tuple[Lorebook, list[str]]:
    """Return a lorebook, and any warnings."""
    return _lorebook(parse(_Book, value, "the RisuAI lorebook").data, name), []


def _lorebook(entries: Sequence[_Entry], name: str) -> Lorebook:
    def keys(listed: str, entry: _Entry) -> list[str]:
        return [listed] if entry.use_regex else listed.split(",")

    as_in_a_card = [
        {
            "name": each.comment,
            "content": each.content,
            "keys": keys(each.key, each),
            "secondary_keys": keys(each.secondkey, each),
            "selective": each.selective,
            "insertion_order": each.insertorder,
            "constant": each.always_active or each.mode == "constant",
            "extensions": {
                "probability": each.activation_percent,
                "case_sensitive": bool(each.extentions.get("risu_case_sensitive")),
                "match_whole_words": False,
            },
        }
        for each in entries
        if each.mode != "folder"
    ]
    return lorebooks.read({"entries": as_in_a_card, "recursive_scanning": True}, name)


def read_chats(value: dict[str, Any], name: str) -> tuple[list[Story], list[str]]:
    """Return the chats in a file, and any warnings."""
    chats = parse(_Chats, value, "the RisuAI chat").data
    character = " ".join(named[1].split())[:MAX_NAME] if (named := _EXPORT_NAME.match(name)) else ""
    unused = {
        "the summary of SupaMemory": any(each.supa_memory_data for each in chats),
        "the variables of scripts": any(each.scriptstate for each in chats),
    }
    return [_story(each, name, character) for each in chats], left_out(unused)


def _story(chat: _Chat, file_name: str, character: str) -> Story:
    starts = {place + 1 for place, each in enumerate(chat.message) if each.disabled == "allBefore"}
    messages = [
        PlainMessage(
            each.data,
            is_user=each.role == "user",
            name=each.name,
            speaker_key=each.saying,
            at=each.time,
            off_record=each.is_comment or each.disabled is True,
            starts_context=place in starts,
        )
        for place, each in enumerate(chat.message)
    ]
    title = ": ".join(filter(None, [character, chat.name])) or file_name
    story = plain_chat(title, messages, character=character, note=chat.note)
    books = (_lorebook(chat.local_lore, title),) if chat.local_lore else ()
    return replace(
        story, chats=[replace(story.chats[0], lorebooks=books)], memory=ForeignMemory([*_summaries(chat)])
    )


def _summaries(chat: _Chat) -> Iterator[ForeignSummary]:
    numbers = {each.chat_id: number for number, each in enumerate(chat.message, 1) if each.chat_id}
    for each in chat.hypa_v3_data.summaries or chat.hypa_v2_data.main_chunks:
        found = [numbers[memo] for memo in each.chat_memos if memo in numbers]
        if each.text.strip():  # RisuAI stops using one whose messages are gone
            span = min(found, default=0), max(found, default=0)
            yield ForeignSummary("entry", each.text, span, title="From RisuAI", enabled=bool(found))
