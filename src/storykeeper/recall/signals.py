"""Evidence that a passage answers a query. Each signal has a value for every passage."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from storykeeper.models.embeddings import Vectors
from storykeeper.recall import matching
from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.dates import AFTERMATH, TIME_WORDS
from storykeeper.recall.query import Query, Term
from storykeeper.story.transcript import Mask
from storykeeper.story.words import terms

_TIME_TERMS = terms(TIME_WORDS)
_CENTRE_DAMPING = 30
_FULL_STATEMENT = 6  # terms
_PAUSE, _FIRST_FEW = 3 * 3_600, 24  # seconds, and passages


class Likeness(NamedTuple):
    query: Vectors
    cosines: Scores


@dataclass(frozen=True, slots=True)
class RecallEvidence:
    """`signals` are relative to the best passage, and rank. The rest say whether the best is any good."""

    signals: dict[str, Scores]
    likeness: Scores  # a passage's similarity in meaning; NaN where that is unknown
    coverage: Scores  # the largest share of one sentence of the query that it holds
    cue: Scores  # the weight of the rarest word that it shares with the query and with few other passages
    dated: Mask  # whether it is from the date that the query asks about
    familiarity: float  # the share of the query that the story holds anywhere
    strangeness: float  # the weight of the query's rarest word that the story never uses
    unknown_cues: frozenset[int]


def by_words(corpus: Corpus, query: Query, wanted: Mask) -> RecallEvidence:
    """Gather the evidence that needs no vector. Only wanted passages match, or the query would find itself."""
    uses = matching.uses_of(query.terms, corpus, wanted)
    signals = matching.scores(uses, corpus)
    asks, tells_when = corpus.passages["asks"].astype(np.float32), _tells_when(corpus)
    signals |= {
        "answers_words": _shifted(signals["words"] * asks, 1),
        "asks": asks,
        "substance": np.minimum(corpus.passages["length"].astype(np.float32) / _FULL_STATEMENT, 1),
        "speaker": corpus.spoken_by(query.speakers).astype(np.float32),
        "date": _by_date(corpus, query),
        "tells_when": tells_when,
        "answers_when": tells_when if query.asks_when else np.zeros_like(tells_when),
        "after_a_pause": _after_a_pause(corpus),
    }
    asked, held = [term for term in query.terms if term.clauses], uses.held
    return RecallEvidence(
        signals,
        likeness=np.full(len(corpus), np.nan, np.float32),
        coverage=matching.coverage(uses),
        cue=matching.cues(uses),
        dated=(signals["date"] > 0.5) & query.means_its_date,
        familiarity=_mass(term for term in asked if term in held) / max(_mass(asked), 1e-9),
        strangeness=max((term.weight for term in asked if term not in held), default=0),
        unknown_cues=frozenset(term.id for term in asked if term.cue and term not in held),
    )


def with_meaning(
    evidence: RecallEvidence, corpus: Corpus, found: Likeness | None, wanted: Mask
) -> RecallEvidence:
    """Add each passage's likeness in meaning to the evidence."""
    compared = corpus.passages["embedded"] & wanted & (found is not None)
    likeness = found.cosines * compared if found else np.zeros(len(corpus), np.float32)
    # A passage that is waiting for its vector is taken to mean what its words say.
    meaning = np.where(compared, likeness / max(float(likeness.max()), 0.3), evidence.signals["words"] * 0.8)
    signals = evidence.signals | {
        "meaning": meaning,
        "meaning_nearby": reduce(np.maximum, (_shifted(meaning, by) for by in range(-3, 4))),
        "answers_meaning": _shifted(meaning * evidence.signals["asks"], 1),
    }
    return replace(evidence, signals=signals, likeness=np.where(compared, likeness, np.nan))


def _mass(found: Iterable[Term]) -> float:
    return sum(term.weight**3 for term in found)


def compared_with(corpus: Corpus, vectors: Vectors) -> Likeness:
    """The best cosine with any text of the query, once what the whole story shares is taken away."""
    centre = corpus.centre(vectors.shape[1], damping=_CENTRE_DAMPING)
    queries = vectors - centre
    queries /= np.maximum(np.linalg.norm(queries, axis=1, keepdims=True), 1e-6)
    products = corpus.products(np.vstack([queries, centre]))
    lengths = np.sqrt(np.maximum(1 + centre @ centre - 2 * products[-1], 1e-6))
    cosines: Scores = (products[:-1] - (queries @ centre)[:, None]).max(axis=0) / lengths
    # "Of course." is a little like everything.
    cosines *= np.minimum((corpus.passages["length"].astype(np.float32) + 1) / 3, 1)
    return Likeness(vectors, cosines)


def _by_date(corpus: Corpus, query: Query) -> Scores:
    """1 inside a named period, and fading over the week after, when people still talk about it."""
    score = np.zeros(len(corpus), np.float32)
    for start, end in query.periods:
        fading = np.clip(1 - (corpus.times - end) / AFTERMATH, 0, 1)
        np.maximum(score, fading * (corpus.times >= start), out=score)
    return score


def _tells_when(corpus: Corpus) -> Scores:
    """A passage that says when something happened reports an event."""
    return corpus.having(_TIME_TERMS).astype(np.float32)


def _after_a_pause(corpus: Corpus) -> Scores:
    """People tell their news first, so this fades over the first few passages after a long pause."""
    scores = np.zeros(len(corpus) + _FIRST_FEW, np.float32)
    openings = np.flatnonzero(np.append(True, np.diff(corpus.times) > _PAUSE))
    for after in reversed(range(_FIRST_FEW)):
        scores[openings + after] = math.exp(-after / 4)
    return scores[: len(corpus)]


def _shifted(values: Scores, by: int) -> Scores:
    """For each passage, the value of the one that many before it."""
    start, edge = abs(by) - by, np.zeros(abs(by), np.float32)
    return np.concatenate([edge, values, edge])[start : start + len(values)]
