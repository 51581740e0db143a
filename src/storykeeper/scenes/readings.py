"""One message as the model-free scene detector reads it."""

import math
from dataclasses import dataclass

from storykeeper.scenes.narration import Wording, wording
from storykeeper.scenes.status import StatusPanel, status
from storykeeper.story.messages import Message
from storykeeper.story.story_text import shown_text, story_text
from storykeeper.story.words import terms


@dataclass(frozen=True, slots=True)
class MessageReading:
    """What is worked out once for each message."""

    message: Message
    text: str  # its story text
    terms: frozenset[int]
    wording: Wording
    panel: StatusPanel | None

    def likeness(self, other: "MessageReading") -> float:
        """From 0 to 1, how far two messages use the same words. Very short ones count for less."""
        return len(self.terms & other.terms) / math.sqrt((len(self.terms) + 3) * (len(other.terms) + 3))


def read(message: Message) -> MessageReading:
    """Find a message's story text, terms, wording and status panel."""
    text = story_text(message)
    return MessageReading(message, text, frozenset(terms(text)), wording(text), status(shown_text(message)))
