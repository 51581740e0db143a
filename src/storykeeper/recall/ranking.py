"""From evidence to an order, with weak matches dropped."""

import math

import numpy as np

from storykeeper.recall.corpus import Scores
from storykeeper.recall.signals import Evidence
from storykeeper.story.transcript import Mask

# Log-odds that a passage is the one wanted, from benchmarks/fit_weights.py. Length is set below its fitted
# weight, because a long passage also takes more of the budget.
WEIGHTS = {
    "words": 1.4,
    "words_nearby": 2.1,
    "words_around": 1.5,
    "meaning": 1.4,
    "meaning_nearby": 2.2,
    "answers_words": 0.7,
    "answers_meaning": 0.8,
    "asks": -0.5,
    "length": 0.3,
    "speaker": 2.5,
    "date": 4.2,
    "tells_when": 2.2,
    "opens_sitting": 1.1,
}

# The fit is on questions that share words with their answers. This keeps a paraphrase, which shares none,
# from being buried under chance matches of common words.
_CLOSEST_IN_MEANING = 1.2
_MARGIN = 7.0  # a passage a thousand times less likely than the best is not worth its tokens
_MOST_RANKED = 200


def ranked(evidence: Evidence, wanted: Mask) -> list[int]:
    """Rows, best first. None at all, unless one of them is a convincing match."""
    if not (_convincing(evidence) & wanted).any():
        return []
    rows = np.flatnonzero((_related(evidence) | _convincing(evidence)) & wanted)
    scores: Scores = np.sum(
        [weight * evidence.signals[name][rows] for name, weight in WEIGHTS.items()], axis=0
    )
    scores += _CLOSEST_IN_MEANING * np.maximum(evidence.signals["meaning"][rows], 0) ** 4
    order = np.argsort(-scores, kind="stable")[:_MOST_RANKED]
    return [int(rows[i]) for i in order if scores[i] >= scores[order[0]] - _MARGIN]


def _convincing(evidence: Evidence) -> Mask:
    likeness = np.where(np.isnan(evidence.likeness), 0.7 * evidence.coverage, evidence.likeness)
    strength = likeness + 0.25 * evidence.coverage + 0.25 * evidence.familiarity
    # Something is always nearest in meaning, and the more passages there are, the nearer it is.
    chance = max(0.31, 0.215 + 0.028 * math.log(len(likeness)))
    # People paraphrase in ordinary words. A rare one that the story never uses names another subject.
    doubt = 0.12 * min(max((evidence.strangeness - 0.85) / 0.15, 0), 1)
    convincing: Mask = (strength >= chance + doubt) | evidence.cued
    return convincing


def _related(evidence: Evidence) -> Mask:
    """Whether a passage has any claim of its own. Being near a match, or by the right speaker, is none."""
    signals = evidence.signals
    answers = np.maximum(signals["answers_words"], signals["answers_meaning"]) >= 0.3
    nearby = signals["words_nearby"] >= 0.5
    related: Mask = (signals["words"] > 0) | (evidence.likeness >= 0.12) | answers | nearby
    return related
