"""How much each entry that a reader holds true bears on a turn, by its words, meaning, cues and source."""

from collections.abc import Mapping, Sequence, Set
from itertools import chain

import numpy as np

from storykeeper.models.embeddings import Vectors
from storykeeper.recall.corpus import Corpus, Scores
from storykeeper.recall.query import Asked
from storykeeper.recall.scanning import dot_products
from storykeeper.recall.search import Matches
from storykeeper.state.catalog import PlacedEntry, StateCatalog
from storykeeper.state.matching import TermIndex
from storykeeper.story.language import language_of
from storykeeper.story.rarity import rarity
from storykeeper.story.state import Entry
from storykeeper.story.visibility import Reader
from storykeeper.story.words import term_set, word_terms, words

_CUE_WEIGHT, _CONTEXT_WEIGHT = 0.6, 0.25  # of a word in a cue, and of one said just before the turn
# Against its meaning: its words, the passage that it quotes, and its naming the reader or the user.
_WORDS_WEIGHT, _SOURCE_WEIGHT, _OWN_WEIGHT = 0.35, 0.5, 0.2
_MOST_READ, _CONTEXT_READ = 6_000, 600  # characters


def embedded_texts(entry: Entry) -> list[str]:
    """Return the texts of an entry that get a vector each."""
    return [entry.text, *entry.cues]


def index_for(state: StateCatalog, reader: Reader) -> "EntryIndex":
    """Return the index of a reader's current entries. It holds no others, so none can make a word look common."""
    if reader not in state.cache.indexes:
        vectors = {key: own for held in state.cache.held for key, own in held.vectors.items()}
        talking = (m for m in state.chat.members if m.id in (*reader.ids, state.chat.user_id))
        names = term_set(" ".join(name for member in talking for name in member.character.names))
        state.cache.indexes[reader] = EntryIndex(state.beliefs(reader).current, vectors, names)
    return state.cache.indexes[reader]


class EntryIndex:
    """Some entries, ready to be scored."""

    def __init__(self, entries: Sequence[PlacedEntry], vectors: Mapping[str, bytes], names: Set[int]) -> None:
        """`names` are the terms of those whom a turn calls "you" and "I"."""
        self.entries = entries
        self._terms = TermIndex(entries)
        self._is_own = (self._terms.bearing_on(names) > 0).astype(np.float32)
        places = ((*each.point, each.entry.offset) for each in entries)
        self._places = np.fromiter(chain.from_iterable(places), np.int64).reshape(-1, 3)
        self._places[[not each.entry.cites for each in entries], 1] = 0
        origins = dict.fromkeys(each.origin for each in entries)
        updates = [origin.update for origin in origins if origin and origin.update.id in vectors]
        # The vectors of those updates' other entries come along, since picking them out takes longer than scanning.
        embedded = [entry for update in updates for entry in update.entries]
        self._starts = np.cumsum([0, *map(len, map(embedded_texts, embedded))])
        packed = np.frombuffer(b"".join(vectors[update.id] for update in updates), np.int8)
        self._vectors = packed.reshape(self._starts[-1], -1) if embedded else np.zeros((0, 0), np.int8)
        block_of = {entry.id: block for block, entry in enumerate(embedded)}
        self._blocks = np.array([block_of.get(each.entry.id, -1) for each in entries], np.int64)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors, dtype=np.float32))

    def ranked(self, asked: Asked, found: Matches, corpus: Corpus | None) -> list[PlacedEntry]:
        """Return all the entries, the best first, and of equals the newest. `found` is the turn's search."""
        scores = _WORDS_WEIGHT * self._by_words(asked) + _OWN_WEIGHT * self._is_own
        if found.vectors is not None and found.vectors.shape[1] == self._vectors.shape[1]:
            scores += self._by_meaning(found.vectors)
        if found.scores is not None and corpus:
            lead, rows = found.scores - found.scores.mean(), corpus.rows_at(*self._places.T)
            scores += _SOURCE_WEIGHT * np.where(rows < 0, 0, lead.take(rows)) / max(lead.max(), 1e-6)
        return [self.entries[row] for row in np.argsort(scores, kind="stable")[::-1].tolist()]

    def _by_words(self, asked: Asked) -> Scores:
        turn = f"{asked.earlier}\n{asked.text}"[-_MOST_READ:]
        language, wanted = language_of(turn), dict[int, float]()
        for text, weight in ((asked.context[-_CONTEXT_READ:], _CONTEXT_WEIGHT), (turn, 1.0)):
            for word in words(text):
                wanted |= dict.fromkeys(word_terms(word), weight * (0.4 + 0.6 * rarity(word, language)))
        scores = self._terms.called_up_by(wanted, _CUE_WEIGHT).astype(np.float32)
        return scores / max(scores.max(initial=0), 1e-9)

    def _by_meaning(self, query: Vectors) -> Scores:
        """An entry's own likeness to the closest sentence, plus that of its best cue."""
        likeness = dot_products(self._vectors, query).max(axis=0) / np.maximum(self._lengths, 1)
        starts, is_embedded = self._starts[:-1], self._blocks >= 0
        own = likeness[starts]
        likeness[starts] /= 2  # which stands in where there are no cues
        both = (own + np.maximum.reduceat(likeness, starts))[self._blocks]
        scores: Scores = np.where(is_embedded, both, both[is_embedded].mean())
        return scores
