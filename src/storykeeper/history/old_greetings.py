"""Filling in the greetings that the first release stored with their macros, authors' comments included."""

from contextlib import suppress

from storykeeper.errors import NotFound
from storykeeper.store import chats, config, messages
from storykeeper.store.database import Database
from storykeeper.story.message_macros import with_greetings_filled

_WAITING = "unfilled_greetings"  # the option in which the migration lists the chats


def fill_old_greetings(database: Database) -> None:
    """Do it once. It cannot wait for upkeep, since a reply may be asked for first."""
    with database.read() as db:
        if _WAITING not in config.options(db):
            return
    with database.write() as db:
        for chat_id in config.options(db).get(_WAITING, ()):
            with suppress(NotFound, ValueError):  # one damaged chat must not hold up the others
                chat = chats.load(db, chat_id)
                opening = messages.records(db, chat_id, 1, len(chat.characters))
                for old, new in zip(opening, with_greetings_filled(chat, opening), strict=True):
                    if new != old:
                        messages.rewrite(db, chat_id, new)
        config.set_option(db, _WAITING, None)
