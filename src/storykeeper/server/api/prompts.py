"""What a character recalls, what a model is sent, and why."""

from typing import Any

from fastapi import APIRouter

from storykeeper import Explanation, Recalled, Report
from storykeeper.server.api.given import Body, Number, Shown, TheChat
from storykeeper.server.api.replies import WhichReply
from storykeeper.story.settings import ChatRole

router = APIRouter(prefix="/chats/{chat}")


class RecallQuery(Body):
    query: str
    reader: str | None
    """Whose memory to search. It must be given: null is the user, who sees every secret."""
    budget: Number | None = None
    """In tokens; by default, the chat's memory_budget."""


class WhyQuery(Body):
    phrase: str
    number: Number | None = None
    """The reply that did not know it; by default, the latest."""
    reader: str | None = None
    """Ask about this character's next reply instead."""


class PromptMessage(Shown):
    role: ChatRole
    content: str


class PromptPreview(Shown):
    messages: list[PromptMessage]
    report: Report
    stable_messages: int
    """How many leading messages the next prompt is expected to repeat."""


@router.post("/recall")
def recall(chat: TheChat, body: RecallQuery) -> Recalled:
    """Search the whole story for what a reader may remember. It changes nothing."""
    return chat.recall(**dict(body))


@router.get("/prompt")
def get_prompt(chat: TheChat, reader: str | None = None) -> PromptPreview:
    """What a character, by default whoever's turn it is, would be asked with now. It calls no chat model."""
    return PromptPreview.of(chat.prompt(reader))


@router.get("/report")
def get_report(chat: TheChat, number: WhichReply = None) -> Report:
    """What went into the prompt for a reply."""
    return chat.report(number)


@router.get("/request")
def get_request(chat: TheChat, number: WhichReply = None) -> dict[str, Any]:
    """The exact request behind a recent reply, in its provider's format."""
    return chat.request(number)


@router.post("/why")
def explain_lapse(chat: TheChat, body: WhyQuery) -> Explanation:
    """Why a reply did not know something, and the remedy. It changes nothing."""
    return chat.why(**dict(body))
