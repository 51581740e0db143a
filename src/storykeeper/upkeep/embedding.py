"""Giving passages and lorebook entries their vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

from storykeeper.models.embeddings import Embedder, pack
from storykeeper.recall import lore
from storykeeper.store import chats, lorebooks, messages, passages
from storykeeper.store.database import Database, Db
from storykeeper.store.passages import Unembedded
from storykeeper.story.chats import ChatInfo, StoredVector
from storykeeper.story.messages import memorable_text
from storykeeper.story.ranges import runs
from storykeeper.story.text import fingerprint


@dataclass(frozen=True, slots=True)
class Batch:
    """One request's worth of work."""

    chat_id: str
    passages: Sequence[Unembedded] = ()
    entries: Sequence[str] = ()  # the texts of lorebook entries

    def __len__(self) -> int:
        return len(self.passages) + len(self.entries)


def due(db: Db, chat: ChatInfo, embedder: Embedder, *, after: int = 0) -> list[Batch]:
    """What has no vector from this model: the newest text first, then lore, then the rest."""
    size = embedder.batch
    waiting = passages.unembedded(db, chat.id, embedder.name, after=after)
    texts = _unembedded_lore(db, chat, embedder)
    of_story = [Batch(chat.id, passages=waiting[i : i + size]) for i in range(0, len(waiting), size)]
    of_lore = [Batch(chat.id, entries=texts[i : i + size]) for i in range(0, len(texts), size)]
    return [*of_story[:1], *of_lore, *of_story[1:]]


def _unembedded_lore(db: Db, chat: ChatInfo, embedder: Embedder) -> list[str]:
    cards = [member.character.card for member in chat.members]
    books = [
        *lorebooks.every(db, chat.id).values(),
        *(card.lorebook for card in cards if card and card.lorebook),
    ]
    stored = lorebooks.vectors(db, chat.id, embedder.name)
    return list(
        {
            lore.embedded_text(e): None
            for e in lore.found_by_meaning(books)
            if lore.vector_key(e) not in stored
        }
    )


def run(database: Database, embedder: Embedder, batch: Batch) -> None:
    """Embed one batch. No transaction is open meanwhile, and text that has changed is skipped."""
    if batch.entries:
        made = {
            fingerprint(t): pack(v) for t, v in zip(batch.entries, embedder.embed(batch.entries), strict=True)
        }
        with database.write() as db:
            chats.load(db, batch.chat_id)  # it may have been deleted
            lorebooks.save_vectors(db, batch.chat_id, embedder.name, made)
    elif current := _texts(database, batch):
        vectors = zip(current, embedder.embed(list(current.values())), strict=True)
        stored = [StoredVector(p.number, p.fingerprint, embedder.name, pack(vector)) for p, vector in vectors]
        with database.write() as db:
            chats.load(db, batch.chat_id)
            passages.save_vectors(db, batch.chat_id, stored)


def _texts(database: Database, batch: Batch) -> dict[Unembedded, str]:
    with database.read() as db:
        spans = runs(passage.number for passage in batch.passages)
        found = [message for span in spans for message in messages.load(db, batch.chat_id, *span)]
    whole = {m.number: memorable_text(m) for m in found if not (m.audience.off_record or m.forgotten)}
    pieces = {
        passage: whole.get(passage.number, "")[passage.start : passage.end] for passage in batch.passages
    }
    return {passage: text for passage, text in pieces.items() if fingerprint(text) == passage.fingerprint}
