"""`keeper.connections`: the models that replies and embeddings come from."""

from dataclasses import dataclass
from typing import Any

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.models import setup
from storykeeper.models.choice import FROM_ENVIRONMENT, RESERVED_NAMES
from storykeeper.models.connections import Connection
from storykeeper.models.keys import usable_key
from storykeeper.models.learning import option_prefix
from storykeeper.models.providers import PROVIDERS, Provider
from storykeeper.models.quirks import described
from storykeeper.store import config
from storykeeper.story.settings import parse_options


@dataclass(frozen=True, slots=True)
class Connections:
    """The connections to models that all chats share, and the defaults among them."""

    _engine: Engine

    def all(self) -> list[Connection]:
        """Return every connection, including one that the environment sets up."""
        return list(self._engine.models().connections.values())

    @property
    def providers(self) -> dict[str, Provider]:
        """The providers that a connection can name in place of an address."""
        return dict(PROVIDERS) if self.sets_addresses else setup.guest_providers(self.all())

    @property
    def sets_addresses(self) -> bool:
        """False for an account's holder, who may name a hosted provider or use what the operator has set up."""
        return not self._engine.guest

    @property
    def default(self) -> str | None:
        """The name of the connection that writes replies for chats that choose none."""
        return self._engine.models().default_connection

    @property
    def default_helper(self) -> str | None:
        """What does memory work: a connection's name, "none", "function", or `None` for each chat's own."""
        chosen = self._engine.models().default_helper
        return "function" if callable(chosen) else chosen

    @property
    def default_embeddings(self) -> str:
        """What embeds by default: "builtin", "multilingual", "none" or a connection's name."""
        return self._engine.models().default_embeddings or "builtin"

    def add(self, name: str, *, api_key: str | None = None, **details: Any) -> Connection:
        """Add a connection, or replace the one of this name. The first with a chat model is the default.

        `details` are the fields of `Connection`. With no `api_key`, a stored key stays unless the address changes.
        """
        if name in RESERVED_NAMES:
            raise InvalidInput(f"A connection cannot be called {name}. Choose another name.")
        before = self._engine.models().connections.get(name)
        if not self.sets_addresses:
            setup.check_guest_reach(details, before)
        connection = parse_options(Connection, {"name": name, **details})
        if api_key or setup.has_moved(before, connection):
            self._engine.keys.set(name, api_key and usable_key(api_key))
        with self._engine.database.write() as db:
            config.set_connection(db, name, connection.model_dump(exclude_defaults=True))
            config.remove_options(db, option_prefix(name))
            default = config.connections(db).get(config.options(db).get("connection", ""))
            if setup.becomes_default(connection, default):
                config.set_option(db, "connection", name)
        return connection

    def set_key(self, name: str, api_key: str | None) -> None:
        """Store a connection's API key. `None` removes it."""
        self._engine.keys.set(self._stored(name), api_key and usable_key(api_key))

    def remove(self, name: str) -> None:
        """Remove a connection and its key, and unset any default that names it."""
        self.set_key(name, None)
        with self._engine.database.write() as db:
            config.set_connection(db, name, None)
            config.remove_options(db, option_prefix(name))
            for option, value in config.options(db).items():
                if value == name and option != "template":
                    config.set_option(db, option, None)

    def set_default(self, name: str) -> None:
        """Choose the connection that writes replies for chats that choose none."""
        is_the_servers = (
            self._engine.account_id and self._engine.models().named(name).name == FROM_ENVIRONMENT
        )
        self._set_option("connection", None if is_the_servers else self._stored(name))

    def set_default_helper(self, name: str | None) -> None:
        """Choose what does memory work: a connection's name, "none", or `None` for each chat's own."""
        if name is not None and name != "none":
            self._engine.models().named(name)
        self._set_option("helper", name)

    def set_default_embeddings(self, name: str) -> None:
        """Choose what embeds by default: "builtin", "multilingual", "none" or a connection's name."""
        self._engine.models().embedder_named(name)
        self._set_option("embeddings", name)

    def test(self, name: str) -> None:
        """Make the smallest request of each kind that a connection offers. A failure raises."""
        setup.try_connection(self._engine.models(), name)

    def adjustments(self, name: str) -> dict[str, list[str]]:
        """Return how requests are changed since each of a connection's models refused one. `add` starts afresh."""
        models = self._engine.models()
        lessons = models.lessons(models.named(name)).models
        return {model: changes for model, each in lessons.items() if (changes := described(each.quirks))}

    def _stored(self, name: str) -> str:
        if name == FROM_ENVIRONMENT:
            raise InvalidInput("That connection comes from the STORYKEEPER_ variables. Change those instead.")
        return self._engine.models().named(name).name

    def _set_option(self, option: str, value: str | None) -> None:
        with self._engine.database.write() as db:
            config.set_option(db, option, value)
