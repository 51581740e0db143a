"""Telling files apart by what they hold, whatever they are called."""

import os
import tempfile
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from storykeeper.errors import InvalidInput
from storykeeper.story.cards import Card, Lorebook
from storykeeper.transfer.formats import (
    agnai,
    archive,
    cards,
    character_ai,
    foreign_memory,
    lorebooks,
    novelai,
    risu,
    sillytavern,
)
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.documents import documents
from storykeeper.transfer.formats.foreign_memory import ForeignMemory
from storykeeper.transfer.formats.unreadable import what_bytes_are, what_json_is

MAX_FILE_BYTES = 500_000_000

FileContents = list[Story] | Card | Lorebook | ForeignMemory
_Reader = Callable[[dict[str, Any], str], tuple[FileContents, list[str]]]

# They come before the readers of cards and lorebooks, which would take some of them for their own.
_OTHER_APPS: tuple[tuple[Callable[[dict[str, Any]], bool], _Reader], ...] = (
    (agnai.is_book, agnai.read_book),
    (agnai.is_character, agnai.read_character),
    (agnai.is_chat, agnai.read_chat),
    (character_ai.is_dump, character_ai.read_chats),
    (novelai.is_book, novelai.read_book),
    (risu.is_book, risu.read_book),
    (risu.is_chat, risu.read_chats),
)


def read(path: Path) -> tuple[FileContents, list[str]]:
    """Return what a file holds, and warnings about what could not be kept."""
    data = b""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InvalidInput(f"it has {size // 10**6:,} MB, and the limit is {MAX_FILE_BYTES // 10**6} MB.")
        if not path.is_file():
            raise InvalidInput("it is not a file.")
        return _contents(data := path.read_bytes(), path.stem)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    except InvalidInput as error:
        raise InvalidInput(f"Cannot import {path.name}: {what_bytes_are(data) or error}") from None


def _contents(data: bytes, name: str) -> tuple[FileContents, list[str]]:
    found = documents(cards.packed_json(data) or data)
    first = next(found, None)
    if first is None:
        raise InvalidInput("it is empty.")
    if isinstance(first.value, list):
        raise InvalidInput("it is a JSON list. A chat has one message a line, with no brackets around them.")
    value = first.value if isinstance(first.value, dict) else {}
    if sillytavern.begins_chat(value):
        return [sillytavern.read(chain([first], found), name)], []
    reader = next((reader for is_theirs, reader in _OTHER_APPS if is_theirs(value)), None)
    contents, warnings = reader(value, name) if reader else (_item(value, name, first.line), [])
    if more := next(found, None):
        raise InvalidInput(f"line {more.line} begins a second item. Save each in a file of its own.")
    return contents, [*warnings, *_empty_entries(contents)]


def _item(value: dict[str, Any], name: str, line: int) -> FileContents:
    if value.get("format") == archive.FORMAT:
        return [archive.read(value)]
    if value.get("type", value.get("format")) in (foreign_memory.RECALL, foreign_memory.ADVANCED):
        return foreign_memory.read(value)
    if cause := what_json_is(value):
        raise InvalidInput(cause)
    if lorebooks.is_lorebook(value):
        return lorebooks.read(value, name)
    if cards.is_card(value):
        return cards.read(value)
    raise InvalidInput(
        f"line {line} does not begin a chat, a character card, a lorebook or an archive. "
        "If SillyTavern can import it, export it from there."
    )


def _empty_entries(contents: FileContents) -> list[str]:
    """A book of an unknown app may keep its text in a field that no reader knows."""
    book = contents.lorebook if isinstance(contents, Card) else contents
    if isinstance(book, Lorebook) and (empty := sum(not each.content.strip() for each in book.entries)):
        return [f"No text was found in {empty:,} of the lorebook's {len(book.entries):,} entries."]
    return []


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
