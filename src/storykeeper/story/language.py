"""Which language a text is in, as far as finding its words goes."""

import re
from collections import Counter
from functools import cache

import regex

from storykeeper.story.rarity import rarity
from storykeeper.story.words import STOP_WORDS, words

# Those written in Latin letters that have both a stemmer and a list of frequencies. Any other script says
# for itself which stemmer it takes. The index stores a language by its place here, so only add to the end.
LANGUAGES = (
    *("en", "ca", "cs", "da", "de", "es", "fi", "fr", "hu", "id"),
    *("it", "lt", "nb", "nl", "pl", "pt", "ro", "sv", "tr"),
)
_ONLY_ENGLISH = frozenset(word for word in STOP_WORDS if word.isascii() and len(word) > 2) - {
    "was",
    "will",
    "her",
}
_LATIN = regex.compile(r"\p{Latin}")
_ACCENTED = re.compile(r"[à-öø-ɏ]")
_READ = 400  # characters
_COMMON_WORDS, _USUAL_LETTER = (
    2_000,
    4,
)  # of each language, and in how many of those words a letter of its own is


def language_of(text: str) -> str:
    """The language of a text's Latin letters. In doubt, and for any other script, it is English."""
    own = [word.lower() for word in words(text[:_READ]) if _LATIN.match(word)]
    if 8 * sum(word in _ONLY_ENGLISH for word in own) >= len(own):
        return "en"
    if 5 * sum(rarity(word) < 1 for word in own) >= 4 * len(own):  # so that English seldom loads the others
        return "en"
    accented = set(_ACCENTED.findall("".join(own)))

    def fit(language: str) -> float:
        common, letters = _profile(language)
        return sum(common.get(word, 0) for word in own) + len(accented & letters) - len(accented - letters)

    best = max(LANGUAGES, key=fit)
    return best if fit(best) >= max(fit("en") + 1, 1.5) else "en"


def is_in_latin_letters(text: str) -> bool:
    """Whether at least half of a text is."""
    letters = "" if text.isascii() else "".join(filter(str.isalpha, text[:_READ]))
    return 2 * len(_LATIN.findall(letters)) >= len(letters)


@cache
def _profile(language: str) -> tuple[dict[str, float], frozenset[str]]:
    """A language's commonest words, the very commonest counting double, and its accented letters."""
    import wordfreq  # slow to import

    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[language])  # which it would keep whole
    common = [word for band in bands for word in band][:_COMMON_WORDS]
    letters = Counter(letter for word in common for letter in set(_ACCENTED.findall(word)))
    weights = {word: 2 - place / _COMMON_WORDS for place, word in enumerate(common)}
    return weights, frozenset(letter for letter, count in letters.items() if count >= _USUAL_LETTER)
