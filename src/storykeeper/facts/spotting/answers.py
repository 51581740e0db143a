"""Recognising a plain reply to an open question."""

from storykeeper.facts.questions import DISCARD, EVERY_STORY, KEEP, KEEP_BOTH, REPLACE, THIS_STORY, Question
from storykeeper.facts.spotting.scopes import reach
from storykeeper.story.asides import Aside, asides
from storykeeper.story.facts import Scope
from storykeeper.story.text import fold
from storykeeper.story.words import words

_YES, _NO = {"yes", "yeah", "yep", "y", "always", "everywhere", "हाँ", "हां"}, {"no", "nope", "nah", "n", "नहीं"}
_PADDING = {"please", "pls", "thanks", "it", "that", "them", "just", "only", "i", "mean", "meant", "ok", "जी"}
_TYPED_TO_US = ("yes", "no", "y", "n", "हाँ", "हां", "नहीं")  # a character says "No." or "Always."

_LONGEST = 80
_BY_SCOPE = {Scope.EVERYWHERE: EVERY_STORY, Scope.CHARACTER: EVERY_STORY, Scope.STORY: THIS_STORY}
_YES_OR_NO = {
    "scope": (EVERY_STORY, THIS_STORY),
    "approval": (KEEP, DISCARD),
    "remark": (KEEP, DISCARD),
    "replaces": (REPLACE, KEEP_BOTH),
}


def choice_in(answer: str, question: Question) -> str | None:
    """The choice that is given to a question by its id. "Yes" and "no" will do where they make sense."""
    by_word = dict(zip(("yes", "no"), _YES_OR_NO.get(question.kind, ()), strict=False))
    return (by_word | {fold(each): each for each in question.choices}).get(fold(answer.strip()))


def answer_in(message: str, question: Question, *, just_asked: bool) -> str | None:
    """The choice that a message makes. A bare "yes" or name may be story, so it counts only at once."""
    replies = (aside for aside in asides(message) if aside.alone and len(aside.text) <= _LONGEST)
    return next(filter(None, (_choice(reply, question, just_asked) for reply in replies)), None)


def _choice(reply: Aside, question: Question, just_asked: bool) -> str | None:
    extent, is_marked = reach(reply.text), reply.kind != "bare"
    said = set(words(fold(extent.rest))) - _PADDING
    if question.kind == "scope" and extent.named and extent.scope in _BY_SCOPE and said <= _YES | _NO:
        return _BY_SCOPE[extent.scope]
    if not said or not (just_asked or is_marked):
        return None
    if question.kind in _YES_OR_NO:
        yes, no = _YES_OR_NO[question.kind]
        if said <= _YES or said <= _NO:
            is_meant = just_asked and (is_marked or reply.text in _TYPED_TO_US)
            return (yes if said <= _YES else no) if is_meant else None
        whole = {yes: yes, no: no, "this one": THIS_STORY, "both": KEEP_BOTH}.items()
        fits = (choice for wording, choice in whole if said == set(wording.split()) and choice in (yes, no))
        return next(fits, None) if just_asked or yes != KEEP else None
    named = [choice for choice in question.choices if said <= set(words(fold(choice)))]
    return named[0] if len(named) == 1 else None
