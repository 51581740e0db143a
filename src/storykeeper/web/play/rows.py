"""A page of the transcript, read and laid out: each message with whatever stands above it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from storykeeper import Fact, Message, NotFound
from storykeeper.web.kit.faces import Face
from storykeeper.web.kit.prose import rendered
from storykeeper.web.kit.words import clipped, counted, day, dotted, moment
from storykeeper.web.play.presence import PresenceNote
from storykeeper.web.play.view import View
from storykeeper.web.play.view_as import Viewer


class Badge(NamedTuple):
    icon: str
    words: str
    tone: str = ""


@dataclass(frozen=True, slots=True)
class MessageRow:
    message: Message
    html: str
    face: Face
    when: str
    marks: tuple[Badge, ...]
    versions: int
    is_last: bool  # in the story
    is_dim: bool
    has_report: bool  # known for the last only


@dataclass(frozen=True, slots=True)
class Divider:
    number: int
    title: str
    scene: int | None = None


@dataclass(frozen=True, slots=True)
class StartMark:
    number: int
    reader: str | None
    words: str


@dataclass(frozen=True, slots=True)
class Gap:
    """Messages that are not shown."""

    number: int
    words: str
    can_unfold: bool


TranscriptRow = MessageRow | Divider | StartMark | Gap | PresenceNote


@dataclass(frozen=True, slots=True)
class TranscriptPage:
    rows: list[TranscriptRow]
    numbers: list[int]
    has_earlier: bool
    has_later: bool
    before: int | None
    viewer: Viewer | None  # whom it was read for


def read_page(view: View, reader: str | None) -> TranscriptPage:
    chat, before, count = view.chat, view.before, view.count
    found = chat.messages(before=before, limit=count + 1, set_aside=True)
    viewer = Viewer.of(chat, reader) if reader else None
    has_later = before is not None and any(m.number >= before for m in chat.messages(limit=1, set_aside=True))
    shown = found[-count:]
    previous = dict(zip((m.number for m in found), [None, *found], strict=False))
    last = None if has_later else next((m for m in reversed(shown) if not m.audience.off_record), None)
    stated = [fact for fact in chat.facts.current() if fact.chat == chat.id and not fact.by_hand]
    versions = chat.version_counts(shown[0].number, shown[-1].number) if shown else {}
    rows: list[TranscriptRow] = []
    notes = {} if viewer else _presence_notes(view, shown)  # a quote may be of something that a viewer missed
    for why_not, run in groupby(shown, lambda message: _why_not_shown(view, viewer, message)):
        messages = list(run)
        for message in messages:
            rows += _above(view, previous[message.number], message)
            if not why_not:
                rows += notes.get(message.number, ())
                rows.append(
                    _message_row(
                        view,
                        viewer,
                        message,
                        stated,
                        versions.get(message.number, 1),
                        is_last=message is last,
                    )
                )
        if why_not:
            words = f"{counted(len(messages), 'message')} {why_not}"
            rows.append(Gap(messages[0].number, words, can_unfold=why_not == "summarised"))
    return TranscriptPage(
        rows, [message.number for message in shown], len(found) > count, has_later, before, viewer
    )


def _presence_notes(view: View, shown: Sequence[Message]) -> dict[int, list[PresenceNote]]:
    """The decisions that bear on a page, by the number of the first message on it that they cover."""
    numbers, notes = [message.number for message in shown], dict[int, list[PresenceNote]]()
    for decision in view.outline.presence:
        if (at := bisect_left(numbers, decision.first)) < len(numbers) and numbers[at] <= decision.last:
            notes.setdefault(numbers[at], []).append(PresenceNote(decision))
    return notes


def _why_not_shown(view: View, viewer: Viewer | None, message: Message) -> str:
    if viewer and viewer.cannot_see(message):
        return f"that {view.basics.names([viewer.id])} cannot see"
    if viewer and viewer.may_have_missed(message):
        return f"that {view.basics.names([viewer.id])} may have missed"
    return "summarised" if message.number in view.outline.collapsed and not view.unfolded else ""


def _above(view: View, previous: Message | None, message: Message) -> Iterator[TranscriptRow]:
    basics, scenes, number = view.basics, view.outline.scenes, message.number
    since = previous.number if previous else 0
    if basics.rules.has_days:
        today = day(message.at.astimezone(basics.settings.zone))
        if previous is None or today != day(previous.at.astimezone(basics.settings.zone)):
            yield Divider(number, today)
    elif scenes and basics.has_scenes:
        place, earlier = (bisect_left(scenes, each, key=lambda scene: scene.last) for each in (number, since))
        if place != earlier or previous is None:
            if place < len(scenes):
                yield Divider(number, dotted(f"Scene {place + 1}", scenes[place].date), scenes[place].number)
            else:
                yield Divider(number, f"Scene {place + 1}")
    if previous and since < view.outline.window_start <= number:
        yield StartMark(number, None, "Sent word for word from here. What came before is recalled as needed.")
    for member in basics.members:
        if member.start_mark and since < member.start_mark <= number:
            yield StartMark(number, member.id, f"Sent to {member.name} word for word from here.")


def _message_row(
    view: View,
    viewer: Viewer | None,
    message: Message,
    stated: Sequence[Fact],
    versions: int,
    *,
    is_last: bool,
) -> MessageRow:
    basics, audience = view.basics, message.audience
    unremembered = viewer is not None and message.number in viewer.unknown
    hearers = (audience.whisper_to or frozenset()) - {message.speaker_id}
    how = " automatically" if message.audience_by == "model" else ""
    reader = basics.names([viewer.id] if viewer else [])
    marks = {
        Badge(
            "visibility_off", f"Hidden{how} from {basics.names(audience.hidden_from)}", "secret"
        ): audience.hidden_from,
        Badge("lock", f"Whispered to {basics.names(hearers)}", "secret"): audience.whisper_to is not None,
        Badge("person_off", f"{reader} will not remember this"): unremembered,
        Badge("link_off", "Set aside by your front end"): audience.set_aside,
        Badge("speaker_notes_off", "Off the record"): audience.off_record and not audience.set_aside,
        Badge("inventory_2", "Archived"): message.archived and not audience.off_record,
        Badge("push_pin", "Pinned"): message.pinned,
        Badge("delete_sweep", "Forgotten"): message.forgotten,
        Badge("pause", "Unfinished"): message.interrupted,
    }
    for fact in stated:
        if fact.number == message.number:
            marks[Badge("bookmark_added", clipped(fact.text, 80), "good")] = True
    return MessageRow(
        message,
        rendered(message.text),
        basics.faces.get(message.speaker_id, Face(message.speaker)),
        moment(message.at, basics.settings.zone),
        tuple(mark for mark, applies in marks.items() if applies),
        versions,
        is_last,
        unremembered or audience.off_record,
        is_last and _has_report(view, message),
    )


def _has_report(view: View, message: Message) -> bool:
    try:
        view.chat.report(message.number)
    except NotFound:
        return False
    return True
