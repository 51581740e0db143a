"""Telling files apart by what they hold, whatever they are called."""

import os
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from storykeeper.errors import InvalidInput
from storykeeper.story.cards import Card, Lorebook
from storykeeper.transfer.formats import archive, cards, foreign_memory, lorebooks, sillytavern
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.documents import documents
from storykeeper.transfer.formats.foreign_memory import ForeignMemory

MAX_FILE_BYTES = 500_000_000

FileContents = Story | Card | Lorebook | ForeignMemory


def read(path: Path) -> FileContents:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InvalidInput(f"it has {size // 10**6:,} MB, and the limit is {MAX_FILE_BYTES // 10**6} MB.")
        if not path.is_file():
            raise InvalidInput("it is not a file.")
        return _contents(path.read_bytes(), path.stem)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    except InvalidInput as error:
        raise InvalidInput(f"Cannot import {path.name}: {error}") from None


def _contents(data: bytes, name: str) -> FileContents:
    found = documents(cards.packed_json(data) or data)
    first = next(found, None)
    if first is None:
        raise InvalidInput("it is empty.")
    if isinstance(first.value, list):
        raise InvalidInput("it is a JSON list. A chat has one message a line, with no brackets around them.")
    value = first.value if isinstance(first.value, dict) else {}
    if sillytavern.begins_chat(value):
        return sillytavern.read(chain([first], found), name)
    if value.get("format") == archive.FORMAT:
        contents: FileContents = archive.read(value)
    elif value.get("type", value.get("format")) in (foreign_memory.RECALL, foreign_memory.ADVANCED):
        contents = foreign_memory.read(value)
    elif lorebooks.is_lorebook(value):
        contents = lorebooks.read(value, name)
    elif cards.is_card(value):
        contents = cards.read(value)
    else:
        raise InvalidInput(
            f"line {first.line} does not begin a chat, a character card, a lorebook or an archive."
        )
    if more := next(found, None):
        raise InvalidInput(f"line {more.line} begins a second item. Save each in a file of its own.")
    return contents


def write(path: Path, pieces: Iterable[str], *, overwrite: bool) -> None:
    """Write a whole file or nothing, so that a failure never spoils an earlier export."""
    if path.exists() and not overwrite:
        raise InvalidInput(f"{path} already exists. Choose another name, or ask to overwrite it.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from None
