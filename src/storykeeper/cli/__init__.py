"""The command line. Each command imports the engine only when it runs, so `--help` is instant."""

import io
import logging
import sys
import warnings

import typer

from storykeeper.cli import (
    accounts,
    casting,
    chats,
    connections,
    decisions,
    facts,
    maintenance,
    memory,
    play,
    scenes,
    serving,
    settings,
    summaries,
    templates,
    upkeep,
)
from storykeeper.cli.output import warn
from storykeeper.errors import Error, Notice

app = typer.Typer(
    help="Long-term memory for character chat. Data lives in $STORYKEEPER_HOME, or else in your data folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so perhaps a key
    rich_markup_mode=None,
)
for commands in (
    chats.app,
    play.app,
    serving.app,
    facts.app,
    memory.app,
    upkeep.app,
    decisions.app,
    settings.app,
    casting.app,
    maintenance.app,
):
    app.add_typer(commands)
app.add_typer(summaries.app, name="summaries")
app.add_typer(scenes.app, name="scenes")
app.add_typer(templates.app, name="templates")
app.add_typer(connections.app, name="connections")
app.add_typer(casting.characters_app, name="characters")
app.add_typer(accounts.app, name="accounts")


def main() -> None:
    logging.getLogger("storykeeper").setLevel(logging.ERROR)  # commands show a chat's problems themselves
    warnings.simplefilter("always", Notice)
    warnings.showwarning = lambda message, *_, **__: warn(str(message))
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="storykeeper")
    except Error as error:
        warn(str(error), "red")
        sys.exit(1)
