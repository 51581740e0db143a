"""Lorebooks as SillyTavern, cards and Marinara spell them."""

from typing import Any

from pydantic import Field

from storykeeper.errors import InvalidInput
from storykeeper.lore.index import MOST_SCANNED
from storykeeper.story.cards import Lorebook, LoreEntry
from storykeeper.story.text import estimate_tokens
from storykeeper.transfer.formats.documents import Foreign
from storykeeper.transfer.formats.loose import described, known_as, parse_loosely
from storykeeper.transfer.formats.lore_entries import FileEntry, converted

MAX_ENTRIES = 20_000


class _BookFolder(Foreign):
    id: str
    enabled: bool = True
    parent: str = known_as("", "parentFolderId")


class _Book(Foreign):
    name: str = ""
    scan_depth: int = known_as(2, "scan_depth", "scanDepth", ge=0)
    recursive: bool = known_as(True, "recursive_scanning", "recursiveScanning")
    token_budget: int = known_as(0, "token_budget", "tokenBudget")
    owner: Any = known_as(None, "characterId")
    entries: list[Any] | dict[str, Any] = []
    folders: list[_BookFolder] = Field([], max_length=2_000)


def is_lorebook(value: dict[str, Any]) -> bool:
    """Whether a file's object is a lorebook."""
    return "entries" in value or value.get("type", value.get("spec")) in ("marinara_lorebook", "lorebook_v3")


def read(value: dict[str, Any], default_name: str, *, in_card: bool = False) -> Lorebook:
    """Read a lorebook. One of its own is refused if its keys or texts make no sense, but a card's never is."""
    fields = value if "entries" in value or in_card else _with_nested(value.get("data"), "lorebook")
    strict = () if in_card else ("entries", "folders", "key", "keys", "content")
    book, unreadable = parse_loosely(_Book, fields, "the lorebook", strict=strict)
    raw = list(book.entries.values()) if isinstance(book.entries, dict) else book.entries
    if len(raw) > MAX_ENTRIES:
        raise InvalidInput(f"the lorebook has {len(raw):,} entries, and the limit is {MAX_ENTRIES:,}.")
    closed, is_marinara = _closed_folders(book.folders), value.get("type") == "marinara_lorebook"
    entries, unsupported, foreign_ids = list[LoreEntry](), described(unreadable), list[str]()
    for number, each in enumerate(raw, 1):
        if in_card and not isinstance(each, dict):
            unsupported.append(f"the unreadable entry {number}")
            continue
        entry, odd = parse_loosely(
            FileEntry, _with_nested(each, "extensions"), f"entry {number}", strict=strict
        )
        # Without its filter, an entry would reach those that it was kept from.
        lost_filter = any("filter" in name.lower() for name in odd)
        entries.append(
            converted(entry, is_on=not (lost_filter or entry.folder in closed), is_marinara=is_marinara)
        )
        unsupported += [f"entry {number}, whose filter is unreadable"] if lost_filter else described(odd)
        unsupported += entry.unsupported
        foreign_ids += entry.foreign_ids
    if 0 < book.token_budget < sum(estimate_tokens(each.content) for each in entries):
        unsupported.append("the book's own token budget (lore_budget applies)")
    if not in_card and (book.owner or book.unknown.get("characterIds")):
        unsupported.append("the book's link to characters (it serves everyone in a chat that uses it)")
    return Lorebook(
        name=" ".join(book.name.split()) or default_name,
        scan_depth=MOST_SCANNED if is_marinara and book.scan_depth == 0 else book.scan_depth,
        recursive=book.recursive,
        entries=tuple(entries),
        unknown_characters=tuple(dict.fromkeys(foreign_ids)),
        unsupported=tuple(dict.fromkeys(unsupported)),
    )


def _with_nested(fields: Any, key: str) -> Any:
    """An object's fields together with those that it keeps one level down."""
    if not (isinstance(fields, dict) and isinstance(fields.get(key), dict)):
        return fields
    return fields | {name: value for name, value in fields[key].items() if value is not None}


def _closed_folders(folders: list[_BookFolder]) -> set[str]:
    closed = {folder.id for folder in folders if not folder.enabled}
    while inside := {folder.id for folder in folders if folder.parent in closed} - closed:
        closed |= inside
    return closed
