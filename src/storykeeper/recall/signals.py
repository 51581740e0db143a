"""Evidence that a passage answers a query. Each signal has a value for every passage."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from storykeeper.models.embeddings import Vectors
from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.dates import AFTERMATH, TIME_WORDS
from storykeeper.recall.query import Query, Term
from storykeeper.story.transcript import Ints, Mask
from storykeeper.story.words import terms

_SATURATION, _LENGTH_EFFECT = 1.1, 0.7  # BM25's k1 and b
_NEARBY, _AROUND = 2, 8  # passages to each side
_TELLING_MATCH = 0.5  # BM25 of a rare word said once, as a share of the logarithm of the story's size
_CENTRE_DAMPING = 30
_SLIGHTEST_SENTENCE = 0.7  # holding all of "Look!" is not much
_FULL_STATEMENT = 6  # terms
_PAUSE = 3 * 3_600


class _Uses(NamedTuple):
    """The passages that have a term, in order, and how often each has it."""

    rows: Ints
    counts: Scores


@dataclass(frozen=True, slots=True)
class Evidence:
    """`signals` are relative to the best passage, and rank. The rest say whether the best is any good."""

    signals: dict[str, Scores]
    likeness: Scores  # a passage's similarity in meaning; NaN where that is unknown
    coverage: Scores  # the largest share of one sentence of the query that it holds
    cue: Scores  # the weight of the rarest word that it shares with the query and with few other passages
    dated: Mask  # whether it is from the date that the query asks about
    familiarity: float  # the share of the query that the story holds anywhere
    strangeness: float  # the weight of the query's rarest word that the story never uses
    unknown_cues: frozenset[int]


def gather(corpus: Corpus, query: Query, vectors: Vectors | None, wanted: Mask) -> Evidence:
    """Only wanted passages can match: the live window holds the query itself, which would beat them all."""
    uses = {term: found for term in query.terms if (found := _uses(corpus, term, wanted)).rows.size}
    nothing = np.zeros(len(corpus), np.float32)
    signals = _by_words(corpus, uses)
    compared = corpus.passages["embedded"] & wanted & (vectors is not None)
    likeness = nothing if vectors is None else _likeness(corpus, vectors) * compared
    # A passage that is waiting for its vector is taken to mean what its words say.
    meaning = np.where(compared, likeness / max(float(likeness.max()), 0.3), signals["words"] * 0.8)
    asks, tells_when = corpus.passages["asks"].astype(np.float32), _tells_when(corpus)
    signals |= {
        "meaning": meaning,
        "meaning_nearby": np.max([_shifted(meaning, by) for by in range(-3, 4)], axis=0),
        "answers_words": _shifted(signals["words"] * asks, 1),
        "answers_meaning": _shifted(meaning * asks, 1),
        "asks": asks,
        "substance": np.minimum(corpus.passages["length"] / _FULL_STATEMENT, 1, dtype=np.float32),
        "speaker": corpus.spoken_by(query.speakers).astype(np.float32),
        "date": _by_date(corpus, query),
        "tells_when": tells_when,
        "answers_when": tells_when * query.asks_when,
        "opens_sitting": _opens_sitting(corpus),
    }
    asked = [term for term in query.terms if term.clauses]
    return Evidence(
        signals,
        likeness=np.where(compared, likeness, np.nan),
        coverage=_coverage(len(corpus), query, uses),
        cue=_cue(len(corpus), uses),
        dated=(signals["date"] > 0.5) & query.means_its_date,
        familiarity=_mass(term for term in asked if term in uses) / max(_mass(asked), 1e-9),
        strangeness=max((term.weight for term in asked if term not in uses), default=0),
        unknown_cues=frozenset(term.id for term in asked if term.cue and term not in uses),
    )


def _uses(corpus: Corpus, term: Term, wanted: Mask) -> _Uses:
    counts = corpus.frequencies(term.id)
    rows = np.flatnonzero((counts > 0) & wanted)
    return _Uses(rows, counts[rows])


def _mass(found: Iterable[Term]) -> float:
    return sum(term.weight**3 for term in found)


def _by_words(corpus: Corpus, uses: dict[Term, _Uses]) -> dict[str, Scores]:
    """BM25 of each passage alone, and together with its neighbours."""
    lengths = corpus.passages["length"].astype(np.float32)
    alone, nearby, around = (_bm25(lengths, uses, reach) for reach in (0, _NEARBY, _AROUND))
    # Some passage always matches best. If only by a common word, meaning should decide.
    trust = min(float(alone.max()) / (_TELLING_MATCH * math.log1p(len(corpus))), 1)
    scores = {"words": alone, "words_nearby": nearby, "words_around": around}
    return {name: score * (trust / max(float(score.max()), 1e-9)) for name, score in scores.items()}


def _bm25(lengths: Scores, uses: dict[Term, _Uses], reach: int) -> Scores:
    """Each passage is scored as one text with those within reach of it."""
    size = len(lengths)
    spans = np.convolve(lengths, np.ones(2 * reach + 1, np.float32))[reach : reach + size]
    dampers = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * spans / max(float(spans.mean()), 1))
    scores = np.zeros(size, np.float32)
    for term, found in uses.items():
        rows, counts = _spread(found, reach, size)
        scores[rows] += term.weight * _scarcity(len(rows), size) * counts / (counts + dampers[rows])
    return scores


def _spread(uses: _Uses, reach: int, size: int) -> _Uses:
    """The passages within reach of a use, and how many uses each has within reach."""
    reached = uses.rows[:, None] + np.arange(-reach, reach + 1)
    reached_before = np.append(-1, reached[:-1, -1])
    rows = reached[(reached > reached_before[:, None]) & (reached < size)]
    totals = np.append(np.float32(0), uses.counts.cumsum())
    first, end = np.searchsorted(uses.rows, [rows - reach, rows + reach + 1])
    return _Uses(rows, totals[end] - totals[first])


def _scarcity(holders: int, size: int) -> float:
    return math.log1p((size - holders + 0.5) / (holders + 0.5))


def _coverage(size: int, query: Query, uses: dict[Term, _Uses]) -> Scores:
    best = np.zeros(size, np.float32)
    for clause in {clause for term in uses for clause in term.clauses}:
        own, held = [term for term in query.terms if clause in term.clauses], np.zeros_like(best)
        for term in filter(uses.__contains__, own):
            held[uses[term].rows] += term.weight
        np.maximum(best, held / max(sum(term.weight for term in own), _SLIGHTEST_SENTENCE), out=best)
    return best


def _cue(size: int, uses: dict[Term, _Uses]) -> Scores:
    weights = np.zeros(size, np.float32)
    for term, (rows, _) in uses.items():
        if term.cue and len(rows) <= 5 + size / 50:
            weights[rows] = np.maximum(weights[rows], term.weight)
    return weights


def _likeness(corpus: Corpus, vectors: Vectors) -> Scores:
    """The best cosine with any text of the query, once what the whole story shares is taken away."""
    centre = corpus.centre(vectors.shape[1], damping=_CENTRE_DAMPING)
    queries = vectors - centre
    queries /= np.maximum(np.linalg.norm(queries, axis=1, keepdims=True), 1e-6)
    *products, with_centre = corpus.products(np.vstack([queries, centre])).T
    lengths = np.sqrt(np.maximum(1 - 2 * with_centre + centre @ centre, 1e-6))
    cosines: Scores = (np.array(products) - (queries @ centre)[:, None]).max(axis=0) / lengths
    # "Of course." is a little like everything.
    cosines *= np.minimum((corpus.passages["length"] + 1) / 3, 1)
    return cosines


def _by_date(corpus: Corpus, query: Query) -> Scores:
    """1 inside a named period, and fading over the week after, when people still talk about it."""
    score = np.zeros(len(corpus), np.float32)
    for start, end in query.periods:
        fading = np.clip(1 - (corpus.times - end) / AFTERMATH, 0, 1)
        np.maximum(score, fading * (corpus.times >= start), out=score)
    return score


def _tells_when(corpus: Corpus) -> Scores:
    """A passage that says when something happened reports an event."""
    mentions = sum(map(corpus.frequencies, terms(TIME_WORDS)), np.zeros(len(corpus), np.float32))
    return np.sign(mentions)


def _opens_sitting(corpus: Corpus) -> Scores:
    """People tell their news first, so this fades over the first few passages after a long pause."""
    rows = np.arange(len(corpus))
    began = np.maximum.accumulate(rows * (np.diff(corpus.times, prepend=0) > _PAUSE))
    return np.exp(np.maximum(began - rows, -80) / 4, dtype=np.float32)


def _shifted(values: Scores, by: int) -> Scores:
    """For each passage, the value of the one that many before it."""
    start = abs(by) - by
    return np.pad(values, abs(by))[start : start + len(values)]
