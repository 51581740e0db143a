"""Rows that chats share: the versions of messages, and the bodies of summaries and state updates.

Such a row is found by a hash of its contents and never changes, so no chat can change it for another. A chat holds it
by pointing at it. Whatever stops pointing calls `release`, which erases it if no holder is left, and with it its
passages and vectors.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import Column, ColumnElement, Table, bindparam, delete, exists, func, insert, select

from storykeeper.store import pacing, tables
from storykeeper.store.database import Db

_Item = TypeVar("_Item")
_AT_ONCE = 500  # well under the parameters that a statement may have
_RELEASED_AT_ONCE = 50  # messages or summaries


def in_batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """Yield lists that are short enough for one statement."""
    every = list(items)
    return (every[start : start + _AT_ONCE] for start in range(0, len(every), _AT_ONCE))


def content_key(*parts: str) -> bytes:
    """Return a hash that differs for any other parts."""
    encoded = [part.encode() for part in parts]
    return hashlib.blake2b(
        b"".join(b"%d:%b" % (len(each), each) for each in encoded), digest_size=16
    ).digest()


class SharedTable:
    """A table of shared rows, with the columns that hold them."""

    def __init__(self, table: Table, *holders: Column[int]) -> None:
        self.holders = holders
        self._table, own = table, table.c
        self._find = select(own.key, own.id).where(own.key.in_(bindparam("keys", expanding=True)))
        self._last_id = select(func.max(own.id))
        self.is_unheld: ColumnElement[bool] = ~exists().where(holders[0] == own.id)
        for holder in holders[1:]:
            self.is_unheld &= ~exists().where(holder == own.id)
        self._erase = delete(table).where(own.id.in_(bindparam("ids", expanding=True)), self.is_unheld)

    def find(self, db: Db, keys: Iterable[bytes]) -> dict[bytes, int]:
        """Return the ids of the rows that have these keys."""
        return {
            key: id_ for batch in in_batches(keys) for key, id_ in db.execute(self._find, {"keys": batch})
        }

    def add(self, db: Db, rows: Mapping[bytes, Mapping[str, Any]]) -> dict[bytes, int]:
        """Store rows under keys that are new, and return their ids. The caller must then hold each."""
        if not rows:
            return {}
        ids = {key: id_ for id_, key in enumerate(rows, (db.scalar(self._last_id) or 0) + 1)}
        db.execute(insert(self._table), [{"id": ids[key], "key": key, **row} for key, row in rows.items()])
        return ids

    def release(self, db: Db, ids: Collection[int]) -> None:
        """Erase those of these rows that no chat holds any more."""
        for batch in in_batches(ids):
            db.execute(self._erase, {"ids": batch})

    def has_unheld(self, db: Db) -> bool:
        """Whether a row has outlived its holders, which only damage can bring about."""
        return bool(db.scalar(select(select(self._table.c.id).where(self.is_unheld).exists())))

    def erase_unheld(self, db: Db) -> None:
        """Erase every row that no chat holds."""
        db.execute(delete(self._table).where(self.is_unheld))


# Inactive versions come first, since deleting a message would take them along unreleased.
VERSIONS = SharedTable(tables.versions, tables.inactive_versions.c.version_id, tables.messages.c.version_id)
BODIES = SharedTable(tables.bodies, tables.summaries.c.body_id, tables.state_updates.c.body_id)


def store_bodies(db: Db, bodies: Sequence[str]) -> list[int]:
    """Return the id of each body, storing those that are new."""
    keys = [content_key(body) for body in bodies]
    ids = BODIES.find(db, keys)
    ids |= BODIES.add(
        db, {key: {"body": body} for key, body in zip(keys, bodies, strict=True) if key not in ids}
    )
    return [ids[key] for key in keys]


def take_out(db: Db, holder: Column[int], *conditions: ColumnElement[bool]) -> list[int]:
    """Delete some of a holder's rows, and return the ids that they held, for the caller to release."""
    return list(db.scalars(delete(holder.table).where(*conditions).returning(holder)))


def release_chat(db: Db, chat_id: str) -> None:
    """Delete a chat's messages, summaries and state updates, and erase what no other chat holds of them.

    In a long write it lets other writers in as it goes.
    """
    for shared in (VERSIONS, BODIES):
        for holder in shared.holders:
            here, number = holder.table.c.chat_id == chat_id, holder.table.c.number
            numbers = db.scalars(select(number).where(here).distinct().order_by(number)).all()
            for batch in pacing.batches(db, numbers, _RELEASED_AT_ONCE):
                shared.release(db, take_out(db, holder, here, number.between(batch[0], batch[-1])))
