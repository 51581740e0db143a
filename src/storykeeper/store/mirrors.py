"""The chats that front ends sync."""

import json
from collections.abc import Iterable
from dataclasses import asdict

from sqlalchemy import ColumnElement, delete, insert, or_, select, update

from storykeeper.store.database import Db
from storykeeper.store.tables import mirrored_cards, mirrors
from storykeeper.story.ids import new_id
from storykeeper.story.mirror import Line, Mirror, MirroredCard

_m, _c = mirrors.c, mirrored_cards.c
_COLUMNS = ("chat_id", "key", "name", "version")
_IN_THE_BODY = ("title", "parent", "lines", "gone", "next_number", "cast")


def find(db: Db, key: str, name: str) -> list[Mirror]:
    """Return the mirror with this key and name, or else all that have either."""
    return _load(db, (_m.key == key) & (_m.name == name)) or _load(db, or_(_m.key == key, _m.name == name))


def named(db: Db, name: str) -> list[Mirror]:
    """Return the mirrors that were last synced under a name."""
    return _load(db, _m.name == name)


def of_chat(db: Db, chat_id: str) -> Mirror | None:
    """Return a chat's mirror, if a front end syncs it."""
    return next(iter(_load(db, _m.chat_id == chat_id)), None)


def is_current(db: Db, mirror: Mirror) -> bool:
    """Whether a mirror is still as it is stored, without reading its lines."""
    return bool(db.scalar(select(_m.version).where(_m.chat_id == mirror.chat_id)) == mirror.version)


def save(db: Db, mirror: Mirror) -> None:
    """Store a mirror in place of its chat's last."""
    body = json.dumps({name: getattr(mirror, name) for name in _IN_THE_BODY}, separators=(",", ":"))
    db.execute(delete(mirrors).where(_m.chat_id == mirror.chat_id))
    db.execute(insert(mirrors), {name: getattr(mirror, name) for name in _COLUMNS} | {"body": body})


def free_name(db: Db, name: str) -> None:
    """Take a name from the mirror that has it, since the front end now keeps another chat there."""
    db.execute(update(mirrors).where(_m.name == name).values(name="", version=new_id()))


def cards(db: Db, card_ids: Iterable[str]) -> list[MirroredCard]:
    """Return what is known of some of a front end's cards."""
    query = select(mirrored_cards).where(_c.card_id.in_(list(card_ids))).order_by(_c.character_id)
    return [MirroredCard(*row) for row in db.execute(query)]


def characters_with_cards(db: Db) -> set[str]:
    """Return the ids of the characters who are some front end's card."""
    return set(db.scalars(select(_c.character_id)))


def save_card(db: Db, card: MirroredCard) -> None:
    """Store which character a card is, and its name."""
    db.execute(delete(mirrored_cards).where(_c.card_id == card.card_id, _c.character_id == card.character_id))
    db.execute(insert(mirrored_cards), asdict(card))


def _load(db: Db, condition: ColumnElement[bool]) -> list[Mirror]:
    found = []
    for row in db.execute(select(mirrors).where(condition)):
        body = json.loads(row.body)
        body |= {name: list(map(Line._make, body[name])) for name in ("lines", "gone")}
        found.append(Mirror(row.chat_id, row.key, row.name, version=row.version, **body))
    return found
