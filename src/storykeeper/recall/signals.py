"""Evidence that a passage answers a query. Each signal has a value for every passage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from storykeeper.models.embeddings import Vectors
from storykeeper.recall import matching
from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.dates import AFTERMATH
from storykeeper.recall.query import Query, Term
from storykeeper.story.passages import Trait
from storykeeper.story.transcript import Mask

_CENTRE_DAMPING = 30
_FULL_STATEMENT = 6  # terms
_MOST_ECHOED = 2  # of the best matches


class Likeness(NamedTuple):
    """How near each passage is to a query in meaning."""

    query: Vectors
    to_a_sentence: Scores  # the best cosine with any one, or with the whole
    to_the_whole: Scores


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
    signals |= {
        "question": corpus.with_trait(Trait.QUESTION).astype(np.float32),
        "speech": corpus.with_trait(Trait.SPEECH).astype(np.float32),
        "detail": corpus.with_trait(Trait.DETAIL).astype(np.float32),
        "latest_mention": matching.latest(uses),
        "substance": np.minimum(corpus.passages["length"].astype(np.float32) / _FULL_STATEMENT, 1),
        "length": np.log1p(corpus.passages["length"].astype(np.float32)),
        "speaker": corpus.spoken_by(query.speakers).astype(np.float32),
        "date": _by_date(corpus, query),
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
    evidence: RecallEvidence, corpus: Corpus, query: Query, found: Likeness | None, wanted: Mask
) -> RecallEvidence:
    """Add each passage's likeness in meaning to the evidence, and then what the best matches say of the rest."""
    words, compared = evidence.signals["words"], corpus.passages["embedded"] & wanted & (found is not None)

    def relative(cosines: Scores | None) -> Scores:
        """A passage that is waiting for its vector is taken to mean what its words say."""
        if cosines is None:
            return words * 0.8
        return np.where(
            compared, cosines / max(float(cosines.max(where=compared, initial=0)), 0.3), words * 0.8
        )

    meaning, gist = relative(found and found.to_a_sentence), relative(found and found.to_the_whole)
    match = ((words + meaning + gist) / 3).astype(np.float32, copy=False)
    sizes = np.diff(corpus.message_starts, append=len(corpus))
    by_message = np.maximum.reduceat(match, corpus.message_starts)
    signals = evidence.signals | {
        "meaning": meaning,
        "gist": gist,
        "meaning_nearby": reduce(np.maximum, (_shifted(meaning, by) for by in range(-3, 4))),
        "its_message": by_message.repeat(sizes),
        "message_before": _shifted(by_message, 1).repeat(sizes),
        "answers": _shifted(match * evidence.signals["question"], 1),
    }
    if corpus.is_prose:
        best = np.argpartition(-match, min(_MOST_ECHOED, len(match)) - 1)[:_MOST_ECHOED].tolist()
        scores, asked = (
            {row: match.item(row) for row in best if match[row] > 0},
            {term.id for term in query.terms},
        )
        signals["echo"] = matching.echoes(corpus, scores, asked, wanted)
    likeness = np.where(compared, found.to_a_sentence, np.nan) if found else evidence.likeness
    return replace(evidence, signals=signals, likeness=likeness)


def _mass(found: Iterable[Term]) -> float:
    return sum(term.weight**3 for term in found)


def compared_with(corpus: Corpus, texts: Sequence[str], vectors: Vectors) -> Likeness:
    """Compare each passage with the vectors of a query's texts, once what the whole story shares is taken away."""
    centre = corpus.centre(vectors.shape[1], damping=_CENTRE_DAMPING)
    queries = vectors - centre
    if len(queries) > 1:  # their sum does as well as embedding the whole again
        queries = np.vstack([queries, np.sqrt([len(text) for text in texts], dtype=np.float32) @ queries])
    queries /= np.maximum(np.linalg.norm(queries, axis=1, keepdims=True), 1e-6)
    products = corpus.products(np.vstack([queries, centre]))
    lengths = np.sqrt(np.maximum(1 + centre @ centre - 2 * products[-1], 1e-6))
    # "Of course." is a little like everything.
    scales = np.minimum((corpus.passages["length"].astype(np.float32) + 1) / 3, 1) / lengths
    cosines = products[:-1] - (queries @ centre)[:, None]
    return Likeness(vectors, cosines.max(axis=0) * scales, cosines[-1] * scales)


def _by_date(corpus: Corpus, query: Query) -> Scores:
    """1 inside a named period, and fading over the week after, when people still talk about it."""
    score = np.zeros(len(corpus), np.float32)
    for start, end in query.periods:
        fading = np.clip(1 - (corpus.times - end) / AFTERMATH, 0, 1)
        np.maximum(score, fading * (corpus.times >= start), out=score)
    return score


def _shifted(values: Scores, by: int) -> Scores:
    """For each passage, the value of the one that many before it."""
    start, edge = abs(by) - by, np.zeros(abs(by), np.float32)
    return np.concatenate([edge, values, edge])[start : start + len(values)]
