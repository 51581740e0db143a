"""What is worked out from a chat and kept from turn to turn.

All of it hangs on the chat's snapshot, so it belongs to one store and is freed with the chat. Some of it says
who may read what, so it is used again only for as long as nothing has happened but new messages.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from storykeeper.state.catalog import StateCache
from storykeeper.story.visibility import Reader
from storykeeper.summaries.catalog import Piece, Point, SummaryCatalog

if TYPE_CHECKING:
    from storykeeper.prompt.summaries import SummaryText


@dataclass(frozen=True, slots=True)
class PromptCache:
    """The slow parts of a prompt that a new message cannot change."""

    instruction_sizes: dict[int, int] = field(default_factory=dict)
    """The tokens of the cast's largest instructions, by lore budget."""
    window_starts: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    """By the live window's two sizes, the chat's next number when it was last worked out and where it started."""
    summary_texts: dict[tuple[Reader, Point, tuple[Piece, ...]], tuple[object, SummaryText]] = field(
        default_factory=dict
    )
    """Summaries as they were last sent, after their room, by reader and by how much of the state marks them."""


@dataclass(frozen=True, slots=True)
class Derived:
    """What was worked out from one state of a story's past."""

    past: tuple[object, ...]
    """Equal for two readings of a story only if nothing has happened between them but new messages."""
    catalog: SummaryCatalog
    prompt: PromptCache
    state: StateCache


@dataclass(slots=True)
class ChatCache:
    """One for each chat in memory, passed from each of its snapshots to the next."""

    latest: Derived | None = None
    """Replaced whole, so that no thread sees one past's catalog beside another's."""
