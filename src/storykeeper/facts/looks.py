"""What a correction of someone's looks leaves true. "Long red" hair that is cut short is still red."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import facets
from storykeeper.facts.claims import negates
from storykeeper.story.facts import Fact
from storykeeper.story.text import fold
from storykeeper.story.words import terms

_WORD = re.compile(r"[^\s,.]+")
_NO_COLOUR = vocabulary.CONDITIONS | vocabulary.MANNERS
_JOINS = ("and", "और")


def described_by(value: str) -> frozenset[str]:
    """The facets that a value gives. "Dark" is a colour in "long dark", but not in "dark with anger"."""
    each = {_facet_of(word) for word in _WORD.findall(value) if word not in _JOINS}
    return facets(value) if "" in each else frozenset(each)


def left_true(line: Iterable[Fact], beside: Iterable[Fact]) -> list[str]:
    """The words of older values that nothing has spoken of since.

    `line` is a fact and those that it replaced, newest first. `beside` is what else is said of the same feature.
    """
    newest, *older = line
    settled = {facet for fact in (newest, *beside) for facet in _spoken_of(f"{fact.value} {fact.wrong}")}
    kept: list[str] = []
    for fact in older:
        kept += (word for facet, run in _parts(fact.value).items() if facet not in settled for word in run)
        settled |= _spoken_of(f"{fact.value} {fact.wrong}")
    return kept


def without(value: str, kept: list[str]) -> str:
    """The part of a replaced value that no longer holds."""
    said = _WORD.findall(value)
    unchallenged = {*kept, *_JOINS, *vocabulary.MANNERS}
    return value if set(said).isdisjoint(kept) else " ".join(w for w in said if w not in unchallenged)


def _parts(value: str) -> dict[str, list[str]]:
    """The words for each facet. Of "red with white streaks", no colour is true by itself."""
    runs = [(facet, list(run)) for facet, run in groupby(_WORD.findall(value), _facet_of)]
    times = Counter(facet for facet, _ in runs)
    return {} if negates(value) else {facet: run for facet, run in runs if facet and times[facet] == 1}


def _facet_of(word: str) -> str:
    return "colour" if fold(word) in vocabulary.SHADES else min(facets(word), default="")


def _spoken_of(value: str) -> set[str]:
    """No list holds every colour, so an unknown word may be one."""
    said = [word for word in _WORD.findall(fold(value)) if terms(word) and word not in _NO_COLOUR]
    return {*facets(value), *(_facet_of(word) or "colour" for word in said)}
