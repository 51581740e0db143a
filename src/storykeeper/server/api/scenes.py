"""The archive of closed scenes."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from storykeeper import Estimate, Scene
from storykeeper.server.api.given import Body, Number, TheChat
from storykeeper.server.api.paging import Page, Paging
from storykeeper.server.api.streams import Stream
from storykeeper.server.api.upkeep import WORKS, working

router = APIRouter(prefix="/chats/{chat}/scenes")


class SceneEndBody(Body):
    last: Number | None = None
    """The scene's last message; by default, the newest."""


class SceneChange(Body):
    enabled: bool
    """Nobody remembers a disabled scene: neither its recap nor its messages."""


class SceneAudience(Body):
    names: list[str] | None
    """Who was there. Null leaves that to Storykeeper again."""


class Recap(Body):
    text: str


class OwnWords(Body):
    text: str


class MessageRange(Body):
    first: Number | None = None
    last: Number | None = None


@router.get("")
def list_scenes(
    chat: TheChat,
    paging: Paging,
    search: Annotated[str | None, Query(description="Only those that hold all of these words.")] = None,
) -> Page[Scene]:
    """A scene's number counts from 1, and shifts if an earlier scene is cut anew."""
    return paging.of(chat.scenes.all() if search is None else chat.scenes.search(search))


@router.post("/end", status_code=204)
def end_scene(chat: TheChat, body: SceneEndBody) -> None:
    chat.scenes.end(body.last)


@router.post("/rescan", **WORKS)
def rescan_scenes(chat: TheChat, body: MessageRange, stream: Stream = False) -> Response:
    """Look for ends again in the scenes that hold these messages, by default the open one, and recap them."""
    return working(chat, partial(chat.scenes.rescan, body.first, body.last), stream)


@router.post("/rescan/estimate")
def estimate_rescanning(chat: TheChat, body: MessageRange) -> list[Estimate]:
    """What the same request to `rescan` would cost if every scene in the range changed."""
    return chat.scenes.rescan_estimate(body.first, body.last)


@router.post("/clear", status_code=204)
def clear_scenes(chat: TheChat) -> None:
    """Erase every generated summary and detected scene. Messages, facts and what the user wrote stay."""
    chat.scenes.clear()


@router.get("/{scene}")
def get_scene(chat: TheChat, scene: Number) -> Scene:
    return chat.scenes.get(scene)


@router.patch("/{scene}")
def change_scene(chat: TheChat, scene: Number, body: SceneChange) -> Scene:
    return chat.scenes.enable(scene, body.enabled)


@router.post("/{scene}/reopen", status_code=204)
def reopen_scene(chat: TheChat, scene: Number) -> None:
    """Take away a scene's end, so that it runs on into the next."""
    chat.scenes.reopen(scene)


@router.put("/{scene}/audience")
def set_scene_audience(chat: TheChat, scene: Number, body: SceneAudience) -> Scene:
    return chat.scenes.set_audience(scene, body.names)


@router.put("/{scene}/recap")
def set_recap(chat: TheChat, scene: Number, body: Recap) -> Scene:
    """Upkeep never rewrites a recap that was written by hand, nor cuts its scene."""
    return chat.scenes.edit(scene, body.text)


@router.delete("/{scene}/recap", status_code=204)
def delete_recap(chat: TheChat, scene: Number) -> None:
    """Erase a recap, which upkeep then leaves unwritten. The scene's messages can still be recalled."""
    chat.scenes.delete_recap(scene)


@router.put("/{scene}/recollections/{member}")
def set_recollection(chat: TheChat, scene: Number, member: str, body: OwnWords) -> Scene:
    """Write how a character remembers a scene. Upkeep never rewrites it, nor cuts its scene."""
    return chat.scenes.set_recollection(scene, member, body.text)


@router.delete("/{scene}/recollections/{member}", status_code=204)
def delete_recollection(chat: TheChat, scene: Number, member: str) -> None:
    """Erase a recollection, which upkeep then leaves unwritten."""
    chat.scenes.set_recollection(scene, member, None)
