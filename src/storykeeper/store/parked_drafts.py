"""Unsent drafts that a browser handed over when it signed out."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import delete, func, insert, select

from storykeeper.store.database import Db
from storykeeper.store.tables import characters, parked_drafts


@dataclass(frozen=True, slots=True)
class ParkedDraft:
    id: str
    field: str  # the name of the field that it was typed in
    body: str  # its text and audience, as the browser stored them


def add(db: Db, draft: ParkedDraft, chat_id: str | None) -> None:
    db.execute(insert(parked_drafts), {**asdict(draft), "chat_id": chat_id})


def load(db: Db) -> list[ParkedDraft]:
    rows = db.execute(select(parked_drafts.c.id, parked_drafts.c.field, parked_drafts.c.body))
    return [ParkedDraft(*row) for row in rows]


def remove(db: Db, ids: Collection[str]) -> None:
    db.execute(delete(parked_drafts).where(parked_drafts.c.id.in_(ids)))


def size(db: Db) -> tuple[int, int]:
    """Return the number of drafts, and of the characters in them."""
    length = func.length(parked_drafts.c.field) + func.length(parked_drafts.c.body)
    count, total = db.execute(select(func.count(), func.coalesce(func.sum(length), 0))).one()
    return count, total


def character_exists(db: Db, character_id: str) -> bool:
    return db.scalar(select(characters.c.id).where(characters.c.id == character_id)) is not None
