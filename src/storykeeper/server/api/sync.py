"""For a front end that keeps its own chat and its own connection, as the SillyTavern extension does."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field, field_validator

from storykeeper.server.api.given import Body, Number, Shown, TheChat, TheKeeper
from storykeeper.sync.wire import ChatUpdate, Generation, Listed, Person, Synced

router = APIRouter()

_MOST_MESSAGES, _MOST_CHARACTERS, _MOST_ASKED = 200_000, 500, 10_000
_Label = Annotated[str, Field(min_length=1, max_length=600)]


class SyncedChat(Body):
    key: _Label
    """An id of the chat that a rename keeps."""
    name: _Label
    """Where the front end keeps the chat. No two of its chats have the same at once."""
    title: _Label
    user: Person
    characters: Annotated[list[Person], Field(max_length=_MOST_CHARACTERS)]
    messages: Annotated[list[Listed], Field(max_length=_MOST_MESSAGES)]
    """All of its messages after the `unchanged` ones, in order."""
    is_group: bool = False
    version: str = ""
    """From the last answer."""
    unchanged: Number = 0
    """How many leading messages are as they were at that version."""
    parent: str = ""
    """The `name` of the chat that it branched from."""
    exists: Annotated[dict[str, bool], Field(max_length=_MOST_ASKED, default_factory=dict)]
    """For each of the answer's `asks_about`, whether the front end still has that chat or card."""
    generation: Generation | None = None
    """Leave this out to only store the chat."""

    @field_validator("generation")
    @classmethod
    def _has_room(cls, asked: Generation | None) -> Generation | None:
        if asked and not (0 <= asked.reply_tokens < asked.context and asked.other_tokens >= 0):
            raise ValueError("no size may be negative, and the context must be larger than the reply")
        return asked


class Hiding(Body):
    first: Number
    """A place in the front end's chat, from 0."""
    last: Number
    names: list[str] | None = None
    """By default, every character."""
    hidden: bool = True
    """False lets them know after all."""


class TypedCommand(Body):
    name: Literal["remember", "correct", "prefer", "forget", "facts", "undo", "scene"]
    argument: str = ""


class TypedWhisper(Body):
    text: str


class CommandAnswer(Shown):
    notice: str


@router.post("/sync")
def sync_chat(keeper: TheKeeper, body: SyncedChat) -> Synced:
    """Store what has changed in a front end's chat. With a `generation`, say what to leave out and put in."""
    return keeper.sync.update(ChatUpdate(**dict(body)))


@router.get("/chats/{chat}/sync/numbers")
def list_synced_numbers(keeper: TheKeeper, chat: TheChat) -> list[int]:
    """The number of each of the front end's messages, in its order. What is not stored has 0."""
    return keeper.sync.numbers(chat.id)


@router.post("/chats/{chat}/sync/hide", status_code=204)
def hide_synced(keeper: TheKeeper, chat: TheChat, body: Hiding) -> None:
    """Hide a range of the front end's messages from some characters, or stop doing so."""
    keeper.sync.hide(chat.id, body.first, body.last, body.names, hidden=body.hidden)


@router.post("/chats/{chat}/sync/listeners")
def check_whisper(keeper: TheKeeper, chat: TheChat, body: TypedWhisper) -> list[str]:
    """The names of those who would hear a typed whisper, or why nobody would. It stores nothing."""
    return keeper.sync.listeners(chat.id, body.text)


@router.post("/chats/{chat}/sync/command")
def run_command(chat: TheChat, body: TypedCommand) -> CommandAnswer:
    """Carry out a command that is in none of the front end's messages. What it saves is among the confirmations."""
    return CommandAnswer.of(chat.send(f"/{body.name} {body.argument}"))
