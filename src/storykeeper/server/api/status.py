"""The server's state, and the choices that every chat starts from."""

from importlib.metadata import version

from fastapi import APIRouter

from storykeeper.server.api.given import Body, Shown, TheKeeper

router = APIRouter()


class Status(Shown):
    version: str
    connection: str | None
    helper: str | None
    """Null if each chat's own connection does its memory work."""
    embeddings: str
    template: str
    proxy_failure: str | None
    """Why the latest request through the proxy went without its memory."""


class Choice(Body):
    name: str


class HelperChoice(Body):
    name: str | None
    """A connection, "none" for no model, or null for each chat's own connection."""


@router.get("/status")
def get_status(keeper: TheKeeper) -> Status:
    return Status(
        version=version("storykeeper"),
        connection=keeper.connections.default,
        helper=keeper.connections.default_helper,
        embeddings=keeper.connections.default_embeddings,
        template=keeper.templates.chosen.name,
        proxy_failure=keeper.proxy.failure or None,
    )


@router.put("/defaults/connection")
def set_default_connection(keeper: TheKeeper, body: Choice) -> Status:
    keeper.connections.set_default(body.name)
    return get_status(keeper)


@router.put("/defaults/helper")
def set_default_helper(keeper: TheKeeper, body: HelperChoice) -> Status:
    keeper.connections.set_default_helper(body.name)
    return get_status(keeper)


@router.put("/defaults/embeddings")
def set_default_embeddings(keeper: TheKeeper, body: Choice) -> Status:
    """builtin, multilingual, none or a connection's name."""
    keeper.connections.set_default_embeddings(body.name)
    return get_status(keeper)


@router.put("/defaults/template")
def set_default_template(keeper: TheKeeper, body: Choice) -> Status:
    keeper.templates.choose(body.name)
    return get_status(keeper)
