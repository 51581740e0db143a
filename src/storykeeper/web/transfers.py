"""What does not go through a page's socket: uploads, exports and portraits."""

import tempfile
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from storykeeper import NotFound
from storykeeper.server.api.given import TheKeeper
from storykeeper.web.kit import uploads


def routes() -> APIRouter:
    router = APIRouter(prefix="/web")

    @router.post("/upload/")
    async def upload(request: Request, name: str) -> dict[str, str]:
        return {"ticket": await uploads.receive(name, request.stream())}

    @router.get("/exports/{chat_id}.{suffix}")
    def export(keeper: TheKeeper, chat_id: str, suffix: Literal["json", "jsonl"]) -> Response:
        chat = keeper.chat(chat_id)
        with tempfile.TemporaryDirectory() as folder:
            chat.export(path := Path(folder, f"chat.{suffix}"))
            saved_as = f"attachment; filename*=utf-8''{quote(chat.title, safe='')}.{suffix}"
            return Response(
                path.read_bytes(), 200, {"Content-Disposition": saved_as}, "application/octet-stream"
            )

    @router.get("/portraits/{character_id}")
    def portrait(keeper: TheKeeper, character_id: str) -> Response:
        if (picture := keeper.characters.portrait(character_id)) is None:
            raise NotFound("That character has no portrait.")
        return Response(picture, media_type="image/webp")

    return router
