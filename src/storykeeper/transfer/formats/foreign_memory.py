"""Memory that other programs made: SillyTavern's summary, and Marinara's entries and its two exports."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from storykeeper.errors import InvalidInput
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import MAX_SUMMARY
from storykeeper.transfer.formats.chat_lines import Camel, FileText
from storykeeper.transfer.formats.documents import parse
from storykeeper.transfer.formats.send_dates import send_date

RECALL, ADVANCED = "marinara_memory_recall", "marinara-advanced-memory"

_MOST = 100_000
_BoundedText = Annotated[str, Field(max_length=MAX_SUMMARY)]


@dataclass(frozen=True, slots=True)
class ForeignSummary:
    kind: Literal["entry", "recap"]
    text: str
    # Where it belongs, from the surest way of saying so to the least. With none, it covers the whole chat.
    numbers: Range | None = None
    message_ids: Sequence[str] = ()
    lines: Range | None = None  # counting the other program's messages from 1
    title: str = ""
    date: str = ""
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
    start_index: int = 0
    end_index: int = 0
    audience_character_ids: list[str] = []
    enabled: bool = True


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
    range_start_index: int = 0
    range_end_index: int = 0


class _ExportMetadata(Camel):
    summary: _BoundedText = ""
    summary_entries: list[_Entry] = Field([], max_length=_MOST)
    advanced_memory_transfer: _Advanced = _Advanced()


def read(value: dict[str, Any]) -> ForeignMemory:
    if value.get("version") != 1:
        raise InvalidInput("it is a Marinara memory export of a version that Storykeeper does not know.")
    if value.get("type") == RECALL:
        chunks = parse(_Recall, value, "the export").data.chunks
        return ForeignMemory(turns=[Turns(each.content, send_date(each.first_message_at)) for each in chunks])
    return ForeignMemory(_of_records(parse(_Advanced, value, "the export")))


def of_header(marinara_metadata: dict[str, Any]) -> list[ForeignSummary]:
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
    return [*(entries or joined), *_of_records(metadata.advanced_memory_transfer)]


def _of_records(export: _Advanced) -> list[ForeignSummary]:
    """Excerpts are copies of messages, and other kinds are about a scene that is still open."""
    records = (each.record for each in export.records if each.valid and each.record.enabled)
    return [
        ForeignSummary(
            "recap" if each.kind == "scene" else "entry",
            each.content,
            message_ids=each.message_ids,
            lines=_lines(each.start_index, each.end_index),
            title=each.title,
            date=each.timeline,
            audience=each.audience_character_ids
            if each.kind == "scene"
            else each.audience_character_ids or None,
        )
        for each in records
        if each.content.strip()
        and (each.kind == "continuity" or (each.kind == "scene" and each.status != "open"))
    ]


def _lines(first: int, last: int) -> Range | None:
    return (first, last) if 1 <= first <= last else None
