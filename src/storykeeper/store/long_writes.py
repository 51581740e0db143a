"""Writes that are too long for one transaction, and yet count whole or not at all.

The chats and characters that a long write adds are marked with its name, and nobody else sees them. It fills them
in short transactions (see `pacing`). Its last one changes what others can see, and takes the marks off. It holds
a lock of its name throughout, so a mark whose lock is free was left by a failure, and is cleared away.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from sqlalchemy import delete, select, union, update

from storykeeper.errors import Error, InvalidInput, StorageError
from storykeeper.store import changes, chats, messages, pacing, passages, sharing, tables, vectors
from storykeeper.store.database import Busy, Database, Db
from storykeeper.story.chats import ChatInfo, MessageRecord, StoredVector
from storykeeper.story.ids import new_id

MANY_MESSAGES = 40  # more than this are worth a long write
_APPENDED_AT_ONCE, _VECTORS_AT_ONCE = 50, 250
_DISCARDED = "discarded"
_Plan = TypeVar("_Plan")

_chat, _character, _member = tables.chats.c, tables.characters.c, tables.members.c
_MARKS = union(*(select(c.unfinished).where(c.unfinished != "") for c in (_chat, _character)))


@contextmanager
def long_write(database: Database, name: str) -> Iterator[Db]:
    """Open a write that lets others in until `begin_commit`. Those of one name, fit for a file's, take turns."""
    clear_leftovers(database)
    with database.lock(_lock_name(name), math.inf):
        _clear(database, name)  # the one that it waited for may have been killed
        try:
            with pacing.paced(database, name) as db:
                yield db
                begin_commit(db)
                database.confirm(_lock_name(name))
                for table in (tables.chats, tables.characters):
                    db.execute(update(table).where(table.c.unfinished == name).values(unfinished=""))
        except BaseException:
            with suppress(Error):  # the failure that led here is the one to tell of
                _clear(database, name)
            raise
    clear_leftovers(database)


def write_for(database: Database, name: str, count: int) -> AbstractContextManager[Db]:
    """Open a long write if there are that many messages to go through, or else a plain one."""
    return long_write(database, name) if count > MANY_MESSAGES else database.write()


def watch(db: Db, chat: ChatInfo) -> None:
    """Have a long write fail if anyone changes this chat's messages, or deletes it, before `begin_commit`."""
    if (write := pacing.long_write_of(db)) and not is_own(db, chat.id):
        write.watched.setdefault(chat.id, chat.revision)


def begin_commit(db: Db) -> None:
    """Begin a long write's last transaction, in which it may change what others see. Keep that short."""
    write = pacing.long_write_of(db)
    if not (write and write.may_let_go):
        return
    write.may_let_go = False
    for chat_id, revision in write.watched.items():
        chat = chats.load(db, chat_id)
        if changes.messages_changed_since(db, chat_id, revision):
            raise InvalidInput(f"“{chat.title}” changed meanwhile, so nothing was stored. Try again.")
    cast = select(_character.name).select_from(tables.members.join(tables.characters))
    own = _member.chat_id.in_(select(_chat.id).where(_chat.unfinished == write.name))
    if merged := db.scalar(cast.where(own, _character.merged_into.is_not(None))):
        raise InvalidInput(f"{merged} was merged meanwhile, so nothing was stored. Try again.")


def is_own(db: Db, chat_id: str) -> bool:
    """Whether this is a long write, and the chat is one that it is adding."""
    name = pacing.mark(db)
    return bool(name) and db.scalar(select(_chat.unfinished).where(_chat.id == chat_id)) == name


def planned(db: Db, chat: ChatInfo, plan: Callable[[ChatInfo], _Plan]) -> tuple[ChatInfo, _Plan]:
    """Work something out from a chat without the lock, and again with it if the chat has changed meanwhile.

    Return the chat as it now is, and the result.
    """
    with pacing.unlocked(db):
        made = plan(chat)
    if not pacing.mark(db):
        return chat, made
    now = chats.load(db, chat.id)
    is_stale = changes.story_changed_since(db, chat.id, chat.revision, before=changes.LAST_NUMBER)
    return now, plan(now) if is_stale else made


def begin_changing(db: Db, chat_id: str) -> None:
    """Begin the commit if others can see this chat."""
    if not is_own(db, chat_id):
        begin_commit(db)


def append(db: Db, chat_id: str, new: Sequence[MessageRecord]) -> None:
    """Append messages to a long write's own chat, a few at a time."""
    for stretch in sharing.in_batches(new):
        with pacing.unlocked(db):  # this is most of the work
            ready = {message.number: passages.cut(message) for message in stretch}
        for batch in pacing.batches(db, stretch, _APPENDED_AT_ONCE):
            messages.append(db, chat_id, batch, ready)


def add_vectors(db: Db, chat_id: str, made: Sequence[StoredVector]) -> None:
    """Give passages the vectors that they lack, a few at a time."""
    for batch in pacing.batches(db, made, _VECTORS_AT_ONCE):
        vectors.save(db, chat_id, batch)


def prepare_append(
    db: Db, chat: ChatInfo, new: Sequence[MessageRecord], made: Sequence[StoredVector] = ()
) -> Callable[[], None]:
    """Do the slow part of appending to any chat, unseen. Call what is returned after `begin_commit`."""
    if is_own(db, chat.id):
        append(db, chat.id, new)
        add_vectors(db, chat.id, made)
        return lambda: None

    def append_at_once() -> None:
        messages.append(db, chat.id, new)
        add_vectors(db, chat.id, made)

    if not pacing.mark(db) or len(new) <= MANY_MESSAGES:
        return append_at_once
    # Others can see this chat, so the messages wait in a scratch one, from which copying rows is quick.
    scratch = replace(chat, id=new_id(), predecessor_id=None, link=None)
    chats.add(db, scratch)
    append(db, scratch.id, new)
    add_vectors(db, scratch.id, made)

    def take_over() -> None:
        chats.copy_contents(db, scratch.id, chat.id, through=new[-1].number)
        chats.change(db, chat.id, affects_story=False, next_number=new[-1].number + 1)
        changes.log(db, chat.id, new[0].number, new[-1].number)
        discard(db, scratch.id)

    return take_over


def discard(db: Db, chat_id: str) -> None:
    """Hide a chat for good. `clear_leftovers` removes its rows."""
    db.execute(update(tables.chats).where(_chat.id == chat_id).values(unfinished=_DISCARDED))


def clear_leftovers(database: Database) -> None:
    """Erase discarded chats, and what failed long writes have left. If the store takes no writes, that waits."""
    with suppress(StorageError):
        with database.read() as db:
            names = db.scalars(_MARKS).all()
        for name in names:
            with suppress(Busy), database.lock(_lock_name(name), 0):
                _clear(database, name)


def erase_discarded(database: Database) -> None:
    """Return only once every discarded chat is erased, even if another thread or process has begun that."""
    with suppress(StorageError), database.lock(_lock_name(_DISCARDED), math.inf):
        _clear(database, _DISCARDED)


def _clear(database: Database, name: str) -> None:
    with database.read() as db:
        if name not in db.scalars(_MARKS).all():
            return
        chat_ids = db.scalars(select(_chat.id).where(_chat.unfinished == name)).all()
    with pacing.paced(database, name) as db:
        for chat_id in chat_ids:
            sharing.release_chat(db, chat_id)
            changes.clear(db, chat_id)
    with database.erase() as db:
        for chat_id in chat_ids:  # a step of upkeep that was under way may have stored more
            sharing.release_chat(db, chat_id)
        db.execute(update(tables.chats).where(_chat.predecessor_id.in_(chat_ids)).values(predecessor_id=None))
        db.execute(delete(tables.chats).where(_chat.id.in_(chat_ids)))
        _remove_characters(db, name)


def _remove_characters(db: Db, name: str) -> None:
    """One who has joined another chat meanwhile stays."""
    unused = select(_character.id).where(
        _character.unfinished == name, _character.id.not_in(select(_member.character_id))
    )
    db.execute(delete(tables.portraits).where(tables.portraits.c.character_id.in_(unused)))
    db.execute(delete(tables.characters).where(_character.id.in_(unused)))
    db.execute(update(tables.characters).where(_character.unfinished == name).values(unfinished=""))


def _lock_name(name: str) -> str:
    return f"writing-{name}"
