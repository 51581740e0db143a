"""Imports, exports and portraits. Files travel in bodies: no caller names a path on the server."""

import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal
from urllib.parse import quote

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from storykeeper import Character, Chat, NotFound
from storykeeper.server.api.given import Shown, TheChat, TheKeeper
from storykeeper.story.chats import Mode
from storykeeper.transfer.exporting import Format

router = APIRouter()

_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_UPLOAD = {"requestBody": _FILE | {"required": True}}
_NOT_IN_A_FILE_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]')
_LONGEST_NAME = 200  # bytes

_SpeakerChoices = Annotated[
    tuple[Annotated[str, Query(pattern="=")], ...],
    Query(description="`NAME=ID`: which character a speaker is, where several have that name."),
]


class ImportResult(Shown):
    kind: Literal["chat", "character", "lorebook"]
    id: str
    warnings: list[str]
    recognised: bool = Field(description="The chat was here already. Send `separate=true` for a second copy.")
    namesakes: list[str] = Field(
        description="The ids of characters with no card who may be this one. Merge them if so."
    )


@router.post("/import", status_code=201, openapi_extra=_UPLOAD)
async def import_file(
    keeper: TheKeeper,
    request: Request,
    name: Annotated[str, Query(description="The file's name, which may become a title.")] = "",
    into: Annotated[str | None, Query(description="A chat to extend, or to add this to.")] = None,
    separate: Annotated[bool, Query(description="Make a new chat, even if this one is here.")] = False,
    mode: Mode | None = None,
    character: _SpeakerChoices = (),
) -> ImportResult:
    """Import a chat, an archive, a card, a lorebook or a memory export, sent as the body: all or nothing."""
    speakers = dict(pair.rsplit("=", 1) for pair in character)
    with TemporaryDirectory() as folder:
        path = Path(folder, _file_name(name) or "Upload")
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        imported = await run_sync(
            partial(keeper.import_file, path, into=into, separate=separate, characters=speakers, mode=mode)
        )
    item = imported.item
    return ImportResult(
        kind="chat" if isinstance(item, Chat) else "character" if isinstance(item, Character) else "lorebook",
        id=imported.id,
        warnings=list(imported.warnings),
        recognised=imported.recognised,
        namesakes=[each.id for each in imported.namesakes],
    )


@router.get("/chats/{chat}/export", response_class=Response, responses={200: _FILE})
def export_chat(chat: TheChat, format: Format = "archive") -> Response:
    """Download an archive with all memory, or the transcript in SillyTavern's format."""
    with TemporaryDirectory() as folder:
        chat.export(path := Path(folder, "export"), format)
        content = path.read_bytes()
    name = f"{_file_name(chat.title) or chat.id}.{'json' if format == 'archive' else 'jsonl'}"
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, 200, {"Content-Disposition": disposition}, "application/octet-stream")


@router.get(
    "/characters/{character}/portrait",
    response_class=Response,
    responses={200: {"content": {"image/webp": {}}}},
)
def get_portrait(keeper: TheKeeper, character: str) -> Response:
    if picture := keeper.characters.portrait(character):
        return Response(picture, media_type="image/webp")
    raise NotFound(f"{character} has no portrait.")


@router.put("/characters/{character}/portrait", status_code=204, openapi_extra=_UPLOAD)
async def set_portrait(keeper: TheKeeper, character: str, request: Request) -> None:
    """A PNG, JPEG, WebP or GIF picture, sent as the body. It is kept as a small square."""
    await run_sync(keeper.characters.set_portrait, character, await request.body())


@router.delete("/characters/{character}/portrait", status_code=204)
def delete_portrait(keeper: TheKeeper, character: str) -> None:
    keeper.characters.set_portrait(character, None)


def _file_name(text: str) -> str:
    return _NOT_IN_A_FILE_NAME.sub("_", text).encode()[:_LONGEST_NAME].decode(errors="ignore").strip(". ")
