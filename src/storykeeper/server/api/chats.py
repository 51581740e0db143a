"""Chats and their settings."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field, create_model

from storykeeper import Error, Keeper, NotFound, Settings
from storykeeper.server.api.given import Body, Number, Shown, TheChat, TheKeeper
from storykeeper.server.api.paging import Page, Paging
from storykeeper.server.notices import configured
from storykeeper.story.chats import Mode

router = APIRouter(prefix="/chats")


class ListedChat(Shown):
    id: str
    title: str
    mode: Mode
    messages: int
    last_message_at: datetime | None


class CreatedChat(ListedChat):
    helper: str | None = None
    """The model that will do its memory work, which may cost money. Null if none will, or none can yet."""
    warnings: tuple[str, ...] = ()


class NewChat(Body):
    characters: list[str]
    """Names or ids. A name that is not known makes a new character."""
    user: str = "User"
    mode: Mode = "roleplay"
    title: str | None = None
    greet: bool = True
    """Whether characters who have a card open with its greeting."""


class ChatChange(Body):
    title: str


class NewSequel(Body):
    title: str | None = None


class NewBranch(NewSequel):
    number: Number
    """The last message that it shares."""


_EACH_OPTIONAL: dict[str, Any] = {
    name: (Annotated[field.annotation, Field(description=field.description), *field.metadata] | None, None)
    for name, field in Settings.model_fields.items()
}
SettingsChange = create_model("SettingsChange", __base__=Body, **_EACH_OPTIONAL)


class Configured(Shown):
    settings: Settings
    warnings: list[str]


@router.get("")
def list_chats(keeper: TheKeeper, paging: Paging) -> Page[ListedChat]:
    return paging.showing(keeper.chats(), ListedChat.of)


@router.post("", status_code=201)
def create_chat(keeper: TheKeeper, body: NewChat) -> CreatedChat:
    chat = keeper.create_chat(**dict(body))
    created = dict(_listed(keeper, chat.id))
    try:
        return CreatedChat(**created, helper=chat.upkeep.helper)
    except Error as error:  # such as a missing key, which must not hide that the chat was made
        return CreatedChat(**created, warnings=(f"Memory work waits for its model. {error}",))


@router.get("/{chat}")
def get_chat(keeper: TheKeeper, chat: TheChat) -> ListedChat:
    return _listed(keeper, chat.id)


@router.patch("/{chat}")
def change_chat(keeper: TheKeeper, chat: TheChat, body: ChatChange) -> ListedChat:
    chat.rename(body.title)
    return _listed(keeper, chat.id)


@router.delete("/{chat}", status_code=204)
def delete_chat(keeper: TheKeeper, chat: TheChat, keep_facts: bool = True) -> None:
    """Facts that it saved for a character or for every chat stay, unless `keep_facts` is off."""
    keeper.delete_chat(chat.id, keep_facts=keep_facts)


@router.post("/{chat}/branch", status_code=201)
def branch_chat(keeper: TheKeeper, chat: TheChat, body: NewBranch) -> ListedChat:
    """A new story that shares this one up to and including a message."""
    return _listed(keeper, chat.branch(body.number, title=body.title).id)


@router.post("/{chat}/sequel", status_code=201)
def start_sequel(keeper: TheKeeper, chat: TheChat, body: NewSequel) -> ListedChat:
    """An empty chat that goes on with this story and can recall it."""
    return _listed(keeper, chat.sequel(title=body.title).id)


@router.get("/{chat}/settings")
def get_settings(chat: TheChat) -> Settings:
    return chat.settings


@router.patch("/{chat}/settings")
def change_settings(chat: TheChat, body: SettingsChange) -> Configured:
    """Change some settings, all or none. Null restores a default."""
    settings, notices = configured(chat, body.model_dump(exclude_unset=True))
    return Configured(settings=settings, warnings=notices)


def _listed(keeper: Keeper, chat_id: str) -> ListedChat:
    for listing in keeper.chats():
        if listing.id == chat_id:
            return ListedChat.of(listing)
    raise NotFound(f"Chat {chat_id} has just been deleted.")
