"""Searching the archive of scenes by their words."""

from collections.abc import Mapping

import numpy as np

from storykeeper.recall.index import Index
from storykeeper.story.ranges import Range
from storykeeper.story.words import terms


def holding(words: str, scenes: Mapping[Range, str], index: Index) -> set[Range]:
    """Return the scenes whose messages and description hold all of some words between them."""
    wanted, passages = set(terms(words)), index.passages
    numbers = {t: passages["number"][np.isin(passages["slot"], index.occurrences([t])[1])] for t in wanted}
    return {
        (first, last)
        for (first, last), description in (scenes.items() if wanted else ())
        if all(
            ((numbers[t] >= first) & (numbers[t] <= last)).any()
            for t in wanted.difference(terms(description))
        )
    }
