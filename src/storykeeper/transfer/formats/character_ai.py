"""Character.AI's chats, as CAI Tools and the CharacterAI Dumper save all of one character's."""

import re
from typing import Any

from pydantic import Field

from storykeeper.errors import InvalidInput
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.chat_lines import FileName, FileText
from storykeeper.transfer.formats.documents import Foreign, parse
from storykeeper.transfer.formats.plain_chats import MAX_CHATS, PlainMessage, left_out, plain_chat

_REDACTED = re.compile(r"\[\w+_REDACTED\]")


class _Sender(Foreign):
    is_human: bool
    name: FileName = ""


class _Message(Foreign):
    src: _Sender
    text: FileText
    image_rel_path: Any = None


class _History(Foreign):
    msgs: list[_Message] = []


class _Histories(Foreign):
    histories: list[_History] = Field(max_length=MAX_CHATS)


class _Character(Foreign):
    name: FileName = ""
    description: Any = None
    definition: Any = None


class _Info(Foreign):
    character: _Character = _Character()


class _Dump(Foreign):
    info: _Info = _Info()
    histories: _Histories


def is_dump(value: dict[str, Any]) -> bool:
    """Whether a JSON object holds a character's chats."""
    return isinstance(value.get("histories"), dict)


def read_chats(value: dict[str, Any], name: str) -> tuple[list[Story], list[str]]:
    """Return the chats in a dump, and any warnings."""
    dump = parse(_Dump, value, "the Character.AI dump")
    character, histories = dump.info.character, [each.msgs for each in dump.histories.histories if each.msgs]
    if not histories:
        raise InvalidInput("it is a Character.AI dump with no messages in it.")
    title = character.name or name
    stories = [
        plain_chat(
            f"{title} {place}" if len(histories) > 1 else title,
            [_message(each) for each in history],
            character=character.name,
        )
        for place, history in enumerate(histories, 1)
    ]
    unused = {
        "the character's description (CAI Tools can save a card)": character.description
        or character.definition,
        "the pictures in its messages": any(each.image_rel_path for own in histories for each in own),
    }
    return stories, left_out(unused)


def _message(message: _Message) -> PlainMessage:
    name = "" if _REDACTED.fullmatch(message.src.name) else message.src.name
    return PlainMessage(message.text, message.src.is_human, name)
