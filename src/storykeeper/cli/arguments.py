"""Arguments that several commands take."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import storykeeper
from storykeeper.cli.output import harmless, warn
from storykeeper.errors import InvalidInput

ChatName = Annotated[
    str, typer.Argument(metavar="CHAT", help="A chat's title, its id, or the start of its id.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
As = Annotated[str | None, typer.Option("--as", metavar="NAME", help="The character whose view to take.")]
TextArgument = Annotated[
    str | None,
    typer.Argument(help="Without it, the text is typed in or read from a pipe.", show_default=False),
]


class ListByDefault(TyperGroup):
    """`scenes CHAT` means `scenes list CHAT`, as with `facts CHAT`."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        only_a_chat = args[0] not in self.commands and all(each.startswith("-") for each in args[1:2])
        return super().resolve_command(ctx, ["list", *args] if only_a_chat else args)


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


def text_or_typed(text: str | None, current: str = "") -> str:
    if text is not None or not sys.stdin.isatty():
        return sys.stdin.read() if text is None else text
    from prompt_toolkit import prompt

    warn("Alt+Enter saves, and Ctrl+C cancels.", "dim")
    return prompt(default=harmless(current), multiline=True)


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(harmless(question), abort=True, err=True)
