"""Our own format: a chat, the chats that it is a sequel to, and all their memory, in one JSON file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from storykeeper.errors import InvalidInput
from storykeeper.store.chats import MAX_CAST
from storykeeper.story.chats import MAX_NUMBER, ChatRecord
from storykeeper.story.choices import SceneChoice, stated_in
from storykeeper.story.facts import MAX_FACT
from storykeeper.story.message_macros import with_greetings_filled
from storykeeper.story.messages import DIGESTS, MAX_ATTACHMENTS
from storykeeper.story.presence import PresenceMark
from storykeeper.story.ranges import Range
from storykeeper.story.sources import Sources
from storykeeper.story.state import MAX_ENTRY, EntryChoice, StateUpdate, StoredState
from storykeeper.story.summaries import SummaryRecord
from storykeeper.story.text import MAX_TEXT, clean_name
from storykeeper.transfer.formats.documents import parse
from storykeeper.transfer.formats.foreign_memory import ForeignMemory

FORMAT = "storykeeper"
VERSION = 2  # 1 had no state and no `choices`, which it gave on the summaries of scenes


@dataclass(frozen=True, slots=True)
class Story:
    """The chats in a file, each after the one it is a sequel to."""

    chats: Sequence[ChatRecord]
    warnings: Sequence[str] = ()
    is_archive: bool = False
    is_dated: bool = True  # false if its messages' times are only those of the import
    memory: ForeignMemory = field(default_factory=ForeignMemory)  # of the last chat
    choices: Mapping[str, Sequence[SceneChoice]] = field(default_factory=dict)  # by chat
    marks: Mapping[str, Sequence[PresenceMark]] = field(default_factory=dict)  # likewise
    portraits: Mapping[str, bytes] = field(default_factory=dict)  # by character


class _Archive(BaseModel):
    model_config = ConfigDict(
        ser_json_bytes="base64", val_json_bytes="base64", allow_inf_nan=False, str_max_length=MAX_TEXT
    )

    format: str
    version: int
    chats: list[ChatRecord] = Field(min_length=1)
    choices: dict[str, list[SceneChoice]] = {}
    marks: dict[str, list[PresenceMark]] = {}
    portraits: dict[str, bytes] = {}


def write(
    chats: Sequence[ChatRecord],
    choices: dict[str, list[SceneChoice]],
    marks: dict[str, list[PresenceMark]],
    portraits: dict[str, bytes],
) -> str:
    archive = _Archive.model_construct(
        format=FORMAT, version=VERSION, chats=list(chats), choices=choices, marks=marks, portraits=portraits
    )
    return archive.model_dump_json(exclude_defaults=True)


def read(value: dict[str, Any]) -> Story:
    if value.get("version") not in (1, VERSION):
        raise InvalidInput("it was written by a newer Storykeeper. Upgrade to import it.")
    archive = parse(_Archive, value, "the archive")
    earlier: list[str] = []
    for chat in archive.chats:
        choices = archive.choices.setdefault(chat.info.id, list(stated_in(chat.summaries)))
        if problem := _inconsistency(chat, choices, earlier):
            raise InvalidInput(f"the archive is damaged: {problem}.")
        earlier.append(chat.info.id)
    if not all(_is_in_range(mark) for marks in archive.marks.values() for mark in marks):
        raise InvalidInput("the archive is damaged: a mark of who was present is out of range.")
    if archive.version == 1:
        archive.chats = [
            replace(each, messages=with_greetings_filled(each.info, each.messages)) for each in archive.chats
        ]
    return Story(
        archive.chats,
        is_archive=True,
        choices=archive.choices,
        marks=archive.marks,
        portraits=archive.portraits,
    )


def _inconsistency(chat: ChatRecord, choices: Sequence[SceneChoice], earlier: Sequence[str]) -> str | None:
    info, cast = chat.info, {member.id for member in chat.info.members}
    if not all(each.isascii() and each.isalnum() for each in (info.id, info.story_id, *cast)):
        return "an id has characters other than letters and digits"
    if info.id in earlier or info.predecessor_id not in (None, *earlier):
        return "its chats are out of order"
    if len(cast) != len(info.members) or info.user_id not in cast or info.narrator_id not in (None, *cast):
        return "its cast does not add up"
    if len(cast) > MAX_CAST:
        return f"it has more than {MAX_CAST:,} speakers"
    if any(member.name != clean_name(member.name) for member in info.members):
        return "a name is not on one line"
    marks = [info.next_number, info.predecessor_end, info.start_mark, info.window_lifted_at]
    marks += [number for member in info.members for number in (member.knows_from, member.start_mark)]
    marks += [each.number for own in (chat.vectors, chat.facts, chat.breaks, chat.ends) for each in own]
    marks += [
        number
        for span in (*info.scanned, *_ranges(chat.summaries), *(c.span for c in choices))
        for number in span
    ]
    times = [each.at for own in (chat.facts, chat.breaks, chat.ends) for each in own]
    if any(at.tzinfo is None or not 1970 < at.year <= date.today().year + 1 for at in times):
        return "a fact or a scene has no usable time"
    if any(len(fact.value) > MAX_FACT for fact in chat.facts):
        return "a fact is too long"
    if len({each.id for each in chat.summaries}) < len(chat.summaries) or len(
        {end.number for end in chat.ends}
    ) < len(chat.ends):
        return "a summary or a scene is there twice"
    if not all(_is_well_formed(summary, earlier) for summary in chat.summaries):
        return "a summary is out of place"
    if not _is_sound_state(chat.state):
        return "a state entry makes no sense"
    if not all(map(_is_sound, choices)):
        return "a choice about a scene makes no sense"
    if not all(0 <= (end.asked_about or 0) <= DIGESTS for end in chat.ends):
        return "a scene's digest is out of range"
    if not all(0 <= (number or 0) <= MAX_NUMBER for number in marks):
        return "a message number is out of range"
    if any(a >= b for a, b in pairwise([0, *(m.number for m in chat.messages), info.next_number])):
        return "its messages are out of order"
    for message in chat.messages:
        if message.speaker_id not in cast or not 0 <= message.active < len(message.versions):
            return f"message {message.number} has no speaker or no text"
        if message.at.tzinfo is None or not 1 < message.at.year < 9999:
            return f"message {message.number} has no usable time"
        if any(len(version.attachments) > MAX_ATTACHMENTS for version in message.versions):
            return f"message {message.number} has more than {MAX_ATTACHMENTS} attachments"
    return None


def _ranges(summaries: Sequence[SummaryRecord]) -> Iterator[Range]:
    for summary in summaries:
        yield summary.span
        yield from (span for part in summary.parts for span in _named_by(part))
        if authored := summary.authored:
            yield from (span for ranges in (authored.covers, *authored.missed.values()) for span in ranges)
            yield from (point for points in authored.borrowed.values() for point in points)


def _named_by(sources: Sources) -> Iterator[Range]:
    yield from sources.covers + sources.context
    for each in sources.influences:
        yield from (*each.shown, *each.borrowed, (each.back, each.back))


def _is_sound_state(state: StoredState) -> bool:
    generated = [entry for update in state.updates for entry in update.entries]
    entries = [*generated, *(choice.written for choice in state.choices if choice.written)]
    placed: list[StateUpdate | EntryChoice] = [*state.updates, *state.choices]
    numbers = [number for each in placed for span in _named_by(each.sources) for number in span]
    numbers += [*(n for entry in entries for n in entry.cites), *(each.number for each in state.choices)]
    numbers += [entry.offset for entry in entries]
    ids = [[each.id for each in own] for own in (state.updates, state.comparisons, state.choices)]
    return (
        all(each.sources.covers for each in state.updates)
        and all(0 <= number <= MAX_NUMBER for number in (*numbers, *(each.back for each in placed)))
        and all(entry.cites for entry in generated)
        and all(0 < len(entry.text) <= MAX_ENTRY and entry.id.isalnum() for entry in entries)
        and all(choice.written is None or choice.written.id == choice.id for choice in state.choices)
        and all(len(set(own)) == len(own) for own in ids)
    )


def _is_in_range(mark: PresenceMark) -> bool:
    return 0 <= mark.digest <= DIGESTS and all(0 <= each <= MAX_NUMBER for each in (mark.number, *mark.quote))


def _is_sound(choice: SceneChoice) -> bool:
    names_people = choice.kind == "audience" and not choice.lifted
    return choice.first <= choice.last and names_people == (choice.present is not None)


def _is_well_formed(summary: SummaryRecord, earlier: Sequence[str]) -> bool:
    try:
        dated = not summary.rules.of_dates or date.fromisoformat(summary.day).year > 1
    except ValueError:
        return False
    if (summary.rules.of_a_scene and not summary.is_recap) != bool(summary.character) or (
        summary.character and summary.until
    ):
        return False
    return dated and {summary.since, summary.until} <= {None, *earlier} and 0 <= summary.level < 1_000
