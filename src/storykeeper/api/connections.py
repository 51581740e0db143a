"""`keeper.connections`: the models that replies and embeddings come from."""

from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.models import setup
from storykeeper.models.choice import FROM_ENVIRONMENT, RESERVED_NAMES
from storykeeper.models.connections import Connection
from storykeeper.models.keys import usable_key
from storykeeper.models.learning import option_prefix
from storykeeper.models.providers import PROVIDERS, Provider
from storykeeper.models.quirks import described
from storykeeper.prompt.limits import check_room
from storykeeper.store import chats, config
from storykeeper.story.settings import Settings, parse_options


class Defaults(TypedDict, total=False):
    """What serves the chats that choose nothing themselves."""

    connection: str
    """The connection that writes replies."""
    helper: str | None
    """What does memory work."""
    embeddings: str
    """What embeds."""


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

        `details` are the fields of `Connection`. With no `api_key`, a stored key stays unless the server changes.
        """
        before, connection = self._checked(name, details)
        if api_key or setup.has_moved(before, connection):
            self._engine.keys.set(name, api_key and usable_key(api_key))
        with self._engine.database.write() as db:
            config.set_connection(db, name, connection.model_dump(exclude_defaults=True))
            config.remove_options(db, option_prefix(name))
            default = config.connections(db).get(config.options(db).get("connection", ""))
            if setup.becomes_default(connection, default):
                config.set_option(db, "connection", name)
        return connection

    def try_out(self, name: str, *, api_key: str | None = None, **details: Any) -> None:
        """Test the connection that `add` would make of these arguments, and store nothing. A failure raises."""
        _, connection = self._checked(name, details)
        setup.try_connection(setup.as_if_added(self._engine.models(), connection, api_key), name)

    def used_by(self, name: str) -> list[str]:
        """Return the titles of the chats whose own settings name a connection."""
        with self._engine.database.read() as db:
            every = [chats.load(db, chat_id) for chat_id in chats.titles(db)]
        return [each.title for each in every if name in setup.named_in(each.settings)]

    def check_settings(self, settings: Settings) -> None:
        """Raise if a chat with these settings would have no room for a prompt in its connection's window."""
        check_room(self._engine.models(), settings)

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
        self.set_defaults(connection=name)

    def set_default_helper(self, name: str | None) -> None:
        """Choose what does memory work: a connection's name, "none", or `None` for each chat's own."""
        self.set_defaults(helper=name)

    def set_default_embeddings(self, name: str) -> None:
        """Choose what embeds by default: "builtin", "multilingual", "none" or a connection's name."""
        self.set_defaults(embeddings=name)

    def set_defaults(self, **chosen: Unpack[Defaults]) -> None:
        """Choose any of the default `connection`, `helper` and `embeddings`, all or none."""
        models, options = self._engine.models(), dict(chosen)
        if unknown := options.keys() - Defaults.__annotations__.keys():
            raise InvalidInput(f"There is no default called {min(unknown)}.")
        if "connection" in chosen:
            name = chosen["connection"]
            is_the_servers = self._engine.account_id and models.named(name).name == FROM_ENVIRONMENT
            options["connection"] = None if is_the_servers else self._stored(name)
        if (helper := chosen.get("helper")) is not None and helper != "none":
            models.named(helper)
        if "embeddings" in chosen:
            models.embedder_named(chosen["embeddings"])
        with self._engine.database.write() as db:
            for option, value in options.items():
                config.set_option(db, option, value)

    def test(self, name: str) -> None:
        """Make the smallest request of each kind that a connection offers. A failure raises."""
        setup.try_connection(self._engine.models(), name)

    def adjustments(self, name: str) -> dict[str, list[str]]:
        """Return how requests are changed since each of a connection's models refused one. `add` starts afresh."""
        models = self._engine.models()
        lessons = models.lessons(models.named(name)).models
        return {model: changes for model, each in lessons.items() if (changes := described(each.quirks))}

    def _checked(self, name: str, details: dict[str, Any]) -> tuple[Connection | None, Connection]:
        """Return the connection that has this name now, and the one that would replace it."""
        if name in RESERVED_NAMES:
            raise InvalidInput(f"A connection cannot be called {name}. Choose another name.")
        before = self._engine.models().connections.get(name)
        if not self.sets_addresses:
            setup.check_guest_reach(details, before)
        return before, parse_options(Connection, {"name": name, **details})

    def _stored(self, name: str) -> str:
        if name == FROM_ENVIRONMENT:
            raise InvalidInput("That connection comes from the STORYKEEPER_ variables. Change those instead.")
        return self._engine.models().named(name).name
