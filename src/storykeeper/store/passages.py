"""The searchable pieces of each message's active version: their terms and their vectors."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import and_, bindparam, case, delete, insert, literal_column, or_, select, update

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.tables import messages, passages
from storykeeper.story.chats import MessageRecord, StoredVector
from storykeeper.story.passages import OUTDATED
from storykeeper.story.passages import passages as split
from storykeeper.story.story_text import story_text_of
from storykeeper.story.text import fingerprint

_p = passages.c
_IN_RANGE = (
    select(
        _p.number, _p.start, _p.end, _p.traits, _p.terms, case((_p.model == bindparam("model"), _p.vector))
    )
    .where(_p.chat_id == bindparam("chat"), _p.number.between(bindparam("first"), bindparam("last")))
    .order_by(_p.number, _p.start)
)
_HERE, _MODEL = _p.chat_id == bindparam("chat"), bindparam("model", type_=_p.model.type)
_UNEMBEDDED = (
    select(_p.number, _p.start, _p.end, _p.fingerprint)
    .join_from(passages, messages)
    # Two ranges, because "not equal" cannot use the index.
    .where(or_(and_(_HERE, _p.model < _MODEL), and_(_HERE, _p.model > _MODEL)), ~messages.c.off_record)
)
_OUTDATED = (
    select(_p.number)
    .distinct()
    .where(_HERE, _p.traits == literal_column(str(OUTDATED)))  # a parameter would keep SQLite from its index
    .order_by(_p.number.desc())
    .limit(bindparam("most"))
)

# Its message's number, its start and end, its traits, its terms as little-endian 32-bit hashes, its vector.
PassageRow = tuple[int, int, int, int, bytes, bytes | None]


class Unembedded(NamedTuple):
    number: int
    start: int
    end: int
    fingerprint: str


def rows_of(chat_id: str, message: MessageRecord) -> Iterator[dict[str, Any]]:
    text = "" if message.forgotten else story_text_of(message.versions[message.active], message.role)
    for span in split(text):
        piece = text[span.start : span.end]
        yield {
            "chat_id": chat_id,
            "number": message.number,
            "start": span.start,
            "end": span.end,
            "fingerprint": fingerprint(piece),
            "traits": span.traits,
            "terms": struct.pack(f"<{len(span.terms)}I", *span.terms),
            "model": "",
            "vector": None,
        }


def add(db: Db, chat_id: str, new: Sequence[MessageRecord]) -> None:
    if rows := [row for message in new for row in rows_of(chat_id, message)]:
        db.execute(insert(passages), rows)


def remove(db: Db, chat_id: str, first: int, last: int) -> None:
    db.execute(delete(passages).where(_p.chat_id == chat_id, _p.number.between(first, last)))


def refresh(db: Db, chat_id: str, message: MessageRecord) -> None:
    """Index a message as it now stands, keeping the vectors of passages that did not change."""
    kept = vectors(db, chat_id, message.number, message.number)
    remove(db, chat_id, message.number, message.number)
    add(db, chat_id, [message])
    _write_vectors(db, chat_id, kept)


def load(db: Db, chat_id: str, first: int, last: int, model: str | None) -> Sequence[PassageRow]:
    """Passages in story order, with their vectors only where this model made them."""
    rows = db.execute(_IN_RANGE, {"chat": chat_id, "first": first, "last": last, "model": model})
    # Plain tuples, a page at a time, as in `messages.stretch`.
    return [tuple(row) for page in rows.partitions(200) for row in page]


def unembedded(db: Db, chat_id: str, model: str) -> list[Unembedded]:
    """Passages with no vector from this model, newest first. The user's private notes never get one."""
    rows = db.execute(_UNEMBEDDED, {"chat": chat_id, "model": model})
    return sorted((Unembedded(*row) for row in rows), reverse=True)


def outdated(db: Db, chat_id: str, most: int) -> list[int]:
    """The numbers of the newest messages that were indexed by an earlier release's rules."""
    return list(db.scalars(_OUTDATED, {"chat": chat_id, "most": most}))


def vectors(db: Db, chat_id: str, first: int = 1, last: int = changes.LAST_NUMBER) -> list[StoredVector]:
    query = select(_p.number, _p.fingerprint, _p.model, _p.vector)
    rows = db.execute(
        query.where(_p.chat_id == chat_id, _p.number.between(first, last), _p.vector.is_not(None)).order_by(
            _p.number, _p.start
        )
    )
    return [StoredVector(*row) for row in rows]


def save_vectors(db: Db, chat_id: str, made: Sequence[StoredVector], *, replacing: bool = True) -> None:
    """Store vectors, except any whose passage has changed or gone since it was read."""
    _write_vectors(db, chat_id, made, replacing=replacing)
    for first, last in changes.joined((vector.number, vector.number) for vector in made):
        changes.log(db, chat_id, first, last, affects_story=False)


def _write_vectors(db: Db, chat_id: str, made: Sequence[StoredVector], *, replacing: bool = True) -> None:
    if not made:
        return
    same_text = and_(_p.chat_id == chat_id, _p.number == bindparam("n"), _p.fingerprint == bindparam("f"))
    rows = [{"n": v.number, "f": v.fingerprint, "model": v.model, "vector": v.vector} for v in made]
    db.execute(update(passages).where(same_text if replacing else and_(same_text, _p.vector.is_(None))), rows)
