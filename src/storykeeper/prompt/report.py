"""What went into a prompt and why. A report never quotes a message, so it outlives deletions."""

from dataclasses import dataclass
from typing import Literal

from storykeeper.models.chat import ChatMessage, Usage
from storykeeper.store.progress import HelperUsage
from storykeeper.story.link import Trouble
from storykeeper.story.ranges import Range

NothingRecalled = Literal["recall is off", "nothing earlier", "no room", "nothing relevant"]


@dataclass(frozen=True, slots=True)
class Quote:
    """A passage of a message, by the characters that it spans."""

    chat: str
    number: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Span:
    chat: str
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class RecalledScene:
    chat: str
    first: int
    last: int
    no_excerpt: Literal["no room", "no usable message"] | None = None
    recollections: tuple[str, ...] = ()  # the ids of the characters whose recollection came with it


@dataclass(frozen=True, slots=True)
class Report:
    readers: tuple[str, ...]  # character ids
    tokens: int
    cap: int
    memory_budget: int
    sections: dict[str, int]  # tokens by marker or name
    window_start: int
    live: tuple[Range, ...]
    recalled: tuple[Quote, ...]  # best first
    over_budget: tuple[Quote, ...]  # the next best, which had no room
    nothing_recalled: NothingRecalled | None
    unembedded: tuple[Range, ...]  # messages that could be searched by words only
    lore: tuple[str, ...]  # titles
    facts: tuple[str, ...]  # ids
    fallbacks: tuple[str, ...]
    scenes: tuple[RecalledScene, ...] = ()  # best first
    summarised: tuple[Span, ...] = ()  # the messages behind its summaries and recaps
    helper_usage: tuple[HelperUsage, ...] = ()  # in this chat so far
    memory_reused: bool = False
    trouble: Trouble | None = None  # why a request through the proxy lacked its memory
    # Known once a model has answered:
    model: str | None = None
    usage: Usage | None = None
    ending: Literal["done", "cut_off", "refused", "interrupted"] | None = None


@dataclass(frozen=True, slots=True)
class Prompt:
    messages: list[ChatMessage]
    report: Report
    stable_messages: int  # how many leading messages the next prompt is expected to repeat
