"""What is being asked: weighted terms, texts to embed, and any speakers and dates named."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from storykeeper.recall.corpus import Corpus
from storykeeper.recall.dates import AFTERMATH, ASKS_WHEN, Period, counted_back, on_the_calendar, undated
from storykeeper.story.messages import Message, memorable_text
from storykeeper.story.names import short_names
from storykeeper.story.rarity import rarity
from storykeeper.story.sentences import sentences
from storykeeper.story.text import fold
from storykeeper.story.visibility import Reader
from storykeeper.story.words import any_phrase, is_fragment, stems, term, terms, whole_phrase, words

MAX_QUERY = 6_000  # characters; a longer turn is read from its end
MOST_MESSAGES = 6
_MOST_TERMS, _FEW_TERMS = 48, 2
_MOST_CLAUSES = 8
_BLURRED = 300  # characters
_CONTEXT_MESSAGES, _CONTEXT_CHARACTERS, _CONTEXT_WEIGHT = 2, 500, 0.35
_EVERYWHERE = 0.3  # a name in this share of a story tells no passage from another
_NAME_WEIGHT, _CUE_WEIGHT, _PLAIN_WEIGHT = 1.25, 0.75, 0.52
_POINTS_BACK = frozenset(
    """it its she her he him his they them that those there
    он она оно они его её ее их это там वह वो उस उसे उसका उसकी उसके उसने वहाँ""".split()  # noqa: SIM905
)
_POINTS_BACK_UNSPACED = regex.compile("[他她它那彼]|それ|あれ|そこ")


@dataclass(frozen=True, slots=True)
class Term:
    id: int
    weight: float  # how much it says, whatever the story holds
    cue: bool  # distinctive enough to call up a memory by itself
    clauses: frozenset[int]  # the sentences of the query that hold it; none if only the context does


@dataclass(frozen=True, slots=True)
class Query:
    terms: Sequence[Term]
    texts: Sequence[str]  # the whole query, its most distinctive sentences, or both
    speakers: Sequence[str]
    periods: Sequence[Period]
    asks_when: bool
    means_its_date: bool  # unlike the "last night" of "I slept badly last night"


def of_turn(seen: Sequence[Message], reader: Reader) -> tuple[str, str]:
    """What the user has said since the reader last spoke, and what came just before it."""
    seen = [message for message in seen if not message.forgotten]
    spoke = max((i for i, m in enumerate(seen) if reader.voices(m)), default=None)
    said = [i for i, m in enumerate(seen) if m.role == "user" and (spoke is None or i > spoke)]
    chosen = said[-1 if spoke is None else -MOST_MESSAGES :] or range(len(seen))[-1:]
    if not chosen:
        return "", ""
    before = seen[max(0, chosen[0] - _CONTEXT_MESSAGES) : chosen[0]]
    return "\n".join(memorable_text(seen[i]) for i in chosen), "\n".join(map(memorable_text, before))


def parse(text: str, context: str, corpus: Corpus) -> Query:
    """Work out what a text asks for. `context` came just before it, and counts if the text points back."""
    text = text[-MAX_QUERY:]
    points_back = not _POINTS_BACK.isdisjoint(map(fold, words(text))) or _POINTS_BACK_UNSPACED.search(text)
    context = context[-_CONTEXT_CHARACTERS:] if points_back else ""
    unshared = short_names(corpus.speakers)
    named = _named(text, corpus, unshared)
    empty_names = [
        name
        for speaker, names in (named | _named(context, corpus, unshared)).items()
        for name in names
        if speaker in (*corpus.reader.ids, corpus.chat.user_id) or _is_everywhere(speaker, name, corpus)
    ]
    # A query that is nothing but a name is about that name.
    plain = stripped if terms(stripped := _without(empty_names, text)) else text
    now = corpus.latest.astimezone(corpus.chat.settings.zone)
    dates = [
        (start, end)
        for start, end in on_the_calendar(text, first=corpus.message(0).at, now=now)
        if start <= corpus.times.max() and end + AFTERMATH >= corpus.times.min()
    ]
    dateless = undated(plain)
    only_dated = (
        all(weight < _PLAIN_WEIGHT for _, weight in _weighted(dateless)) and len(sentences(plain)) == 1
    )
    # Messages seldom spell out their own date, so its words may match but are not missed.
    aside = plain if dates else ""
    plain = dateless if dates and terms(dateless) else plain
    clauses = sentences(plain)
    context = _without(empty_names, context)
    found = _terms(clauses, context, aside)
    whole = f"{context}\n{plain}" if context and len(terms(plain)) <= _FEW_TERMS else plain
    return Query(
        found,
        _texts(whole, clauses, found),
        list(named),
        [*dates, *counted_back(text, now)],
        bool(ASKS_WHEN.search(text)),
        bool(dates) or only_dated,
    )


def _named(text: str, corpus: Corpus, unshared: Collection[str]) -> dict[str, list[str]]:
    """The speakers that a text names, with the names it uses. "Theo" names Theo Lindqvist."""
    folded, named = fold(text), dict[str, list[str]]()
    for member in corpus.speakers:
        # Not a surname, which is too often an ordinary word.
        first_names = [first for first in member.name.split()[:1] if fold(first) in unshared]
        for name in dict.fromkeys([*member.character.names, *first_names]):
            if terms(name) and fold(name) in folded and regex.search(whole_phrase(fold(name)), folded):
                named.setdefault(member.id, []).append(name)
    return named


def _is_everywhere(speaker: str, name: str, corpus: Corpus) -> bool:
    return bool(np.mean(corpus.spoken_by([speaker]) | corpus.having(terms(name)[-1:])) > _EVERYWHERE)


def _without(names: Sequence[str], text: str) -> str:
    if not names:
        return text
    return regex.sub(rf"{any_phrase(names)}(?:['’]s\b)? ?", "", text, flags=regex.IGNORECASE)


def _terms(clauses: Sequence[str], context: str, aside: str) -> list[Term]:
    # The less the query says by itself, the more it leans on its context.
    lean = max(_CONTEXT_WEIGHT, 1 - 0.2 * len(terms(" ".join(clauses))))
    found = {term(stem): Term(term(stem), 0.25, False, frozenset()) for stem, _ in _weighted(aside)}
    found |= {
        term(stem): Term(term(stem), weight * lean, weight >= _CUE_WEIGHT, frozenset())
        for stem, weight in _weighted(context)
    }
    for position, clause in enumerate(clauses):
        for stem, weight in _weighted(clause):
            earlier = found.get(term(stem))
            held_by = (earlier.clauses if earlier else frozenset()) | {position}
            weight = max(weight, earlier.weight if earlier else 0)
            found[term(stem)] = Term(term(stem), weight, weight >= _CUE_WEIGHT, held_by)
    return sorted(found.values(), key=lambda each: -each.weight)[:_MOST_TERMS]


def _weighted(text: str) -> Iterator[tuple[str, float]]:
    for position, word in enumerate(words(text)):
        forms = stems(word)
        for stem in forms:
            if is_fragment(stem):
                yield stem, 0.25
            elif position > 0 and word.istitle() and rarity(word) > 0.3:
                yield stem, _NAME_WEIGHT
            else:
                yield stem, 0.25 + 0.75 * rarity(word if len(forms) == 1 else stem)


def _texts(whole: str, clauses: Sequence[str], found: Sequence[Term]) -> list[str]:
    """One cue in a paragraph is lost in the paragraph's vector, so sentences get their own."""
    if len(clauses) < 2:
        return [whole]
    telling = dict.fromkeys(position for each in found for position in sorted(each.clauses))
    own = [clauses[position] for position in list(telling)[:_MOST_CLAUSES]]
    # A long text's vector is too blurred to find what its sentences' miss, and takes as long as all of theirs.
    return own if len(own) > 2 and len(whole) > _BLURRED else [whole, *own]
