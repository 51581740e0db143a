"""Parsing {{macros}}, which may nest, in time that grows only with the text."""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

MAX_DEPTH = 30  # a macro or a condition that is nested more deeply is left out

_BRACES = re.compile(r"(\{\{(?!\{)|\}\})")
_NAME = re.compile(r"\s*#?(///?|/?[\w-]+|[.$]?)\s*(?:::|:)?")
_ANGLED = re.compile(r"<(user|char|bot|group|charIfNotGroup)>", re.IGNORECASE)
_BLOCK_COMMENT = re.compile(r"\{\{\s*(//|comment)\s*\}\}", re.IGNORECASE)
_BLOCK_COMMENT_END = re.compile(r"\{\{\s*/(?://|comment)\s*\}\}", re.IGNORECASE)
_OPENS_COMMENT = re.compile(r"\s*(?://|comment\s*:|hidden_key\s*:)", re.IGNORECASE)

Part: TypeAlias = "str | Macro | Condition"


@dataclass(slots=True)
class Macro:
    """One macro: `{{`, its opening, its argument and `}}`."""

    name: str
    """In lower case. A variable's shorthand has its sign, `.` or `$`, as its name."""
    opening: str
    """The name and what separates it from the argument, as typed."""
    argument: list[Part]


@dataclass(slots=True)
class Condition:
    """An `{{if}}` block."""

    branches: list[tuple[list[Part] | None, list[Part]]] = field(default_factory=list)
    """Each test with its text. `{{else}}` has no test."""


def may_have_macros(text: str) -> bool:
    """Whether a text is worth parsing."""
    return "{{" in text or ("<" in text and bool(_ANGLED.search(text)))


def parse(text: str) -> list[Part]:
    """Split a text into plain stretches, macros and conditions."""
    text = _ANGLED.sub(r"{{\1}}", _without_block_comments(text))
    opened: list[list[Part]] = [[]]
    for token in _BRACES.split(text):
        if token == "{{":
            opened.append([])
        elif token == "}}" and len(opened) > 1:
            inside = opened.pop()
            if len(opened) <= MAX_DEPTH:
                opened[-1].append(_macro(inside))
        elif token:
            opened[-1].append(token)
    parts = opened[0]
    for unclosed in opened[1:]:
        is_comment = unclosed and isinstance(unclosed[0], str) and _OPENS_COMMENT.match(unclosed[0])
        parts += _after_paragraph(unclosed) if is_comment else ["{{", *unclosed]
    return _with_conditions(parts)


def _without_block_comments(text: str) -> str:
    *closed, rest = _BLOCK_COMMENT_END.split(text)
    return "".join([*(_BLOCK_COMMENT.split(each, maxsplit=1)[0] for each in closed), rest])


def _after_paragraph(parts: list[Part]) -> list[Part]:
    """A comment that its author forgot to close is still private."""
    for place, part in enumerate(parts):
        if isinstance(part, str) and (end := re.search(r"\n\s*\n", part)):
            return [part[end.start() :], *parts[place + 1 :]]
    return []


def _macro(inside: list[Part]) -> Macro:
    if inside and isinstance(inside[0], str) and (head := _NAME.match(inside[0])):
        name = "//" if head[1] == "///" else head[1].lower()
        return Macro(name, head[0], [inside[0][head.end() :], *inside[1:]])
    return Macro("", "", inside)


def _with_conditions(parts: list[Part]) -> list[Part]:
    outermost: list[Part] = []
    opened: list[Condition] = []
    for part in parts:
        current = opened[-1].branches[-1][1] if opened else outermost
        if not isinstance(part, Macro):
            current.append(part)
        elif part.name == "if" and not _is_inline(part):
            opened.append(Condition([(part.argument, [])]))
            if len(opened) <= MAX_DEPTH:
                current.append(opened[-1])
        elif part.name == "else" and opened:
            first, *rest = part.argument
            test = re.fullmatch(r"if\b(.*)", first, re.DOTALL) if isinstance(first, str) else None
            opened[-1].branches.append(([test[1], *rest] if test else None, []))
        elif part.name == "/if" and opened:
            opened.pop()
        else:
            current.append(part)
    return outermost


def _is_inline(macro: Macro) -> bool:
    """Whether an `if` holds its text too, as in {{if::test::text}}."""
    return any(isinstance(part, str) and "::" in part for part in macro.argument)
