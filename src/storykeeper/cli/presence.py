"""Commands for who missed which messages of a scene."""

from typing import Annotated

import typer

from storykeeper.cli.arguments import ChatName, JsonFlag, ListByDefault, number_range, opened
from storykeeper.cli.output import opening, print_json, say, span, table
from storykeeper.story.ranges import spelled

app = typer.Typer(help="List or change who missed which messages.", cls=ListByDefault, no_args_is_help=True)

Character = Annotated[str, typer.Argument(metavar="NAME", help="A character's name.")]
Messages = Annotated[str, typer.Argument(metavar="RANGE", help="Such as 14 or 14-20.")]


@app.command("list")
def list_decisions(name: ChatName, json: JsonFlag = False) -> None:
    """List who was away, asleep or out of earshot, with the words that show it."""
    with opened(name) as chat:
        decisions = chat.presence.all()
    if json:
        return print_json(decisions)
    rows = [
        (
            each.character,
            f"{each.first} on" if each.ongoing else span(each.first, each.last),
            each.cause,
            f"{each.decided_by}, for now" if each.provisional else each.decided_by,
            opening(each.quote, 120),
        )
        for each in decisions
    ]
    headings = ["Character", "Messages", "Was", "Decided by", "Quote"]
    return table(headings, rows, if_empty="Nobody has missed part of a scene.", clipped=True)


@app.command()
def there(name: ChatName, character: Character, messages: Messages) -> None:
    """Say that a character was there for some messages."""
    _set(name, character, messages, True, "{} was there for {}.")


@app.command()
def missed(name: ChatName, character: Character, messages: Messages) -> None:
    """Say that a character missed some messages."""
    _set(name, character, messages, False, "{} missed {}.")


@app.command()
def reset(name: ChatName, character: Character, messages: Messages) -> None:
    """Leave it to Storykeeper again whether a character was there for some messages."""
    _set(name, character, messages, None, "Storykeeper decides whether {} was there for {}.")


def _set(name: str, character: str, messages: str, present: bool | None, done: str) -> None:
    first, last = number_range(messages)
    with opened(name) as chat:
        chat.presence.set(character, first, last, present=present)
        say(done.format(chat.cast.get(character).name, spelled(first, last)))
