"""Who missed which messages, as the user is shown it and changes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from storykeeper.errors import InvalidInput
from storykeeper.store import choices, messages
from storykeeper.store.database import Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.choices import SceneChoice, overruled
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.presence import MarkKind, MissedStretch
from storykeeper.story.ranges import Range, without
from storykeeper.story.story_text import shown_text

PresenceCause = Literal["away", "asleep", "out of earshot", "not yet there", "there"]
_CAUSES: dict[MarkKind, PresenceCause] = {
    "away": "away",
    "asleep": "asleep",
    "out of earshot": "out of earshot",
    "arrives": "not yet there",
}


@dataclass(frozen=True, slots=True)
class PresenceDecision:
    """That a character missed some messages in a row, or by the user's word did not."""

    character: str
    """The character's name."""
    first: int
    """The number of the first message."""
    last: int
    """The number of the last, so far."""
    cause: PresenceCause
    """Why they missed the messages, or "there" if you said that they did not."""
    decided_by: Literal["helper", "wording", "user"]
    """Whose word it is. The wording of an exit or an entrance needs no model."""
    quote: str = ""
    """The words that show it. Empty if you decided, or if their message has changed since."""
    source: int | None = None
    """The number of the message that has those words."""
    ongoing: bool = False
    """Whether they are still away, and so will miss the next message too."""
    provisional: bool = False
    """Whether it only stands until the scene check has read its message, or read it again."""


def decisions(chronicle: Chronicle) -> list[PresenceDecision]:
    """List the decisions in force, in the order of their messages."""
    if not (chronicle.chat.tracks_presence and chronicle.transcript.messages):
        return []
    found = (each for member in chronicle.chat.players for each in _of_member(chronicle, member))
    return sorted(found, key=lambda each: each.first)


def _of_member(chronicle: Chronicle, member: Member) -> Iterator[PresenceDecision]:
    transcript, chosen = chronicle.transcript, chronicle.layout.presence_choices
    heard, missed = chosen.get(("heard", member.id), []), chosen.get(("missed", member.id), [])
    yield from (PresenceDecision(member.name, *span, "there", "user") for span in heard)
    yield from (PresenceDecision(member.name, *span, "away", "user") for span in missed)
    if not (absences := chronicle.absences(member.id)):
        return
    away, unread = ~chronicle.present(member.id), set(chronicle.summaries.provisional)
    for absence in absences:
        for first, last in without((absence.first, absence.last), [*heard, *missed]):
            span = transcript.span(first, last)
            if numbers := transcript.numbers[span][away[span]].tolist():
                mark, is_ongoing = absence.mark, last >= chronicle.chat.next_number
                yield PresenceDecision(
                    member.name,
                    numbers[0],
                    numbers[-1],
                    _CAUSES[mark.kind],
                    mark.by,
                    "" if absence.in_doubt else _quote(chronicle, absence),
                    mark.number,
                    is_ongoing,
                    mark in unread or (absence.in_doubt and not transcript.message(mark.number).forgotten),
                )


def _quote(chronicle: Chronicle, absence: MissedStretch) -> str:
    text = shown_text(chronicle.transcript.message(absence.mark.number))
    return " ".join(text[slice(*absence.mark.quote)].replace("*", "").split())


def decide(db: Db, chat: ChatInfo, name: str, span: Range, present: bool | None) -> None:
    """Store the user's word on whether a character was there for some messages, or with None take it back."""
    member, (first, last) = chat.member(name), span
    if not chat.tracks_presence or member not in chat.players:
        raise InvalidInput(f"{member.name} misses nothing here. Only a character in a group can.")
    if not 1 <= first <= last < chat.next_number:
        raise InvalidInput("Give a range of this chat's message numbers, the lower one first.")
    is_back = bool(present) and last >= (messages.newest_number(db, chat.id) or 0)
    new = [
        SceneChoice("heard", first, last, member.id, lifted=present is not True),
        SceneChoice("missed", first, last, member.id, lifted=present is not False),
    ]
    if is_back or not present:
        new.append(SceneChoice("back", last if is_back else first, last, member.id, lifted=not is_back))
    choices.replace_all(db, chat.id, overruled(choices.load(db, chat.id), new))
