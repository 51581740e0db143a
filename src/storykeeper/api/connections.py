"""`keeper.connections`: the models that replies and embeddings come from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, ModelError, NotAllowed
from storykeeper.models.chat import Request
from storykeeper.models.choice import FROM_ENVIRONMENT, RESERVED_NAMES
from storykeeper.models.connections import PROVIDERS, Connection, Provider
from storykeeper.models.deciding import ShownMessage, YesNoQuestion
from storykeeper.models.keys import usable_key
from storykeeper.store import config
from storykeeper.story.settings import Settings, parse_options


@dataclass(frozen=True, slots=True)
class Connections:
    _engine: Engine

    def all(self) -> list[Connection]:
        return list(self._engine.models().connections.values())

    @property
    def providers(self) -> dict[str, Provider]:
        """The providers that a connection can name in place of an address."""
        if self.sets_addresses:
            return dict(PROVIDERS)
        given = {each.provider for each in self.all() if each.name != FROM_ENVIRONMENT}
        return {name: each for name, each in PROVIDERS.items() if name in given or _is_hosted(name)}

    @property
    def sets_addresses(self) -> bool:
        """False for an account's holder, who may name a hosted provider or use what the operator has set up."""
        return not self._engine.guest

    @property
    def default(self) -> str | None:
        return self._engine.models().default_connection

    @property
    def default_helper(self) -> str | None:
        chosen = self._engine.models().default_helper
        return "function" if callable(chosen) else chosen

    @property
    def default_embeddings(self) -> str:
        return self._engine.models().default_embeddings or "builtin"

    def add(self, name: str, *, api_key: str | None = None, **details: Any) -> Connection:
        """Add a connection, or replace the one of this name. The first with a chat model is the default."""
        if name in RESERVED_NAMES:
            raise InvalidInput(f"A connection cannot be called {name}. Choose another name.")
        before = self._engine.models().connections.get(name)
        if not self.sets_addresses:
            _check_reach(details, before)
        connection = parse_options(Connection, {"name": name, **details})
        if api_key or (
            before and (before.url or before.embedding_url) != (connection.url or connection.embedding_url)
        ):  # a key never follows a name to another server
            self._engine.keys.set(name, api_key and usable_key(api_key))
        with self._engine.database.write() as db:
            config.set_connection(db, name, connection.model_dump(exclude_defaults=True))
            default = config.connections(db).get(config.options(db).get("connection", ""))
            # With no model of its own, it serves the proxy, where the front end names one.
            for_the_proxy = not (connection.embedding_model or connection.preset.protocol == "systemone")
            if (for_the_proxy and default is None) or (
                connection.can_chat and not (default or {}).get("model")
            ):
                config.set_option(db, "connection", name)
        return connection

    def set_key(self, name: str, api_key: str | None) -> None:
        self._engine.keys.set(self._stored(name), api_key and usable_key(api_key))

    def remove(self, name: str) -> None:
        self.set_key(name, None)
        with self._engine.database.write() as db:
            config.set_connection(db, name, None)
            for option, value in config.options(db).items():
                if value == name and option != "template":
                    config.set_option(db, option, None)

    def set_default(self, name: str) -> None:
        is_the_servers = (
            self._engine.account_id and self._engine.models().named(name).name == FROM_ENVIRONMENT
        )
        self._set_option("connection", None if is_the_servers else self._stored(name))

    def set_default_helper(self, name: str | None) -> None:
        """A connection's name, or "none" for no model. With `None`, each chat's own connection does the work."""
        self._set_option(
            "helper", name if name in (None, "none") else self._engine.models().named(name or "").name
        )

    def set_default_embeddings(self, name: str) -> None:
        """builtin, multilingual, none or a connection's name."""
        self._engine.models().embedder_named(name)
        self._set_option("embeddings", name)

    def test(self, name: str) -> None:
        """Make the smallest request of each kind that a connection offers. A failure raises."""
        models = self._engine.models()
        connection = models.named(name)
        if connection.preset.protocol == "systemone":
            question = YesNoQuestion((ShownMessage("user", "User", "Hello."),), "Is this a greeting?")
            if None in models.decider(name).ask([question], connection.timeout).scores:
                raise ModelError(f"Connection {name} answered with no probability. Check the model's name.")
        elif connection.model or not connection.embedding_model:
            request = Request([{"role": "user", "content": "Say hello."}], max_tokens=16)
            list(models.chat_model(Settings(connection=name)).stream(request))
        if connection.embedding_model and (embedder := models.embedder_named(name)):
            embedder.embed(["hello"])

    def _stored(self, name: str) -> str:
        if name == FROM_ENVIRONMENT:
            raise InvalidInput("That connection comes from the STORYKEEPER_ variables. Change those instead.")
        return self._engine.models().named(name).name

    def _set_option(self, option: str, value: str | None) -> None:
        with self._engine.database.write() as db:
            config.set_option(db, option, value)


def _is_hosted(provider: object) -> bool:
    return any(name == provider and each.base_url.startswith("https://") for name, each in PROVIDERS.items())


def _reach(details: Mapping[str, Any]) -> tuple[object, ...]:
    """What a connection lets its holder get at: addresses, a variable of the server's, or a file on it."""
    provider = details.get("provider") or "custom"
    file = details.get("model") if provider == "builtin" else None
    return provider, file, *(details.get(field) for field in ("base_url", "embedding_url", "key_env"))


def _check_reach(details: Mapping[str, Any], before: Connection | None) -> None:
    provider, *chosen = wanted = _reach(details)
    if (any(chosen) or not _is_hosted(provider)) and not (before and wanted == _reach(before.model_dump())):
        hosted = ", ".join(filter(_is_hosted, PROVIDERS))
        raise NotAllowed(f"Only the server's operator sets addresses. Ask them, or choose from: {hosted}.")
