"""Filling a prompt's memory within its budget, whether Storykeeper lays the prompt out or a front end does.

The order is facts, state, standing summaries, the start of a scene too long to send, and then recall. Each takes
from what the one before has left.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from storykeeper.facts.marking import CorrectionMarker
from storykeeper.history.loaded import LoadedStory
from storykeeper.prompt import facts, recalled, summaries, withholding
from storykeeper.prompt.history import History
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.rendering import SummaryRenderer
from storykeeper.prompt.report import Report, Span
from storykeeper.prompt.state import PromptState, StateText
from storykeeper.recall import query
from storykeeper.recall.search import Matches
from storykeeper.state.catalog import PlacedEntry
from storykeeper.state.ranking import index_for
from storykeeper.story.ranges import runs
from storykeeper.story.settings import Marker
from storykeeper.story.text import estimate_tokens
from storykeeper.story.transcript import Mask
from storykeeper.summaries import sending

OVERRUN = 2_000  # tokens by which memory may pass its budget when it must
_RECENT = 60  # messages, among which the newest turn is looked for


class Budget:
    """The memory sections of a prompt so far, and the tokens that are left for the prompt and for its memory."""

    def __init__(self, measure: Callable[[Mapping[Marker, str]], int], *, room: int, memory: int) -> None:
        """`measure` gives the tokens of a prompt that has these sections."""
        self.texts: dict[Marker, str] = {}
        self.room, self.memory = room, memory
        self._measure = measure
        self._empty = self._size = measure({})

    def wrapping(self, *markers: Marker) -> int:
        """What these sections cost beyond their own text."""
        return self._measure(dict.fromkeys(markers, "....")) - self._empty

    def room_for(self, *markers: Marker, most: int) -> int:
        """The tokens of text that these sections can hold, if they may take `most` in all."""
        return min(self.room, most) - self.wrapping(*markers)

    def put(self, marker: Marker, text: str) -> int:
        """Set a section's text, take its cost from what is left, and return that cost."""
        if not text:
            return 0
        self.texts[marker] = text
        cost = self._measure(self.texts) - self._size
        self._size, self.room, self.memory = self._size + cost, self.room - cost, self.memory - cost
        return cost


class PromptMemory:
    """One reader's memory for one prompt. Call `add_facts`, `add_past` and `report`, in that order."""

    def __init__(self, loaded: LoadedStory, voice: Voice, sent: Mask, shared: sending.Room) -> None:
        """`sent` marks the messages that go word for word, if the reader witnessed them."""
        self._loaded, self._shared, self._standing = loaded, shared, loaded.catalog.facts(voice.reader)
        corrections = CorrectionMarker(self._standing, voice.chat)
        self.voice = replace(
            voice, corrected=corrections.in_profile, secrecy_note=loaded.chronicle.live_notes(voice.reader)
        )
        self._state = PromptState(
            loaded.state, self.voice, corrections, (loaded.catalog.here, shared.window_start)
        )
        self._renderer = SummaryRenderer(loaded.catalog, self.voice, corrections, self._state)
        self.witnessed = loaded.chronicle.witnessed_by(voice.reader)
        self._is_live = sent & self.witnessed
        self.live = [
            each for each in loaded.transcript.picked(self._is_live) if each.text.strip() or each.attachments
        ]
        recent = loaded.transcript.picked(self.witnessed, newest=_RECENT)
        self._asked = asked = query.of_turn(recent, voice.reader)
        self.query = f"{asked.earlier}\n{asked.text}".strip()
        self._search = recalled.begin_search(loaded, self._renderer, asked, self.live)
        self.facts, self.recalled = facts.FactsText(), recalled.RecalledText()
        self._summaries: list[summaries.SummaryText] = []
        self._entries: list[StateText] = []

    def add_facts(self, budget: Budget, *, most: int) -> None:
        """Facts get a quarter of the budget. Those that a reply needs may overrun it, but never `most`."""
        share, room = budget.memory // 4, budget.room_for("facts", most=most)
        self.facts = facts.fitted(
            self._standing, self.voice, self.live, share=min(share, room), most=min(share + OVERRUN, room)
        )
        budget.put("facts", self.facts.text)

    def add_past(
        self,
        budget: Budget,
        history: History,
        *,
        lore: int = 0,
        may_overrun: bool = False,
        sliding_window: bool = False,
    ) -> None:
        """Add state, summaries and then recall, leaving room for `lore` tokens of lorebook entries.

        With `may_overrun`, summaries pass the budget sooner than be thinned. A `sliding_window` moves at every
        turn, so the recap of a scene that it has half left goes after the history and not in the stable start.
        """
        loaded, renderer, shared, cache = (
            self._loaded,
            self._renderer,
            self._shared,
            self._loaded.prompt_cache,
        )
        start = self._state.at_the_start(budget.room_for("state", most=shared.most_state))
        unused = shared.most_state - budget.put("state", start.text)
        standing = sending.standing(loaded.catalog, self.voice.reader, self._is_live)
        window, is_sliding = (
            (loaded.catalog.here, shared.window_start),
            sliding_window and self.voice.chat.has_scenes,
        )
        unsettled = {piece for piece in standing if is_sliding and piece.end >= window}
        key_line_room = shared.key_lines(loaded.transcript)
        settled, late = (
            summaries.with_key_lines_within(pieces, key_line_room, shared.summaries)
            for pieces in (
                [p for p in standing if p not in unsettled],
                [p for p in standing if p in unsettled],
            )
        )

        # Their room does not depend on the turn's facts or window, so that they read the same from turn to turn.
        whole = shared.memory + OVERRUN if may_overrun else shared.memory * 3 // 4 - shared.state
        so_far = summaries.story_so_far(
            renderer,
            cache,
            settled,
            most=budget.room_for("chat_summary", most=whole),
            share=shared.summaries - budget.wrapping("chat_summary"),
        )
        budget.put("chat_summary", so_far.text)

        found = recalled.matches(loaded, self._search, history)
        self._add_latest_state(budget, start, found, unused)

        lore = min(lore, max(budget.room, 0) // 2)
        budget.room -= lore
        left, wrapping = min(budget.memory, budget.room), budget.wrapping("current_scene_summary")
        half = (left - wrapping) // 2
        begun = summaries.story_so_far(renderer, cache, late, most=half, share=half)
        left -= estimate_tokens(begun.text)
        key_lines = summaries.earlier_in_the_scene(
            renderer,
            shared.window_start,
            left // (10 if self._search and self._search.corpus.is_prose else 5) - wrapping,
        )
        budget.put("current_scene_summary", "\n\n".join(filter(None, [begun.text, key_lines.text])))

        room = budget.room_for("recalled_scenes", most=budget.memory)
        self.recalled = recalled.fitted(
            loaded, renderer, history, self._search, found, so_far.keys | begun.keys, room
        )
        budget.put("recalled_scenes", self.recalled.text)
        budget.room += lore
        self.live, self._summaries = list(history.messages), [so_far, begun, key_lines]

    def _add_latest_state(self, budget: Budget, start: StateText, found: Matches, unused: int) -> None:
        """What has changed must be sent, so it may overrun. The rest has what the start left of the state's share."""
        latest = self._state.after_the_history(
            start,
            partial(self._entries_by_rank, found),
            share=budget.room_for("latest_state", most=min(unused, budget.memory)),
            most=budget.room_for("latest_state", most=budget.memory + OVERRUN),
        )
        budget.put("latest_state", latest.text)
        self._entries = [start, latest]

    def _entries_by_rank(self, found: Matches) -> Sequence[PlacedEntry]:
        index = index_for(self._loaded.state, self.voice.reader)
        ranked = index.ranked(self._asked, found, self._search.corpus if self._search else None)
        earlier = set(self._loaded.reused.state) if self._loaded.reused else None
        return ranked if earlier is None else sorted(ranked, key=lambda each: each.id not in earlier)

    def report(self, sections: dict[str, int], *, cap: int, budget: int) -> Report:
        """Report on a prompt that has this memory, and sections of these sizes."""
        loaded, found = self._loaded, self.recalled
        spans = (span for each in self._summaries for span in each.spans)
        thinned = dict.fromkeys(fallback for each in self._summaries for fallback in each.fallbacks)
        thinned |= dict.fromkeys(fallback for each in self._entries for fallback in each.fallbacks)
        return Report(
            readers=self.voice.reader.ids,
            tokens=sum(sections.values()),
            cap=cap,
            memory_budget=budget,
            sections=sections,
            window_start=self._shared.window_start,
            live=runs(message.number for message in self.live),
            recalled=found.recalled,
            over_budget=found.over_budget,
            nothing_recalled=found.nothing,
            unembedded=found.unembedded,
            lore=(),
            facts=self.facts.ids,
            fallbacks=(*loaded.fallbacks, *self.facts.fallbacks, *thinned, *found.fallbacks),
            scenes=found.scenes,
            summarised=(*spans, *(Span(each.chat, each.first, each.last) for each in found.scenes)),
            helper_usage=tuple(loaded.helper_usage),
            withheld=withholding.stretches(loaded.chronicle, self.voice.reader),
            state=tuple(placed.id for each in self._entries for placed in each.entries),
            memory_reused=loaded.reused is not None,
        )
