"""Character.AI's chats, as CAI Tools and the CharacterAI Dumper save all of one character's."""

import re
from typing import Any

from pydantic import Field

from storykeeper.errors import InvalidInput
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.chat_lines import FileName, FileText
from storykeeper.transfer.formats.documents import Foreign, left_out, parse
from storykeeper.transfer.formats.plain_chats import MAX_CHATS, PlainMessage, plain_chat

_REDACTED = re.compile(r"\[\w+_REDACTED\]")


class _Sender(Foreign):
    is_human: bool
    name: FileName = ""


class _Message(Foreign):
    src: _Sender | None = None
    text: FileText = ""
    is_alternative: bool = False  # a swipe that was not chosen; nothing says of which reply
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
            [_message(each, each.src) for each in history if each.src and each.text],
            character=character.name,
        )
        for place, history in enumerate(histories, 1)
    ]
    unused = {
        "the character's description (CAI Tools can save a card)": character.description
        or character.definition,
        "messages with no sender": any(each.text and not each.src for own in histories for each in own),
        "the pictures in its messages": any(each.image_rel_path for own in histories for each in own),
    }
    return stories, left_out(unused)


def _message(message: _Message, sender: _Sender) -> PlainMessage:
    name = "" if _REDACTED.fullmatch(sender.name) else sender.name
    return PlainMessage(message.text, sender.is_human, name, off_record=message.is_alternative)
