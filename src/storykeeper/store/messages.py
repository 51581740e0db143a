"""The transcript. Every write here also updates the search terms and the change log."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count
from sys import intern
from typing import Any

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Table,
    and_,
    bindparam,
    exists,
    func,
    insert,
    literal_column,
    or_,
    select,
    true,
    update,
)

from storykeeper.errors import NotFound
from storykeeper.store import (
    changes,
    choices,
    facts,
    passages,
    presence,
    replies,
    scenes,
    tables,
    vectors,
    versions,
)
from storykeeper.store.audiences import dump_audience, load_audience
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Db
from storykeeper.store.passages import Cuts
from storykeeper.store.sharing import VERSIONS, in_batches, take_out
from storykeeper.store.tables import characters, chats, inactive_versions, messages
from storykeeper.store.times import moment
from storykeeper.story.chats import ChatInfo, MessageRecord
from storykeeper.story.choices import recast_choice
from storykeeper.story.columns import Table as Columns
from storykeeper.story.messages import AudienceBy, Message, Version, wording_key
from storykeeper.story.ranges import Range, runs
from storykeeper.story.sequences import Layered, Row
from storykeeper.story.transcript import STORED, Transcript

_m, _i, _v = messages.c, inactive_versions.c, tables.versions.c
_OF_A_MESSAGE = (
    *(_m.number, _m.speaker_id, _m.role, _v.text, _m.at, _m.audience, _m.archived, _m.pinned, _m.forgotten),
    *(_m.active, _v.reasoning, _v.attachments, _v.interrupted, _m.audience_by),
)
_OF_A_VERSION = _v.text, _v.reasoning, _v.attachments, _v.interrupted, _v.extra
_ACTIVE = (
    select(*_OF_A_MESSAGE)
    .join_from(messages, tables.versions)
    .where(_m.chat_id == bindparam("chat"), _m.number.between(bindparam("first"), bindparam("last")))
    .where(or_(bindparam("set_aside", type_=Boolean), ~_m.set_aside))
)
_ALL, _NEWEST = _ACTIVE.order_by(_m.number), _ACTIVE.order_by(_m.number.desc()).limit(bindparam("limit"))
_WHOLE = _ALL.add_columns(_v.tokens, _v.digest)
_NAMES = select(characters.c.id, characters.c.name).where(
    characters.c.id.in_(bindparam("ids", expanding=True))
)
_PENDING = _m.audience_by == literal_column("'pending'")  # a parameter would keep SQLite from its index
_ADVANCE = update(chats).where(chats.c.id == bindparam("chat"))


def _within(table: Table, chat_id: str, first: int, last: int) -> ColumnElement[bool]:
    return and_(table.c.chat_id == chat_id, table.c.number.between(_storable(first), _storable(last)))


def _storable(number: int) -> int:
    return max(0, min(number, LAST_NUMBER))


def load(
    db: Db,
    chat_id: str,
    first: int = 1,
    last: int = LAST_NUMBER,
    limit: int | None = None,
    *,
    set_aside: bool = True,
) -> list[Message]:
    """The messages in a range, or the newest `limit` of them, in order."""
    asked = {"chat": chat_id, "first": _storable(first), "last": _storable(last), "set_aside": set_aside}
    found = db.execute(_ALL, asked) if limit is None else db.execute(_NEWEST, asked | {"limit": limit})
    rows = found.all() if limit is None else found.all()[::-1]
    speakers = _speakers(db, chat_id, (row[1] for row in rows))
    return [_message((speakers[row[1]], *row)) for row in rows]


def newest_first(db: Db, chat_id: str, before: int = LAST_NUMBER) -> Iterator[Message]:
    """The messages before a number, read a few at a time for as long as they are wanted."""
    while page := load(db, chat_id, 1, before - 1, 4):
        yield from reversed(page)
        before = page[0].number


def stretch(db: Db, chat: ChatInfo, first: int = 1, last: int = LAST_NUMBER) -> Transcript:
    """The messages in a range, as a transcript."""
    found = db.execute(_WHOLE, {"chat": chat.id, "first": first, "last": last, "set_aside": True})
    names, held, speakers = list(found.keys()), list[Message | Row](), dict[str, tuple[str, str]]()
    stored: dict[str, list[Any]] = {name: [] for name in STORED}
    kinds = defaultdict[object, int](count().__next__)
    # A page at a time: 100,000 live rows would set off full garbage collections, and double the memory needed.
    for page in found.partitions(200):
        read: dict[str, Iterable[Any]] = dict(zip(names, zip(*page, strict=True), strict=True))
        # Each row comes with its own copy of these few words.
        read |= {name: list(map(intern, read[name])) for name in ("speaker_id", "role", "audience_by")}
        if unnamed := set(read["speaker_id"]) - speakers.keys():
            speakers |= _speakers(db, chat.id, unnamed)
        read["kind"] = map(
            kinds.__getitem__, zip(read["speaker_id"], read["role"], read["audience"], strict=True)
        )
        held += zip(
            map(speakers.get, read["speaker_id"]), *(read[c.name] for c in _OF_A_MESSAGE), strict=True
        )
        for name, column in stored.items():
            column += read[name]
    return Transcript.of(chat, Layered(_message, held), Columns.of(STORED, list(stored.values())))


def _speakers(db: Db, chat_id: str, ids: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Not a join, which would look up and copy a name for every message of a long chat."""
    return {row.id: (chat_id, row.name) for row in db.execute(_NAMES, {"ids": list(set(ids))})}


def _message(row: Row) -> Message:
    """From its chat and speaker's name, and then the columns of `_OF_A_MESSAGE`."""
    (chat_id, name), number, by, role, text, at, audience, *state, files, interrupted, audience_by = row
    archived, pinned, forgotten, active, reasoning = state
    said = chat_id, number, name, by, role, text, moment(at), load_audience(audience)
    attached = versions.attachments(files)
    return Message(*said, archived, pinned, forgotten, active, reasoning, attached, interrupted, audience_by)


def one(db: Db, chat_id: str, number: int) -> Message:
    for message in load(db, chat_id, number, number):
        return message
    raise NotFound(f"This chat has no message {number}.")


def newest_number(db: Db, chat_id: str) -> int | None:
    newest: int | None = db.scalar(select(func.max(_m.number)).where(_m.chat_id == chat_id))
    return newest


def any_restricted(db: Db, chat_id: str | None) -> bool:
    """Whether a chat, or any chat, has a message that is hidden from someone or whispered."""
    found = select(_m.audience).where(_m.audience.is_not(None), _m.chat_id == chat_id if chat_id else true())
    return any(load_audience(each).is_restricted for each in db.scalars(found.distinct()))


def stored_at(db: Db, chat_id: str, number: int) -> datetime:
    at = db.execute(select(_m.stored_at).where(_within(messages, chat_id, number, number))).scalar_one()
    return moment(at)


def stored_times(db: Db, chat_id: str) -> dict[int, datetime]:
    rows = db.execute(select(_m.number, _m.stored_at).where(_m.chat_id == chat_id))
    return {number: moment(at) for number, at in rows}


def records(db: Db, chat_id: str, first: int = 1, last: int = LAST_NUMBER) -> list[MessageRecord]:
    """The messages in a range with all their versions, in order."""
    inactive: dict[int, list[Version]] = defaultdict(list)
    others = select(_i.number, *_OF_A_VERSION).join_from(inactive_versions, tables.versions)
    for row in db.execute(
        others.where(_within(inactive_versions, chat_id, first, last)).order_by(_i.position)
    ):
        inactive[row.number].append(_version(row))
    query = select(messages, *_OF_A_VERSION).join_from(messages, tables.versions)
    return [
        MessageRecord(
            m.number,
            m.speaker_id,
            m.role,
            moment(m.at),
            (*inactive[m.number][: m.active], _version(m), *inactive[m.number][m.active :]),
            *(m.active, load_audience(m.audience), m.archived, m.pinned, m.forgotten),
            audience_by=m.audience_by,
        )
        for m in db.execute(query.where(_within(messages, chat_id, first, last)).order_by(_m.number))
    ]


def _version(row: Any) -> Version:
    return Version(
        row.text, row.reasoning, versions.attachments(row.attachments), row.interrupted, row.extra or {}
    )


def record(db: Db, chat_id: str, number: int) -> MessageRecord:
    for found in records(db, chat_id, number, number):
        return found
    raise NotFound(f"This chat has no message {number}.")


def append(db: Db, chat_id: str, new: Sequence[MessageRecord], ready: Cuts | None = None) -> None:
    """Store messages, in order, whose numbers this chat has not used."""
    if not new:
        return
    now = time.time()
    for batch in in_batches(new):
        stored = list(zip(batch, versions.store(db, batch, ready), strict=True))
        db.execute(
            insert(messages), [_message_row(chat_id, m, ids) | _on_arrival(m, now) for m, ids in stored]
        )
        _add_inactive(db, chat_id, stored)
    db.execute(_ADVANCE, {"chat": chat_id, "next_number": new[-1].number + 1})
    changes.log(db, chat_id, new[0].number, new[-1].number)


def rewrite(db: Db, chat_id: str, message: MessageRecord) -> Message:
    """Store a message's new state. This is the one way that a stored message changes."""
    number, before = message.number, one(db, chat_id, message.number)
    is_reworded = message.versions[message.active].text != before.text
    if message.audience.set_aside or is_reworded:
        _reconsider_scene_end(db, chat_id, number)
    if is_reworded:
        presence.note_rewording(db, chat_id, number)
    elif message.audience.off_record != before.audience.off_record:
        presence.note_removal(db, chat_id, number, number)
    _replace_row(db, chat_id, message)
    changes.log(db, chat_id, number, number, replaced_version=before.version if is_reworded else None)
    facts.log_change(db, facts.of_chat(db, chat_id, number))  # who knows a fact follows its message
    return one(db, chat_id, number)


def _replace_row(db: Db, chat_id: str, message: MessageRecord) -> None:
    """Point a message at its versions as they now are, and let go of any that it no longer has."""
    number = message.number
    this = _within(messages, chat_id, number, number)
    was_active, model = db.execute(select(_m.version_id, _m.embedded_by).where(this)).one()
    held = take_out(db, _i.version_id, _within(inactive_versions, chat_id, number, number))
    [ids] = versions.store(db, [message])
    db.execute(update(messages).where(this).values(_message_row(chat_id, message, ids)))
    _add_inactive(db, chat_id, [(message, ids)])
    if model and ids[message.active] != was_active:
        db.execute(update(messages).where(this).values(embedded_by=""))
        vectors.reuse(db, chat_id, model, [number])
    VERSIONS.release(db, {was_active, *held} - set(ids))


def set_forgotten(db: Db, chat_id: str, first: int, last: int, forgotten: bool) -> None:
    """Take a range out of the search index, or put it back."""
    within = _within(messages, chat_id, first, last)
    db.execute(update(messages).where(within, _m.forgotten != forgotten).values(forgotten=forgotten))
    presence.note_removal(db, chat_id, first, last)
    if not forgotten:  # the first release kept no passages of what was forgotten
        uncut = select(_m.number).where(
            within, _m.outdated, ~exists().where(tables.passages.c.version_id == _m.version_id)
        )
        for span in runs(db.scalars(uncut.order_by(_m.number)).all()):
            passages.update(db, by_version(db, chat_id, *span))
    changes.log(db, chat_id, first, last)


def outdated(db: Db, chat_id: str, most: int) -> list[int]:
    """The numbers of the newest messages that were indexed by an earlier release's rules."""
    query = select(_m.number).where(_m.chat_id == chat_id, _m.outdated)
    return list(db.scalars(query.order_by(_m.number.desc()).limit(most)))


def index_again(db: Db, chat_id: str, first: int, last: int) -> None:
    """Index a range by today's rules, and have upkeep see to any passage that is then without a vector."""
    passages.update(db, by_version(db, chat_id, first, last))
    within = _within(messages, chat_id, first, last)
    db.execute(update(messages).where(within).values(outdated=False, embedded_by=""))
    changes.log(db, chat_id, first, last, topic="index")


def by_version(db: Db, chat_id: str, first: int, last: int) -> dict[int, MessageRecord]:
    """The messages in a range, by the id of their active version."""
    ids = dict(
        db.execute(select(_m.number, _m.version_id).where(_within(messages, chat_id, first, last))).all()
    )
    return {ids[each.number]: each for each in records(db, chat_id, first, last)}


def stretches(db: Db, chat_id: str, most: int) -> list[Range]:
    """Ranges that cover a chat, with at most so many messages each."""
    numbers = db.scalars(select(_m.number).where(_m.chat_id == chat_id).order_by(_m.number)).all()
    return [(numbers[at], numbers[at : at + most][-1]) for at in range(0, len(numbers), most)]


def pending(db: Db, chat_id: str, before: int) -> list[int]:
    """The numbers of the messages that wait for automatic visibility, in order."""
    waiting = select(_m.number).where(_within(messages, chat_id, 1, before - 1), _PENDING)
    return list(db.scalars(waiting.order_by(_m.number)))


def set_audience_by(db: Db, chat_id: str, span: Range, old: AudienceBy, new: AudienceBy) -> None:
    those = _within(messages, chat_id, *span), _m.audience_by == old
    if db.execute(update(messages).where(*those).values(audience_by=new)).rowcount:
        changes.log(db, chat_id, *span, affects_story=False)


def remove(db: Db, chat_id: str, number: int) -> None:
    one(db, chat_id, number)
    _reconsider_scene_end(db, chat_id, number)
    presence.note_removal(db, chat_id, number, number)
    replies.drop_requests_quoting(db, chat_id, number)
    if facts.of_chat(db, chat_id, number):
        replies.drop_every_request(db)
    facts.release(db, chat_id, number)
    for holder in VERSIONS.holders:
        VERSIONS.release(db, take_out(db, holder, _within(holder.table, chat_id, number, number)))
    changes.log(db, chat_id, number, number)


def _reconsider_scene_end(db: Db, chat_id: str, number: int) -> None:
    """A newest message that is swiped away may have been all that ended the scene before it."""
    if number == newest_number(db, chat_id):
        scenes.remove_detected(db, chat_id, number - 1, number)
        scenes.set_scanned(db, chat_id, (number, LAST_NUMBER), False)


def people_named(db: Db, chat_id: str, *, through: int) -> set[str]:
    """The ids of all who speak up to a message, or whom an audience names by then."""
    named = set()
    kinds = select(_m.speaker_id, _m.audience).where(_within(messages, chat_id, 1, through)).distinct()
    for speaker_id, stored in db.execute(kinds):
        audience = load_audience(stored)
        named |= {speaker_id, *audience.hidden_from, *(audience.whisper_to or ())}
    return named


def version_counts(db: Db, chat_id: str, first: int, last: int) -> dict[int, int]:
    """How many versions each message of a range has, by its number."""
    others = select(func.count()).where(_i.chat_id == _m.chat_id, _i.number == _m.number).scalar_subquery()
    return dict(
        db.execute(select(_m.number, others + 1).where(_within(messages, chat_id, first, last))).all()
    )


def reassign(db: Db, chat_id: str, old_id: str, new_id: str) -> None:
    """Put one character in another's place, as speaker and in every audience."""
    here = _m.chat_id == chat_id
    db.execute(update(messages).where(here, _m.speaker_id == old_id).values(speaker_id=new_id))
    renamed = func.replace(_m.audience, json.dumps(old_id), json.dumps(new_id))
    db.execute(update(messages).where(here, _m.audience.is_not(None)).values(audience=renamed))
    choices.replace_all(db, chat_id, [recast_choice(c, {old_id: new_id}) for c in choices.load(db, chat_id)])
    presence.reassign(db, chat_id, old_id, new_id)
    changes.log(db, chat_id, 1, LAST_NUMBER)


def _message_row(chat_id: str, m: MessageRecord, version_ids: Sequence[int]) -> dict[str, Any]:
    return {
        "chat_id": chat_id,
        "number": m.number,
        "speaker_id": m.speaker_id,
        "role": m.role,
        "at": m.at.timestamp(),
        "active": m.active,
        "version_id": version_ids[m.active],
        "audience": dump_audience(m.audience),
        "audience_by": m.audience_by,
        "off_record": m.audience.off_record,
        "set_aside": m.audience.set_aside,
        "archived": m.archived,
        "pinned": m.pinned,
        "forgotten": m.forgotten,
    }


def _on_arrival(message: MessageRecord, now: float) -> dict[str, Any]:
    key = wording_key(message.versions[message.active].text)
    return {"stored_at": now, "wording_key": key, "embedded_by": "", "outdated": False}


def _add_inactive(db: Db, chat_id: str, stored: Iterable[tuple[MessageRecord, Sequence[int]]]) -> None:
    rows = [
        {"chat_id": chat_id, "number": message.number, "position": position, "version_id": version_id}
        for message, ids in stored
        for position, version_id in enumerate(ids)
        if position != message.active
    ]
    if rows:
        db.execute(insert(inactive_versions), rows)
