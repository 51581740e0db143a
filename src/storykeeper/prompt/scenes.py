"""Recalling whole scenes: each one's recap, any recollections, and an excerpt around its best match."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, zip_longest

import numpy as np

from storykeeper.prompt.rendering import SummaryRenderer
from storykeeper.prompt.report import RecalledScene
from storykeeper.recall import excerpts
from storykeeper.recall.corpus import Corpus
from storykeeper.recall.search import Matches, whole_message
from storykeeper.recollections.reading import recollection_lines
from storykeeper.story.ranges import spelled
from storykeeper.story.text import estimate_tokens
from storykeeper.story.transcript import Mask
from storykeeper.story.words import term_set
from storykeeper.summaries.catalog import Piece, PlacedScene
from storykeeper.summaries.lines import is_quoted

__all__ = ["Chosen", "Picks", "PlacedScene", "SceneRecall"]

_MOST_PLACED = 60  # of the best matches, whose scenes may be chosen

# Best first, each with the lines of its recollections by character id.
Chosen = dict[PlacedScene, dict[str, str]]


@dataclass(frozen=True, slots=True)
class Picks:
    """What a decision model made of the scenes."""

    quoted: Mapping[PlacedScene, Sequence[int]] = field(default_factory=dict)  # with passages, best first
    judged: frozenset[PlacedScene] = frozenset()  # ordinary ranking has no say in these


@dataclass(frozen=True)
class SceneRecall:
    renderer: SummaryRenderer
    corpus: Corpus
    wanted: Mask
    live_from: int
    already_told: Collection[str]  # the keys of the standing summaries
    _openings: dict[PlacedScene, str] = field(
        default_factory=dict
    )  # for this prompt, which measures each often

    def ranked(self, found: Matches) -> list[PlacedScene]:
        """The scenes that match, by ordinary ranking."""
        best = list(self._best_rows(found.rows[:_MOST_PLACED]))
        return list(dict.fromkeys([*best[:1], *self._named_in_recaps(found.unknown_cues), *best]))

    def matches(self, found: Matches, picks: Picks) -> list[int]:
        """The passages that were worth recalling, room or no room."""
        return [*chain(*picks.quoted.values()), *self._unjudged(found, picks)]

    def _unjudged(self, found: Matches, picks: Picks) -> list[int]:
        return [row for row in found.rows if not (picks.judged and self._scene_of(row) in picks.judged)]

    def choose(self, found: Matches, picks: Picks, budget: int) -> tuple[Chosen, list[int]]:
        """Scenes for as long as each fits with its best passage. Then recollections, excerpts and other passages."""
        settings = self.corpus.chat.settings
        matched = self._unjudged(found, picks)
        leading = [*(rows[0] for rows in picks.quoted.values() if rows), *matched]
        best = self._best_rows(leading[: len(picks.quoted) + _MOST_PLACED])
        order = [*picks.quoted, *(scene for scene in self.ranked(found) if scene not in picks.judged)]
        # A heading with nothing under it would only waste a place.
        order = [scene for scene in order if (scene in best and settings.excerpt_max) or self._untold(scene)]

        chosen: Chosen = {}
        # The best match of all is never crowded out.
        rows = leading[:1] if settings.excerpt_max else []
        for scene in order[: settings.max_scenes]:
            own = [best[scene]] if scene in best and settings.excerpt_max else []
            wished = list(dict.fromkeys([*rows, *own]))
            if self._size({**chosen, scene: {}}) + excerpts.size(self.corpus, wished) <= budget:
                chosen, rows = {**chosen, scene: {}}, wished
        chosen = self._recollected(chosen, budget - excerpts.size(self.corpus, rows))
        ranks = {row: rank for rank, row in enumerate(matched)}
        around = (
            self._extended(self._excerpt(scene, row, ranks), picks.quoted.get(scene, ()))
            for scene, row in best.items()
            if scene in chosen
        )
        # In turns, so that excerpts shrink evenly.
        in_turns = (row for row in chain(*zip_longest(*around)) if row is not None)
        elsewhere = (row for row in matched if settings.excerpt_max or self._scene_of(row) not in chosen)
        # A line needs those around it to be understood. In prose, another match is worth more than they are.
        more = chain(elsewhere, in_turns) if self.corpus.is_prose else chain(in_turns, elsewhere)
        return chosen, self._fit(chosen, chain(rows, more), budget)

    def again(
        self, earlier: Sequence[RecalledScene], rows: Sequence[int], budget: int
    ) -> tuple[Chosen, list[int]]:
        places = {
            (chronicle.chat.id, *span): (place, index)
            for place, chronicle in enumerate(self.renderer.catalog.story)
            for index, span in enumerate(chronicle.scenes)
        }
        before = {
            places[key]: each for each in earlier if (key := (each.chat, each.first, each.last)) in places
        }
        chosen: Chosen = {
            scene: {who: line for who, line in lines.items() if who in before[scene].recollections}
            for scene, lines in self._recollected(before, budget).items()
        }
        while chosen and self._size(chosen) > budget:
            chosen.popitem()
        return chosen, self._fit(chosen, rows, budget)

    def _best_rows(self, rows: Iterable[int]) -> dict[PlacedScene, int]:
        best: dict[PlacedScene, int] = {}
        for row in rows:
            if self._is_past(scene := self._scene_of(row)):
                best.setdefault(scene, row)
        return best

    def _recollected(self, scenes: Collection[PlacedScene], budget: int) -> Chosen:
        """These scenes, with the recollections that fit. None is ever cut."""
        renderer, chosen = self.renderer, Chosen({scene: {} for scene in scenes})
        offered = recollection_lines(renderer.catalog, scenes, renderer.voice.members, renderer.in_own_words)
        room = budget - self._size(chosen) if any(offered) else 0
        for scene, lines in zip(scenes, offered, strict=True):
            for member_id, line in lines.items():
                if (size := estimate_tokens(line) + 1) <= room:
                    chosen[scene][member_id], room = line, room - size
        return chosen

    def _extended(self, excerpt: list[int], picked: Sequence[int]) -> list[int]:
        """An excerpt with as many of a decision model's picks as it has room for."""
        numbers = {self.corpus.message(row).number for row in excerpt}
        more = [row for row in picked if self.corpus.message(row).number not in numbers]
        room = max(0, self.corpus.chat.settings.excerpt_max - len(numbers))
        return [*excerpt, *(each for row in more[:room] for each in whole_message(self.corpus, row))]

    def _fit(self, scenes: Chosen, wished: Iterable[int], budget: int) -> list[int]:
        rows = excerpts.fit(self.corpus, wished, budget - self._size(scenes))
        # A run of passages that crosses the end of a scene gets one heading more than was counted.
        while rows and estimate_tokens(self.text(scenes, rows)) > budget:
            rows.pop()
        return rows

    def text(self, scenes: Chosen, rows: Sequence[int]) -> str:
        by_scene = {scene: list(own) for scene, own in groupby(sorted(rows), self._scene_of)}
        return "\n\n".join(
            "\n".join(
                [
                    self._opening(scene),
                    *scenes[scene].values(),
                    *excerpts.lines(self.corpus, by_scene.get(scene, ())),
                ]
            )
            if scene in scenes
            else excerpts.text(self.corpus, by_scene[scene])
            for scene in sorted({*scenes, *by_scene})
        )

    def reported(
        self, scene: PlacedScene, chosen: Chosen, rows: Sequence[int], matched: Sequence[int]
    ) -> RecalledScene:
        chronicle = self.renderer.catalog.story[scene[0]]
        quoted, quotable = (any(self._scene_of(row) == scene for row in each) for each in (rows, matched))
        return RecalledScene(
            chronicle.chat.id,
            *chronicle.scenes[scene[1]],
            None if quoted else "no room" if quotable else "no usable message",
            tuple(chosen[scene]),
        )

    def rows_by_scene(self) -> dict[PlacedScene, range]:
        """The passages of each scene that can be recalled."""
        found, start = {}, 0
        for place, chronicle in enumerate(self.renderer.catalog.story):
            own = chronicle.scene_of[self.corpus.positions[self.corpus.part == place]]
            for index, first, count in zip(
                *np.unique(own, return_index=True, return_counts=True), strict=True
            ):
                if self._is_past(scene := (place, int(index))):
                    found[scene] = range(start + first, start + first + count)
            start += len(own)
        return found

    def _scene_of(self, row: int) -> PlacedScene:
        place, position = self.corpus.place_of(row)
        return place, self.renderer.catalog.story[place].scene_of.item(position)

    def _is_past(self, scene: PlacedScene) -> bool:
        """Whether a scene is closed and wholly outside the live window."""
        catalog = self.renderer.catalog
        closed = catalog.story[scene[0]].scenes
        return scene[1] < len(closed) and (scene[0] < catalog.here or closed[scene[1]][1] < self.live_from)

    @property
    def recaps(self) -> dict[PlacedScene, list[Piece]]:
        """What the reader may read of each scene's recap."""
        return self.renderer.catalog.readable_recaps(self.corpus.reader)

    def _named_in_recaps(self, cues: frozenset[int]) -> Iterator[PlacedScene]:
        """Scenes whose recap has a rare word of the query that no message has. The newest comes first."""
        for scene, held in reversed(self._written_terms) if cues else ():
            if not cues.isdisjoint(held) and self._is_past(scene):
                yield scene

    @property
    def _written_terms(self) -> list[tuple[PlacedScene, frozenset[int]]]:
        """The terms of each recap that is more than quotations."""
        cache, reader = self.renderer.catalog.cache.recap_terms, self.corpus.reader
        if reader not in cache:
            written = (
                (scene, p) for scene, pieces in self.recaps.items() for p in pieces if not is_quoted(p)
            )
            cache[reader] = [(scene, term_set(piece.part.text)) for scene, piece in written]
        return cache[reader]

    def recap_terms(self, scene: PlacedScene) -> frozenset[int]:
        return frozenset().union(*(term_set(piece.part.text) for piece in self.recaps[scene]))

    def _untold(self, scene: PlacedScene) -> list[Piece]:
        """What the prompt lacks of a scene's recap. Its key lines would say less than an excerpt does."""
        has_excerpts = self.corpus.chat.settings.excerpt_max > 0
        own = (piece for piece in self.recaps.get(scene, ()) if not (has_excerpts and is_quoted(piece)))
        return [piece for piece in own if piece.part.key not in self.already_told]

    def _opening(self, scene: PlacedScene) -> str:
        return self._openings.get(scene) or self._openings.setdefault(scene, self._heading_and_recap(scene))

    def _heading_and_recap(self, scene: PlacedScene) -> str:
        catalog, pieces = self.renderer.catalog, self.recaps.get(scene, [])
        chronicle = catalog.story[scene[0]]
        first, last = self.renderer.remembered_of(scene[0], *chronicle.scenes[scene[1]])
        span = chronicle.transcript.span(first, last)
        began = chronicle.transcript.messages[span.start : min(span.start + 1, span.stop)]
        date = self.renderer.date(pieces) or "".join(map(self.corpus.date_of, began))
        earlier = " of an earlier chat" if scene[0] < catalog.here else ""
        heading = f"[Scene {scene[1] + 1}{earlier}, {spelled(first, last)}{f', {date}' if date else ''}]"
        if not (untold := self._untold(scene)):
            return heading
        return f"{heading}\n{'Key lines:' if all(map(is_quoted, untold)) else 'Recap:'}\n{self.renderer.body(untold)}"

    def _size(self, scenes: Chosen) -> int:
        return sum(
            estimate_tokens("\n".join([self._opening(s), *lines.values()])) + 2 for s, lines in scenes.items()
        )

    def _excerpt(self, scene: PlacedScene, best: int, ranks: Mapping[int, int]) -> list[int]:
        """The passages of the run of messages around a match that holds most other matches, nearest first."""
        corpus, settings = self.corpus, self.corpus.chat.settings
        sides = [self._neighbours(scene, best, step, settings.excerpt_max - 1) for step in (-1, 1)]
        messages, centre = [*reversed(sides[0]), whole_message(corpus, best), *sides[1]], len(sides[0])
        worth = [sum(1 / (ranks[row] + 4) for row in rows if row in ranks) for rows in messages]
        runs = [
            range(start, start + size)
            for size in range(max(min(settings.excerpt_min, len(messages)), 1), settings.excerpt_max + 1)
            for start in range(max(0, centre - size + 1), min(centre, len(messages) - size) + 1)
        ]
        # A message past the fewest must be a good match itself. Among equals, what follows a match is kept.
        run = max(
            runs,
            key=lambda run: (sum(worth[at] - 0.06 for at in run), -abs(sum(run) / len(run) - centre - 0.1)),
            default=(),
        )
        return [
            row for at in sorted(run, key=lambda at: (abs(at - centre), -worth[at])) for row in messages[at]
        ]

    def _neighbours(self, scene: PlacedScene, row: int, step: int, count: int) -> list[range]:
        found: list[range] = []
        while len(found) < count:
            message = self.corpus.message(row)
            own = self.corpus.rows_of(message.chat, message.number)
            row = own.stop if step > 0 else own.start - 1
            if not (0 <= row < len(self.corpus) and self.wanted[row] and self._scene_of(row) == scene):
                break
            found.append(whole_message(self.corpus, row))
        return found
