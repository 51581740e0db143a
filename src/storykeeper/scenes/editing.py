"""The scene ends that the user sets and takes away."""

from collections.abc import Callable
from dataclasses import replace

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts.saving import Ledger
from storykeeper.store import messages, scenes
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ranges import Range, overlap, spelled, without
from storykeeper.story.summaries import SceneEnd


def numbered(chronicle: Chronicle, number: int) -> Range:
    """Return the messages of the closed scene that has this number."""
    if not 1 <= number <= len(chronicle.scenes):
        raise NotFound(f"This chat has no scene {number}. {len(chronicle.scenes):,} have ended.")
    return chronicle.scenes[number - 1]


def end(db: Db, chat_id: str, number: int | None = None) -> None:
    """End a scene with a message, by default the newest."""
    last = messages.newest_number(db, chat_id) if number is None else messages.one(db, chat_id, number).number
    if last is None:
        raise InvalidInput("This chat has no messages yet.")
    _refuse_if_held(db, chat_id, lambda first, end: first <= last < end)
    known = next(iter(scenes.ends(db, chat_id, last, last)), None)
    now = Ledger(db, chat_id).now()
    scenes.put(db, chat_id, replace(known, at=now, by="user") if known else SceneEnd(last, now, "user"))


def reopen(db: Db, chat_id: str, last: int) -> None:
    """Take away the end that a scene has with this message."""
    _refuse_if_held(db, chat_id, lambda first, end: last in (first - 1, end))
    scenes.put(db, chat_id, SceneEnd(last, Ledger(db, chat_id).now(), "undone"))


def range_to_rescan(db: Db, chat: ChatInfo, first: int | None, last: int | None) -> Range:
    """The whole of the scenes that hold these messages."""
    if not chat.has_scenes:
        raise InvalidInput("Scenes are off in this chat.")
    first, last = (chat.next_number if each is None else each for each in (first, last))
    if not 1 <= first <= last <= LAST_NUMBER:
        raise InvalidInput("Give a range of message numbers, the lower one first.")
    span = (
        scenes.open_from(db, chat.id, first),
        next((end.number for end in scenes.next_ends(db, chat.id, last)), chat.next_number),
    )
    _refuse_if_held(db, chat.id, lambda *held: overlap(held, span))
    return span


def mark_unread(db: Db, chat_id: str, span: Range) -> None:
    """Have whole scenes read for ends again. The end before them is not in question."""
    scenes.set_scanned(db, chat_id, (span[0] + 1, span[1]), False)


def as_if_unread(chronicle: Chronicle, span: Range) -> Chronicle:
    """Return a chat as `mark_unread` would leave it, for an estimate."""
    scanned = tuple(
        left for each in chronicle.chat.scanned for left in without(each, [(span[0] + 1, span[1])])
    )
    transcript = replace(chronicle.transcript, chat=replace(chronicle.chat, scanned=scanned))
    return chronicle.with_transcript(transcript, same_past=True)


def _refuse_if_held(db: Db, chat_id: str, affects: Callable[[int, int], bool]) -> None:
    for first, last in scenes.held_by_hand(db, chat_id):
        if affects(first, last):
            number = sum(end.by != "undone" for end in scenes.ends(db, chat_id, 0, last))
            raise InvalidInput(
                f"That would change scene {number} ({spelled(first, last)}), whose recollection or recap you wrote. "
                "Disable or delete the recap, or delete the recollection, first."
            )
