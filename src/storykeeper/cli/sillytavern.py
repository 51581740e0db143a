"""Installing the SillyTavern extension."""

from pathlib import Path
from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.output import say

app = typer.Typer(help="Use Storykeeper inside SillyTavern.", no_args_is_help=True)


@app.command()
def install(
    folder: Annotated[Path, typer.Argument(help="SillyTavern's own folder, or its data folder.")],
    origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL", help="Where you open SillyTavern, if not on this machine at its own port."
        ),
    ] = None,
    server: Annotated[
        str, typer.Option(metavar="URL", help="Where your browser finds Storykeeper.")
    ] = "http://127.0.0.1:8765",
) -> None:
    """Install or update the extension, and let that SillyTavern call Storykeeper."""
    from storykeeper.sillytavern import installing

    with storykeeper.open() as keeper:
        installed = installing.install(folder, keeper.folder, server=server, origins=origin or ())
    say(f"The extension is in {installed.path}", "bold")
    say(f"SillyTavern may call Storykeeper from {' and '.join(installed.origins)}.")
    say("Run `storykeeper serve`, and reload SillyTavern's page.")
