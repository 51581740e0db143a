"""Deleting a chat. A long one is hidden at once, and `long_writes.erase_discarded` then erases it by degrees."""

from sqlalchemy import delete, func, select, update

from storykeeper.store import changes, chats, facts, long_writes, replies, sharing, tables
from storykeeper.store.database import Db

_ERASED_AT_ONCE = 200  # messages
# These grow with a chat, and nothing looks in them without first finding the chat.
_LEFT_FOR_LATER = tables.messages, tables.summaries, tables.state_updates, tables.changes
_ERASED_FIRST = [
    table
    for table in tables.metadata.sorted_tables
    if table not in _LEFT_FOR_LATER
    and any(key.parent.name == "chat_id" and key.references(tables.chats) for key in table.foreign_keys)
]
_c = tables.chats.c


def remove(db: Db, chat_id: str, *, keep_facts: bool) -> None:
    """Delete a chat, and have its sequels follow on from its predecessor."""
    chat = chats.load(db, chat_id)
    replies.drop_requests_quoting(db, chat_id)
    if facts.of_chat(db, chat_id):
        replies.drop_every_request(db)
    facts.detach(db, chat_id, keep=keep_facts)
    earlier = {"predecessor_id": chat.predecessor_id, "predecessor_end": chat.predecessor_end}
    for sequel_id in db.scalars(select(_c.id).where(_c.predecessor_id == chat_id)).all():
        db.execute(update(tables.chats).where(_c.id == sequel_id).values(earlier))  # it may be unfinished
        changes.log(db, sequel_id)
    size = db.execute(select(func.count()).where(tables.messages.c.chat_id == chat_id)).scalar_one()
    if size <= _ERASED_AT_ONCE:
        sharing.release_chat(db, chat_id)
        db.execute(delete(tables.chats).where(_c.id == chat_id))
    else:
        for table in _ERASED_FIRST:
            db.execute(delete(table).where(table.c.chat_id == chat_id))
        db.execute(update(tables.chats).where(_c.id == chat_id).values(predecessor_id=None))
        long_writes.discard(db, chat_id)
    facts.remove_unreachable(db)
