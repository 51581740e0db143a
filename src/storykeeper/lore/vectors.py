"""Keeping entries' vectors for no longer than their texts."""

from collections.abc import Mapping
from functools import cache

from storykeeper.lore.activation import books_for
from storykeeper.lore.index import index_of, vector_keys
from storykeeper.store import chats, lorebooks
from storykeeper.store.database import Db
from storykeeper.story.cards import Lorebook


def books_of(db: Db, chat_id: str) -> list[Lorebook]:
    """Return the books that a chat uses, with those in its cast's cards."""
    return books_for(chats.load(db, chat_id).members, lorebooks.every(db, chat_id).values())


def save(db: Db, chat_id: str, model: str, made: Mapping[str, bytes]) -> None:
    """Store vectors by their keys, except any whose entry has changed or gone since it was read."""
    indexes = [index_of(book) for book in books_of(db, chat_id)]
    if wanted := {key: made[key] for key in made if any(key in each.by_meaning for each in indexes)}:
        lorebooks.save_vectors(db, chat_id, model, wanted)


def release(db: Db, old: Lorebook | None, new: Lorebook | None = None) -> None:
    """Erase the vectors of the texts that a book has just lost, except in chats that have them from another."""
    if old is None or old == new:
        return
    keys_of = cache(vector_keys)
    gone = keys_of(old) - keys_of(new) if new else keys_of(old)
    for chat_id in lorebooks.chats_with_vectors(db, gone):
        books = [] if chats.revision(db, chat_id) is None else books_of(db, chat_id)
        lorebooks.remove_vectors(db, chat_id, gone.difference(*map(keys_of, books)))
