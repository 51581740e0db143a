"""`chat.memories`: what recall can find, a few messages at a time."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Literal

from storykeeper.api import upkeep
from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.models.embeddings import OnProgress
from storykeeper.store import messages
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.story.messages import memorable_text
from storykeeper.story.text import estimate_tokens
from storykeeper.transfer.foreign_memory import holders

_GROUP = 5


@dataclass(frozen=True, slots=True)
class Memory:
    first: int
    last: int
    messages: int
    tokens: int
    first_at: datetime
    last_at: datetime
    created_at: datetime
    state: Literal["ready", "waiting", "embedding unavailable"]
    text: str


@dataclass(frozen=True, slots=True)
class Memories:
    _engine: Engine
    _chat_id: str

    def all(self) -> list[Memory]:
        loaded = self._engine.load_story(self._chat_id)
        story, meaning = loaded.story, loaded.meaning
        passages = story[-1].index.passages
        indexed, waiting = (
            set(passages["number"].tolist()),
            set(passages["number"][~passages["embedded"]].tolist()),
        )
        with self._engine.database.read() as db:
            stored = messages.stored_times(db, self._chat_id)
        kept = [m for m in story[-1].transcript.messages if m.number in indexed and m.number in stored]
        found, can_embed = [], meaning.embedder and not meaning.problem
        # Grouped by number, so that forgetting one group never moves another.
        for _, members in groupby(
            (m for m in kept if not m.audience.off_record), lambda m: (m.number - 1) // _GROUP
        ):
            group = list(members)
            text = "\n".join(f"{message.speaker}: {memorable_text(message)}" for message in group)
            ready = waiting.isdisjoint(message.number for message in group)
            found.append(
                Memory(
                    first=group[0].number,
                    last=group[-1].number,
                    messages=len(group),
                    tokens=estimate_tokens(text),
                    first_at=group[0].at,
                    last_at=group[-1].at,
                    created_at=stored[group[0].number],
                    state="ready" if ready else "waiting" if can_embed else "embedding unavailable",
                    text=text,
                )
            )
        return found

    def forget(self, first: int, last: int | None = None) -> None:
        """Take messages out of recall until the next rebuild. They stay in the transcript."""
        last = first if last is None else last
        if not 1 <= first <= last <= LAST_NUMBER:
            raise InvalidInput("Give a range of message numbers, the lower one first.")
        with self._engine.changing(self._chat_id) as (db, chat):
            messages.set_forgotten(db, chat.id, first, last, True)

    def clear(self) -> None:
        """Forget every message, and any memories imported from another program."""
        self._set_all(forgotten=True)

    def rebuild(self, progress: OnProgress | None = None) -> None:
        """Index the whole chat again, forgotten messages included."""
        self._set_all(forgotten=False)
        upkeep.work_on(
            self._engine,
            self._chat_id,
            lambda: self._engine.runner.plan(self._chat_id, ["embedding"]),
            progress,
        )

    def _set_all(self, *, forgotten: bool) -> None:
        with self._engine.changing(self._chat_id) as (db, chat):
            for chat_id in [chat.id, *holders(db, chat.id)]:
                messages.set_forgotten(db, chat_id, 1, LAST_NUMBER, forgotten)
