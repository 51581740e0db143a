"""Spotting corrections and preferences with no model."""

from collections.abc import Iterator

from storykeeper.facts.spotting.asides import MAX_READ, asides
from storykeeper.facts.spotting.corrections import corrections
from storykeeper.facts.spotting.preferences import is_preference, preference
from storykeeper.facts.spotting.remarks import Remark, Voice
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import Setting


def might_correct(text: str) -> bool:
    """A test that needs nothing from the store, and that most narration and all dialogue fail."""
    return any(_remarks(text))


def spot(text: str, setting: Setting) -> list[Proposal]:
    found = (proposal for remark in _remarks(text) for proposal in _proposals(remark, setting, text))
    return list(dict.fromkeys(found))


def _remarks(text: str) -> Iterator[Remark]:
    for remark in map(Remark, asides(text)):
        if remark.voice > Voice.IN_STORY or remark.has(remark.language.facts.objects):
            yield remark


def _proposals(remark: Remark, setting: Setting, message: str) -> Iterator[Proposal]:
    written, trimmed = remark.aside.written, remark.language.grammar.trimmed
    wishes = [sentence for sentence in remark.sentences if is_preference(sentence, remark, setting)]
    for wish in wishes:
        yield preference(trimmed(wish), written, remark.reach.scope, setting)
    rest = [sentence for sentence in remark.sentences if sentence not in wishes]
    yield from corrections(remark, rest, setting, message[:MAX_READ].partition(written)[0])
