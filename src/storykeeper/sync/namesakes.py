"""Members who share a name each get a numbered alias, by which a player can whisper to one or hide from one."""

from contextlib import suppress
from dataclasses import replace
from itertools import count

from storykeeper.errors import Ambiguous
from storykeeper.store import characters, chats
from storykeeper.store.database import Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.text import MAX_NAME, fold


def give_aliases(db: Db, chat: ChatInfo) -> ChatInfo:
    """Give a numbered alias to each member who has no name to themselves, and return the chat."""
    for member in chat.characters:
        if unique_name(chat, member) == member.id:
            taken = {fold(name) for each in chat.members for name in each.character.names}
            numbered = (f"{member.name[: MAX_NAME - 4]} {number}" for number in count(1))
            alias = next(each for each in numbered if fold(each) not in taken)
            characters.save(db, replace(member.character, aliases=(*member.character.aliases, alias)))
            chat = chats.load(db, chat.id)
    return chat


def unique_name(chat: ChatInfo, member: Member) -> str:
    """Return a name that means only this member in a chat, or failing that their id."""
    for name in member.character.names:
        with suppress(Ambiguous):
            if (found := chat.find(name)) and found.id == member.id:
                return name
    return member.id
