"""The transcript: messages, their versions and their audiences."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from storykeeper import Attachment, Message
from storykeeper.server.api.given import Body, Number, Shown, TheChat
from storykeeper.server.api.paging import USUAL_LIMIT, Limit, Page, Paging

router = APIRouter(prefix="/chats/{chat}/messages")


class Secrecy(Body):
    hidden_from: list[str] | None = None
    """Names or ids."""
    whisper_to: list[str] | None = None
    """Names or ids. A whisper also excludes whoever joins later."""


class NewAudience(Secrecy):
    off_record: bool = False
    """What is off the record reaches no model."""


class NewMessage(NewAudience):
    speaker: str
    """A name or an id. Someone new joins the cast."""
    text: str
    at: datetime | None = None
    attachments: tuple[Attachment, ...] = ()
    reasoning: str = ""


class UserTurn(Secrecy):
    text: str
    attachments: tuple[Attachment, ...] = ()


class MessageChange(Body):
    version: Number | None = None
    """The version to make active, counted from 0."""
    text: str | None = None
    """A new wording. The old one stays as an inactive version."""
    pinned: bool | None = None
    archived: bool | None = None


class ListedVersion(Shown):
    text: str
    reasoning: str
    attachments: tuple[Attachment, ...]
    interrupted: bool


@router.get("")
def list_messages(
    chat: TheChat,
    cursor: Annotated[Number | None, Query(description="Only messages before this number.")] = None,
    limit: Limit = USUAL_LIMIT,
    set_aside: Annotated[
        bool, Query(description="Include those that a front end has stopped sending.")
    ] = False,
) -> Page[Message]:
    """The newest messages, in story order. Each further page is older."""
    found = chat.messages(before=cursor, limit=limit + 1, set_aside=set_aside)
    return Page(items=found[-limit:], next=found[1].number if len(found) > limit else None, total=None)


@router.post("", status_code=201)
def add_message(chat: TheChat, body: NewMessage) -> Message:
    """Add a message. Corrections and commands in the user's take effect at once."""
    return chat.add(**dict(body))


@router.post("/say", status_code=201)
def say(chat: TheChat, body: UserTurn) -> Message:
    """Add the user's turn. One that is only a command, or an answer to a question, is put off the record."""
    return chat.say(**dict(body))


@router.get("/{number}")
def get_message(chat: TheChat, number: Number) -> Message:
    return chat.message(number)


@router.patch("/{number}")
def change_message(chat: TheChat, number: Number, body: MessageChange) -> Message:
    if body.version is not None:
        chat.choose_version(number, body.version)
    if body.text is not None:
        chat.edit(number, body.text)
    if body.pinned is not None:
        chat.pin(number, body.pinned)
    if body.archived is not None:
        chat.archive(number, body.archived)
    return chat.message(number)


@router.delete("/{number}", status_code=204)
def delete_message(chat: TheChat, number: Number) -> None:
    """Erase a message and all that was made from it. Its number is never used again."""
    chat.delete(number)


@router.put("/{number}/audience")
def set_message_audience(chat: TheChat, number: Number, body: NewAudience) -> Message:
    return chat.set_audience(number, **dict(body))


@router.get("/{number}/versions")
def list_versions(chat: TheChat, number: Number, paging: Paging) -> Page[ListedVersion]:
    """Every swipe and edit. A message's `version` is the place of the active one."""
    return paging.showing(chat.versions(number), ListedVersion.of)


@router.delete("/{number}/versions/{index}", status_code=204)
def delete_version(chat: TheChat, number: Number, index: Number) -> None:
    chat.delete_version(number, index)
