"""Recognising a plain reply to an open question."""

from storykeeper.facts.questions import DISCARD, EVERY_STORY, KEEP, THIS_STORY, Question
from storykeeper.facts.spotting.languages import LANGUAGES
from storykeeper.facts.spotting.scopes import reach
from storykeeper.story.asides import Aside, asides
from storykeeper.story.facts import Scope
from storykeeper.story.text import fold
from storykeeper.story.words import words

_YES = {word for language in LANGUAGES for word in language.answers.yes.split()}
_NO = {word for language in LANGUAGES for word in language.answers.no.split()}
_PADDING = {word for language in LANGUAGES for word in language.answers.padding.split()}

_LONGEST = 80
_BY_SCOPE = {Scope.EVERYWHERE: EVERY_STORY, Scope.CHARACTER: EVERY_STORY, Scope.STORY: THIS_STORY}
_YES_OR_NO = {"scope": (EVERY_STORY, THIS_STORY), "approval": (KEEP, DISCARD)}


def answer_in(message: str, question: Question, *, just_asked: bool) -> str | None:
    """The choice that a message makes. A bare "yes" or name may be story, so it counts only at once."""
    replies = (aside for aside in asides(message) if aside.alone and len(aside.text) <= _LONGEST)
    return next(filter(None, (_choice(reply, question, just_asked) for reply in replies)), None)


def _choice(reply: Aside, question: Question, just_asked: bool) -> str | None:
    extent = reach(reply.text)
    said = set(words(fold(extent.rest))) - _PADDING
    if question.kind == "scope" and extent.scope in _BY_SCOPE and said <= _YES | _NO:
        return _BY_SCOPE[extent.scope]
    if not said:
        return None
    if question.kind in _YES_OR_NO:
        yes, no = _YES_OR_NO[question.kind]
        if just_asked and (said <= _YES or said <= _NO):
            return yes if said <= _YES else no
        return None
    named = [choice for choice in question.choices if said <= set(words(fold(choice)))]
    return named[0] if len(named) == 1 and (just_asked or reply.kind == "marked") else None
