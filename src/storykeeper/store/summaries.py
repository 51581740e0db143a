"""Summaries, generated and hand-written, and the helper's drafts towards them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy import delete, func, insert, select, union_all

from storykeeper.store import changes, choices, presence
from storykeeper.store.database import Db
from storykeeper.store.sharing import BODIES, store_bodies, take_out
from storykeeper.store.tables import authored_summaries, bodies, drafts, facts, scene_ends, summaries
from storykeeper.story.choices import SceneChoice, chosen, overruled
from storykeeper.story.scene_layout import StoredSummaries
from storykeeper.story.summaries import SummaryRecord

_RECORD = TypeAdapter(SummaryRecord)
_g = summaries.c
_GENERATED = select(_g.chat_id, _g.id, _g.number, _g.revision, bodies.c.body).join_from(summaries, bodies)
_BOTH = union_all(_GENERATED, select(authored_summaries))
_s, _a, _d, _e = _BOTH.subquery().c, authored_summaries.c, drafts.c, scene_ends.c


def load(db: Db, chat_id: str) -> list[SummaryRecord]:
    """Return a chat's summaries, without the choices that apply to them."""
    query = select(_s.body).where(_s.chat_id == chat_id).order_by(_s.number, _s.id)
    return [_RECORD.validate_json(body) for body in db.scalars(query)]


def authored(db: Db, chat_id: str, reaching: int) -> list[SummaryRecord]:
    """Return a chat's hand-written summaries that reach this message or a later one."""
    query = select(_a.body).where(_a.chat_id == chat_id, _a.number >= reaching)
    return [_RECORD.validate_json(body) for body in db.scalars(query)]


def caught_up(db: Db, chat_id: str, held: Iterable[SummaryRecord], revision: int) -> list[SummaryRecord]:
    """Return a chat's summaries, parsing only those written since the ones in hand were read."""
    newer = db.execute(select(_s.id, _s.body).where(_s.chat_id == chat_id, _s.revision > revision))
    known = {each.id: each for each in held} | {row.id: _RECORD.validate_json(row.body) for row in newer}
    ids = db.scalars(select(_s.id).where(_s.chat_id == chat_id).order_by(_s.number, _s.id))
    return [known[each] for each in ids]


def refreshed(db: Db, chat_id: str, held: Iterable[SummaryRecord], revision: int) -> StoredSummaries:
    """Return the same as `caught_up`, with the chat's choices and marks."""
    joins = db.scalars(select(_e.number).where(_e.chat_id == chat_id, _e.by == "undone")).all()
    return StoredSummaries(
        caught_up(db, chat_id, held, revision),
        choices.load(db, chat_id),
        joins,
        marks=presence.load(db, chat_id),
    )


def one(db: Db, chat_id: str, summary_id: str) -> SummaryRecord | None:
    body = db.scalar(select(_s.body).where(_s.chat_id == chat_id, _s.id == summary_id))
    return _RECORD.validate_json(body) if body else None


def facts_stored(db: Db) -> int:
    return db.execute(select(func.count()).select_from(facts)).scalar_one()


def chats_using_facts(db: Db) -> list[str]:
    return list(db.scalars(select(summaries.c.chat_id).where(summaries.c.uses_facts).distinct()))


def put(db: Db, chat_id: str, *records: SummaryRecord) -> None:
    """Store summaries. Nothing takes the place of a hand-written one but another, unless it is removed first."""
    written = set(
        db.scalars(select(_a.id).where(_a.chat_id == chat_id, _a.id.in_([each.id for each in records])))
    )
    if not (wanted := [each for each in records if each.authored or each.id not in written]):
        return
    held = _take_out(db, chat_id, [record.id for record in wanted])
    revision = changes.log(db, chat_id, topic="summaries")

    def row(record: SummaryRecord, **more: object) -> dict[str, object]:
        number = 0 if record.until else record.last
        return {"chat_id": chat_id, "id": record.id, "number": number, "revision": revision, **more}

    if by_hand := [each for each in wanted if each.authored]:
        db.execute(insert(authored_summaries), [row(each, body=_body(each)) for each in by_hand])
    if generated := [each for each in wanted if not each.authored]:
        rows = [
            row(each, body_id=body_id, uses_facts=any(part.facts for part in each.parts))
            for each, body_id in zip(generated, store_bodies(db, list(map(_body, generated))), strict=True)
        ]
        db.execute(insert(summaries), rows)
    BODIES.release(db, held)


def _body(record: SummaryRecord) -> str:
    return _RECORD.dump_json(_without_choices(record), exclude_defaults=True).decode()


def _without_choices(record: SummaryRecord) -> SummaryRecord:
    return replace(record, present=None, enabled=True, deleted=False) if record.rules.of_a_scene else record


def remove(db: Db, chat_id: str, ids: Collection[str]) -> int:
    BODIES.release(db, _take_out(db, chat_id, ids))
    return changes.log(db, chat_id, topic="summaries")


def _take_out(db: Db, chat_id: str, ids: Collection[str]) -> list[int]:
    """Delete summaries and their drafts, and return the bodies to release."""
    db.execute(delete(authored_summaries).where(_a.chat_id == chat_id, _a.id.in_(ids)))
    db.execute(delete(drafts).where(_d.chat_id == chat_id, _d.summary_id.in_(ids)))
    return take_out(db, _g.body_id, _g.chat_id == chat_id, _g.id.in_(ids))


def choose(db: Db, chat_id: str, new: Sequence[SceneChoice], *, overruling: bool = True) -> None:
    """Store choices, over the earlier ones or only where there are none, and erase what they delete."""
    if not new:
        return
    earlier = choices.load(db, chat_id)
    now = overruled(earlier, new) if overruling else overruled(new, earlier)
    choices.replace_all(db, chat_id, now)
    deleted = {who: chosen(now, "deleted", who) for who in {c.character for c in new if c.kind == "deleted"}}
    gone = [
        record.id
        for record in (load(db, chat_id) if deleted else ())
        if record.rules.of_a_scene and not record.authored
        if any(part.tells_of(deleted.get(record.character, ())) for part in record.parts)
    ]
    remove(db, chat_id, gone)


def drafts_for(db: Db, chat_id: str, summary_id: str) -> Mapping[str, str]:
    rows = db.execute(select(_d.request, _d.text).where(_d.chat_id == chat_id, _d.summary_id == summary_id))
    return {row.request: row.text for row in rows}


def add_draft(db: Db, chat_id: str, summary_id: str, request: str, text: str) -> None:
    db.execute(
        insert(drafts), {"chat_id": chat_id, "summary_id": summary_id, "request": request, "text": text}
    )


def remove_drafts(db: Db, chat_id: str) -> None:
    db.execute(delete(drafts).where(_d.chat_id == chat_id))
