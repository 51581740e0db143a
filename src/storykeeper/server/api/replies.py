"""Asking the chat's model to write."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from storykeeper import Message, Reply, Report
from storykeeper.server.api.given import Number, Shown, TheChat
from storykeeper.server.api.messages import Secrecy
from storykeeper.server.api.streams import Emit, Running, Stream, or_events
from storykeeper.story.text import storable

router = APIRouter(prefix="/chats/{chat}")

WhichReply = Annotated[Number | None, Query(description="A reply's number; by default, the latest.")]


class NewReply(Secrecy):
    reader: str | None = None
    """Who replies; by default, whoever's turn it is."""


class Replied(Shown):
    text: str
    """All that the model wrote."""
    reasoning: str
    message: Message | None
    """What was saved: the last part of a reply that was split, and null for a draft."""
    report: Report


_WRITES: dict[str, Any] = {"response_model": Replied, "responses": or_events("a `text` event for each piece")}


@router.post("/reply", **_WRITES)
def write_reply(chat: TheChat, body: NewReply, stream: Stream = False) -> Response:
    """Have a character reply, and save it. Disconnecting stops the model and keeps what had arrived."""
    return _writing(chat.reply(**dict(body)), stream)


@router.post("/regenerate", **_WRITES)
def regenerate_reply(
    chat: TheChat, number: WhichReply = None, stream: Stream = False, whole: bool = False
) -> Response:
    """Add another version of a reply, from only what came before it. `whole` includes a split reply's earlier parts."""
    return _writing(chat.regenerate(number, whole=whole), stream)


@router.post("/continue", **_WRITES)
def continue_reply(chat: TheChat, number: WhichReply = None, stream: Stream = False) -> Response:
    return _writing(chat.continue_reply(number), stream)


@router.post("/draft", **_WRITES)
def write_draft(chat: TheChat, stream: Stream = False) -> Response:
    """Suggest the user's next message. Nothing is saved."""
    return _writing(chat.draft(), stream)


def _writing(reply: Reply, stream: bool) -> Response:
    def work(emit: Emit) -> Replied:
        with reply:
            for piece in reply:
                emit("text", {"text": storable(piece)})
        text, reasoning = storable(reply.text), storable(reply.reasoning)
        return Replied(text=text, reasoning=reasoning, message=reply.message, report=reply.report)

    return Running(work, stream=stream, stop=reply.stop)
