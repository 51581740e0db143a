"""The chats that front ends sync."""

import json

from sqlalchemy import ColumnElement, delete, insert, or_, select

from storykeeper.store.database import Db
from storykeeper.store.tables import mirrors
from storykeeper.story.mirror import Line, Mirror

_m = mirrors.c
_COLUMNS = ("chat_id", "key", "name", "version")
_IN_THE_BODY = ("title", "parent", "lines", "gone", "next_number")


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


def _load(db: Db, condition: ColumnElement[bool]) -> list[Mirror]:
    found = []
    for row in db.execute(select(mirrors).where(condition)):
        body = json.loads(row.body)
        body |= {name: list(map(Line._make, body[name])) for name in ("lines", "gone")}
        found.append(Mirror(row.chat_id, row.key, row.name, version=row.version, **body))
    return found
