"""The searchable pieces of a version and their terms, packed in one row. It is cut when it is first active."""

import struct
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, bindparam, delete, insert, select

from storykeeper.store.database import Db
from storykeeper.store.faults import Damaged
from storykeeper.store.sharing import in_batches
from storykeeper.store.tables import messages, passages, vectors
from storykeeper.story.chats import MessageRecord
from storykeeper.story.passages import passages as split
from storykeeper.story.story_text import story_text_of
from storykeeper.story.text import fingerprint

# One passage in the column `spans`. Its length is the count of its terms.
_SPAN = struct.Struct("<IIIH")
_SPANS = np.dtype([("start", "<u4"), ("end", "<u4"), ("length", "<u4"), ("traits", "<u2")])

_p, _m = passages.c, messages.c
_OF_MESSAGES = messages.join(passages, _p.version_id == _m.version_id)
_IN_RANGE = (
    select(_m.number, _p.spans, _p.terms)
    .select_from(_OF_MESSAGES)
    .where(_m.chat_id == bindparam("chat"), _m.number.between(bindparam("first"), bindparam("last")))
    .where(~_m.forgotten)
    .order_by(_m.number)
)


class PackedPassages(NamedTuple):
    """The passages of some messages, in story order."""

    numbers: NDArray[np.int64]
    """Of each passage's message."""
    spans: NDArray[Any]
    """Each passage's `start`, `end`, `traits` and `length`, which is the count of its terms."""
    terms: NDArray[np.uint32]
    """The hashes of every passage's terms, one passage after another."""


Cuts = Mapping[int, Mapping[str, Any]]  # by message number, what `cut` returned before a write began


class StoredPassage(NamedTuple):
    """Where a passage is, and what it says."""

    number: int
    start: int
    end: int
    fingerprint: str
    version_id: int


def cut(message: MessageRecord) -> dict[str, Any]:
    """Return the row for a message's active version, without its id."""
    text = story_text_of(message.versions[message.active], message.role)
    found = list(split(text))
    terms = [term for each in found for term in each.terms]
    return {
        "outdated": False,
        "spans": b"".join(_SPAN.pack(each.start, each.end, len(each.terms), each.traits) for each in found),
        "terms": struct.pack(f"<{len(terms)}I", *terms),
        "fingerprints": " ".join(fingerprint(text[each.start : each.end]) for each in found),
    }


def add(db: Db, new: Mapping[int, MessageRecord], ready: Cuts | None = None) -> None:
    """Index versions that have just been stored. Each id comes with a message in which it is active."""
    if rows := [{"version_id": id_, **(ready[m.number] if ready else cut(m))} for id_, m in new.items()]:
        db.execute(insert(passages), rows)


def update(db: Db, active: Mapping[int, MessageRecord]) -> None:
    """Index those of these versions that today's rules have not cut, keeping the vectors that still fit."""
    for batch in in_batches(active):
        done = set(db.scalars(select(_p.version_id).where(_p.version_id.in_(batch), ~_p.outdated)))
        if rows := [{"version_id": id_, **cut(active[id_])} for id_ in batch if id_ not in done]:
            db.execute(delete(passages).where(_p.version_id.in_([row["version_id"] for row in rows])))
            db.execute(insert(passages), rows)
            _move_vectors(db, rows)


def _move_vectors(db: Db, rows: Iterable[Mapping[str, Any]]) -> None:
    """Give the vectors of versions that were cut again to the passages that now have their text."""
    starts: dict[int, dict[str, list[int]]] = {}
    for row in rows:
        own = starts[row["version_id"]] = {}
        for start, _, text in _unpacked(row["spans"], row["fingerprints"]):
            own.setdefault(text, []).append(start)
    old = db.execute(delete(vectors).where(vectors.c.version_id.in_(starts)).returning(vectors)).all()
    moved = {
        (row.version_id, row.model, start): row._asdict() | {"start": start}
        for row in old
        for start in starts[row.version_id].get(row.fingerprint, ())
    }
    if moved:
        db.execute(insert(vectors), list(moved.values()))


def load(db: Db, chat_id: str, first: int, last: int) -> PackedPassages:
    """Return the passages of the messages in a range that are not forgotten."""
    numbers, sizes, spans, terms = list[int](), list[int](), bytearray(), bytearray()
    for page in db.execute(_IN_RANGE, {"chat": chat_id, "first": first, "last": last}).partitions(200):
        own_numbers, own_spans, own_terms = zip(*page, strict=True)
        numbers += own_numbers
        sizes += map(len, own_spans)
        spans += b"".join(own_spans)
        terms += b"".join(own_terms)
    counts, left_over = np.divmod(np.array(sizes, np.int64), _SPAN.size)
    if left_over.any() or (unpacked := np.frombuffer(spans, _SPANS))["length"].sum() * 4 != len(terms):
        raise Damaged("the search index")
    return PackedPassages(np.array(numbers, np.int64).repeat(counts), unpacked, np.frombuffer(terms, "<u4"))


def of_messages(db: Db, *conditions: ColumnElement[bool]) -> dict[int, list[StoredPassage]]:
    """Return the passages of the messages of one chat that meet some conditions, by number."""
    query = select(_m.number, _m.version_id, _p.spans, _p.fingerprints).select_from(_OF_MESSAGES)
    return {
        number: [StoredPassage(number, *each, version_id) for each in _unpacked(spans, fingerprints)]
        for number, version_id, spans, fingerprints in db.execute(query.where(*conditions))
    }


def _unpacked(spans: bytes, fingerprints: str) -> list[tuple[int, int, str]]:
    """Each passage's start, end and fingerprint."""
    texts = fingerprints.split()
    if len(spans) != len(texts) * _SPAN.size:
        raise Damaged("the search index")
    return [(span[0], span[1], text) for span, text in zip(_SPAN.iter_unpack(spans), texts, strict=True)]
