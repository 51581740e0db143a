"""Named stretches of a story, to which a fact can be limited."""

from fastapi import APIRouter

from storykeeper.api.arcs import Arc
from storykeeper.server.api.given import Body, TheChat
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/chats/{chat}/arcs")


class ArcName(Body):
    name: str


@router.get("")
def list_arcs(chat: TheChat, paging: Paging) -> Page[Arc]:
    return paging.of(chat.arcs.all())


@router.post("/start", status_code=204)
def start_arc(chat: TheChat, body: ArcName) -> None:
    """Start an arc with the next message. This ends any arc that is open."""
    chat.arcs.start(body.name)


@router.post("/rename", status_code=204)
def rename_arc(chat: TheChat, body: ArcName) -> None:
    """Name the open arc anew."""
    chat.arcs.rename(body.name)


@router.post("/end", status_code=204)
def end_arc(chat: TheChat) -> None:
    chat.arcs.end()
