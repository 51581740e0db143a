"""Messages and summaries as the lines that a request quotes."""

import re
from dataclasses import dataclass

from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import Message
from storykeeper.story.story_text import story_text
from storykeeper.summaries.catalog import Piece

# [music: battle], [choices: ["Fight", "Flee"]], [party-turn]. A lone word, such as [closed], may be prose.
_COMMAND_TAG = re.compile(
    r"\[[a-z]+(?:[_-][a-z]+)*:(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\[[a-z]+(?:[_-][a-z]+)+\]"
)
_MACRO = re.compile(r"\{\{[^{}]*\}\}")


@dataclass(frozen=True, slots=True)
class TranscriptLine:
    speaker: str  # empty for a summary's own prose
    text: str

    def __str__(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


def macros(text: str) -> set[str]:
    return set(_MACRO.findall(text))


def line_of(message: Message, chronicle: Chronicle) -> TranscriptLine:
    text = story_text(message)
    from_the_game_master = chronicle.chat.has_game_master and message.role != "user"
    return TranscriptLine(message.speaker, _COMMAND_TAG.sub("", text) if from_the_game_master else text)


def is_quoted(piece: Piece) -> bool:
    return piece.part.model is None and piece.placed.record.authored is None


def lines_of(piece: Piece) -> list[TranscriptLine]:
    """A part's text, with the speaker of each quoted line. A day's opens with its date, for the week's sake."""
    lines = []
    for text in filter(None, map(str.strip, piece.part.text.splitlines())):
        speaker, labelled, said = text.removeprefix("- ").partition(": ")
        lines.append(
            TranscriptLine(speaker, said) if labelled and is_quoted(piece) else TranscriptLine("", text)
        )
    record = piece.placed.record
    return [TranscriptLine("", f"[{record.day}]"), *lines] if record.day and not record.level else lines
