"""From evidence to an order, with weak matches dropped."""

import math
from functools import reduce

import numpy as np

from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.signals import RecallEvidence
from storykeeper.story.columns import Table
from storykeeper.story.transcript import Mask

# The log-odds that a passage is the one wanted, among short chat lines and in prose. See benchmarks/fit_weights.py.
WEIGHTS = {
    "words": (0.5, 1.5),
    "words_nearby": (3.2, 1.0),
    "words_around": (2.0, 1.9),
    "latest_mention": (0.6, 0.6),
    "echo": (0, 2.4),
    "meaning": (1.6, 0),
    "gist": (0, 2.6),
    "meaning_nearby": (2.5, 1.3),
    "its_message": (1.2, 1.0),
    "message_before": (-0.8, 1.2),
    "answers": (1.7, 0),
    "question": (-0.5, -0.7),
    "speech": (0, 1.2),
    "detail": (0.6, 0.5),
    "substance": (2.7, 0.6),
    "length": (0, 0.9),
    "speaker": (2.6, 0),
    "date": (4.3, 0),
}
# The log-odds that a turn of prose needs anything from the past.
NEED_WEIGHTS = {"always": -5.13, "lead": 0.85, "likeness": 2.11, "familiarity": 1.04, "size": -0.63}
# Some passage of a long story resembles any turn, so small talk is told by those odds, and gets part of the room.
_LEAST_NEED, SHARE_FOR_SMALL_TALK, _MOST_FOR_SMALL_TALK = 0.95, 0.4, 2_000  # the last in tokens
_FEWEST_TO_TELL = 50  # passages
_MOST_RANKED, _CONTENDERS = 200, 1_000
_LABEL = 60  # characters of heading and name that come with a passage
# The least chance of being the one wanted, for each character, that is worth the room: one in a thousand for
# a line of text. So a clear match comes with little else, and a vague question gets the whole budget.
_LEAST_WORTH, _LEAST_WORTH_IN_PROSE = 7e-6, 1e-6


def ranked(corpus: Corpus, evidence: RecallEvidence, scores: Scores, wanted: Mask) -> list[int]:
    """Rows, best for their size first. None at all, unless one of them is a convincing match."""
    rows = np.flatnonzero(_candidates(evidence, wanted))
    if not rows.size:
        return []
    scores, least = scores.take(rows), _LEAST_WORTH_IN_PROSE if corpus.is_prose else _LEAST_WORTH
    best = np.sort(np.argpartition(-scores, min(_CONTENDERS, len(rows)) - 1)[:_CONTENDERS])
    rows, odds = rows[best], np.exp(scores[best] - scores.max())
    worth = odds / odds.sum() / characters(corpus.passages.take(rows))
    return [int(rows[i]) for i in np.argsort(-worth, kind="stable")[:_MOST_RANKED] if worth[i] >= least]


def scored(corpus: Corpus, evidence: RecallEvidence) -> Scores:
    """The weighted sum of the signals, for every passage."""
    weights = ((name, prose if corpus.is_prose else lines) for name, (lines, prose) in WEIGHTS.items())
    scores: Scores = reduce(np.add, (weight * evidence.signals[name] for name, weight in weights if weight))
    return scores


def is_small_talk(corpus: Corpus, evidence: RecallEvidence, scores: Scores) -> bool:
    """Whether a turn of prose probably needs nothing from the past. `scores` are those of the wanted passages."""
    if not corpus.is_prose or len(scores) < _FEWEST_TO_TELL:
        return False
    return (
        sum(NEED_WEIGHTS[name] * sign for name, sign in signs_of_need(evidence, scores).items()) < _LEAST_NEED
    )


def room_for_small_talk(budget: int) -> int:
    return min(int(budget * SHARE_FOR_SMALL_TALK), _MOST_FOR_SMALL_TALK)


def signs_of_need(evidence: RecallEvidence, scores: Scores) -> dict[str, float]:
    """What says that a turn refers to the past: above all, that some passage stands out from the rest."""
    return {
        "always": 1,
        "lead": float(scores.max() - scores.mean()),
        "likeness": float(np.fmax.reduce(evidence.likeness, initial=0)),
        "familiarity": evidence.familiarity,
        "size": math.log(len(scores) / 400),
    }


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
    related: Mask = near_a_match | (evidence.likeness >= 0.12) | (signals.get("echo", np.float32(0)) > 0)
    return related
