"""What a database's failure means to the person who runs Storykeeper, and what they can do about it."""

import errno

from storykeeper.errors import StorageError

_FULL = "the disk is full. What was saved before is safe. Free some space and try again."
_READ_ONLY = (
    "it cannot be written. Check its permissions and its folder's, and that the disk is not read-only."
)
_DAMAGED = "it is damaged. Run `storykeeper doctor`, which says whether to repair it or restore a backup."
_FAILING = (
    "the disk refused to read or write. It may be full, over a quota or failing. Check it and try again."
)
_BUSY = "another program has kept it locked. Close that program and try again."

# By the start of SQLite's name for the error, or of PostgreSQL's SQLSTATE.
_MEANINGS = {
    _FULL: ("SQLITE_FULL", "53100"),
    _READ_ONLY: ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "25006", "42501"),
    _FAILING: ("SQLITE_IOERR", "58030"),
    _BUSY: ("SQLITE_BUSY", "55P03"),
}


class Damaged(StorageError):
    """The fault is in the data, so neither room nor permissions will cure it."""

    def __init__(self, where: object) -> None:
        super().__init__(f"Cannot use {where}: {_DAMAGED}")
        self.where = where


def explained(fault: BaseException | None, where: object) -> StorageError:
    """`fault` is the driver's own error, and `where` names the database, without a password."""
    code = getattr(fault, "sqlite_errorname", None) or getattr(fault, "sqlstate", None) or ""
    said = str(fault).strip().partition("\n")[0].rstrip(".")
    # The last is Python's own error, which goes on to quote the story.
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")) or "Could not decode" in said:
        return Damaged(where)
    meaning = next((text for text, codes in _MEANINGS.items() if code.startswith(codes)), f"{said}.")
    return StorageError(f"Cannot use {where}: {meaning}")


def unwritable(fault: OSError, where: object) -> StorageError:
    """The same advice, for the files that are not a database."""
    meanings = {errno.ENOSPC: _FULL, errno.EACCES: _READ_ONLY, errno.EROFS: _READ_ONLY}
    return StorageError(f"Cannot use {where}: {meanings.get(fault.errno or 0, f'{fault.strerror}.')}")
