"""Where a model lives and how to speak to it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from storykeeper.models import gguf_files
from storykeeper.models.learning import Lessons
from storykeeper.models.providers import PROVIDERS, Provider
from storykeeper.story.settings import Options, explained

# For the models that we load, or have loaded. Left to itself, Ollama often takes 4,096 and cuts a prompt in silence.
_USUAL_WINDOW = 8_192
_NAME_RULE = explained("use 1 to 60 letters, digits, dots and hyphens, with no spaces")
_VARIABLE_RULE = explained("give a variable's name, such as MY_API_KEY, and not the key")


class Connection(Options):
    """A model's address and limits. It never holds a key, so it is safe to show and store."""

    name: Annotated[str, Field(pattern=r"^[\w.-]{1,60}$"), _NAME_RULE]
    """The name that settings refer to it by."""
    provider: str = "custom"
    """A known provider, such as "openai" or "ollama", or "custom"."""
    base_url: str | None = None
    """The address, if not the provider's usual one."""
    model: str | None = None
    """The chat model. For "builtin", a GGUF file or a Hugging Face repository."""
    key_env: Annotated[str | None, Field(pattern=r"^[A-Z_][A-Z0-9_]*$"), _VARIABLE_RULE] = None
    """The environment variable that holds the key, if not the provider's usual one."""
    context_window: int | None = Field(None, ge=256)
    """The model's limit in tokens, which lowers a chat's `max_context`. Ollama is given it, or else 8,192."""
    timeout: float = Field(300, gt=0)
    """The seconds of silence before giving up. A local model can read a long prompt for minutes."""
    strict_roles: bool | None = None
    """Whether to send one system message and then alternating turns. `None` goes by the provider."""
    embedding_model: str | None = None
    """The model to embed with."""
    embedding_url: str | None = None
    """The address to embed at, if not the usual one."""
    embedding_via: str | None = None
    """Another connection, whose key and address to borrow for embedding."""
    embedding_batch: int | None = Field(None, ge=1, le=2048)
    """The most texts to embed in one request, if not the provider's usual number."""
    decision_threshold: float = Field(0.5, gt=0, le=1)
    """As a decision model, the least probability that counts as a yes."""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: Any) -> Any:
        provider = values.get("provider") if isinstance(values, dict) else None
        if provider in ("builtin", "ollama") and values.get("context_window") is None:
            values = values | {"context_window": _USUAL_WINDOW}
        if provider == "builtin":
            return values | {"model": gguf_files.normalise(str(values.get("model") or "")), "base_url": None}
        return values

    @field_validator("provider")
    @classmethod
    def _is_known(cls, provider: str) -> str:
        if provider not in PROVIDERS:
            raise ValueError(f"choose from {', '.join(PROVIDERS)}")
        return provider

    @field_validator("base_url", "embedding_url")
    @classmethod
    def _is_plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("expected an address such as http://127.0.0.1:8080/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("give the key separately, not inside the address")
        return parts.geturl().rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if not (self.url or self.embedding_url or self.embedding_via or self.provider == "builtin"):
            raise ValueError("a connection needs a provider or a base_url")
        return self

    @property
    def preset(self) -> Provider:
        """Its provider's usual settings."""
        return PROVIDERS[self.provider]

    @property
    def url(self) -> str:
        """The address that requests go to, or nothing if it has none."""
        return self.base_url or self.preset.base_url

    @property
    def can_chat(self) -> bool:
        """Whether it can write replies: it names a chat model, and has somewhere to run it."""
        return bool(self.model and not only_decides(self) and (self.url or self.provider == "builtin"))

    @property
    def needs_strict_roles(self) -> bool:
        """Whether prompts are sent as one system message and then alternating turns."""
        return self.preset.strict_roles if self.strict_roles is None else self.strict_roles

    @property
    def key_variable(self) -> str:
        """The environment variable that its key is read from, or nothing."""
        # A provider's usual key goes to that provider only, never to another address.
        return self.key_env or (self.preset.key_env if self.url == self.preset.base_url else "")


def only_decides(connection: Connection) -> bool:
    """Return whether a connection answers yes/no questions and writes no text."""
    return connection.preset.protocol == "systemone"


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A connection with its key in hand, for the length of a request."""

    connection: Connection
    url: str
    key: str = field(repr=False)
    lessons: Lessons = field(default_factory=Lessons, repr=False, compare=False)

    @property
    def headers(self) -> dict[str, str]:
        """The headers that its provider needs on every request."""
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        if self.connection.preset.protocol == "anthropic":
            headers |= {"x-api-key": self.key or "none", "anthropic-version": "2023-06-01"}
        return headers
