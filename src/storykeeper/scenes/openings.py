"""The signs, in how a narrated message opens, that it sets a new scene."""

import math
import re
from collections.abc import Sequence
from statistics import median

from storykeeper.scenes.evidence import pause
from storykeeper.scenes.readings import MessageReading
from storykeeper.story.asides import without_sure_asides
from storykeeper.story.words import terms, words

# The log-odds that a scene begins with the message. See benchmarks/fit_scenes.py.
WEIGHTS = {
    "always": -4.6,
    "new_time": 2.7,  # its first sentence has a word of time that those before had not
    "new_words": 1.4,  # in the narration that it opens with
    "echo": -2.1,  # it has the words of the message before
    "longer": 3.3,  # than its writer's usual
    "usual_start": -0.8,  # a recent message began with the same word
    "aside": 2.1,  # the user steps out of character, as they do to ask for a skip
}
ENOUGH = -1.0  # under even, where the most ends are right
_PAUSE = 3  # set by hand, since no labelled story has a real clock
_LATELY = 6  # messages
_QUOTING = 0.4  # of the messages in a story that quotes its speech, where perhaps only the replies do
_BEFORE_SPEECH = re.compile(r"""(?:(?!["“«「]|(?<!\w)['‘]|^—).){0,200}""", re.DOTALL | re.MULTILINE)
_FIRST_ACTION = re.compile(r"[*_]+[^*_]{0,200}")
_SHORT = 40  # characters, below which a difference in length means little


def log_odds(before: Sequence[MessageReading], now: MessageReading) -> float:
    """The log-odds that a message opens a scene. Talk with no narration opens none."""
    if (found := signs(before, now)) is None:
        return -math.inf
    return sum(weight * found[name] for name, weight in WEIGHTS.items()) + _PAUSE * pause(before, now)


def signs(before: Sequence[MessageReading], now: MessageReading) -> dict[str, float] | None:
    """The strength of each sign, or None if the message has no narration."""
    own = [each for each in before if each.message.speaker_id == now.message.speaker_id]
    if not now.wording.opens_with_action and not _quotes_speech([*own[-2:], now], [*before, now]):
        return None
    lately, last = before[-_LATELY:], before[-1]
    usual_length = median(len(each.text) for each in own or [now])
    return {
        "always": 1,
        "new_time": now.wording.time not in {"", *(each.wording.time for each in lately[-3:])},
        "new_words": math.log1p(
            len(set(terms(_opening_narration(now))).difference(*(each.terms for each in lately)))
        ),
        "echo": now.likeness(last),
        "longer": max(-1, min(1, math.log((len(now.text) + _SHORT) / (usual_length + _SHORT)))),
        "usual_start": _first_word(now) in map(_first_word, before),
        "aside": now.message.role == "user" and without_sure_asides(now.message.text) != now.message.text,
    }


def _quotes_speech(own: Sequence[MessageReading], story: Sequence[MessageReading]) -> bool:
    """Plain text is narration only where the writer and the story quote speech. Talk has a quotation now and then."""
    return any(each.wording.quotes for each in own) and sum(
        each.wording.quotes for each in story
    ) > _QUOTING * len(story)


def _opening_narration(reading: MessageReading) -> str:
    """Without quotation marks, what follows an *action* is speech."""
    is_action = reading.wording.opens_with_action and not reading.wording.quotes
    found = (_FIRST_ACTION if is_action else _BEFORE_SPEECH).match(reading.text)
    return found[0] if found else ""


def _first_word(reading: MessageReading) -> list[str]:
    return words(reading.text[:_SHORT].casefold())[:1]
