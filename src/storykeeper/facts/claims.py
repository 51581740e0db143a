"""What a value claims, as far as its words show: when two say the same, and when one denies the other."""

import re
from functools import lru_cache

from storykeeper.story.language import is_in_latin_letters, language_of
from storykeeper.story.text import fold
from storykeeper.story.words import stems, term_set, words

# Spaces stand in for \b, which Python places inside a Hindi word.
NOT = (
    r"not|no|never|cannot|\w+n't|(?:do|does|is|are|ca|was|did)nt|नहीं|मत|nicht|kein\w*|pas|não|non|nie|не|нет"
)
_NEGATION = re.compile(rf"(?<![^\s,(])(?:{NOT})(?![^\s,.!।)])|不|没|ない|なく")
# These change no claim. A tense or a preposition does.
_IDLE = re.compile(r"do|does|is|are|am|an?|the|any|anymore|longer|now|please|है|हैं|कोई")
_SPELLED_OUT = {"can't": "can", "cannot": "can", "cant": "can", "won't": "will", "has": "have"}


def is_english(text: str) -> bool:
    return is_in_latin_letters(text) and language_of(text) == "en"


def negates(text: str) -> bool:
    """Whether a text has a word of denial."""
    return bool(_NEGATION.search(fold(text).replace("’", "'")))


@lru_cache(maxsize=65_536)
def stance(value: str) -> tuple[tuple[str, ...], bool]:
    """A value's words without its "not", and whether it has one."""
    said = (_SPELLED_OUT.get(word, word.removesuffix("n't")) for word in words(fold(value).replace("’", "'")))
    telling = (word for word in said if not (_IDLE.fullmatch(word) or re.fullmatch(NOT, word)))
    return tuple(stem for word in telling for stem in stems(word) or [word]) or (fold(value),), negates(value)


def same_value(one: str, other: str) -> bool:
    """Whether two values have the same words, and both or neither deny them."""
    return stance(one) == stance(other)


def contradicts(one: str, other: str) -> bool:
    """Whether one value denies the very words of the other."""
    return stance(one)[0] == stance(other)[0] and stance(one)[1] != stance(other)[1]


def states(value: str, part: str) -> bool:
    """Whether a value has these words, perhaps among more: "pale blue" states "blue"."""
    return bool(term_set(part)) and term_set(part) <= term_set(value)
