"""Evidence that a passage answers a query. Each signal has a value for every passage."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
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
_MOST_SPREAD = 12  # terms
_TELLING_MATCH = 0.5  # BM25 of a rare word said once, as a share of the logarithm of the story's size
_CENTRE_DAMPING = 30
_SLIGHTEST_SENTENCE = 0.7  # holding all of "Look!" is not much
_FULL_STATEMENT = 6  # terms
_PAUSE, _FIRST_FEW = 3 * 3_600, 24  # seconds, and passages


class _Uses(NamedTuple):
    """The passages that have a term, in order, and how often each has it."""

    rows: Ints
    counts: Scores


class Likeness(NamedTuple):
    query: Vectors
    cosines: Scores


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


def by_words(corpus: Corpus, query: Query, wanted: Mask) -> Evidence:
    """All that needs no vector.

    Only wanted passages can match: the live window holds the query itself, which would beat them all.
    """
    uses = {term: found for term in query.terms if (found := _uses(corpus, term, wanted)).rows.size}
    signals = _word_scores(corpus, uses)
    asks, tells_when = corpus.passages["asks"].astype(np.float32), _tells_when(corpus)
    signals |= {
        "answers_words": _shifted(signals["words"] * asks, 1),
        "asks": asks,
        "substance": np.minimum(corpus.passages["length"].astype(np.float32) / _FULL_STATEMENT, 1),
        "speaker": corpus.spoken_by(query.speakers).astype(np.float32),
        "date": _by_date(corpus, query),
        "tells_when": tells_when,
        "answers_when": tells_when * query.asks_when,
        "opens_sitting": _opens_sitting(corpus),
    }
    asked = [term for term in query.terms if term.clauses]
    return Evidence(
        signals,
        likeness=np.full(len(corpus), np.nan, np.float32),
        coverage=_coverage(len(corpus), query, uses),
        cue=_cue(len(corpus), uses),
        dated=(signals["date"] > 0.5) & query.means_its_date,
        familiarity=_mass(term for term in asked if term in uses) / max(_mass(asked), 1e-9),
        strangeness=max((term.weight for term in asked if term not in uses), default=0),
        unknown_cues=frozenset(term.id for term in asked if term.cue and term not in uses),
    )


def with_meaning(evidence: Evidence, corpus: Corpus, found: Likeness | None, wanted: Mask) -> Evidence:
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


def _uses(corpus: Corpus, term: Term, wanted: Mask) -> _Uses:
    rows = corpus.occurrences(term.id)
    rows, counts = np.unique(rows[wanted[rows]], return_counts=True)
    return _Uses(rows, counts.astype(np.float32))


def _mass(found: Iterable[Term]) -> float:
    return sum(term.weight**3 for term in found)


def _word_scores(corpus: Corpus, uses: dict[Term, _Uses]) -> dict[str, Scores]:
    """BM25 of each passage alone, and together with its neighbours."""
    lengths = corpus.passages["length"]
    # Spreading a common word over its neighbours costs most and tells least.
    telling = sorted(uses, key=lambda term: -term.weight * _scarcity(len(uses[term].rows), len(corpus)))
    spread = {term: uses[term] for term in telling[:_MOST_SPREAD]}
    alone, nearby, around = (
        _bm25(lengths, uses, 0),
        _bm25(lengths, spread, _NEARBY),
        _bm25(lengths, spread, _AROUND),
    )
    # Some passage always matches best. If only by a common word, meaning should decide.
    trust = min(float(alone.max()) / (_TELLING_MATCH * math.log1p(len(corpus))), 1)
    scores = {"words": alone, "words_nearby": nearby, "words_around": around}
    return {name: score * (trust / max(float(score.max()), 1e-9)) for name, score in scores.items()}


def _bm25(lengths: Ints, uses: dict[Term, _Uses], reach: int) -> Scores:
    """Each passage is scored as one text with those within reach of it."""
    size = len(lengths)
    totals = np.concatenate([np.zeros(reach + 1, np.int32), lengths, np.zeros(reach, np.int32)]).cumsum(
        dtype=np.int32
    )
    spans = (totals[2 * reach + 1 :] - totals[:size]).astype(np.float32)
    dampers = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * spans / max(float(spans.mean()), 1))
    scores = np.zeros(size, np.float32)
    for term, found in uses.items():
        rows, counts = _spread(found, reach, size) if reach else found
        scores[rows] += term.weight * _scarcity(len(rows), size) * counts / (counts + dampers[rows])
    return scores


def _spread(uses: _Uses, reach: int, size: int) -> _Uses:
    """The passages within reach of a use, and how many uses each has within reach."""
    # A use adds only the rows that the one before it did not reach. Its place among them all follows from that.
    ends = np.minimum(uses.rows + reach + 1, size)
    added = ends - np.maximum(uses.rows - reach, np.append(0, ends[:-1]))
    placed = added.cumsum()
    rows = np.arange(placed[-1]) + np.repeat(ends - placed, added)
    steps = np.zeros(len(rows) + 1, np.float32)
    np.add.at(steps, placed - (ends - np.maximum(uses.rows - reach, 0)), uses.counts)
    np.subtract.at(steps, placed, uses.counts)
    return _Uses(rows, steps[:-1].cumsum())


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
    return corpus.having(terms(TIME_WORDS)).astype(np.float32)


def _opens_sitting(corpus: Corpus) -> Scores:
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
