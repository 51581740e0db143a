"""Files that are written from the code, so that they cannot fall behind it. See scripts/write-reference."""

import dataclasses
import enum
import inspect
import json
import tempfile
import typing
from functools import cached_property

import httpx2
import pydantic
import typer

import storykeeper
from storykeeper import cli
from storykeeper.models.choice import Environment
from support import ROOT
from support.serving import serving

# Storykeeper's own server, app and bookkeeping use these. They are not documented, and so not promised.
INTERNAL = {
    *("Keeper.proxy", "Keeper.glance", "Connections.providers", "Settings.zone", "Preset.titles"),
    *("Keeper.sync", "Memories.unread"),
    *("Keeper.account_id", "Connections.sets_addresses"),
    *("Fact.announced", "Fact.batch", "Fact.candidates", "Fact.forgets", "Fact.state", "Fact.about"),
}


def _commands(command=None, name="storykeeper"):
    command = command or typer.main.get_command(cli.app)
    yield name, command
    for word, each in sorted(getattr(command, "commands", {}).items()):
        yield from _commands(each, f"{name} {word}")


def _usage(name, command):
    words = [name]
    for each in command.params:
        if each.param_type_name == "option":
            flags = "|".join([*each.opts, *each.secondary_opts])
            word = flags if each.is_flag else f"{flags} {each.name.upper()}"
        else:
            word = (each.metavar or each.name.upper() + "..." * (each.nargs < 0)).strip("[]").replace("]", "")
        words.append(word if each.required else f"[{word}]")
    return " ".join(words)


def _runnable():
    return [
        (name, command)
        for name, command in _commands()
        if not hasattr(command, "commands") or command.invoke_without_command
    ]


def commands_page():
    rows = (f"| `{name.partition(' ')[2]}` | {each.get_short_help_str(500)} |" for name, each in _runnable())
    return (
        "# Commands\n\n"
        "Each follows `storykeeper`, and `--help` gives its arguments. Those that print data take `--json`.\n"
        "A chat is named by its title, its id or the first few characters of its id.\n\n"
        "| Command | What it does |\n|---|---|\n" + "\n".join(rows) + "\n"
    )


def settings_page():
    defaults = storykeeper.Settings().model_dump(mode="json")

    def row(name, field):
        default = defaults[name]
        shown = (
            "" if default in (None, "", {}) or name == "preset" else f"`{json.dumps(default).strip(chr(34))}`"
        )
        bounds = {kind: getattr(m, kind) for m in field.metadata for kind in ("ge", "le") if hasattr(m, kind)}
        allowed = f" From {bounds['ge']:,} to {bounds['le']:,}." if "le" in bounds else ""
        if typing.get_origin(field.annotation) is typing.Literal:
            allowed = f" One of {', '.join(f'`{each}`' for each in typing.get_args(field.annotation))}."
        return f"| `{name}` | {shown} | {field.description}{allowed} |"

    rows = (row(name, field) for name, field in storykeeper.Settings.model_fields.items())
    return (
        "# Settings\n\n"
        "Each chat has its own. Change them in the web app, with `chat.configure(tail=20)`, or with\n"
        "`storykeeper settings CHAT tail=20`; `tail=` restores the default. `samplers` and the\n"
        "[`preset`](memory.md#presets) are written as JSON.\n\n"
        "| Setting | Default | Meaning |\n|---|---|---|\n" + "\n".join(rows) + "\n\n"
        "## Environment\n\n"
        "| Variable | Meaning |\n|---|---|\n" + "".join(f"| `{n}` | {m} |\n" for n, m in _variables().items())
    )


def _variables():
    of_commands = {p.envvar: p.help for _, command in _runnable() for p in command.params if p.envvar}
    fields = Environment.model_fields.items()
    return of_commands | {f"STORYKEEPER_{name.upper()}": field.description for name, field in fields}


def _signature(function):
    """Without types, which a caller does not name."""
    bare = [
        each.replace(annotation=each.empty, default="…" if callable(each.default) else each.default)
        if each.default is not each.empty
        else each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare))


def _classes_in(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("storykeeper"):
        yield annotation
    for each in typing.get_args(annotation):
        yield from _classes_in(each)


def _members(kind, sample):
    """A line for each public member, with the type that it leads to. Of plain data, only the values are public."""
    if issubclass(kind, BaseException):
        yield f"({kind.__base__.__name__})", None
        return
    if issubclass(kind, enum.Enum):
        yield from ((f".{each.name} = {each.value!r}", None) for each in kind)
        return
    if issubclass(kind, pydantic.BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    elif dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
        fields = typing.get_type_hints(kind)
    else:
        fields = {name: type(value) for name, value in vars(sample).items()} if sample else {}
    yield from ((f".{name}", leads_to) for name, leads_to in fields.items() if not name.startswith("_"))
    is_data = bool(fields) and not any(name.startswith("_") for name in fields)
    for name, member in vars(kind).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            yield f".{name}", typing.get_type_hints(getter).get("return")
        elif inspect.isfunction(member) and not is_data:
            yield f".{name}{_signature(member)}", typing.get_type_hints(member).get("return")


def _library(keeper):
    exported = [getattr(storykeeper, name) for name in storykeeper.__all__]
    yield from (f"storykeeper.{name}" for name in storykeeper.__all__)
    yield from (f"storykeeper.{f.__name__}{_signature(f)}" for f in exported if inspect.isfunction(f))
    chat = keeper.create_chat(["Mira"])
    samples = {type(each): each for each in (keeper, chat, chat.reply())}
    waiting, seen = list(filter(inspect.isclass, exported)), set()
    for kind in waiting:
        if kind not in seen:
            seen.add(kind)
            for line, leads_to in _members(kind, samples.get(kind)):
                if kind.__name__ + line.partition("(")[0] not in INTERNAL:
                    yield kind.__name__ + line
                    waiting += _classes_in(leads_to)


def _routes(keeper):
    with serving(keeper) as url:
        described = httpx2.get(f"{url}/api/v1/openapi.json", timeout=60).json()
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            query = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            yield f"{method.upper()} {path}{'?' * bool(query)}{'&'.join(query)}"


def surface():
    with (
        tempfile.TemporaryDirectory() as folder,
        storykeeper.open(folder, model=lambda _: iter(()), embeddings="none") as keeper,
    ):
        parts = _library(keeper), (_usage(*each) for each in _runnable()), _routes(keeper), _variables()
        return "\n\n".join("\n".join(sorted(part)) for part in parts) + "\n"


FILES = {
    "docs/commands.md": commands_page,
    "docs/settings.md": settings_page,
    "tests/released/surface.txt": surface,
}

if __name__ == "__main__":
    for name, write in FILES.items():
        (ROOT / name).write_text(write(), encoding="utf-8")
