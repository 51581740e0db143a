"""Small named values: the keeper's options and its connections."""

from typing import Any

from sqlalchemy import delete, insert, select

from storykeeper.store import tables
from storykeeper.store.database import Db

_OPTIONS = select(tables.options)
_CONNECTIONS = select(tables.connections).order_by(tables.connections.c.name)


def options(db: Db) -> dict[str, Any]:
    return {row.name: row.value for row in db.execute(_OPTIONS)}


def set_option(db: Db, name: str, value: Any) -> None:
    db.execute(delete(tables.options).where(tables.options.c.name == name))
    if value is not None:
        db.execute(insert(tables.options), {"name": name, "value": value})


def remove_options(db: Db, prefix: str) -> None:
    """Remove every option whose name begins with `prefix`."""
    for name in options(db):
        if name.startswith(prefix):
            set_option(db, name, None)


def connections(db: Db) -> dict[str, dict[str, Any]]:
    return {row.name: row.details for row in db.execute(_CONNECTIONS)}


def set_connection(db: Db, name: str, details: dict[str, Any] | None) -> None:
    db.execute(delete(tables.connections).where(tables.connections.c.name == name))
    if details is not None:
        db.execute(insert(tables.connections), {"name": name, "details": details})
