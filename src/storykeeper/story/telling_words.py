"""The words of a text that a writer would hardly have used by chance."""

from storykeeper.story.language import language_of
from storykeeper.story.rarity import rarity
from storykeeper.story.words import is_fragment, is_unspaced, name_term, name_terms, stems, term, words

_TELLING = 1 / 3  # the rarity of "river". "Sister" and "silver" are rarer, and "told" and "house" are not


def telling_stems(text: str) -> set[str]:
    """Return the stems of a text's names and of its less common words."""
    language, names = language_of(text), set(name_terms(text))
    return {
        stem
        for word in set(words(text))
        for stem in stems(word)
        if not is_fragment(stem)
        if (word.istitle() and name_term(word) in names)
        or rarity(stem if is_unspaced(stem) else word, language) >= _TELLING
    }


def telling_terms(text: str) -> set[int]:
    """Return the same as search terms."""
    return set(map(term, telling_stems(text)))
