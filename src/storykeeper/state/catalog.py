"""All the state entries of a story: who knows each, and which have been replaced for them.

An entry is known to whoever remembers all that its request held. It is replaced for a reader only by an entry
that the reader knows, so someone who missed the news keeps the old belief.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from storykeeper.store.state import HeldState
from storykeeper.story.messages import Audience
from storykeeper.story.ranges import Range, holds, merged
from storykeeper.story.state import Entry, EntryChoice, Replacement, StateUpdate
from storykeeper.story.visibility import USER, Reader, admits
from storykeeper.summaries.catalog import Point, SummaryCatalog
from storykeeper.summaries.source_table import SourceTable

if TYPE_CHECKING:
    from storykeeper.state.ranking import EntryIndex


@dataclass(frozen=True, eq=False)
class PlacedUpdate:
    """An update in a story of several chats."""

    update: StateUpdate
    owner: int
    """The place of the chat that stores it."""

    @cached_property
    def place(self) -> int:
        """Of the chat that it tells of."""
        return self.owner - self.update.back

    @cached_property
    def start(self) -> Point:
        """Its first message."""
        return self.place, self.update.sources.covers[0][0]

    @cached_property
    def end(self) -> Point:
        """Its last message."""
        return self.place, self.update.sources.covers[-1][1]


@dataclass(frozen=True, eq=False, slots=True)
class PlacedEntry:
    """An entry in its place in the story, as the user left it."""

    entry: Entry
    point: Point
    origin: PlacedUpdate | None
    """The update that has the helper's entry with this id."""
    choice: EntryChoice | None = None

    @property
    def id(self) -> str:
        """The entry's id."""
        return self.entry.id

    @property
    def by_hand(self) -> bool:
        """Whether its words are the user's."""
        return bool(self.choice and self.choice.written)

    @property
    def known_from(self) -> Point:
        """The last message that it may tell of."""
        return self.origin.end if self.origin else self.point

    @property
    def tokens(self) -> int:
        """What it takes of a prompt."""
        return self.entry.tokens

    @property
    def order(self) -> tuple[Point, int]:
        """Its place in story order. What the user added follows the message that was then the newest."""
        return self.point, self.choice.rank if self.choice else 0


@dataclass(frozen=True)
class Beliefs:
    """Some entries, sorted into those that hold and those that others among them replace."""

    current: Sequence[PlacedEntry]
    """In story order."""
    replaced: Mapping[PlacedEntry, Sequence[PlacedEntry]]
    """Each with those that replace it, in story order."""

    def successor(self, old: PlacedEntry) -> PlacedEntry:
        """Return the entry that now stands in a replaced one's place."""
        while old in self.replaced:
            old = self.replaced[old][-1]
        return old

    @cached_property
    def outdated(self) -> list[PlacedEntry]:
        """The replaced entries, in story order."""
        return sorted(self.replaced, key=lambda each: each.order)

    @cached_property
    def pinned(self) -> set[PlacedEntry]:
        """The current entries that are pinned. A pin passes to whatever replaces its entry."""
        return {
            self.successor(each)
            for each in (*self.current, *self.replaced)
            if each.choice and each.choice.pinned
        }


def placed_entries(origin: PlacedUpdate) -> list[PlacedEntry]:
    """Return an update's entries as the helper wrote them."""
    return [PlacedEntry(each, (origin.place, each.cites[-1]), origin) for each in origin.update.entries]


# Updates with their entries, by their owner and the identity of the stored update, which never changes.
Placings = Mapping[tuple[int, int], tuple[PlacedUpdate, Sequence[PlacedEntry]]]


@dataclass(slots=True)
class StateCache:
    """Answers that a new message cannot change. Whatever depends on who may read is kept by reader."""

    held: Sequence[HeldState]
    stock: "Stock | None" = None
    placings: Placings = field(default_factory=dict)
    """The latest stock's, even if that was of an earlier state."""
    readable: dict[Reader, frozenset[PlacedUpdate]] = field(default_factory=dict)
    known: dict[Reader, dict[PlacedEntry, None]] = field(default_factory=dict)
    beliefs: dict[tuple[Reader, Point | None], Beliefs] = field(default_factory=dict)
    indexes: "dict[Reader, EntryIndex]" = field(default_factory=dict)
    covered: dict[int, list[Range]] | None = None
    tokens: int | None = None


class Stock:
    """A story's entries with the user's choices laid over them. It reads no message."""

    def __init__(self, held: Sequence[HeldState], known: Placings) -> None:
        """What is `known` is used again, since a new recap adds a few entries to many thousands."""
        stored = [each.stored for each in held]
        self.placings = {
            (owner, id(update)): known.get((owner, id(update))) or _placed(update, owner)
            for owner, own in enumerate(stored)
            for update in own.updates
        }
        entries_of = dict(self.placings.values())
        self.updates = _without_doubles(list(entries_of))
        added = (
            (owner - c.back, c.number) for owner, own in enumerate(stored) for c in own.choices if c.rank
        )
        self.ends = sorted([*(each.end for each in self.updates), *added])
        self.sources = SourceTable([(each.place, each.update.sources) for each in self.updates])
        # A sequel's word on an entry outranks its predecessor's.
        self.choices = {c.id: (owner - c.back, c) for owner, own in enumerate(stored) for c in own.choices}
        self.generated = {each.entry.id: each for update in self.updates for each in entries_of[update]}
        self.compared = {each.id for own in stored for each in own.comparisons}
        self.replaces = defaultdict[str, list[str]](list)
        of_updates = (pair for own in stored for each in own.updates for pair in each.replacements)
        compared = (pair for own in stored for each in own.comparisons for pair in each.replacements)
        withdrawn = {pair for own in stored for each in own.comparisons for pair in each.withdrawn}
        for later, earlier in (pair for pair in (*of_updates, *compared) if pair not in withdrawn):
            self.replaces[later].append(earlier)
        entries = dict(self.generated)
        for entry_id, (place, choice) in self.choices.items():
            was = entries.pop(entry_id, None)
            if choice.written and not choice.deleted:
                entries[entry_id] = PlacedEntry(
                    choice.written, (place, choice.number), was.origin if was else None, choice
                )
            elif was and not choice.deleted:
                entries[entry_id] = replace(was, choice=choice)
        self.entries = sorted(entries.values(), key=lambda each: each.order)
        self.by_hand = dict.fromkeys(each for each in self.entries if each.choice and each.by_hand)


def _placed(update: StateUpdate, owner: int) -> tuple[PlacedUpdate, Sequence[PlacedEntry]]:
    placed = PlacedUpdate(update, owner)
    return placed, placed_entries(placed)


def _without_doubles(placed: Sequence[PlacedUpdate]) -> list[PlacedUpdate]:
    """In story order. A sequel's update of its predecessor's last scene stands, if that chat writes one later."""
    taken = defaultdict[int, list[Range]](list)
    for each in (each for each in placed if each.update.back):
        taken[each.place] = merged([*taken[each.place], *each.update.sources.covers])
    kept = (
        each
        for each in placed
        if each.place >= 0
        if each.update.back or not all(holds(taken[each.place], run) for run in each.update.sources.covers)
    )
    return sorted(kept, key=lambda each: each.start)


class StateCatalog:
    """The state of a chat and its predecessors."""

    def __init__(self, summaries: SummaryCatalog, cache: StateCache) -> None:
        self.summaries, self.story, self.chat, self.cache = summaries, summaries.story, summaries.chat, cache
        self.here = summaries.here
        if cache.stock is None:
            cache.stock = Stock(cache.held, cache.placings)
            cache.placings = cache.stock.placings
        self.stock = cache.stock

    def readable_by(self, reader: Reader) -> frozenset[PlacedUpdate]:
        """Return the updates whose sources still hold, and are all known to one character or to the user."""
        if reader not in self.cache.readable:
            self.cache.readable[reader] = frozenset(self._readable(reader))
        return self.cache.readable[reader]

    def _readable(self, reader: Reader) -> Iterable[PlacedUpdate]:
        updates, table = self.stock.updates, self.stock.sources
        facts = (
            self.summaries.facts_known(reader)
            if any(each.update.sources.facts for each in updates)
            else set()
        )
        for each, reworded, missed in zip(
            updates, self._reworded, table.missed_by(self.story, reader), strict=True
        ):
            sources = each.update.sources
            has_its_notes = not sources.notes or self.summaries.readable_by(reader).issuperset(sources.notes)
            if not (reworded or missed) and facts.issuperset(sources.facts) and has_its_notes:
                yield each

    @cached_property
    def _reworded(self) -> list[bool]:
        return self.stock.sources.reworded(self.story)

    @cached_property
    def awaiting_approval(self) -> set[PlacedUpdate]:
        """The updates on messages whose summary the user has yet to approve."""
        waiting = defaultdict(list)
        for each in self.summaries.placed:
            if not (each.record.approved or each.record.level):
                waiting[each.end[0]].append(each.record.span)
        ordered = {place: merged(spans) for place, spans in waiting.items()}
        return {
            each
            for each in (self.stock.updates if ordered else ())
            if each.update.sources.tells_of(ordered.get(each.place, ()))
        }

    def known_by(self, reader: Reader) -> Collection[PlacedEntry]:
        """Return the entries that one character or the user knows, replaced ones too, in story order."""
        if reader not in self.cache.known:
            in_use = self.readable_by(reader) - self.awaiting_approval
            by_hand = set(self._by_hand_for(reader))
            self.cache.known[reader] = {
                each: None
                for each in self.stock.entries
                if (each in by_hand if each in self.stock.by_hand else each.origin in in_use)
            }
        return self.cache.known[reader]

    def _by_hand_for(self, reader: Reader) -> Iterable[PlacedEntry]:
        """The user's words outlive an edit of their sources, but never reach someone who lost sight of those."""
        written = [(each, each.choice) for each in self.stock.by_hand if each.choice]
        table = SourceTable([(each.point[0], choice.sources) for each, choice in written])
        for (each, choice), missed in zip(written, table.missed_by(self.story, reader), strict=True):
            if reader == USER or (
                not choice.held_back
                and self.is_meant_for(each, reader.ids[0])
                and (reader.ids[0] in choice.told or not missed)
            ):
                yield each

    def is_meant_for(self, placed: PlacedEntry, member_id: str) -> bool:
        """Whether an entry of the user's is for a character, as long as they remember its messages."""
        assert placed.choice
        if placed.choice.known_to is None and placed.entry.cites:
            knows_the_original = placed.origin in self.readable_by(Reader((member_id,)))
            return knows_the_original or admits(
                self.chat, Audience(whisper_to=placed.choice.witnesses), member_id
            )
        return admits(self.chat, Audience(whisper_to=placed.choice.known_to), member_id)

    def settled_before(self, point: Point) -> Point:
        """Return the point just past the last update or added entry before another, which moves far less often."""
        place, number = self.stock.ends[at - 1] if (at := bisect_left(self.stock.ends, point)) else (0, -1)
        return place, number + 1

    def knowers(self, reader: Reader) -> list[Reader]:
        """Return those whom a reader speaks for. A narrator who is voiced with others lends them nothing."""
        alone = [Reader((each,)) for each in reader.ids if each != self.chat.narrator_id]
        return alone if len(reader.ids) > 1 else [reader]

    def beliefs(self, reader: Reader, as_of: Point | None = None) -> Beliefs:
        """Return what a reader holds true: now, or when only the entries from before a point had come.

        Several characters voiced at once hold whatever any of them does.
        """
        if (key := (reader, as_of)) not in self.cache.beliefs:
            if len(reader.ids) > 1:
                self.cache.beliefs[key] = _pooled(
                    [self.beliefs(each, as_of) for each in self.knowers(reader)]
                )
            else:
                known = self.known_by(reader)
                self.cache.beliefs[key] = self.sorted_out(
                    [each for each in known if as_of is None or each.known_from < as_of]
                )
        return self.cache.beliefs[key]

    def sorted_out(self, known: Sequence[PlacedEntry], more: Iterable[Replacement] = ()) -> Beliefs:
        """Work out which of some entries, in story order, the others replace."""
        by_id, replaces = {each.entry.id: each for each in known}, self.stock.replaces
        replaced = defaultdict[PlacedEntry, list[PlacedEntry]](list)
        stored = ((later, earlier) for later in by_id if later in replaces for earlier in replaces[later])
        for later, earlier in dict.fromkeys((*stored, *more)):
            new, old = by_id.get(later), by_id.get(earlier)
            # An entry that was written again may have moved, and a circle would leave nothing true.
            if new and old and old.order < new.order:
                replaced[old].append(new)
        return Beliefs([each for each in known if each not in replaced], dict(replaced))

    def held_by_anyone(self, among: Collection[PlacedEntry]) -> list[PlacedEntry]:
        """Return those of some entries that the user or any character holds true."""
        unheld = set(among)
        for reader in (USER, *(Reader((member.id,)) for member in self.chat.characters)):
            if unheld:
                unheld.difference_update(self.beliefs(reader).current)
        return [each for each in among if each not in unheld]

    def known_to(self, entry: PlacedEntry) -> list[str]:
        """Return the ids of the characters who know an entry."""
        return [member.id for member in self.chat.characters if entry in self.known_by(Reader((member.id,)))]

    @property
    def tokens(self) -> int:
        """The size of all current entries, whoever knows them."""
        if self.cache.tokens is None:
            self.cache.tokens = sum(each.entry.tokens for each in self.beliefs(USER).current)
        return self.cache.tokens


def _pooled(several: Sequence[Beliefs]) -> Beliefs:
    current = dict.fromkeys(each for own in several for each in own.current)
    replaced = {old: new for own in several for old, new in own.replaced.items() if old not in current}
    return Beliefs(sorted(current, key=lambda each: each.order), replaced)
