"""What a summary's writer may read beside the story: status panels for their place and time, and asides."""

from collections.abc import Sequence

from storykeeper.story.asides import asides, without_sure_asides
from storykeeper.story.messages import Message
from storykeeper.story.story_text import shown_prose, story_text
from storykeeper.story.words import words

_LONGEST = 240  # characters of one panel or aside
_MOST_ASIDES = 4


def panels_of(messages: Sequence[Message]) -> list[str]:
    """Return the first and the last status panel, which tell when and where some messages begin and end."""
    replies = [each for each in messages if each.role != "user"]
    ends = (next(filter(None, map(_panel, order)), "") for order in (replies, replies[::-1]))
    return list(filter(None, dict.fromkeys(ends)))


def asides_of(messages: Sequence[Message]) -> list[str]:
    """Return the player's last few out-of-character remarks."""
    found = [
        aside.text[:_LONGEST]
        for message in messages
        if message.role == "user" and (story := story_text(message)) != message.text.strip()
        for aside in asides(message.text)
        if aside.kind == "marked" and aside.written not in story
    ]
    return found[-_MOST_ASIDES:]


def _panel(message: Message) -> str:
    if (story := story_text(message)) == message.text.strip():
        return ""
    lines = map(str.strip, without_sure_asides(shown_prose(message.text, message.role)).splitlines())
    return " / ".join(line for line in lines if words(line) and line not in story)[:_LONGEST]
