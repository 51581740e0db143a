"""Why a reply did not know something: one cause, and what to do about it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from typing import Literal, get_args

import regex

from storykeeper.prompt import withholding
from storykeeper.prompt.report import Quote, Report
from storykeeper.state.catalog import StateCatalog
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.link import Trouble
from storykeeper.story.messages import Message, Version
from storykeeper.story.ranges import covers
from storykeeper.story.sentences import sentences
from storykeeper.story.story_text import shown_text, story_text
from storykeeper.story.text import fold
from storykeeper.story.visibility import Reader
from storykeeper.story.words import terms, whole_phrase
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
_QUESTION = re.compile(r"[?？؟]\W*$")
_NO_STORY_TEXT = "{} has this only in a status panel or an aside, which memory leaves out."
_WORDING: dict[ForgettingCause, tuple[str, str]] = {
    "sent": ("{} was sent to the model, which did not use it.", "Swipe, or try a stronger model."),
    "over budget": ("{} was found, but had no room.", "Raise memory_budget, or pin its message."),
    "outranked": (
        "{} did not match that turn well enough.",
        "Mention it in its own words, or pin the message.",
    ),
    "not indexed yet": (
        "{} could be found by its exact words only, as it was not yet indexed by meaning.",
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
        "No message before that turn says this. Questions, discarded swipes and deleted messages do not count.",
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


@dataclass(frozen=True, slots=True)
class PastReply:
    """A reply, or a preview of one, and the story before it."""

    catalog: SummaryCatalog
    state: StateCatalog
    report: Report
    instructions: Sequence[str]
    """What it was sent apart from the turns: cards, the persona, lore, notes and memory."""
    is_exact: bool
    """Whether those are from the request itself. A summary may have been sent only in part."""
    earlier_wordings: Mapping[int, Version]
    """By number, what the messages said at the time, where that has changed since."""


Says = Callable[[str], bool]


def explain(phrase: str, reply: PastReply) -> Explanation:
    """Find where a phrase was said, and why a reply missed it."""
    wanted, wanted_terms = fold(phrase.strip()), set(terms(phrase))
    whole = regex.compile(whole_phrase(wanted))
    tests: list[Says] = [
        lambda text: wanted in (folded := fold(text)) and bool(whole.search(folded)),
        lambda text: bool(wanted_terms) and wanted_terms <= set(terms(text)),
    ]
    for is_source in (True, False):
        for says in tests:
            found = list(_in_messages(says, reply, sources=is_source))
            found += _elsewhere(says, reply) if is_source else []
            if found:
                return min(found, key=lambda each: get_args(ForgettingCause).index(each.cause))
    transcript = reply.catalog.story[-1].transcript
    for message in map(transcript.message, reply.earlier_wordings):
        if any(says(message.text) for says in tests):
            text = f"Message {message.number} did not say this until after that reply."
            return Explanation("never said", text, "Swipe, so that the reply is written again.", message)
    return _because("never said", "")


def with_trouble(found: Explanation, trouble: Trouble) -> Explanation:
    """Give the cause that the player was told, where a request through the proxy went without its memory."""
    if trouble.kind == "no names" or (
        trouble.kind == "no room" and found.cause not in _MEMORY_COULD_HAVE_HELPED
    ):
        return found
    cause: ForgettingCause = "over budget" if trouble.kind == "no room" else "no memory"
    return Explanation(cause, trouble.text, trouble.remedy, found.message)


def _because(cause: ForgettingCause, source: str, message: Message | None = None) -> Explanation:
    text, remedy = _WORDING[cause]
    return Explanation(cause, text.format(source), remedy, message)


def _in_messages(says: Says, reply: PastReply, *, sources: bool) -> Iterator[Explanation]:
    """The messages that state it, newest first.

    With `sources`, those that may be where it comes from. Otherwise the answers to earlier questions
    about it, which may only repeat the question's words. The turn that the reply answered is neither.
    """
    story = reply.catalog.story
    for chronicle in reversed(story):
        is_this_chat, found = chronicle is story[-1], []
        messages = list(chronicle.transcript.messages)
        turn = list(takewhile(lambda each: each.role == "user", dropwhile(_is_a_reply, reversed(messages))))
        in_the_turn = {
            each.number for each in turn if is_this_chat and covers(reply.report.live, each.number)
        }
        was_asked = False
        for message in messages:
            if is_this_chat and (then := reply.earlier_wordings.get(message.number)):
                message = replace(message, text=then.text, attachments=then.attachments)
            text = shown_text(message)
            is_said = says(text)
            is_stated = is_said and (message.role != "user" or says(_without_questions(text)))
            if message.role == "user":
                was_asked = is_said and not is_stated
            if is_stated and sources != was_asked and message.number not in in_the_turn:
                found.append(_about(message, says, chronicle, is_this_chat, reply.report))
        yield from reversed(found)


def _without_questions(text: str) -> str:
    return " ".join(each for each in sentences(text) if not _QUESTION.search(each))


def _is_a_reply(message: Message) -> bool:
    return message.role != "user"


def _elsewhere(says: Says, reply: PastReply) -> Iterator[Explanation]:
    """The facts and state entries that say it, and the summaries and instructions that took it to the model."""
    catalog, report, reader = reply.catalog, reply.report, Reader(reply.report.readers)
    for fact in catalog.facts(reader).current:
        if says(fact.text) and (
            fact.id in report.facts or any("facts had no room" in each for each in report.fallbacks)
        ):
            yield _because("sent" if fact.id in report.facts else "over budget", f"The fact “{fact.text}”")
    beliefs = reply.state.beliefs(reader)
    for placed in (each for each in (*beliefs.current, *beliefs.replaced) if says(each.entry.text)):
        source = f"The state entry “{placed.entry.text}”"
        if placed.id in report.state:
            yield _because("sent", source)
        elif placed not in beliefs.replaced:
            yield Explanation(
                "over budget", f"{source} had no room.", "Pin it, or raise memory_budget.", None
            )
    for piece in catalog.standing(reader):
        chat_id, last = catalog.story[piece.end[0]].chat.id, piece.end[1]
        was_sent = any(span.chat == chat_id and span.first <= last <= span.last for span in report.summarised)
        if was_sent and says(piece.part.text) and (not reply.is_exact or any(map(says, reply.instructions))):
            yield _because("sent", "A summary that says this")
    if any(map(says, reply.instructions)):
        yield _because("sent", "A card, note or summary that says this")


def _about(
    message: Message, says: Says, chronicle: Chronicle, is_this_chat: bool, report: Report
) -> Explanation:
    text, number = story_text(message), message.number
    source = (
        f"Message {number}"
        if is_this_chat
        else f"Message {number} of the earlier chat “{chronicle.chat.title}”"
    )

    def is_among(quotes: Sequence[Quote]) -> bool:
        own = sorted((q.start, q.end) for q in quotes if (q.chat, q.number) == (message.chat, number))
        return says("".join(text[start:end] for start, end in own))

    if (is_this_chat and covers(report.live, number)) or is_among(report.recalled):
        return _because("sent", source, message)
    if withheld := withholding.cause_at(
        report.withheld if is_this_chat else None, chronicle, Reader(report.readers), number
    ):
        if withheld == "absent" and (
            reason := withholding.absence(chronicle, Reader(report.readers), number)
        ):
            text = f"{source} is hidden from this character, {reason}"
            return Explanation("absent", text, "Say that they were there for it.", message)
        return _because(withheld, source, message)
    if not says(text):
        return Explanation(
            "never said", _NO_STORY_TEXT.format(source), "Say it in the story, or use /remember.", message
        )
    if report.nothing_recalled == "recall is off":
        return _because("disabled", source, message)
    if is_among(report.over_budget):
        return _because("over budget", source, message)
    is_waiting = is_this_chat and covers(report.unembedded, number)
    return _because("not indexed yet" if is_waiting else "outranked", source, message)
