"""A chat's newest decisions."""

from pydantic import TypeAdapter
from sqlalchemy import delete, func, insert, select, update

from storykeeper.store import chats
from storykeeper.store.database import Db
from storykeeper.store.tables import decisions
from storykeeper.story.decisions import Decision

KEPT = 128
_DECISION = TypeAdapter(Decision)
_d = decisions.c


def add(db: Db, chat_id: str, decision: Decision) -> None:
    if chats.revision(db, chat_id) is None:
        return
    sequence = (db.scalar(select(func.max(_d.sequence)).where(_d.chat_id == chat_id)) or 0) + 1
    # What a reply asks for itself goes straight into its report.
    unreported = bool(decision.fallback) and decision.matter in ("visibility", "scene ends")
    row = {"unreported": unreported, "body": _DECISION.dump_json(decision).decode()}
    db.execute(insert(decisions), {"chat_id": chat_id, "sequence": sequence, **row})
    db.execute(delete(decisions).where(_d.chat_id == chat_id, _d.sequence <= sequence - KEPT))


def newest(db: Db, chat_id: str, limit: int = KEPT) -> list[Decision]:
    """The newest first."""
    query = select(_d.body).where(_d.chat_id == chat_id).order_by(_d.sequence.desc()).limit(limit)
    return [_DECISION.validate_json(body) for body in db.scalars(query)]


def take_unreported(db: Db, chat_id: str) -> list[Decision]:
    """The decisions that fell back and that no reply's report has told of yet."""
    query = update(decisions).where(_d.chat_id == chat_id, _d.unreported).values(unreported=False)
    return [
        _DECISION.validate_json(body) for _, body in sorted(db.execute(query.returning(_d.sequence, _d.body)))
    ]
