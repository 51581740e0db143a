"""Wishes about how replies are written, as against directions for the next one."""

import re

from storykeeper.facts import attributes
from storykeeper.facts.spotting import pronouns
from storykeeper.facts.spotting.language import Language
from storykeeper.facts.spotting.reading import statements
from storykeeper.facts.spotting.remarks import Remark
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import Setting, addressed
from storykeeper.story.cast import Member
from storykeeper.story.facts import FactKind, Scope

_ENOUGH = 7
_LASTING = (Scope.EVERYWHERE, Scope.CHARACTER, Scope.STORY)


def is_preference(sentence: str, remark: Remark, setting: Setting) -> bool:
    """Evidence adds up: the user's own voice, a request, a matter of style, and that it should last."""
    language, cues = remark.language, remark.language.preferences
    style = 3 if cues.craft.search(sentence) else 1 if cues.style.search(sentence) else 0
    request = is_request(sentence, language)
    if not request and not (style and remark.reach.scope in _LASTING):
        return False
    if cues.one_off.search(sentence) or _is_idle(sentence, language):
        return False
    if not cues.craft.search(sentence) and _states_a_fact(sentence, language, setting):
        return False  # "stop making her blonde, her hair is black"
    lasting = remark.reach.scope in _LASTING or bool(cues.standing.search(sentence))
    return remark.voice + 2 * request + style + lasting + remark.reach.named >= _ENOUGH


def is_request(sentence: str, language: Language) -> bool:
    grammar = language.grammar
    return any(language.preferences.requests.search(grammar.trimmed(c)) for c in grammar.clauses(sentence))


def _is_idle(sentence: str, language: Language) -> bool:
    """Whether it opens as a question, a musing or praise, and asks for nothing until later if at all."""
    opening = next(filter(language.grammar.trimmed, language.grammar.clauses(sentence)), "")
    musing = language.facts.asks.search(opening) or language.facts.unasserted.search(opening)
    return bool(musing) and not is_request(opening, language)


def _states_a_fact(sentence: str, language: Language, setting: Setting) -> bool:
    stated = statements([sentence], language, setting.names)
    return any(each.subject and attributes.is_known(each.attribute) for each in stated)


def preference(wish: str, wording: str, scope: Scope | None, setting: Setting) -> Proposal:
    wish = re.sub(r" ?,[ ,]*", ", ", wish).replace(", .", ".").strip(" ,:")
    proposal = Proposal(FactKind.PREFERENCE, "", wish, wording, attributes.topic_of(wish), scope=scope)
    return addressed(proposal, _whose_replies(wish, wording, scope, setting))


def _whose_replies(wish: str, wording: str, scope: Scope | None, setting: Setting) -> list[Member]:
    """One character, several if "she" could be either, or nobody for a wish about all replies."""
    if named := setting.named_in(wish) or setting.named_in(wording):
        return named if len(named) == 1 else []
    if pronoun := pronouns.pronoun_in(wish):
        meant = pronouns.meant_by(pronoun, setting, said_before=wording)
        return [] if isinstance(meant, str) else meant
    characters = setting.chat.characters
    return characters if scope == Scope.CHARACTER and len(characters) == 1 else []
