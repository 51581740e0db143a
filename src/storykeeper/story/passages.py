"""Cutting a message's story text into pieces that can each be found and quoted."""

import math
import re
from collections.abc import Iterator
from enum import IntFlag
from itertools import filterfalse, pairwise
from typing import NamedTuple

import regex

from storykeeper.story.language import LANGUAGES, language_of
from storykeeper.story.sentences import sentence_spans
from storykeeper.story.text import estimate_tokens
from storykeeper.story.words import name_terms, terms

# A short paragraph, or part of a long one. More would drown a detail, and less is hard to understand alone.
PASSAGE_TOKENS = 60
_LEFT_WHOLE = 90  # tokens in a message
LANGUAGE_SHIFT = 8  # a passage's traits hold its language's place above their own bits
OUTDATED = 128  # the traits of a passage that an earlier release cut, until it is indexed again
_PARAGRAPH_END = re.compile(r"\n\s*\n\s*")
_SPEECH = re.compile(r'["“«„「][^"”»“」\n]*+["”»“」]?|‘[^‘\n]{1,400}?[.,!?]’|^[—–].*', re.MULTILINE)
_ACTION = re.compile(r"(?<!\*)\*[^*\n]++\*(?!\*)|(?<!\w)_[^_\n]++_(?!\w)")
_DETAIL = regex.compile(r"\d|[\p{Ll},] \p{Lu}\p{Ll}")


class Trait(IntFlag):
    """What kind of passage it is, whatever is asked."""

    QUESTION = 1
    SPEECH = 2  # mostly in quotation marks
    ACTION = 4  # mostly in asterisks
    DETAIL = 8  # it has a name or a figure


class Passage(NamedTuple):
    """The characters of a text from `start` up to `end`."""

    start: int
    end: int
    traits: int
    terms: list[int]


def passages(text: str) -> Iterator[Passage]:
    """Cut a text into consecutive passages that cover it, and find each one's traits and terms."""
    language = language_of(text)
    speech, action = (pattern.sub(lambda found: "\0" * len(found[0]), text) for pattern in (_SPEECH, _ACTION))
    for start, end in pairwise([0, *_ends(text)]):
        piece, traits = text[start:end], LANGUAGES.index(language) << LANGUAGE_SHIFT
        for trait, applies in (
            (Trait.QUESTION, "?" in piece or "？" in piece or "؟" in piece),
            (Trait.SPEECH, 2 * speech.count("\0", start, end) > len(piece)),
            (Trait.ACTION, 2 * action.count("\0", start, end) > len(piece)),
            (Trait.DETAIL, _DETAIL.search(piece)),
        ):
            if applies:
                traits |= trait.value
        found = terms(piece)
        if (
            language != "en"
        ):  # as well, since the language of a short message or a short query may be mistaken
            found += filterfalse(set(found).__contains__, terms(piece, language))
        yield Passage(start, end, traits, [*found, *name_terms(piece)])


def _ends(text: str) -> list[int]:
    """Passages end with a paragraph, or where a long one divides evenly. A scrap joins its neighbour."""
    if (tokens := estimate_tokens(text)) <= _LEFT_WHOLE:
        return [len(text)] if text else []
    longest, ends = len(text) * PASSAGE_TOKENS // tokens, [0]
    for first, last in pairwise([0, *(each.end() for each in _PARAGRAPH_END.finditer(text)), len(text)]):
        for end in _divided(text, first, last, longest):
            is_scrap = len(ends) > 1 and min(end - ends[-1], ends[-1] - ends[-2]) < longest // 4
            if is_scrap and end - ends[-2] <= longest * 5 // 4:
                ends.pop()
            ends.append(end)
    return ends[1:]


def _divided(text: str, start: int, end: int, longest: int) -> Iterator[int]:
    """Where the parts of a paragraph end. Only a sentence twice as long as a passage is cut."""
    first = start
    for begins, ends in sentence_spans(text[first:end]) if end - start > longest else ():
        share = (end - start) / math.ceil((end - start) / longest)
        if first + begins > start and first + (begins + ends) / 2 - start > share:
            yield (start := first + begins)
        while first + ends - start > 2 * longest:
            yield (start := text.rfind(" ", start + longest // 2, start + longest) + 1 or start + longest)
    if end > start:
        yield end
