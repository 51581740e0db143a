"""From evidence to an order, with weak matches dropped."""

import numpy as np

from storykeeper.recall.corpus import Scores
from storykeeper.recall.signals import Evidence
from storykeeper.story.transcript import Mask

# Log-odds that a passage is the one wanted. benchmarks/fit_weights.py fits them.
WEIGHTS = {
    "words": 1.5,
    "words_nearby": 2.0,
    "words_around": 1.0,
    "words_asked": 1.0,
    "words_next": 0.3,
    "meaning": 3.0,
    "meaning_nearby": 1.0,
    "meaning_asked": 1.0,
    "meaning_next": 0.3,
    "length": 0.8,
    "speaker": 2.0,
    "date": 3.0,
}

_MOST_RANKED = 400


def scores(evidence: Evidence) -> Scores:
    total: Scores = np.sum([weight * evidence.signals[name] for name, weight in WEIGHTS.items()], axis=0)
    return total


def ranked(evidence: Evidence, wanted: Mask) -> list[int]:
    rows = np.flatnonzero(wanted)
    return [int(row) for row in rows[np.argsort(-scores(evidence)[rows], kind="stable")][:_MOST_RANKED]]
