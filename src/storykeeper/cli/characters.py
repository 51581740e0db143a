"""Commands for the characters that chats share."""

from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import JsonFlag
from storykeeper.cli.output import opening, print_json, say, table

app = typer.Typer(help="List, rename or merge characters.")


@app.callback(invoke_without_command=True)
def list_characters(context: typer.Context, json: JsonFlag = False) -> None:
    if context.invoked_subcommand:
        return None
    with storykeeper.open() as keeper:
        characters = keeper.characters.all()
    if json:
        return print_json(characters)
    rows = [
        (c.id, c.name, c.kind, ", ".join(c.aliases), c.card and opening(c.card.description, 30))
        for c in characters
    ]
    return table(["Id", "Name", "Kind", "Aliases", "Card"], rows, if_empty="No characters yet.")


@app.command()
def rename(name: str, new_name: str) -> None:
    """Rename a character in every chat. The old name becomes an alias."""
    with storykeeper.open() as keeper:
        say(f"{name} is now {keeper.characters.rename(name, new_name).name}.")


@app.command()
def alias(
    name: str,
    aliases: Annotated[list[str] | None, typer.Argument(metavar="[ALIAS]...", show_default=False)] = None,
) -> None:
    """Set the other names that a character goes by."""
    with storykeeper.open() as keeper:
        character = keeper.characters.set_aliases(name, aliases or ())
    say(f"{character.name} is also called: {', '.join(character.aliases) or 'nothing else'}.")


@app.command()
def merge(name: str, into: str) -> None:
    """Make two characters one, such as an imported speaker and their card."""
    with storykeeper.open() as keeper:
        survivor = keeper.characters.merge(name, into=into)
    say(f"{name} is now {survivor.name} ({survivor.id}).")
