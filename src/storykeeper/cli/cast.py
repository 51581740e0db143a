"""The command that shows and changes a chat's cast."""

from typing import Annotated

import typer

from storykeeper.cli.arguments import ChatName, JsonFlag, number_range, opened, pairs
from storykeeper.cli.output import print_json, table

app = typer.Typer()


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
