"""The command that writes or erases a character's recollection of a scene."""

from typing import Annotated

import typer

from storykeeper.cli import scenes
from storykeeper.cli.arguments import ChatName, JsonFlag, TextArgument, Yes, confirm, opened, text_or_typed
from storykeeper.cli.output import warn
from storykeeper.errors import InvalidInput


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
