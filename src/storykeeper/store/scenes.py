"""Where scenes end, and how much of a chat has been read for that."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from storykeeper.store import changes, choices, summaries
from storykeeper.store.database import Db
from storykeeper.store.tables import chats, scene_ends
from storykeeper.store.times import moment
from storykeeper.story.choices import chosen
from storykeeper.story.ranges import Range, merged, without
from storykeeper.story.scene_layout import SceneLayout, StoredSummaries
from storykeeper.story.summaries import SceneEnd, SummaryRecord

_e = scene_ends.c


def ends(db: Db, chat_id: str, first: int = 0, last: int = changes.LAST_NUMBER) -> list[SceneEnd]:
    """In order, with those that the user took away."""
    return _matching(db, _e.chat_id == chat_id, _e.number.between(first, last))


def next_ends(db: Db, chat_id: str, number: int) -> list[SceneEnd]:
    return _matching(db, _e.chat_id == chat_id, _e.number >= number, _e.by != "undone", limit=2)


def last_ends(db: Db, chat_id: str, number: int, count: int) -> list[int]:
    """Return the last messages of the few scenes that end before a message, in order."""
    earlier = select(_e.number).where(_e.chat_id == chat_id, _e.number < number, _e.by != "undone")
    return sorted(db.scalars(earlier.order_by(_e.number.desc()).limit(count)))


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


def layout(db: Db, chat_id: str, records: Sequence[SummaryRecord]) -> SceneLayout:
    """Return a chat's scenes and choices, with these of its summaries."""
    in_force = [end for end in ends(db, chat_id) if end.by != "undone"]
    return SceneLayout(in_force, StoredSummaries(records, choices.load(db, chat_id)))


def held_by_hand(db: Db, chat_id: str, reaching: int = 0) -> list[Range]:
    """Return the scenes that the user has written about, from the one that holds this message on."""
    written = summaries.authored(db, chat_id, reaching)
    return layout(db, chat_id, written).held if written else []


def remove_detected(db: Db, chat_id: str, first: int, last: int, *, keeping: Collection[int] = ()) -> None:
    """Take away the detected ends in a range, but for those that the user's writing or choices depend on."""
    loose = {end.number for end in ends(db, chat_id, first, last) if end.by == "detector"} - set(keeping)
    if not loose:
        return
    loose -= {number for start, end in held_by_hand(db, chat_id, first) for number in (start - 1, end)}
    # Only a closed scene can be enabled, so a disabled stretch keeps an end after it.
    for _, disabled_through in chosen(choices.load(db, chat_id), "disabled")[-1:]:
        later = [end.number for end in ends(db, chat_id, disabled_through) if end.by != "undone"]
        if loose.issuperset(later):
            loose -= set(later[:1])
    if loose:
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
