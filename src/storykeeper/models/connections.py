"""Where a model lives and how to speak to it."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from storykeeper.models import gguf_files
from storykeeper.story.settings import Options


@dataclass(frozen=True, slots=True)
class Provider:
    base_url: str = ""
    key_env: str = ""
    protocol: Literal["openai", "anthropic", "systemone", "builtin"] = "openai"
    output_limit_field: str = "max_tokens"
    # Many chat templates, and Gemini, take system text only at the start and turns only in alternation.
    strict_roles: bool = True
    embedding_batch: int = 32
    takes_template_options: bool = True  # such as the one that keeps a model from thinking first

    @property
    def only_decides(self) -> bool:
        """Whether it answers yes/no questions and writes no text."""
        return self.protocol == "systemone"


PROVIDERS = {
    "custom": Provider(strict_roles=False),
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        output_limit_field="max_completion_tokens",
        strict_roles=False,
        embedding_batch=512,
        takes_template_options=False,
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        embedding_batch=100,
        takes_template_options=False,
    ),
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY", protocol="anthropic"),
    "ollama": Provider("http://127.0.0.1:11434/v1"),
    "llama.cpp": Provider("http://127.0.0.1:8080/v1"),
    "koboldcpp": Provider("http://127.0.0.1:5001/v1"),
    "lmstudio": Provider("http://127.0.0.1:1234/v1"),
    "systemone": Provider("https://api.typesafe.ai", "TYPESAFE_API_KEY", protocol="systemone"),
    "builtin": Provider(protocol="builtin"),
}
_BUILTIN_WINDOW = 8_192


class Connection(Options):
    """A model's address and limits. It never holds a key, so it is safe to show and store."""

    name: str = Field(pattern=r"^[\w.-]{1,60}$")
    provider: str = "custom"
    base_url: str | None = None
    model: str | None = None
    key_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    context_window: int | None = Field(None, ge=256)
    timeout: float = Field(300, gt=0)  # seconds of silence; a local model can read a long prompt for minutes
    strict_roles: bool | None = None
    embedding_model: str | None = None
    embedding_url: str | None = None
    embedding_via: str | None = None  # another connection, whose key and address to borrow
    embedding_batch: int | None = Field(None, ge=1, le=2048)
    decision_threshold: float = Field(0.5, gt=0, le=1)  # the least probability that counts as a yes

    @model_validator(mode="before")
    @classmethod
    def _complete_builtin(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("provider") == "builtin":
            source = gguf_files.checked(str(values.get("model") or ""))
            window = values.get("context_window") or _BUILTIN_WINDOW
            return values | {"model": source, "context_window": window, "base_url": None}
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
        return PROVIDERS[self.provider]

    @property
    def url(self) -> str:
        return self.base_url or self.preset.base_url

    @property
    def can_chat(self) -> bool:
        return bool(self.model and not self.preset.only_decides and (self.url or self.provider == "builtin"))

    @property
    def needs_strict_roles(self) -> bool:
        return self.preset.strict_roles if self.strict_roles is None else self.strict_roles

    @property
    def key_variable(self) -> str:
        # A provider's usual key goes to that provider only, never to another address.
        return self.key_env or (self.preset.key_env if self.url == self.preset.base_url else "")


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A connection with its key in hand, for the length of a request."""

    connection: Connection
    url: str
    key: str = field(repr=False)
