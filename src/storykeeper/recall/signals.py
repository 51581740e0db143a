"""Evidence that a passage answers a query. Each signal has a value for every passage."""

from dataclasses import dataclass

import numpy as np

from storykeeper.models.embeddings import Vectors
from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.query import Query

_SATURATION, _LENGTH_EFFECT = 0.9, 0.4  # BM25's k1 and b
_REACHES = {"words": 0, "words_nearby": 2, "words_around": 8}
_CENTRE_DAMPING = 30
_DAY = 86_400


@dataclass(frozen=True, slots=True)
class Evidence:
    signals: dict[str, Scores]  # relative to the best passage; these rank
    coverage: Scores  # the largest share of one sentence of the query that a passage holds
    cues: Scores  # how distinctive the words are that it shares with the query
    likeness: Scores  # its similarity in meaning


def gather(corpus: Corpus, query: Query, vectors: Vectors | None) -> Evidence:
    signals, coverage, cues = _by_words(corpus, query)
    likeness = np.zeros(len(corpus), np.float32) if vectors is None else _likeness(corpus, vectors)
    # A passage that is waiting for its vector is taken to mean what its words say.
    embedded = corpus.passages["embedded"] & (vectors is not None)
    best = max(float(likeness.max()), 0.3)
    meaning = np.where(embedded, likeness / best, signals["words"])
    signals |= {"meaning": meaning, "meaning_nearby": _window(meaning, 2) / 5}
    asked = _shifted(corpus.passages["asks"].astype(np.float32), 1)
    for name in ("words", "meaning"):
        own = signals[name]
        signals |= {f"{name}_asked": _shifted(own, 1) * asked, f"{name}_next": _shifted(own, -1)}
    signals["length"] = np.log1p(corpus.passages["length"], dtype=np.float32)
    signals["speaker"] = corpus.spoken_by(query.speakers).astype(np.float32)
    signals["date"] = _by_date(corpus, query)
    return Evidence(signals, coverage, cues, likeness)


def _by_words(corpus: Corpus, query: Query) -> tuple[dict[str, Scores], Scores, Scores]:
    size = len(corpus)
    lengths = corpus.passages["length"].astype(np.float32)
    dampers = {name: _damper(_window(lengths, reach)) for name, reach in _REACHES.items()}
    scores = {name: np.zeros(size, np.float32) for name in _REACHES}
    cues = np.zeros(size, np.float32)
    held: dict[int, Scores] = {}
    totals: dict[int, float] = {}
    for term in query.terms:
        counts = corpus.frequencies(term.id)
        holders = np.flatnonzero(counts)
        for clause in term.clauses:
            totals[clause] = totals.get(clause, 0) + term.weight
        if not len(holders):
            continue
        for clause in term.clauses:
            held.setdefault(clause, np.zeros(size, np.float32))[holders] += term.weight
        if term.cue:
            cues[holders] += term.weight**2
        for name, reach in _REACHES.items():
            within = _window(counts, reach)
            rows = np.flatnonzero(within)
            scarcity = np.log1p((size - len(rows) + 0.5) / (len(rows) + 0.5))
            scores[name][rows] += term.weight * scarcity * within[rows] / (within[rows] + dampers[name][rows])
    coverage = np.zeros(size, np.float32)
    for clause, weights in held.items():
        np.maximum(coverage, weights / totals[clause], out=coverage)
    return {name: score / max(float(score.max()), 1e-9) for name, score in scores.items()}, coverage, cues


def _damper(lengths: Scores) -> Scores:
    relative = lengths / max(float(lengths.mean()), 1)
    return (_SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative)).astype(np.float32)


def _likeness(corpus: Corpus, vectors: Vectors) -> Scores:
    """The best cosine with any text of the query, once what the whole story shares is taken away."""
    centre = corpus.centre(vectors.shape[1], damping=_CENTRE_DAMPING)
    queries = vectors - centre
    queries /= np.maximum(np.linalg.norm(queries, axis=1, keepdims=True), 1e-6)
    products = corpus.products(np.vstack([queries, centre]))
    lengths = np.sqrt(np.maximum(1 - 2 * products[:, -1] + centre @ centre, 1e-6))
    cosines = (products[:, :-1] - queries @ centre).max(axis=1) / lengths
    return np.where(corpus.passages["embedded"], cosines, 0)


def _by_date(corpus: Corpus, query: Query) -> Scores:
    """1 inside a named period, and fading over the week after, when people still talk about it."""
    score = np.zeros(len(corpus), np.float32)
    for start, end in query.periods:
        fading = np.clip(1 - (corpus.times - end) / (7 * _DAY), 0, 1)
        np.maximum(score, fading * (corpus.times >= start), out=score)
    return score


def _window(values: Scores, reach: int) -> Scores:
    """Each value summed with its neighbours'."""
    return np.convolve(values, np.ones(2 * reach + 1, np.float32))[reach : reach + len(values)]


def _shifted(values: Scores, by: int) -> Scores:
    """Each passage gets the value of the one `by` places before it."""
    return np.pad(values, 1)[1 - by : 1 - by + len(values)]
