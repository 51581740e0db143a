"""The many ways in which SillyTavern has written a message's time."""

import re
from datetime import UTC, datetime

_STAMPED = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
_SPOKEN = re.compile(r"([A-Za-z]{3})[a-z]* (\d\d?), (\d{4}),? (\d\d?):(\d\d)\s?([ap])m", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def send_date(value: object) -> datetime | None:
    """The time that a value spells, if any. One with no zone is taken as UTC, so it reads as written."""
    try:
        found = _parsed(str(value).strip())
        found = found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        return None
    return found if 1 < found.year < 9999 else None


def _parsed(text: str) -> datetime:
    if re.fullmatch(r"\d+(\.\d+)?", text):
        number = float(text)  # as milliseconds, a small one would be before 1974, so it is seconds
        return datetime.fromtimestamp(number if number < 1e11 else number / 1000, UTC)
    if stamped := _STAMPED.fullmatch(text):
        year, month, day, hour, minute, second, milliseconds = map(int, stamped.groups("0"))
        return datetime(year, month, day, hour, minute, second, milliseconds * 1000)
    if spoken := _SPOKEN.fullmatch(text):  # not strptime, whose month names follow the computer's language
        day, year, hour, minute = map(int, spoken.groups()[1:5])
        hour = hour % 12 + (12 if spoken[6].lower() == "p" else 0)
        return datetime(year, _MONTHS.index(spoken[1].lower()) + 1, day, hour, minute)
    return datetime.fromisoformat(text)
