"""The vectors of passages. They belong to a version, so every chat that holds it has them, under each model.

A message's `embedded_by` names the model for which upkeep has nothing left to do. Searching does not go by it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, bindparam, delete, insert, or_, select, update

from storykeeper.store import changes, passages
from storykeeper.store.database import Db
from storykeeper.store.passages import StoredPassage
from storykeeper.store.sharing import in_batches
from storykeeper.store.tables import lore_vectors, messages, vectors
from storykeeper.story.chats import StoredVector
from storykeeper.story.ranges import Range

_v, _m = vectors.c, messages.c
_OF_MESSAGES = messages.join(vectors, _v.version_id == _m.version_id)
_IN_RANGE = (
    select(_m.number, _v.start, _v.vector)
    .select_from(_OF_MESSAGES)
    .where(_m.chat_id == bindparam("chat"), _m.number.between(bindparam("first"), bindparam("last")))
    .where(_v.model == bindparam("model"), ~_m.forgotten)
    .order_by(_m.number.desc())
)
_OF_TEXTS = _v.fingerprint.in_(bindparam("texts", expanding=True)), _v.model == bindparam("model"), ~_v.stale
_KNOWN = select(_v.fingerprint).where(*_OF_TEXTS).distinct()
_REUSABLE = select(_v.fingerprint, _v.vector).where(*_OF_TEXTS)
_DROP_STALE = delete(vectors).where(
    _v.version_id == bindparam("version_id"), _v.model == bindparam("model"), _v.start == bindparam("start")
)

Waiting = dict[int, list[StoredPassage]]  # by message, the passages that lack a vector, if any do


class VectorPage(NamedTuple):
    """The vectors of some passages."""

    numbers: Sequence[int]
    """Of each passage's message."""
    starts: Sequence[int]
    """Where each passage starts."""
    vectors: Sequence[bytes]
    """Each passage's vector."""


def load(db: Db, chat_id: str, first: int, last: int, model: str | None) -> Iterator[VectorPage]:
    """Yield one model's vectors for the messages in a range that are not forgotten, newest first."""
    if model:
        asked = {"chat": chat_id, "first": first, "last": last, "model": model}
        for page in db.execute(_IN_RANGE, asked).partitions(500):
            yield VectorPage(*zip(*page, strict=True))


def of_chat(db: Db, chat_id: str, first: int = 1, last: int = changes.LAST_NUMBER) -> list[StoredVector]:
    """Return the vectors that a chat uses, in story order."""
    query = (
        select(_m.number, _v.fingerprint, _v.model, _v.vector)
        .select_from(_OF_MESSAGES)
        .where(_m.chat_id == chat_id, _m.number.between(first, last), ~_m.forgotten)
        .where(or_(_m.embedded_by == _v.model, _m.embedded_by == ""))
    )
    return [StoredVector(*row) for row in db.execute(query.order_by(_m.number, _v.start, _v.model))]


def waiting(db: Db, chat_id: str, model: str) -> Waiting:
    """Return the messages that upkeep has yet to finish for a model. The user's private notes never get a vector."""
    here = _m.chat_id == chat_id
    # Two ranges, because "not equal" cannot use the index.
    unfinished = or_(and_(here, _m.embedded_by < model), and_(here, _m.embedded_by > model))
    return _lacking(db, model, unfinished, ~_m.off_record, ~_m.forgotten)


def known(db: Db, model: str, fingerprints: Iterable[str]) -> set[str]:
    """Return those of some texts that already have a vector from a model, in any chat."""
    batches = in_batches(fingerprints)
    return {each for batch in batches for each in db.scalars(_KNOWN, {"texts": batch, "model": model})}


def known_lore(db: Db, model: str, fingerprints: Iterable[str]) -> dict[str, bytes]:
    """Return the vectors that any chat has from a model for some lorebook entries, by fingerprint."""
    if not (wanted := set(fingerprints)):
        return {}
    own = lore_vectors.c
    rows = db.execute(select(own.fingerprint, own.vector).where(own.model == model))
    return {text: vector for text, vector in rows if text in wanted}


def save(db: Db, chat_id: str, made: Sequence[StoredVector]) -> None:
    """Store vectors, except any whose passage has one already, or has changed or gone since it was read."""
    for model in dict.fromkeys(each.model for each in made):
        own = [each for each in made if each.model == model]
        by_text = {each.fingerprint: each.vector for each in own}
        for numbers in in_batches(sorted({each.number for each in own})):
            _fill(db, chat_id, model, _of_numbers(db, chat_id, model, numbers), by_text)


def reuse(db: Db, chat_id: str, model: str, numbers: Collection[int]) -> None:
    """Give a few messages the vectors that their passages' texts have anywhere in the store."""
    lacking = _of_numbers(db, chat_id, model, numbers)
    by_text: dict[str, bytes] = {}
    for batch in in_batches({each.fingerprint for own in lacking.values() for each in own}):
        by_text.update(db.execute(_REUSABLE, {"texts": batch, "model": model}).all())
    _fill(db, chat_id, model, lacking, by_text)


def outdate(db: Db, chat_id: str, model: str, span: Range) -> None:
    """Have a range embedded afresh. Until then its vectors are searched as before, but are given to no other text."""
    within = _m.chat_id == chat_id, _m.number.between(*span)
    texts = {each.fingerprint for own in passages.of_messages(db, *within).values() for each in own}
    for batch in in_batches(texts):
        db.execute(
            update(vectors).where(_v.fingerprint.in_(batch), _v.model == model, ~_v.stale).values(stale=True)
        )
    db.execute(update(messages).where(*within).values(embedded_by=""))


def _of_numbers(db: Db, chat_id: str, model: str, numbers: Collection[int]) -> Waiting:
    return _lacking(db, model, _m.chat_id == chat_id, _m.number.in_(numbers))


def _lacking(db: Db, model: str, *conditions: ColumnElement[bool]) -> Waiting:
    if not (every := passages.of_messages(db, *conditions)):
        return {}
    query = select(_m.number, _v.start).select_from(_OF_MESSAGES).where(_v.model == model, ~_v.stale)
    done = {(number, start) for number, start in db.execute(query.where(*conditions))}
    return {
        number: [each for each in own if (number, each.start) not in done] for number, own in every.items()
    }


def _fill(db: Db, chat_id: str, model: str, lacking: Waiting, by_text: Mapping[str, bytes]) -> None:
    """Give passages the vectors of their texts, and mark the messages that then lack none."""
    rows = [
        {"version_id": each.version_id, "model": model, "start": each.start, "stale": False}
        | {"fingerprint": each.fingerprint, "vector": by_text[each.fingerprint]}
        for own in lacking.values()
        for each in own
        if each.fingerprint in by_text
    ]
    if rows:
        db.execute(_DROP_STALE, rows)
        db.execute(insert(vectors), rows)
    finished = [number for number, own in lacking.items() if all(each.fingerprint in by_text for each in own)]
    db.execute(
        update(messages).where(_m.chat_id == chat_id, _m.number.in_(finished)).values(embedded_by=model)
    )
    for first, last in changes.joined((number, number) for number in lacking):
        changes.log(db, chat_id, first, last, affects_story=False)
