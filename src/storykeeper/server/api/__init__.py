"""The REST API. Each route is a call or two to the library, which holds every rule."""

from importlib import import_module

from fastapi import APIRouter, Depends, Request
from fastapi.security import HTTPBearer

from storykeeper import NotFound
from storykeeper.server.errors import Failure

router = APIRouter(
    prefix="/api/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description only: the guard checks it
    responses={"default": {"model": Failure, "description": "Any failure"}},
    generate_unique_id_function=lambda route: route.name,
)
# Each is a module of this package, and the tag of its routes.
_CHAT = ("chats", "files", "messages", "replies", "prompts", "cast", "sync")
_MEMORY = ("facts", "arcs", "state", "scenes", "presence", "summaries", "memories", "upkeep")
_SHARED = ("lorebooks", "characters", "templates", "connections")
for module in ("status", *_CHAT, *_MEMORY, *_SHARED):
    router.include_router(import_module(f"{__name__}.{module}").router, tags=[module])


# Without this the web app would answer, and DELETE /chats/x/ would be redirected to deleting the chat.
@router.api_route("/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
async def no_such_route(request: Request, path: str) -> None:
    raise NotFound(f"There is no route {request.method} /{path}. /api/v1/openapi.json lists them all.")
