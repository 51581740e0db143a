"""What is being asked: weighted terms, texts to embed, and any speakers and dates named."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from storykeeper.recall.corpus import Corpus
from storykeeper.recall.dates import AFTERMATH, Period, counted_back, on_the_calendar, undated
from storykeeper.story.language import is_in_latin_letters, language_of
from storykeeper.story.messages import Message
from storykeeper.story.names import short_names
from storykeeper.story.rarity import rarity
from storykeeper.story.sentences import sentences
from storykeeper.story.story_text import shown_text, story_text
from storykeeper.story.text import fold
from storykeeper.story.visibility import Reader
from storykeeper.story.words import (
    any_phrase,
    is_fragment,
    is_unspaced,
    name_term,
    name_terms,
    stems,
    term,
    terms,
    whole_phrase,
    words,
)

MAX_QUERY = 6_000  # characters; a longer turn is read from its end
MOST_MESSAGES = 6
_MOST_TERMS, _FEW_TERMS = 48, 2
_MOST_CLAUSES, _SAYS_LITTLE = 8, 3  # the second in terms
_CONTEXT_MESSAGES, _CONTEXT_CHARACTERS, _CONTEXT_WEIGHT = 2, 500, 0.35
_COMMON = 0.7  # the rarity under which a name is a word too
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
    texts: Sequence[str]  # to embed: its most distinctive sentences
    is_english: bool
    speakers: Sequence[str]
    periods: Sequence[Period]
    means_its_date: bool  # unlike the "last night" of "I slept badly last night"


class Asked(NamedTuple):
    """What a search is for."""

    text: str
    earlier: str = ""
    """What the user said before that, which others have answered and the reader has not."""
    context: str = ""
    """What came just before both. It counts if the text points back."""


def of_turn(seen: Sequence[Message], reader: Reader) -> Asked:
    """What the user has said since the reader last spoke, and what came just before it."""
    seen = [message for message in seen if not message.forgotten]
    spoke = max((i for i, m in enumerate(seen) if reader.voices(m)), default=None)
    said = [i for i, m in enumerate(seen) if m.role == "user" and (spoke is None or i > spoke)]
    chosen = said[-1 if spoke is None else -MOST_MESSAGES :] or range(len(seen))[-1:]
    if not chosen:
        return Asked("")
    # A player may ask about the past in an aside.
    texts = [shown_text(seen[i]) if seen[i].role == "user" else story_text(seen[i]) for i in chosen]
    answered = max(
        (count for count, (one, other) in enumerate(pairwise(chosen), 1) if other > one + 1), default=0
    )
    if len(terms(" ".join(texts[answered:]))) <= _SAYS_LITTLE:  # such as "And you, Kaito?"
        answered = 0
    before = seen[max(0, chosen[answered] - _CONTEXT_MESSAGES) : chosen[answered]]
    return Asked("\n".join(texts[answered:]), "\n".join(texts[:answered]), "\n".join(map(story_text, before)))


def parse(asked: Asked, corpus: Corpus) -> Query:
    """Work out what a turn asks for."""
    text, context = asked.text[-MAX_QUERY:], asked.context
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
    # A short turn's language is hard to tell, and it is most likely the story's.
    language = own if (own := language_of(text)) != "en" else corpus.language
    dateless, weighted = undated(plain), partial(_weighted, corpus, language)
    only_dated = (
        dateless != plain
        and len(sentences(plain)) == 1
        and all(weight < _PLAIN_WEIGHT for _, weight in weighted(dateless))
    )
    # Messages seldom spell out their own date, so its words may match but are not missed.
    aside = plain if dates else ""
    plain = dateless if dates and terms(dateless) else plain
    clauses = sentences(plain)
    context = _without(empty_names, context)
    found = _terms(weighted, clauses, _without(empty_names, asked.earlier[-MAX_QUERY:]), context, aside)
    whole = f"{context}\n{plain}" if context and len(terms(plain)) <= _FEW_TERMS else plain
    return Query(
        found,
        [whole] if whole != plain else _texts(clauses, found),
        corpus.language == "en" and is_in_latin_letters(text),
        # To address the reader is not to ask what they have said.
        [each for each, names in named.items() if not _is_addressed(names, text)],
        [*dates, *counted_back(text, now)],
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


def _is_addressed(names: Sequence[str], text: str) -> bool:
    return bool(
        regex.search(rf"{any_phrase(names)}\s*[,!]|,\s*{any_phrase(names)}\s*[.?!]", text, regex.IGNORECASE)
    )


def _without(names: Sequence[str], text: str) -> str:
    if not names:
        return text
    return regex.sub(rf"{any_phrase(names)}(?:['’]s\b)? ?", "", text, flags=regex.IGNORECASE)


def _terms(
    weighted: Callable[[str], Iterator[tuple[int, float]]],
    clauses: Sequence[str],
    earlier: str,
    context: str,
    aside: str,
) -> list[Term]:
    # The less the query says by itself, the more it leans on its context. One that says much takes only names.
    lean = 1 - 0.15 * len(terms(" ".join(clauses)))
    borrowed = (
        list(weighted(context))
        if lean > _CONTEXT_WEIGHT
        else [(each, _NAME_WEIGHT) for each in name_terms(context)]
    )
    lean = max(lean, _CONTEXT_WEIGHT)
    found = {each: Term(each, 0.25, False, frozenset()) for each, _ in weighted(aside)}
    found |= {
        each: Term(each, weight * lean, weight >= _CUE_WEIGHT, frozenset()) for each, weight in borrowed
    }
    found |= {
        each: Term(each, weight * _CONTEXT_WEIGHT, True, frozenset())
        for each, weight in weighted(earlier)
        if weight >= _CUE_WEIGHT
    }
    for position, clause in enumerate(clauses):
        for each, weight in weighted(clause):
            known = found.get(each)
            held_by = (known.clauses if known else frozenset()) | {position}
            weight = max(weight, known.weight if known else 0)
            found[each] = Term(each, weight, weight >= _CUE_WEIGHT, held_by)
    return sorted(found.values(), key=lambda each: -each.weight)[:_MOST_TERMS]


def _weighted(corpus: Corpus, language: str, text: str) -> Iterator[tuple[int, float]]:
    """Each term of a text, with how much it says."""
    inside = set(name_terms(text))
    for word in words(text):
        forms, rare = stems(word, language), rarity(word, language)
        is_a_name = word.istitle() and name_term(word) in inside
        if word.istitle() and rare < _COMMON and (forms or is_a_name) and corpus.has(name_term(word)):
            yield name_term(word), _NAME_WEIGHT if is_a_name else _CUE_WEIGHT
        if language != "en" and not any(corpus.has(term(each)) for each in forms):
            forms = stems(word)
        for stem in forms:
            if is_fragment(stem):
                yield term(stem), 0.25
            elif is_a_name:
                yield term(stem), _NAME_WEIGHT
            else:
                yield term(stem), 0.25 + 0.75 * (rarity(stem) if is_unspaced(stem) else rare)


def _texts(clauses: Sequence[str], found: Sequence[Term]) -> list[str]:
    """One cue in a paragraph is lost in the paragraph's vector, so each sentence gets its own."""
    telling = dict.fromkeys(position for each in found for position in sorted(each.clauses))
    return [clauses[position] for position in list(telling)[:_MOST_CLAUSES]] or [" ".join(clauses)]
