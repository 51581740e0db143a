"""Looking after the data: backups, the move to PostgreSQL, and the doctor."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import JsonFlag, Yes, confirm
from storykeeper.cli.output import counted, print_json, progress_bar, say
from storykeeper.errors import InvalidInput

if TYPE_CHECKING:
    from storykeeper.transfer.backups import Copied

app = typer.Typer()

_COLOURS = {"ok": None, "warning": "yellow", "failed": "red"}


@app.command()
def backup(
    path: Annotated[Path, typer.Argument(help="A new file, or a folder to put a dated one in.")] = Path(),
    json: JsonFlag = False,
) -> None:
    """Copy everything but API keys to one ZIP file. A server may keep running."""
    if path.is_dir():
        path /= f"storykeeper-{datetime.now():%Y-%m-%d-%H%M%S}.zip"
    with progress_bar("Backing up"):
        copied = storykeeper.backup(path)
    if json:
        print_json(
            {"path": path, "chats": copied.chats, "messages": copied.messages, "accounts": copied.accounts}
        )
    else:
        say(f"Backed up {_describe(copied)} to {path}.")


@app.command()
def restore(path: Annotated[Path, typer.Argument(help="A file that backup wrote.")]) -> None:
    """Fill an empty data folder or database from a backup. Nothing is ever overwritten."""
    with progress_bar("Restoring"):
        copied = storykeeper.restore(path)
    say(
        f"Restored {_describe(copied)}. A backup holds no API keys; `storykeeper doctor` shows any that are missing."
    )


@app.command()
def move(
    url: Annotated[
        str, typer.Argument(envvar="STORYKEEPER_DATABASE_URL", help="As in postgresql://user@host/database.")
    ] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Let the data folder take writes again.")] = False,
    yes: Yes = False,
) -> None:
    """Copy the data folder into an empty PostgreSQL database. The folder is kept, and takes no more writes."""
    if undo:
        confirm("What was written to PostgreSQL since the move will not be in the folder. Go on?", yes)
        storykeeper.move(None)
        say("The data folder takes writes again. Unset STORYKEEPER_DATABASE_URL to use it.")
        return
    if not url:
        raise InvalidInput("Give the database's address, as in postgresql://user@host/database.")
    with progress_bar("Moving"):
        copied = storykeeper.move(url)
    say(f"Moved {_describe(copied)}. Set STORYKEEPER_DATABASE_URL to that address, and restart any server.")


@app.command()
def doctor(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild damaged indexes.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Send no requests.")] = False,
    json: JsonFlag = False,
) -> None:
    """Check the database, the models and the connections, each of which is sent one very small request."""
    with progress_bar("Checking"):
        findings = storykeeper.doctor(repair=repair, offline=offline)
    if json:
        print_json(findings)
    else:
        for each in findings:
            say(f"{each.state:8}{each.subject}: {each.text}", _COLOURS[each.state])
    if any(each.state == "failed" for each in findings):
        raise typer.Exit(1)


def _describe(copied: "Copied") -> str:
    accounts = f", and {counted(copied.accounts, 'account')}" if copied.accounts else ""
    return f"{counted(copied.chats, 'chat')} with {counted(copied.messages, 'message')}{accounts}"
