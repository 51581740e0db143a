"""Numbers, dates and lists in plain words."""

from collections.abc import Iterable
from datetime import date, datetime, tzinfo

import regex

from storykeeper.story.plurals import counted as counted

MODES = {"roleplay": "Role-play", "conversation": "Conversation", "game": "Game"}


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
    """It ends between words, or failing that between letters, never between a letter and its marks."""
    if len(words) <= most:
        return words
    kept = regex.match(rf"(?s).{{{most * 4 // 5},{most}}}(?=\s)|.{{,{most}}}(?!\p{{M}})", words)
    return f"{kept[0].rstrip() if kept else ''}…"


def dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))
