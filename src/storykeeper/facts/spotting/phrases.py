"""Building patterns from lists of phrases."""

import re
from collections.abc import Iterable

# Not \b, which Python places inside a Hindi word, at its vowel signs.
_LETTER = r"[\w\u0900-\u0963]"
START, END = f"(?<!{_LETTER})", f"(?!{_LETTER})"
WORD = r"[\w\u0900-\u0963'-]+"
EMOJI = "[\U0001f300-\U0001faff\u2764]"


def any_of(phrases: str) -> str:
    """A pattern for any phrase of a comma-separated list. Each is a pattern whose groups capture nothing."""
    either = "|".join(" ".join(phrases.split()).strip(",").split(", "))
    either = re.sub(r"(?<!\\)\((?!\?)", "(?:", either)
    # Hindi is typed with or without the dot under a letter, and with either nasal sign.
    either = re.sub(r"़(?!\?)", "़?", re.sub(r"\[ँं\]|[ँं]", "[ँं]", either))
    return f"(?:{either})"


def literally(phrases: Iterable[str]) -> str:
    """A pattern for any of these very phrases, the longest first."""
    ordered = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    return f"(?:{'|'.join(map(re.escape, ordered)) or '(?!)'})"


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


def cue(*lists: str) -> re.Pattern[str]:
    """Finds any phrase of these lists, as whole words."""
    return pattern(f"{START}(?:{'|'.join(map(any_of, lists))}){END}")
