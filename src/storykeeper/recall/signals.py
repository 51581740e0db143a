"""Evidence that a passage answers a query. Each signal has a value for every passage."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from storykeeper.models.embeddings import Vectors
from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.dates import AFTERMATH, TIME_WORDS
from storykeeper.recall.query import Query, Term
from storykeeper.story.transcript import Mask
from storykeeper.story.words import terms

_SATURATION, _LENGTH_EFFECT = 1.1, 0.7  # BM25's k1 and b
_REACHES = {"words": 0, "words_nearby": 2, "words_around": 8}
_CENTRE_DAMPING = 30
_SLIGHTEST_SENTENCE = 0.7  # holding all of "Look!" is not much
_PAUSE = 3 * 3_600

_Counts = dict[Term, Scores]  # how often each passage has a term, for the terms that some passage has


@dataclass(frozen=True, slots=True)
class Evidence:
    """`signals` are relative to the best passage, and rank. The rest say whether the best is any good."""

    signals: dict[str, Scores]
    likeness: Scores  # a passage's similarity in meaning; NaN where that is unknown
    coverage: Scores  # the largest share of one sentence of the query that it holds
    cued: Mask  # whether it has a word of the query that is rare, or the date that the query asks about
    familiarity: float  # the share of the query that the story holds anywhere
    strangeness: float  # the weight of the query's rarest word that the story never uses
    unknown_cues: frozenset[int]


def gather(corpus: Corpus, query: Query, vectors: Vectors | None, wanted: Mask) -> Evidence:
    """Only wanted passages can match: the live window holds the query itself, which would beat them all."""
    counts = {term: found for term in query.terms if (found := corpus.frequencies(term.id) * wanted).any()}
    nothing = np.zeros(len(corpus), np.float32)
    signals = _by_words(corpus, counts)
    compared = corpus.passages["embedded"] & wanted & (vectors is not None)
    likeness = nothing if vectors is None else _likeness(corpus, vectors) * compared
    # A passage that is waiting for its vector is taken to mean what its words say.
    meaning = np.where(compared, likeness / max(float(likeness.max()), 0.3), signals["words"] * 0.8)
    asks = corpus.passages["asks"].astype(np.float32)
    signals |= {
        "meaning": meaning,
        "meaning_nearby": sliding_window_view(np.pad(meaning, 3), 7).max(axis=1),
        "answers_words": _of_previous(signals["words"] * asks),
        "answers_meaning": _of_previous(meaning * asks),
        "asks": asks,
        "length": np.log1p(corpus.passages["length"], dtype=np.float32),
        "speaker": corpus.spoken_by(query.speakers).astype(np.float32),
        "date": _by_date(corpus, query),
        "tells_when": _tells_when(corpus) if query.asks_when else nothing,
        "opens_sitting": _opens_sitting(corpus),
    }
    cues = (
        found
        for term, found in counts.items()
        if term.cue and np.count_nonzero(found) <= 5 + len(corpus) / 50
    )
    cued = (sum(cues, nothing) > 0) | ((signals["date"] > 0.5) & query.means_its_date)
    asked = [term for term in query.terms if term.clauses]
    familiarity = sum(t.weight**3 for t in asked if t in counts) / max(sum(t.weight**3 for t in asked), 1e-9)
    strangeness = max((term.weight for term in asked if term not in counts), default=0)
    likeness = np.where(compared, likeness, np.nan)
    unknown = frozenset(term.id for term in asked if term.cue and term not in counts)
    return Evidence(
        signals, likeness, _coverage(corpus, query, counts), cued, familiarity, strangeness, unknown
    )


def _by_words(corpus: Corpus, counts: _Counts) -> dict[str, Scores]:
    """BM25 of each passage alone, and together with its neighbours."""
    size, lengths = len(corpus), corpus.passages["length"].astype(np.float32)
    scores = {name: np.zeros(size, np.float32) for name in _REACHES}
    for name, reach in _REACHES.items():
        spans = _window(lengths, reach)
        dampers = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * spans / max(float(spans.mean()), 1))
        for term, found in counts.items():
            within = _window(found, reach)
            rows = np.flatnonzero(within)
            scarcity = np.log1p((size - len(rows) + 0.5) / (len(rows) + 0.5))
            scores[name][rows] += term.weight * scarcity * within[rows] / (within[rows] + dampers[rows])
    return {name: score / max(float(score.max()), 1e-9) for name, score in scores.items()}


def _coverage(corpus: Corpus, query: Query, counts: _Counts) -> Scores:
    best = np.zeros(len(corpus), np.float32)
    for clause in {clause for term in counts for clause in term.clauses}:
        own = [term for term in query.terms if clause in term.clauses]
        held = sum(term.weight * (counts[term] > 0) for term in own if term in counts)
        np.maximum(best, held / max(sum(term.weight for term in own), _SLIGHTEST_SENTENCE), out=best)
    return best


def _likeness(corpus: Corpus, vectors: Vectors) -> Scores:
    """The best cosine with any text of the query, once what the whole story shares is taken away."""
    centre = corpus.centre(vectors.shape[1], damping=_CENTRE_DAMPING)
    queries = vectors - centre
    queries /= np.maximum(np.linalg.norm(queries, axis=1, keepdims=True), 1e-6)
    products = corpus.products(np.vstack([queries, centre]))
    lengths = np.sqrt(np.maximum(1 - 2 * products[:, -1] + centre @ centre, 1e-6))
    cosines: Scores = (products[:, :-1] - queries @ centre).max(axis=1) / lengths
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
    mentions = sum(map(corpus.frequencies, terms(TIME_WORDS)), np.zeros(len(corpus), np.float32))
    return np.sign(mentions)


def _opens_sitting(corpus: Corpus) -> Scores:
    """People tell their news first, so this fades over the first few passages after a long pause."""
    rows = np.arange(len(corpus))
    began = np.maximum.accumulate(rows * (np.diff(corpus.times, prepend=0) > _PAUSE))
    return np.exp((began - rows) / 4, dtype=np.float32)


def _window(values: Scores, reach: int) -> Scores:
    """Each value summed with its neighbours'."""
    return np.convolve(values, np.ones(2 * reach + 1, np.float32))[reach : reach + len(values)]


def _of_previous(values: Scores) -> Scores:
    return np.pad(values, (1, 0))[:-1]
