"""Reading a provider's refusal of a request, for what to send instead."""

import json
import re
from collections.abc import Mapping
from typing import Any

from storykeeper.models.quirks import LIMIT_FIELDS, Quirks, ends_with_prefill, limit_field, refusing

LONGEST_ERROR = 20_000  # characters
_LEAST_OUTPUT = 256  # tokens; any smaller number is not a model's limit

# Providers word it in many ways, but each names what was sent, its size and a bound on that.
_TOO_LONG = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"prompt|input|context|messages|your request",
        r"token|length|size|window|long|limit",
        r"exceed|\btoo\b|(?:longer|greater|more|less) than|\bmax|reduce|range|<=",
    )
]
_ABOUT_THE_PROMPT = re.compile(r"prompt|messages|inputs?\W+(?:tokens|length)|context length", re.IGNORECASE)
_ABOUT_THE_LIMIT = re.compile(r"max_?(?:completion|output|new)?_?tokens", re.IGNORECASE)
_ABOUT_THE_VALUE = re.compile(r"range|between|(?:less|greater) than|m(?:ax|in)imum|[<>]=", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w<-])(\d{1,3}(?:,\d{3})+|\d{1,9})\b( \(exclusive\))?")

# Without these it would be another request, so their refusal goes back to whoever sent it.
_ESSENTIAL = {*LIMIT_FIELDS, "model", "messages", "stream", "tools", "tool_choice", "response_format", "user"}
_ALSO_CALLED = {
    "frequency_penalty": "penalty",
    "presence_penalty": "penalty",
    "reasoning_effort": "thinking|effort",
    "top_logprobs": "logprobs",
}


def error_message(body: str) -> str:
    """Return the message in an error's JSON, however it is wrapped, or else the text itself."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return body[:LONGEST_ERROR]
    while found and isinstance(found, dict | list):
        if isinstance(found, list):
            found = found[0]
        elif "loc" in found:  # pydantic's, which also quotes the request
            found = f"{found['loc']}: {found.get('msg')}"
        else:  # OpenRouter passes on the words of the provider behind it as `raw`
            raw = found["metadata"].get("raw") if isinstance(found.get("metadata"), dict) else None
            found = raw or found.get("error") or found.get("message") or found.get("detail")
    return str(found or body)[:LONGEST_ERROR]


def is_too_long(status: int, error: str) -> bool:
    """Return whether a provider has refused a prompt for its length."""
    return status in (400, 413, 422, 500) and all(each.search(error[:LONGEST_ERROR]) for each in _TOO_LONG)


def lesson_from(message: str, sent: Mapping[str, Any]) -> Quirks | None:
    """Return the quirk that a refusal of this request points to, if it names a parameter or a limit."""
    if (name := limit_field(sent)) and _ABOUT_THE_LIMIT.search(message):
        return None if _ABOUT_THE_PROMPT.search(message) else _lesson_on_limit(message, name, sent[name])
    if "prefill" in message.lower() and ends_with_prefill(sent):
        return Quirks(no_prefill=True)
    named = {name: at for name in sent.keys() - _ESSENTIAL if (at := _position(name, message)) is not None}
    if not named:
        return None
    if {"temperature", "top_p"} <= named.keys() and "both" in message:
        return Quirks(one_sampler=True)
    first = [name for name, at in named.items() if at == min(named.values())]
    if (
        isinstance(value := sent[first[0]], int | float)
        and len(first) == 1
        and _ABOUT_THE_VALUE.search(message)
    ):
        return Quirks({first[0]: value})
    return refusing(*sorted(first))


def _lesson_on_limit(message: str, name: str, limit: int) -> Quirks | None:
    numbers = (
        int(digits.replace(",", "")) - bool(exclusive) for digits, exclusive in _NUMBER.findall(message)
    )
    if most := max((number for number in numbers if _LEAST_OUTPUT <= number < limit), default=0):
        return Quirks(most_output=most)
    if name == "max_completion_tokens" and not _ABOUT_THE_VALUE.search(message):
        return Quirks(output_limit_field="max_tokens")
    return Quirks(output_limit_field="max_completion_tokens") if "max_completion_tokens" in message else None


def _position(name: str, message: str) -> int | None:
    """Find a parameter's name, in snake or camel case. A short one is also a word, so it must be set off."""
    spelt = re.escape(name).replace("_", "_?")
    if len(name) <= 4:
        pattern = rf"(?<=['\"`]){spelt}(?=['\"`])|^{spelt}\b|(?<=: ){spelt}\b"
    else:
        pattern = rf"\b(?:{spelt}|{_ALSO_CALLED.get(name, spelt)})\b"
    found = re.search(pattern, message, re.IGNORECASE)
    return found.start() if found else None
