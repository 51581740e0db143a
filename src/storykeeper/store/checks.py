"""Finding damage in a store, and repairing what can be worked out again: its indexes."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import delete, select

from storykeeper.errors import StorageError
from storykeeper.store import (
    chats,
    choices,
    copying,
    facts,
    faults,
    lorebooks,
    messages,
    passages,
    presence,
    sharing,
    state,
    summaries,
    tables,
    vectors,
)
from storykeeper.store.database import OPERATOR, Database, Db
from storykeeper.store.sqlite import Folder, Seal, SqliteFile

_STRETCH = 2_000  # messages in memory at a time
_SHARED = sharing.VERSIONS, sharing.BODIES
_GARBLED = (ValueError, TypeError, LookupError)  # what reading a row raises if its contents make no sense


def is_sound(database: Database) -> bool:
    """Whether every story can be read, and every index agrees with it."""
    if isinstance(database, SqliteFile) and (database.sealed() == Seal.REPAIRING or not database.is_sound()):
        return False
    try:
        with database.read() as db:
            is_indexed = all(_is_indexed(db, chat_id) for chat_id in _read_through(db))
            return is_indexed and not any(each.has_unheld(db) for each in _SHARED)
    except (faults.Damaged, *_GARBLED):
        return False


def repair(database: Database) -> Path | None:
    """Rebuild every index, or else raise and change nothing. Return where the damaged file is kept, if any."""
    try:
        if isinstance(database, SqliteFile):
            return _rebuild_file(database)
        with database.write() as db:
            for table in tables.metadata.sorted_tables:
                db.exec_driver_sql(f'REINDEX TABLE "{table.name}"')
            _index(db)
    except (faults.Damaged, *_GARBLED):
        raise beyond_repair(database.name) from None
    return None


def _rebuild_file(file: SqliteFile) -> Path:
    """SQLite cannot drop a damaged index, so the rows go to a fresh file, whose pages then replace these."""
    kept = file.path.with_suffix(f".{datetime.now(UTC):%Y%m%d-%H%M%S}.damaged")
    before = Seal.MOVED if file.sealed() == Seal.MOVED else Seal.NONE
    file.seal(Seal.REPAIRING)
    try:
        with (
            tempfile.TemporaryDirectory(dir=file.path.parent) as folder,
            closing(Folder(Path(folder)).open(OPERATOR)) as fresh,
        ):
            with fresh.write() as new:
                copying.copy(file, new, without=[tables.passages.name, tables.vectors.name])
                _index(new)
            # Vectors may have cost money. Those that cannot be read are made again by upkeep.
            for chat_id in _chat_ids(fresh):
                with suppress(StorageError, *_GARBLED), file.read() as old, fresh.write() as new:
                    for span in messages.stretches(new, chat_id, _STRETCH):
                        vectors.save(new, chat_id, vectors.of_chat(old, chat_id, *span))
            fresh.seal(before)
            file.copy_to(kept)
            fresh.copy_to(file.path)
    except OSError as error:
        raise faults.unwritable(error, file.path.parent) from None
    finally:
        file.seal(before)
    return kept


def beyond_repair(name: object) -> StorageError:
    return StorageError(
        f"{name} is damaged beyond its indexes, and was left as it is. Export the chats that still open, "
        "move it aside, and run `storykeeper restore` with your latest backup."
    )


def _chat_ids(database: Database) -> list[str]:
    with database.read() as db:
        return list(chats.titles(db))


def _read_through(db: Db) -> Iterator[str]:
    """Each chat's id, once all but its messages have been read."""
    lorebooks.every(db)
    for chat_id in chats.titles(db):
        for load in (chats.load, summaries.load, choices.load, presence.load, state.load, facts.of_chat):
            load(db, chat_id)
        yield chat_id


def _is_indexed(db: Db, chat_id: str) -> bool:
    if messages.outdated(db, chat_id, 1):  # upkeep is yet to index it by today's rules
        return True
    for span in messages.stretches(db, chat_id, _STRETCH):
        active = messages.by_version(db, chat_id, *span)
        stored = db.execute(select(tables.passages).where(tables.passages.c.version_id.in_(active)))
        wanted = {id_: {"version_id": id_, **passages.cut(message)} for id_, message in active.items()}
        if {row.version_id: row._asdict() for row in stored} != wanted:
            return False
    return True


def _index(db: Db) -> None:
    """Cut every chat's messages again, once what no chat holds is gone."""
    for shared in _SHARED:
        shared.erase_unheld(db)
    db.execute(delete(tables.passages))
    unfinished = db.scalars(select(tables.chats.c.id).where(tables.chats.c.unfinished != "")).all()
    for chat_id in (*_read_through(db), *unfinished):  # a long write may go on afterwards
        for span in messages.stretches(db, chat_id, _STRETCH):
            messages.index_again(db, chat_id, *span)
