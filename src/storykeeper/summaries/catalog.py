"""All the summaries of a story, and which parts of them each character may read.

A generated part has no stored audience. Whoever knows everything that it was made from may read it, so edits,
hiding, new characters and branches all take effect at once, with nothing to repair.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from storykeeper.facts.standing import Standing
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.facts import Fact
from storykeeper.story.ranges import Range
from storykeeper.story.sources import Ranges, Sources
from storykeeper.story.summaries import Part, SummaryRecord
from storykeeper.story.text import estimate_tokens, fingerprint
from storykeeper.story.transcript import Ints
from storykeeper.story.visibility import USER, Reader, admits, is_whispered_to
from storykeeper.summaries.source_table import Column, RangeTable, SourceTable

if TYPE_CHECKING:
    from storykeeper.summaries.sending import Room
    from storykeeper.summaries.tasks import SummaryTask

Point = tuple[int, int]  # a chat's place in the story, and a message number
PlacedScene = tuple[int, int]  # a chat's place in the story, and the scene's in the chat


def fact_key(fact: Fact) -> str:
    """The same in a branch, and after its subject is renamed or merged."""
    return fingerprint(str(fact.number), fact.attribute, fact.value)


@dataclass(frozen=True, eq=False, slots=True)
class Placed:
    """A summary in a story of several chats. `owner` is the place of the chat that stores it."""

    record: SummaryRecord
    owner: int
    start: Point
    end: Point

    @property
    def rank(self) -> tuple[int, int]:
        return self.owner, self.record.level

    def spans(self, other: "Placed | Piece") -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(frozen=True, eq=False, slots=True)
class Piece:
    """A part in its place. `start` and `end` take in only what it tells of."""

    part: Part
    placed: Placed
    start: Point
    end: Point
    leaves: frozenset[str]  # the keys of the unmerged parts that it stands for

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.part.text)

    @property
    def sources(self) -> Ranges:
        authored = self.placed.record.authored
        return authored.covers if authored else self.part.covers + self.part.context


def _in_use(chronicle: Chronicle) -> list[SummaryRecord]:
    """Switching scenes off leaves summaries stored that no longer apply."""
    merges = merges_itself(chronicle.chat)
    others = [s for s in chronicle.summaries if not s.rules.of_a_scene and (merges or not s.rules.saves_room)]
    others = [s for s in others if not s.rules.joins_a_recap or s.authored or _awaits_its_recap(s, chronicle)]
    return [*others, *chronicle.layout.scene_summaries] if chronicle.chat.has_scenes else others


def _awaits_its_recap(stretch: SummaryRecord, chronicle: Chronicle) -> bool:
    """Whether a stretch lies within one scene, which is open or has no recap yet."""
    if stretch.first >= chronicle.open_from:
        return True
    scene = chronicle.scenes[chronicle.lasts.searchsorted(stretch.first)]
    recap = chronicle.recaps.get(scene)
    return stretch.last <= scene[1] and not (recap and (recap.parts or recap.deleted))


def merges_itself(chat: ChatInfo) -> bool:
    """Whether upkeep merges a chat's summaries when they outgrow their share."""
    return chat.has_scenes or chat.has_days


def _excused(piece: Piece, member_id: str) -> Ranges | None:
    """The messages that a hand-written part may tell a member of, though they missed them.

    None if they had missed them all. The user then wrote it for others, and vouched for nothing in their case.
    """
    authored = piece.placed.record.authored
    missed = authored.missed.get(member_id, ()) if authored else ()
    is_named = is_whispered_to(piece.part.audience, member_id)
    return None if missed and missed == piece.sources and not is_named else missed


def borrowed_for(placed: Placed, member_id: str) -> list[tuple[int, int]]:
    """Return the earlier messages whose words a hand-edited summary may bring a member."""
    return list(placed.record.authored.borrowed.get(member_id, ())) if placed.record.authored else []


def _stock(chronicle: Chronicle) -> tuple[object, ...]:
    chat = chronicle.chat
    return chat.id, chat.mode, chat.has_scenes, chronicle.scenes, chronicle.summaries


@dataclass(slots=True)
class CatalogCache:
    """Answers that a new message cannot change. Any other change to the story gets the catalog an empty one.

    Whatever depends on who may read is kept by reader, so that nobody is given another's answer.
    """

    reworded: frozenset[str] | None = None
    readable: dict[Reader, frozenset[str]] = field(default_factory=dict)
    standing: dict[tuple[Reader, bool], list[Piece]] = field(default_factory=dict)
    recaps: dict[Reader, dict[PlacedScene, list[Piece]]] = field(default_factory=dict)
    recap_terms: dict[Reader, list[tuple[PlacedScene, frozenset[int]]]] = field(default_factory=dict)
    unfinished: list[Placed] | None = None
    unfinished_folds: "list[SummaryTask] | None" = None
    fullest_loads: "dict[tuple[Room, int, frozenset[Placed]], tuple[int, list[Piece]]]" = field(
        default_factory=dict
    )


class SummaryCatalog:
    """The summaries in use in a chat and its predecessors."""

    def __init__(
        self,
        story: Sequence[Chronicle],
        facts: Callable[[Reader], Standing],
        planned: Iterable[SummaryRecord] = (),
    ) -> None:
        """`planned` are summaries that the newest chat should have and does not."""
        self.story, self.chat, self.facts = story, story[-1].chat, facts
        self.here = len(story) - 1
        self._places = {chronicle.chat.id: place for place, chronicle in enumerate(story)}
        self.cache = CatalogCache()
        placed = [self.place(record, self.here) for record in planned]
        placed += [self.place(each, owner) for owner, chat in enumerate(story) for each in _in_use(chat)]
        placed.sort(key=lambda each: (each.start, each.end, each.record.id))
        # A character's own summaries are checked like any other, but none stands for the story or is merged into it.
        self.placed = [each for each in placed if not each.record.character]
        self.personal = [each for each in placed if each.record.character]
        self.pieces: dict[Placed, list[Piece]] = {}
        self._by_key: dict[str, Piece] = {}
        self._inside: dict[Placed, list[Placed]] = {}
        # Whatever a part was made from comes before it.
        for each in sorted(placed, key=lambda each: (each.rank, each.record.authored is None)):
            self.pieces[each] = self._pieces_of(each) if each.record.enabled else []
            self._by_key |= {piece.part.key: piece for piece in self.pieces[each]}

    def moved_on(
        self, story: Sequence[Chronicle], facts: Callable[[Reader], Standing], *, same_past: bool
    ) -> "SummaryCatalog":
        """The catalog of the same story at a later moment. `same_past` says that messages were only added."""
        if list(map(_stock, story)) != list(map(_stock, self.story)):
            return SummaryCatalog(story, facts)
        later = copy(self)
        later.story, later.chat, later.facts = story, story[-1].chat, facts
        if not same_past:
            later.cache = CatalogCache()
        return later

    def place(self, record: SummaryRecord, owner: int) -> Placed:
        since, until = (self._places.get(chat or "", owner) for chat in (record.since, record.until))
        return Placed(record, owner, (since, record.first), (until, record.last))

    @cached_property
    def own(self) -> list[Placed]:
        return [each for each in self.placed if each.owner == self.here]

    @cached_property
    def recaps(self) -> dict[Range, Placed]:
        """The newest chat's recaps, by scene."""
        return {each.record.span: each for each in self.own if each.record.is_recap}

    @cached_property
    def stretches(self) -> list[Placed]:
        """The newest chat's generated stretches of scenes that have no recap yet."""
        return [each for each in self.own if each.record.rules.joins_a_recap and not each.record.authored]

    def unmerged_tokens(self, piece: Piece) -> int:
        """Return the size of all that a part stands for, before any of it was merged."""
        return sum(self._by_key[key].tokens for key in piece.leaves)

    def inside(self, fold: Placed) -> list[Placed]:
        """The summaries that one folds, directly or through others."""
        if not fold.record.level:
            return []
        if fold not in self._inside:
            self._inside[fold] = self._within(fold)
        return self._inside[fold]

    def _within(self, fold: Placed) -> list[Placed]:
        first, end = (
            bisect_left(self.placed, at, key=lambda each: each.start) for at in (fold.start, (*fold.end, 0))
        )
        return [each for each in self.placed[first:end] if each.rank < fold.rank and each.end <= fold.end]

    def _pieces_of(self, placed: Placed) -> list[Piece]:
        record, pieces = placed.record, []
        if record.authored:
            told = {
                leaf for each in self.inside(placed) for piece in self.pieces[each] for leaf in piece.leaves
            }
            return [
                Piece(p, placed, placed.start, placed.end, frozenset({p.key, *told})) for p in record.parts
            ]
        for part in record.parts:
            if part.covers:
                start, end = (placed.end[0], part.covers[0][0]), (placed.end[0], part.covers[-1][1])
                pieces.append(Piece(part, placed, start, end, frozenset([part.key])))
            elif part.folds and all(key in self._by_key for key in part.folds):
                folded = [self._by_key[key] for key in part.folds]
                start, end = min(each.start for each in folded), max(each.end for each in folded)
                pieces.append(
                    Piece(part, placed, start, end, frozenset().union(*(each.leaves for each in folded)))
                )
        return pieces

    def totals(self, column: Column, asked: Sequence[tuple[int, Ranges]]) -> Ints:
        """A column summed over each of many sets of ranges, each in the chat at some place in the story."""
        cells = ((row, place, ranges) for row, (place, ranges) in enumerate(asked))
        return RangeTable(len(asked), cells).totals(self.story, column)

    @cached_property
    def _sources(self) -> SourceTable:
        def of(piece: Piece) -> Sources:
            authored = piece.placed.record.authored
            return Sources(covers=authored.covers, digest=authored.digest) if authored else piece.part

        return SourceTable([(piece.end[0], of(piece)) for piece in self._by_key.values()])

    @property
    def reworded(self) -> frozenset[str]:
        """The parts whose messages no longer read as they did."""
        if self.cache.reworded is None:
            self.cache.reworded = frozenset(compress(self._by_key, self._sources.reworded(self.story)))
        return self.cache.reworded

    def readable_by(self, reader: Reader) -> frozenset[str]:
        """Keys of parts. Several characters voiced at once may read what any one of them may."""
        if reader not in self.cache.readable:
            alone = [Reader((each,)) for each in reader.ids if each != self.chat.narrator_id]
            self.cache.readable[reader] = (
                frozenset().union(*map(self.readable_by, alone))
                if len(reader.ids) > 1
                else self._work_out(reader)
            )
        return self.cache.readable[reader]

    def readable_recaps(self, reader: Reader) -> dict[PlacedScene, list[Piece]]:
        """Return the approved parts of each scene's recap that a reader may read."""
        if reader not in self.cache.recaps:
            readable = self.readable_by(reader)
            indexes = [{scene: index for index, scene in enumerate(each.scenes)} for each in self.story]
            self.cache.recaps[reader] = {
                (placed.owner, indexes[placed.owner][placed.record.span]): pieces
                for placed in self.placed
                if placed.record.is_recap and placed.record.approved
                if (pieces := [piece for piece in self.pieces[placed] if piece.part.key in readable])
            }
        return self.cache.recaps[reader]

    def readers_of(self, piece: Piece) -> frozenset[str]:
        characters = self.chat.characters
        return frozenset(m.id for m in characters if piece.part.key in self.readable_by(Reader((m.id,))))

    def _work_out(self, reader: Reader) -> frozenset[str]:
        pieces = list(self._by_key.values())
        missed = self._sources.missed_by(self.story, reader)
        known = self.facts_known(reader) if any(piece.part.facts for piece in pieces) else set()
        readable = self._by_hand_for(reader, [piece for piece in pieces if piece.placed.record.authored])
        reworded = self.reworded
        for piece, misses in zip(pieces, missed, strict=True):
            part = piece.part
            sound = not (piece.placed.record.authored or misses or part.key in reworded)
            if sound and known.issuperset(part.facts) and readable.issuperset(part.folds + part.notes):
                readable.add(part.key)
        return frozenset(readable)

    def facts_known(self, reader: Reader) -> set[str]:
        """Return the keys of the facts that a text for a reader may have been written with."""
        # A fact that was corrected since stays known: what was written with it is marked, not withheld.
        return {fact_key(fact) for fact in self.facts(reader).history if fact.status != "undone"}

    def _by_hand_for(self, reader: Reader, pieces: Sequence[Piece]) -> set[str]:
        withheld = self.withheld_from(reader, pieces)
        return {piece.part.key for piece in self.meant_for(reader, pieces) if piece not in withheld}

    def meant_for(self, reader: Reader, pieces: Sequence[Piece]) -> list[Piece]:
        """The hand-written parts that name a reader, or that are about something the reader remembers."""
        if reader == USER:
            return list(pieces)
        member_id, asked = reader.ids[0], [(piece.end[0], piece.sources) for piece in pieces]
        remembered = self.totals(lambda each: each.remembered_by(reader), asked)
        existing = self.totals(lambda each: np.ones(len(each.transcript.messages), bool), asked)
        return [
            piece
            for piece, some, any_left in zip(pieces, remembered, existing, strict=True)
            if admits(chat := self.story[piece.end[0]].chat, piece.part.audience, member_id)
            and any(member.id == member_id for member in chat.members)
            and (some or not any_left or is_whispered_to(piece.part.audience, member_id))
        ]

    def withheld_from(self, reader: Reader, pieces: Sequence[Piece]) -> set[Piece]:
        """The hand-written parts that may tell of more than the reader knew when the user vouched for them."""
        if reader == USER:
            return set()
        excuses = [_excused(piece, reader.ids[0]) for piece in pieces]
        allowed = [each or () for each in excuses]
        now, then = (
            self.totals(
                lambda each: ~each.remembered_by(reader),
                [(p.end[0], r) for p, r in zip(pieces, ranges, strict=True)],
            )
            for ranges in ([piece.sources for piece in pieces], allowed)
        )
        return {
            piece
            for piece, more, excuse in zip(pieces, now > then, excuses, strict=True)
            if more
            or (excuse is None and piece.part.key in self.reworded)
            or (borrowed := borrowed_for(piece.placed, reader.ids[0]))
            != self.still_remembered(borrowed, piece.end[0], reader)
        }

    def still_remembered(
        self, points: Sequence[tuple[int, int]], place: int, reader: Reader
    ) -> list[tuple[int, int]]:
        """Return the messages that a reader has not lost sight of. Each is so many chats back, and a number."""

        def is_lost(at: int, number: int) -> bool:
            chronicle = self.story[at]
            return not chronicle.remembered_by(reader)[chronicle.transcript.span(number, number)].all()

        # A chat before the first has been deleted.
        return [
            (back, number) for back, number in points if back > place or not is_lost(place - back, number)
        ]

    def standing(
        self, reader: Reader, among: Iterable[Placed] | None = None, *, approved_only: bool = True
    ) -> list[Piece]:
        """The story in the fewest parts, in order. Where a merge cannot be read, what it folds stands in."""
        if among is None:
            if (key := (reader, approved_only)) not in self.cache.standing:
                self.cache.standing[key] = self.standing(reader, self.placed, approved_only=approved_only)
            return self.cache.standing[key]
        readable, told, chosen = self.readable_by(reader), set[str](), list[Piece]()
        for placed in sorted(among, key=lambda each: each.rank, reverse=True):
            if placed.record.approved or not approved_only:
                fresh = [
                    p for p in self.pieces[placed] if p.part.key in readable and told.isdisjoint(p.leaves)
                ]
                told.update(*(piece.leaves for piece in fresh))
                chosen += fresh
        return sorted(chosen, key=lambda piece: (piece.start, piece.placed.record.id))
