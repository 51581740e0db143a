"""A Marinara conversation's day and week summaries, which name dates and no messages."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any, Literal

from pydantic import Field, ValidationError

from storykeeper.story.chats import MessageRecord
from storykeeper.story.days import day_of
from storykeeper.story.ranges import Range
from storykeeper.story.settings import Settings
from storykeeper.story.summaries import MAX_SUMMARY
from storykeeper.transfer.formats.chat_lines import Camel
from storykeeper.transfer.formats.documents import parse
from storykeeper.transfer.formats.foreign_memory import ForeignSummary

_MOST_DATES = 10_000
# The later of two names for a setting wins.
_CALENDAR = {
    "dayRolloverHour": "rollover_hour",
    "promptTimeZone": "time_zone",
    "conversationTimeZone": "time_zone",
}


class _DatedSummary(Camel):
    summary: str = Field("", max_length=MAX_SUMMARY)
    key_details: list[str] = []

    @property
    def text(self) -> str:
        details = "\n".join(f"- {' '.join(each.split())}" for each in self.key_details if each.strip())
        return f"{self.summary.strip()}\n\n{details}".strip()[:MAX_SUMMARY]


class _DatedSummaries(Camel):
    day_summaries: dict[str, _DatedSummary] = Field({}, max_length=_MOST_DATES)
    week_summaries: dict[str, _DatedSummary] = Field({}, max_length=_MOST_DATES)


def calendar_settings(metadata: dict[str, Any]) -> Settings:
    """Return settings with the chat's own time zone and rollover hour, where it has usable ones."""
    settings = Settings()
    for theirs in (name for name in _CALENDAR if name in metadata):
        with suppress(ValidationError):
            settings = Settings.model_validate(
                settings.model_dump(exclude_defaults=True) | {_CALENDAR[theirs]: metadata[theirs]}
            )
    return settings


def read(
    metadata: dict[str, Any], messages: Sequence[MessageRecord], settings: Settings
) -> Iterator[ForeignSummary]:
    """Return each day's and week's summary, placed on the messages of its dates."""
    dated = parse(_DatedSummaries, metadata, "the header")
    if dated.day_summaries or dated.week_summaries:
        days = [(day_of(message.at, settings), message.number) for message in messages]
        yield from _placed("day", dated.day_summaries, _spans(days, lambda day: day))
        yield from _placed("week", dated.week_summaries, _spans(days, _monday))


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _spans(days: Sequence[tuple[date, int]], period_of: Callable[[date], date]) -> dict[date, Range]:
    """Each period's messages. Where a clock ran backwards and a period recurs, its longest run counts."""
    runs = [
        (period, [number for _, number in run])
        for period, run in groupby(days, lambda each: period_of(each[0]))
    ]
    return {period: (run[0], run[-1]) for period, run in sorted(runs, key=lambda each: len(each[1]))}


def _placed(
    kind: Literal["day", "week"], summaries: dict[str, _DatedSummary], spans: dict[date, Range]
) -> Iterator[ForeignSummary]:
    for key, text in ((key, each.text) for key, each in summaries.items() if each.text):
        try:
            day = datetime.strptime(key, "%d.%m.%Y").date()
        except ValueError:
            yield ForeignSummary("entry", text, (0, 0), title=key)
            continue
        if day in spans:
            yield ForeignSummary(kind, text, spans[day], day=day.isoformat())
            continue
        # Its messages are gone. It follows those before it, and must not pass for their own day or week.
        after = max((last for period, (_, last) in spans.items() if period < day), default=0)
        if kind == "week" and not after:
            yield ForeignSummary(kind, text, (0, 0), day=day.isoformat())
        else:
            yield ForeignSummary("entry", text, (after, after), title=f"{kind.title()} of {day}")
