"""The log of which messages each write touched."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import and_, bindparam, delete, exists, insert, select, update

from storykeeper.store import pacing
from storykeeper.store.database import Db
from storykeeper.store.tables import changes, chats
from storykeeper.story.ranges import Range, merged

LAST_NUMBER = 2**31 - 1
_MOST_RANGES = 20
_CLEARED_AT_ONCE = 2_000


Topic = Literal["", "summaries", "state", "erasure", "index"]

_c = changes.c
_BUMP = (
    update(chats)
    .where(chats.c.id == bindparam("chat"))
    .values(revision=chats.c.revision + 1)
    .returning(chats.c.revision)
)
_LATER = and_(_c.chat_id == bindparam("chat"), _c.revision > bindparam("since"))
_HAPPENED = select(exists().where(_LATER, _c.topic == bindparam("topic")))
_TOUCHED = select(_c.first, _c.last).where(_LATER, _c.last > 0)
_STORY_CHANGED = select(exists().where(_LATER, _c.first < bindparam("before"), _c.affects_story))
_MESSAGES_CHANGED = select(
    exists().where(
        _LATER, _c.last > 0, _c.first <= bindparam("through"), _c.affects_story, _c.topic != "index"
    )
)


def log(
    db: Db,
    chat_id: str,
    first: int = 0,
    last: int = 0,
    *,
    affects_story: bool = True,
    topic: Topic = "",
    replaced_version: int | None = None,
) -> int:
    """Record a write, and give its revision. With no range, it touched no message."""
    revision = db.execute(_BUMP, {"chat": chat_id}).scalar_one()
    row = {"revision": revision, "first": first, "last": last, "affects_story": affects_story}
    db.execute(
        insert(changes), {"chat_id": chat_id, "topic": topic, "replaced_version": replaced_version, **row}
    )
    return int(revision)


def clear(db: Db, chat_id: str) -> None:
    """Delete the log of a chat that is being erased. In a long write it lets other writers in as it goes."""
    here = _c.chat_id == chat_id
    revisions = db.scalars(select(_c.revision).where(here).order_by(_c.revision)).all()
    for batch in pacing.batches(db, revisions, _CLEARED_AT_ONCE):
        db.execute(delete(changes).where(here, _c.revision <= batch[-1]))


def happened_since(db: Db, chat_id: str, revision: int, topic: Topic) -> bool:
    return bool(db.scalar(_HAPPENED, {"chat": chat_id, "since": revision, "topic": topic}))


def touched_since(db: Db, chat_id: str, revision: int) -> list[Range]:
    rows = db.execute(_TOUCHED, {"chat": chat_id, "since": revision})
    return joined((first, last) for first, last in rows)


def versions_replaced(db: Db, chat_id: str, revision: int, *, before: int) -> dict[int, int]:
    """By message, the place of the version that was active at a revision, where another has been chosen since."""
    query = select(_c.first, _c.replaced_version).where(
        _LATER, _c.first < before, _c.replaced_version.is_not(None)
    )
    rows = db.execute(query.order_by(_c.revision.desc()), {"chat": chat_id, "since": revision})
    return {row.first: row.replaced_version for row in rows}


def joined(ranges: Iterable[Range]) -> list[Range]:
    """A few ordered ranges that cover all of these."""
    result = merged(ranges)
    return result if len(result) <= _MOST_RANGES else [(result[0][0], result[-1][1])]


def messages_changed_since(db: Db, chat_id: str, revision: int, *, through: int = LAST_NUMBER) -> bool:
    """Whether a message up to this number has been added, changed or deleted."""
    return bool(db.scalar(_MESSAGES_CHANGED, {"chat": chat_id, "since": revision, "through": through}))


def story_changed_since(db: Db, chat_id: str, revision: int, *, before: int) -> bool:
    """Whether the cast, the settings or any message before this number has changed."""
    return bool(db.scalar(_STORY_CHANGED, {"chat": chat_id, "since": revision, "before": before}))
