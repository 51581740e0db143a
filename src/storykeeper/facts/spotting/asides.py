"""Telling what the user says as themselves from what their character says and does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

MAX_READ = 6_000  # characters at each end of a message

_OOC = r"(?:o\.?o\.?c\b\.?|out of character|ओओसी|किरदार से बाहर)"
_LABEL = rf"(?:{_OOC}|a/n\b|(?:author'?s note|note(?: to (?:the )?\w+)?|correction|edit|fix|meta|नोट|सुधार)(?=\s?:))"
_INSIDE = r"[^\n]{1,600}?"
_MARKED = re.compile(
    rf"""\(\(+({_INSIDE})\)\)+ | \[\[({_INSIDE})\]\] | <ooc>({_INSIDE})</ooc>
    | [(\[{{<*]\s?{_LABEL.replace(" ", r"[ ]")}\s?[)\]}}>*][:\s]*([^\n]+)
    | \(\s?{_LABEL.replace(" ", r"[ ]")}((?:[^()]|\([^()]*\))+)\)?
    | [\[{{<]\s?{_LABEL.replace(" ", r"[ ]")}([^\]}}>]+)[\]}}>]?
    | (?:^|(?<=[\s*]))(?:{_OOC.replace(" ", r"[ ]")}|//+|(?:^correction|^edit|^note|^सुधार)\s?:)([^\n]+)
    | \(\(+([^\n]+)""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_BRACKETED = re.compile(r"\(([^()\n]+)\)|\[([^\[\]\n]+)\]|(?<!\{)\{([^{}\n]+)\}")
_ACTED = re.compile(
    r'["“«„「][^"”»“」\n]*["”»“」]?|\*+[^*\n]+\*+|(?:^|(?<=\s))[\'‘][^\n]{1,400}?[.,!?…][\'’]|^[—–] ?[^\n]*',
    re.M,
)
_EMPHASIS = re.compile(r"(?<=\w )[\"“*]+([\w'’ -]{1,30})[\"”*]+")


@dataclass(frozen=True, slots=True)
class Aside:
    text: str
    # "marked" is plainly out of character. Brackets may hold a character's thought, and bare text narration.
    kind: Literal["marked", "bracketed", "bare"]
    written: str  # as it stands in the message


def asides(message: str) -> Iterator[Aside]:
    rest = message if len(message) <= 2 * MAX_READ else f"{message[:MAX_READ]}\n{message[-MAX_READ:]}"
    for found in _MARKED.finditer(rest):
        yield from _aside(next(filter(None, found.groups())), "marked")
    # Short quoted or starred words inside a sentence are emphasis; the rest is speech and action.
    rest = _ACTED.sub(lambda found: found[0] if _is_emphasis(found) else "\n", _MARKED.sub("\n", rest))
    for found in _BRACKETED.finditer(rest):
        yield from _aside(next(filter(None, found.groups())), "bracketed")
    for line in _BRACKETED.sub("\n", rest).splitlines():
        yield from _aside(line, "bare")


def _is_emphasis(found: re.Match[str]) -> bool:
    emphasis = _EMPHASIS.match(found.string, found.start())
    return emphasis is not None and emphasis.end() == found.end() and len(emphasis[1].split()) <= 3


def _aside(written: str, kind: Literal["marked", "bracketed", "bare"]) -> Iterator[Aside]:
    if written := written.strip(" \t\r:,-—–)"):
        text = re.sub(
            r"[\"“”*_]|(?<!\w)'(?=\w)|(?<=[a-rt-z])'(?!\w)", "", written.replace("’", "'").replace("‘", "'")
        )
        yield Aside(" ".join(text.split()), kind, written)
