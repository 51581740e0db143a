"""Why a reply did not know something: one cause, and what to do about it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from storykeeper.prompt.report import Quote, Report
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.link import Trouble
from storykeeper.story.messages import Message, memorable_text
from storykeeper.story.ranges import covers
from storykeeper.story.text import fold
from storykeeper.story.visibility import USER, Reader, sees
from storykeeper.story.words import terms
from storykeeper.summaries.catalog import SummaryCatalog

# When several messages say it, the one that got furthest tells the story.
ForgettingCause = Literal[
    "sent",
    "over budget",
    "outranked",
    "not indexed yet",
    "disabled",
    "forgotten",
    "absent",
    "hidden",
    "never said",
    "no memory",
]

_MEMORY_COULD_HAVE_HELPED = ("over budget", "outranked", "not indexed yet")
_WORDING: dict[ForgettingCause, tuple[str, str]] = {
    "sent": ("{} was sent to the model, which did not use it.", "Swipe, or try a stronger model."),
    "over budget": ("{} was found, but had no room.", "Raise memory_budget, or pin its message."),
    "outranked": (
        "{} did not match that turn well enough.",
        "Mention it in its own words, or pin the message.",
    ),
    "not indexed yet": (
        "{} could be found by its exact words only, as it had no vector yet.",
        "Run prepare.",
    ),
    "disabled": (
        "{} is outside the live window, and recall was off.",
        "Turn the recall setting on, with max_scenes above 0.",
    ),
    "forgotten": (
        "{} was removed from memory, or its scene is disabled.",
        "Rebuild memory, or enable the scene.",
    ),
    "absent": ("{} is in a scene that this character was not in.", "Add them to the scene's audience."),
    "hidden": (
        "{} is hidden from this character, off the record, or from before they joined.",
        "Unhide it, or change what they know.",
    ),
    "never said": (
        "No message before that reply says this. Discarded swipes and deleted messages do not count.",
        "Try fewer words, or say it in the story.",
    ),
}


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a reply did not know something."""

    cause: ForgettingCause
    """The one cause, as a short name."""
    text: str
    """The cause, in a sentence."""
    remedy: str
    """What to do about it."""
    message: Message | None
    """The earlier message that says it, if one does."""


_Finding = tuple[ForgettingCause, str, Message | None]  # with what to call the thing that says it


def explain(phrase: str, catalog: SummaryCatalog, report: Report) -> Explanation:
    """Find where a phrase was said, and why a reply missed it. `catalog` holds the story before that reply."""
    wanted, wanted_terms = fold(phrase.strip()), set(terms(phrase))

    def findings(says: Callable[[str], bool]) -> list[_Finding]:
        return [*_in_messages(says, wanted, catalog.story, report), *_in_memory(says, catalog, report)]

    found = (
        findings(lambda text: wanted in fold(text))
        or findings(lambda text: bool(wanted_terms) and wanted_terms <= set(terms(text)))
        or [("never said", "", None)]
    )
    cause, source, message = min(found, key=lambda each: get_args(ForgettingCause).index(each[0]))
    text, remedy = _WORDING[cause]
    return Explanation(cause, text.format(source), remedy, message)


def with_trouble(found: Explanation, trouble: Trouble) -> Explanation:
    """Give the cause that the player was told, where a request through the proxy went without its memory."""
    if trouble.kind == "no names" or (
        trouble.kind == "no room" and found.cause not in _MEMORY_COULD_HAVE_HELPED
    ):
        return found
    cause: ForgettingCause = "over budget" if trouble.kind == "no room" else "no memory"
    return Explanation(cause, trouble.text, trouble.remedy, found.message)


def _in_messages(
    says: Callable[[str], bool], wanted: str, story: Sequence[Chronicle], report: Report
) -> Iterator[_Finding]:
    for chronicle in reversed(story):
        for message in reversed(chronicle.transcript.messages):
            if says(text := memorable_text(message)):
                cause = _cause(message, fold(text).find(wanted), chronicle, chronicle is story[-1], report)
                yield cause, f"Message {message.number}", message


def _in_memory(says: Callable[[str], bool], catalog: SummaryCatalog, report: Report) -> Iterator[_Finding]:
    """The facts that say it, and the summaries that took it to the model."""
    reader = Reader(report.readers)
    for fact in catalog.facts(reader).current:
        if says(fact.text):
            yield "sent" if fact.id in report.facts else "over budget", f"The fact “{fact.text}”", None
    for piece in catalog.standing(reader):
        chat_id, last = catalog.story[piece.end[0]].chat.id, piece.end[1]
        was_sent = any(span.chat == chat_id and span.first <= last <= span.last for span in report.summarised)
        if was_sent and says(piece.part.text):
            yield "sent", "A summary that says this", None


def _cause(
    message: Message, offset: int, chronicle: Chronicle, this_chat: bool, report: Report
) -> ForgettingCause:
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
