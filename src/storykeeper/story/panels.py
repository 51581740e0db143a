"""Telling status panels from prose. A panel is made of fields, such as "Trust: 40%", where prose has sentences."""

import re
from collections.abc import Iterator

import regex

_FENCED = re.compile(r"^[ \t]*+(```|~~~)[\w -]*+\n(.*?)(?:^[ \t]*+\1[ \t]*+$|\Z)", re.DOTALL | re.MULTILINE)
_BLANK_LINE = re.compile(r"\n\s*\n")
_EMPHASIS = str.maketrans("", "", "*_`")
_LABEL = regex.compile(r"[^\p{L}\"“«„「]{0,8}+\p{L}[\p{L}\p{M}\p{N}'’/&() -]{0,30}+(?:[:：](?!//)|=)\s*+(.*)")
_ICON = regex.compile(r"[\s\[(>#-]*+[\p{Extended_Pictographic}\p{Block=Box_Drawing}]")
_SEPARATOR = re.compile(r"\s[|│•·]\s")
_GAUGE = re.compile(r"\d\s?(?:%|/\s?\d)")
_ENDS_A_SENTENCE = regex.compile(r"[.!?…।。！？—][\s\"”’»」')\p{Extended_Pictographic}\ufe0f]*+$|[\"”»」]$")
_SET_APART = re.compile(r"\s*+[*_]*+(?:\[.*\]|\{.*\}|`.*`|(?:[>|]|#+ ).*)[*_]*+\s*+")
_HAS_WORDS = re.compile(r"[^\W_]")
_LONGEST_FIELD = 400  # characters


def without_panels(text: str, *, is_boxed: bool) -> Iterator[str]:
    """The paragraphs of a text that are not panels. `is_boxed` says that all of it is one HTML element."""
    if is_boxed and _is_a_panel(text.splitlines(), is_set_apart=True):
        return
    reached = 0
    for fenced in _FENCED.finditer(text):
        yield from _prose(text[reached : fenced.start()])
        if not _is_a_panel(fenced[2].splitlines(), is_set_apart=True):
            yield from _prose(fenced[2])
        reached = fenced.end()
    yield from _prose(text[reached:])


def _prose(text: str) -> Iterator[str]:
    for paragraph in _BLANK_LINE.split(text):
        lines = [line for line in paragraph.split("\n") if line.strip()]
        is_set_apart = all(map(_SET_APART.fullmatch, lines))
        if _is_a_panel(lines, is_set_apart=is_set_apart):
            continue
        # A panel of one line may touch the prose.
        kept = [
            line.strip()
            for line in lines
            if not (_SET_APART.fullmatch(line) and _is_a_panel([line], is_set_apart=True))
        ]
        kept = _without_fields_at_the_ends(kept)
        if kept := [
            line for line in kept if _HAS_WORDS.search(line) or len(set(line) - {" "}) > 1 or len(line) < 3
        ]:
            yield "\n".join(kept)


def _without_fields_at_the_ends(lines: list[str]) -> list[str]:
    inner = [at for at, line in enumerate(lines) if not _is_terse_field(line)]
    if not inner:
        return lines
    head, tail = lines[: inner[0]], lines[inner[-1] + 1 :]
    head, tail = ([] if _is_a_panel(each, is_set_apart=False) else each for each in (head, tail))
    return [*head, *lines[inner[0] : inner[-1] + 1], *tail]


def _is_a_panel(lines: list[str], *, is_set_apart: bool) -> bool:
    """Out in the open it takes more, since a script's dialogue has labels too."""
    plain = [each for line in lines if _HAS_WORDS.search(each := line.translate(_EMPHASIS).strip())]
    terse = [line for line in plain if _is_terse_field(line)]
    prose = sum(len(line) for line in plain if _ENDS_A_SENTENCE.search(line) and not _signs(line))
    if not terse or 2 * prose > sum(map(len, plain)):
        return False
    is_plainly_one = len(terse) > 1 or _signs(terse[0]) > 1 or _GAUGE.search(terse[0])
    return is_set_apart or bool(is_plainly_one and not prose and 2 * len(terse) >= len(plain))


def _signs(line: str) -> int:
    """How many signs of being a field a line has: a label, an icon before it, and separators."""
    if len(line) > _LONGEST_FIELD:
        return 0
    return sum(1 for each in (_LABEL, _ICON) if each.match(line)) + len(_SEPARATOR.findall(line))


def _is_terse_field(line: str) -> bool:
    line = line.translate(_EMPHASIS).strip()
    return not _ENDS_A_SENTENCE.search(line) and _signs(line) > 0
