"""Memory for a prompt that a front end has built itself."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from storykeeper.facts.marking import CorrectionMarker
from storykeeper.history.loaded import LoadedStory
from storykeeper.lore import activation
from storykeeper.prompt import facts, layout, summaries
from storykeeper.prompt.contents import PromptMemory
from storykeeper.prompt.history import History
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.memory import begin_search, remember
from storykeeper.prompt.rendering import SummaryRenderer
from storykeeper.prompt.report import Report
from storykeeper.recall import query
from storykeeper.story.settings import TITLES, Marker
from storykeeper.story.text import estimate_tokens
from storykeeper.summaries import sending

_WRAPPING = 24  # tokens around a section


@dataclass(frozen=True, slots=True)
class Supplement:
    standing: str  # reads the same from turn to turn
    recalled: str
    report: Report
    lacks_facts: bool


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
    transcript, catalog, settings = loaded.transcript, loaded.catalog, voice.chat.settings
    free = budget + facts.OVERRUN if cap is None else max(0, cap - used)
    budget = min(budget, free)
    standing = catalog.facts(voice.reader)
    renderer = SummaryRenderer(catalog, voice, CorrectionMarker(standing, voice.chat))
    visible = loaded.chronicle.witnessed_by(voice.reader)
    is_live = visible & np.isin(transcript.numbers, list(sent))
    live = transcript.picked(is_live)
    seen = transcript.picked(visible, newest=activation.MOST_SCANNED)
    search = begin_search(loaded, renderer, query.of_turn(seen, voice.reader), live)
    texts: dict[Marker, str] = {}

    def room() -> int:
        return max(
            0, budget - sum(estimate_tokens(text) + _WRAPPING for text in texts.values() if text) - _WRAPPING
        )

    told = facts.told(standing, voice, live, share=budget // 4, room=free - _WRAPPING)
    texts["facts"] = told.text
    pieces = sending.standing(catalog, voice.reader, is_live)
    # A scene that is still partly sent may get its recap at any turn, which must not change the prompt's start.
    recent = [piece for piece in pieces if voice.chat.has_scenes and piece.end >= (catalog.here, start)]
    settled = [piece for piece in pieces if piece not in recent]
    so_far = summaries.story_so_far(
        renderer, settled, most=min(room(), budget * 3 // 4), share=budget * 6 // 10
    )
    texts["chat_summary"] = so_far.text
    begun = summaries.story_so_far(renderer, recent, most=room() // 2, share=room() // 2)
    texts["current_scene_summary"] = begun.text
    key_lines = summaries.earlier_in_the_scene(renderer, start, room() // 5)
    texts["current_scene_summary"] = "\n\n".join(filter(None, [begun.text, key_lines.text]))
    earlier = summaries.SummaryText(texts["current_scene_summary"], spans=[*begun.spans, *key_lines.spans])
    memory = remember(loaded, renderer, History(live, ()), search, so_far.keys | begun.keys, room())
    texts["recalled_scenes"] = memory.text

    sections = {
        m: layout.wrapped(settings.preset, TITLES[m], text, "##") for m, text in texts.items() if text
    }
    sizes = {"front end": used} | {str(marker): estimate_tokens(text) for marker, text in sections.items()}
    contents = PromptMemory(start, live, told, so_far, earlier, memory)
    report = contents.report(
        loaded, voice.reader, sizes, cap=used + budget if cap is None else cap, budget=budget
    )
    late: tuple[Marker, ...] = ("current_scene_summary", "recalled_scenes", "facts")
    return Supplement(
        sections.get("chat_summary", ""),
        "\n\n".join(sections[m] for m in late if m in sections),
        report,
        bool(told.fallbacks),
    )
