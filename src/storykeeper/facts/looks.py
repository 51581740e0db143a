"""What a correction of someone's looks leaves true. "Long red" hair that is cut short is still red.

Only a value whose every word is known is taken apart. "A black pixie cut" gives a length that no list holds, and
the colour in "long with a white streak" is not the hair's.
"""

import re
from collections.abc import Iterable
from itertools import chain

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import FACETS, facets
from storykeeper.story.facts import NOTE, Fact
from storykeeper.story.text import fold
from storykeeper.story.visibility import may_inform

_WORD = re.compile(r"[^\s,.]+")
_NO_FACET = vocabulary.MANNERS | {"and", "very", "और"}
_RESTYLED = re.compile(r"\b(?:shaved|curls|bald)\b")  # these say more than the value that is read from them
_AT_THE_BARBERS = re.compile(r"\b(?:shaved|cut|haircut|dyed|bald)\b")


def parts(value: str) -> dict[str, list[str]]:
    """A value's words by facet, or nothing if one of them is unknown."""
    found: dict[str, list[str]] = {}
    for word in _WORD.findall(value):
        if fold(word) not in _NO_FACET:
            found.setdefault(_facet_of(word), []).append(word)
    return {} if "" in found else found


def feature_of(fact: Fact) -> str:
    """The attribute that a fact bears on. "Shaved her head" is kept as a note."""
    if fact.attribute == NOTE and _AT_THE_BARBERS.search(fold(fact.value)):
        return "hair"
    return fact.attribute


def left_true(fact: Fact, beside: Iterable[Fact], replaced: Iterable[Fact]) -> list[str]:
    """The words of replaced values, newest first, whose facets nothing has spoken of since."""
    settled = {facet for each in (fact, *beside) for facet in _spoken_of(each)}
    kept: list[str] = []
    for old in replaced:
        # Beside a fact that everyone knows, a secret would pass for common knowledge.
        if may_inform(old.audience, fact.audience):
            kept += chain(*(said for facet, said in parts(old.value).items() if facet not in settled))
        settled |= _spoken_of(old)
    return kept


def without(value: str, kept: list[str]) -> str:
    """The part of a replaced value that no longer holds."""
    said = _WORD.findall(value)
    untrue = (word for word in said if word not in kept and fold(word) not in _NO_FACET)
    return value if set(said).isdisjoint(kept) else " ".join(untrue)


def _facet_of(word: str) -> str:
    return "colour" if fold(word) in vocabulary.SHADES else min(facets(word), default="")


def _spoken_of(fact: Fact) -> set[str]:
    """In doubt, every facet."""
    if _RESTYLED.search(fold(f"{fact.value} {fact.wording}")):
        return set(FACETS)
    return set(parts(f"{fact.value} {fact.wrong}") or FACETS)
