"""Finding keys in a text, by SillyTavern's rules, in time that does not grow with the number of keys."""

import string
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

from storykeeper.story.text import fold

_HEAD = 4  # characters by which keys are filed
_FEW = 200  # keys, which it is quicker to look for one by one
_LONGEST_CACHED = 8_000  # characters
# Only these make a word longer. So in other scripts a key matches inside a word, and inflected forms are found.
_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")


class KeyIndex:
    """Some folded keys, filed by their first characters."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = set(keys)
        self._by_head = defaultdict[str, list[str]](list)
        for key in self._keys:
            self._by_head[key[:_HEAD]].append(key)
        self._lengths = set(map(len, self._by_head))

    def within(self, folded: str) -> list[str]:
        """Return the keys that a folded text holds anywhere."""
        likely: Iterable[str] = self._keys
        if len(self._keys) > _FEW:
            pieces = (folded[i : i + length] for length in self._lengths for i in range(len(folded)))
            likely = (key for head in self._by_head.keys() & pieces for key in self._by_head[head])
        return [key for key in likely if key in folded]


class ScannedText:
    """A message, or other text that keys are looked for in."""

    def __init__(self, written: str) -> None:
        self.written = written
        self._held = WeakKeyDictionary[KeyIndex, list[str]]()

    @cached_property
    def folded(self) -> str:
        """The text in the form in which case does not count."""
        return fold(self.written)

    def keys_of(self, index: KeyIndex) -> list[str]:
        """Return the keys of an index that the text holds anywhere."""
        if index not in self._held:
            self._held[index] = index.within(self.folded)
        return self._held[index]

    def has(self, key: str, *, case_sensitive: bool, whole_words: bool) -> bool:
        """Whether the text holds a key. A key of several words need not be whole."""
        key, text = (key, self.written) if case_sensitive else (fold(key), self.folded)
        start = text.find(key)
        if not whole_words or len(key.split()) > 1:
            return start >= 0
        while start >= 0:
            end = start + len(key)
            if _WORD_CHARACTERS.isdisjoint(text[max(0, start - 1) : start] + text[end : end + 1]):
                return True
            start = text.find(key, start + 1)
        return False


def scanned(text: str) -> ScannedText:
    """Return a text ready for searching. Timers are replayed over the same messages and entries at every turn."""
    return ScannedText(text) if len(text) > _LONGEST_CACHED else _cached(text)


_cached = lru_cache(maxsize=2_048)(ScannedText)
