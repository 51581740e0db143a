"""How far the user's wording says a correction reaches."""

import re
from dataclasses import dataclass
from functools import lru_cache

from storykeeper.facts.spotting.cues import cue
from storykeeper.story.facts import Scope

_STORY = "(stor(y|ies)|chats?|aus?|rps?|role-?plays?|campaigns?|universes?|timelines?|कहानी|कहानियों|चैट)"
_ONLY = "((but )?(just|only) |सिर्फ़ |बस )?"
_IN = "(in|for|during|to|across)"
_IN_HINDI = "( (में|के लिए))?"


def _within(stretch: str) -> str:
    return (
        f"{_ONLY}{_IN} (the rest of )?this {stretch}(?! of | to )( only)?, (just|only) this {stretch},"
        f" this {stretch} only, until (this|the) {stretch} ends, {_ONLY}इस {stretch}{_IN_HINDI}"
    )


_REFUSED = cue(f"not {_IN} (every|all) {_STORY}")
_ONWARD = cue(r"from (now|here) on(wards?| out)?, going forwards?, अब से, आगे से")
# They are read in this order, each taking its words away, so that "not just this story" is not "this story".
_NAMED = {
    Scope.EVERYWHERE: cue(f"""
        not (just|only) ({_IN} )?this ({_STORY}|one),
        (applies )?({_IN} )?(this and )?(every|all|any)( of)?( (my|our|other))? {_STORY},
        (whatever|whichever)( the)? {_STORY}( we'?re in)?, (हर|सभी|किसी भी) {_STORY}{_IN_HINDI}
    """),
    Scope.SCENE: cue(_within("(scene|सीन|दृश्य)")),
    Scope.ARC: cue(_within("(arc|chapter|आर्क)")),
    Scope.STORY: cue(_within(_STORY)),
}
_FOR_A_WHILE = cue(f"{_ONLY}for (tonight|today|now|a (while|bit))( only)?, (just|only) for the \\w+$, फ़िलहाल")


@dataclass(frozen=True, slots=True)
class Reach:
    scope: Scope | None
    named: bool  # it speaks of a story, arc or scene, which only the user would
    onward: bool  # "from now on": a change, not a fix
    rest: str  # the text without these words


@lru_cache(maxsize=16)  # a new message is asked this several times over
def reach(text: str) -> Reach:
    """Of several scopes the narrowest is taken, so that nothing spreads further than was meant."""
    text, onward = _ONWARD.subn("", _REFUSED.sub("", text))
    named = []
    for scope, wording in _NAMED.items():
        text, count = wording.subn("", text)
        if count:
            named.append(scope)
    text, passing = _FOR_A_WHILE.subn("", text)
    if onward or named or passing:
        text = (
            re.sub(r" ?,[ ,]*", ", ", " ".join(text.split()))
            .replace(", .", ".")
            .replace(" .", ".")
            .strip(" ,:")
        )
    unnamed = Scope.SCENE if passing else Scope.CHARACTER if onward else None
    return Reach(
        max(named, key=lambda each: each.narrowness, default=unnamed), bool(named), bool(onward), text
    )
