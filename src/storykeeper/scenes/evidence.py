"""Weighing the signs that a scene ends at a gap between two messages."""

from collections.abc import Sequence
from dataclasses import dataclass

from storykeeper.scenes import shifts
from storykeeper.scenes.narration import Transition, wording
from storykeeper.scenes.shifts import SIDE
from storykeeper.scenes.status import change, status
from storykeeper.story.messages import Message
from storykeeper.story.names import name_parts
from storykeeper.story.story_text import shown_text, story_text

_RECENT = 12  # messages before a gap that show how its scene has been going
_ECHO = 4  # a phrase repeated within this many messages is an echo or a habit


@dataclass(frozen=True, slots=True)
class Weights:
    """What each sign adds at its strongest. A total of 1 ends a scene."""

    skip: float = 1.5
    status: float = 1.5
    move: float = 0.55
    new_time: float = 0.5
    new_place: float = 0.5
    pause: float = 1.0
    leaving: float = 0.15
    greeting: float = 0.35  # after a pause
    question: float = -0.25
    called_in: float = -0.2
    speakers: float = 1.1
    topic: float = 1.2


class SceneEndEvidence:
    """Gap n lies before message n, counting from 0.

    Nothing before `start`, the scene's first message, is consulted, so it makes no difference how much of
    the story is read at once.
    """

    def __init__(self, messages: Sequence[Message], weights: Weights) -> None:
        texts = [story_text(message) for message in messages]
        self._messages, self._weights = messages, weights
        self._said = [wording(text) for text in texts]
        self._panels = [status(shown_text(message)) for message in messages]
        self._topics = shifts.Topics(texts)

    def stated(self, start: int, gap: int) -> float:
        """What shows as soon as the message after the gap is written."""
        first, weights = max(start, gap - _RECENT), self._weights
        before, after, message = self._said[gap - 1], self._said[gap], self._messages[gap]
        pause = shifts.of_time(self._messages[first:gap], message)
        return (
            max(self._narrated(first, gap), weights.status * self._panel_change(first, gap))
            + weights.pause * pause
            + (weights.leaving if before.leaves else 0)
            + (weights.greeting if after.greets and pause > 0 else 0)
            + (weights.question if before.awaits_an_answer else 0)
            + (weights.called_in if self._is_called_in(first, gap) else 0)
        )

    def shift(self, start: int, gap: int, horizon: int) -> float:
        """What shows in the messages that follow, up to the horizon."""
        before, after = self._messages[max(start, gap - _RECENT) : gap], self._messages[gap:horizon]
        topic = self._topics.shift(max(start, gap - SIDE), gap, gap + min(SIDE, len(after)))
        # New speakers bring new words, so the two are one sign.
        return max(self._weights.speakers * shifts.of_speakers(before, after), self._weights.topic * topic)

    def _narrated(self, first: int, gap: int) -> float:
        weights, now, recent = self._weights, self._said[gap], self._said[first:gap]
        turns = [
            turn
            for place in (gap - 1, gap)
            if (turn := self._turn(first, place)) and place + turn.late == gap
        ]
        total = max((weights.skip if turn.clear else weights.move for turn in turns), default=0.0)
        # Plain text is narration only in a story that quotes its speech.
        if (now.time or now.setting) and (
            now.opens_with_action or any(each.quotes for each in (now, *recent[-3:]))
        ):
            new_time = now.time not in {"", *(each.time for each in recent)}
            new_place = bool(now.setting.difference(*(each.places for each in recent)))
            total += (weights.new_time if new_time else 0) + (weights.new_place if new_place else 0)
        return total

    def _turn(self, first: int, place: int) -> Transition | None:
        turn = self._said[place].turn
        recent = (each.turn.phrase for each in self._said[max(first, place - _ECHO) : place] if each.turn)
        return turn if turn and turn.phrase not in recent else None

    def _is_called_in(self, first: int, gap: int) -> bool:
        """A line such as "Here comes Kaito" brings him into the scene."""
        message = self._messages[gap]
        return (
            message.role == "character"
            and name_parts(message.speaker)[0] in self._said[gap - 1].ending
            and all(other.speaker_id != message.speaker_id for other in self._messages[first:gap][-SIDE:])
        )

    def _panel_change(self, first: int, gap: int) -> float:
        panel = self._panels[gap]
        last = panel and next(filter(None, reversed(self._panels[first:gap])), None)
        return change(last, panel) if last and panel else 0
