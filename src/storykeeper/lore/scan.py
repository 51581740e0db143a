"""What one reader's lore is matched against, and the tests that an entry must pass there."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from storykeeper.lore.decorators import Rule
from storykeeper.lore.keys import ScannedText, scanned
from storykeeper.lore.patterns import Patterns, is_pattern
from storykeeper.story.cards import LoreEntry, ScannedField
from storykeeper.story.cast import Character
from storykeeper.story.macros import SPARE_IN_KEY, Macros
from storykeeper.story.messages import Message
from storykeeper.story.story_text import shown_text
from storykeeper.story.text import fingerprint, fold

_MESSAGE_START = "\x01"  # by which SillyTavern's patterns find where a message begins


@dataclass(frozen=True)
class Scan:
    """The story as one prompt's readers saw it."""

    messages: Sequence[Message]
    """The newest messages that they saw."""
    seen: int
    """How many they saw in all."""
    replies: int
    """How many of all those a character wrote."""
    readers: Sequence[Character]
    macros: Macros
    mode: str
    occasion: str
    """One of reply, regenerate, continue and draft."""
    budget: int
    """The tokens that entries may take."""
    greeting: int | None = None
    """Which greeting the chat began with, if any."""
    related: Collection[str] = ()
    """The vector keys of the entries that are close in meaning."""
    patterns: Patterns = field(default_factory=Patterns)
    _fields: dict[ScannedField, ScannedText] = field(default_factory=dict)

    @cached_property
    def _texts(self) -> list[ScannedText]:
        return [scanned(f"{each.speaker}: {shown_text(each)}") for each in self.messages]

    def earlier_turns(self, since: int) -> list[int]:
        """Return the numbers of messages, from `since` on, after which a reply was written or asked for."""
        first = self.seen - len(self.messages)
        return [
            seen
            for seen in range(max(since, first + 1), self.seen)
            if self.messages[seen - first - 1].role == "user"
            or self.messages[seen - first].role == "character"
        ]

    def replies_by(self, seen: int) -> int:
        """Return how many of the first messages a character wrote."""
        later = self.messages[len(self.messages) - (self.seen - seen) :]
        return self.replies - sum(each.role == "character" for each in later)

    def window(self, seen: int, depth: int) -> list[ScannedText]:
        """Return the last few of the first `seen` messages, newest first."""
        end = len(self.messages) - (self.seen - seen)
        return self._texts[max(0, end - depth) : end][::-1]

    def card_field(self, name: ScannedField) -> ScannedText:
        """Return a field of the readers' cards, or the persona."""
        if name not in self._fields:
            values = [getattr(each.card or each, name, "") for each in self.readers]
            texts = [value if isinstance(value, str) else ", ".join(value) for value in values]
            text = self.macros.persona if name == "persona" else "\n".join(texts)
            self._fields[name] = ScannedText(self.macros.fill(text))
        return self._fields[name]

    def keys_found(self, rule: Rule, texts: Sequence[ScannedText]) -> set[str]:
        """Return those of a rule's keys that are in these texts."""
        fill = self.macros.fill
        return {
            key
            for key in rule.all_keys
            if self._has(fill(key, spare=SPARE_IN_KEY).strip(), rule.entry, texts)
        }

    def _has(self, key: str, entry: LoreEntry, texts: Sequence[ScannedText]) -> bool:
        if not (key and texts):
            return False
        if is_pattern(key):
            return self.patterns.finds(key, "\n".join([_MESSAGE_START + each.written for each in texts]))
        return any(
            t.has(key, case_sensitive=entry.case_sensitive, whole_words=entry.whole_words) for t in texts
        )

    def is_for_readers(self, entry: LoreEntry) -> bool:
        """Whether an entry's filters let it through. One prompt for several gets what any of them may have."""
        if not (entry.only_for or entry.never_for or entry.only_for_tags or entry.never_for_tags):
            return True
        return any(
            passes(each.names, entry.only_for, entry.never_for)
            and passes(each.card.tags if each.card else (), entry.only_for_tags, entry.never_for_tags)
            for each in self.readers
        )

    def draw(self, seen: int, *about: str) -> float:
        """Return a number between 0 and 1, the same for a preview, its reply and every swipe."""
        digits = fingerprint(self.macros.seed, str(seen), *about)[:12]
        return (int(digits, 16) + 0.5) / math.pow(16, len(digits))


def passes(values: Iterable[str], only: Collection[str], never: Collection[str]) -> bool:
    """Whether some values have one of `only`, if that lists any, and none of `never`."""
    own = set(map(fold, values))
    return (not only or not own.isdisjoint(map(fold, only))) and own.isdisjoint(map(fold, never))
