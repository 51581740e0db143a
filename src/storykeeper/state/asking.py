"""Asking for state in a summary's request: which entries the helper is shown, and what is stored of its answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from storykeeper.state import answers, coverage, identity, matching
from storykeeper.state.catalog import PlacedEntry, PlacedUpdate, placed_entries
from storykeeper.state.matching import TermIndex
from storykeeper.store import state
from storykeeper.store.database import Db
from storykeeper.story.ids import new_id
from storykeeper.story.ranges import covers, merged, without
from storykeeper.story.sentences import sentences
from storykeeper.story.sources import Sources
from storykeeper.story.state import Entry, EntryTraits, Replacement, StateUpdate
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import Reader
from storykeeper.story.words import terms
from storykeeper.summaries import stretches
from storykeeper.summaries.catalog import SummaryCatalog
from storykeeper.summaries.context import EarlierText
from storykeeper.summaries.lines import TranscriptLine, line_of
from storykeeper.summaries.tasks import Answered, ExtraSection, PartTask, SummaryTask
from storykeeper.summaries.writing import Writer

if TYPE_CHECKING:
    from storykeeper.history.loaded import LoadedStory

LEAST_OUTPUT = 1_000  # tokens. In a shorter answer, entries would cut the summary off
_KEPT_FOR_THE_SUMMARY_BEFORE = 400  # tokens
_MOST_ANCESTORS = 8
_ENTRIES_SHARE = 0.15  # of their messages' tokens. A capable helper's come to about a tenth


@dataclass(frozen=True, slots=True)
class _Unsaved:
    """An update that waits for the rest of its summary."""

    placed: PlacedUpdate
    entries: Sequence[PlacedEntry]
    audience: frozenset[str]
    overlapped: Sequence[PlacedUpdate]


class StateRequests:
    """The state's share of one summary's requests. Each is shown what those before it wrote."""

    def __init__(self, catalog: SummaryCatalog, writer: Writer, loaded: LoadedStory) -> None:
        self._catalog, self._writer, self._state = catalog, writer, loaded.state
        self._unsaved: list[_Unsaved] = []

    def section(self, summary: SummaryTask, request: PartTask) -> ExtraSection | None:
        """Return what asks for the state of a request's messages, unless that is there already."""
        place = summary.placed.end[0]
        if self._writer.output_allowance(request) < LEAST_OUTPUT or not (
            summary.placed.record.redo or coverage.lacking(self._state, place, request.part.covers)
        ):
            return None
        allowed = self._allowed(place, request)
        room = (
            self._writer.spare(request) - estimate_tokens(answers.INSTRUCTION) - _KEPT_FOR_THE_SUMMARY_BEFORE
        )
        unsaved = [pair for each in self._unsaved for pair in each.placed.update.replacements]
        current = TermIndex(self._state.sorted_out(allowed, unsaved).current)
        room = min(stretches.entry_tokens(request.tokens), room)
        shown = self._chosen(current, request, room)
        return ExtraSection(
            "known",
            [TranscriptLine("", f"{number}. {each.entry.text}") for number, each in enumerate(shown, 1)],
            answers.INSTRUCTION,
            answers.ANSWER,
            partial(self._read, place, shown, current, allowed),
            [
                EarlierText(each.entry.text, each.point[0], each.origin.update.sources, each.entry.cites)
                for each in shown
                if each.origin
            ],
            divisible=True,
            room_left=max(
                min(room, self._most_before(place, request)) - sum(each.tokens for each in shown), 0
            ),
        )

    def _most_before(self, place: int, request: PartTask) -> int:
        """The most tokens of entries that the messages before a request are likely to give."""
        sizes = [each.transcript.columns["size"] for each in self._catalog.story[: place + 1]]
        sizes[-1] = sizes[-1][: self._catalog.story[place].transcript.position(request.part.covers[0][0])]
        return int(sum(each.sum() for each in sizes) * _ENTRIES_SHARE)

    def _allowed(self, place: int, request: PartTask) -> list[PlacedEntry]:
        """The helper's earlier entries that a whole audience knows. The user's own are compared by ids instead."""
        start, stock = (place, request.part.covers[0][0]), self._state.stock
        shared = frozenset.intersection(*(self._state.readable_by(Reader((e,))) for e in request.audience))
        in_use = shared.difference(
            self._state.awaiting_approval, *(each.overlapped for each in self._unsaved)
        )
        earlier = {each for each in in_use if each.end < start}
        stored = [each for each in stock.entries if each.origin in earlier and each not in stock.by_hand]
        unsaved = [
            entry
            for each in self._unsaved
            if each.audience >= request.audience and each.placed.end < start
            for entry in each.entries
            if not self._is_overruled(entry.id)
        ]
        return sorted([*stored, *unsaved], key=lambda each: each.order) if unsaved else stored

    def _is_overruled(self, entry_id: str) -> bool:
        _, choice = self._state.stock.choices.get(entry_id, (0, None))
        return bool(choice and (choice.written or choice.deleted))

    def _chosen(self, index: TermIndex, request: PartTask, room: int) -> list[PlacedEntry]:
        """The entries that the last request left in doubt, those that bear most on the messages, and the newest."""
        current, said = index.entries, {term for line in request.lines for term in terms(line.text)}
        scores = index.bearing_on(said - matching.cast_terms(self._state.chat))
        suspected = last.update.suspected if current and (last := current[-1].origin) else ()
        named = {entry_id for pair in suspected for entry_id in pair}
        rows = {each.entry.id: row for row, each in enumerate(current) if each.entry.id in named}
        in_doubt = (rows[each] for pair in suspected if rows.keys() >= set(pair) for each in pair)
        chosen = set[int]()
        for row in chain(in_doubt, scores.argsort(kind="stable")[::-1].tolist()):
            if (room := room - (0 if row in chosen else current[row].tokens)) < 0:
                break
            chosen.add(row)
        return [current[row] for row in sorted(chosen)]

    def _read(
        self,
        place: int,
        shown: Sequence[PlacedEntry],
        current: TermIndex,
        allowed: Sequence[PlacedEntry],
        answered: Answered,
    ) -> Callable[[Db], None]:
        request, chronicle, here = answered.request, self._catalog.story[place], self._state.here
        own = chronicle.transcript.picked(chronicle.transcript.within(request.part.covers))
        said = {each.number: line_of(each, chronicle).text for each in own}
        earlier = [*(each.text for each in request.before), *(each.entry.text for each in shown)]
        found = answers.grounded_entries(answered.text, said, "\n".join([request.given, *earlier]))
        written = [each.entry for each in found]
        words = "\n".join(text for each in written for text in (each.text, each.about, *each.cues))
        placed = PlacedUpdate(StateUpdate(new_id(), answered.sources_of(words).alone(), here - place), here)
        old = self._overlapped(placed)
        before = self._written_before(placed, old)
        keys = {answers.sentence_key(each) for text in said.values() if before for each in sentences(text)}
        old_ids = identity.old_ids(written, before, keys)
        entries = [replace(each, id=old_ids.get(each.id, each.id)) for each in written]
        ids = {number: each.id for number, each in enumerate(shown, 1)}
        named = [
            (e.id, ids[n]) for e, each in zip(entries, found, strict=True) for n in each.replaces if n in ids
        ]
        named += [(ids[by], ids[number]) for by, number in answers.outdated_pairs(answered.text) if by in ids]
        update = replace(
            placed.update,
            entries=tuple(entries),
            replacements=tuple(
                each for pair in named for each in with_ancestors(pair, self._state.stock.replaces)
            ),
            unseen=self._unseen([each for each in written if each.id not in old_ids], allowed, old),
            suspected=matching.closest_pairs(entries, current, set(shown), self._state.chat),
        )
        placed = PlacedUpdate(update, here)
        self._unsaved.append(_Unsaved(placed, placed_entries(placed), request.audience, old))
        return self._save

    def _overlapped(self, new: PlacedUpdate) -> list[PlacedUpdate]:
        """This chat's stored updates that a new one takes the place of."""
        return [
            each
            for each in self._state.stock.updates
            if (each.owner, each.place) == (new.owner, new.place)
            and each.start <= new.end
            and new.start <= each.end
            if each.update.sources.tells_of(new.update.sources.covers)
        ]

    def _written_before(self, new: PlacedUpdate, old: Sequence[PlacedUpdate]) -> dict[str, EntryTraits]:
        """The entries that a new update may be writing again, even those whose text has been erased."""
        stock, own = self._state.stock, new.update.sources.covers
        found = {
            choice.id: choice.traits
            for place, choice in stock.choices.values()
            if place == new.place and covers(own, choice.number) and choice.traits
            if choice.id not in stock.generated or stock.generated[choice.id].origin in old
        }
        found |= {entry.id: identity.traits_of(entry) for each in old for entry in each.update.entries}
        taken = {entry.id for each in self._unsaved for entry in each.entries}
        return {entry_id: known for entry_id, known in found.items() if entry_id not in taken}

    def _unseen(
        self, new: Sequence[Entry], allowed: Sequence[PlacedEntry], old: Sequence[PlacedUpdate]
    ) -> tuple[str, ...]:
        """Another audience's entries, the user's own, and later ones that were written first."""
        seen = {each.entry.id for each in allowed}
        others = (each for each in self._state.stock.entries if each.entry.id not in seen)
        stored = self._state.held_by_anyone(
            [each for each in others if each.origin not in old or each.by_hand]
        )
        unsaved = (entry for each in self._unsaved for entry in each.entries if entry.id not in seen)
        return matching.related(new, [*stored, *unsaved])

    def _save(self, db: Db) -> None:
        """Store all that is unsaved. What is left of an update that was partly written again is due anew."""
        new, self._unsaved = self._unsaved, []
        told = merged(run for each in new for run in each.placed.update.sources.covers)
        for old in dict.fromkeys(old.update for each in new for old in each.overlapped):
            state.remove_updates(db, self._state.chat.id, [old.id])
            if left := tuple(rest for run in old.sources.covers for rest in without(run, told)):
                state.put_updates(
                    db, self._state.chat.id, replace(old, sources=Sources(covers=left)).voided()
                )
        state.put_updates(db, self._state.chat.id, *(each.placed.update for each in new))


def with_ancestors(pair: Replacement, replaces: Mapping[str, Sequence[str]]) -> list[Replacement]:
    """Return a replacement with those that follow from it, which then outlast the entry in between."""
    later, earlier = pair
    return [pair, *((later, each) for each in replaces.get(earlier, ())[:_MOST_ANCESTORS])]
