"""Commands for a chat's cast, and for the characters that chats share."""

from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import ChatName, JsonFlag, number_range, opened, pairs
from storykeeper.cli.output import opening, print_json, say, table

app = typer.Typer()
characters_app = typer.Typer(help="List, rename or merge characters.")


@app.command()
def cast(
    name: ChatName,
    add: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Bring a character in.")] = None,
    knows: Annotated[
        list[str] | None, typer.Option(metavar="NAME=NUMBER", help="From which message they know.")
    ] = None,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Accept an import's guesses at who knows what.")
    ] = False,
    narrator: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who sees everything; '' for nobody.")
    ] = None,
    mute: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Reply only when picked.")] = None,
    unmute: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Take turns again.")] = None,
    json: JsonFlag = False,
) -> None:
    """Show or change who is in a chat and what they know."""
    with opened(name) as chat:
        for character in add or ():
            chat.cast.add(character)
        for character, number in pairs(knows).items():
            chat.cast.set_knowledge(character, number_range(number)[0])
        for member in chat.cast.all() if confirm else ():
            chat.cast.set_knowledge(member.id, member.knows_from)
        if narrator is not None:
            chat.cast.set_narrator(narrator or None)
        for character in [*(mute or ()), *(unmute or ())]:
            chat.cast.mute(character, character not in (unmute or ()))
        members, narrating = chat.cast.all(), chat.cast.narrator
    if json:
        return print_json(members)
    rows = [
        (
            m.id,
            m.name,
            ("narrator" if m == narrating else m.character.kind) + (", muted" if m.muted else ""),
            f"{m.knows_from}{'' if m.knowledge_confirmed else ' (a guess)'}",
        )
        for m in members
    ]
    return table(["Id", "Name", "Part", "Knows from"], rows)


@characters_app.callback(invoke_without_command=True)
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


@characters_app.command()
def rename(name: str, new_name: str) -> None:
    """Rename a character in every chat. The old name becomes an alias."""
    with storykeeper.open() as keeper:
        say(f"{name} is now {keeper.characters.rename(name, new_name).name}.")


@characters_app.command()
def alias(
    name: str,
    aliases: Annotated[list[str] | None, typer.Argument(metavar="[ALIAS]...", show_default=False)] = None,
) -> None:
    """Set the other names that a character goes by."""
    with storykeeper.open() as keeper:
        character = keeper.characters.set_aliases(name, aliases or ())
    say(f"{character.name} is also called: {', '.join(character.aliases) or 'nothing else'}.")


@characters_app.command()
def merge(name: str, into: str) -> None:
    """Make two characters one, such as an imported speaker and their card."""
    with storykeeper.open() as keeper:
        survivor = keeper.characters.merge(name, into=into)
    say(f"{name} is now {survivor.name} ({survivor.id}).")
