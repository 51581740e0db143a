"""The models that replies and embeddings come from. Keys go in and never come out."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, SecretStr, field_validator

from storykeeper import Keeper
from storykeeper.server.api.given import Body, Number, Shown, TheKeeper
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/connections")


# Listed by hand, without key_env: with it a caller could send any of the server's variables to any address.
class _ConnectionFields(BaseModel):
    provider: str | None = None
    base_url: str | None = None
    model: str | None = None
    context_window: int | None = None
    timeout: float | None = None
    strict_roles: bool | None = None
    embedding_model: str | None = None
    embedding_url: str | None = None
    embedding_via: str | None = None
    embedding_batch: Number | None = None
    decision_threshold: float | None = None


class ListedConnection(_ConnectionFields, Shown):
    name: str


class NewConnection(_ConnectionFields, Body):
    api_key: SecretStr | None = None
    """If it is not given, the present key stays, unless the address changes."""

    @field_validator("provider")
    @classmethod
    def _names_no_file(cls, provider: str | None) -> str | None:
        if provider == "builtin":
            raise ValueError("a built-in model is a file on the server, so add it with the command line")
        return provider


class NewKey(Body):
    api_key: SecretStr | None
    """Null removes it."""


@router.get("")
def list_connections(keeper: TheKeeper, paging: Paging) -> Page[ListedConnection]:
    return paging.showing(keeper.connections.all(), ListedConnection.of)


@router.put("/{connection}")
def set_connection(keeper: TheKeeper, connection: str, body: NewConnection) -> ListedConnection:
    """Add a connection, or replace the one of this name. The first with a chat model is the default."""
    return ListedConnection.of(keeper.connections.add(connection, **_arguments(keeper, connection, body)))


@router.post("/{connection}/try", status_code=204)
def try_connection(keeper: TheKeeper, connection: str, body: NewConnection) -> None:
    """Test the connection that a PUT of this body would make, and store nothing."""
    keeper.connections.try_out(connection, **_arguments(keeper, connection, body))


@router.get("/{connection}/uses")
def list_connection_uses(keeper: TheKeeper, connection: str) -> list[str]:
    """The titles of the chats whose own settings name it."""
    return keeper.connections.used_by(connection)


@router.delete("/{connection}", status_code=204)
def delete_connection(keeper: TheKeeper, connection: str) -> None:
    keeper.connections.remove(connection)


@router.put("/{connection}/key", status_code=204)
def set_key(keeper: TheKeeper, connection: str, body: NewKey) -> None:
    keeper.connections.set_key(connection, _revealed(body.api_key))


@router.post("/{connection}/test", status_code=204)
def test_connection(keeper: TheKeeper, connection: str) -> None:
    """Make the smallest request of each kind that it offers."""
    keeper.connections.test(connection)


def _arguments(keeper: Keeper, name: str, body: NewConnection) -> dict[str, Any]:
    details = body.model_dump(exclude={"api_key"})
    address = body.provider or "custom", body.base_url, body.embedding_url
    for old in keeper.connections.all():
        if old.name == name and (old.provider, old.base_url, old.embedding_url) == address:
            details["key_env"] = old.key_env  # chosen on the server, and for this address only
    return details | {"api_key": _revealed(body.api_key)}


def _revealed(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None
