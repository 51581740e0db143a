"""Corrections, preferences, and the questions that they raise."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from storykeeper import Scope
from storykeeper.server.api.given import Body, Number, Shown, TheChat
from storykeeper.server.api.messages import Secrecy
from storykeeper.server.api.paging import Page, Paging
from storykeeper.story.facts import FactKind, FactStatus
from storykeeper.story.messages import Audience

router = APIRouter(prefix="/chats/{chat}")


class ListedFact(Shown):
    id: str
    kind: FactKind
    subject: str
    subject_id: str | None
    attribute: str
    value: str
    text: str
    """All of it, in plain words."""
    scope: Scope
    status: FactStatus
    change: bool
    """Whether the old value stays true of the past."""
    wording: str
    """What the user typed."""
    chat: str | None
    """Where it was said; null once that chat is deleted."""
    number: int
    """Its source message, or the newest message when it was entered."""
    at: datetime
    by_hand: bool
    audience: Audience


class FactConfirmation(Shown):
    fact: ListedFact
    replaced: list[str]
    text: str


class ListedQuestion(Shown):
    id: str
    kind: Literal["scope", "subject", "conflict", "approval", "remark", "replaces"]
    text: str
    choices: list[str]
    facts: list[ListedFact]


class NewFact(Secrecy):
    subject: str
    attribute: str
    value: str
    scope: Scope = Scope.STORY
    change: bool = False
    """Whether the old value stays true of the past."""


class NewPreference(Body):
    wish: str
    character: str | None = None
    """Whose replies it is about; by default, everyone's."""
    scope: Scope = Scope.STORY


class FactChange(Body):
    value: str | None = None
    attribute: str | None = None


class NewScope(Body):
    scope: Scope


class QuestionAnswer(Body):
    choice: str


@router.get("/facts")
def list_facts(
    chat: TheChat,
    paging: Paging,
    reader: Annotated[str | None, Query(description="Only those that this character knows.")] = None,
    history: Annotated[bool, Query(description="Include those that are no longer in force.")] = False,
) -> Page[ListedFact]:
    return paging.showing((chat.facts.history if history else chat.facts.current)(reader), ListedFact.of)


@router.post("/facts", status_code=201)
def add_fact(chat: TheChat, body: NewFact) -> FactConfirmation:
    return FactConfirmation.of(chat.facts.add(**dict(body)))


@router.post("/preferences", status_code=201)
def add_preference(chat: TheChat, body: NewPreference) -> FactConfirmation:
    """Save a wish for how replies are written. It is listed and changed as a fact."""
    return FactConfirmation.of(chat.facts.prefer(**dict(body)))


@router.post("/messages/{number}/fact", status_code=201)
def add_fact_from_message(chat: TheChat, number: Number) -> FactConfirmation:
    """Save a message as a fact: its out-of-character remark if it has one, or else its text."""
    return FactConfirmation.of(chat.facts.from_message(number))


@router.patch("/facts/{fact}")
def change_fact(chat: TheChat, fact: str, body: FactChange) -> FactConfirmation:
    """Reword a fact. From then on it outlives its source message."""
    return FactConfirmation.of(chat.facts.edit(fact, **dict(body)))


@router.put("/facts/{fact}/scope")
def set_fact_scope(chat: TheChat, fact: str, body: NewScope) -> FactConfirmation:
    return FactConfirmation.of(chat.facts.rescope(fact, body.scope))


@router.post("/facts/{fact}/undo")
def undo_fact(chat: TheChat, fact: str) -> FactConfirmation:
    """Take a fact back. What it replaced holds again."""
    return FactConfirmation.of(chat.facts.undo(fact))


@router.post("/facts/{fact}/redo")
def redo_fact(chat: TheChat, fact: str) -> FactConfirmation:
    return FactConfirmation.of(chat.facts.redo(fact))


@router.delete("/facts/{fact}", status_code=204)
def delete_fact(chat: TheChat, fact: str) -> None:
    """Erase a fact from every story that it holds in."""
    chat.facts.delete(fact)


@router.post("/confirmations")
def take_confirmations(chat: TheChat) -> list[FactConfirmation]:
    """What was saved from the user's messages since this was last asked. Each is given once."""
    return [FactConfirmation.of(each) for each in chat.facts.confirmations()]


@router.get("/questions")
def list_questions(chat: TheChat, paging: Paging) -> Page[ListedQuestion]:
    return paging.showing(chat.facts.questions(), ListedQuestion.of)


@router.post("/questions/{question}/answer")
def answer_question(chat: TheChat, question: str, body: QuestionAnswer) -> FactConfirmation | None:
    """Answer with one of its choices. A discarded proposal has no confirmation."""
    confirmation = chat.facts.answer(question, body.choice)
    return FactConfirmation.of(confirmation) if confirmation else None
