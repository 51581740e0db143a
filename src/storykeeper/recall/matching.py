"""How well each passage matches a query's words. All the terms are worked on at once, as a paragraph has dozens."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.query import Term
from storykeeper.story.language import LANGUAGES
from storykeeper.story.passages import LANGUAGE_SHIFT
from storykeeper.story.transcript import Ints, Mask
from storykeeper.story.words import terms

_SATURATION, _LENGTH_EFFECT = 1.1, 0.7  # BM25's k1 and b
_NEARBY, _AROUND = 2, 8  # passages to each side
_MOST_HOLDERS, _MOST_READ = 200, 1_000  # passages that have a word, for it to be rare and to be looked up
_MOST_SPREAD = 12  # terms
_TELLING_MATCH = 0.5  # BM25 of a rare word said once, as a share of the logarithm of the story's size
_SLIGHTEST_SENTENCE = 0.7  # holding all of "Look!" is not much


@dataclass(frozen=True)
class Uses:
    """The passages that have each term, term after term, and how often each has it."""

    terms: Sequence[Term]
    holders: Ints  # how many rows each term has
    rows: Ints
    counts: Scores
    size: int  # of the corpus

    @property
    def held(self) -> set[Term]:
        return {term for term, holders in zip(self.terms, self.holders, strict=True) if holders}

    @cached_property
    def worth(self) -> Scores:
        """Each term's weight, times its scarcity."""
        scarcity = np.log1p((self.size - self.holders + 0.5) / (self.holders + 0.5))
        worth: Scores = (scarcity * [term.weight for term in self.terms]).astype(np.float32)
        return worth

    def by_row(self, of_terms: ArrayLike) -> Scores:
        return np.asarray(of_terms, np.float32).repeat(self.holders)

    def only(self, kept: Mask) -> "Uses":
        own = kept.repeat(self.holders)
        return replace(self, holders=self.holders * kept, rows=self.rows[own], counts=self.counts[own])

    def total(self, by_row: Scores) -> Scores:
        """A sum for every passage of the corpus."""
        sums = np.zeros(self.size, np.float32)
        np.add.at(sums, self.rows, by_row)
        return sums


def uses_of(terms: Sequence[Term], corpus: Corpus, wanted: Mask, most: int | None = None) -> Uses:
    """Find terms in the wanted passages. A term that the story uses more than `most` times counts as unused."""
    places, rows = corpus.occurrences([term.id for term in terms], most)
    pairs, counts = np.unique((places << 32 | rows)[wanted.take(rows)], return_counts=True)
    holders = np.bincount(pairs >> 32, minlength=len(terms))
    return Uses(terms, holders, pairs & 0xFFFFFFFF, counts.astype(np.float32), len(corpus))


def scores(uses: Uses, corpus: Corpus) -> dict[str, Scores]:
    """BM25 of each passage alone, and together with its neighbours."""
    # The words before each passage, with room to look past both ends.
    before = np.pad(corpus.passages["length"], (_AROUND + 1, _AROUND)).cumsum(dtype=np.int32)

    def bm25(found: Uses, reach: int) -> Scores:
        """Each passage is scored as one text with those within reach of it."""
        spans = before[_AROUND + reach + 1 :][: uses.size] - before[_AROUND - reach :][: uses.size]
        relative = spans.take(found.rows).astype(np.float32) / max(int(spans.sum()) / uses.size, 1)
        dampers = _SATURATION * (1 - _LENGTH_EFFECT) + _SATURATION * _LENGTH_EFFECT * relative
        return found.total(found.by_row(found.worth) * found.counts / (found.counts + dampers))

    # Spreading a common word over its neighbours costs most and tells least.
    places = np.argsort(-uses.worth * (uses.holders > 0), kind="stable").argsort()
    telling = uses.only(places < _MOST_SPREAD)
    found = {
        "words": bm25(uses, 0),
        "words_nearby": bm25(_spread(telling, _NEARBY), _NEARBY),
        "words_around": bm25(_spread(telling, _AROUND), _AROUND),
    }
    # Some passage always matches best. If only by a common word, meaning should decide.
    trust = min(float(found["words"].max()) / (_TELLING_MATCH * math.log1p(uses.size)), 1)
    return {name: score * (trust / max(float(score.max()), 1e-9)) for name, score in found.items()}


def latest(uses: Uses) -> Scores:
    """For the last passage to use a term, the worth of that term, since what it says of it is what still holds."""
    found, is_held = np.zeros(uses.size, np.float32), uses.holders > 0
    np.maximum.at(
        found, uses.rows[uses.holders.cumsum()[is_held] - 1], uses.worth[is_held] / math.log1p(uses.size)
    )
    return found


def echoes(corpus: Corpus, best: Mapping[int, float], asked: Collection[int], wanted: Mask) -> Scores:
    """How well each passage repeats the rare words of one of the best matches, other than those asked.

    A later mention may share no word with the question, but it usually does with the first.
    """
    found = np.zeros(len(corpus), np.float32)
    for row, score in best.items():
        language = LANGUAGES[corpus.passages["traits"].item(row) >> LANGUAGE_SHIFT]
        own = [each for each in dict.fromkeys(terms(corpus.text(row), language)) if each not in asked]
        uses = uses_of([Term(each, 1, False, frozenset()) for each in own], corpus, wanted, most=_MOST_READ)
        uses = uses.only(uses.holders <= _few(uses.size))
        echoed = uses.total(uses.by_row(uses.worth)) * (score / math.log1p(uses.size))
        echoed[row] = 0
        np.maximum(found, echoed, out=found)
    return np.minimum(found / 2, 1)


def _few(passages: int) -> int:
    """How many of so many passages may have a word that is rare among them."""
    return 5 + min(passages // 50, _MOST_HOLDERS)


def _spread(uses: Uses, reach: int) -> Uses:
    """The passages within reach of a use, and how many uses each has within reach."""
    starts, ends = np.maximum(uses.rows - reach, 0), np.minimum(uses.rows + reach + 1, uses.size)
    # A use adds only the rows that its term's last did not reach. Its place among them all follows from that.
    firsts, reached = np.append(0, uses.holders.cumsum()), np.append(0, ends)
    reached[firsts] = 0
    added = ends - np.maximum(starts, reached[:-1])
    placed = np.append(0, added.cumsum())
    rows = np.arange(placed[-1]) + np.repeat(ends - placed[1:], added)
    steps = np.zeros(len(rows) + 1, np.int32)
    np.add.at(steps, placed[1:] - (ends - starts), counts := uses.counts.astype(np.int32))
    np.subtract.at(steps, placed[1:], counts)
    within_reach = steps[:-1].cumsum(dtype=np.int32).astype(np.float32)
    return replace(uses, holders=np.diff(placed[firsts]), rows=rows, counts=within_reach)


def coverage(uses: Uses) -> Scores:
    """The largest share of one sentence of the query that each passage holds."""
    best = np.zeros(uses.size, np.float32)
    for clause in {clause for term in uses.held for clause in term.clauses}:
        weights = np.array([term.weight if clause in term.clauses else 0 for term in uses.terms])
        own = uses.only(weights > 0)
        np.maximum(best, own.total(own.by_row(weights / max(weights.sum(), _SLIGHTEST_SENTENCE))), out=best)
    return best


def cues(uses: Uses) -> Scores:
    """The weight of the rarest word that each passage shares with the query and with few other passages."""
    rare = uses.only(np.array([term.cue for term in uses.terms], bool) & (uses.holders <= _few(uses.size)))
    weights = np.zeros(uses.size, np.float32)
    np.maximum.at(weights, rare.rows, rare.by_row([term.weight for term in uses.terms]))
    return weights
