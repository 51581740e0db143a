"""Where scenes end, and how much of a chat has been read for that."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from storykeeper.store import changes, summaries
from storykeeper.store.database import Db
from storykeeper.store.tables import chats, scene_ends
from storykeeper.store.times import moment
from storykeeper.story.ranges import Range, merged, without
from storykeeper.story.summaries import SceneEnd

_e = scene_ends.c


def ends(db: Db, chat_id: str, first: int = 0, last: int = changes.LAST_NUMBER) -> list[SceneEnd]:
    """In order, with those that the user took away."""
    return _matching(db, _e.chat_id == chat_id, _e.number.between(first, last))


def next_ends(db: Db, chat_id: str, number: int) -> list[SceneEnd]:
    return _matching(db, _e.chat_id == chat_id, _e.number >= number, _e.by != "undone", limit=2)


def open_from(db: Db, chat_id: str, number: int) -> int:
    """Where the scene that holds a message begins."""
    earlier = select(func.max(_e.number)).where(_e.chat_id == chat_id, _e.number < number, _e.by != "undone")
    return (db.scalar(earlier) or 0) + 1


def _matching(db: Db, *conditions: ColumnElement[bool], limit: int | None = None) -> list[SceneEnd]:
    rows = db.execute(select(scene_ends).where(*conditions).order_by(_e.number).limit(limit))
    return [
        SceneEnd(
            row.number,
            moment(row.at),
            row.by,
            row.asked_about,
            None if row.present is None else frozenset(row.present),
        )
        for row in rows
    ]


def put(db: Db, chat_id: str, *new: SceneEnd) -> None:
    if not new:
        return
    remove(db, chat_id, [end.number for end in new])
    rows = [
        {
            "chat_id": chat_id,
            "number": end.number,
            "at": end.at.timestamp(),
            "by": end.by,
            "asked_about": end.asked_about,
            "present": None if end.present is None else sorted(end.present),
        }
        for end in new
    ]
    db.execute(insert(scene_ends), rows)


def remove(db: Db, chat_id: str, numbers: Collection[int]) -> None:
    db.execute(delete(scene_ends).where(_e.chat_id == chat_id, _e.number.in_(numbers)))
    changes.log(db, chat_id, topic="summaries")


def held_by_hand(db: Db, chat_id: str, reaching: int = 0) -> list[Range]:
    """The scenes whose recap or recollections the user wrote, which no detector may cut or join."""
    own = (
        each
        for each in summaries.load(db, chat_id, reaching=reaching)
        if each.kind == "recap" or each.character
    )
    return list(dict.fromkeys((each.first, each.last) for each in own if each.authored and each.enabled))


def remove_detected(db: Db, chat_id: str, first: int, last: int, *, keeping: Collection[int] = ()) -> None:
    detected = {end.number for end in ends(db, chat_id, first, last) if end.by == "detector"} - set(keeping)
    if detected and (
        loose := detected - {n for start, end in held_by_hand(db, chat_id, first) for n in (start - 1, end)}
    ):
        remove(db, chat_id, loose)


def set_scanned(db: Db, chat_id: str, span: Range, scanned: bool) -> None:
    this_chat = chats.c.id == chat_id
    before = [
        (first, last) for first, last in db.execute(select(chats.c.scanned).where(this_chat)).scalar_one()
    ]
    after = (
        merged([*before, span]) if scanned else [left for each in before for left in without(each, [span])]
    )
    db.execute(update(chats).where(this_chat).values(scanned=after))
