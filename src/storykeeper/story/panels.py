"""Telling status panels from prose. A panel is made of fields, such as "Trust: 40%", where prose has sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import groupby

import regex

_FENCED = re.compile(r"^[ \t]*+(```|~~~)([\w -]*+)\n(.*?)(?:^[ \t]*+\1[ \t]*+$|\Z)", re.DOTALL | re.MULTILINE)
_CODE = ("css", "html", "javascript", "js", "json", "xml", "yaml")
_BLANK_LINE = re.compile(r"\n\s*\n")
_EMPHASIS = str.maketrans("", "", "*_`")
_LABEL = regex.compile(r"[^\p{L}\"“«„「]{0,8}+\p{L}[\p{L}\p{M}\p{N}'’/&() -]{0,30}+(?:[:：](?!//)|=)\s*+(.*)")
_ICON = regex.compile(r"[\s\[(>#-]*+[\p{Extended_Pictographic}\p{Block=Box_Drawing}]")
_SEPARATOR = re.compile(r"\s[|│•·]\s|^\||\|$")
_GAUGE = re.compile(r"\d\s?(?:%|/\s?\d+)\W*$")
_ACTION = re.compile(r"(?<!\*)\*[^\s*:]++ [^*:]++\*(?!\*)")
_ENDS_A_SENTENCE = regex.compile(r"[.!?…।。！？—][\s\"”’»」')\p{Extended_Pictographic}\ufe0f]*+$|[\"”»」]$")
_BRACKETED = re.compile(r"\s*+[*_]*+(?:\[.*\]|\{.*\})[*_]*+\s*+")
_HAS_WORDS = re.compile(r"[^\W_]")
_LONGEST_FIELD, _FEW_WORDS = 400, 4  # characters, and words


class _Line(Enum):
    PLAINLY_A_FIELD = auto()  # by more than one sign
    FIELD = auto()
    LABELLED_SENTENCE = auto()  # a field, or a line of a script
    HEADING = auto()  # a few words
    PROSE = auto()


_TERSE = (_Line.PLAINLY_A_FIELD, _Line.FIELD)


def without_panels(text: str, *, is_boxed: bool) -> Iterator[str]:
    """The paragraphs of a text that are not panels. `is_boxed` says that all of it is one HTML element."""
    if is_boxed:
        kinds = [_kind(line) for line in text.splitlines() if _HAS_WORDS.search(line)]
        if _is_a_panel(kinds, is_set_apart=True) or (len(kinds) > 1 and set(kinds) == {_Line.HEADING}):
            return
    reached = 0
    for fenced in _FENCED.finditer(text):
        yield from _prose(text[reached : fenced.start()])
        kinds = [_kind(line) for line in fenced[3].splitlines() if _HAS_WORDS.search(line)]
        if not (fenced[2].strip().lower() in _CODE or _is_a_panel(kinds, is_set_apart=True)):
            yield from _prose(fenced[3])
        reached = fenced.end()
    yield from _prose(text[reached:])


def _prose(text: str) -> Iterator[str]:
    """Leave out rules, and each run of lines that is a panel, whether or not blank lines lie inside it."""
    lines = [
        (paragraph, line.strip(), _kind(line))
        for paragraph, each in enumerate(_BLANK_LINE.split(text))
        for line in each.split("\n")
        if _HAS_WORDS.search(line) or not set(line) <= set(" \t-*_=|:~")
    ]
    kept: list[tuple[int, str, _Line]] = []
    for is_prose, group in groupby(lines, lambda line: line[2] is _Line.PROSE):
        run = list(group)
        is_bracketed = all(_BRACKETED.fullmatch(line) for _, line, _ in run)
        # Bare labelled lines with no prose beside them are a script.
        is_a_script = len(run) == len(lines) and not any(kind is _Line.PLAINLY_A_FIELD for *_, kind in run)
        if is_prose or (is_a_script and not is_bracketed):
            kept += run
        elif _is_a_panel([kind for *_, kind in run], is_set_apart=is_bracketed):
            # What stands in a paragraph with no field is not part of it.
            panel = {at for at, line, kind in run if kind in _TERSE or line.startswith(("**", "[", "【"))}
            kept += [each for each in run if each[0] not in panel]
        else:
            kept += [each for each in run if not (each[2] in _TERSE and _BRACKETED.fullmatch(each[1]))]
    for _, own in groupby(kept, lambda line: line[0]):
        yield "\n".join(line for _, line, _ in own)


def _is_a_panel(kinds: Sequence[_Line], *, is_set_apart: bool) -> bool:
    """Out in the open it takes more, since a script's dialogue has labels too."""
    count = Counter(kinds)
    terse, labelled = count[_Line.PLAINLY_A_FIELD] + count[_Line.FIELD], count[_Line.LABELLED_SENTENCE]
    if is_set_apart:
        return (terse > 0 or labelled > 1) and terse + labelled > 2 * count[_Line.PROSE]
    return (terse > 1 or count[_Line.PLAINLY_A_FIELD] > 0) and terse >= labelled


def _kind(written: str) -> _Line:
    line = written.translate(_EMPHASIS).strip()
    if len(line) > _LONGEST_FIELD:
        return _Line.PROSE
    label, separators = _LABEL.match(line), len(_SEPARATOR.findall(line))
    has_icon, is_a_sentence = bool(_ICON.match(line)), bool(_ENDS_A_SENTENCE.search(line))
    if not separators and (_ACTION.search(written) or (label and label[1].startswith(tuple('"“«„「')))):
        return _Line.PROSE
    if separators + has_icon + bool(label) + bool(label and _GAUGE.search(line)) > 1 and (
        separators or not is_a_sentence
    ):
        return _Line.PLAINLY_A_FIELD
    if label:
        return _Line.LABELLED_SENTENCE if is_a_sentence else _Line.FIELD
    if is_a_sentence or (not separators and len(line.split()) > _FEW_WORDS + has_icon):
        return _Line.PROSE
    return _Line.FIELD if has_icon or separators else _Line.HEADING
