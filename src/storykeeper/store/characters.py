"""Characters, which outlive any one chat."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlalchemy import Text, cast, delete, insert, select, update

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.tables import characters, members, portraits
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character, CharacterKind, find_character
from storykeeper.story.ids import new_id
from storykeeper.story.text import MAX_NAME, clean_name

# Nearly every call reads a cast, so JSON comes as text, which is parsed once.
COLUMNS = (
    *(characters.c[name] for name in ("id", "name", "kind", "merged_into")),
    *(cast(characters.c[name], Text).label(name) for name in ("aliases", "card")),
)


@lru_cache(maxsize=256)
def _card(stored: str) -> Card:
    return Card.model_validate_json(stored)


def from_row(row: Sequence[Any]) -> Character:
    character_id, name, kind, _, aliases, card = row
    return Character(character_id, name, kind, tuple(json.loads(aliases)), _card(card) if card else None)


def _values(character: Character) -> dict[str, Any]:
    card = character.card.model_dump(mode="json", exclude_defaults=True) if character.card else None
    return {"name": character.name, "kind": character.kind, "aliases": character.aliases, "card": card}


def every(db: Db, kind: CharacterKind | None = None) -> list[Character]:
    query = (
        select(*COLUMNS)
        .where(characters.c.merged_into.is_(None))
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
    db.execute(insert(characters), {"id": character.id, **_values(character)})
    return character


def named(db: Db, name: str, kind: CharacterKind) -> Character:
    """The only character of this kind that goes by this name or id, or a new one."""
    name = clean_name(name)
    return find_character(every(db, kind), name) or add(db, Character(new_id(), name, kind))


def resolved(db: Db, given: str | Character) -> Character:
    """The character that a caller means by a name, an id or an object."""
    if isinstance(given, str):
        return by_id(db, given) or named(db, given, "character")
    return by_id(db, given.id) or add(db, given)


def with_card(db: Db, card: Card) -> Character:
    """The character that has this very card, or a new one. Sharing a name is not enough."""
    wanted = _values(Character("", card.name, card=card))["card"]
    merged_first = characters.c.merged_into.is_(None), characters.c.id
    for row in db.execute(select(characters.c.id, characters.c.card).order_by(*merged_first)).all():
        if row.card == wanted and (found := by_id(db, row.id)):
            return found
    return add(db, Character(new_id(), clean_name(card.name), card=card))


def save(db: Db, character: Character) -> Character:
    db.execute(update(characters).where(characters.c.id == character.id).values(_values(character)))
    for chat_id in chats_with(db, character.id):
        changes.log(db, chat_id, 1, changes.LAST_NUMBER)  # its messages carry the name
    return character


def retire(db: Db, merged: Character, survivor: Character) -> Character:
    """Let the survivor answer to the other's names, and take its card and portrait if it has none."""
    if merged.card and survivor.card and merged.card != survivor.card:  # it stays within the user's reach
        add(db, Character(new_id(), f"{merged.name[: MAX_NAME - 20]} (earlier card)", card=merged.card))
    set_portrait(db, survivor.id, portrait(db, survivor.id) or portrait(db, merged.id))
    db.execute(update(characters).where(characters.c.id == merged.id).values(merged_into=survivor.id))
    aliases = dict.fromkeys(name for name in (*survivor.aliases, *merged.names) if name != survivor.name)
    return save(db, replace(survivor, aliases=tuple(aliases), card=survivor.card or merged.card))


def chats_with(db: Db, character_id: str) -> list[str]:
    return list(
        db.scalars(
            select(members.c.chat_id)
            .where(members.c.character_id == character_id)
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
