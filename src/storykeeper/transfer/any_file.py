"""Importing a file of any kind, on its own or into a chat, and erasing a chat with what was imported for it."""

from collections.abc import Mapping
from pathlib import Path

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.history.cast import add_member
from storykeeper.history.characters import add_character, merge_characters
from storykeeper.store import chats, lorebooks
from storykeeper.store.database import Db
from storykeeper.story.cards import Card, Lorebook
from storykeeper.story.cast import Character
from storykeeper.story.chats import ChatInfo, Mode
from storykeeper.story.text import fold
from storykeeper.transfer import importing
from storykeeper.transfer.foreign_memory import holders, import_memory
from storykeeper.transfer.formats import files, portraits
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.foreign_memory import ForeignMemory


def import_file(
    engine: Engine,
    path: Path,
    into: str | None,
    separate: bool,
    speakers: Mapping[str, str],
    mode: Mode | None,
    *,
    chat_only: bool = False,
) -> tuple[Character | Lorebook | None, str, list[str]]:
    """Import a file in one transaction, and return its character or lorebook, its id or its chat's, and warnings.

    `into` is a chat's id. With `chat_only`, a file that neither makes nor extends a chat's history is refused.
    """
    contents = files.read(path)
    if isinstance(contents, Story):
        chat_id, warnings = importing.store(engine, contents, into, separate, speakers, mode)
        engine.wake(chat_id)
        return None, chat_id, warnings
    if isinstance(contents, ForeignMemory) and into:
        with engine.changing(into) as (db, _):
            return None, into, import_memory(db, into, contents)
    if chat_only:
        kinds: dict[type, str] = {Card: "character card", Lorebook: "lorebook"}
        kind = kinds.get(type(contents), "memory export")
        raise InvalidInput(f"{path.name} is a {kind}, not a chat. Use import_file.")
    if isinstance(contents, ForeignMemory):
        raise InvalidInput(
            f"{path.name} is a Marinara memory export. Say which chat it goes into, as in --into CHAT."
        )
    portrait = portraits.of_card(path.read_bytes()) if isinstance(contents, Card) else None
    item: Character | Lorebook
    with engine.database.write() as db:
        chat = chats.load(db, into) if into else None
        if isinstance(contents, Card):
            item = add_character(db, contents, portrait)
            item_id = item.id
            if chat:
                _give_card(db, chat, item)
        else:
            item, item_id = contents, lorebooks.add(db, contents)
            if chat:
                lorebooks.set_used(db, chat.id, item_id, True)
    if into:
        engine.wake(into)
    return item, item_id, []


def _give_card(db: Db, chat: ChatInfo, character: Character) -> None:
    """Merge a speaker who has no card into the imported character of their name, or else have that one join."""
    names = {fold(name) for name in character.names}
    if same := [m for m in chat.characters if m.character.card is None and fold(m.name) in names]:
        merge_characters(db, same[0].id, character.id)
    else:
        add_member(db, chat, character)


def remove_with_imported_memory(db: Db, chat_id: str, *, keep_facts: bool) -> None:
    """Erase a chat, and the chats that exist only to hold memory that was imported for it."""
    imported = holders(db, chat_id)
    chats.remove(db, chat_id, keep_facts=keep_facts)
    for holder in imported:
        if chats.with_sequels(db, holder) == [holder]:  # a branch may still need it
            chats.remove(db, holder, keep_facts=keep_facts)
