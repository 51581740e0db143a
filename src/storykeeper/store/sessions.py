"""The browsers that are signed in, which the operator's store lists."""

from dataclasses import dataclass

from sqlalchemy import delete, insert, select

from storykeeper.store.database import Db
from storykeeper.store.tables import sessions, tokens


@dataclass(frozen=True, slots=True)
class Holder:
    """Whose a session is. Exactly one of the two is set."""

    account_id: str | None
    operator_proof: str | None


def add(db: Db, digest: str, token_digest: str | None, operator_proof: str | None, expires_at: float) -> None:
    row = {"token_digest": token_digest, "operator_proof": operator_proof, "expires_at": expires_at}
    db.execute(insert(sessions), {"digest": digest, **row})


def holder(db: Db, digest: str, now: float) -> Holder | None:
    """Find the holder of a session that has not expired."""
    found = db.execute(
        select(tokens.c.account_id, sessions.c.operator_proof)
        .select_from(sessions.outerjoin(tokens))
        .where(sessions.c.digest == digest, sessions.c.expires_at > now)
    ).first()
    return Holder(*found) if found else None


def remove(db: Db, digest: str) -> None:
    db.execute(delete(sessions).where(sessions.c.digest == digest))


def remove_expired(db: Db, now: float) -> None:
    db.execute(delete(sessions).where(sessions.c.expires_at <= now))


def keep_newest(db: Db, token_digest: str | None, count: int) -> None:
    """Remove all but the newest sessions of an account's token, or with `None`, of the operator."""
    own = sessions.c.token_digest == token_digest
    newest = select(sessions.c.digest).where(own).order_by(sessions.c.expires_at.desc()).limit(count)
    db.execute(delete(sessions).where(own, sessions.c.digest.not_in(newest)))
