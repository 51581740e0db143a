"""Chats held in memory and kept level with the database by replaying its change log."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from storykeeper.recall.index import Index
from storykeeper.store import changes, chats, messages, passages, scenes, summaries
from storykeeper.store.database import Database, Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.transcript import Ints, Transcript

_CHATS_KEPT, _MESSAGES_KEPT = 64, 200_000


@dataclass(frozen=True)
class Snapshot:
    chronicle: Chronicle
    index: Index
    positions: Ints  # of each passage's message in the transcript
    past: object  # stays the same for as long as messages are only added

    @property
    def transcript(self) -> Transcript:
        return self.chronicle.transcript

    @property
    def chat(self) -> ChatInfo:
        return self.transcript.chat

    def before(self, number: int) -> "Snapshot":
        return replace(self, chronicle=self.chronicle.before(number), past=(self.past, number))


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Reading a long chat makes no cycles, but the search for them would take a third of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: dict[str, Snapshot] = {}  # least recently used first
        self._lock = threading.Lock()

    def story(self, chat_id: str, model: str | None) -> list[Snapshot]:
        """A chat after its predecessors, each cut where its sequel began, with this model's vectors."""
        with self._lock, self._database.read() as db, _without_collecting():
            story = [self._current(db, chat_id, model)]
            while earlier := story[0].chat.predecessor_id:
                story.insert(0, self._current(db, earlier, model).before(story[0].chat.predecessor_end + 1))
            held = sum(len(each.transcript.messages) for each in self._held.values())
            for stale in list(self._held)[: -len(story)]:
                if held > _MESSAGES_KEPT or len(self._held) > _CHATS_KEPT:
                    held -= len(self._held.pop(stale).transcript.messages)
            return story

    def chat_ids(self) -> set[str]:
        with self._lock:
            return set(self._held)

    def clear(self) -> None:
        with self._lock:
            self._held.clear()

    def _current(self, db: Db, chat_id: str, model: str | None) -> Snapshot:
        # Taken out while it is patched: a patch that fails halfway must not be applied on top of.
        held = self._held.pop(chat_id, None)
        chat = chats.load(db, chat_id)
        if (
            held
            and held.chat.created_at == chat.created_at
            and held.index.model == model
            and not held.index.wasteful
        ):
            if held.chat == chat:
                self._held[chat_id] = held
                return held
            chronicle, index, revision = held.chronicle, held.index, held.chat.revision
            touched = changes.touched_since(db, chat_id, revision)
            changed = changes.story_changed_since(db, chat_id, revision, before=held.chat.next_number)
            positions, past = held.positions, object() if changed else held.past
        else:
            chronicle, index, revision = Chronicle(Transcript(chat)), Index(model), -1
            touched, positions, past = [(1, changes.LAST_NUMBER)], np.empty(0, np.int64), object()
        transcript = replace(chronicle.transcript, chat=chat)
        for first, last in touched:
            transcript = transcript.patched(first, last, messages.load(db, chat_id, first, last))
            index = index.patched(first, last, passages.load(db, chat_id, first, last, model))
        if revision < 0 or changes.happened_since(db, chat_id, revision, "summaries"):
            ends = [end for end in scenes.ends(db, chat_id) if end.by != "undone"]
            chronicle = Chronicle(
                transcript, ends, summaries.refreshed(db, chat_id, chronicle.summaries, revision)
            )
        # Passages before the first change keep their messages' positions.
        kept = np.searchsorted(
            numbers := index.passages["number"], touched[0][0] if touched else chat.next_number
        )
        positions = np.concatenate([positions[:kept], np.searchsorted(transcript.numbers, numbers[kept:])])
        chronicle = chronicle.with_transcript(transcript, same_past=held is not None and past is held.past)
        self._held[chat_id] = Snapshot(chronicle, index, positions, past)
        return self._held[chat_id]
