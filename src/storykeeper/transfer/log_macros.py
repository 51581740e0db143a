"""Filling in the macros that another app left in a chat's log."""

from collections.abc import Iterator
from dataclasses import replace

from storykeeper.lore.unsupported import macro_warnings
from storykeeper.story.chats import ChatRecord, MessageRecord
from storykeeper.story.macro_syntax import may_have_macros
from storykeeper.story.macros import macros_for

_AS_WRITTEN = "storykeeper_unfilled"  # in a version's `extra`


def with_macros_filled(chat: ChatRecord) -> tuple[ChatRecord, list[str]]:
    """Return a log with its macros filled in, and warnings. Each version also keeps its text as it was written."""
    info, written = chat.info, list[str]()
    characters = {member.id: member for member in info.characters}

    def filled(message: MessageRecord) -> MessageRecord:
        if not any(may_have_macros(version.text) for version in message.versions):
            return message
        written.extend(version.text for version in message.versions)
        speakers = [characters[message.speaker_id]] if message.speaker_id in characters else info.characters
        # Every import of the log must draw alike, or a longer copy would not be recognised.
        macros = replace(macros_for(info, speakers, message.at), seed=str(message.number))
        versions = (
            each
            if (text := macros.fill(each.text)) == each.text
            else replace(each, text=text, extra=each.extra | {_AS_WRITTEN: each.text})
            for each in message.versions
        )
        return replace(message, versions=tuple(versions))

    return replace(chat, messages=tuple(map(filled, chat.messages))), macro_warnings(written)


def wordings(message: MessageRecord) -> Iterator[str]:
    """Yield the text of each version of a message, both as it stands and as it was written."""
    for version in message.versions:
        yield version.text
        yield str(version.extra.get(_AS_WRITTEN, version.text))
