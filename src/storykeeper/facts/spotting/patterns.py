"""Spotting corrections and preferences with no model."""

from collections.abc import Iterator

from storykeeper.facts.spotting.corrections import corrections
from storykeeper.facts.spotting.preferences import preference, wishes
from storykeeper.facts.spotting.remarks import Remark, RemarkVoice
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import Setting
from storykeeper.story.asides import MAX_READ, asides


def might_correct(text: str) -> bool:
    """A test that needs nothing from the store, and that most narration and all dialogue fail."""
    return any(_remarks(text))


def spot(text: str, setting: Setting) -> list[Proposal]:
    found = (proposal for remark in _remarks(text) for proposal in _proposals(remark, setting, text))
    return list(dict.fromkeys(found))


def _remarks(text: str) -> Iterator[Remark]:
    for remark in map(Remark, asides(text)):
        if remark.voice > RemarkVoice.IN_STORY or remark.has(remark.language.facts.objects):
            yield remark


def _proposals(remark: Remark, setting: Setting, message: str) -> list[Proposal]:
    if remark.has(remark.language.facts.retracts):
        return []
    written, wished = remark.aside.written, list(wishes(remark, setting))
    taken = {sentence for wish in wished for sentence in wish.sentences}
    rest = [sentence for sentence in remark.sentences if sentence not in taken]
    facts = corrections(remark, rest, setting, message[:MAX_READ].partition(written)[0])
    # Beside a wish, "I'm dyslexic" is the real person's reason for it.
    facts = [fact for fact in facts if not wished or fact.wrong or fact.subject_id != setting.chat.user_id]
    # Beside a correction, "stop changing it" only drives the point home.
    texts = [remark.language.grammar.trimmed(wish.text) for wish in wished if wish.style or not facts]
    return [*(preference(text, written, remark.reach.scope, setting) for text in texts), *facts]
