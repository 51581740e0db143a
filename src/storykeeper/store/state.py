"""State entries: the helper's updates with their vectors, its comparisons, and the user's choices."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import Table, case, delete, insert, select, update

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.tables import state_choices, state_comparisons, state_updates
from storykeeper.story.state import Comparison, EntryChoice, StateUpdate, StoredState

_UPDATE, _COMPARISON, _CHOICE = TypeAdapter(StateUpdate), TypeAdapter(Comparison), TypeAdapter(EntryChoice)
_u = state_updates.c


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
    query = select(_u.id, _u.body, case((_u.model == (model or ""), _u.vectors)).label("vectors"))
    newer = db.execute(query.where(here, _u.revision > revision)).all()
    updates = {each.id: each for each in held.stored.updates}
    updates |= {row.id: _UPDATE.validate_json(row.body) for row in newer}
    vectors = {**held.vectors, **{row.id: row.vectors for row in newer}}
    ids = db.scalars(select(_u.id).where(here).order_by(_u.number, _u.id)).all()

    def bodies(table: Table) -> list[str]:
        return list(db.scalars(select(table.c.body).where(table.c.chat_id == chat_id).order_by(table.c.id)))

    stored = StoredState(
        [updates[each] for each in ids],
        [_COMPARISON.validate_json(body) for body in bodies(state_comparisons)],
        [_CHOICE.validate_json(body) for body in bodies(state_choices)],
    )
    return HeldState(stored, {each: vectors[each] for each in ids if vectors.get(each)})


def put_updates(db: Db, chat_id: str, *updates: StateUpdate) -> None:
    """Store updates, with no vectors yet."""
    revision = remove_updates(db, chat_id, [each.id for each in updates]) if updates else 0
    for each in updates:
        row: dict[str, object] = {
            "number": each.last,
            "uses_facts": bool(each.sources.facts),
            "revision": revision,
        }
        row |= {"model": "" if each.entries else None}
        _insert(db, state_updates, chat_id, each.id, _UPDATE.dump_json(each, exclude_defaults=True), row)


def remove_updates(db: Db, chat_id: str, ids: Collection[str]) -> int:
    """Erase updates, and return the chat's new revision."""
    return _remove(db, state_updates, chat_id, ids)


def unembedded(db: Db, chat_id: str, model: str) -> list[StateUpdate]:
    """Return the updates whose entries have no vectors from a model, newest first."""
    query = select(_u.body).where(_u.chat_id == chat_id, _u.model != model).order_by(_u.number.desc(), _u.id)
    return [_UPDATE.validate_json(body) for body in db.scalars(query)]


def put_vectors(db: Db, chat_id: str, model: str, made: Mapping[str, bytes]) -> None:
    """Store the vectors of updates, by their ids."""
    revision = changes.log(db, chat_id, affects_story=False, topic="state")
    for update_id, vectors in made.items():
        row = update(state_updates).where(_u.chat_id == chat_id, _u.id == update_id)
        db.execute(row.values(model=model, vectors=vectors, revision=revision))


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
