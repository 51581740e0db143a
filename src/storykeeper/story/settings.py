"""A chat's settings. One definition serves the library and the command line."""

import difflib
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from storykeeper.errors import InvalidInput
from storykeeper.story.text import MAX_TEXT

# In the default order. What changes from turn to turn comes last, so that providers can cache all before it.
Marker = Literal[
    "instructions",
    "character",
    "persona",
    "world",
    "examples",
    "chat_summary",
    "state",
    "history",
    "current_scene_summary",
    "lore",
    "recalled_scenes",
    "recalled_messages",  # an older name for the one above
    "latest_state",
    "facts",
    "newest_turn",
    "post_history",
]
# What a model sees each marked section called, unless a preset names it.
TITLES: dict[Marker, str] = {
    "instructions": "Instructions",
    "character": "Character",
    "persona": "Persona",
    "world": "World",
    "examples": "Example dialogue",
    "chat_summary": "Story so far",
    "current_scene_summary": "Earlier in this scene",
    "lore": "Lore",
    "recalled_scenes": "Memories",
    "recalled_messages": "Memories",
    "state": "Story state",
    "latest_state": "Latest state",
    "facts": "Facts",
    "post_history": "Next reply",
}
ChatRole = Literal["system", "user", "assistant"]
AnyOptions = TypeVar("AnyOptions", bound="Options")


class Options(BaseModel):
    """Values that users type, so a mistake is reported in one plain line."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_max_length=MAX_TEXT)


def explained(rule: str) -> WrapValidator:
    """Have a field refuse a value with these words, in place of its pattern."""

    def validate(value: object, usual: ValidatorFunctionWrapHandler) -> object:
        try:
            return usual(value)
        except ValidationError:
            raise ValueError(rule) from None

    return WrapValidator(validate)


_Title = Annotated[
    str, Field(pattern=r"^[\w -]{0,60}$"), explained("use up to 60 letters, digits, spaces and hyphens")
]


class Section(Options):
    """A part of a preset: fixed `text`, or a `marker` that Storykeeper fills."""

    name: _Title = ""
    """Its title in the prompt, if not its marker's usual one."""
    marker: Marker | None = None
    """What Storykeeper fills it with."""
    text: str = ""
    """Its fixed text."""
    role: ChatRole = "system"
    """The role that it is sent in."""
    group: _Title = ""
    """A title that neighbouring sections are gathered under."""
    enabled: bool = True
    """Whether it is sent."""


_DEFAULT_ORDER: list[Marker] = [marker for marker in get_args(Marker) if marker != "recalled_messages"]


class Preset(Options):
    """The order, roles and wrapping of a prompt's sections."""

    wrap: Literal["xml", "markdown", "none"] = "xml"
    """What each section is wrapped in: XML tags, a Markdown heading or nothing."""
    sections: tuple[Section, ...] = Field(tuple(Section(marker=m) for m in _DEFAULT_ORDER), max_length=200)
    """The sections, in order."""

    @cached_property
    def titles(self) -> frozenset[str]:
        """Every name that a section of a prompt could have."""
        return frozenset(
            [*TITLES.values(), *(title for each in self.sections for title in (each.name, each.group))]
        )


# A game's recaps and state change with every scene, so they follow the history.
_GAME_ORDER: list[Marker] = [marker for marker in _DEFAULT_ORDER if marker != "history"]
_GAME_ORDER.insert(_GAME_ORDER.index("chat_summary"), "history")
DEFAULT_PRESET, GAME_PRESET = Preset(), Preset(sections=tuple(Section(marker=m) for m in _GAME_ORDER))


class Settings(Options):
    """One chat's settings."""

    connection: str | None = Field(
        None, description="The connection that writes replies, if not the default."
    )
    helper: str | None = Field(
        None, description="The connection that does memory work, or none, if not the default."
    )
    max_context: int = Field(65_000, ge=200, le=10_000_000, description="The most tokens in a prompt.")
    memory_budget: int = Field(
        6_500,
        ge=0,
        description="Tokens for memory within a prompt. A tenth of max_context or more is advised.",
    )
    lore_budget: int = Field(2_000, ge=0, description="Tokens for lorebook entries within a prompt.")
    max_reply: int = Field(1_024, ge=1, le=1_000_000, description="The most tokens in a reply.")
    tail: int = Field(10, ge=0, description="Newest messages that always stay word for word, if they fit.")
    recall: bool = Field(True, description="Whether recalled messages enter the prompt.")
    embeddings: str | None = Field(
        None, description="builtin, multilingual, none or a connection's name, if not the default."
    )
    scenes: bool = Field(True, description="Whether a role-play or game is cut into scenes with recaps.")
    scene_interval: int = Field(5, ge=1, le=200, description="New messages between checks for a scene's end.")
    scan_history_with: Literal["helper", "chat"] = Field(
        "helper", description="The model that looks for scenes in imported history."
    )
    max_scenes: int = Field(
        3, ge=0, le=50, description="The most scenes recalled for a reply; 0 recalls nothing."
    )
    excerpt_min: int = Field(3, ge=0, le=50, description="The fewest messages quoted from a recalled scene.")
    excerpt_max: int = Field(5, ge=0, le=50, description="The most messages in that excerpt.")
    auto_summary: bool = Field(
        False, description="With scenes off, whether summary entries are written unasked."
    )
    summary_interval: int = Field(5, ge=1, le=200, description="The user's messages in each automatic entry.")
    hide_summarised: bool = Field(
        False, description="Whether messages that an entry covers leave the prompt."
    )
    rollover_hour: int = Field(4, ge=0, le=11, description="The hour at which a conversation's day begins.")
    review: bool = Field(False, description="Whether generated summaries wait for approval.")
    max_output: int = Field(4_096, ge=1, le=32_768, description="The most tokens in a helper's summary.")
    split_replies: bool = Field(
        True, description="In a group with scenes, whether a reply is saved in parts at its break lines."
    )
    auto_visibility: bool = Field(
        False,
        description="In a one-by-one group, whether a model hides each new message from those who are elsewhere. "
        "It reads the scene so far, secrets included, for every message.",
    )
    recollections: bool = Field(
        False,
        description="Whether the helper writes each character a memory of each scene, in their own voice.",
    )
    decision_model: str | None = Field(
        None,
        description="A connection, or default, that answers yes/no questions about scene ends, recall and "
        "visibility. It is sent recent messages, recaps and older messages, secrets included, and a reply may "
        "cost several dozen small requests.",
    )
    group_replies: Literal["one-by-one", "merged"] = Field(
        "one-by-one", description="A request for each character, or one that voices them all."
    )
    turn_order: Literal["mention", "turn", "picked"] = Field(
        "mention", description="Who replies in a group: whoever is named, each in turn, or only as picked."
    )
    proxy_notes: bool = Field(
        True, description="Whether the proxy adds confirmations and questions to the end of a reply."
    )
    instructions: str = Field("", description="Replaces the built-in instructions.")
    persona: str = Field("", description="A description of the user's character.")
    authors_note: str = Field("", description="A note placed inside the history.")
    authors_note_depth: int = Field(4, ge=0, description="How many messages follow the author's note.")
    samplers: dict[str, JsonValue] = Field({}, description="Sent with each request, such as temperature.")
    time_zone: str = Field("UTC", description="The zone in which dates are shown and understood.")
    preset: Preset = Field(
        DEFAULT_PRESET, description="The order, roles and wrapping of a prompt's sections."
    )

    @field_validator("time_zone")
    @classmethod
    def _zone_exists(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("expected a zone such as Asia/Kolkata") from None
        return name

    @field_validator("decision_model")
    @classmethod
    def _none_is_off(cls, name: str | None) -> str | None:
        return None if name in ("", "none") else name

    @field_validator("samplers")
    @classmethod
    def _leaves_the_request_alone(cls, samplers: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := {"messages", "system", "model", "stream", "max_tokens", "n"} & samplers.keys():
            raise ValueError(f"{min(taken)} is set by Storykeeper")
        return samplers

    @model_validator(mode="after")
    def _memory_fits(self) -> Self:
        if self.memory_budget >= self.max_context:
            raise ValueError(
                f"memory_budget ({self.memory_budget:,}) must be less than max_context "
                f"({self.max_context:,}); set both at once"
            )
        return self

    @model_validator(mode="after")
    def _excerpts_have_a_size(self) -> Self:
        if self.excerpt_min > self.excerpt_max:
            raise ValueError("excerpt_min cannot be more than excerpt_max; set both at once")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


def parse_options(kind: type[AnyOptions], values: Mapping[str, Any]) -> AnyOptions:
    """Validate what a user typed. A mistake raises InvalidInput, in one plain line."""
    for name in values.keys() - kind.model_fields.keys():
        close = difflib.get_close_matches(name, kind.model_fields, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(kind.model_fields)}."
        raise InvalidInput(f"There is no setting called {name}. {hint}")
    try:
        return kind.model_validate({name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(f"{first_problem(error)}.") from None


def first_problem(error: ValidationError) -> str:
    """Where validation first failed and why, without the offending value, which may be private."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {cause[0].lower()}{cause[1:]}" if place else cause
