"""The live window as one reader is sent it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from storykeeper.errors import PromptTooLarge
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.layout import Block
from storykeeper.story.facts import says
from storykeeper.story.messages import EVERYONE, Message, live_text
from storykeeper.story.quoting import defused
from storykeeper.story.settings import ChatRole
from storykeeper.story.transcript import Mask, Transcript
from storykeeper.story.visibility import Reader

_MAY_CHANGE = re.compile(r"[<\[#◁]|base64,")  # as markup, reasoning or a picture
_SHORTENED = "[The start of this message is left out.] …"
_WITHDRAWN = "[A remark, since withdrawn]"


@dataclass(frozen=True, slots=True)
class History:
    """The live messages that fit a prompt, and the blocks that they are sent as."""

    messages: Sequence[Message]
    blocks: Sequence[Block]
    left_out: int = 0  # the characters cut from the start of the newest message


@dataclass(frozen=True, slots=True)
class InsertedBlock:
    """A block that is sent inside the history, with `depth` messages after it."""

    block: Block
    depth: int
    comes_first: bool = False  # of the notes at its depth


def in_window(transcript: Transcript, voice: Voice, start: int) -> Mask:
    """The messages that are pinned, or come after both the window's start and the speaker's own mark."""
    columns = transcript.columns
    newest = transcript.numbers[-1] if len(columns) else 0
    marks = [m.start_mark if m.start_mark and m.start_mark <= newest + 1 else 0 for m in voice.members]
    live: Mask = columns["live"] & (columns["pinned"] | (transcript.numbers >= max(start, min(marks))))
    return live


def fitted(
    messages: Sequence[Message], voice: Voice, room: int, remedy: str, withdrawn: Sequence[str] = ()
) -> History:
    """The pinned messages and as many of the newest as fit, without the remarks that the user has `withdrawn`."""
    messages = [_without(withdrawn, message) for message in messages] if withdrawn else messages
    sent_as = _Blocks(voice)
    blocks = {message.number: sent_as(message) for message in messages}
    kept = {message.number for message in messages[:-1] if message.pinned}
    room -= sum(blocks[number].size for number in kept)
    if room < 0:
        raise PromptTooLarge(f"The pinned messages do not fit the prompt. Unpin some, {remedy}.")
    left_out = 0
    for message in reversed(messages):
        if message.number in kept:
            continue
        if blocks[message.number].size > room:
            if message is not messages[-1]:
                break
            blocks[message.number], left_out = _shortened(message, voice, room, remedy)
        kept.add(message.number)
        room -= blocks[message.number].size
    sent = [message for message in messages if message.number in kept]
    turn = _newest_turn(sent, voice.reader)
    marked = [
        replace(blocks[m.number], source="newest_turn") if m.number >= turn else blocks[m.number]
        for m in sent
    ]
    return History(sent, marked, left_out)


def _without(withdrawn: Sequence[str], message: Message) -> Message:
    for wording in withdrawn if message.role == "user" else ():
        if says(message.text, wording):
            message = replace(message, text=message.text.replace(wording, _WITHDRAWN))
    return message


def _newest_turn(messages: Sequence[Message], reader: Reader) -> int:
    """The number of the user's newest message, or of the newest message if the reader has answered that."""
    for message in reversed(messages):
        if message.role == "user":
            return message.number
        if reader.voices(message):
            break
    return messages[-1].number if messages else 0


class _Blocks:
    """Turns messages into blocks, working out each speaker's role and label only once."""

    def __init__(self, voice: Voice) -> None:
        self._voice, self._preset = voice, voice.chat.settings.preset
        self._heads: dict[tuple[str, str], tuple[ChatRole, str]] = {}

    def __call__(self, message: Message) -> Block:
        if message.audience is not EVERYONE or len(self._voice.members) > 1:
            role, label = _head(message, self._voice)
        elif head := self._heads.get(kind := (message.speaker_id, message.role)):
            role, label = head
        else:
            role, label = self._heads[kind] = _head(message, self._voice)
        plain = None if message.attachments else _plain_block(role, label, message.text)
        return plain or _block(role, defused(label + live_text(message), self._preset))


@lru_cache(maxsize=16_384)
def _plain_block(role: ChatRole, label: str, text: str) -> Block | None:
    """The block of a message that is sent as it stands. A full window holds a thousand, at every turn."""
    return None if _MAY_CHANGE.search(label + text) else Block("history", role, label + text)


@lru_cache(maxsize=4_096)
def _block(role: ChatRole, content: str) -> Block:
    return Block("history", role, content)


def _head(message: Message, voice: Voice) -> tuple[ChatRole, str]:
    """A message's role and label."""
    chat = voice.chat
    own = voice.reader.voices(message)
    note = voice.secrecy_note(message)
    # Between two people the roles say who speaks.
    obvious = (
        len(voice.members) == 1 if own else len(chat.characters) == 1 and message.speaker_id == chat.user_id
    )
    label = "" if obvious and not note else f"{message.speaker}{f' ({note})' if note else ''}: "
    return "assistant" if own else "user", label


def _shortened(message: Message, voice: Voice, room: int, remedy: str) -> tuple[Block, int]:
    """The end of a message that is too long to send whole. Some room is left to recall its start."""
    kept = len(message.text)
    while kept := kept * 9 // 10:
        block = _Blocks(voice)(replace(message, text=_SHORTENED + message.text[-kept:]))
        if block.size <= room * 3 // 4:
            return block, len(message.text) - kept
    if message.attachments:
        largest = max(message.attachments, key=lambda each: len(each.text))
        raise PromptTooLarge(
            f"The attachment {largest.name} in message {message.number} does not fit "
            f"the prompt. Shorten it, {remedy}."
        )
    raise PromptTooLarge(f"The instructions leave no room for the newest message. Shorten them, {remedy}.")


def with_notes(blocks: Sequence[Block], notes: Sequence[InsertedBlock]) -> list[Block]:
    """Put each note among the messages, at its depth."""
    merged = list(blocks)
    for note in sorted(notes, key=lambda note: (-note.depth, not note.comes_first)):
        merged.insert(len(merged) - min(note.depth, len(blocks)), note.block)
    return merged
