"""What recall can find, a few messages at a time."""

from fastapi import APIRouter, Response
from pydantic import Field

from storykeeper.api.memories import Memory
from storykeeper.server.api.given import Body, Number, TheChat
from storykeeper.server.api.paging import Page, Paging
from storykeeper.server.api.streams import Stream
from storykeeper.server.api.upkeep import WORKS, working

router = APIRouter(prefix="/chats/{chat}/memories")


class MemoryPage(Page[Memory]):
    tokens: int = Field(description="On all pages.")


class Forgetting(Body):
    first: Number
    last: Number | None = None


@router.get("")
def list_memories(chat: TheChat, paging: Paging) -> MemoryPage:
    memories = chat.memories.unread()
    page = paging.showing(memories, lambda each: each.read())
    return MemoryPage(tokens=sum(each.tokens for each in memories), **dict(page))


@router.post("/forget", status_code=204)
def forget_memories(chat: TheChat, body: Forgetting) -> None:
    """Take messages out of recall until a restore or a rebuild. They stay in the transcript."""
    chat.memories.forget(body.first, body.last)


@router.get("/forgotten")
def list_forgotten(chat: TheChat, paging: Paging) -> Page[int]:
    """The numbers of the messages that were taken out of recall."""
    return paging.of([message.number for message in chat.memories.forgotten()])


@router.post("/restore", status_code=204)
def restore_memories(chat: TheChat, body: Forgetting) -> None:
    """Bring forgotten messages back into recall."""
    chat.memories.restore(body.first, body.last)


@router.post("/clear", status_code=204)
def clear_memories(chat: TheChat) -> None:
    """Forget every message."""
    chat.memories.clear()


@router.post("/rebuild", **WORKS)
def rebuild_memories(chat: TheChat, stream: Stream = False) -> Response:
    """Index the whole chat again, forgotten messages included."""
    return working(chat, chat.memories.rebuild, stream)
