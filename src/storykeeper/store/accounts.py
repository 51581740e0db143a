"""The accounts of a shared server and their tokens, which the operator's store lists."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import delete, insert, select

from storykeeper.store.database import Db
from storykeeper.store.tables import accounts, tokens


@dataclass(frozen=True, slots=True)
class Token:
    """One way in to an account."""

    id: str
    """Names the token, to revoke it by. It is no secret."""
    label: str
    """What it is for."""
    created_at: datetime
    """When it was made."""


@dataclass(frozen=True, slots=True)
class Account:
    """A user of a shared server."""

    id: str
    """Names its store."""
    name: str
    """What the operator calls it."""
    tokens: tuple[Token, ...]
    """Its tokens, oldest first."""


def ids(db: Db) -> list[str]:
    return list(db.scalars(select(accounts.c.id).order_by(accounts.c.name)))


def every(db: Db) -> list[Account]:
    held: dict[str, list[Token]] = {}
    for row in db.execute(select(tokens).order_by(tokens.c.created_at)):
        token = Token(row.id, row.label, datetime.fromtimestamp(row.created_at, UTC))
        held.setdefault(row.account_id, []).append(token)
    rows = db.execute(select(accounts).order_by(accounts.c.name))
    return [Account(row.id, row.name, tuple(held.get(row.id, ()))) for row in rows]


def any_exist(db: Db) -> bool:
    return db.scalar(select(accounts.c.id).limit(1)) is not None


def exists(db: Db, account_id: str) -> bool:
    return db.scalar(select(accounts.c.id).where(accounts.c.id == account_id)) is not None


def named(db: Db, name: str) -> str | None:
    found: str | None = db.scalar(select(accounts.c.id).where(accounts.c.name == name))
    return found


def add(db: Db, account_id: str, name: str) -> None:
    db.execute(insert(accounts), {"id": account_id, "name": name})


def remove(db: Db, account_id: str) -> None:
    db.execute(delete(accounts).where(accounts.c.id == account_id))


def holder(db: Db, digest: str) -> str | None:
    found: str | None = db.scalar(select(tokens.c.account_id).where(tokens.c.digest == digest))
    return found


def add_token(db: Db, account_id: str, token: Token, digest: str) -> None:
    row = {"id": token.id, "label": token.label, "created_at": token.created_at.timestamp()}
    db.execute(insert(tokens), {"account_id": account_id, "digest": digest, **row})


def remove_tokens(db: Db, account_id: str, token_id: str | None = None) -> int:
    """One of an account's tokens, or all. Return how many went."""
    which = delete(tokens).where(tokens.c.account_id == account_id)
    return db.execute(which if token_id is None else which.where(tokens.c.id == token_id)).rowcount
