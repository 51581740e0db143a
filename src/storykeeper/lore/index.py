"""A lorebook made ready for scanning, once for all turns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from storykeeper.lore.decorators import Rule, rule_for
from storykeeper.lore.keys import KeyIndex, ScannedText
from storykeeper.lore.patterns import is_pattern
from storykeeper.story.cards import Lorebook, LoreEntry
from storykeeper.story.macro_syntax import may_have_macros
from storykeeper.story.macros import without_comments
from storykeeper.story.text import fingerprint, fold

MOST_SCANNED = 1_000  # messages


class BookIndex:
    """Some rules of one book, filed by their keys."""

    def __init__(self, rules: Sequence[Rule], scan_depth: int) -> None:
        self.rules, self._scan_depth = rules, scan_depth
        self.places = {rule: place for place, rule in enumerate(rules)}
        self.tokens = sum(rule.tokens for rule in rules)
        self.deepest = max(map(self.depth_of, rules), default=0)
        self.unfiled: list[Rule] = []  # which are tried at every turn
        self._by_key = defaultdict[str, list[Rule]](list)
        for rule in rules:
            entry = rule.entry
            if entry.constant or entry.also_scans or not all(map(_is_plain, entry.keys)):
                self.unfiled.append(rule)
            else:
                for key in entry.keys:
                    self._by_key[fold(key.strip())].append(rule)
        self._keys = KeyIndex(self._by_key)

    def depth_of(self, rule: Rule) -> int:
        """Return how many messages are searched for a rule's keys."""
        return min(MOST_SCANNED, self._scan_depth if rule.entry.scan_depth is None else rule.entry.scan_depth)

    def suggested_by(self, texts: Iterable[ScannedText]) -> Iterator[Rule]:
        """Yield the filed rules that have a key somewhere in these texts."""
        for key in {key for text in texts for key in text.keys_of(self._keys)}:
            yield from self._by_key[key]

    @cached_property
    def is_recursive(self) -> bool:
        """Whether other entries' text can call up any of these rules."""
        return any(rule.is_recursive for rule in self.rules)

    @cached_property
    def recursion_levels(self) -> set[int]:
        """The levels of the entries that wait for recursion."""
        return {rule.entry.recursion_level for rule in self.rules if rule.entry.only_in_recursion}

    @cached_property
    def may_end_as_assistant(self) -> bool:
        """Whether an entry can be sent after the newest message as though the model had said it."""
        entries = (rule.entry for rule in self.rules)
        return any((each.position, each.depth, each.role) == ("at_depth", 0, "assistant") for each in entries)

    @cached_property
    def longest_timer(self) -> int:
        """The most messages for which an entry's being sent has an effect."""
        return max((rule.entry.sticky + rule.entry.cooldown for rule in self.rules), default=0)

    @cached_property
    def for_timers(self) -> "BookIndex":
        """The rules that are replayed: those with timers, their rivals, and those that name their keys."""
        groups = {group for rule in self.rules if rule.is_timed for group in rule.groups}
        needed = {rule for rule in self.rules if rule.is_timed or not groups.isdisjoint(rule.groups)}
        named = KeyIndex(fold(key) for rule in needed if rule.is_recursive for key in rule.entry.keys)
        rules = [rule for rule in self.rules if rule in needed or named.within(fold(rule.entry.content))]
        return BookIndex(rules, self._scan_depth)

    @cached_property
    def by_meaning(self) -> dict[str, list[Rule]]:
        """The rules that likeness can call up, by their vectors' keys. Some tests and timers need real keys."""
        found = defaultdict[str, list[Rule]](list)
        for rule in self.rules:
            entry = rule.entry
            needs_keys = entry.secondary_keys or rule.required_keys or entry.cooldown
            if (
                entry.by_meaning
                and entry.content.strip()
                and not (entry.constant or entry.only_in_recursion or needs_keys)
            ):
                found[fingerprint(embedded_text(entry))].append(rule)
        return dict(found)


def embedded_text(entry: LoreEntry) -> str:
    """Return the text that an entry's vector is made from."""
    return f"{entry.title or ', '.join(entry.keys)}\n{without_comments(entry.content)}"[:1500]


def vector_keys(book: Lorebook) -> set[str]:
    """Return the key that each of a book's entries has or would have for its vector, even one that is disabled."""
    return {fingerprint(embedded_text(rule_for(entry).entry)) for entry in book.entries}


def _is_plain(key: str) -> bool:
    return not (is_pattern(key.strip()) or may_have_macros(key))


@dataclass(frozen=True, slots=True)
class _Identity:
    """Stands for a book in a cache, since hashing a large one takes longer than scanning it."""

    address: int
    book: Lorebook = field(compare=False)


def index_of(book: Lorebook) -> BookIndex:
    """Return the index of those entries of a book that can be sent."""
    return _index(_Identity(id(book), book))


@lru_cache(maxsize=64)
def _index(identity: _Identity) -> BookIndex:
    book, unknown = identity.book, set(identity.book.unknown_characters)
    rules = (
        rule_for(entry, in_recursive_book=book.recursive)
        for entry in dict.fromkeys(book.entries)
        if unknown.isdisjoint(entry.never_for)
    )
    # An empty entry is its group's chance of sending nothing.
    usable = [rule for rule in rules if rule.entry.enabled and (rule.entry.content.strip() or rule.groups)]
    return BookIndex(usable, book.scan_depth)
