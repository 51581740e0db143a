"""Whether an answer tells of the text that it was to summarise, or of something else."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise

from storykeeper.story.language import language_of
from storykeeper.story.rarity import rarity
from storykeeper.story.words import name_term, name_terms, root, stems, words

# Speech in quotation marks or after a dash, and an action between single asterisks.
_PERFORMED = re.compile(
    r'["“«„「][^"”»“」\n]{1,2000}["”»“」]|(?<!\*)\*[^\s*][^*\n]{0,2000}\*(?!\*)|^[—–][^\n]*', re.MULTILINE
)
_LEAST_WEIGHT = 0.1  # of the commonest words
# Shares of an answer's words, by rarity, that its source has. A full recap has about 0.6, and a terse one 0.3.
_LEAST_SHARED, _ENOUGH_SHARED, _ABOVE_SUSPICION = 0.15, 0.3, 0.5
_SHARED_FOR_A_WORD = 0.007
_SHORTEST_PERFORMANCE = 4  # words. Anything shorter may be a title or a nickname
_MOST_INVENTED = 0.1  # of an answer's characters
_MOST_NEW_NAMES = 1
_RARE_NAME = 0.6


def fault(answer: str, source: str, neutral: str, earlier: str) -> str | None:
    """Return how an answer strays from its source. The words of `earlier` count against it, and `neutral` ones not."""
    language = language_of(source)
    given, context = _weighted(source, language), _weighted(earlier, language)
    prompted = _weighted(neutral, language).keys() - given.keys()
    own = {stem: weight for stem, weight in _weighted(answer, language).items() if stem not in prompted}
    shared = _total(own, given)
    # A few short messages give a summary few words to share.
    share = shared / min(sum(own.values()), sum(given.values())) if shared else 0
    # A few sentences may be all abstraction. A longer account has to name what happened.
    if share < min(max(len(own) * _SHARED_FOR_A_WORD, _LEAST_SHARED), _ENOUGH_SHARED):
        return "wrote something that is not about the story, or not in its language"
    if _invented_performance(answer, source, language) > _MOST_INVENTED * len(answer):
        return "played the story on instead of summarising it"
    if share < _ABOVE_SUSPICION and (
        _total(own, context.keys() - given.keys()) > _total(own, given.keys() - context.keys())
        or len(_new_names(answer, {*given, *context, *prompted}, language)) > _MOST_NEW_NAMES
    ):
        return "wrote of something other than the messages that it was to summarise"
    return None


def _stems(word: str, language: str) -> list[str]:
    return [root(stem) for stem in stems(word, language)]


def _weighted(text: str, language: str) -> dict[str, float]:
    return {
        stem: max(rarity(word, language), _LEAST_WEIGHT)
        for word in dict.fromkeys(words(text))
        for stem in _stems(word, language)
    }


def _total(weights: Mapping[str, float], among: Collection[str]) -> float:
    return sum(weight for stem, weight in weights.items() if stem in among)


def _invented_performance(answer: str, source: str, language: str) -> int:
    """The characters of speech and action that the source lacks. A recap's quotation may be a little loose."""

    def pairs(text: str) -> set[tuple[str, str]]:
        return set(pairwise(stem for word in words(text) for stem in _stems(word, language)))

    performed = [(len(each), pairs(each)) for each in _PERFORMED.findall(answer) if _is_long(each, language)]
    given = pairs(source) if performed else set()
    return sum(length for length, own in performed if 2 * len(own & given) < len(own))


def _is_long(text: str, language: str) -> bool:
    """A run of an unspaced script is one word with about two stems for each character."""
    return sum(max(1, len(stems(word, language)) // 4) for word in words(text)) >= _SHORTEST_PERFORMANCE


def _new_names(answer: str, known: set[str], language: str) -> set[str]:
    names = set(name_terms(answer)) if language != "de" else set()  # which capitalises every noun
    return {
        stem
        for word in words(answer)
        if word[0].isupper() and name_term(word) in names and rarity(word, language) >= _RARE_NAME
        for stem in _stems(word, language)
        if stem not in known
    }
