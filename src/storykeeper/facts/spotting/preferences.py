"""Wishes about how replies are written, as against directions for the next one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from storykeeper.facts import attributes
from storykeeper.facts.spotting import evidence, pronouns
from storykeeper.facts.spotting.language import Language
from storykeeper.facts.spotting.reading import statements
from storykeeper.facts.spotting.remarks import Remark
from storykeeper.facts.spotting.statements import ME, Proposal
from storykeeper.facts.spotting.subjects import Setting, addressed
from storykeeper.story.cast import Member
from storykeeper.story.facts import FactKind, Scope

_ENOUGH = 7
_CRAFT = 3  # the weight of a word that can only be about the writing
_LASTING = (Scope.EVERYWHERE, Scope.CHARACTER, Scope.STORY)


@dataclass(frozen=True)
class Wish:
    sentences: tuple[str, ...]  # the request, after any sentence that it leans on
    remark: Remark

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @cached_property
    def style(self) -> int:
        """How surely it is about the writing."""
        cues = self.remark.language.preferences
        if cues.directs.search(self.text) and not self.lasting:
            return 0
        return _CRAFT if cues.craft.search(self.text) else int(bool(cues.style.search(self.text)))

    @cached_property
    def lasting(self) -> int:
        """How plainly it is meant for more than the next reply."""
        reach = self.remark.reach
        if reach.scope in _LASTING:
            return 1 + reach.named
        return int(bool(self.remark.language.preferences.standing.search(self.text)))

    @cached_property
    def requests(self) -> bool:
        return is_request(self.sentences[-1], self.remark.language)


def wishes(remark: Remark, setting: Setting) -> Iterator[Wish]:
    earlier = Wish(("",), remark)
    for sentence in remark.sentences:
        wish = alone = Wish((sentence,), remark)
        if alone.requests and not alone.style and earlier.style and not earlier.requests:
            wish = Wish((earlier.text, sentence), remark)  # "You use that word a lot. Stop it."
        if _weight(wish, setting) >= _ENOUGH and not _is_a_fact(wish, setting):
            yield wish
        earlier = alone


def _weight(wish: Wish, setting: Setting) -> int:
    """Evidence adds up: the user's own voice, a request, a matter of style, and that it should last."""
    remark, language = wish.remark, wish.remark.language
    cues, scoped = language.preferences, remark.reach.scope in _LASTING
    if not (wish.requests or (wish.style and scoped)):
        return 0
    if cues.one_off.search(wish.text) or cues.content.search(wish.text):
        return 0
    if _is_idle(wish.sentences[-1], language):
        return 0
    joking = not wish.style and remark.has(language.facts.reacts)
    spoken = remark.aside.kind == "bare" and _addresses_a_character(wish.text, setting)
    return remark.voice + 2 * wish.requests + wish.style + wish.lasting - joking - spoken


def _addresses_a_character(text: str, setting: Setting) -> bool:
    return any(setting.member(part.strip(" .!?।")) for part in text.split(","))


def is_request(sentence: str, language: Language) -> bool:
    clauses = language.grammar.clauses(sentence)
    return any(map(language.preferences.requests.search, [*clauses, *map(language.grammar.trimmed, clauses)]))


def _is_idle(sentence: str, language: Language) -> bool:
    """Whether it opens as a question or a musing."""
    opening = next(filter(language.grammar.trimmed, language.grammar.clauses(sentence)), "")
    musing = language.facts.asks.search(opening) or language.facts.unasserted.search(opening)
    return bool(musing) and not is_request(opening, language)


def _is_a_fact(wish: Wish, setting: Setting) -> bool:
    """Whether it is a correction put as an order: "drop the hat, he wears a turban"."""
    return wish.style < _CRAFT and any(
        each.subject != ME and (attributes.is_known(each.attribute) or (each.habitual and not wish.style))
        for each in statements(wish.sentences, wish.remark.language, setting.names)
        if evidence.weight(each, wish.remark, setting) >= evidence.ENOUGH
    )


def preference(wish: str, wording: str, scope: Scope | None, setting: Setting) -> Proposal:
    wish = re.sub(r" ?,[ ,]*", ", ", wish).replace(", .", ".").strip(" ,:")
    name, _, rest = wish.partition(": ")
    value = rest if rest and setting.member(name) in setting.chat.characters else wish
    proposal = Proposal(FactKind.PREFERENCE, "", value, wording, attributes.topic_of(value), scope=scope)
    return addressed(proposal, _whose_replies(wish, wording, scope, setting))


def _whose_replies(wish: str, wording: str, scope: Scope | None, setting: Setting) -> list[Member]:
    """One character, several if "she" could be either, or nobody for a wish about all replies."""
    if named := setting.named_in(re.split("[,:]", wish)[0]) or setting.named_in(wording):
        return named if len(named) == 1 else []
    if pronoun := pronouns.pronoun_in(wish):
        meant = pronouns.meant_by(pronoun, setting, said_before=wording)
        return [] if isinstance(meant, str) else meant
    characters = setting.chat.characters
    return characters if scope == Scope.CHARACTER and len(characters) == 1 else []
