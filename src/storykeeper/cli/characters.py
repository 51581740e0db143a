"""Commands for the characters that chats share."""

from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import JsonFlag, TextArgument, Yes, confirm, text_or_typed
from storykeeper.cli.output import opening, print_json, say, table

app = typer.Typer(help="List, rename, merge or delete characters and personas.")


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


@app.command()
def describe(name: str, text: TextArgument = None) -> None:
    """Set the description that a persona's new stories start with."""
    with storykeeper.open() as keeper:
        persona = keeper.characters.get(name)
        keeper.characters.edit(persona.id, description=text_or_typed(text, persona.description).strip())
    say(f"{persona.name}'s new stories start with that description.")


@app.command()
def delete(name: str, yes: Yes = False) -> None:
    """Erase a character or a persona. Their chats keep them as a name."""
    from storykeeper.story.deleting import character_warning

    with storykeeper.open() as keeper:
        character = keeper.characters.get(name)
        uses = keeper.characters.uses(character.id)
        warning = character_warning(character, uses.chats.values(), [fact.text for fact in uses.facts])
        confirm(f"{warning} Delete {character.name}?", yes)
        keeper.characters.delete(character.id)
    say(f"Deleted {character.name}.")
