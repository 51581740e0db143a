"""Chats and their casts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import lru_cache
from itertools import starmap
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    ColumnElement,
    Table,
    Text,
    bindparam,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    true,
    update,
)

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.store import changes, characters, pacing, tables
from storykeeper.store.database import Db
from storykeeper.store.tables import chats, members
from storykeeper.store.times import moment
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo, Mode
from storykeeper.story.link import Link
from storykeeper.story.settings import Settings

MAX_CAST = 2_000
_LINK = TypeAdapter[Link | None](Link | None)
_MEMBER_FIELDS = [field.name for field in fields(Member) if field.name != "character"]
# Nearly every call reads these, and building a statement or parsing its rows takes longer than running it.
_CHAT = select(*(cast(c, Text).label(c.name) if c.name == "settings" else c for c in chats.c)).where(
    chats.c.id == bindparam("chat")
)
_CAST = (
    select(*(members.c[name] for name in _MEMBER_FIELDS), *characters.COLUMNS)
    .join_from(members, tables.characters)
    .where(members.c.chat_id == bindparam("chat"))
    .order_by(members.c.position)
)
_REVISION = select(chats.c.revision, chats.c.unfinished).where(chats.c.id == bindparam("chat"))
_CHANGE = update(chats).where(chats.c.id == bindparam("chat"))


@dataclass(frozen=True, slots=True)
class ChatListing:
    """A chat in a list of them all."""

    id: str
    """What `keeper.chat` opens it by."""
    title: str
    """Its title."""
    mode: Mode
    """Role-play, conversation or game."""
    messages: int
    """How many messages it has."""
    last_message_at: datetime | None
    """The time of its latest message, if it has any."""


def listing(db: Db) -> list[ChatListing]:
    of_chat = (tables.messages.c.chat_id == chats.c.id) & ~tables.messages.c.set_aside
    count = select(func.count()).where(of_chat).scalar_subquery()
    last_at = select(func.max(tables.messages.c.at)).where(of_chat).scalar_subquery()
    rows = db.execute(
        select(chats.c.id, chats.c.title, chats.c.mode, count, last_at)
        .where(pacing.is_seen(db, chats))
        .order_by(chats.c.created_at)
    )
    return [
        ChatListing(chat_id, title, mode, total, None if at is None else moment(at))
        for chat_id, title, mode, total, at in rows
    ]


def titles(db: Db) -> dict[str, str]:
    return {
        row.id: row.title
        for row in db.execute(
            select(chats.c.id, chats.c.title).where(pacing.is_seen(db, chats)).order_by(chats.c.created_at)
        )
    }


def revision(db: Db, chat_id: str) -> int | None:
    row = db.execute(_REVISION, {"chat": chat_id}).first()
    return int(row.revision) if row and row.unfinished in ("", pacing.mark(db)) else None


def upkeep_state(db: Db, chat_id: str) -> str:
    return db.scalar(select(chats.c.upkeep).where(chats.c.id == chat_id)) or "idle"


def load(db: Db, chat_id: str) -> ChatInfo:
    row = db.execute(_CHAT, {"chat": chat_id}).first()
    if row is None or row.unfinished not in ("", pacing.mark(db)):
        raise NotFound(f"There is no chat {chat_id}; it may have been deleted.")
    values: dict[str, Any] = row._asdict()
    del values["unfinished"]
    values |= {
        "settings": _settings(values["settings"]),
        "created_at": moment(values["created_at"]),
        "scanned": tuple((first, last) for first, last in values["scanned"]),
        "announced": tuple(values["announced"]),
        "link": _LINK.validate_python(values["link"]),
        "members": tuple(starmap(_member, db.execute(_CAST, {"chat": chat_id}).all())),
    }
    return ChatInfo(**values)


@lru_cache(maxsize=64)
def _settings(stored: str) -> Settings:
    return Settings.model_validate(json.loads(stored))


@lru_cache(maxsize=256)
def _member(*row: Any) -> Member:
    return Member(characters.from_row(row[len(_MEMBER_FIELDS) :]), *row[: len(_MEMBER_FIELDS)])


def lineage(db: Db, chat_id: str) -> list[ChatInfo]:
    """A chat, after the chats that it is a sequel to."""
    story = [load(db, chat_id)]
    while earlier := story[0].predecessor_id:
        story.insert(0, load(db, earlier))
    return story


def with_sequels(db: Db, chat_id: str) -> list[str]:
    """A chat and all that follow from it, each after its predecessor."""
    found = [chat_id]
    for each in found:
        found += db.scalars(
            select(chats.c.id)
            .where(chats.c.predecessor_id == each, pacing.is_seen(db, chats))
            .order_by(chats.c.created_at)
        ).all()
    return found


def _values(chat: ChatInfo) -> dict[str, Any]:
    return {
        column.name: getattr(chat, column.name) for column in chats.c if column is not chats.c.unfinished
    } | {
        "settings": chat.settings.model_dump(mode="json", exclude_defaults=True),
        "created_at": chat.created_at.timestamp(),
        "link": _LINK.dump_python(chat.link, mode="json"),
    }


def add(db: Db, chat: ChatInfo) -> None:
    db.execute(insert(chats), _values(chat) | {"unfinished": pacing.mark(db)})
    _write_members(db, chat.id, chat.members)


def change(db: Db, chat_id: str, *, affects_story: bool = True, **values: Any) -> None:
    """Set some of `ChatInfo`'s fields."""
    chat = replace(load(db, chat_id), **values)
    # Setting the id, even to itself, would have the database check every row that points at it.
    if changed := {name: value for name, value in _values(chat).items() if name in values}:
        db.execute(_CHANGE, {"chat": chat_id, **changed})
    if "members" in values:
        _write_members(db, chat_id, chat.members)
    changes.log(db, chat_id, affects_story=affects_story)


def put_member(db: Db, chat: ChatInfo, member: Member) -> Member:
    """Add a member to the cast, as of now, or replace the one with its id. Return them as stored."""
    if all(each.id != member.id for each in chat.members):
        member = replace(member, joined_at=chat.next_number)
    by_id = {each.id: each for each in (*chat.members, member)}
    change(db, chat.id, members=tuple(by_id.values()))
    return member


def _write_members(db: Db, chat_id: str, cast: Sequence[Member]) -> None:
    if len(cast) > MAX_CAST:
        raise InvalidInput(f"A chat may have {MAX_CAST:,} speakers; this one would have {len(cast):,}.")
    db.execute(delete(members).where(members.c.chat_id == chat_id))
    rows = [
        {"chat_id": chat_id, "character_id": member.id, "position": position}
        | {name: getattr(member, name) for name in _MEMBER_FIELDS}
        for position, member in enumerate(cast)
    ]
    db.execute(insert(members), rows)


def copy_contents(db: Db, source_id: str, target_id: str, *, through: int) -> None:
    """Give a new chat another's lorebooks, and its messages up to a number with all made from them."""
    copy_messages(db, source_id, target_id, 1, through)
    copy_memory(db, source_id, target_id, through=through)


def copy_messages(db: Db, source_id: str, target_id: str, first: int, last: int) -> None:
    """Give a chat a range of another's messages. They share their versions."""
    for table in (tables.messages, tables.inactive_versions):
        _copy(db, table, source_id, target_id, table.c.number.between(first, last))


def copy_memory(db: Db, source_id: str, target_id: str, *, through: int) -> None:
    """Give a chat that has another's messages up to a number all that was made from them, and its lorebooks."""
    copied: tuple[Table, ...] = (
        tables.chat_lorebooks,
        tables.lore_vectors,
        tables.unspotted,
        tables.breaks,
        tables.scene_ends,
        tables.presence_marks,
        tables.summaries,
        tables.authored_summaries,
        tables.state_updates,
        tables.state_choices,
    )
    for table in (*copied, tables.state_comparisons) if through >= 0 else copied:
        _copy(db, table, source_id, target_id, table.c.number <= through if "number" in table.c else true())


def _copy(db: Db, table: Table, source_id: str, target_id: str, condition: ColumnElement[bool]) -> None:
    columns = [literal(target_id) if column.name == "chat_id" else column for column in table.c]
    rows = select(*columns).where(table.c.chat_id == source_id, condition)
    db.execute(insert(table).from_select(table.c.keys(), rows))
