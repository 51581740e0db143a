"""Commands for the operator of a shared server."""

from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import JsonFlag, Yes, confirm
from storykeeper.cli.output import counted, print_json, say, table, warn

app = typer.Typer(
    help="List or manage the accounts of a shared server. "
    "To run any other command on an account's stories, set STORYKEEPER_ACCOUNT to its name."
)


@app.callback(invoke_without_command=True)
def list_accounts(context: typer.Context, json: JsonFlag = False) -> None:
    if context.invoked_subcommand:
        return None
    with storykeeper.open() as keeper:
        accounts = keeper.accounts.all()
    if json:
        return print_json(accounts)
    rows = [
        (account.name, *cells)
        for account in accounts
        for cells in [(t.id, t.label, f"{t.created_at:%Y-%m-%d}") for t in account.tokens]
        or [("none", "", "")]
    ]
    return table(
        ["Account", "Token", "Label", "Made"], rows, if_empty="No accounts. A single user needs none."
    )


@app.command()
def add(name: str, json: JsonFlag = False) -> None:
    """Make an account and print its token. From then on, the server asks every caller for one."""
    with storykeeper.open() as keeper:
        _show(keeper.accounts.add(name), json)


@app.command()
def token(
    name: str,
    label: Annotated[str, typer.Option(help="What it is for, such as a device.")] = "",
    json: JsonFlag = False,
) -> None:
    """Print a new token for an account. Its others still work."""
    with storykeeper.open() as keeper:
        _show(keeper.accounts.new_token(name, label), json)


@app.command()
def revoke(
    name: str,
    token_id: Annotated[str | None, typer.Argument(help="As listed. Without it, all of them.")] = None,
) -> None:
    """End an account's token at once. Its stories stay."""
    with storykeeper.open() as keeper:
        say(f"Revoked {counted(keeper.accounts.revoke(name, token_id), 'token')}.")


@app.command()
def remove(name: str, yes: Yes = False) -> None:
    """Erase an account, with its chats, characters, facts and connections."""
    confirm(f"Erase {name} and every story in it?", yes)
    with storykeeper.open() as keeper:
        keeper.accounts.remove(name)
    say(f"Removed {name}.")


def _show(token: str, json: bool) -> None:
    if json:
        return print_json({"token": token})
    say(token)
    return warn("This token is shown only once. It is the API key, and signs in to the web app.", "dim")
