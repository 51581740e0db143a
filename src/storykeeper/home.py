"""What the stores of one process share: where they are, their chats in memory, and the models that it was given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import platformdirs

from storykeeper.history.snapshot_cache import SnapshotCache
from storykeeper.history.snapshots import Snapshot
from storykeeper.models.chat import ModelFunction
from storykeeper.models.choice import Environment
from storykeeper.models.keys import KeyFile, Keys
from storykeeper.store.database import OPERATOR, Database, Storage
from storykeeper.store.keys import KeyTable
from storykeeper.store.opening import storage_at
from storykeeper.store.sqlite import SqliteFile
from storykeeper.upkeep.slices import Slices


@dataclass(frozen=True, slots=True)
class Home:
    """The data folder, its storage, and the models that `storykeeper.open` was given."""

    folder: Path
    storage: Storage
    main: Database  # a single user's store. On a shared server it is the operator's, and lists the accounts
    environment: Environment
    cache: SnapshotCache[Snapshot]
    function: ModelFunction | None
    helper: ModelFunction | str | None
    embeddings: str | None
    slices: Slices = field(default_factory=Slices)

    @classmethod
    def at(
        cls,
        folder: Path | None,
        model: ModelFunction | None,
        helper: ModelFunction | str | None,
        embeddings: str | None,
    ) -> Self:
        """Open the storage of a folder, or of the database that the environment names."""
        environment = Environment.read()
        folder, url = data_folder(folder), environment.database_url
        storage = storage_at(folder, url.get_secret_value() if url else None)
        cache = SnapshotCache[Snapshot](environment.messages_held)
        choices = model, helper or environment.helper, embeddings or environment.embeddings
        try:
            return cls(folder, storage, storage.open(OPERATOR), environment, cache, *choices)
        except BaseException:
            storage.close()
            raise

    def store_of(self, account_id: str) -> Database:
        """Return an account's store, or the main one for the operator."""
        return self.storage.open(account_id) if account_id else self.main

    def close(self) -> None:
        """Close the main store and its storage."""
        self.main.close()
        self.storage.close()


def data_folder(given: Path | None = None) -> Path:
    """Return the folder that is given, else the environment's, else the user's usual one."""
    chosen = given or Environment.read().home or platformdirs.user_data_path("storykeeper", appauthor=False)
    return chosen.expanduser().absolute()


def keys_of(database: Database) -> Keys:
    """Return a store's API keys. They lie beside a SQLite file, so that a copy of the file holds none."""
    if isinstance(database, SqliteFile):
        return KeyFile(database.path.with_name("keys.json"))
    return KeyTable(database)
