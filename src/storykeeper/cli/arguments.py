"""Arguments that several commands take."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

import storykeeper
from storykeeper.errors import InvalidInput

ChatName = Annotated[
    str, typer.Argument(metavar="CHAT", help="A chat's title, its id, or the start of its id.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
As = Annotated[str | None, typer.Option("--as", metavar="NAME", help="The character whose view to take.")]


@contextmanager
def opened(name: str) -> Iterator["storykeeper.Chat"]:
    with storykeeper.open() as keeper:
        yield keeper.chat(name)


def pairs(given: Sequence[str] | None) -> dict[str, str]:
    for each in given or ():
        if "=" not in each:
            raise InvalidInput(f"Write NAME=VALUE, not {each}.")
    return dict(each.split("=", 1) for each in given or ())


def number_range(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"#?(\d{1,9})(?:[-–](\d{1,9}))?", text.strip())):
        raise InvalidInput(
            f"Give a message number such as 12, or a range such as 12-20, not {text or 'nothing'}."
        )
    return int(found[1]), int(found[2] or found[1])


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(question, abort=True, err=True)
