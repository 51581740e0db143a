"""From evidence to an order, with weak matches dropped."""

import math
from functools import reduce

import numpy as np

from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.signals import RecallEvidence
from storykeeper.story.columns import Table
from storykeeper.story.transcript import Mask

# Log-odds that a passage is the one wanted, from benchmarks/fit_weights.py.
WEIGHTS = {
    "words": 1.3,
    "words_nearby": 2.8,
    "words_around": 2.0,
    "meaning": 2.2,
    "meaning_nearby": 2.4,
    "answers_words": 1.4,
    "answers_meaning": 0.4,
    "asks": -0.6,
    "substance": 2.7,
    "speaker": 2.5,
    "date": 4.2,
    "tells_when": 0.5,
    "answers_when": 2.1,
    "after_a_pause": 1.1,
}

_CONTENDERS, _MOST_RANKED = 1_000, 200
_LABEL = 60  # characters of heading and name that come with a passage
# The least chance of being the one wanted, for each character, that is worth the room: one in a thousand for
# a line of text. So a clear match comes with little else, and a vague question gets the whole budget.
_LEAST_WORTH = 7e-6


def ranked(corpus: Corpus, evidence: RecallEvidence, wanted: Mask) -> list[int]:
    """Rows, best for their size first. None at all, unless one of them is a convincing match."""
    rows = np.flatnonzero(_candidates(evidence, wanted))
    if not rows.size:
        return []
    scores = scored(evidence).take(rows)
    best = np.sort(np.argpartition(-scores, min(_CONTENDERS, len(rows)) - 1)[:_CONTENDERS])
    rows, odds = rows[best], np.exp(scores[best] - scores.max())
    worth = odds / odds.sum() / characters(corpus.passages.take(rows))
    return [
        int(rows[i]) for i in np.argsort(-worth, kind="stable")[:_MOST_RANKED] if worth[i] >= _LEAST_WORTH
    ]


def scored(evidence: RecallEvidence) -> Scores:
    """The weighted sum of the signals, for every passage."""
    scores: Scores = reduce(np.add, (weight * evidence.signals[name] for name, weight in WEIGHTS.items()))
    return scores


def characters(passages: Table) -> Scores:
    """The room that each passage takes."""
    sizes: Scores = (passages["end"] - passages["start"] + _LABEL).astype(np.float32)
    return sizes


def _candidates(evidence: RecallEvidence, wanted: Mask) -> Mask:
    """A rare word calls up the passages that have it. Only a close match shows that there is more to find."""
    cued, convincing = (evidence.cue > 0) & wanted, _convincing(evidence) & wanted
    return (cued | convincing | _related(evidence)) & wanted if convincing.any() else cued


def _convincing(evidence: RecallEvidence) -> Mask:
    likeness = np.where(np.isnan(evidence.likeness), 0.7 * evidence.coverage, evidence.likeness)
    strength = likeness + 0.25 * evidence.coverage + 0.25 * evidence.familiarity
    # Something is always nearest in meaning, and the more passages there are, the nearer it is.
    chance = max(0.31, 0.225 + 0.028 * math.log(len(likeness)))
    # People paraphrase in ordinary words. A rare one that the story never uses names another subject.
    doubt = 0.06 * min(max((evidence.strangeness - 0.85) / 0.15, 0), 1)
    convincing: Mask = (strength >= chance + doubt) | evidence.dated
    return convincing


def _related(evidence: RecallEvidence) -> Mask:
    """Whether a passage has any claim. Being by the right speaker is none."""
    signals = evidence.signals
    near_a_match = (signals["words_nearby"] > 0) | (signals["meaning_nearby"] >= 0.7)
    related: Mask = near_a_match | (evidence.likeness >= 0.12)
    return related
