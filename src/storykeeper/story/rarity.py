"""How rare a word is in its language. A young story is too small to tell "obsidian" from "door"."""

import math
from functools import cache, lru_cache

import regex

from storykeeper.story.text import fold

_LANGUAGES = {
    r"\p{Cyrillic}": ("ru",),
    r"\p{Devanagari}": ("hi",),
    r"\p{Arabic}": ("ar", "fa"),
    r"\p{Greek}": ("el",),
    r"\p{Hebrew}": ("he",),
    r"\p{Tamil}": ("ta",),
    r"\p{Bengali}": ("bn",),
    r"[\p{Han}\p{Hiragana}\p{Katakana}]": ("zh", "ja"),
}
_SCRIPTS = [(regex.compile(script), languages) for script, languages in _LANGUAGES.items()]
# Uses in a billion words, as powers of ten: "said" is 6, "river" 5, "lantern" 3.6. The lists stop at 3.
_COMMONEST, _RAREST = 6.0, 3.0


@cache
def _frequencies(language: str) -> dict[str, float]:
    import wordfreq  # slow to import

    return wordfreq.get_frequency_dict(language, "small")


@lru_cache(maxsize=100_000)
def rarity(word: str, language: str = "en") -> float:
    """From 0 for the commonest words to 1 for rare and invented ones. `language` is that of Latin letters."""
    word = fold(word).replace("’", "'").removesuffix("'s")
    languages = next((found for script, found in _SCRIPTS if script.match(word)), (language,))
    frequency = max(_frequencies(each).get(word, 0) for each in languages)
    scale = math.log10(frequency) + 9 if frequency else _RAREST
    return min(1.0, max(0.0, (_COMMONEST - scale) / (_COMMONEST - _RAREST)))
