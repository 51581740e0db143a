"""Memory for a prompt that a front end has built itself."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from storykeeper.history.loaded import LoadedStory
from storykeeper.prompt import layout
from storykeeper.prompt.history import History
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.memory import OVERRUN, Budget, PromptMemory
from storykeeper.prompt.report import Report
from storykeeper.story.settings import TITLES, Marker
from storykeeper.story.text import estimate_tokens
from storykeeper.summaries.sending import Room

_WRAPPING = 24  # tokens around a section
_AFTER_THE_HISTORY: tuple[Marker, ...] = ("current_scene_summary", "recalled_scenes", "latest_state", "facts")
_BEFORE_THE_HISTORY: tuple[Marker, ...] = ("chat_summary", "state")
SECTION_TITLES = tuple(TITLES[marker] for marker in (*_BEFORE_THE_HISTORY, *_AFTER_THE_HISTORY))


@dataclass(frozen=True, slots=True)
class Supplement:
    """The memory to add to a front end's request."""

    standing: str
    """Goes before the history, and reads the same from turn to turn."""
    recalled: str
    """Goes after the history."""
    report: Report
    lacks_facts: bool
    """Whether some facts had no room."""


def supplement(
    loaded: LoadedStory,
    voice: Voice,
    sent: Collection[int],
    *,
    start: int,
    used: int,
    budget: int,
    cap: int | None,
) -> Supplement:
    """Build the memory for a request that holds the messages in `sent`, the newest run of them from `start`.

    The request takes `used` tokens so far. Memory gets `budget` more, and never takes it past `cap`.
    """
    free = budget + OVERRUN if cap is None else max(0, cap - used)
    budget = min(budget, free)
    room = Room(start, budget, loaded.state.tokens)
    memory = PromptMemory(loaded, voice, np.isin(loaded.transcript.numbers, list(sent)), room)
    left = Budget(_size, room=min(free, budget + OVERRUN), memory=budget)
    memory.add_facts(left, most=free)
    memory.add_past(left, History(memory.live, ()), sliding_window=True)

    preset = voice.chat.settings.preset
    sections = {
        marker: layout.wrapped(preset, TITLES[marker], text, "##") for marker, text in left.texts.items()
    }
    sizes = Counter({"front end": used})
    for marker, text in sections.items():
        sizes[layout.reported_as(marker)] += estimate_tokens(text)
    return Supplement(
        "\n\n".join(sections[marker] for marker in _BEFORE_THE_HISTORY if marker in sections),
        "\n\n".join(sections[marker] for marker in _AFTER_THE_HISTORY if marker in sections),
        memory.report(dict(sizes), cap=used + budget if cap is None else cap, budget=budget),
        bool(memory.facts.fallbacks),
    )


def _size(texts: Mapping[Marker, str]) -> int:
    return sum(estimate_tokens(text) + _WRAPPING for text in texts.values())
