"""What is true now in a story, as far as each character knows."""

from typing import Annotated

from fastapi import APIRouter, Query

from storykeeper import StateEntry
from storykeeper.server.api.given import Body, TheChat
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/chats/{chat}/state")


class NewStateEntry(Body):
    text: str
    """One sentence that stands alone."""
    known_to: list[str] | None = None
    """The characters who know it; by default everyone, newcomers included."""
    about: str = ""
    """The person, place or thing that it is mainly about."""
    pinned: bool = False
    """Whether it is always sent."""


class StateEntryChange(Body):
    text: str | None = None
    """The new sentence."""
    known_to: list[str] | None = None
    """The characters who know it. Null is all who witnessed its sources, or everyone if you added it."""
    about: str | None = None
    """The person, place or thing that it is mainly about."""


@router.get("")
def list_state(
    chat: TheChat,
    paging: Paging,
    reader: Annotated[str | None, Query(description="Only what this character believes.")] = None,
    history: Annotated[
        bool, Query(description="Include replaced entries, and those that await approval.")
    ] = False,
) -> Page[StateEntry]:
    """The entries that hold, oldest first."""
    return paging.of((chat.state.history if history else chat.state.current)(reader))


@router.post("", status_code=201)
def add_state_entry(chat: TheChat, body: NewStateEntry) -> StateEntry:
    """Add an entry that is true from now on."""
    return chat.state.add(**dict(body))


@router.get("/{entry}")
def get_state_entry(chat: TheChat, entry: str) -> StateEntry:
    """One entry, by its id or the start of that."""
    return chat.state.get(entry)


@router.patch("/{entry}")
def change_state_entry(chat: TheChat, entry: str, body: StateEntryChange) -> StateEntry:
    """Change an entry, which is then never rewritten. An empty body marks it as reviewed."""
    return chat.state.edit(entry, **body.model_dump(exclude_unset=True))


@router.post("/{entry}/pin")
def pin_state_entry(chat: TheChat, entry: str) -> StateEntry:
    """Have an entry sent in every prompt of those who know it. The pin passes to whatever replaces it."""
    return chat.state.pin(entry)


@router.post("/{entry}/unpin")
def unpin_state_entry(chat: TheChat, entry: str) -> StateEntry:
    """Have an entry sent only when it fits or bears on the turn."""
    return chat.state.pin(entry, False)


@router.delete("/{entry}", status_code=204)
def delete_state_entry(chat: TheChat, entry: str) -> None:
    """Erase an entry for good. What it replaced holds again, and its messages stay."""
    chat.state.delete(entry)
