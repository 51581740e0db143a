"""Keeping chat text from passing for the prompt's own structure."""

import re
from functools import lru_cache

from storykeeper.story.settings import Preset

# The headings and line labels of summaries and recalled messages, and the marks on outdated values.
_HEADING = r"Messages? (?:before )?\d|Scene \d|Week of \d|\d{4}-\d\d-\d\d, messages? \d|Earlier chat"
_RECALL_LABEL = re.compile(
    rf"\[(?=\s*(?:{_HEADING}|Corrected:|Now:|Since changed))|^[ \t]*#(?=\d)", re.I | re.M
)


def tag(title: str) -> str:
    return "_".join(title.lower().split())


@lru_cache(maxsize=64)
def _structure(titles: frozenset[str]) -> re.Pattern[str]:
    names = "|".join(
        r"[ _]+".join(map(re.escape, title.split())) for title in sorted(titles) if title.strip()
    )
    return re.compile(
        rf"<\s*(?:/\s*)?(?:{names})\b(?:[^<>\n]{{0,80}}>)?|^[ \t]*#+[ \t]*(?:{names})\b", re.I | re.M
    )


def defused(text: str, preset: Preset) -> str:
    """The same text, of the same length, unable to open or close a section or to forge a heading."""
    if "<" not in text and "[" not in text and "#" not in text:
        return text
    harmless = str.maketrans("<>[#", "()(~")
    for pattern in (_structure(preset.titles), _RECALL_LABEL):
        text = pattern.sub(lambda found: found[0].translate(harmless), text)
    return text
