"""`chat.memories`: what recall can find, a few messages at a time."""

from dataclasses import dataclass
from functools import partial

from storykeeper.api import upkeep
from storykeeper.engine import Engine
from storykeeper.models.embeddings import OnProgress
from storykeeper.recall.memories import Memory, UnreadMemory, forget_range, group_memories, outdate_vectors
from storykeeper.store import messages
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.story.messages import Message
from storykeeper.story.visibility import Reader
from storykeeper.transfer.foreign_memory import holders

__all__ = ["Memories", "Memory"]


@dataclass(frozen=True, slots=True)
class Memories:
    """A chat's messages as recall holds them."""

    _engine: Engine
    _chat_id: str

    def all(self, reader: str | None = None) -> list[Memory]:
        """Return all that recall can find, or can for one character, in groups of up to five messages, oldest first."""
        return [each.read() for each in self.unread(reader)]

    def unread(self, reader: str | None = None) -> list[UnreadMemory]:
        """Return the same without their texts, which is far quicker in a long chat."""
        loaded = self._engine.load_story(self._chat_id)
        chronicle = loaded.chronicle
        known = (
            chronicle.transcript.on_record
            if reader is None
            else chronicle.remembered_by(Reader((chronicle.chat.member(reader).id,)))
        )
        with self._engine.database.read() as db:
            stored_at = messages.stored_times(db, self._chat_id)
        return group_memories(chronicle.transcript, known, loaded.story[-1].index, loaded.meaning, stored_at)

    def forgotten(self) -> list[Message]:
        """Return the messages that were taken out of recall, oldest first."""
        return [each for each in self._engine.load_story(self._chat_id).transcript.messages if each.forgotten]

    def forget(self, first: int, last: int | None = None) -> None:
        """Take one message, or a range, out of recall until a restore or a rebuild. The transcript keeps them."""
        with self._engine.changing(self._chat_id) as (db, chat):
            forget_range(db, chat.id, first, first if last is None else last)

    def restore(self, first: int, last: int | None = None) -> None:
        """Bring one forgotten message, or a range, back into recall."""
        with self._engine.changing(self._chat_id) as (db, chat):
            forget_range(db, chat.id, first, first if last is None else last, forgotten=False)

    def clear(self) -> None:
        """Forget every message, and any memories imported from another program."""
        self._set_all(forgotten=True)

    def rebuild(self, progress: OnProgress | None = None) -> None:
        """Index the whole chat again, forgotten messages included."""
        chat_ids = self._set_all(forgotten=False)
        if model := self._engine.load_story(self._chat_id).meaning.model:
            for chat_id in chat_ids:
                outdate_vectors(self._engine.database, chat_id, model)
        plan = partial(self._engine.runner.plan, self._chat_id, ["embedding"])
        upkeep.work_on(self._engine, self._chat_id, plan, progress)

    def _set_all(self, *, forgotten: bool) -> list[str]:
        """Return the ids of the chats that it changed: this one, and those that hold its imported memories."""
        with self._engine.changing(self._chat_id) as (db, chat):
            for chat_id in (chat_ids := [chat.id, *holders(db, chat.id)]):
                messages.set_forgotten(db, chat_id, 1, LAST_NUMBER, forgotten)
        return chat_ids
