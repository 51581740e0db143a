"""Filling in the macros that another app, or the first release, left in a chat's messages."""

from collections.abc import Iterable
from dataclasses import replace

from storykeeper.story.chats import ChatInfo, MessageRecord
from storykeeper.story.macro_syntax import may_have_macros
from storykeeper.story.macros import macros_for
from storykeeper.story.messages import Version

_AS_WRITTEN = "storykeeper_unfilled"  # in a version's `extra`


def filled(chat: ChatInfo, message: MessageRecord) -> MessageRecord:
    """Return a message with its macros filled in. Each version also keeps its text as it was written."""
    if not any(may_have_macros(version.text) for version in message.versions):
        return message
    speakers = [each for each in chat.characters if each.id == message.speaker_id] or chat.characters
    # Every import of a log must draw alike, or a longer copy would not be recognised.
    macros = replace(macros_for(chat, speakers, message.at), seed=str(message.number))
    versions = (
        each
        if (text := macros.fill(each.text)) == each.text
        else replace(each, text=text, extra=each.extra | {_AS_WRITTEN: each.text})
        for each in message.versions
    )
    return replace(message, versions=tuple(versions))


def with_greetings_filled(chat: ChatInfo, messages: Iterable[MessageRecord]) -> tuple[MessageRecord, ...]:
    """Return messages with the macros filled in of those that open a chat, one for each character."""
    last = len(chat.characters)
    return tuple(
        filled(chat, each) if each.number <= last and each.role == "character" else each for each in messages
    )


def as_written(version: Version) -> str:
    """Return a version's text as it was before its macros were filled in."""
    return str(version.extra.get(_AS_WRITTEN, version.text))
