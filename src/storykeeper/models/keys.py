"""API keys at rest: one file that only its owner can read."""

import os
import tempfile
from pathlib import Path
from typing import Protocol

from pydantic import TypeAdapter, ValidationError

from storykeeper.errors import InvalidInput, StorageError

_KEYS = TypeAdapter(dict[str, str])


def usable_key(key: str) -> str:
    """A key without the whitespace of a paste. HTTP libraries quote a bad header in their errors."""
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("The API key holds a line break or a character that no key has. Paste it again.")
    return key


class Keys(Protocol):
    """By their connections' names."""

    def read(self) -> dict[str, str]: ...

    def set(self, name: str, key: str | None) -> None: ...


class KeyFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> dict[str, str]:
        if not self._path.exists():
            return {}
        if os.name == "posix" and self._path.stat().st_mode & 0o077:
            raise StorageError(f"Other users can read your API keys. Run: chmod 600 {self._path}")
        try:
            return _KEYS.validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            raise StorageError(f"Cannot read {self._path}. Delete it and enter your keys again.") from None

    def set(self, name: str, key: str | None) -> None:
        keys = {other: value for other, value in self.read().items() if other != name}
        if key:
            keys[name] = key
        try:
            with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
                handle, draft = tempfile.mkstemp(dir=folder)  # created for its owner alone
                with os.fdopen(handle, "wb") as file:
                    file.write(_KEYS.dump_json(keys))
                    file.flush()
                    os.fsync(handle)
                Path(draft).replace(self._path)
        except OSError as error:
            raise StorageError(
                f"Cannot write {self._path}: {error.strerror}. Its keys are as they were."
            ) from None
