"""Lorebooks, and which of them a chat uses."""

from fastapi import APIRouter

from storykeeper import Lorebook
from storykeeper.server.api.given import Body, Shown, TheChat, TheKeeper
from storykeeper.server.api.paging import Page, Paging

router = APIRouter()


class ListedLorebook(Shown):
    id: str
    name: str
    entries: int


class WrittenLorebook(Body):
    lorebook: Lorebook


class LorebookChoice(Body):
    lorebook: str | Lorebook
    """The id or name of an imported book, or a whole new one."""


@router.get("/lorebooks")
def list_lorebooks(keeper: TheKeeper, paging: Paging) -> Page[ListedLorebook]:
    return paging.showing(list(keeper.lorebooks().items()), _listed)


@router.post("/lorebooks", status_code=201)
def add_lorebook(keeper: TheKeeper, body: WrittenLorebook) -> ListedLorebook:
    book_id = keeper.add_lorebook(body.lorebook)
    return _listed((book_id, keeper.lorebook(book_id)))


@router.get("/lorebooks/{lorebook}")
def get_lorebook(keeper: TheKeeper, lorebook: str) -> Lorebook:
    return keeper.lorebook(lorebook)


@router.put("/lorebooks/{lorebook}", status_code=204)
def edit_lorebook(keeper: TheKeeper, lorebook: str, body: WrittenLorebook) -> None:
    """Replace a book, in every chat that uses it."""
    keeper.edit_lorebook(lorebook, body.lorebook)


@router.get("/lorebooks/{lorebook}/uses")
def list_lorebook_uses(keeper: TheKeeper, lorebook: str) -> dict[str, str]:
    """The titles of the chats that use it, by id."""
    return keeper.lorebook_uses(lorebook)


@router.delete("/lorebooks/{lorebook}", status_code=204)
def delete_lorebook(keeper: TheKeeper, lorebook: str) -> None:
    """Erase a book. The chats that use it go on without it."""
    keeper.delete_lorebook(lorebook)


@router.get("/chats/{chat}/lorebooks")
def list_used_lorebooks(chat: TheChat, paging: Paging) -> Page[ListedLorebook]:
    return paging.showing(list(chat.lorebooks.all().items()), _listed)


@router.post("/chats/{chat}/lorebooks", status_code=204)
def use_lorebook(chat: TheChat, body: LorebookChoice) -> None:
    """A card's own book needs no adding."""
    chat.lorebooks.add(body.lorebook)


@router.delete("/chats/{chat}/lorebooks/{lorebook}", status_code=204)
def stop_using_lorebook(chat: TheChat, lorebook: str) -> None:
    chat.lorebooks.remove(lorebook)


def _listed(pair: tuple[str, Lorebook]) -> ListedLorebook:
    book_id, book = pair
    return ListedLorebook(id=book_id, name=book.name, entries=len(book.entries))
