"""Commands for recollections, and for seeing what models have decided."""

from typing import Annotated

import typer

from storykeeper.cli import scenes
from storykeeper.cli.arguments import ChatName, JsonFlag, TextArgument, Yes, confirm, opened, text_or_typed
from storykeeper.cli.output import counted, print_json, say, warn
from storykeeper.errors import InvalidInput

app = typer.Typer()


@scenes.app.command()
def recollection(
    name: ChatName,
    number: scenes.SceneNumberArgument,
    character: str,
    text: TextArgument = None,
    delete: Annotated[bool, typer.Option("--delete", help="Erase it, and leave it unwritten.")] = False,
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Write how a character remembers a scene. It is never rewritten."""
    if delete and text is not None:
        raise InvalidInput("Give either a text or --delete.")
    with opened(name) as chat:
        owner = chat.cast.get(character)
        now = "".join(
            each.text for each in chat.scenes.get(number).recollections if each.character_id == owner.id
        )
        confirm(f"{owner.name} remembers: {now}\nErase this for good?", yes or not (delete and now))
        scene = chat.scenes.set_recollection(number, owner.id, None if delete else text_or_typed(text, now))
        scenes.show_scene(scene, json)
        if not (delete or chat.settings.recollections):
            warn(f"Prompts hold it once you run: storykeeper settings {chat.id} recollections=true")


@app.command()
def decisions(
    name: ChatName,
    limit: Annotated[int, typer.Option(min=1, help="How many, from the newest.")] = 10,
    json: JsonFlag = False,
) -> None:
    """Show what was decided about scene ends, recall and visibility. It asks no model."""
    with opened(name) as chat:
        latest = chat.upkeep.decisions()[:limit]
    if json:
        return print_json(latest)
    for each in reversed(latest):
        say(each.matter.capitalize(), "bold", end=" ")
        took = f"{counted(each.requests, 'request')} in {each.seconds:.1f} s"
        say(f"{each.at.astimezone():%Y-%m-%d %H:%M:%S} · {each.model} · {took}", "dim")
        for verdict in each.verdicts:
            score = "   –" if verdict.score is None else f"{verdict.score:.2f}"
            say(
                f"  {score} {'✓' if verdict.chosen else ' '} {verdict.subject}",
                None if verdict.chosen else "dim",
            )
        if each.fallback:
            say(f"  {each.fallback}", "yellow")
    return None if latest else say("No model has decided anything in this chat yet.")
