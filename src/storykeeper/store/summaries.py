"""Summaries, and the helper's drafts towards them."""

from collections.abc import Collection, Iterable, Mapping

from pydantic import TypeAdapter
from sqlalchemy import delete, func, insert, select

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.tables import drafts, facts, summaries
from storykeeper.story.summaries import SummaryRecord

_RECORD = TypeAdapter(SummaryRecord)
_s, _d = summaries.c, drafts.c


def load(db: Db, chat_id: str, *, reaching: int = 0) -> list[SummaryRecord]:
    """A chat's summaries, or only those that reach this message or a later one."""
    query = select(_s.body).where(_s.chat_id == chat_id, _s.number >= reaching).order_by(_s.number, _s.id)
    return [_RECORD.validate_json(body) for body in db.scalars(query)]


def refreshed(db: Db, chat_id: str, held: Iterable[SummaryRecord], revision: int) -> list[SummaryRecord]:
    """A chat's summaries, parsing only those written since the ones in hand were read."""
    newer = db.execute(select(_s.id, _s.body).where(_s.chat_id == chat_id, _s.revision > revision))
    known = {each.id: each for each in held} | {row.id: _RECORD.validate_json(row.body) for row in newer}
    return [
        known[each]
        for each in db.scalars(select(_s.id).where(_s.chat_id == chat_id).order_by(_s.number, _s.id))
    ]


def one(db: Db, chat_id: str, summary_id: str) -> SummaryRecord | None:
    body = db.scalar(select(_s.body).where(_s.chat_id == chat_id, _s.id == summary_id))
    return _RECORD.validate_json(body) if body else None


def facts_stored(db: Db) -> int:
    return db.execute(select(func.count()).select_from(facts)).scalar_one()


def chats_using_facts(db: Db) -> list[str]:
    return list(db.scalars(select(_s.chat_id).where(_s.uses_facts).distinct()))


def put(db: Db, chat_id: str, *records: SummaryRecord) -> None:
    if not records:
        return
    revision = remove(db, chat_id, [record.id for record in records])
    rows = [
        {
            "chat_id": chat_id,
            "id": record.id,
            "number": 0 if record.until else record.last,
            "uses_facts": any(part.facts for part in record.parts),
            "revision": revision,
            "body": _RECORD.dump_json(record, exclude_defaults=True).decode(),
        }
        for record in records
    ]
    db.execute(insert(summaries), rows)


def remove(db: Db, chat_id: str, ids: Collection[str]) -> int:
    db.execute(delete(summaries).where(_s.chat_id == chat_id, _s.id.in_(ids)))
    db.execute(delete(drafts).where(_d.chat_id == chat_id, _d.summary_id.in_(ids)))
    return changes.log(db, chat_id, topic="summaries")


def drafts_for(db: Db, chat_id: str, summary_id: str) -> Mapping[str, str]:
    rows = db.execute(select(_d.request, _d.text).where(_d.chat_id == chat_id, _d.summary_id == summary_id))
    return {row.request: row.text for row in rows}


def add_draft(db: Db, chat_id: str, summary_id: str, request: str, text: str) -> None:
    db.execute(
        insert(drafts), {"chat_id": chat_id, "summary_id": summary_id, "request": request, "text": text}
    )


def remove_drafts(db: Db, chat_id: str) -> None:
    db.execute(delete(drafts).where(_d.chat_id == chat_id))
