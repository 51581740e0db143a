"""Whom a spot in a text is about: the name or pronoun that last came before it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import regex

from storykeeper.facts.attributes import COLOURS
from storykeeper.story.rarity import rarity
from storykeeper.story.sentences import open_sentence_start
from storykeeper.story.text import fold
from storykeeper.story.words import any_phrase, terms, words

Gender = Literal["he", "she"]

_MINE = ("i", "my", "me", "myself", "मैं", "मेरा", "मेरी", "मेरे")
_YOURS = ("you", "your", "तुम", "तुम्हारा", "तुम्हारी", "तुम्हारे", "आप", "आपका", "आपकी", "आपके")
_THEIRS: dict[str, Gender | None] = {
    **dict.fromkeys(["he", "his", "him"], "he"),
    **dict.fromkeys(["she", "her"], "she"),
    **dict.fromkeys(["they", "their", "वह", "वो", "उसका", "उसकी", "उसके", "अपना", "अपनी", "अपने"]),
}
_JOINS_CLAUSES = ("and", "but", "as", "when", "while", "then", "that")
_WORD = r"[\p{L}\p{M}]+"
_LAST_WORD = regex.compile(rf"(?r)({_WORD}) $")
_ANOTHER_HAS = regex.compile(
    rf"(?i)(?:\b(?:her|his|my|your|their|(?P<article>the|that|an?))|['’]s) "
    rf"(?:(?!and |s?he |who ){_WORD} ){{1,2}}(?:has|had) (?:{_WORD},? ){{0,2}}$"
)
RELATIVE = (
    r"(?:mother|father|brother|sister|son|daughter|wife|husband|aunt|uncle|cousin|friend|mentor|boss)\b"
)
_A_RELATIVE_IS = regex.compile(
    rf"(?i)(?:\b(?:her|his|my|your|their)|['’]s) (?:{_WORD} )?{RELATIVE}(?:, {_WORD},)? "
    r"(?:is|was|live[sd]) (?:(?:an?|in|from) )?$"
)
_ANOTHER_WITH = regex.compile(rf"\b(?:An?|The) (?:{_WORD} ){{1,2}}with (?:{_WORD},? ){{0,2}}$")
_LOOK_BACK = 600


def gender_in(description: str) -> Gender | None:
    """The pronoun that a description keeps to, if it does."""
    used = [gender for word in words(fold(description)) if (gender := _THEIRS.get(word))]
    return next((gender for gender in set(used) if used.count(gender) * 3 >= len(used) * 2), None)


@dataclass(frozen=True)
class Voices:
    """Who "I", "you" and an unnamed "she" are in one text. Keys are ids, or folded names outside the cast."""

    writer: str | None = None  # a card's character, or a message's speaker
    listener: str | None = None
    third: str | None = None
    describing: bool = False  # the whole text is a description of `third`
    keys: Mapping[str, str] = field(default_factory=dict)  # by folded name
    genders: Mapping[str, Gender | None] = field(default_factory=dict)

    @cached_property
    def _name(self) -> str:
        return any_phrase(self.keys)

    def named_at(self, text: str, position: int) -> str | None:
        """Whose name follows, as it does a title: "Lieutenant Vesna"."""
        found = regex.compile(rf"(?i) ({self._name})").match(text, position)
        return self.keys.get(fold(found[1])) if found else None

    def owner(self, text: str, position: int) -> str | None:
        """The key of whoever a text is about at this position, or None if that is someone unknown."""
        before = text[max(0, position - _LOOK_BACK) : position]
        if self._introduces_another(before):
            return None
        pronoun, addressed, sentence_start = "", None, open_sentence_start(before)
        mentions = list(regex.finditer(rf"(?i)({self._name}|{_WORD})(['’]s\b| क[ाीे] )?", before))
        for mention in reversed(mentions):
            word, is_object = fold(mention[1]), _is_object(before, mention.start())
            near = not pronoun and mention.start() >= sentence_start
            if (key := self.keys.get(word)) is not None:
                if not self._fits(key, pronoun):
                    if addressed:  # "Tom looks at Mira. Her eyes…"
                        return addressed
                elif pronoun and is_object:  # "Mira looks at Anna, her eyes narrowing" is about Mira
                    addressed = addressed or key
                else:
                    return key
            elif near and word in (*_MINE, *_YOURS) and not (word in ("me", "you") and is_object):
                return self.writer if word in _MINE else self.listener
            elif word in _THEIRS:
                pronoun = pronoun or word
            elif (near and mention[2]) or (not is_object and self._is_stranger(mention)):
                return None
        return self.third if self.third and self._fits(self.third, pronoun) else addressed

    def _introduces_another(self, before: str) -> bool:
        """In a description, "the sailor has" and "a woman with" are ways to speak of its own subject."""
        if _A_RELATIVE_IS.search(before):
            return True
        has = _ANOTHER_HAS.search(before)
        return bool(has and not has["article"] if self.describing else has or _ANOTHER_WITH.search(before))

    def _fits(self, key: str, pronoun: str) -> bool:
        return len({_THEIRS.get(pronoun), self.genders.get(key)} - {None}) < 2

    def _is_stranger(self, mention: regex.Match[str]) -> bool:
        """A capital alone proves little, since cards are full of labels and fragments: "Wiry, blue eyes"."""
        word = mention[1]
        acts = r" (?:is|was|has|had)\b" if self.describing else r" (?!(?:in|on|at|by|of|from) )\p{Ll}"
        if not (regex.match(acts, mention.string[mention.end() :]) or (mention[2] and not self.describing)):
            return False
        is_rare = word.istitle() and bool(terms(word)) and rarity(word) > 0.3
        return is_rare and not word.endswith(("ly", "ing", "ed")) and fold(word) not in COLOURS


def _is_object(text: str, start: int) -> bool:
    """Whether a word comes in the middle of a clause, where its subject would not."""
    before = _LAST_WORD.search(text, max(0, start - 20), start)
    return before is not None and fold(before[1]) not in _JOINS_CLAUSES
