"""Backups, and the move to PostgreSQL. They work on every account's store, with or without a server running."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from storykeeper.errors import InvalidInput, StorageError
from storykeeper.home import Home, data_folder, keys_of
from storykeeper.store import accounts, copying, faults, long_writes
from storykeeper.store.database import OPERATOR, Database, Storage
from storykeeper.store.opening import storage_at
from storykeeper.store.sqlite import FILE_NAME, Folder, Seal
from storykeeper.transfer.formats.cards import ZIP_FAULTS

StoreLocation = str | PathLike[str]


@dataclass(frozen=True, slots=True)
class Copied:
    chats: int = 0
    messages: int = 0
    accounts: int = 0

    def plus(self, account_id: str, chats: int, messages: int) -> "Copied":
        return Copied(self.chats + chats, self.messages + messages, self.accounts + bool(account_id))


def backup(path: StoreLocation, folder: StoreLocation | None = None) -> Copied:
    """Write everything but API keys to a new ZIP file. Each account is copied as it stood at one moment."""
    path, copied = Path(path).expanduser().absolute(), Copied()
    if os.path.lexists(path):
        raise InvalidInput(f"{path} already exists. Choose another name.")
    with closing(opened(folder)) as home, _scratch(path.parent) as scratch:
        with home.main.read() as db:
            if copying.is_empty(db):  # a nightly job with the wrong folder must not seem to work
                raise InvalidInput(f"{home.main.name} is empty, so there is nothing to back up.")
        (draft := scratch.path / "draft.zip").touch(0o600)
        with draft.open("r+b") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
                for account_id in _store_ids(home.storage):
                    copied = copied.plus(account_id, *_transfer(account_id, home.storage, scratch))
                    packed.write(copy := scratch.of(account_id) / FILE_NAME, _name_in_backup(account_id))
                    copy.unlink()
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return copied


def restore(path: StoreLocation, folder: StoreLocation | None = None) -> Copied:
    """Fill the stores that are empty from a backup. One that holds anything is left as it is."""
    copied, filled = Copied(), 0
    with _scratch(None) as scratch:
        ids = _unpack(Path(path).expanduser(), scratch)
        with closing(opened(folder)) as home:
            with home.main.read() as db:
                # An account that was removed since the backup stays removed.
                wanted = set(ids if copying.is_empty(db) else accounts.ids(db))
            # The list of accounts comes last, so that none is reached before it is whole.
            for account_id in (each for each in reversed(ids) if each in wanted):
                with suppress(_NotEmpty):
                    copied = copied.plus(account_id, *_transfer(account_id, scratch, home.storage))
                    filled += 1
    if not filled:
        raise InvalidInput(
            f"{home.main.name} is not empty, so nothing was restored. Restore into a new folder or database, "
            "or move what is there aside first."
        )
    return copied


def move(database_url: str | None, folder: StoreLocation | None = None) -> Copied:
    """Copy a data folder, keys included, into an empty PostgreSQL database, and stop it from taking writes.

    With no address, the folder takes writes again, as it stood when it was moved.
    """
    source = Folder(data_folder(None if folder is None else Path(folder)))
    if not (source.path / FILE_NAME).is_file():
        raise InvalidInput(f"There is nothing to move in {source.path}.")
    if not database_url:
        for account_id in _store_ids(source):
            _seal(source, account_id, Seal.NONE)
        return Copied()
    copied = Copied()
    with closing(storage_at(source.path, database_url)) as target, ExitStack() as undoing:
        _check_empty(target, OPERATOR)
        undoing.callback(
            _seal, source, OPERATOR, _seal(source, OPERATOR, Seal.MOVED)
        )  # so no account is added
        for account_id in reversed(_store_ids(source)):
            _check_empty(target, account_id)
            undoing.callback(_seal, source, account_id, _seal(source, account_id, Seal.MOVED))
            with closing(source.open(account_id)) as old, closing(target.open(account_id)) as new:
                for name, key in keys_of(old).read().items():
                    keys_of(new).set(name, key)
            copied = copied.plus(account_id, *_transfer(account_id, source, target))
            undoing.callback(_discard, target, account_id)
        undoing.pop_all()
    return copied


def opened(folder: StoreLocation | None) -> Home:
    return Home.at(None if folder is None else Path(folder), None, None, None)


class _NotEmpty(InvalidInput):
    def __init__(self, database: Database) -> None:
        super().__init__(
            f"{database.name} is not empty. Give a new database, or a new ?schema= in its address."
        )


def _check_empty(storage: Storage, account_id: str) -> None:
    with closing(storage.open(account_id)) as database, database.read() as db:
        if not copying.is_empty(db):
            raise _NotEmpty(database)


def _transfer(account_id: str, origin: Storage, destination: Storage) -> tuple[int, int]:
    """One store, whole or not at all. Return the counts of its chats and messages."""
    with closing(origin.open(account_id)) as source, closing(destination.open(account_id)) as target:
        long_writes.clear_leftovers(target)
        with target.write() as new:
            if not copying.is_empty(new):
                raise _NotEmpty(target)
            copying.copy(source, new)
        long_writes.clear_leftovers(target)  # an import may have been under way in the source
        with target.read() as db:
            return copying.counts(db)


def _store_ids(storage: Storage) -> list[str]:
    with closing(storage.open(OPERATOR)) as main, main.read() as db:
        return [OPERATOR, *accounts.ids(db)]


def _seal(folder: Folder, account_id: str, reason: Seal) -> Seal:
    """Return the seal that it had."""
    with closing(folder.open(account_id)) as file:
        before = file.sealed()
        file.seal(reason)
    return before


def _discard(storage: Storage, account_id: str) -> None:
    with suppress(StorageError):  # the failure that led here is the one to tell of
        storage.destroy(account_id)


def _name_in_backup(account_id: str) -> str:
    """As in a data folder, so that a backup can also be restored by unzipping it."""
    return (Folder(Path()).of(account_id) / FILE_NAME).as_posix()


def _unpack(path: Path, scratch: Folder) -> list[str]:
    """All of it is checked before any of it is restored. Return the ids of its stores."""
    try:
        packed = zipfile.ZipFile(path)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    except ZIP_FAULTS:
        raise InvalidInput(f"{path} is not a backup, or is cut short.") from None
    try:
        with packed:
            packed.extract(_name_in_backup(OPERATOR), scratch.path)
            for account_id in (ids := _store_ids(scratch))[1:]:
                if not account_id.isalnum():
                    raise KeyError(account_id)
                packed.extract(_name_in_backup(account_id), scratch.path)
                scratch.open(account_id).close()
    except (KeyError, faults.Damaged, *ZIP_FAULTS):
        raise InvalidInput(f"{path} is not a backup, or is damaged.") from None
    except StorageError as error:
        raise StorageError(str(error).replace(str(scratch.path), f"{path}:")) from None
    return ids


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Folder]:
    try:
        with tempfile.TemporaryDirectory(prefix=".storykeeper-", dir=parent) as folder:
            yield Folder(Path(folder))
    except OSError as error:
        raise faults.unwritable(error, parent or tempfile.gettempdir()) from None
