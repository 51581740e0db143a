"""The command line. Each command imports the engine only when it runs, so `--help` is instant."""

import atexit
import gc
import io
import logging
import sys
import warnings
from importlib import import_module

import typer

from storykeeper.cli.output import warn
from storykeeper.errors import Error, Notice

app = typer.Typer(
    help="Long-term memory for character chat. Data lives in $STORYKEEPER_HOME, or else in your data folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so perhaps a key
    rich_markup_mode=None,
)
# Each is a module of this package. The commands of the first stand alone, and the others' follow its name.
_COMMANDS = (
    "chats",
    "play",
    "serving",
    "facts",
    "state",
    "memory",
    "upkeep",
    "settings",
    "cast",
    "maintenance",
)
_GROUPS = (
    "summaries",
    "scenes",
    "presence",
    "templates",
    "connections",
    "characters",
    "lorebooks",
    "accounts",
    "sillytavern",
)
for module in (*_COMMANDS, *_GROUPS):
    app.add_typer(import_module(f"{__name__}.{module}").app, name=module if module in _GROUPS else None)
import_module(f"{__name__}.recollections")  # adds a command to `scenes`


def main() -> None:
    # Libraries and chats are many objects that stay, and looking through them for garbage holds everything up.
    gc.set_threshold(50_000, 20)
    atexit.register(gc.freeze)  # or Python would collect every imported module, which takes up to a second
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
