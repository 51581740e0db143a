"""Recognising a plain reply to an open question."""

from storykeeper.facts.questions import DISCARD, EVERY_STORY, KEEP, THIS_STORY, Question
from storykeeper.facts.spotting.asides import asides
from storykeeper.facts.spotting.scopes import reach
from storykeeper.story.facts import Scope
from storykeeper.story.text import fold
from storykeeper.story.words import words

_YES = {"yes", "yeah", "yep", "yup", "sure", "y", "always", "everywhere", "हाँ", "हां", "हमेशा"}
_NO = {"no", "nope", "nah", "n", "here", "नहीं", "यहीं"}
_PADDING = set(
    [
        "please",
        "pls",
        "thanks",
        "it",
        "that",
        "should",
        "hold",
        "keep",
        "make",
        "just",
        "only",
        "this",
        "one",
        "i",
        "mean",
        "meant",
        "is",
        "s",
        "about",
        "ok",
        "okay",
        "जी",
        "में",
        "सिर्फ़",
        "सिर्फ",
        "बस",
    ]
)
_LONGEST = 80


def answer_in(message: str, question: Question, *, just_asked: bool) -> str | None:
    """The choice that a message makes. A bare "yes" or name may be story, so it counts only at once."""
    for aside in asides(message):
        whole = aside.kind == "marked" or (
            aside.written in message.strip() and len(words(aside.text)) == len(words(message))
        )
        if not whole or len(aside.text) > _LONGEST:
            continue
        extent = reach(aside.text)
        left = set(words(fold(extent.rest))) - _PADDING
        if (
            question.kind == "scope"
            and extent.scope in (Scope.EVERYWHERE, Scope.CHARACTER, Scope.STORY)
            and left <= _YES | _NO
        ):
            return THIS_STORY if extent.scope == Scope.STORY else EVERY_STORY
        if not (just_asked or aside.kind == "marked") or not left:
            continue
        yes_or_no = {"scope": (EVERY_STORY, THIS_STORY), "approval": (KEEP, DISCARD)}.get(question.kind)
        if yes_or_no and just_asked and (left <= _YES or left <= _NO):
            return yes_or_no[left <= _NO]
        if len(named := [c for c in question.choices if left <= set(words(fold(c))) and not yes_or_no]) == 1:
            return named[0]
    return None
