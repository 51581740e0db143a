"""The state in a prompt: what stays the same at its start, and after the history what has changed or matters now."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from storykeeper.facts.marking import CorrectionMarker
from storykeeper.prompt.instructions import Voice
from storykeeper.state.catalog import PlacedEntry, StateCatalog
from storykeeper.state.listing import subject_of
from storykeeper.state.marking import ChangeMarker
from storykeeper.state.matching import cast_terms
from storykeeper.story.messages import Message
from storykeeper.story.names import name_parts
from storykeeper.story.quoting import defused
from storykeeper.story.text import estimate_tokens, fold
from storykeeper.story.visibility import Reader
from storykeeper.summaries.catalog import Piece, Point

_AT_THE_START = "What was true when the messages below began. They, and any facts, outrank it:"
_NOW = "True now. This outranks summaries and memories; if two lines disagree, the later wins:"
_CENTRAL_SHARE = 0.25  # of the state's room, when not all fit
_LIVE_SHARE = 0.25  # likewise, for entries that only repeat what the live window says
_MOST_MISSES = 5
NO_ROOM = "Some pinned or changed state entries had no room. Raise memory_budget."


@dataclass(frozen=True, slots=True)
class StateText:
    """One of the state's two sections."""

    text: str = ""
    entries: tuple[PlacedEntry, ...] = ()
    fallbacks: tuple[str, ...] = ()


@dataclass(frozen=True)
class PromptState:
    """One reader's state for one prompt."""

    catalog: StateCatalog
    voice: Voice
    corrections: CorrectionMarker
    live_from: Point

    @cached_property
    def settled(self) -> Point:
        """The entries from before this are older than the live window."""
        return self.catalog.settled_before(self.live_from)

    def at_the_start(self, room: int) -> StateText:
        """Render the entries as they stood at the window's last jump: all, or else the pinned and central ones."""
        # A preset that places the state, and not its changes, asks for all of it there.
        markers = {section.marker for section in self.voice.chat.preset.sections if section.enabled}
        is_all = "state" in markers and "latest_state" not in markers
        then = self.catalog.beliefs(self.voice.reader, None if is_all else self.settled)
        preface = _NOW if is_all else _AT_THE_START
        if sum(each.tokens for each in then.current) <= room:
            whole = self._section(preface, then.current)
            if estimate_tokens(whole.text) <= room:
                return whole
        newest, pinned = then.current[::-1], then.pinned
        fill = _Filling(self, preface, room)
        fill.take(each for each in newest if each in pinned)
        # Some room is left for what a turn calls up, however many entries the user adds.
        fill.take((each for each in newest if each.by_hand), most=room // 2)
        fill.take(
            (each for each in newest if each.entry.central), most=int(room * _CENTRAL_SHARE) - fill.used
        )
        return self._section(preface, fill.chosen)

    def after_the_history(
        self, start: StateText, ranked: Callable[[], Sequence[PlacedEntry]], *, share: int, most: int
    ) -> StateText:
        """Render what replaces an entry of the start or is pinned, in up to `most` tokens, and the best of the rest."""
        now, sent = self.catalog.beliefs(self.voice.reader), set(start.entries)
        if not (unsent := {each for each in now.current if each not in sent}):
            return StateText()
        changes = {new for old in start.entries for new in now.replaced.get(old, ())}
        needed = {now.successor(each) for each in changes} | now.pinned
        fill = _Filling(self, _NOW, most)
        fill.take(each for each in reversed(now.current) if each in needed and each in unsent)
        lacking = not (needed & unsent).issubset(fill.chosen)
        left_for_live = int(share * _LIVE_SHARE)

        def wanted() -> Iterable[PlacedEntry]:
            nonlocal left_for_live
            for each in ranked():
                if each in unsent and each not in needed:
                    is_live = not each.by_hand and each.point >= self.live_from
                    left_for_live -= each.tokens if is_live else 0
                    if not is_live or left_for_live >= 0:
                        yield each

        fill.take(
            (each for each in reversed(now.current) if each.by_hand and each in unsent), most=share // 3
        )
        if share > fill.used:
            fill.take(wanted(), most=share - fill.used)
        section = self._section(_NOW, fill.chosen)
        return StateText(section.text, section.entries, (NO_ROOM,) if lacking else ())

    def in_summary(self, text: str, piece: Piece) -> str:
        """Mark a summary with the changes that the start of the prompt has, so that it is as stable as that."""
        return self._marker(self.settled).in_summary(text, piece)

    def in_message(self, text: str, message: Message) -> str:
        """Mark a recalled text with what is true now."""
        place = next(place for place, each in enumerate(self.catalog.story) if each.chat.id == message.chat)
        return self._marker(None).in_message(text, (place, message.number), self._inside_a_mark)

    def _marker(self, as_of: Point | None) -> ChangeMarker:
        return ChangeMarker(self.catalog.beliefs(self.voice.reader, as_of), self._names)

    @cached_property
    def _names(self) -> frozenset[int]:
        return cast_terms(self.catalog.chat)

    def _inside_a_mark(self, placed: PlacedEntry) -> str:
        return self.line(placed).replace("]", ")")

    def sentence(self, placed: PlacedEntry) -> str:
        """Return an entry as it is sent. One that calls its subject by an old name is headed by the new."""
        text, subject = self.voice.filled(placed.entry.text), subject_of(placed, self.catalog.chat)
        if subject and fold(placed.entry.about) in map(fold, subject.character.aliases):
            is_named = any(part in fold(text) for part in name_parts(subject.name))
            text = text if is_named else f"{subject.name}: {text}"
        return self.corrections.in_summary(defused(text, self.voice.chat.settings.preset))

    def line(self, placed: PlacedEntry) -> str:
        """Return an entry with who alone knows it. For several voiced at once, that is who still believes it."""
        chat, ids = self.catalog.chat, self.catalog.known_to(placed)
        if len(self.voice.reader.ids) > 1:
            ids = [
                each for each in ids if placed not in self.catalog.beliefs(Reader((each,))).replaced
            ] or ids
        label = defused(chat.known_only_to(ids), chat.settings.preset)
        return f"{self.sentence(placed)} ({label})" if label else self.sentence(placed)

    def _section(self, preface: str, entries: Iterable[PlacedEntry]) -> StateText:
        ordered = sorted(entries, key=lambda each: each.order)
        lines = (f"- {self.line(each)}" for each in ordered)
        return StateText("\n".join([preface, *lines]), tuple(ordered)) if ordered else StateText()


class _Filling:
    """The entries chosen for a section so far, and what they cost."""

    def __init__(self, state: PromptState, preface: str, room: int) -> None:
        self._state, self._room = state, room
        self.used = estimate_tokens(preface)
        self.chosen: dict[PlacedEntry, None] = {}

    def take(self, entries: Iterable[PlacedEntry], most: int | None = None) -> None:
        """Add each that fits the section, and `most` more tokens."""
        limit, misses = self._room if most is None else min(self._room, self.used + most), 0
        for each in (each for each in entries if each not in self.chosen):
            cost = estimate_tokens(f"\n- {self._state.line(each)}")
            if self.used + cost <= limit:
                self.chosen[each], self.used = None, self.used + cost
            elif (misses := misses + 1) > _MOST_MISSES:
                return
