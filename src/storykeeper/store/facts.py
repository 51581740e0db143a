"""Facts, the ends of scenes and arcs, and which messages the helper has read for corrections."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, delete, func, insert, or_, select, update

from storykeeper.store import changes, scenes
from storykeeper.store.audiences import dump_audience, load_audience
from storykeeper.store.database import Db
from storykeeper.store.tables import breaks, characters, facts, messages, unspotted, versions
from storykeeper.story.facts import Break, Fact, FactKind, Scope
from storykeeper.story.ids import new_id

_f, _m, _v = facts.c, messages.c, versions.c
_PLAIN = [field.name for field in fields(Fact) if field.name in facts.c]
_CROSSES_STORIES = _f.scope.in_([scope for scope in Scope if scope.crosses_stories])
_WITH_SOURCE = (
    select(facts, characters.c.name.label("current_name"), _v.text.label("source_text"))
    .add_columns(_m.audience.label("source_audience"), _m.speaker_id.label("source_speaker"))
    .outerjoin_from(facts, characters, characters.c.id == _f.subject_id)
    .outerjoin(messages, and_(_m.chat_id == _f.chat_id, _m.number == _f.number, _f.wording != ""))
    .outerjoin(versions, and_(_v.chat_id == _m.chat_id, _v.number == _m.number, _v.position == _m.active))
    .order_by(_f.row)
)


def _fact(row: Row[*tuple[Any, ...]]) -> Fact:
    sourced = row.source_speaker is not None  # then who knows it follows the message
    values: dict[str, Any] = {name: getattr(row, name) for name in _PLAIN} | {
        "kind": FactKind(row.kind),
        "scope": Scope(row.scope),
        "subject": row.current_name or row.subject,
        "at": datetime.fromtimestamp(row.at, UTC),
        "chat": row.chat_id,
        "candidates": tuple(row.candidates),
        "speaker_id": row.source_speaker if sourced else row.speaker_id,
        "audience": load_audience(row.source_audience if sourced else row.audience),
    }
    if row.wording.startswith("/"):  # a command is kept from the model, but what it says is not
        values["audience"] = replace(values["audience"], off_record=False)
    return Fact(**values)


def _values(fact: Fact) -> dict[str, Any]:
    stored = {"chat_id": fact.chat, "at": fact.at.timestamp(), "audience": dump_audience(fact.audience)}
    return {name: getattr(fact, name) for name in _PLAIN} | stored


def _matching(db: Db, *conditions: ColumnElement[bool], sources_intact: bool = False) -> list[Fact]:
    rows = db.execute(_WITH_SOURCE.where(*conditions))
    return [_fact(r) for r in rows if not sources_intact or r.by_hand or r.wording in (r.source_text or "")]


def _of_story(chat_ids: Sequence[str], cast_ids: Sequence[str]) -> ColumnElement[bool]:
    from_elsewhere = and_(_CROSSES_STORIES, _f.state != "unclear", _f.state != "offered")
    return or_(
        _f.chat_id.in_(chat_ids),
        and_(from_elsewhere, or_(_f.subject_id.is_(None), _f.subject_id.in_(cast_ids))),
    )


def of_story(db: Db, chat_ids: Sequence[str], cast_ids: Sequence[str]) -> list[Fact]:
    """What was said in these chats, or anywhere about this cast, except where the words were edited away."""
    return _matching(db, _of_story(chat_ids, cast_ids), sources_intact=True)


def of_chat(db: Db, chat_id: str, number: int | None = None) -> list[Fact]:
    return _matching(db, _f.chat_id == chat_id, *([] if number is None else [_f.number == number]))


def exists(db: Db, fact_id: str) -> bool:
    return db.scalar(select(_f.id).where(_f.id == fact_id).limit(1)) is not None


def add(db: Db, new: Sequence[Fact]) -> None:
    if new:
        db.execute(insert(facts), [_values(fact) for fact in new])


def save(db: Db, fact: Fact) -> None:
    """Store a fact's new state. Copies of it in branches keep their own source, if it still reaches them."""
    if not fact.scope.crosses_stories:
        db.execute(delete(facts).where(_f.id == fact.id, _f.chat_id.is_distinct_from(fact.chat)))
    values = _values(fact)
    shared = {name: values[name] for name in values.keys() - {"chat_id", "number", "speaker_id", "audience"}}
    db.execute(update(facts).where(_f.id == fact.id).values(shared))


def remove(db: Db, fact_id: str) -> None:
    db.execute(delete(facts).where(_f.id == fact_id))


def release(db: Db, chat_id: str, number: int) -> None:
    """Before a message is erased: its facts go with it, but those edited by hand stay without its words."""
    for fact in of_chat(db, chat_id, number):
        this = and_(_f.id == fact.id, _f.chat_id == chat_id)
        if fact.by_hand:
            db.execute(update(facts).where(this).values(_values(replace(fact, wording=""))))
        else:
            db.execute(delete(facts).where(this))


def drop_unworded(db: Db, chat_id: str, number: int, texts: Sequence[str]) -> None:
    """Erase the facts whose words are in none of a message's remaining versions."""
    for fact in of_chat(db, chat_id, number):
        if not fact.by_hand and not any(fact.wording in text for text in texts):
            db.execute(delete(facts).where(_f.id == fact.id, _f.chat_id == chat_id))


def detach(db: Db, chat_id: str, *, keep: bool) -> None:
    """Before a chat is erased: what was said for other stories too stays, or goes from them all."""
    for fact in _matching(
        db, _f.chat_id == chat_id, _CROSSES_STORIES, _f.state == "saved", sources_intact=True
    ):
        if keep:
            kept = replace(fact, chat=None, number=0, by_hand=True, wording="")
            db.execute(update(facts).where(_f.id == fact.id, _f.chat_id == chat_id).values(_values(kept)))
        else:
            remove(db, fact.id)


def copy(db: Db, source_id: str, target_id: str, *, through: int) -> None:
    """A branch's story facts are its own. A character's fact is the same fact, with one more source."""
    held = _matching(db, _f.chat_id == source_id, _f.number <= through)
    shared = {fact.id for fact in held if fact.scope.crosses_stories and fact.state in ("saved", "undone")}
    add(db, [replace(fact, chat=target_id, id=fact.id if fact.id in shared else new_id()) for fact in held])


def reassign(db: Db, old_id: str, new_id: str) -> None:
    """After two characters are merged, nobody can say which one's profile came first."""
    db.execute(update(facts).where(_f.subject_id == old_id, _CROSSES_STORIES).values(batch=old_id))
    db.execute(
        update(facts).where(_f.subject_id == new_id, _CROSSES_STORIES, _f.batch == "").values(batch=new_id)
    )
    db.execute(update(facts).where(_f.subject_id == old_id).values(subject_id=new_id))
    db.execute(update(facts).where(_f.speaker_id == old_id).values(speaker_id=new_id))
    db.execute(update(facts).values(audience=func.replace(_f.audience, f'"{old_id}"', f'"{new_id}"')))


def breaks_of(db: Db, chat_ids: Sequence[str]) -> list[Break]:
    rows = db.execute(
        select(breaks).where(breaks.c.chat_id.in_(chat_ids)).order_by(breaks.c.number, breaks.c.at)
    )
    # Of the many ends of scenes, only the first two after a scene's fact can be what ends it.
    said = db.execute(
        select(_f.chat_id, _f.number).where(_f.chat_id.in_(chat_ids), _f.scope == Scope.SCENE).distinct()
    )
    return [
        *(
            Break(r.chat_id, r.number, datetime.fromtimestamp(r.at, UTC), Scope(r.scope), r.name)
            for r in rows
        ),
        *(
            Break(chat, end.number, end.at, Scope.SCENE)
            for chat, number in said.all()
            for end in scenes.next_ends(db, chat, number)
        ),
    ]


def put_break(db: Db, end: Break) -> None:
    remove_break(db, end.chat, end.number, end.scope)
    row = {
        "chat_id": end.chat,
        "number": end.number,
        "scope": end.scope,
        "at": end.at.timestamp(),
        "name": end.name,
    }
    db.execute(insert(breaks), row)


def remove_break(db: Db, chat_id: str, number: int, scope: Scope) -> None:
    db.execute(
        delete(breaks).where(breaks.c.chat_id == chat_id, breaks.c.number == number, breaks.c.scope == scope)
    )
    changes.log(db, chat_id)


def set_unspotted(db: Db, chat_id: str, number: int, waiting: bool) -> None:
    db.execute(delete(unspotted).where(unspotted.c.chat_id == chat_id, unspotted.c.number == number))
    if waiting:
        db.execute(insert(unspotted), {"chat_id": chat_id, "number": number})


def unspotted_numbers(db: Db, chat_id: str) -> list[int]:
    return list(
        db.scalars(
            select(unspotted.c.number).where(unspotted.c.chat_id == chat_id).order_by(unspotted.c.number)
        )
    )
