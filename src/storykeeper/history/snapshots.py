"""Chats held in memory and kept level with the database by replaying its change log."""

import threading
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import numpy as np

from storykeeper.history.caches import ChatCache
from storykeeper.history.snapshot_cache import SnapshotCache
from storykeeper.recall.index import Index
from storykeeper.scenes import exits
from storykeeper.store import changes, chats, messages, passages, scenes, state, summaries, vectors
from storykeeper.store.database import Db
from storykeeper.store.state import HeldState
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.transcript import Ints, Transcript

_AN_EMPTY_CHAT = 100  # takes about the memory of this many messages


@dataclass(frozen=True)
class Snapshot:
    """One chat at one revision. It never changes, so any thread may read it."""

    chronicle: Chronicle
    index: Index
    positions: Ints  # of each passage's message in the transcript
    past: object  # stays the same for as long as messages are only added
    cache: ChatCache
    state: HeldState

    @property
    def transcript(self) -> Transcript:
        return self.chronicle.transcript

    @property
    def chat(self) -> ChatInfo:
        return self.transcript.chat

    def before(self, number: int, *, is_retry: bool = False) -> "Snapshot":
        """The chat as it stood before a message. In a retry of the newest reply, entries added since then count."""
        added_through = changes.LAST_NUMBER if is_retry else number - 1
        earlier = self.state.before(number, added_through=added_through)
        return replace(self, chronicle=self.chronicle.before(number), past=(self.past, number), state=earlier)


class Snapshots:
    """One store's chats in the process's cache."""

    def __init__(self, cache: SnapshotCache[Snapshot]) -> None:
        self._cache = cache
        # One for each chat, so that reading a long one holds up no other.
        self._locks, self._finding_a_lock = WeakValueDictionary[str, "threading.Lock"](), threading.Lock()

    def story(self, db: Db, chat: ChatInfo, model: str | None) -> list[Snapshot]:
        """A chat after its predecessors, each cut where its sequel began, with this model's vectors."""
        story = [self._current(db, chat, model)]
        while chat.predecessor_id:
            end, chat = chat.predecessor_end, chats.load(db, chat.predecessor_id)
            story.insert(0, self._current(db, chat, model).before(end + 1))
        self._cache.trim(sparing=len(story))
        return story

    def clear(self) -> None:
        self._cache.drop(self)

    def _current(self, db: Db, chat: ChatInfo, model: str | None) -> Snapshot:
        with self._finding_a_lock:
            lock = self._locks.setdefault(chat.id, threading.Lock())
        with lock:
            # Taken out while it is patched: a patch that fails halfway must not be applied on top of.
            snapshot = _caught_up(self._cache.take(key := (self, chat.id)), db, chat, model)
            size = max(len(snapshot.transcript.messages), len(snapshot.index.passages))
            self._cache.put(key, snapshot, size + _AN_EMPTY_CHAT)
        return snapshot


def _caught_up(held: Snapshot | None, db: Db, chat: ChatInfo, model: str | None) -> Snapshot:
    """A chat as it is now: the held snapshot with the changes since, or else one read whole."""
    chat_id = chat.id
    is_same_source = held and (held.chat.created_at, held.index.model) == (chat.created_at, model)
    if held and is_same_source and not held.index.is_mostly_unused:
        # It is ahead if another thread, whose read began after this one's, got here first.
        if held.chat == chat or held.chat.revision > chat.revision:
            return held
        chronicle, index, revision = held.chronicle, held.index, held.chat.revision
        touched = changes.touched_since(db, chat_id, revision)
        changed = changes.story_changed_since(db, chat_id, revision, before=held.chat.next_number)
        positions, past, entries = held.positions, object() if changed else held.past, held.state
    else:
        chronicle, index, revision = Chronicle(messages.stretch(db, chat, last=0)), Index(model), -1
        touched, positions, past = [(1, changes.LAST_NUMBER)], np.empty(0, np.int64), object()
        entries = HeldState()
    transcript = replace(chronicle.transcript, chat=chat)
    for first, last in touched:
        transcript = transcript.patched(first, last, messages.stretch(db, chat, first, last))
        index = index.patched(
            first,
            last,
            passages.load(db, chat_id, first, last),
            vectors.load(db, chat_id, first, last, model),
        )
    if revision < 0 or changes.happened_since(db, chat_id, revision, "summaries"):
        ends = [end for end in scenes.ends(db, chat_id) if end.by != "undone"]
        chronicle = Chronicle(
            transcript, ends, summaries.refreshed(db, chat_id, chronicle.summaries, revision)
        )
    provisional = exits.provisional(transcript, chronicle.summaries.marks)
    if provisional != chronicle.summaries.provisional:  # an entrance changes who heard the messages before it
        stored = replace(chronicle.summaries, provisional=provisional)
        chronicle, past = Chronicle(transcript, chronicle.ends, stored), object()
    if revision < 0 or changes.happened_since(db, chat_id, revision, "state"):
        entries = state.refreshed(db, chat_id, entries, revision, model)
    # Passages before the first change keep their messages' positions.
    numbers = index.passages["number"]
    kept = np.searchsorted(numbers, touched[0][0] if touched else chat.next_number)
    positions = np.concatenate([positions[:kept], np.searchsorted(transcript.numbers, numbers[kept:])])
    chronicle = chronicle.with_transcript(transcript, same_past=held is not None and past is held.past)
    return Snapshot(chronicle, index, positions, past, held.cache if held else ChatCache(), entries)
