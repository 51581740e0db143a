"""Memory that other programs made: SillyTavern's summary, and Marinara's entries and its two exports."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from storykeeper.errors import InvalidInput
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import MAX_SUMMARY
from storykeeper.transfer.formats.chat_lines import Camel, FileText
from storykeeper.transfer.formats.documents import left_out, parse
from storykeeper.transfer.formats.send_dates import send_date

RECALL, ADVANCED = "marinara_memory_recall", "marinara-advanced-memory"

_MOST = 100_000
_UNUSED = {
    "gamePreviousSessionSummaries": "the summaries of a game's earlier sessions",
    "gameStoryArc": "the game master's story arc",
    "gamePlotTwists": "the game master's plot twists",
    "groupScenarioText": "the group's shared scenario",
}
_BoundedText = Annotated[str, Field(max_length=MAX_SUMMARY)]


@dataclass(frozen=True, slots=True)
class ForeignSummary:
    kind: Literal["entry", "recap", "day", "week"]
    text: str
    # Where it belongs, from the surest way of saying so to the least. With none, it covers the whole chat.
    numbers: Range | None = None
    message_ids: Sequence[str] = ()  # what it was written from
    bounds: Sequence[str] = ()  # the ids of its scene's first and last messages, which it need not have seen
    lines: Range | None = None  # counting the other program's messages from 1
    title: str = ""
    date: str = ""  # in the story's own calendar
    day: str = ""  # an ISO date: the day, or the week's Monday
    audience: Sequence[str] | None = None  # the other program's character ids
    enabled: bool = True
    cumulative: bool = False  # it replaces earlier ones of its kind


@dataclass(frozen=True, slots=True)
class Turns:
    """A few messages as "Name: text", with no record of who heard them."""

    text: str
    at: datetime | None


@dataclass(frozen=True, slots=True)
class ForeignMemory:
    summaries: Sequence[ForeignSummary] = ()
    turns: Sequence[Turns] = ()
    warnings: Sequence[str] = ()


class _Chunk(Camel):
    content: FileText
    first_message_at: Any = None


class _Chunks(Camel):
    chunks: list[_Chunk] = Field(max_length=_MOST)


class _Recall(Camel):
    data: _Chunks


class _Record(Camel):
    kind: str = "scene"
    status: str = "closed"
    title: str = ""
    content: _BoundedText = ""
    timeline: str = ""
    message_ids: list[str] = []
    start_message_id: str = ""
    end_message_id: str = ""
    start_index: int = 0
    end_index: int = 0
    audience_character_ids: list[str] = []
    enabled: bool = True
    manual_override: bool = False

    @property
    def scene(self) -> tuple[str | int, ...]:
        """The same in each audience's record of one scene."""
        ends = [self.start_message_id, self.end_message_id] if self.start_message_id else self.message_ids
        return *ends[:1], *ends[-1:], self.start_index, self.end_index


class _Checked(Camel):
    record: _Record
    valid: bool = True


class _Advanced(Camel):
    records: list[_Checked] = Field([], max_length=_MOST)


class _Entry(Camel):
    title: str = ""
    content: _BoundedText = ""
    enabled: bool = True
    message_ids: list[str] = []
    hidden_message_ids: list[str] | None = None
    range_start_index: int = 0
    range_end_index: int = 0


class _ExportMetadata(Camel):
    summary: _BoundedText = ""
    summary_entries: list[_Entry] = Field([], max_length=_MOST)
    hide_summarised_messages: bool = False
    advanced_memory_transfer: list[_Checked] = Field([], max_length=_MOST)

    @field_validator("advanced_memory_transfer", mode="before")
    @classmethod
    def _unwrapped(cls, value: Any) -> Any:
        return value.get("records", []) if isinstance(value, dict) else value


def read(value: dict[str, Any]) -> ForeignMemory:
    if value.get("version") != 1:
        raise InvalidInput("it is a Marinara memory export of a version that Storykeeper does not know.")
    if value.get("type") == RECALL:
        chunks = parse(_Recall, value, "the export").data.chunks
        return ForeignMemory(turns=[Turns(each.content, send_date(each.first_message_at)) for each in chunks])
    return _of_records(parse(_Advanced, value, "the export").records)


def hidden_by_summaries(marinara_metadata: dict[str, Any], hidden: Collection[str]) -> set[str]:
    """Of the ids of hidden messages, return those that were hidden only because a summary stands for them."""
    metadata, summarised = parse(_ExportMetadata, marinara_metadata, "the header"), set[str]()
    for entry in metadata.summary_entries:
        if entry.hidden_message_ids is not None:
            summarised.update(entry.hidden_message_ids)
        elif metadata.hide_summarised_messages:
            # Older entries do not list what they hid, which was all but their last few. A lone one is the user's.
            leading = list(takewhile(lambda each: each in hidden, entry.message_ids))
            summarised.update(leading if len(leading) > 1 else ())
    return summarised.intersection(hidden)


def of_header(marinara_metadata: dict[str, Any]) -> ForeignMemory:
    """Return the summary entries and the Advanced Memory in a chat's header."""
    metadata = parse(_ExportMetadata, marinara_metadata, "the header")
    entries = [
        ForeignSummary(
            "entry",
            each.content,
            message_ids=each.message_ids,
            lines=_lines(each.range_start_index, each.range_end_index),
            title=each.title,
            enabled=each.enabled,
        )
        for each in metadata.summary_entries
        if each.content.strip()
    ]
    # `summary` is the entries joined together, so it counts only where there are none.
    joined = [ForeignSummary("entry", metadata.summary, cumulative=True)] if metadata.summary.strip() else []
    advanced = _of_records(metadata.advanced_memory_transfer)
    unused = left_out({name: marinara_metadata.get(field) for field, name in _UNUSED.items()})
    return ForeignMemory([*(entries or joined), *advanced.summaries], warnings=[*advanced.warnings, *unused])


def _of_records(checked: Sequence[_Checked]) -> ForeignMemory:
    """Excerpts are passed over, since they are only copies of messages."""
    written = [each for each in checked if each.record.content.strip() and each.record.kind != "excerpt"]
    scenes_in_use = {each.record.scene for each in written if _is_recap(each) and each.record.enabled}
    summaries, outdated, unfinished = list[ForeignSummary](), 0, 0
    for each in written:
        record = each.record
        if _is_recap(each) and (record.enabled or record.scene not in scenes_in_use):
            summaries.append(_summary("recap", record, enabled=record.enabled))
        elif record.kind == "continuity" and each.valid:
            summaries.append(_summary("entry", record, enabled=record.enabled))
        elif record.manual_override or _is_recap(each):  # kept for the user to read, and sent to nobody
            summaries.append(_summary("entry", record, enabled=False))
        elif each.valid:
            unfinished += 1
        else:
            outdated += 1
    reasons = {"out of date in Marinara": outdated, "not about a finished scene": unfinished}
    warnings = [f"Memories left out because they are {why}: {n:,}." for why, n in reasons.items() if n]
    return ForeignMemory(summaries, warnings=warnings)


def _is_recap(checked: _Checked) -> bool:
    return checked.valid and checked.record.kind == "scene" and checked.record.status != "open"


def _summary(kind: Literal["entry", "recap"], record: _Record, *, enabled: bool) -> ForeignSummary:
    audience = record.audience_character_ids
    return ForeignSummary(
        kind,
        record.content,
        message_ids=record.message_ids,
        bounds=[each for each in (record.start_message_id, record.end_message_id) if each],
        lines=_lines(record.start_index, record.end_index),
        title=record.title,
        date=record.timeline,
        audience=audience if audience or record.kind == "scene" else None,
        enabled=enabled,
    )


def _lines(first: int, last: int) -> Range | None:
    return (first, last) if 1 <= first <= last else None
