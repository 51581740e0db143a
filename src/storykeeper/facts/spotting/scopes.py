"""How far the user's wording says a correction reaches."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from storykeeper.facts.spotting.language import Cue
from storykeeper.facts.spotting.languages import LANGUAGES
from storykeeper.story.facts import Scope

_CUES = [language.scopes for language in LANGUAGES]  # all of them, since people mix languages


@dataclass(frozen=True, slots=True)
class Reach:
    scope: Scope | None
    named: bool  # it speaks of a story, arc or scene, which only the user would
    onward: bool  # "from now on": a change, not a fix
    rest: str  # the text with a comma in place of these words


@lru_cache(maxsize=16)  # a new message is asked this several times over
def reach(text: str) -> Reach:
    """Of several scopes the narrowest is taken, so that nothing spreads further than was meant."""
    onward = any(cues.onward.search(text) for cues in _CUES)
    for cues in _CUES:
        text = cues.refused.sub(",", cues.onward.sub(",", text))
    named, text = _taken_from(text, (cues.named for cues in _CUES))
    implied, text = _taken_from(text, (cues.implied for cues in _CUES))
    unworded = Scope.CHARACTER if onward else None
    scope = max(named or implied, key=lambda each: each.narrowness, default=unworded)
    return Reach(scope, bool(named), onward, text)


def _taken_from(text: str, wordings: Iterable[Mapping[Scope, Cue]]) -> tuple[list[Scope], str]:
    found = []
    for scope, cue in (item for each in wordings for item in each.items()):
        text, count = cue.subn(",", text)
        if count:
            found.append(scope)
    return found, text
