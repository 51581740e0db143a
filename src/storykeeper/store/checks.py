"""Finding damage in a store, and repairing what can be worked out again: its indexes."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select

from storykeeper.errors import StorageError
from storykeeper.store import (
    changes,
    chats,
    choices,
    copying,
    facts,
    faults,
    lorebooks,
    messages,
    passages,
    presence,
    state,
    summaries,
    tables,
)
from storykeeper.store.database import OPERATOR, Database, Db
from storykeeper.store.sqlite import Folder, Seal, SqliteFile
from storykeeper.story.ranges import Range

_STRETCH = 2_000  # messages in memory at a time
_GARBLED = (ValueError, TypeError, LookupError)  # what reading a row raises if its contents make no sense


def is_sound(database: Database) -> bool:
    """Whether every story can be read, and every index agrees with it."""
    if isinstance(database, SqliteFile) and (database.sealed() == Seal.REPAIRING or not database.is_sound()):
        return False
    try:
        with database.read() as db:
            return all(_is_indexed(db, chat_id) for chat_id in _read_through(db))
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
            for chat_id in _read_through(db):
                _index(db, chat_id)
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
                copying.copy(file, new, without=[tables.passages.name])
                for chat_id in _read_through(new):
                    _index(new, chat_id)
            # Vectors may have cost money. Those that cannot be read are made again by upkeep.
            for chat_id in _chat_ids(fresh):
                with suppress(StorageError, *_GARBLED), file.read() as old, fresh.write() as new:
                    for span in _stretches(new, chat_id):
                        passages.save_vectors(new, chat_id, passages.vectors(old, chat_id, *span))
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


def _stretches(db: Db, chat_id: str) -> list[Range]:
    own = tables.messages.c
    numbers = db.scalars(select(own.number).where(own.chat_id == chat_id).order_by(own.number)).all()
    return [(numbers[at], numbers[at : at + _STRETCH][-1]) for at in range(0, len(numbers), _STRETCH)]


def _is_indexed(db: Db, chat_id: str) -> bool:
    if passages.outdated(db, chat_id, 1):  # upkeep is yet to index it by today's rules
        return True
    stored = tables.passages.c
    for span in _stretches(db, chat_id):
        here = stored.chat_id == chat_id, stored.number.between(*span)
        found = db.execute(select(stored.number, stored.start, stored.end, stored.terms).where(*here))
        wanted = (
            row for each in messages.records(db, chat_id, *span) for row in passages.rows_of(chat_id, each)
        )
        if set(map(tuple, found)) != {(r["number"], r["start"], r["end"], r["terms"]) for r in wanted}:
            return False
    return True


def _index(db: Db, chat_id: str) -> None:
    for span in _stretches(db, chat_id):
        vectors = passages.vectors(db, chat_id, *span)
        passages.remove(db, chat_id, *span)
        passages.add(db, chat_id, messages.records(db, chat_id, *span))
        passages.save_vectors(db, chat_id, vectors)
    changes.log(db, chat_id, 1, changes.LAST_NUMBER)
