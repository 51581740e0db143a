"""What every chat model is asked and what it streams back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import regex

from storykeeper.errors import ModelError
from storykeeper.models.learning import ModelLessons
from storykeeper.story import reasoning
from storykeeper.story.settings import ChatRole

_OPENS_REASONING = regex.compile(rf"\s*(?:{reasoning.OPENS})", regex.IGNORECASE)
_CLOSES_REASONING = regex.compile(reasoning.CLOSES, regex.IGNORECASE)


Json = dict[str, Any]

STORY_BEGINS = "[The story begins.]"


class Unsent(ModelError):
    """A request never reached its provider."""


class Declined(ModelError):
    """A provider turned a request down before working on it, so nothing is billed."""


class Rejected(Declined):
    """The server did not accept the form of a request."""


class ChatMessage(TypedDict):
    """One message of a prompt."""

    role: ChatRole
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """What a model function is asked."""

    messages: Sequence[ChatMessage]
    """The prompt, as dictionaries with a `role` and a `content`."""
    max_tokens: int
    """The most tokens that the answer may have."""
    samplers: Mapping[str, Any] = field(default_factory=dict)
    """Settings such as `temperature`, to pass on to the model."""
    stable_messages: int = 0
    """How many leading messages the next request is expected to repeat, for a provider to cache."""
    schema: dict[str, Any] | None = None
    """The JSON Schema that the answer must follow, if any."""


@dataclass(frozen=True, slots=True)
class Reasoning:
    """A piece of a model's thinking, which a model function may yield. It is kept apart from the reply."""

    text: str
    """The piece itself."""


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens that one request took, as its provider counted them."""

    input_tokens: int
    """The tokens of the prompt, cached ones included."""
    output_tokens: int
    """The tokens that the model wrote."""
    cached_tokens: int = 0
    """The tokens of the prompt that were read from the provider's cache."""


@dataclass(frozen=True, slots=True)
class Stopped:
    """The end of an answer, which a model function may yield."""

    reason: Literal["done", "cut_off", "refused"]
    """Whether the model finished, reached its token limit, or was stopped by its provider."""


Event = str | Reasoning | Usage | Stopped

# Any function from a request to pieces of text can stand in for a connection.
ModelFunction = Callable[[Request], Iterable[Event]]


@dataclass(frozen=True, slots=True)
class ChatModel:
    """A model to ask, whether behind a connection, built in or a function."""

    name: str
    stream: ModelFunction
    body: Callable[[Request], dict[str, Any]]  # the request exactly as it is sent
    context_window: int | None = None
    hang_up: Callable[[], None] = lambda: None  # from any thread: end its requests, and send no more
    adjustments: Callable[[], Sequence[str]] = tuple  # a sentence for each change to its latest request
    lessons: ModelLessons = field(default_factory=ModelLessons)
    cut_remedy: str = "Load the model with a larger window, or lower max_context."


def group_into_turns(messages: Sequence[ChatMessage]) -> list[list[ChatMessage]]:
    """Messages gathered into turns: the opening system text, then user and assistant by turns.

    Later system text becomes the user's. An assistant that spoke first is given something to answer.
    """
    turns: list[list[ChatMessage]] = []
    for message in messages:
        begun = bool(turns) and turns[-1][0]["role"] != "system"
        role = "user" if begun and message["role"] == "system" else message["role"]
        if role == "assistant" and not begun:
            turns.append([{"role": "user", "content": STORY_BEGINS}])
        if not turns or turns[-1][0]["role"] != role:
            turns.append([])
        turns[-1].append({"role": role, "content": message["content"]})
    return turns


def in_strict_turns(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    return [
        {"role": turn[0]["role"], "content": "\n\n".join(part["content"] for part in turn)}
        for turn in group_into_turns(messages)
    ]


def split_thinking(events: Iterable[Event]) -> Iterator[Event]:
    """Turn a leading block of reasoning into `Reasoning`, wherever the chunks happen to cut its tags."""
    state: Literal["starting", "thinking", "answering"] = "starting"
    held = ""
    for event in [events] if isinstance(events, str) else events:  # a model function may return one text
        if not isinstance(event, str) or state == "answering":
            yield event
            continue
        held += event
        may_grow = state == "starting" and _OPENS_REASONING.fullmatch(held, partial=True)
        if state == "starting" and not may_grow and (opened := _OPENS_REASONING.match(held)):
            state, held = "thinking", held[opened.end() :]
        if state == "thinking":
            # Its end may be the first half of a closing tag.
            closing = _CLOSES_REASONING.search(held, partial=True)
            thought, is_closed = held[: closing.start()] if closing else held, closing and not closing.partial
            yield Reasoning(thought)
            state, held = (
                ("starting", held[closing.end() :])
                if closing and is_closed
                else (state, held[len(thought) :])
            )
        if state == "starting" and not _may_start_reasoning(held):
            yield held
            state, held = "answering", ""
    if held:
        yield Reasoning(held) if state == "thinking" else held


def _may_start_reasoning(text: str) -> bool:
    return bool(_OPENS_REASONING.match(text, partial=True))


def without_label(events: Iterable[Event], name: str) -> Iterator[Event]:
    """Drop "Name:" or "Name (known only to …):" from the start of a reply. Models copy it from the history."""
    label = regex.compile(rf"\s*{regex.escape(name)}(?: \(known (?:only to|to all but) [^\n)]*\))?:\s*")
    held = "" if name else None
    for event in events:
        if held is None or not isinstance(event, str):
            yield event
        elif not label.fullmatch(held := held + event, partial=True):
            yield label.sub("", held, 1) if label.match(held) else held
            held = None
    if held and not label.fullmatch(held):
        yield held
