"""Lorebooks, which chats use them, and their entries' vectors."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from sqlalchemy import Text, bindparam, cast, delete, insert, select, update

from storykeeper.store import changes, pacing, replies
from storykeeper.store.database import Db
from storykeeper.store.sharing import in_batches
from storykeeper.store.tables import chat_lorebooks, chats, lore_vectors, lorebooks
from storykeeper.story.cards import Lorebook
from storykeeper.story.ids import new_id
from storykeeper.story.text import fingerprint

_v = lore_vectors.c
_BOOKS = select(lorebooks.c.id, cast(lorebooks.c.book, Text)).order_by(lorebooks.c.name, lorebooks.c.id)
_USED = _BOOKS.join(chat_lorebooks).where(chat_lorebooks.c.chat_id == bindparam("chat"))
_VECTORS = select(_v.fingerprint, _v.vector).where(
    _v.chat_id == bindparam("chat"), _v.model == bindparam("model")
)
_parsed = lru_cache(maxsize=32)(Lorebook.model_validate_json)  # every prompt reads its books


def add(db: Db, book: Lorebook) -> str:
    """Store a book and return its id. The same book is stored once."""
    if same := [book_id for book_id, stored in named(db, book.name).items() if stored == book]:
        return same[0]
    book_id = fingerprint(book.model_dump_json(exclude_defaults=True))[:12]
    if db.scalar(select(lorebooks.c.id).where(lorebooks.c.id == book_id)) is None:
        db.execute(insert(lorebooks), {"id": book_id, **_values(book)})
    return book_id


def create(db: Db, book: Lorebook) -> str:
    """Like `add`, but a book that has been edited since it was this one does not count as the same."""
    book_id = add(db, book)
    if named(db, book.name).get(book_id) != book:
        book_id = new_id()
        db.execute(insert(lorebooks), {"id": book_id, **_values(book)})
    return book_id


def replace(db: Db, book_id: str, book: Lorebook) -> None:
    """Put a book in another's place, in every chat that uses that one."""
    db.execute(update(lorebooks).where(lorebooks.c.id == book_id).values(_values(book)))
    for chat_id in chats_using(db, book_id):
        changes.log(db, chat_id)


def remove(db: Db, book_id: str) -> None:
    """Erase a book, and take it out of every chat."""
    for chat_id in chats_using(db, book_id):
        set_used(db, chat_id, book_id, False)
        replies.drop_requests_quoting(db, chat_id)
    db.execute(delete(lorebooks).where(lorebooks.c.id == book_id))


def chats_using(db: Db, book_id: str) -> list[str]:
    link = chat_lorebooks.c
    using = select(link.chat_id).join(chats).where(link.lorebook_id == book_id, pacing.is_seen(db, chats))
    return list(db.scalars(using.order_by(link.chat_id)))


def _values(book: Lorebook) -> dict[str, object]:
    return {"name": book.name, "book": book.model_dump(mode="json", exclude_defaults=True)}


def named(db: Db, name: str) -> dict[str, Lorebook]:
    """Return the books of this name, by their ids."""
    return {book_id: _parsed(book) for book_id, book in db.execute(_BOOKS.where(lorebooks.c.name == name))}


def every(db: Db, chat_id: str | None = None) -> dict[str, Lorebook]:
    rows = db.execute(_USED, {"chat": chat_id}) if chat_id else db.execute(_BOOKS)
    return {book_id: _parsed(book) for book_id, book in rows}


def set_used(db: Db, chat_id: str, book_id: str, used: bool) -> None:
    link = chat_lorebooks.c
    db.execute(delete(chat_lorebooks).where(link.chat_id == chat_id, link.lorebook_id == book_id))
    if used:
        db.execute(insert(chat_lorebooks), {"chat_id": chat_id, "lorebook_id": book_id})
    changes.log(db, chat_id)


def vectors(db: Db, chat_id: str, model: str | None) -> dict[str, bytes]:
    """Vectors by the fingerprint of the entry they were made from."""
    rows = db.execute(_VECTORS, {"chat": chat_id, "model": model})
    return {row.fingerprint: row.vector for row in rows}


def chats_with_vectors(db: Db, fingerprints: Collection[str]) -> set[str]:
    """Return the ids of the chats that have a vector of any of these entries."""
    holding = select(_v.chat_id).distinct()
    batches = in_batches(fingerprints)
    return {each for batch in batches for each in db.scalars(holding.where(_v.fingerprint.in_(batch)))}


def remove_vectors(db: Db, chat_id: str, fingerprints: Collection[str]) -> None:
    """Erase a chat's vectors of some entries, under every model."""
    for batch in in_batches(fingerprints):
        db.execute(delete(lore_vectors).where(_v.chat_id == chat_id, _v.fingerprint.in_(batch)))


def save_vectors(db: Db, chat_id: str, model: str, made: Mapping[str, bytes]) -> None:
    db.execute(delete(lore_vectors).where(_v.chat_id == chat_id, _v.fingerprint.in_(made)))
    rows = [
        {"chat_id": chat_id, "fingerprint": f, "model": model, "vector": vector} for f, vector in made.items()
    ]
    db.execute(insert(lore_vectors), rows)
    changes.log(db, chat_id, affects_story=False)
