"""Commands typed in a front end. Most front ends keep a leading slash for themselves, so brackets may wrap one."""

import re

from storykeeper.errors import InvalidInput
from storykeeper.facts.spotting.commands import command
from storykeeper.store import messages
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.ranges import spelled
from storykeeper.topics import transcript
from storykeeper.topics.engine import Engine
from storykeeper.topics.facts import Facts
from storykeeper.topics.scenes import Scenes

_WRAPPED = re.compile(r"([(\[]{1,2})\s*(?:OOC:?\s*)?(/\w.*)", re.IGNORECASE | re.DOTALL)
_WHISPER = re.compile(r"/whisper\b([^:\n]*):?(.*)", re.IGNORECASE | re.DOTALL)
_OWN = re.compile(r"/(undo|scene)|/(hide|unhide) +#?(\d{1,9})(?:-(\d{1,9}))?(?: +([^\n]+))?", re.IGNORECASE)


def is_command(text: str) -> bool:
    return bool(command(text) or _OWN.fullmatch(text))


def as_stored(chat: ChatInfo, typed: str) -> tuple[str, Audience, str]:
    """A user's message, its audience, and anything that they must be told about it."""
    text = typed
    if (wrapped := _WRAPPED.fullmatch(typed)) and typed.endswith((")", "]")):
        text = wrapped[2][: -len(wrapped[1])].strip()
    if whisper := _WHISPER.fullmatch(text):
        listeners = [chat.find(name) for name in _names(whisper[1])]
        if listeners and all(listeners) and whisper[2].strip():
            return (
                whisper[2].strip(),
                Audience(whisper_to=frozenset(each.id for each in listeners if each)),
                "",
            )
        return (
            typed,
            Audience(whisper_to=frozenset()),
            "Nobody heard that whisper. Write: (/whisper NAME: TEXT)",
        )
    return (text, Audience(off_record=True), "") if is_command(text) else (typed, EVERYONE, "")


def obey(engine: Engine, chat_id: str, text: str) -> str:
    """Carry out a command that is not about a new fact, and say what it did."""
    if not (given := _OWN.fullmatch(text)):
        return ""
    name = (given[1] or given[2]).lower()
    if name == "undo":
        return Facts(engine, chat_id).undo().text
    if name == "scene":
        Scenes(engine, chat_id).end()
        return "The scene has ended."
    change = transcript.hiding if name == "hide" else transcript.showing
    with engine.changing(chat_id) as (db, chat):
        if not (found := messages.records(db, chat_id, int(given[3]), int(given[4] or given[3]))):
            raise InvalidInput(f"This chat has no message {given[3]}.")
        for record in found:
            messages.rewrite(db, chat_id, change(record, chat, _names(given[5] or "") or None))
    return f"{'Hidden' if name == 'hide' else 'Shown again'}: {spelled(found[0].number, found[-1].number)}."


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
