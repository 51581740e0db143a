"""Each recent chat's summaries, kept in order from turn to turn. Sorting them out takes longer than a prompt."""

import threading
from collections.abc import Sequence
from functools import cache

from storykeeper.facts.saving import Ledger
from storykeeper.recall.snapshots import Snapshot, Snapshots
from storykeeper.summaries.library import Library


class Libraries:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self._held: dict[str, tuple[Library, object]] = {}
        self._lock = threading.Lock()

    def of(self, story: Sequence[Snapshot], ledger: Ledger) -> Library:
        chronicles, facts = [snapshot.chronicle for snapshot in story], cache(ledger.standing)
        past = [snapshot.past for snapshot in story], ledger.facts, ledger.place
        if held := self._held.get(chat_id := story[-1].chat.id):
            same_past = past == held[1]
            library = held[0].moved_on(chronicles, held[0].facts if same_past else facts, same_past=same_past)
        else:
            library = Library(chronicles, facts)
        with self._lock:
            self._held[chat_id] = library, past
        self.prune()
        return library

    def prune(self) -> None:
        """A library holds its chat's messages, so it goes when they do."""
        current = self._snapshots.chat_ids()
        with self._lock:
            self._held = {each: kept for each, kept in self._held.items() if each in current}
