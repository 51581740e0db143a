"""State entries: the helper's updates with their vectors, its comparisons, and the user's choices."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Table, and_, delete, exists, insert, select, update

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.sharing import BODIES, store_bodies, take_out
from storykeeper.store.tables import bodies, state_choices, state_comparisons, state_updates, state_vectors
from storykeeper.story.state import Comparison, EntryChoice, StateUpdate, StoredState

_UPDATE, _COMPARISON, _CHOICE = TypeAdapter(StateUpdate), TypeAdapter(Comparison), TypeAdapter(EntryChoice)
_u, _v = state_updates.c, state_vectors.c
_UPDATES = select(_u.id, _u.body_id, bodies.c.body).join_from(state_updates, bodies)


@dataclass(frozen=True, slots=True)
class HeldState:
    """A chat's state in memory."""

    stored: StoredState = field(default_factory=StoredState)
    vectors: Mapping[str, bytes] = field(default_factory=dict)
    """By update, those of one embedding model: for each entry its own, and then its cues'."""

    def before(self, number: int, *, added_through: int) -> "HeldState":
        """Return what there was before a message, with the entries that the user added up to another."""
        return HeldState(self.stored.before(number, added_through=added_through), self.vectors)


def load(db: Db, chat_id: str) -> StoredState:
    """Return a chat's state."""
    return refreshed(db, chat_id, HeldState(), -1, None).stored


def refreshed(db: Db, chat_id: str, held: HeldState, revision: int, model: str | None) -> HeldState:
    """Return a chat's state, parsing only the updates written since the ones in hand were read."""
    here = _u.chat_id == chat_id
    query = _UPDATES.add_columns(_v.vectors).outerjoin(
        state_vectors, and_(_v.body_id == _u.body_id, _v.model == (model or ""))
    )
    newer = db.execute(query.where(here, _u.revision > revision)).all()
    updates = {each.id: each for each in held.stored.updates}
    updates |= {row.id: _UPDATE.validate_json(row.body) for row in newer}
    vectors = {**held.vectors, **{row.id: row.vectors for row in newer}}
    ids = db.scalars(select(_u.id).where(here).order_by(_u.number, _u.id)).all()
    stored = StoredState(
        [updates[each] for each in ids],
        [_COMPARISON.validate_json(body) for body in _bodies(db, state_comparisons, chat_id)],
        load_choices(db, chat_id),
    )
    return HeldState(stored, {each: vectors[each] for each in ids if vectors.get(each)})


def load_choices(db: Db, chat_id: str) -> list[EntryChoice]:
    """Return the entries that the user added to a chat, and what they decided about the others."""
    return [_CHOICE.validate_json(body) for body in _bodies(db, state_choices, chat_id)]


def _bodies(db: Db, table: Table, chat_id: str) -> list[str]:
    return list(db.scalars(select(table.c.body).where(table.c.chat_id == chat_id).order_by(table.c.id)))


def put_updates(db: Db, chat_id: str, *updates: StateUpdate) -> None:
    """Store updates. One that is word for word as some chat has it keeps its vectors."""
    if not updates:
        return
    held = _take_out(db, chat_id, [each.id for each in updates])
    revision = changes.log(db, chat_id, topic="state")
    body_ids = store_bodies(db, [_UPDATE.dump_json(each, exclude_defaults=True).decode() for each in updates])
    rows = [
        {"chat_id": chat_id, "id": each.id, "number": each.last, "revision": revision, "body_id": body_id}
        | {"uses_facts": bool(each.sources.facts), "has_entries": bool(each.entries)}
        for each, body_id in zip(updates, body_ids, strict=True)
    ]
    db.execute(insert(state_updates), rows)
    BODIES.release(db, held)


def remove_updates(db: Db, chat_id: str, ids: Collection[str]) -> int:
    """Erase updates, and return the chat's new revision."""
    BODIES.release(db, _take_out(db, chat_id, ids))
    return changes.log(db, chat_id, topic="state")


def _take_out(db: Db, chat_id: str, ids: Collection[str]) -> list[int]:
    return take_out(db, _u.body_id, _u.chat_id == chat_id, _u.id.in_(ids))


def unembedded(db: Db, chat_id: str, model: str) -> list[StateUpdate]:
    """Return the updates whose entries have no vectors from a model, newest first."""
    query = _UPDATES.where(_u.chat_id == chat_id, _u.has_entries, ~_is_embedded(model))
    return [_UPDATE.validate_json(row.body) for row in db.execute(query.order_by(_u.number.desc(), _u.id))]


def _is_embedded(model: str) -> ColumnElement[bool]:
    return exists().where(_v.body_id == _u.body_id, _v.model == model)


def put_vectors(db: Db, chat_id: str, model: str, made: Iterable[tuple[StateUpdate, bytes]]) -> None:
    """Store the vectors of updates for every chat that holds them, unless their entries have changed meanwhile."""
    body_ids = []
    for embedded, vectors in made:
        row = db.execute(
            _UPDATES.where(_u.chat_id == chat_id, _u.id == embedded.id, ~_is_embedded(model))
        ).first()
        if row and _UPDATE.validate_json(row.body).entries == embedded.entries:
            db.execute(insert(state_vectors), {"body_id": row.body_id, "model": model, "vectors": vectors})
            body_ids.append(row.body_id)
    holding = _u.body_id.in_(body_ids)
    for holder in db.scalars(select(_u.chat_id).where(holding).distinct()).all():
        revision = changes.log(db, holder, affects_story=False, topic="state")
        db.execute(update(state_updates).where(_u.chat_id == holder, holding).values(revision=revision))


def put_comparisons(db: Db, chat_id: str, *comparisons: Comparison) -> None:
    """Store what the helper found to replace what."""
    if comparisons:
        _remove(db, state_comparisons, chat_id, [each.id for each in comparisons])
    for each in comparisons:
        _insert(
            db, state_comparisons, chat_id, each.id, _COMPARISON.dump_json(each, exclude_defaults=True), {}
        )


def put_choices(db: Db, chat_id: str, *choices: EntryChoice) -> None:
    """Store the user's choices, each in place of any on the same entry."""
    if choices:
        remove_choices(db, chat_id, [each.id for each in choices])
    for each in choices:
        body = _CHOICE.dump_json(each, exclude_defaults=True)
        _insert(db, state_choices, chat_id, each.id, body, {"number": each.last})


def remove_choices(db: Db, chat_id: str, ids: Collection[str]) -> None:
    """Erase the user's choices on some entries."""
    _remove(db, state_choices, chat_id, ids)


def chats_using_facts(db: Db) -> list[str]:
    """Return the ids of the chats whose state was written with a fact."""
    return list(db.scalars(select(_u.chat_id).where(_u.uses_facts).distinct()))


def _remove(db: Db, table: Table, chat_id: str, ids: Collection[str]) -> int:
    db.execute(delete(table).where(table.c.chat_id == chat_id, table.c.id.in_(ids)))
    return changes.log(db, chat_id, topic="state")


def _insert(db: Db, table: Table, chat_id: str, row_id: str, body: bytes, more: Mapping[str, object]) -> None:
    db.execute(insert(table), {"chat_id": chat_id, "id": row_id, "body": body.decode(), **more})
