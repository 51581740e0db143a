"""Which model serves a chat, given its settings, the keeper's defaults and the environment."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from storykeeper.errors import InvalidInput, ModelError, NotFound
from storykeeper.models import builtin
from storykeeper.models.chat import ChatModel, ModelFunction, Usage
from storykeeper.models.connections import Connection, Endpoint, only_decides
from storykeeper.models.deciding import Decider, ask_by_word
from storykeeper.models.embeddings import Embedder, RemoteEmbedder
from storykeeper.models.keys import Keys, usable_key
from storykeeper.models.learning import ChangeOption, Lessons
from storykeeper.models.local import LOCAL_MODELS
from storykeeper.story.settings import Settings, parse_options

FROM_ENVIRONMENT, DEFAULT = "environment", "default"
RESERVED_NAMES = (FROM_ENVIRONMENT, "none", *LOCAL_MODELS)


class Environment(BaseSettings):
    """The STORYKEEPER_ variables."""

    model_config = SettingsConfigDict(env_prefix="STORYKEEPER_", env_ignore_empty=True)

    home: Path | None = Field(None, description="The data folder, if not the user's usual one.")
    account: str | None = Field(None, description="The account whose stories the operator opens.")
    database_url: SecretStr | None = Field(None, description="A PostgreSQL database to keep stories in.")
    base_url: str | None = Field(None, description="The address of a default connection.")
    provider: str | None = Field(None, description="That connection's provider, if not custom.")
    model: str | None = Field(None, description="That connection's model.")
    api_key: SecretStr | None = Field(None, description="That connection's key.")
    helper: str | None = Field(
        None, description="The default connection for memory work, or none for no model."
    )
    embeddings: str | None = Field(
        None, description="The default source of embeddings, or none for words only."
    )
    messages_held: NonNegativeInt = Field(200_000, description="How many messages a process keeps in memory.")

    @classmethod
    def read(cls) -> Self:
        """Read the variables, and name any that is invalid."""
        try:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidInput(
                f"Check STORYKEEPER_{str(problem['loc'][0]).upper()}: {problem['msg']}."
            ) from None

    def connection(self) -> Connection | None:
        """Return the connection that the variables set up, if they do."""
        if not (self.base_url or self.provider):
            return None
        values = {"name": FROM_ENVIRONMENT, "base_url": self.base_url, "model": self.model}
        try:
            return parse_options(Connection, values | {"provider": self.provider or "custom"})
        except InvalidInput as error:
            raise InvalidInput(f"Check the STORYKEEPER_ variables in the environment: {error}") from None


@dataclass(frozen=True)
class Models:
    """A store's connections and defaults at one moment, from which each chat's models are chosen."""

    connections: Mapping[str, Connection]
    default_connection: str | None
    default_embeddings: str | None
    keys: Keys
    environment: Environment
    function: ModelFunction | None = None
    default_helper: ModelFunction | str | None = None
    of_account: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)  # which hold what models have taught
    change_option: ChangeOption = lambda *_: None
    on_embedding: Callable[[str, Usage], None] = lambda *_: (
        None
    )  # told of each request, with its model's name

    def named(self, name: str) -> Connection:
        """Return the connection with this name."""
        if name not in self.connections:
            known = ", ".join(self.connections) or "none yet"
            raise NotFound(
                f"There is no connection called {name}. Add it, or choose another. Connections: {known}."
            )
        return self.connections[name]

    def connection_for(self, settings: Settings) -> Connection | None:
        """Return the connection that writes a chat's replies, unless a function does or nothing can."""
        name = settings.connection or (None if self.function else self.default_connection)
        return self.named(name) if name else None

    def chat_model(self, settings: Settings) -> ChatModel:
        """Return the model that writes a chat's replies."""
        connection = self.connection_for(settings)
        if connection is None and self.function:
            return _from_function(self.function)
        if connection is None:
            raise ModelError(
                "No chat model is set up. Add a connection (run `storykeeper connections add`, "
                "or set STORYKEEPER_BASE_URL and STORYKEEPER_MODEL)."
            )
        if only_decides(connection):
            raise ModelError(
                f"Connection {connection.name} only answers yes or no. Use it as decision_model."
            )
        if not connection.can_chat:
            raise ModelError(f"Connection {connection.name} names no chat model. Give it one.")
        if connection.preset.protocol == "builtin":
            return builtin.chat_model(connection)
        from storykeeper.models.remote import chat_model  # the HTTP client is slow to import

        return chat_model(self._endpoint(connection))

    def has_helper(self, settings: Settings) -> bool:
        """Return whether a model does a chat's memory work."""
        chosen = settings.helper or self.default_helper
        if chosen or settings.connection:
            return chosen != "none"
        # A connection that only the proxy uses may leave the choice of model to the front end.
        default = self.connections.get(self.default_connection or "")
        return bool(self.function or (default and default.can_chat))

    def helper(self, settings: Settings) -> ChatModel | None:
        """The chat's own choice, else the default helper, else the model that writes its replies."""
        chosen = settings.helper or self.default_helper
        if callable(chosen):
            return _from_function(chosen)
        if not self.has_helper(settings):
            return None
        return self.chat_model(Settings(connection=chosen) if chosen else settings)

    def decider(self, name: str) -> Decider:
        """The connection of this name as a decision model. "default" is the default connection."""
        settings = Settings(connection=None if name == DEFAULT and name not in self.connections else name)
        if (connection := self.connection_for(settings)) is None:
            function = self.chat_model(settings)
            return Decider(function.name, ask_by_word(function), threshold=0.5, at_once=1)
        decider = partial(
            Decider, threshold=connection.decision_threshold, context_window=connection.context_window
        )
        if connection.preset.protocol == "builtin":
            return decider(self.chat_model(settings).name, partial(builtin.decide, connection), at_once=1)
        from storykeeper.models import decision_apis as apis

        endpoint = self._endpoint(connection)
        if only_decides(connection):
            ask = partial(apis.system_one, endpoint)
            return decider(connection.model or apis.SYSTEM_ONE_MODEL, ask, batch=apis.SYSTEM_ONE_BATCH)
        return decider(self.chat_model(settings).name, partial(apis.chat_completion, endpoint))

    def embedder(self, settings: Settings) -> Embedder | None:
        """The chat's own choice, else its connection's embedding model, else the default, else ours."""
        own = self.connections.get(settings.connection or self.default_connection or "")
        offered = own.name if own and own.embedding_model else None
        return self.embedder_named(settings.embeddings or offered or self.default_embeddings or "builtin")

    def embedder_named(self, name: str) -> Embedder | None:
        """Return a built-in embedding model, a connection's, or `None` for "none"."""
        if name == "none":
            return None
        if name in LOCAL_MODELS:
            return LOCAL_MODELS[name]
        choices = "or set embeddings to builtin, multilingual, none or another connection"
        if name not in self.connections:
            raise NotFound(f"There is no connection called {name}. Add it, {choices}.")
        connection = self.connections[name]
        source = self.named(connection.embedding_via) if connection.embedding_via else connection
        if source.preset.protocol != "openai" and not connection.embedding_url:
            raise ModelError(
                f"Connection {source.name} has no embeddings. Give {name} an embedding_url or "
                f"embedding_via (a connection to borrow), {choices}."
            )
        if not connection.embedding_model:
            raise ModelError(f"Connection {name} has no embeddings. Give it an embedding_model, {choices}.")
        if not (home := source.url or source.embedding_url):
            raise ModelError(f"Connection {source.name} has no address of its own to lend to {name}.")
        url = connection.embedding_url or home
        # A key goes only to the server it was made for, and never from HTTPS to plain HTTP.
        same_server = url.split("/")[:3] == home.split("/")[:3]
        endpoint = Endpoint(connection, url, self._endpoint(source).key if same_server else "")
        model, batch = connection.embedding_model, connection.embedding_batch or source.preset.embedding_batch
        return RemoteEmbedder(endpoint, model, batch, partial(self.on_embedding, model))

    def upstream(self, settings: Settings, callers_key: str) -> Endpoint:
        """Where the proxy sends a chat's requests. The caller's key serves if the connection has none."""
        if not (name := settings.connection or self.default_connection) or not self.named(name).url:
            raise ModelError(
                "Storykeeper has no provider to send this to. Add a connection "
                "(run `storykeeper connections add`, or set STORYKEEPER_BASE_URL)."
            )
        return self._endpoint(self.named(name), callers_key)

    def lessons(self, connection: Connection) -> Lessons:
        """Return what a connection's models have taught."""
        return Lessons(connection.name, connection.url, self.options, self.change_option)

    def _endpoint(self, connection: Connection, otherwise: str = "") -> Endpoint:
        variable, remedy = connection.key_variable, ""
        if connection.name == FROM_ENVIRONMENT:
            own = self.environment.api_key.get_secret_value() if self.environment.api_key else ""
        else:
            own = self.keys.read().get(connection.name, "")
            if self.of_account:  # the server's variables are the operator's, to lend by name or not at all
                variable, remedy = connection.key_env or "", "Enter one under Models."
        key = usable_key(own or os.environ.get(variable) or otherwise)
        if connection.key_variable and not key:
            how = f"set {variable}, or run `storykeeper connections key {connection.name}`"
            remedy = remedy or f"Give it one ({how})."
            raise ModelError(f"Connection {connection.name} needs an API key. {remedy}")
        return Endpoint(connection, connection.url, key, self.lessons(connection))


def _from_function(function: ModelFunction) -> ChatModel:
    return ChatModel("function", function, lambda request: {"messages": list(request.messages)})
