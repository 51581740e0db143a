"""The panels in which some cards state the place and time of every reply."""

import re
from dataclasses import dataclass

from storykeeper.story.text import fold
from storykeeper.story.words import terms

_LABELS = {
    "place": "location|place|setting|место|локация|स्थान|地点|地點|場所",
    "time": "time|date|day|время|дата|समय|时间|時間|日期|日時",
}
_SIGNS = {"place": "📍🗺", "time": "🕐-🕧⏰⌚🕰📅📆🗓"}
_FIELDS = {
    field: re.compile(
        rf"(?:(?:^|[|\[(;,])[^\w\n|\[(;,]{{0,8}}(?:current )?(?:{labels})[*_ ]{{0,3}}[:：]|[{_SIGNS[field]}])"
        r"((?:(?!, ?\w+: )[^|\n\];📍🕐-🕧⏰📅]){1,80})",
        re.MULTILINE,
    )
    for field, labels in _LABELS.items()
}
_BARE = re.compile(r"[*_`]*\[([^\[\]\n]{1,120})\]")  # [Harbour office | Day 3, 14:20]
_BETWEEN_FIELDS = re.compile(r"[|,•·—–]| - ")
_CLOCK = re.compile(r"\b(\d\d?)(?::(\d\d)(?::\d\d)? ?([ap](?=\.?m\b))?| ?([ap])(?=\.?m\b))(?:\.?m\b)?")
_PART_OF_DAY = re.compile(r"\b(?:dawn|morning|noon|midday|afternoon|dusk|evening|night|midnight)\b")
_WEEKDAY = r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
_DAY = re.compile(rf"\b\d+(?!\d| ?(?:sec|min|hour))|{_WEEKDAY}")
_ANY_TIME = re.compile(rf"{_CLOCK.pattern}|{_PART_OF_DAY.pattern}|{_WEEKDAY}|\bday \d")
_A_SKIP, _A_DAY = 120, 24 * 60  # minutes


@dataclass(frozen=True, slots=True)
class StatusPanel:
    place: frozenset[int]
    day: tuple[str, ...]
    part_of_day: str
    minute: int | None


def status(text: str) -> StatusPanel | None:
    text = fold(text)
    place, time = (" ".join(pattern.findall(text)) for pattern in _FIELDS.values())
    if not place and not time and (bare := _BARE.match(text)):
        fields = _BETWEEN_FIELDS.split(bare[1])
        timed = [field for field in fields if _ANY_TIME.search(field)]
        if timed and len(fields) > 1:
            place, time = " ".join(field for field in fields if field not in timed), " ".join(timed)
    if not place and not time:
        return None
    clock, part = _CLOCK.search(time), _PART_OF_DAY.search(time)
    return StatusPanel(
        frozenset(terms(place)),
        tuple(_DAY.findall(_CLOCK.sub("", time))),
        part[0] if part else "",
        _minute(clock) if clock else None,
    )


def _minute(clock: re.Match[str]) -> int:
    hour, half = int(clock[1]), clock[3] or clock[4]
    return (hour % 12 + (12 if half == "p" else 0) if half else hour) * 60 + int(clock[2] or 0)


def change(before: StatusPanel, after: StatusPanel) -> float:
    """1 for another place or a skip in time, and a half for another corner of the place or part of the day."""
    return max(_moved(before.place, after.place), _skipped(before, after))


def _moved(before: frozenset[int], after: frozenset[int]) -> float:
    if before <= after or after <= before:
        return 0
    return 0.5 if len(before & after) * 2 >= min(len(before), len(after)) else 1


def _skipped(before: StatusPanel, after: StatusPanel) -> float:
    another_day = bool(before.day and after.day and before.day != after.day)
    if before.minute is not None and after.minute is not None:
        passed = after.minute - before.minute + (_A_DAY if another_day else 0)
        # With no date, a clock that reads much earlier has gone round midnight. Models also slip by minutes.
        return float((passed + _A_DAY if passed <= -_A_SKIP else passed) >= _A_SKIP)
    if another_day or (before.part_of_day.endswith(("night", "evening")) and after.part_of_day == "morning"):
        return 1
    return 0.5 if before.part_of_day and after.part_of_day and before.part_of_day != after.part_of_day else 0
