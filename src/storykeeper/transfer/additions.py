"""What an import adds to a chat besides messages: a card for a speaker, and chats that hold imported memory."""

from storykeeper.history.cast import add_member
from storykeeper.history.characters import merge_characters
from storykeeper.store import chats
from storykeeper.store.database import Db
from storykeeper.story.cast import Character
from storykeeper.story.chats import ChatInfo
from storykeeper.story.text import fold
from storykeeper.transfer.foreign_memory import holders


def give_card(db: Db, chat: ChatInfo, character: Character) -> None:
    """Merge a speaker who has no card into the imported character of their name, or else have that one join."""
    names = {fold(name) for name in character.names}
    if same := [m for m in chat.characters if m.character.card is None and fold(m.name) in names]:
        merge_characters(db, same[0].id, character.id)
    else:
        add_member(db, chat, character)


def remove_with_imported_memory(db: Db, chat_id: str, *, keep_facts: bool) -> None:
    """Erase a chat, and the chats that exist only to hold memory that was imported for it."""
    imported = holders(db, chat_id)
    chats.remove(db, chat_id, keep_facts=keep_facts)
    for holder in imported:
        if chats.with_sequels(db, holder) == [holder]:  # a branch may still need it
            chats.remove(db, holder, keep_facts=keep_facts)
