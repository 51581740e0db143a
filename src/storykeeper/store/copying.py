"""Copying a store row by row, which works between any two databases and leaves deleted text behind."""

from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from typing import Any

from sqlalchemy import Executable, Table, func, insert, literal, select, update
from sqlalchemy.exc import IntegrityError

from storykeeper.store import tables
from storykeeper.store.database import Database, Db
from storykeeper.store.faults import Damaged

_Rows = list[dict[str, Any]]
_BATCH = 500  # rows
# API keys never travel with the stories. Nor do sessions, or restoring would undo signing out.
_LEFT_BEHIND = (tables.api_keys, tables.sessions)
_TABLES = [table for table in tables.metadata.sorted_tables if table not in _LEFT_BEHIND]


def is_empty(db: Db) -> bool:
    return all(db.scalar(select(literal(1)).select_from(table).limit(1)) is None for table in _TABLES)


def counts(db: Db) -> tuple[int, int]:
    """Of chats and of messages."""
    chats, messages = (select(func.count()).select_from(each) for each in (tables.chats, tables.messages))
    return db.execute(chats).scalar_one(), db.execute(messages).scalar_one()


def copy(source: Database, target: Db, *, without: Collection[str] = ()) -> None:
    # The reading is a generator's, so that a failure is blamed on the database that it came from.
    with closing(
        _statements(source, [table for table in _TABLES if table.name not in without])
    ) as statements:
        for statement, rows in statements:
            try:
                target.execute(statement, rows)
            except IntegrityError:  # a row has lost its parent, or is there twice
                raise Damaged(source.name) from None
    if target.dialect.name == "postgresql":  # its counter does not see the numbers that were copied in
        counter = func.pg_get_serial_sequence("facts", "row")
        target.execute(select(func.setval(counter, func.max(tables.facts.c.row))))


def _statements(source: Database, wanted: Sequence[Table]) -> Generator[tuple[Executable, _Rows | None]]:
    with source.read() as db:
        for table in wanted:
            # A row may point at a later one of its own table, so such links are made last.
            links = [key.parent for key in table.foreign_keys if key.column.table is table]
            unlinked = dict.fromkeys(column.name for column in links)
            with db.execute(select(table).execution_options(yield_per=_BATCH)) as rows:
                for batch in rows.mappings().partitions():
                    yield insert(table), [{**row, **unlinked} for row in batch]
            for link in links:
                for own, other in db.execute(select(table.c.id, link).where(link.is_not(None))).all():
                    yield update(table).where(table.c.id == own).values({link: other}), None
