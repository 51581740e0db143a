"""Commands for the archive of closed scenes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from storykeeper.cli.arguments import (
    ChatName,
    JsonFlag,
    ListByDefault,
    TextArgument,
    Yes,
    confirm,
    number_range,
    opened,
    text_or_typed,
)
from storykeeper.cli.output import counted, opening, print_json, progress_bar, say, span, table
from storykeeper.cli.summaries import show_summary
from storykeeper.cli.views import show_messages
from storykeeper.cli.work import confirm_cost
from storykeeper.errors import InvalidInput

if TYPE_CHECKING:
    from storykeeper import Scene

app = typer.Typer(help="List, search or change a chat's scenes.", cls=ListByDefault, no_args_is_help=True)

SceneNumberArgument = Annotated[int, typer.Argument(metavar="SCENE", help="A scene's number.")]


@app.command("list")
def list_scenes(name: ChatName, json: JsonFlag = False) -> None:
    """List the scenes that have ended."""
    with opened(name) as chat:
        _show_all(chat.scenes.all(), json, "No scene has ended yet.")


@app.command()
def search(name: ChatName, words: str, json: JsonFlag = False) -> None:
    """List the scenes that hold all of some words."""
    with opened(name) as chat:
        _show_all(chat.scenes.search(words), json, "No scene holds all of those words.")


@app.command()
def show(
    name: ChatName,
    number: SceneNumberArgument,
    messages: Annotated[bool, typer.Option("--messages", help="Print its messages too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Print a scene's audience, recap and recollections."""
    with opened(name) as chat:
        scene = chat.scenes.get(number)
        earlier = chat.messages(before=scene.last + 1, limit=scene.last - scene.first + 1 if messages else 0)
        own = [message for message in earlier if message.number >= scene.first]
        if json:
            return print_json({"scene": scene, "messages": own} if messages else scene)
        show_scene(scene)
        say(end="\n" if own else "")
        return show_messages(chat, own)


@app.command()
def end(
    name: ChatName,
    message: Annotated[int | None, typer.Argument(help="Its last message, if not the newest.")] = None,
) -> None:
    """End a scene yourself."""
    with opened(name) as chat:
        chat.scenes.end(message)
    say(f"The scene has ended. Its recap follows as you play, or with: storykeeper prepare {chat.id}")


@app.command()
def reopen(name: ChatName, number: SceneNumberArgument) -> None:
    """Take away a scene's end, so that it runs on into the next."""
    with opened(name) as chat:
        chat.scenes.reopen(number)
    say(f"Scene {number} now runs on into what follows it.")


@app.command()
def edit(
    name: ChatName, number: SceneNumberArgument, text: TextArgument = None, json: JsonFlag = False
) -> None:
    """Write a scene's recap yourself. It is never rewritten."""
    with opened(name) as chat:
        recap = chat.scenes.get(number).recap
        show_scene(chat.scenes.edit(number, text_or_typed(text, recap.text if recap else "")), json)


@app.command()
def audience(
    name: ChatName,
    number: SceneNumberArgument,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", show_default=False)] = None,
    nobody: Annotated[bool, typer.Option("--nobody", help="Only a narrator remembers it.")] = False,
    automatic: Annotated[bool, typer.Option("--automatic", help="Leave it to Storykeeper again.")] = False,
    json: JsonFlag = False,
) -> None:
    """Say who was in a scene, and so remembers it."""
    if bool(names) + nobody + automatic != 1:
        raise InvalidInput("Give either some names, --nobody or --automatic.")
    with opened(name) as chat:
        show_scene(chat.scenes.set_audience(number, None if automatic else names or []), json)


@app.command()
def enable(name: ChatName, number: SceneNumberArgument) -> None:
    """Let a scene be remembered again."""
    with opened(name) as chat:
        chat.scenes.enable(number)
    say(f"Scene {number} is remembered again.")


@app.command()
def disable(name: ChatName, number: SceneNumberArgument) -> None:
    """Have nobody remember a scene: neither its recap nor its messages."""
    with opened(name) as chat:
        chat.scenes.enable(number, False)
    say(f"Nobody remembers scene {number} now.")


@app.command()
def delete(name: ChatName, number: SceneNumberArgument, yes: Yes = False) -> None:
    """Erase a scene's recap. Its messages can still be recalled."""
    with opened(name) as chat:
        if not yes:
            show_scene(chat.scenes.get(number))
        confirm("Erase this recap for good? The scene's state entries stay.", yes)
        chat.scenes.delete_recap(number)
    say(f"Erased the recap of scene {number}.")


@app.command()
def rescan(
    name: ChatName,
    messages: Annotated[
        str | None,
        typer.Option("--messages", metavar="RANGE", help="Such as 1-80. By default, the open scene."),
    ] = None,
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Look for the ends of scenes again, and recap those that change."""
    first, last = (None, None) if messages is None else number_range(messages)
    with opened(name) as chat:
        confirm_cost(chat.scenes.rescan_estimate(first, last), yes)
        before = {(scene.first, scene.last) for scene in chat.scenes.all()}
        with progress_bar("Finding scenes") as progress:
            chat.scenes.rescan(first, last, progress)
        changed = [scene for scene in chat.scenes.all() if (scene.first, scene.last) not in before]
    _show_all(changed, json, "No new scene was found.")


@app.command()
def clear(name: ChatName, yes: Yes = False) -> None:
    """Erase all generated summaries and detected scenes. Messages, facts and your own text stay."""
    with opened(name) as chat:
        scenes = counted(len(chat.scenes.all()), "scene")
        confirm(
            f"{chat.title} has {scenes}. Erase every generated summary, state entry and detected scene?", yes
        )
        chat.scenes.clear()
    say(f"Erased. To start afresh, run: storykeeper prepare {chat.id}")


def _show_all(scenes: Sequence["Scene"], json: bool, if_empty: str) -> None:
    if json:
        return print_json(scenes)
    rows = [
        (
            s.number,
            span(s.first, s.last),
            opening(_when(s), 16),
            opening(_audience(s), 20),
            opening(_gist(s), 120),
        )
        for s in scenes
    ]
    return table(["Scene", "Messages", "When", "Audience", "Recap"], rows, if_empty=if_empty, clipped=True)


def show_scene(scene: "Scene", json: bool = False) -> None:
    if json:
        return print_json(scene)
    say(f"Scene {scene.number}", "bold", end=" ")
    say(" · ".join(filter(None, [f"messages {span(scene.first, scene.last)}", _when(scene)])), "dim")
    deciders = {"who spoke": "going by who spoke", "helper": "as the helper read it", "user": "as you set it"}
    how = "while disabled" if scene.disabled == ((scene.first, scene.last),) else deciders[scene.decided_by]
    say(f"Remembered by {_audience(scene)}, {how}.")
    if scene.disabled:
        say(f"Nobody remembers {_disabled(scene)} until you enable the scene.")
    show_summary(scene.recap) if scene.recap else say("It has no recap yet.")
    for each in scene.recollections:
        notes = ["by hand" if each.by_hand else "", "" if each.state == "ready" else each.state]
        say(f"\n{each.character} remembers", "bold", end=" ")
        say(" · ".join(filter(None, notes)), "dim")
        say(each.text, end="\n" if each.text else "")
    return None


def _when(scene: "Scene") -> str:
    return scene.date or (str(scene.at.date()) if scene.at else "")


def _audience(scene: "Scene") -> str:
    return ", ".join(scene.audience) or "nobody"


def _gist(scene: "Scene") -> str:
    state, text = (scene.recap.state, scene.recap.text) if scene.recap else ("unwritten", "")
    if scene.disabled and state != "disabled":
        return f"({_disabled(scene)} disabled) {text}"
    return text if state in ("ready", "covered") else f"({state}) {text}"


def _disabled(scene: "Scene") -> str:
    return "messages " + ", ".join(span(*each) for each in scene.disabled)
