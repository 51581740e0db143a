"""What went into a prompt and why. A report never quotes a message, so it outlives deletions."""

from dataclasses import dataclass
from typing import Literal

from storykeeper.models.chat import ChatMessage, Usage
from storykeeper.prompt.withholding import WithheldStretch
from storykeeper.store.progress import HelperUsage
from storykeeper.story.link import Trouble
from storykeeper.story.ranges import Range

NothingRecalled = Literal["recall is off", "nothing earlier", "no room", "nothing relevant"]


@dataclass(frozen=True, slots=True)
class Quote:
    """A passage of a message, by the characters that it spans."""

    chat: str
    """The id of the message's chat, which may be a predecessor."""
    number: int
    """The message's number."""
    start: int
    """The offset of its first character."""
    end: int
    """The offset just past its last character."""


@dataclass(frozen=True, slots=True)
class Span:
    """A range of one chat's messages."""

    chat: str
    """The chat's id."""
    first: int
    """The number of the first message."""
    last: int
    """The number of the last message."""


@dataclass(frozen=True, slots=True)
class RecalledScene:
    """A scene that a prompt recalled."""

    chat: str
    """The id of its chat, which may be a predecessor."""
    first: int
    """The number of its first message."""
    last: int
    """The number of its last message."""
    no_excerpt: Literal["no room", "no usable message"] | None = None
    """Why none of its messages were quoted, if none were."""
    recollections: tuple[str, ...] = ()
    """The ids of the characters whose recollection came with it."""


@dataclass(frozen=True, slots=True)
class Report:
    """What went into a prompt, and why."""

    readers: tuple[str, ...]
    """The ids of the characters that it was built for."""
    tokens: int
    """Its estimated size."""
    cap: int
    """The most tokens that it could have."""
    memory_budget: int
    """The tokens that were set aside for memory."""
    sections: dict[str, int]
    """Its tokens, by marker or section name."""
    window_start: int
    """The number at which the live window starts."""
    live: tuple[Range, ...]
    """The ranges of messages that were sent word for word."""
    recalled: tuple[Quote, ...]
    """The recalled passages, best first."""
    over_budget: tuple[Quote, ...]
    """The next best passages, which had no room."""
    nothing_recalled: NothingRecalled | None
    """Why nothing was recalled, if nothing was."""
    unembedded: tuple[Range, ...]
    """The messages that could be searched by words only."""
    lore: tuple[str, ...]
    """The titles of the lorebook entries in it."""
    facts: tuple[str, ...]
    """The ids of the facts in it."""
    fallbacks: tuple[str, ...]
    """A sentence for each thing that could not be done in full."""
    scenes: tuple[RecalledScene, ...] = ()
    """The recalled scenes, best first."""
    summarised: tuple[Span, ...] = ()
    """The messages behind its summaries and recaps."""
    helper_usage: tuple[HelperUsage, ...] = ()
    """What memory work has used in this chat so far."""
    memory_reused: bool = False
    """Whether it repeats the recall of an earlier version of the reply."""
    trouble: Trouble | None = None
    """Why a request through the proxy lacked its memory, or that the provider cut the prompt."""
    withheld: tuple[WithheldStretch, ...] = ()
    """Which of the chat's messages its readers were denied at the time, and why."""
    state: tuple[str, ...] = ()
    """The ids of the state entries in it."""
    # Known once a model has answered:
    model: str | None = None
    """The model that answered, once one has."""
    usage: Usage | None = None
    """The tokens that the model reported."""
    ending: Literal["done", "cut_off", "refused", "interrupted"] | None = None
    """How the reply ended."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """A prompt that is ready to send to a chat model."""

    messages: list[ChatMessage]
    """Each with a `role` and its `content`."""
    report: Report
    """What went into it."""
    stable_messages: int
    """How many leading messages the next prompt is expected to repeat."""
