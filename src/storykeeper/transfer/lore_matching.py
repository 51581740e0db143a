"""Matching an imported card or lorebook with what is here: its filters' characters, and an earlier reading of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from storykeeper.store import characters, lorebooks, messages
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Db
from storykeeper.story.cards import Card, Lorebook
from storykeeper.story.chats import ChatInfo

# What a second import of one file may add: names for ids, and all that the first release did not read.
_ADDED_TO_ENTRY = {
    *("only_for", "never_for", "only_for_tags", "never_for_tags", "only_on", "never_on", "also_scans"),
    *("group_override", "group_scoring", "recursion_level", "essential", "position", "depth", "role"),
    "priority",
}
_ADDED_TO_BOOK: dict[str, Any] = {
    **dict.fromkeys(("recursive", "unknown_characters", "unsupported"), True),
    "entries": {"__all__": _ADDED_TO_ENTRY},
}
_ADDED_TO_CARD: dict[str, Any] = {
    **dict.fromkeys(("note", "note_depth", "note_role", "unsupported"), True),
    "lorebook": _ADDED_TO_BOOK,
}


def with_filters_named(
    db: Db, item: Card | Lorebook, chat: ChatInfo | None, given: Mapping[str, str]
) -> Card | Lorebook:
    """Put names in place of the ids in a book's filters: those that the user gives, and those of a chat's log."""
    if isinstance(item, Card):
        book = item.lorebook and with_filters_named(db, item.lorebook, chat, given)
        return item.model_copy(update={"lorebook": book})
    if not (item.unknown_characters or given):
        return item
    names = _speakers_by_foreign_id(db, chat) if chat else {}
    for listed, name in given.items():
        names[listed] = found.name if (found := characters.by_id(db, name)) else name
    return item.naming(names)


def _speakers_by_foreign_id(db: Db, chat: ChatInfo) -> dict[str, str]:
    """A Marinara log gives each message its speaker's id."""
    names = {member.id: member.name for member in chat.characters}
    return {
        str(version.extra["character_id"]): names[message.speaker_id]
        for message in messages.records(db, chat.id, 1, LAST_NUMBER)
        for version in message.versions
        if message.speaker_id in names and "character_id" in version.extra
    }


def complete_earlier_import(db: Db, item: Card | Lorebook) -> None:
    """Put a card or a book in place of a less complete reading of it, so that the chats which use that gain too."""
    if isinstance(item, Lorebook):
        books = lorebooks.named(db, item.name)
        earlier = (book_id for book_id, book in books.items() if _is_completed_by(book, item, _ADDED_TO_BOOK))
        if item not in books.values() and (book_id := next(earlier, None)):
            lorebooks.replace(db, book_id, item)
        return
    cards = [(each, each.card) for each in characters.every(db) if each.card and each.card.name == item.name]
    owners = [each for each, card in cards if _is_completed_by(card, item, _ADDED_TO_CARD)]
    if owners and all(card != item for _, card in cards):
        characters.save(db, replace(owners[0], card=item))


def _is_completed_by(ours: Card | Lorebook, theirs: Card | Lorebook, added: dict[str, Any]) -> bool:
    """Whether the two differ only in fields that may be added, and ours has nothing of its own in them."""
    if ours.model_dump(exclude=added) != theirs.model_dump(exclude=added):
        return False
    book = ours.lorebook if isinstance(ours, Card) else ours
    ids = set(book.unknown_characters if book else ())
    return _is_within(ours.model_dump(exclude_defaults=True), theirs.model_dump(), ids)


def _is_within(ours: Any, theirs: Any, ids: set[str]) -> bool:
    if isinstance(ours, dict):
        return all(_is_within(ours[key], theirs[key], ids) for key in ours.keys() - {"unknown_characters"})
    if isinstance(ours, tuple):
        return len(ours) <= len(theirs) and all(
            _is_within(a, b, ids) for a, b in zip(ours, theirs, strict=False)
        )
    return ours == theirs or ours in ids
