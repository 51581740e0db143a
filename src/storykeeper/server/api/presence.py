"""Who missed which messages of a scene."""

from fastapi import APIRouter

from storykeeper import PresenceDecision
from storykeeper.server.api.given import Body, Number, TheChat
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/chats/{chat}/presence")


class PresenceChange(Body):
    first: Number
    """The number of the first message."""
    last: Number | None = None
    """The number of the last; by default, the same."""
    present: bool | None
    """Whether they were there. Null leaves that to Storykeeper again."""


@router.get("")
def list_presence(chat: TheChat, paging: Paging) -> Page[PresenceDecision]:
    """Each decision on who missed what, with the words that show it."""
    return paging.of(chat.presence.all())


@router.put("/{member}", status_code=204)
def set_presence(chat: TheChat, member: str, body: PresenceChange) -> None:
    """Say whether a character was there for some messages. What is hidden from them stays hidden."""
    chat.presence.set(member, body.first, body.last, present=body.present)
