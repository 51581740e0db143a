"""Searching the archive of scenes by their words."""

from collections.abc import Mapping

import numpy as np

from storykeeper.recall.index import Index
from storykeeper.story.language import LANGUAGES
from storykeeper.story.passages import LANGUAGE_SHIFT
from storykeeper.story.ranges import Range
from storykeeper.story.words import terms, words


def holding(text: str, scenes: Mapping[Range, str], index: Index) -> set[Range]:
    """Return the scenes whose messages and description hold all of some words between them."""
    passages = index.passages
    languages = [LANGUAGES[at] for at in np.unique(passages["traits"] >> LANGUAGE_SHIFT)]
    # Each word by its usual term, with the terms that it has in the chat's languages.
    forms = {
        t: [t, *(f for each in languages if each != "en" for f in terms(word, each))]
        for word in words(text)
        for t in terms(word)
    }
    wanted = set(forms)
    numbers = {
        t: passages["number"][np.isin(passages["slot"], index.occurrences(forms[t])[1])] for t in wanted
    }
    return {
        (first, last)
        for (first, last), description in (scenes.items() if wanted else ())
        if all(
            ((numbers[t] >= first) & (numbers[t] <= last)).any()
            for t in wanted.difference(terms(description))
        )
    }
