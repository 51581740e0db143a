"""Characters, which outlive any one chat."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlalchemy import Text, cast, delete, insert, select, update

from storykeeper.errors import NotFound
from storykeeper.store import changes, pacing
from storykeeper.store.database import Db
from storykeeper.store.tables import characters, chats, members, portraits
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character, CharacterKind, find_character
from storykeeper.story.ids import new_id
from storykeeper.story.text import MAX_NAME, clean_name

# Nearly every call reads a cast, so JSON comes as text, which is parsed once.
COLUMNS = (
    *(characters.c[name] for name in ("id", "name", "kind", "merged_into", "description", "deleted")),
    *(cast(characters.c[name], Text).label(name) for name in ("aliases", "card")),
)


@lru_cache(maxsize=256)
def _card(stored: str) -> Card:
    return Card.model_validate_json(stored)


def from_row(row: Sequence[Any]) -> Character:
    character_id, name, kind, _, description, deleted, aliases, card = row
    card = _card(card) if card else None
    return Character(character_id, name, kind, tuple(json.loads(aliases)), card, description, deleted)


def _values(character: Character) -> dict[str, Any]:
    card = character.card.model_dump(mode="json", exclude_defaults=True) if character.card else None
    plain = ("name", "kind", "aliases", "description", "deleted")
    return {name: getattr(character, name) for name in plain} | {"card": card}


def has_ever_had_any(db: Db) -> bool:
    return db.scalar(select(characters.c.id).where(pacing.is_seen(db, characters)).limit(1)) is not None


def every(db: Db, kind: CharacterKind | None = None) -> list[Character]:
    query = (
        select(*COLUMNS)
        .where(characters.c.merged_into.is_(None), ~characters.c.deleted, pacing.is_seen(db, characters))
        .order_by(characters.c.name, characters.c.id)
    )
    return [from_row(row) for row in db.execute(query.where(characters.c.kind == kind) if kind else query)]


def by_id(db: Db, character_id: str) -> Character | None:
    """The character with this id, or the one it was merged into."""
    row = db.execute(select(*COLUMNS).where(characters.c.id == character_id)).first()
    if row is None:
        return None
    return by_id(db, row.merged_into) if row.merged_into else from_row(row)


def add(db: Db, character: Character) -> Character:
    db.execute(insert(characters), {"id": character.id, "unfinished": pacing.mark(db), **_values(character)})
    return character


def _shown(db: Db, character: Character) -> Character:
    """Show someone whom a long write is adding, since another wants them too. They then stay even if it fails."""
    theirs = characters.c.id == character.id, ~pacing.is_seen(db, characters)
    db.execute(update(characters).where(*theirs).values(unfinished=""))
    return character


def named(db: Db, name: str, kind: CharacterKind) -> Character:
    """The only character of this kind that has this id, name or alias, or a new one.

    This is for another program's names, which do not follow a rename or a merge that was made here.
    """
    return find_character(every(db, kind), clean_name(name)) or now_named(db, name, kind)


def now_named(db: Db, name: str, kind: CharacterKind) -> Character:
    """The only character of this kind with this id or name, or a new one. Having once had the name is not enough."""
    name = clean_name(name)
    if found := find_character(every(db, kind), name, by_alias=False):
        return found
    # Or else an import that is under way would end with two of that name.
    arriving = select(*COLUMNS).where(
        ~pacing.is_seen(db, characters), ~characters.c.deleted, characters.c.card.is_(None)
    )
    row = db.execute(arriving.filter_by(name=name, kind=kind)).first()
    return _shown(db, from_row(row)) if row else add(db, Character(new_id(), name, kind))


def resolved(db: Db, given: str | Character, kind: CharacterKind = "character") -> Character:
    """The character that a caller means by a name, an id or an object."""
    if isinstance(given, str):
        found = by_id(db, given) or now_named(db, given, kind)
    else:
        found = by_id(db, given.id) or add(db, given)
    if found.deleted:
        raise NotFound(f"{found.name} has been deleted.")
    return found


def with_card(db: Db, card: Card) -> Character:
    """The character that has this very card and still has its name, or a new one."""
    name, wanted = clean_name(card.name), _values(Character("", card.name, card=card))["card"]
    merged_first = characters.c.merged_into.is_(None), characters.c.id
    for row in db.execute(select(characters.c.id, characters.c.card).order_by(*merged_first)).all():
        if row.card == wanted and (found := by_id(db, row.id)) and found.name == name and not found.deleted:
            return _shown(db, found)
    return add(db, Character(new_id(), name, card=card))


def save(db: Db, character: Character) -> Character:
    db.execute(update(characters).where(characters.c.id == character.id).values(_values(character)))
    for chat_id in chats_with(db, character.id):
        changes.log(db, chat_id, 1, changes.LAST_NUMBER)  # its messages carry the name
    return character


def retire(db: Db, merged: Character, survivor: Character) -> Character:
    """Let the survivor answer to the other's names, and take its card and portrait if it has none."""
    # What gives way stays within the user's reach.
    if merged.card and survivor.card and merged.card != survivor.card and not merged.deleted:
        add(db, Character(new_id(), f"{merged.name[: MAX_NAME - 20]} (earlier card)", card=merged.card))
    if survivor.description and merged.description not in ("", survivor.description):
        survivor = replace(survivor, description=f"{survivor.description}\n\n{merged.description}")
    set_portrait(db, survivor.id, portrait(db, survivor.id) or portrait(db, merged.id))
    db.execute(update(characters).where(characters.c.id == merged.id).values(merged_into=survivor.id))
    aliases = dict.fromkeys(name for name in (*survivor.aliases, *merged.names) if name != survivor.name)
    card, description = survivor.card or merged.card, survivor.description or merged.description
    return save(db, replace(survivor, aliases=tuple(aliases), card=card, description=description))


def erase(db: Db, character: Character) -> None:
    """Leave only what a character is known by, and erase what was kept of those who were merged into them."""
    ids = [character.id]
    for each in ids:
        ids += db.scalars(select(characters.c.id).where(characters.c.merged_into == each)).all()
    db.execute(delete(portraits).where(portraits.c.character_id.in_(ids)))
    db.execute(update(characters).where(characters.c.id.in_(ids)).values(card=None, description=""))
    # Lorebook entries can be kept from someone by any of their names, or by a tag.
    tags = character.card.tags if character.card else ()
    card = Card(name=character.name, tags=tags) if tags else None
    save(db, replace(character, aliases=character.names[1:], card=card, description="", deleted=True))


def chats_with(db: Db, character_id: str) -> list[str]:
    return list(
        db.scalars(
            select(members.c.chat_id)
            .join(chats)
            .where(members.c.character_id == character_id, pacing.is_seen(db, chats))
            .order_by(members.c.chat_id)
        )
    )


def portrait(db: Db, character_id: str) -> bytes | None:
    found: bytes | None = db.scalar(select(portraits.c.webp).where(portraits.c.character_id == character_id))
    return found


def set_portrait(db: Db, character_id: str, webp: bytes | None) -> None:
    db.execute(delete(portraits).where(portraits.c.character_id == character_id))
    if webp:
        db.execute(insert(portraits), {"character_id": character_id, "webp": webp})
