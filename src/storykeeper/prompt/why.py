"""Why a reply did not know something: one cause, and what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from storykeeper.prompt.report import Quote, Report
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import Message, memorable_text
from storykeeper.story.ranges import covers
from storykeeper.story.text import fold
from storykeeper.story.visibility import USER, Reader, sees
from storykeeper.story.words import terms

# When several messages say it, the one that got furthest tells the story.
Cause = Literal[
    "sent",
    "over budget",
    "outranked",
    "not indexed yet",
    "disabled",
    "forgotten",
    "absent",
    "hidden",
    "never said",
]

_WORDING: dict[Cause, tuple[str, str]] = {
    "sent": ("{} was sent to the model, which did not use it.", "Swipe, or try a stronger model."),
    "over budget": ("{} was found, but had no room.", "Raise memory_budget, or pin the message."),
    "outranked": (
        "{} did not match that turn well enough.",
        "Mention it in its own words, or pin the message.",
    ),
    "not indexed yet": (
        "{} could be found by its exact words only, as it had no vector yet.",
        "Run prepare.",
    ),
    "disabled": ("{} is outside the live window, and recall was off.", "Turn the recall setting on."),
    "forgotten": (
        "{} was removed from memory, or its scene is disabled.",
        "Rebuild memory, or enable the scene.",
    ),
    "absent": ("{} is in a scene that this character was not in.", "Add them to the scene's audience."),
    "hidden": (
        "{} is hidden from this character, or before they joined.",
        "Unhide it, or change what they know.",
    ),
    "never said": (
        "No message before that reply says this. Discarded swipes and deleted messages do not count.",
        "Try fewer words, or say it in the story.",
    ),
}


@dataclass(frozen=True, slots=True)
class Explanation:
    cause: Cause
    text: str
    remedy: str
    message: Message | None


def explain(phrase: str, story: Sequence[Chronicle], report: Report) -> Explanation:
    """`story` holds the messages before the reply that `report` describes."""
    texts = [(t, message, fold(memorable_text(message))) for t in story for message in t.transcript.messages]
    wanted, wanted_terms = fold(phrase.strip()), set(terms(phrase))
    saying = [each for each in texts if wanted in each[2]] or [
        each for each in texts if wanted_terms and wanted_terms <= set(terms(each[2]))
    ]
    causes: list[tuple[Cause, Message | None]] = [
        (_cause(m, text.find(wanted), t, t is story[-1], report), m) for t, m, text in reversed(saying)
    ]
    causes.append(("never said", None))
    cause, message = min(causes, key=lambda pair: get_args(Cause).index(pair[0]))
    text, remedy = _WORDING[cause]
    return Explanation(cause, text.format(f"Message {message.number}" if message else ""), remedy, message)


def _cause(message: Message, offset: int, chronicle: Chronicle, this_chat: bool, report: Report) -> Cause:
    def among(quotes: Sequence[Quote]) -> bool:
        own = (q for q in quotes if (q.chat, q.number) == (message.chat, message.number))
        return any(offset < 0 or quote.start <= offset < quote.end for quote in own)

    if (this_chat and covers(report.live, message.number)) or among(report.recalled):
        return "sent"
    reader, position = Reader(report.readers), chronicle.transcript.position(message.number)
    if not sees(chronicle.chat, reader, message):
        return "hidden"
    if message.forgotten or not chronicle.remembered_by(USER)[position]:
        return "forgotten"
    if not chronicle.remembered_by(reader)[position]:
        return "absent"
    if report.nothing_recalled == "recall is off":
        return "disabled"
    if among(report.over_budget):
        return "over budget"
    return "not indexed yet" if this_chat and covers(report.unembedded, message.number) else "outranked"
