"""The REST API. Each route is a call or two to the library, which holds every rule."""

from fastapi import APIRouter, Depends, Request
from fastapi.security import HTTPBearer

from storykeeper import NotFound
from storykeeper.server.api import (
    arcs,
    cast,
    characters,
    chats,
    connections,
    facts,
    files,
    lorebooks,
    memories,
    messages,
    prompts,
    replies,
    scenes,
    status,
    summaries,
    templates,
    upkeep,
)
from storykeeper.server.errors import Failure

router = APIRouter(
    prefix="/api/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description only: the guard checks it
    responses={"default": {"model": Failure, "description": "Any failure"}},
    generate_unique_id_function=lambda route: route.name,
)
for topic in (
    status,
    chats,
    files,
    messages,
    replies,
    prompts,
    cast,
    facts,
    arcs,
    scenes,
    summaries,
    memories,
    upkeep,
    lorebooks,
    characters,
    templates,
    connections,
):
    router.include_router(topic.router, tags=[topic.__name__.rpartition(".")[2]])


# Without this the web app would answer, and DELETE /chats/x/ would be redirected to deleting the chat.
@router.api_route("/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
async def no_such_route(request: Request, path: str) -> None:
    raise NotFound(f"There is no route {request.method} /{path}. /api/v1/openapi.json lists them all.")
