"""The languages that are read with no model."""

import re

from storykeeper.facts.spotting.english import ENGLISH
from storykeeper.facts.spotting.hindi import HINDI
from storykeeper.facts.spotting.language import Language

LANGUAGES = (ENGLISH, HINDI)

_DEVANAGARI_WORD = re.compile(r"[\u0900-\u097f]+")


def language_of(text: str) -> Language:
    """One Hindi word in an English sentence is a name. Anything unknown is tried as English."""
    return HINDI if len(_DEVANAGARI_WORD.findall(text)) > 1 else ENGLISH


def is_readable(text: str) -> bool:
    """Whether a text could be in one of these languages, to judge by its letters."""
    return language_of(text) is HINDI or all(letter.isascii() for letter in text if letter.isalpha())
