"""Which lorebook entries a turn calls up."""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import regex

from storykeeper.lore.patterns import Patterns, is_pattern
from storykeeper.story.cards import Lorebook, LoreEntry
from storykeeper.story.cast import Member
from storykeeper.story.text import fingerprint, fold
from storykeeper.story.words import whole_phrase

MOST_SCANNED = 60  # messages
_MOST_RECURSIONS = 3


@dataclass(frozen=True)
class Scan:
    """What a reader's lore is matched against."""

    recent: Sequence[str]  # the newest messages that the reader saw
    turns: int  # how many they saw in all
    readers: Sequence[Sequence[str]]  # the names of each
    seed: str  # the same for a preview, its reply and every swipe
    related: Collection[str] = ()  # keys of the entries that are close in meaning
    patterns: Patterns = field(default_factory=Patterns)


@dataclass(frozen=True)
class _ScannedText:
    written: str

    @cached_property
    def folded(self) -> str:
        return fold(self.written)


def embedded_text(entry: LoreEntry) -> str:
    return f"{entry.title or ', '.join(entry.keys)}\n{entry.content}"[:1500]


def vector_key(entry: LoreEntry) -> str:
    return fingerprint(embedded_text(entry))


def books_for(members: Iterable[Member], shared: Iterable[Lorebook]) -> list[Lorebook]:
    """The chat's books, and the one inside each of these members' cards."""
    cards = [member.character.card for member in members]
    return [*shared, *(card.lorebook for card in cards if card and card.lorebook)]


def found_by_meaning(books: Iterable[Lorebook]) -> list[LoreEntry]:
    """The entries that likeness can call up. Those with a second test or a cooldown need their keys."""
    entries = (entry for book in books for entry in book.entries if entry.enabled and entry.content.strip())
    return [e for e in entries if e.by_meaning and not (e.constant or e.secondary_keys or e.cooldown)]


def active(books: Iterable[Lorebook], scan: Scan) -> list[LoreEntry]:
    """The entries that apply, most important first."""
    found = list(dict.fromkeys(entry for book in books for entry in _of_book(book, scan)))
    groups = defaultdict[str, list[LoreEntry]](list)
    for entry in found:
        groups[entry.group].append(entry)
    winners = {group: _winner(group_entries, scan) for group, group_entries in groups.items() if group}
    kept = [entry for entry in found if winners.get(entry.group, entry) is entry]
    return sorted(kept, key=lambda entry: (not entry.constant, -entry.order))


def _of_book(book: Lorebook, scan: Scan) -> list[LoreEntry]:
    able = [entry for entry in book.entries if _is_able(entry, scan)]

    @cache  # joined once for all entries
    def texts(ago: int, depth: int) -> _ScannedText:
        end = max(0, len(scan.recent) - ago)
        return _ScannedText("\n".join(scan.recent[max(0, end - depth) : end]))

    found = {e: None for e in able if not e.only_in_recursion and _is_triggered(e, book, scan, texts)}
    for _ in range(_MOST_RECURSIONS if book.recursive else 0):
        said = _ScannedText("\n".join(entry.content for entry in found if not entry.prevent_recursion))
        left = [entry for entry in able if entry not in found and not entry.exclude_recursion]
        found |= {entry: None for entry in left if _matches(entry, said, scan)}
    return list(found)


def _is_able(entry: LoreEntry, scan: Scan) -> bool:
    allowed = not entry.only_for or any(_is_among(names, entry.only_for) for names in scan.readers)
    barred = entry.never_for and all(_is_among(names, entry.never_for) for names in scan.readers)
    if not (entry.enabled and entry.content.strip() and allowed and not barred and scan.turns >= entry.delay):
        return False
    chance = entry.probability
    return chance >= 100 or random.Random(scan.seed + entry.content).random() * 100 < chance


def _is_among(names: Iterable[str], listed: Iterable[str]) -> bool:
    return not set(map(fold, names)).isdisjoint(map(fold, listed))


def _is_triggered(
    entry: LoreEntry, book: Lorebook, scan: Scan, texts: Callable[[int, int], _ScannedText]
) -> bool:
    if entry.constant or (scan.related and vector_key(entry) in scan.related):
        return True
    depth = book.scan_depth if entry.scan_depth is None else entry.scan_depth
    # Lingering and resting are replayed from the transcript, so edits and branches need no saved timers.
    lasts = max(entry.sticky, 1)
    began = None
    for ago in reversed(range(len(scan.recent) if entry.sticky or entry.cooldown else 1)):
        rested = began is None or began - ago >= lasts + entry.cooldown
        if rested and _matches(entry, texts(ago, depth), scan):
            began = ago
    return began is not None and began < lasts


def _matches(entry: LoreEntry, text: _ScannedText, scan: Scan) -> bool:
    if not any(_has_key(key, entry, text, scan) for key in entry.keys):
        return False
    hits = [_has_key(key, entry, text, scan) for key in entry.secondary_keys]
    tests = {"any": any(hits), "all": all(hits), "none": not any(hits), "not_all": not all(hits)}
    return not hits or tests[entry.secondary_logic]


def _has_key(key: str, entry: LoreEntry, text: _ScannedText, scan: Scan) -> bool:
    if is_pattern(key):
        return scan.patterns.finds(key, text.written)
    key, within = (key, text.written) if entry.case_sensitive else (fold(key), text.folded)
    return key in within and (not entry.whole_words or bool(regex.search(whole_phrase(key), within)))


def _winner(group_entries: Sequence[LoreEntry], scan: Scan) -> LoreEntry:
    weights = [min(entry.group_weight, 1e9) + 1e-9 for entry in group_entries]  # their sum must be finite
    return random.Random(scan.seed + group_entries[0].group).choices(group_entries, weights)[0]
