"""Learning a model's context window from its provider's model list, or from its refusal of a long prompt."""

import json
import re
import time
from dataclasses import dataclass, field
from typing import Any

from storykeeper.models.refusals import LONGEST_ERROR

SMALLEST = 256  # tokens; any smaller number is not a window
_KEPT_SECONDS = 3_600  # a local server may be started again with another window
_MOST_KEPT = 20_000

# As OpenRouter, vLLM, Groq, Mistral, llama.cpp and Anthropic call it. The size that a model was trained for comes
# last, since a server may run it with less.
_FIELDS = (
    *("context_length", "max_model_len", "context_window", "max_context_length", "n_ctx", "max_input_tokens"),
    "n_ctx_train",
)
_LIMITS = re.compile(
    r"(?:(?:context|prompt|model)[ _](?:length|size|window)(?: is| of)?(?: only)?|limit(?: of|:)|tokens allowed"
    r"|n_ctx\W?:| >|<=|less than|\[1,) ?\(?(\d[\d,]{2,11})|(\d[\d,]{2,11}) maximum",
    re.IGNORECASE,
)


def listed_windows(content: bytes) -> dict[str, int | None]:
    """Read each model's window from the answer to a request for the model list."""
    try:
        listing = json.loads(content)
        models = listing["data"] if isinstance(listing, dict) else listing
        return {str(each["id"]): _window_of(each) for each in models}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _window_of(model: dict[str, Any]) -> int | None:
    details = model | (model["meta"] if isinstance(model.get("meta"), dict) else {})
    sizes = (details.get(name) for name in _FIELDS)
    return next((size for size in sizes if isinstance(size, int) and size >= SMALLEST), None)


def stated_window(error: str) -> int | None:
    """The window that the refusal of a long prompt names, if it names one."""
    sizes = (
        int((after or before).replace(",", "")) for after, before in _LIMITS.findall(error[:LONGEST_ERROR])
    )
    return min((size for size in sizes if size >= SMALLEST), default=None)


@dataclass
class _LearntWindows:
    since: float = field(default_factory=time.monotonic)
    listed: dict[str, int | None] | None = None  # once its list has been asked for
    proven: dict[str, int] = field(default_factory=dict)  # by its refusals


class KnownWindows:
    """What this process has learnt, by the provider's address. Learning it again costs nothing, so none is stored."""

    def __init__(self) -> None:
        self._providers: dict[str, _LearntWindows] = {}

    def window(self, url: str, model: str, configured: int | None) -> int | None:
        """A connection's own setting outranks the list, but not a refusal."""
        provider = self._provider(url)
        listed = provider.listed or {}
        # A server with one model answers to any name.
        offered = (
            configured or listed.get(model) or (next(iter(listed.values())) if len(listed) == 1 else None)
        )
        return min(filter(None, (offered, provider.proven.get(model))), default=None)

    def has_list(self, url: str) -> bool:
        return self._provider(url).listed is not None

    def learn_list(self, url: str, content: bytes) -> None:
        self._provider(url).listed = listed_windows(content)

    def learn_limit(self, url: str, model: str, window: int) -> None:
        proven = self._provider(url).proven
        if model in proven or len(proven) < _MOST_KEPT:
            proven[model] = window

    def _provider(self, url: str) -> _LearntWindows:
        provider = self._providers.get(url)
        if provider is None or time.monotonic() > provider.since + _KEPT_SECONDS:
            provider = self._providers[url] = _LearntWindows()
        return provider
