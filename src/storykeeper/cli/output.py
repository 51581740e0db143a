"""Printing. A story's text is never read as markup, and cannot send the terminal commands."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from storykeeper.story.plurals import counted as counted

if TYPE_CHECKING:
    from rich.console import Console

    from storykeeper import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MOST_LAID_OUT = 1_000  # rows. More are for searching, and lining them up would take seconds


@cache
def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def harmless(text: object) -> str:
    return _CONTROL.sub("", str(text))


def say(text: str = "", style: str | None = None, *, end: str = "\n") -> None:
    console().print(harmless(text), style=style, end=end, soft_wrap=True)


def warn(text: str, style: str = "yellow") -> None:
    console(stderr=True).print(" ".join(harmless(text).split()), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    from pydantic_core import to_json

    sys.stdout.write(to_json(value, indent=2).decode() + "\n")


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, if_empty: str = "", clipped: bool = False
) -> None:
    """With `clipped`, the last column takes what width is left, and stays on one line."""
    from rich.table import Column, Table

    cells = [[harmless("" if cell is None else cell) for cell in row] for row in rows]
    if len(cells) > _MOST_LAID_OUT:
        lines = ("\t".join(" ".join(cell.split()) for cell in row) for row in (headings, *cells))
        sys.stdout.write("\n".join(lines) + "\n")
        return
    columns = [Column(heading, overflow="fold") for heading in headings]
    if clipped:
        columns[-1] = Column(headings[-1], no_wrap=True, ratio=1)
    shown = Table(*columns, box=None, pad_edge=False, expand=clipped)
    for row in cells:
        shown.add_row(*row)
    console().print(shown if shown.row_count else if_empty)


def span(first: int, last: int) -> str:
    """A range of messages as it is typed. 0 is an end that lies in an earlier chat."""
    return f"{first or 'earlier'}{f'-{last}' if last != first else ''}"


def opening(text: str, length: int = 60) -> str:
    line = " ".join(text[: length * 2].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


@contextmanager
def progress_bar(stage: str) -> Iterator[Callable[["Progress"], None]]:
    """A bar that pulses under this label until it is told how far the work has come."""
    from rich.progress import Progress as Bars

    screen = console(stderr=True)
    with Bars(console=screen, transient=True, disable=not screen.is_terminal) as bars:
        bar = bars.add_task(stage, total=None)
        yield lambda now: bars.update(bar, description=now.stage, completed=now.done, total=now.total or None)
