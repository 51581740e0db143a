"""Dates named in a query, as spans of time."""

import re
from datetime import datetime, timedelta, tzinfo

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = "|".join([*_MONTHS, *(month[:3] for month in _MONTHS), "sept"])
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_WRITTEN = re.compile(
    rf"\b(in |during |last |of )?(?:{_DAY} (?:of )?)?({_MONTH})\b\.?(?: {_DAY})?(?:,? (\d{{4}})\b)?",
    re.IGNORECASE,
)
_NUMERIC = re.compile(r"(?<!\d)(\d{4})[-/年](\d{1,2})[-/月](\d{1,2})(?!\d)")
_YEAR = re.compile(r"\b(?:in|during|of|spring|summer|autumn|fall|winter) (\d{4})\b(?![-/])", re.IGNORECASE)
_DAYS_AGO = {"yesterday": (1, 1), "last night": (0.25, 0.75), "last week": (14, 1), "last month": (62, 7)}

AFTERMATH = 7 * 86_400  # seconds for which people still talk about a day

Period = tuple[float, float]


def on_the_calendar(text: str, *, first: datetime, now: datetime) -> list[Period]:
    """The days, months and years that a text names. With no year, they are taken in every year of the story."""
    years = range(max(first.year, now.year - 50), now.year + 1)
    named = [(int(year), int(month), int(day)) for year, month, day in _NUMERIC.findall(text)]
    named += [(int(year), 0, 0) for year in _YEAR.findall(text)]
    for preposition, day_before, name, day_after, year in _WRITTEN.findall(text):
        day = int(day_before or day_after or 0)
        if day or year or preposition:  # a bare "may" or "march" is seldom a month
            month = next(n for n, full in enumerate(_MONTHS, 1) if full.startswith(name.casefold()))
            named += [(each, month, day) for each in ([int(year)] if year else years)]
    return [period for date in named if (period := _period(*date, now.tzinfo))]


def counted_back(text: str, now: datetime) -> list[Period]:
    """The times that a text names from the present, such as "last night"."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    return [
        (midnight - earliest * 86_400, midnight - (latest - 1) * 86_400)
        for phrase, (earliest, latest) in _DAYS_AGO.items()
        if phrase in text.lower()
    ]


def undated(text: str) -> str:
    text = _WRITTEN.sub(lambda found: "" if any(found.group(1, 2, 4, 5)) else found[0], text)
    return re.sub("|".join([_NUMERIC.pattern, _YEAR.pattern, *_DAYS_AGO]), "", text, flags=re.IGNORECASE)


def _period(year: int, month: int, day: int, zone: tzinfo | None) -> Period | None:
    """A day of 0 stands for the whole month, and a month of 0 for the whole year."""
    try:
        start = datetime(year, month or 1, day or 1, tzinfo=zone)
        later = start + timedelta(days=1 if day else 32 if month else 366)
        end = later if day else later.replace(day=1)
    except (ValueError, OverflowError):  # no such date
        return None
    return start.timestamp(), end.timestamp()
