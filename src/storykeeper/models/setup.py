"""Setting connections up: what an account may reach, when a key is dropped, the default, and the test."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from storykeeper.errors import ModelError, NotAllowed
from storykeeper.models.chat import Request
from storykeeper.models.choice import FROM_ENVIRONMENT, Models
from storykeeper.models.connections import Connection, only_decides
from storykeeper.models.deciding import ShownMessage, YesNoQuestion
from storykeeper.models.keys import usable_key
from storykeeper.models.providers import PROVIDERS, Provider
from storykeeper.story.settings import Settings

_HOSTED = [name for name, provider in PROVIDERS.items() if provider.base_url.startswith("https://")]


def guest_providers(connections: Iterable[Connection]) -> dict[str, Provider]:
    """Return the providers that an account may name: hosted ones, and those that the operator has given it."""
    given = {each.provider for each in connections if each.name != FROM_ENVIRONMENT}
    return {name: each for name, each in PROVIDERS.items() if name in given or name in _HOSTED}


def check_guest_reach(details: Mapping[str, Any], before: Connection | None) -> None:
    """Refuse an account's connection that reaches anything but a hosted provider, or what it reached before."""
    provider, *chosen = wanted = _reach(details)
    if (any(chosen) or provider not in _HOSTED) and not (before and wanted == _reach(before.model_dump())):
        hosted = ", ".join(_HOSTED)
        raise NotAllowed(f"Only the server's operator sets addresses. Ask them, or choose from: {hosted}.")


def _reach(details: Mapping[str, Any]) -> tuple[object, ...]:
    """What a connection lets its holder get at: addresses, a variable of the server's, or a file on it."""
    provider = details.get("provider") or "custom"
    file = details.get("model") if provider == "builtin" else None
    return provider, file, *(details.get(each) for each in ("base_url", "embedding_url", "key_env"))


def has_moved(before: Connection | None, after: Connection) -> bool:
    """Return whether a connection's name now leads to another server, to which its key must not follow."""
    if before is None:
        return False
    old, new = (urlsplit(each.url or each.embedding_url or "") for each in (before, after))
    # Behind one gateway, another provider at another path is another server.
    is_corrected_path = before.provider == after.provider and (old.scheme, old.netloc) == (
        new.scheme,
        new.netloc,
    )
    return old != new and not is_corrected_path


def as_if_added(models: Models, connection: Connection, api_key: str | None) -> Models:
    """Return the models as they would be with a connection added. Nothing that is done with them is stored."""
    name, keys = connection.name, dict(models.keys.read())
    if api_key or has_moved(models.connections.get(name), connection):
        keys[name] = usable_key(api_key or "")
    connections = {**models.connections, name: connection}
    return replace(
        models, connections=connections, keys=_UnstoredKeys(keys), options={}, change_option=lambda *_: None
    )


@dataclass(frozen=True, slots=True)
class _UnstoredKeys:
    _keys: dict[str, str] = field(repr=False)

    def read(self) -> dict[str, str]:
        return self._keys

    def set(self, name: str, key: str | None) -> None:
        self._keys[name] = key or ""


def named_in(settings: Settings) -> set[str | None]:
    """Return the models that a chat's settings choose, for any job."""
    return {settings.connection, settings.helper, settings.embeddings, settings.decision_model}


def becomes_default(added: Connection, default: Mapping[str, Any] | None) -> bool:
    """Return whether a new connection takes the place of the default one, whose stored details are given."""
    # With no model of its own, it serves the proxy, where the front end names one.
    serves_the_proxy = not (added.embedding_model or only_decides(added))
    return (serves_the_proxy and default is None) or (added.can_chat and not (default or {}).get("model"))


def try_connection(models: Models, name: str) -> None:
    """Make the smallest request of each kind that a connection offers, and raise if one fails."""
    connection = models.named(name)
    if only_decides(connection):
        question = YesNoQuestion((ShownMessage("user", "User", "Hello."),), "Is this a greeting?")
        if None in models.decider(name).ask([question], connection.timeout).scores:
            raise ModelError(f"Connection {name} answered with no probability. Check the model's name.")
    elif connection.model or not connection.embedding_model:
        request = Request([{"role": "user", "content": "Say hello."}], max_tokens=16)
        list(models.chat_model(Settings(connection=name)).stream(request))
    if connection.embedding_model and (embedder := models.embedder_named(name)):
        embedder.embed(["hello"])
