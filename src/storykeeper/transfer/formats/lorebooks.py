"""Lorebooks as SillyTavern, cards and Marinara spell them. The three differ only in names."""

from typing import Any

from pydantic import AliasChoices, Field

from storykeeper.errors import InvalidInput
from storykeeper.story.cards import Lorebook, LoreEntry
from storykeeper.transfer.formats.documents import Foreign, parse

MAX_ENTRIES = 20_000

_LOGIC = {
    **dict.fromkeys(("0", "and", "or", "and_any"), "any"),
    **dict.fromkeys(("1", "not_all"), "not_all"),
    **dict.fromkeys(("2", "not", "not_any"), "none"),
    **dict.fromkeys(("3", "and_all"), "all"),
}


def _known_as(default: Any, *names: str, **limits: Any) -> Any:
    return Field(default, validation_alias=AliasChoices(*names), **limits)


class _Filter(Foreign):
    names: list[str] = []
    excludes: bool = _known_as(False, "isExclude")


class _BookEntry(Foreign):
    content: str = ""
    title: str = _known_as("", "comment", "name")
    keys: list[str] = _known_as([], "keys", "key")
    secondary: list[str] = _known_as([], "secondary_keys", "keysecondary", "secondaryKeys")
    selective: bool = True
    logic: str = _known_as("0", "selectiveLogic")
    enabled: bool = True
    disable: bool = False
    constant: bool = False
    order: float = _known_as(100, "insertion_order", "order")
    scan_depth: int | None = _known_as(None, "scan_depth", "scanDepth", ge=0)
    case_sensitive: bool = _known_as(False, "case_sensitive", "caseSensitive")
    whole_words: bool = _known_as(True, "match_whole_words", "matchWholeWords")
    # Only Marinara's flag is believed: SillyTavern sets use_regex on plain keys too.
    bare_patterns: bool = _known_as(False, "useRegex")
    probability: float = 100
    uses_probability: bool = _known_as(True, "useProbability")
    sticky: int = Field(0, ge=0)
    cooldown: int = Field(0, ge=0)
    delay: int = Field(0, ge=0)
    group: str = ""
    group_weight: float = _known_as(100, "group_weight", "groupWeight", ge=0)
    exclude_recursion: bool = _known_as(False, "exclude_recursion", "excludeRecursion")
    prevent_recursion: bool = _known_as(False, "prevent_recursion", "preventRecursion")
    recursion_level: int = _known_as(0, "delay_until_recursion", "delayUntilRecursion")
    not_by_meaning: bool = _known_as(False, "excludeFromVectorization")
    characters: _Filter = _known_as(_Filter(), "characterFilter", "character_filter")
    folder: str = _known_as("", "folderId")


class _BookFolder(Foreign):
    id: str
    enabled: bool = True
    parent: str = _known_as("", "parentFolderId")


class _Book(Foreign):
    name: str = ""
    scan_depth: int = _known_as(2, "scan_depth", "scanDepth", ge=0)
    recursive: bool = _known_as(False, "recursive_scanning", "recursiveScanning")
    entries: list[Any] | dict[str, Any] = []
    folders: list[_BookFolder] = Field([], max_length=2_000)


def is_lorebook(value: dict[str, Any]) -> bool:
    return "entries" in value or value.get("type", value.get("spec")) in ("marinara_lorebook", "lorebook_v3")


def read(value: dict[str, Any], default_name: str) -> Lorebook:
    fields = value if "entries" in value else _with_nested(value.get("data"), "lorebook")
    book = parse(_Book, fields, "the lorebook")
    raw = list(book.entries.values()) if isinstance(book.entries, dict) else book.entries
    if len(raw) > MAX_ENTRIES:
        raise InvalidInput(f"the lorebook has {len(raw):,} entries, and the limit is {MAX_ENTRIES:,}.")
    closed = _closed_folders(book.folders)
    entries = (
        parse(_BookEntry, _with_nested(each, "extensions"), f"entry {n}") for n, each in enumerate(raw, 1)
    )
    return Lorebook(
        name=" ".join(book.name.split()) or default_name,
        scan_depth=book.scan_depth,
        recursive=book.recursive,
        entries=tuple(_converted(entry, entry.folder in closed) for entry in entries),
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


def _converted(entry: _BookEntry, in_closed_folder: bool) -> LoreEntry:
    def keys(given: list[str]) -> list[str]:
        form = ("/{}/" if entry.case_sensitive else "/{}/i") if entry.bare_patterns else "{}"
        return [form.format(key.strip()) for key in given if key.strip()]

    shared = LoreEntry.model_fields.keys() & _BookEntry.model_fields.keys()
    return LoreEntry.model_validate(
        {name: getattr(entry, name) for name in shared}
        | {
            "keys": keys(entry.keys),
            "secondary_keys": keys(entry.secondary) if entry.selective else (),
            "secondary_logic": _LOGIC.get(entry.logic, "any"),
            "enabled": entry.enabled and not entry.disable and not in_closed_folder,
            "order": round(entry.order),
            "probability": entry.probability if entry.uses_probability else 100,
            "only_in_recursion": entry.recursion_level > 0,
            "by_meaning": not entry.not_by_meaning,
            "never_for" if entry.characters.excludes else "only_for": entry.characters.names,
        }
    )
