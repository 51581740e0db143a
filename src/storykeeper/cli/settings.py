"""The command that shows and changes a chat's settings."""

from json import JSONDecodeError, dumps, loads
from typing import Annotated, Any

import typer

import storykeeper
from storykeeper.cli.arguments import ChatName, JsonFlag, opened, pairs
from storykeeper.cli.output import opening, print_json, say, table
from storykeeper.errors import InvalidInput

app = typer.Typer()

_WRITTEN_AS_JSON = ("samplers", "preset")


@app.command()
def settings(
    name: ChatName,
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="NAME= restores a default.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Show a chat's settings, or change some."""
    values = {setting.replace("-", "_"): text for setting, text in pairs(changes).items()}
    with opened(name) as chat:
        current = (
            chat.configure(**{s: _parse(s, text) for s, text in values.items()}) if values else chat.settings
        )
    shown = current.model_dump(mode="json")
    if json:
        print_json(shown)
    elif values:
        say("\n".join(f"{setting} = {_format(shown[setting])}" for setting in values))
    else:
        fields = storykeeper.Settings.model_fields
        table(
            ["Setting", "Value", "Meaning"],
            [(s, _format(v), fields[s].description) for s, v in shown.items()],
        )


def _parse(setting: str, text: str) -> Any:
    try:
        return loads(text) if text and setting in _WRITTEN_AS_JSON else text or None
    except (JSONDecodeError, RecursionError):
        raise InvalidInput(
            f"{setting} is written as JSON, as in samplers='{{\"temperature\": 0.8}}'."
        ) from None


def _format(value: Any) -> str:
    return opening(value if isinstance(value, str) else "" if value is None else dumps(value), 30)
