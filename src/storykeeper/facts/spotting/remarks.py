"""An aside made ready for reading: its language, scope and sentences, and how surely it is the user's."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from storykeeper.facts.spotting.language import Cue, Language
from storykeeper.facts.spotting.languages import language_of
from storykeeper.facts.spotting.scopes import Reach, reach
from storykeeper.story.asides import Aside
from storykeeper.story.sentences import sentences

_LONGEST_SENTENCE = 400
_LONGEST_OUTBURST = 200
_LONGEST_UNMARKED = 300  # in a longer paragraph, one telling phrase is likely chance


class RemarkVoice(IntEnum):
    """How surely the user is speaking as themselves. The value is its weight as evidence."""

    IN_STORY = 0
    UNMARKED = 2  # a short message with no narration in it, or narration with a sign of the user
    LIKELY = 3
    CERTAIN = 4


def sentences_of(text: str) -> list[str]:
    return [sentence for sentence in sentences(text) if len(sentence) <= _LONGEST_SENTENCE]


@dataclass(frozen=True)
class Remark:
    aside: Aside

    @cached_property
    def language(self) -> Language:
        return language_of(self.aside.text)

    @cached_property
    def text(self) -> str:
        return self.language.grammar.respelled(self.aside.text)

    @cached_property
    def reach(self) -> Reach:
        return reach(self.text)

    @cached_property
    def sentences(self) -> list[str]:
        """Without the words that gave the scope."""
        return sentences_of(self.reach.rest)

    def has(self, cue: Cue) -> bool:
        return cue.search(self.text) is not None

    @cached_property
    def voice(self) -> RemarkVoice:
        aside, cues = self.aside, self.language.facts
        if aside.kind == "marked" or (aside.kind == "bracketed" and aside.alone):
            return RemarkVoice.CERTAIN
        about_the_writing = self.reach.named or self.has(cues.about_the_writing)
        gives_itself_away = about_the_writing or self.reach.onward or self.has(cues.chatty)
        if aside.kind == "bracketed":
            return RemarkVoice.CERTAIN if gives_itself_away else RemarkVoice.LIKELY
        if not gives_itself_away:
            return (
                RemarkVoice.UNMARKED
                if self._is_an_outburst() and not self.has(cues.narrates)
                else RemarkVoice.IN_STORY
            )
        if self.has(cues.narrates) or len(self.text) > _LONGEST_UNMARKED:
            return RemarkVoice.UNMARKED
        return RemarkVoice.CERTAIN if about_the_writing else RemarkVoice.LIKELY

    def _is_an_outburst(self) -> bool:
        """Whether it is all of a message, and too brief to be a turn in the story."""
        if not self.aside.alone or len(self.text) > _LONGEST_OUTBURST:
            return False
        return len(self.sentences) <= 2 or self.has(self.language.facts.objects)
