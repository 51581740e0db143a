"""How far the user's wording says a correction reaches."""

import re
from dataclasses import dataclass

from storykeeper.story.facts import Scope

_STORY = r"(?:stor(?:y|ies)|aus?|rps?|role-?plays?|chats?|universes?|timelines?|campaigns?|threads?|worlds?|settings?|versions?|continuity|conversations?|playthroughs?|scenarios?|games?|plot|verse)"
_SCENE = r"(?:scene|bit|part|moment|evening|night)"
_ARC = r"(?:arc|chapter|storyline|quest|act|episode)"
_ONLY, _ONLY_AFTER = r"(?:(?:just|only) )?", r"(?: (?:only|alone|specifically))?"
_HERE = rf"{_ONLY}(?:in|for|during|throughout|within|to|of) (?:just |only |the rest of )?(?:this|our|the current|the rest of the) (?:\w+ ){{0,2}}?"
_HINDI_STORY = r"(?:कहानी|कहानियों|कहानियाँ|चैट्स|चैट|रोलप्ले|स्टोरी|दुनिया|au)"
_HINDI_ONLY, _HINDI_IN = r"(?:(?:सिर्फ़|सिर्फ|बस|केवल) )?", r"(?: (?:में|के लिए|पर|तक|भर))?(?: ही)?"

# The first that matches decides. "Not just this one" must be read before "this one".
_WORDINGS = [
    (
        Scope.EVERYWHERE,
        rf"\bnot (?:just|only) (?:in |for )?(?:this (?:one|{_STORY})|here)\b"
        rf"|\b(?:(?:in|for|across|with|to|on) )?(?:every|all|any|each)(?: of)?(?: (?:my|our|the|your|his|her|single|future|other))*"
        rf" (?:{_STORY}|characters?|bots?)\b(?: (?:we|i) (?:do|play|have|write|start)\b)?"
        rf"|\b(?:no matter (?:what|which|the)|whatever|whichever|regardless of(?: the| which| what)?) (?:the )?(?:{_STORY}|character)\b"
        r"(?: (?:we(?:'?re| are) (?:in|doing|playing)|we (?:do|play)|it is|this is))?"
        r"|\b(?:everywhere|globally|across the board|(?:as a )?(?:general|global) rule)\b"
        rf"|(?:हर|सभी|सारी|सारे|सब|किसी भी|चाहे कोई भी|कोई भी) (?:{_HINDI_STORY}|किरदारों|किरदार|जगह){_HINDI_IN}(?: हो)?",
    ),
    (
        Scope.SCENE,
        rf"\b{_HERE}{_SCENE}\b{_ONLY_AFTER}|\b{_ONLY}this scene\b{_ONLY_AFTER}|\buntil (?:the end of )?(?:this|the) scene(?: ends| is over)?"
        rf"|\b(?:(?:just|only) )?for (?:tonight|today|now|the (?:moment|evening|night))\b{_ONLY_AFTER}"
        r"|\b(?:just|only) (?:tonight|today)\b|\b(?:tonight|today) only\b|\bscene[- ]only\b"
        rf"|{_HINDI_ONLY}(?:इस|इसी) (?:सीन|दृश्य){_HINDI_IN}|{_HINDI_ONLY}(?:आज रात|आज|अभी) के लिए",
    ),
    (
        Scope.ARC,
        rf"\b{_HERE}{_ARC}\b{_ONLY_AFTER}|\b(?:for|during) the (?:\w+ ){{1,3}}?arc\b{_ONLY_AFTER}|\b{_ONLY}this arc\b{_ONLY_AFTER}"
        rf"|\buntil (?:the end of )?(?:this|the) (?:\w+ )?arc(?: ends| is over)?|{_HINDI_ONLY}(?:इस|इसी) (?:\S+ )?(?:आर्क|अध्याय){_HINDI_IN}",
    ),
    (
        Scope.STORY,
        rf"\b{_HERE}{_STORY}\b{_ONLY_AFTER}|\b(?:just|only) (?:in |for )?this (?:one|{_STORY})\b|\bthis (?:one|{_STORY}) only\b"
        rf"|\b(?:in|for) this one\b{_ONLY_AFTER}|{_HINDI_ONLY}(?:इस|इसी|हमारी) (?:वाली )?{_HINDI_STORY}{_HINDI_IN}",
    ),
    (
        Scope.CHARACTER,
        r"\b(?:permanently|for good|forever|(?:on|in|to) (?:his|her|their|the|my) profile)\b|हमेशा के लिए",
    ),
]
_PATTERNS = [(scope, re.compile(wording, re.IGNORECASE)) for scope, wording in _WORDINGS]
_ONWARD = re.compile(
    r"\b(?:from (?:now|here|this point) on(?:wards?| out)?|going forward|moving forward|henceforth|starting now|from now)\b"
    r"|अब से|आगे से|आज से",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Reach:
    scope: Scope | None
    onward: bool  # "from now on": a change, not a fix
    rest: str  # the text without these words


def reach(text: str) -> Reach:
    text, onward = _ONWARD.subn(",", text)
    scopes = []
    for scope, pattern in _PATTERNS:
        text, count = pattern.subn(",", text)
        scopes += [scope] * count
    return Reach(scopes[0] if scopes else Scope.CHARACTER if onward else None, bool(onward), text)
