"""Changing a chat's cast, and where the live window starts for them, inside a caller's transaction."""

from dataclasses import replace
from typing import Any

from storykeeper.errors import InvalidInput
from storykeeper.store import characters, chats, messages
from storykeeper.store.database import Db
from storykeeper.story.cast import Character, Member
from storykeeper.story.chats import ChatInfo


def add_member(db: Db, chat: ChatInfo, character: str | Character, knows_from: int | None = None) -> Member:
    """Bring a character in. By default they know nothing of what came before."""
    joining = characters.resolved(db, character)
    if any(member.id == joining.id for member in chat.members):
        raise InvalidInput(f"{joining.name} is already in this chat.")
    knows_from = chat.next_number if knows_from is None else _checked_number(chat, knows_from)
    return chats.put_member(db, chat, Member(joining, knows_from))


def change_member(db: Db, chat: ChatInfo, name: str, **values: Any) -> Member:
    """Store a member with some of their fields replaced."""
    member = replace(chat.member(name), **values)
    chats.put_member(db, chat, member)
    return member


def set_knowledge(db: Db, chat: ChatInfo, name: str, knows_from: int) -> Member:
    """Set the first message that a member knows, which also confirms an import's guess."""
    return change_member(
        db, chat, name, knows_from=_checked_number(chat, knows_from), knowledge_confirmed=True
    )


def set_narrator(db: Db, chat: ChatInfo, name: str | None) -> None:
    """Choose the member who sees everything, or nobody."""
    if name and chat.has_game_master:
        raise InvalidInput("A game has no narrator: its game master already reads every memory.")
    chats.change(db, chat.id, narrator_id=chat.member(name).id if name else None)


def mark_window(db: Db, chat: ChatInfo, number: int, reader: str | None) -> None:
    """Start the live window at a message, for one reader or for everyone."""
    if reader is None:
        chats.change(db, chat.id, start_mark=_checked_number(chat, number), window_lifted_at=None)
    else:
        change_member(db, chat, reader, start_mark=_checked_number(chat, number))


def lift_window(db: Db, chat: ChatInfo, reader: str | None) -> None:
    """Remove one reader's mark, or everyone's together with the window's last jump."""
    if reader is None:
        chats.change(db, chat.id, start_mark=None, window_lifted_at=messages.newest_number(db, chat.id))
    else:
        change_member(db, chat, reader, start_mark=None)


def _checked_number(chat: ChatInfo, number: int) -> int:
    """Check a place in the transcript: at a message, or just after the last."""
    if not 1 <= number <= chat.next_number:
        raise InvalidInput(f"Give a message number from 1 to {chat.next_number}.")
    return number
