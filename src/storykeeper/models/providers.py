"""All that is known of each provider and model family. Replies, the helper and the proxy go by it."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from storykeeper.models.quirks import Quirks, refusing


@dataclass(frozen=True, slots=True)
class Provider:
    """The usual settings of one provider or kind of local server."""

    base_url: str = ""
    """Its usual address."""
    key_env: str = ""
    """The environment variable that usually holds its key."""
    protocol: Literal["openai", "anthropic", "systemone", "builtin"] = "openai"
    """The API that it speaks."""
    output_limit_field: str = "max_tokens"
    """What its requests call the limit on an answer's tokens."""
    strict_roles: bool = True
    """Whether it takes system text only at the start and turns only in alternation, as many templates do."""
    embedding_batch: int = 32
    """The most texts to embed in one request."""
    takes_template_options: bool = True
    """Whether it accepts chat template options, such as the one that keeps a model from thinking first."""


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
_BY_HOST = {
    urlsplit(each.base_url).hostname: name for name, each in PROVIDERS.items() if "https" in each.base_url
}

_SAMPLERS = ("temperature", "top_p", "top_k")
_PENALTIES = ("frequency_penalty", "presence_penalty", "repetition_penalty")
_LOCAL_SAMPLERS = ("top_k", "top_a", "min_p", "repetition_penalty")
_LOG_PROBABILITIES = ("logprobs", "top_logprobs")

_ANY = ""
_HOSTED = "openai|openrouter|gemini|anthropic|custom"  # a local model may be called anything
# A provider, a model's name with hyphens for its dots, and what holds there. Every row that matches counts.
# What is missing is learnt from the provider's refusal.
_QUIRKS: list[tuple[str, str, Quirks]] = [
    (r"openai|gemini|ollama|llama\.cpp|lmstudio", _ANY, Quirks(counts_on_request=True)),
    ("openai", _ANY, refusing(*_LOCAL_SAMPLERS)),
    ("gemini", _ANY, refusing(*_LOCAL_SAMPLERS, "logit_bias")),
    (
        "anthropic",
        _ANY,
        refusing(*_PENALTIES, *_LOG_PROBABILITIES, "logit_bias", "min_p", "top_a", "seed", "n"),
    ),
    ("anthropic", _ANY, Quirks(cache_marks=True, highest_temperature=1)),
    ("openrouter", "claude", Quirks(cache_marks=True)),
    ("ollama", _ANY, Quirks(least_effort="none")),
    ("ollama", "^gpt-oss", Quirks(thinks=True, least_effort="low")),
    ("openai|custom", r"^(o\d|gpt-[5-9]\b)", Quirks(output_limit_field="max_completion_tokens")),
    (
        _HOSTED,
        r"^(o\d|gpt-[5-9]\b(?!-chat))",
        refusing(*_PENALTIES, *_LOG_PROBABILITIES, "logit_bias", "stop"),
    ),
    (
        _HOSTED,
        r"^(o\d|gpt-[5-9]\b(?!-chat|-[1-4]\b))",
        refusing(*_SAMPLERS) | Quirks(thinks=True, least_effort="low"),
    ),
    (_HOSTED, "^gemini", refusing(*_PENALTIES)),
    (_HOSTED, r"^gemini-(2-5|[3-9])\b", Quirks(thinks=True, least_effort="low")),
    (_HOSTED, r"claude-[a-z]+-4-[156]\b", Quirks(one_sampler=True)),
    (_HOSTED, r"claude-[a-z]+-(4-[6-9]|[5-9])\b", Quirks(no_prefill=True, adaptive_thinking=True)),
    (_HOSTED, r"claude-[a-z]+-(4-[7-9]|[5-9])\b", refusing(*_SAMPLERS)),
    (_HOSTED, r"claude-[a-z]+-[5-9]\b", Quirks(thinks=True)),
]


def known_quirks(provider: str, url: str, model: str) -> Quirks:
    """Return what is known of a model. A custom connection to a hosted provider's address is that provider's."""
    if provider == "custom":
        provider = _BY_HOST.get(urlsplit(url).hostname, provider)
    name, found = model[:200].lower().rpartition("/")[2].replace(".", "-"), Quirks()
    for providers, models, quirks in _QUIRKS:
        if re.fullmatch(providers, provider) and re.search(models, name):
            found |= quirks
    return found
