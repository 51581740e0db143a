"""Checking the stores, the models and the connections, and saying what to do about each."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from storykeeper.engine import Engine
from storykeeper.errors import Error
from storykeeper.home import Home, keys_of
from storykeeper.models.choice import Models
from storykeeper.models.connections import Connection, only_decides
from storykeeper.models.setup import try_connection
from storykeeper.store import accounts, checks, copying
from storykeeper.store.database import OPERATOR, Database, Storage
from storykeeper.store.faults import Damaged
from storykeeper.store.sqlite import Folder
from storykeeper.story.settings import Settings
from storykeeper.transfer.backups import StoreLocation, opened

_LITTLE_ROOM = 200_000_000  # bytes


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The outcome of one of the doctor's checks."""

    subject: str
    """What was checked, such as "database"."""
    state: Literal["ok", "warning", "failed"]
    """How it went."""
    text: str
    """What was found, and what to do about it."""


def doctor(
    folder: StoreLocation | None = None, *, repair: bool = False, offline: bool = False
) -> list[Diagnosis]:
    """Check everything, even if the store will not open. Unless `offline`, each connection gets a tiny request.

    With `repair`, damaged indexes are rebuilt.
    """
    findings: list[Diagnosis] = []
    subject = "database"
    try:
        with closing(Engine(opened(folder))) as engine:
            findings += _stores(engine.home, repair)
            subject = "connections"
            findings += _models(engine.models(), offline)
    except Error as error:
        if all(each.state != "failed" for each in findings):  # or else it is that same failure
            findings.append(_failure(subject, error))
    return findings


def _failure(subject: str, error: Error) -> Diagnosis:
    return Diagnosis(
        subject, "failed", str(checks.beyond_repair(error.where) if isinstance(error, Damaged) else error)
    )


def _stores(home: Home, repair: bool) -> Iterator[Diagnosis]:
    storage = home.storage
    yield _store(storage, OPERATOR, "database", repair)
    with home.main.read() as db:
        others = accounts.every(db)
    for account in others:
        yield _store(storage, account.id, f"account {account.name}", repair)
    if isinstance(storage, Folder):
        free = shutil.disk_usage(storage.path).free
        text = f"{free // 10**6:,} MB are free."
        if free < _LITTLE_ROOM:
            yield Diagnosis("disk", "warning", f"Only {text} Free some space: a full disk stops every write.")
        else:
            yield Diagnosis("disk", "ok", text)


def _store(storage: Storage, account_id: str, subject: str, repair: bool) -> Diagnosis:
    try:
        with closing(storage.open(account_id)) as database:
            if checks.is_sound(database):
                return Diagnosis(subject, "ok", _in_use(database))
            if not repair:
                advice = "Run `storykeeper doctor --repair`, which rebuilds its indexes and loses nothing."
                return Diagnosis(subject, "failed", f"{database.name} is damaged. {advice}")
            kept = checks.repair(database)
            aside = f" The damaged file is kept as {kept}; delete it when all is well." if kept else ""
            return Diagnosis(subject, "ok", f"Repaired. {_in_use(database)}{aside}")
    except Error as error:
        return _failure(subject, error)


def _in_use(database: Database) -> str:
    keys_of(database).read()
    with database.write() as db:  # a write, to learn whether one is allowed
        chats, messages = copying.counts(db)
    return f"{database.name} is sound. Chats: {chats:,}. Messages: {messages:,}."


def _models(models: Models, offline: bool) -> Iterator[Diagnosis]:
    try:
        embedder = models.embedder(Settings())
        if embedder and not embedder.paid:  # a connection's is tried below
            embedder.embed(["hello"])
        yield Diagnosis(
            "embeddings", "ok", f"{embedder.name}." if embedder else "None: recall goes by words."
        )
    except Error as error:
        yield Diagnosis("embeddings", "warning", str(error))
    if not models.connections:
        yield Diagnosis(
            "connections", "warning", "None is set up. For replies, run `storykeeper connections add`."
        )
    for connection in models.connections.values():
        yield _connection(models, connection, offline)


def _connection(models: Models, connection: Connection, offline: bool) -> Diagnosis:
    subject = f"connection {connection.name}"
    if offline:
        return Diagnosis(subject, "ok", "Not tried.")
    if not (connection.can_chat or connection.embedding_model or only_decides(connection)):
        return Diagnosis(subject, "ok", "Not tried: it names no model, and serves the proxy only.")
    try:
        try_connection(models, connection.name)
    except Error as error:
        return Diagnosis(subject, "failed", str(error))
    return Diagnosis(subject, "ok", "It answered one very small request.")
