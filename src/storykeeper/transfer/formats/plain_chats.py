"""What the readers of simpler chat formats share. Each lists its messages, and they are read as a log is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from storykeeper.transfer.formats import sillytavern
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.chat_lines import ChatHeader, ChatLine, Metadata
from storykeeper.transfer.formats.documents import parse

MAX_CHATS = 1_000  # in one file
_NAMELESS = "Character"


@dataclass(frozen=True, slots=True)
class PlainMessage:
    """A message of a format that has no audiences."""

    text: str
    is_user: bool
    name: str = ""
    speaker_key: str = ""  # tells apart the characters that have no name in the file
    at: Any = None
    off_record: bool = False
    starts_context: bool = False
    swipes: Sequence[str] = ()


def plain_chat(title: str, messages: Sequence[PlainMessage], *, character: str = "", note: str = "") -> Story:
    """Make a chat of some messages. `character` is the name of a sole speaker whom they do not name."""
    replies = [each for each in messages if not each.is_user]
    given = {each.speaker_key: each.name for each in replies if each.name}
    keys = list(dict.fromkeys(each.speaker_key for each in replies if each.speaker_key))
    if len(keys) > 1:
        names = {"": _NAMELESS} | {key: f"{_NAMELESS} {n}" for n, key in enumerate(keys, 1)} | given
    else:  # replies that have no key are that one character's too
        names = dict.fromkeys(["", *keys], next(iter(given.values()), character or _NAMELESS))
    lines = [
        _line(each, each.name or ("User" if each.is_user else names[each.speaker_key]), number)
        for number, each in enumerate(messages, 1)
    ]
    header = ChatHeader(character_name="" if replies else names[""], chat_metadata=Metadata(note_prompt=note))
    story = sillytavern.story_of(header, lines, title)
    known = {character, *(each.name for each in replies)}
    if unnamed := ", ".join(each.name for each in story.chats[0].info.characters if each.name not in known):
        warning = f"The file does not say who speaks. Rename {unnamed}, or merge them with their cards."
        return replace(story, warnings=[*story.warnings, warning])
    return story


def _line(message: PlainMessage, speaker: str, number: int) -> ChatLine:
    fields = {
        "name": speaker,
        "is_user": message.is_user,
        "mes": message.text,
        "swipes": list(message.swipes),
        "swipe_id": -1,
        "send_date": message.at,
        "extra": {"hiddenFromAI": message.off_record, "isConversationStart": message.starts_context},
    }
    return parse(ChatLine, fields, f"message {number}")
