"""Numbers, dates and lists in plain words."""

from collections.abc import Iterable
from datetime import date, datetime, tzinfo

MODES = {"roleplay": "Role-play", "conversation": "Conversation", "game": "Game"}


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(names: Iterable[str]) -> str:
    *others, last = list(names) or ["nobody"]
    return f"{', '.join(others)} and {last}" if others else last


def span(first: int, last: int) -> str:
    return f"Message {first}" if first == last else f"Messages {first or 'earlier'}–{last or 'earlier'}"


def day(at: date) -> str:
    return f"{at.day} {at:%b %Y}"


def moment(at: datetime, zone: tzinfo) -> str:
    local = at.astimezone(zone)
    return f"{day(local)}, {local:%H:%M}"


def clipped(words: str, most: int = 300) -> str:
    return words if len(words) <= most else f"{words[:most].rstrip()}…"


def dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))
