"""The marks of who came and went."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from sqlalchemy import delete, func, insert, select

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.tables import characters, chats, members, presence_marks
from storykeeper.story.presence import PresenceMark
from storykeeper.story.ranges import Range, covers

_p = presence_marks.c


def load(db: Db, chat_id: str, first: int = 0, last: int = changes.LAST_NUMBER) -> list[PresenceMark]:
    """Return the marks on a range of messages, in order."""
    query = select(presence_marks).where(_p.chat_id == chat_id, _p.number.between(first, last))
    return [
        PresenceMark(r.number, r.character, r.kind, r.digest, (r.quote_start, r.quote_end), r.by, r.late)
        for r in db.execute(query.order_by(_p.number, _p.quote_start, _p.character, _p.kind))
    ]


def replace_within(db: Db, chat_id: str, span: Range, marks: Iterable[PresenceMark]) -> None:
    """Make these the only marks on a range of messages. No change is logged if they already are."""
    new = {(mark.number, mark.character, mark.kind): mark for mark in marks}
    if set(new.values()) == set(load(db, chat_id, *span)):
        return
    db.execute(delete(presence_marks).where(_p.chat_id == chat_id, _p.number.between(*span)))
    rows = [
        {name: getattr(mark, name) for name in ("number", "character", "kind", "digest", "by", "late")}
        | {"chat_id": chat_id, "quote_start": mark.quote[0], "quote_end": mark.quote[1]}
        for mark in new.values()
    ]
    if rows:
        db.execute(insert(presence_marks), rows)
    changes.log(db, chat_id, topic="summaries")


def add(db: Db, chat_id: str, marks: list[PresenceMark]) -> None:
    """Store marks beside those that are there."""
    if numbers := [mark.number for mark in marks]:
        span = min(numbers), max(numbers)
        replace_within(db, chat_id, span, [*load(db, chat_id, *span), *marks])


def note_rewording(db: Db, chat_id: str, number: int) -> None:
    """Have a group's message read again, since its new words may show someone come or go."""
    cast = select(func.count()).join_from(members, characters)
    if (
        db.execute(cast.where(members.c.chat_id == chat_id, characters.c.kind == "character")).scalar_one()
        > 1
    ):
        scanned = db.execute(select(chats.c.scanned).where(chats.c.id == chat_id)).scalar_one()
        if covers(scanned, number) or load(db, chat_id, number, number):
            add(db, chat_id, [PresenceMark(number, "", "changed")])


def note_removal(db: Db, chat_id: str, first: int, last: int) -> None:
    """Have the story read again from each marked message that is deleted, forgotten or brought back."""
    add(db, chat_id, [PresenceMark(mark.number, "", "changed") for mark in load(db, chat_id, first, last)])


def reassign(db: Db, chat_id: str, old_id: str, new_id: str) -> None:
    """Give one character's marks to another."""
    marks = (replace(m, character=new_id) if m.character == old_id else m for m in load(db, chat_id))
    replace_within(db, chat_id, (0, changes.LAST_NUMBER), marks)


def remove_characters(db: Db, chat_id: str, character_ids: Collection[str]) -> None:
    """Remove every mark of these characters."""
    marks = presence_marks.c
    db.execute(delete(presence_marks).where(marks.chat_id == chat_id, marks.character.in_(character_ids)))
