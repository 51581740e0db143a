"""Importing a file of any kind, on its own or into a chat, and erasing a chat with what was imported for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.history.cast import add_member
from storykeeper.history.characters import add_character, merge_characters
from storykeeper.lore.unsupported import import_warnings
from storykeeper.store import characters, chat_removal, chats, long_writes, lorebooks, pacing
from storykeeper.store.database import Db
from storykeeper.story.cards import Card, Lorebook
from storykeeper.story.cast import Character
from storykeeper.story.chats import ChatInfo
from storykeeper.story.text import fold
from storykeeper.transfer import importing
from storykeeper.transfer.foreign_memory import holders, import_memory
from storykeeper.transfer.formats import files, portraits
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.foreign_memory import ForeignMemory
from storykeeper.transfer.importing import ImportOptions
from storykeeper.transfer.lore_matching import complete_earlier_import, with_filters_named


@dataclass(frozen=True, slots=True)
class ImportedFile:
    """The outcome of importing a file."""

    item: Character | Lorebook | None  # None for a chat
    id: str
    warnings: Sequence[str]
    recognised: bool = False
    namesakes: Sequence[Character] = ()


def import_file(
    engine: Engine, path: Path, options: ImportOptions, *, chat_only: bool = False
) -> ImportedFile:
    """Import a file whole or not at all. With `chat_only`, one that neither makes nor extends a chat is refused."""
    with pacing.quick_switching:
        (contents, warnings), into = files.read(path), options.into
    if isinstance(contents, list):
        return _import_chats(engine, contents, options, warnings)
    if isinstance(contents, ForeignMemory) and into:
        with long_writes.long_write(engine.database, importing.IMPORT) as db:
            warnings = import_memory(db, chats.load(db, into).id, contents)
        engine.wake(into)
        return ImportedFile(None, into, warnings)
    if chat_only:
        kinds: dict[type, str] = {Card: "character card", Lorebook: "lorebook"}
        kind = kinds.get(type(contents), "memory export")
        raise InvalidInput(f"{path.name} is a {kind}, not a chat. Use import_file.")
    if isinstance(contents, ForeignMemory):
        raise InvalidInput(
            f"{path.name} is a Marinara memory export. Say which chat it goes into (`--into CHAT`)."
        )
    portrait = portraits.of_card(path.read_bytes()) if isinstance(contents, Card) else None
    item: Character | Lorebook
    namesakes: list[Character] = []
    with engine.database.read() as db:
        contents = with_filters_named(db, contents, chats.load(db, into) if into else None, options.speakers)
    with engine.database.write() as db:
        chat = chats.load(db, into) if into else None
        complete_earlier_import(db, contents)
        if isinstance(contents, Card):
            item = add_character(db, contents, portrait)
            item_id = item.id
            if chat:
                _give_card(db, chat, item)
            else:
                namesakes = _speakers_without_a_card(db, item)
                warnings += [_offer(db, each) for each in namesakes]
        else:
            item, item_id = contents, lorebooks.add(db, contents)
            if chat:
                lorebooks.set_used(db, chat.id, item_id, True)
    if into:
        engine.wake(into)
    return ImportedFile(item, item_id, [*warnings, *import_warnings(contents)], namesakes=namesakes)


def _import_chats(
    engine: Engine, stories: Sequence[Story], options: ImportOptions, warnings: Sequence[str]
) -> ImportedFile:
    stored = importing.store(engine, stories, options)
    for each in stored:
        engine.wake(each.id)
    several = [f"The file held {len(stored):,} chats. Each is a story of its own."] if len(stored) > 1 else []
    notes = dict.fromkeys([*several, *(note for each in stored for note in each.warnings), *warnings])
    return ImportedFile(None, stored[0].id, list(notes), any(each.recognised for each in stored))


def _is_namesake(speaker: Character, character: Character) -> bool:
    has_no_card = speaker.card is None or speaker.deleted
    return has_no_card and not set(map(fold, speaker.names)).isdisjoint(map(fold, character.names))


def _speakers_without_a_card(db: Db, character: Character) -> list[Character]:
    """The characters in any chat whose card this may be. A name is no proof, so the user decides."""
    alike = (each for each in characters.every(db, "character") if _is_namesake(each, character))
    return [each for each in alike if characters.chats_with(db, each.id)]


def _offer(db: Db, speaker: Character) -> str:
    first, *others = characters.chats_with(db, speaker.id)
    where = f"“{chats.load(db, first).title}”" + (" and elsewhere" if others else "")
    return f"{speaker.name} in {where} has no card. If this one is theirs, merge the two characters."


def _give_card(db: Db, chat: ChatInfo, character: Character) -> None:
    """Merge a speaker who has no card into the imported character of their name, or else have that one join."""
    if same := [member for member in chat.characters if _is_namesake(member.character, character)]:
        merge_characters(db, same[0].id, character.id)
    else:
        add_member(db, chat, character)


def remove_with_imported_memory(db: Db, chat_id: str, *, keep_facts: bool) -> None:
    """Erase a chat, and the chats that exist only to hold memory that was imported for it."""
    imported = holders(db, chat_id)
    chat_removal.remove(db, chat_id, keep_facts=keep_facts)
    for holder in imported:
        if chats.with_sequels(db, holder) == [holder]:  # a branch may still need it
            chat_removal.remove(db, holder, keep_facts=keep_facts)
