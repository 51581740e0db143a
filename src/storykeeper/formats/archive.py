"""Our own format: a chat, the chats that it is a sequel to, and all their memory, in one JSON file."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from storykeeper.errors import InvalidInput
from storykeeper.formats.documents import parse
from storykeeper.story.chats import MAX_NUMBER, ChatRecord
from storykeeper.story.text import clean_name, clean_text

FORMAT = "storykeeper"
VERSION = 1


@dataclass(frozen=True, slots=True)
class Story:
    """The chats in a file, each after the one it is a sequel to."""

    chats: Sequence[ChatRecord]
    warnings: Sequence[str] = ()
    is_archive: bool = False


class _Archive(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", allow_inf_nan=False)

    format: str
    version: int
    chats: list[ChatRecord] = Field(min_length=1)


def write(chats: Sequence[ChatRecord]) -> str:
    archive = _Archive.model_construct(format=FORMAT, version=VERSION, chats=list(chats))
    return archive.model_dump_json(exclude_defaults=True)


def read(value: dict[str, Any]) -> Story:
    if value.get("version") != VERSION:
        raise InvalidInput("it was written by a newer Storykeeper. Upgrade to import it.")
    chats = parse(_Archive, value, "the archive").chats
    earlier: list[str] = []
    for chat in chats:
        if problem := _inconsistency(chat, earlier):
            raise InvalidInput(f"the archive is damaged: {problem}.")
        earlier.append(chat.info.id)
    return Story(chats, is_archive=True)


def _inconsistency(chat: ChatRecord, earlier: Sequence[str]) -> str | None:
    info, cast = chat.info, {member.id for member in chat.info.members}
    if not all(each.isascii() and each.isalnum() for each in (info.id, info.story_id, *cast)):
        return "an id has characters other than letters and digits"
    if info.id in earlier or info.predecessor_id not in (None, *earlier):
        return "its chats are out of order"
    if len(cast) != len(info.members) or info.user_id not in cast or info.narrator_id not in (None, *cast):
        return "its cast does not add up"
    if any(member.name != clean_name(member.name) for member in info.members):
        return "a name is not on one line"
    marks = [info.next_number, info.predecessor_end, info.start_mark, info.window_lifted_at]
    marks += [number for member in info.members for number in (member.knows_from, member.start_mark)]
    marks += (
        [vector.number for vector in chat.vectors]
        + [each.number for each in chat.facts]
        + [end.number for end in chat.breaks]
    )
    if any(at.tzinfo is None for at in (*(fact.at for fact in chat.facts), *(end.at for end in chat.breaks))):
        return "a fact has no usable time"
    if not all(0 <= (number or 0) <= MAX_NUMBER for number in marks):
        return "a message number is out of range"
    if any(a >= b for a, b in pairwise([0, *(m.number for m in chat.messages), info.next_number])):
        return "its messages are out of order"
    for message in chat.messages:
        if message.speaker_id not in cast or not 0 <= message.active < len(message.versions):
            return f"message {message.number} has no speaker or no text"
        if message.at.tzinfo is None or not 1 < message.at.year < 9999:
            return f"message {message.number} has no usable time"
        clean_text(message.versions[message.active].text)
    return None
