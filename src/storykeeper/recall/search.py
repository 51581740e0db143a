"""One search, from a reader's question to the passages that fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from storykeeper.models.embeddings import Vectors
from storykeeper.models.local import knows_only_english
from storykeeper.recall import excerpts, query, ranking, signals
from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.meaning import Meaning, embed_in_time
from storykeeper.story.messages import Message
from storykeeper.story.plurals import counted
from storykeeper.story.transcript import Mask

_GIVEN_CONTEXT = 2  # how many of the best matches come with their whole exchange
_MOST_PASSAGES_OF_A_WHOLE_MESSAGE = 2


@dataclass(frozen=True, slots=True)
class Recalled:
    """What a search found. A long message holds only the parts that matched, with […] for the rest."""

    messages: list[Message]
    """The messages that matched, in story order."""
    text: str
    """The same, under headings, as a prompt would have them."""
    fallbacks: tuple[str, ...] = ()
    """Why the search went by words alone, if it did."""


@dataclass(frozen=True, slots=True)
class Matches:
    rows: Sequence[int] = ()  # best first
    fallbacks: tuple[str, ...] = ()
    vectors: Vectors | None = None  # the query's
    unknown_cues: frozenset[int] = frozenset()  # its rare terms that no passage has
    evidence: signals.RecallEvidence | None = None  # on every passage, the weak ones too
    scores: Scores | None = None  # likewise
    is_small_talk: bool = False


def recall(corpus: Corpus, text: str, meaning: Meaning, budget: int) -> Recalled:
    """Search all that a reader remembers, and return what fits a budget."""
    found = Search(corpus, query.Asked(text), meaning).among(np.ones(len(corpus), bool))
    rows = excerpts.fit(corpus, found.rows, budget)
    return Recalled(excerpts.messages(corpus, rows), excerpts.text(corpus, rows), found.fallbacks)


class Search:
    def __init__(self, corpus: Corpus, asked: query.Asked, meaning: Meaning) -> None:
        self.corpus, self._asked, self._text, self._meaning = corpus, asked, asked.text, meaning
        self._comparing: Callable[[], signals.Likeness | str] | None = None

    @cached_property
    def _query(self) -> query.Query:
        return query.parse(self._asked, self.corpus)

    @cached_property
    def _is_beyond_the_model(self) -> bool:
        if not (len(self.corpus) and self._text.strip() and knows_only_english(self._meaning.embedder)):
            return False
        return not self._query.is_english

    def begin(self, wanted: Mask) -> None:
        """Have the query embedded while the caller does other work, if these passages call for that."""
        if (
            not (self._comparing or self._is_beyond_the_model)
            and self._text.strip()
            and (self.corpus.passages["embedded"] & wanted).any()
        ):
            compare = partial(signals.compared_with, self.corpus, self._query.texts)
            self._comparing = embed_in_time(self._meaning, self._query.texts, compare)

    def among(self, wanted: Mask) -> Matches:
        """The wanted passages that bear on the text."""
        if not wanted.any() or not self._text.strip():
            return Matches()
        self.begin(wanted)
        corpus, by_words = self.corpus, signals.by_words(self.corpus, self._query, wanted)
        compared = self._comparing() if self._comparing else None
        meaning = Meaning(None) if self._is_beyond_the_model else self._meaning
        likeness, fallbacks = _reported(
            compared, meaning, int(np.count_nonzero(corpus.lacking_vectors & wanted))
        )
        evidence = signals.with_meaning(by_words, corpus, self._query, likeness, wanted)
        scores = ranking.scored(corpus, evidence)
        ranked = dict.fromkeys(_with_context(corpus, ranking.ranked(corpus, evidence, scores, wanted)))
        rows, vectors = [row for row in ranked if wanted[row]], likeness.query if likeness else None
        is_small_talk = ranking.is_small_talk(corpus, evidence, scores[wanted])
        return Matches(rows, fallbacks, vectors, evidence.unknown_cues, evidence, scores, is_small_talk)


def _reported(
    likeness: signals.Likeness | str | None, meaning: Meaning, waiting: int
) -> tuple[signals.Likeness | None, tuple[str, ...]]:
    """What a search by meaning found, if there was one, and what the report should say of it."""
    if meaning.embedder is None and not meaning.problem:
        return None, ()  # by the user's choice
    if likeness is None:
        likeness = meaning.problem or "Run prepare to search by meaning too."
    if isinstance(likeness, str):
        return None, (f"Recall went by words alone. {likeness}",)
    note = f"Recall went by words alone for {counted(waiting, 'passage')} not yet indexed by meaning."
    return likeness, (note,) if waiting else ()


def _with_context(corpus: Corpus, best: Iterable[int]) -> Iterator[int]:
    for place, row in enumerate(best):
        yield row
        if place < _GIVEN_CONTEXT:
            span = whole_message(corpus, row)
            yield from span
            # A paragraph of prose stands by itself, whereas a line needs the lines around it.
            if not corpus.is_prose:
                yield from (near for near in (span.start - 1, span.stop) if 0 <= near < len(corpus))


def whole_message(corpus: Corpus, row: int) -> range:
    """All the passages of a passage's message, unless it is a long one."""
    message = corpus.message(row)
    own = corpus.rows_of(message.chat, message.number)
    return own if len(own) <= _MOST_PASSAGES_OF_A_WHOLE_MESSAGE else range(row, row + 1)
