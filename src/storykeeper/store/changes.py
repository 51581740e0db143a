"""The log of which messages each write touched."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import exists, insert, select, update

from storykeeper.store.database import Db
from storykeeper.store.tables import changes, chats
from storykeeper.story.ranges import Range, merged

LAST_NUMBER = 2**31 - 1
_MOST_RANGES = 20


Topic = Literal["", "summaries", "erasure"]


def log(
    db: Db, chat_id: str, first: int = 0, last: int = 0, *, affects_story: bool = True, topic: Topic = ""
) -> int:
    """Record a write, and give its revision. With no range, it touched no message."""
    bump = update(chats).where(chats.c.id == chat_id).values(revision=chats.c.revision + 1)
    revision = db.execute(bump.returning(chats.c.revision)).scalar_one()
    row = {"revision": revision, "first": first, "last": last, "affects_story": affects_story}
    db.execute(insert(changes), {"chat_id": chat_id, "topic": topic, **row})
    return int(revision)


def happened_since(db: Db, chat_id: str, revision: int, topic: Topic) -> bool:
    later = exists().where(
        changes.c.chat_id == chat_id, changes.c.revision > revision, changes.c.topic == topic
    )
    return bool(db.scalar(select(later)))


def touched_since(db: Db, chat_id: str, revision: int) -> list[Range]:
    rows = db.execute(
        select(changes.c.first, changes.c.last).where(
            changes.c.chat_id == chat_id, changes.c.revision > revision, changes.c.last > 0
        )
    )
    return joined((first, last) for first, last in rows)


def joined(ranges: Iterable[Range]) -> list[Range]:
    """A few ordered ranges that cover all of these."""
    result = merged(ranges)
    return result if len(result) <= _MOST_RANGES else [(result[0][0], result[-1][1])]


def story_changed_since(db: Db, chat_id: str, revision: int, *, before: int) -> bool:
    """Whether the cast, the settings or any message before this number has changed."""
    later = exists().where(
        changes.c.chat_id == chat_id,
        changes.c.revision > revision,
        changes.c.first < before,
        changes.c.affects_story,
    )
    return bool(db.scalar(select(later)))
