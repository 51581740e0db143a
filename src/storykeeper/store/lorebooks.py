"""Lorebooks, which chats use them, and their entries' vectors."""

from collections.abc import Mapping

from sqlalchemy import delete, insert, select

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.tables import chat_lorebooks, lore_vectors, lorebooks
from storykeeper.story.cards import Lorebook
from storykeeper.story.text import fingerprint


def add(db: Db, book: Lorebook) -> str:
    """Store a book and give its id. The id comes from the content, so the same book is stored once."""
    book_id = fingerprint(book.model_dump_json(exclude_defaults=True))[:12]
    if db.scalar(select(lorebooks.c.id).where(lorebooks.c.id == book_id)) is None:
        row = {"id": book_id, "name": book.name, "book": book.model_dump(mode="json", exclude_defaults=True)}
        db.execute(insert(lorebooks), row)
    return book_id


def every(db: Db, chat_id: str | None = None) -> dict[str, Lorebook]:
    query = select(lorebooks.c.id, lorebooks.c.book).order_by(lorebooks.c.name, lorebooks.c.id)
    if chat_id:
        query = query.join(chat_lorebooks).where(chat_lorebooks.c.chat_id == chat_id)
    return {book_id: Lorebook.model_validate(book) for book_id, book in db.execute(query)}


def set_used(db: Db, chat_id: str, book_id: str, used: bool) -> None:
    link = chat_lorebooks.c
    db.execute(delete(chat_lorebooks).where(link.chat_id == chat_id, link.lorebook_id == book_id))
    if used:
        db.execute(insert(chat_lorebooks), {"chat_id": chat_id, "lorebook_id": book_id})
    changes.log(db, chat_id)


def vectors(db: Db, chat_id: str, model: str | None) -> dict[str, bytes]:
    """Vectors by the fingerprint of the entry they were made from."""
    v = lore_vectors.c
    rows = db.execute(select(v.fingerprint, v.vector).where(v.chat_id == chat_id, v.model == model))
    return {row.fingerprint: row.vector for row in rows}


def save_vectors(db: Db, chat_id: str, model: str, made: Mapping[str, bytes]) -> None:
    v = lore_vectors.c
    db.execute(delete(lore_vectors).where(v.chat_id == chat_id, v.fingerprint.in_(made)))
    rows = [
        {"chat_id": chat_id, "fingerprint": f, "model": model, "vector": vector} for f, vector in made.items()
    ]
    db.execute(insert(lore_vectors), rows)
    changes.log(db, chat_id, affects_story=False)
