"""Finding the ends of scenes with no model."""

from collections.abc import Sequence

from storykeeper.story.messages import Message

LOOK_BACK, LOOK_AHEAD = 200, 12  # the most messages before and after an end that bear on it


def likely_ends(messages: Sequence[Message]) -> list[int]:
    """The last message of each scene that has clearly ended, among messages that begin with a scene's first."""
    ends, start = [], 0
    for place in range(1, len(messages)):
        paused = (messages[place].at - messages[place - 1].at).total_seconds() > 6 * 3600
        if paused or place - start >= 80:
            ends.append(messages[place - 1].number)
            start = place
    return ends
