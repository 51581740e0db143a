"""Whom a spot in a text is about: the name or pronoun that last came before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import implied_by
from storykeeper.facts.spotting.subjects import is_name
from storykeeper.story.facts import NOTE
from storykeeper.story.text import fold
from storykeeper.story.words import whole_phrase

_MINE = frozenset("i my me myself मैं मेरा मेरी मेरे".split())  # noqa: SIM905
_YOURS = frozenset("you your तुम तुम्हारा तुम्हारी तुम्हारे आप आपका आपकी आपके".split())  # noqa: SIM905
_THEIRS = frozenset("he she his her him their they वह वो उसका उसकी उसके अपना अपनी अपने".split())  # noqa: SIM905
_WORD = r"[\p{L}\p{M}]+"
_LOOK_BACK = 600


@dataclass(frozen=True)
class Voices:
    """Who "I", "you" and an unnamed "she" are in one text. Keys are ids, or folded names for things."""

    names: Mapping[str, Sequence[str]]
    writer: str | None  # a card's character, or a message's speaker
    listener: str | None
    third: str | None

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {fold(name): key for key, names in self.names.items() for name in names}

    @cached_property
    def _mention(self) -> regex.Pattern[str]:
        known = [whole_phrase(name) for name in sorted(self._keys, key=len, reverse=True)]
        return regex.compile(rf"(?i)({'|'.join([*known, _WORD])})(['’]s\b| क[ाीे] )?")

    def owner(self, text: str, position: int) -> str | None:
        """Nobody, if it is about someone outside the cast."""
        mentions = list(self._mention.finditer(text, max(0, position - _LOOK_BACK), position))
        pronoun = False
        for mention in reversed(mentions):
            word, possessive = fold(mention[1]), bool(mention[2])
            near = not pronoun and not regex.search(r"[.!?।\n]", text[mention.end() : position])
            if word in self._keys:
                # "Mira looks at Tom, her eyes narrowing" is about Mira.
                if pronoun and _is_object(text, mention.start()):
                    continue
                return self._keys[word]
            if (
                near
                and word in _MINE | _YOURS
                and not (word in ("me", "you") and _is_object(text, mention.start()))
            ):
                return self.writer if word in _MINE else self.listener
            if word in _THEIRS:
                pronoun = True
            elif (near and possessive) or (
                _is_stranger(mention[1]) and not _is_object(text, mention.start())
            ):
                return None
        return self.third


def _is_object(text: str, start: int) -> bool:
    """Whether a word comes in the middle of a clause, where its subject would not."""
    before = regex.search(r"([\p{L}\p{M}]+) $", text[max(0, start - 20) : start])
    return before is not None and fold(before[1]) not in ("and", "but", "as", "when", "while", "then", "that")


def _is_stranger(word: str) -> bool:
    return is_name(word) and implied_by(word) == NOTE and fold(word) not in vocabulary.COLOURS
