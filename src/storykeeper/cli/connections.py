"""Commands for model connections. A key is never an argument, which other programs could read."""

import sys
from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import JsonFlag
from storykeeper.cli.output import print_json, progress_bar, say, table

app = typer.Typer(help="List, add or test connections to models.")

_PROVIDERS = (
    "openai, anthropic, openrouter, gemini, ollama, llama.cpp, koboldcpp, lmstudio, "
    "systemone, builtin or custom."
)
_HELPERS = {"own": "each chat's own model", "none": "no model"}


@app.callback(invoke_without_command=True)
def list_connections(context: typer.Context, json: JsonFlag = False) -> None:
    if context.invoked_subcommand:
        return None
    with storykeeper.open() as keeper:
        connections = keeper.connections
        known, default, embeddings = connections.all(), connections.default, connections.default_embeddings
        helper = connections.default_helper or "own"
        adjusted = {each.name: found for each in known if (found := connections.adjustments(each.name))}
    if json:
        return print_json(
            {
                "connections": known,
                "default": default,
                "helper": helper,
                "embeddings": embeddings,
                "adjustments": adjusted,
            }
        )
    rows = [
        (
            f"{c.name} (default)" if c.name == default else c.name,
            c.url or c.provider,
            c.model,
            c.embedding_model,
        )
        for c in known
    ]
    table(
        ["Name", "Address", "Model", "Embeddings"],
        rows,
        if_empty="No connections yet. Try `connections add`.",
    )
    for name, models in adjusted.items():
        for model, changes in models.items():
            say(f"Adjusted for {model} on {name}: {'; '.join(changes)}.")
    return say(f"Default helper: {_HELPERS.get(helper, helper)}. Default embeddings: {embeddings}.")


@app.command()
def add(
    name: str,
    provider: Annotated[str, typer.Option(help=_PROVIDERS)] = "custom",
    model: Annotated[
        str | None,
        typer.Option(help="The chat model. For builtin, a .gguf file or a Hugging Face repository."),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(help="The address, if not the provider's usual one.")
    ] = None,
    key_env: Annotated[str | None, typer.Option(help="The environment variable that holds the key.")] = None,
    context_window: Annotated[
        int | None,
        typer.Option(help="The model's limit, which lowers max_context. Ollama loads it with this window."),
    ] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds of silence before giving up (300).")] = None,
    strict_roles: Annotated[
        bool | None, typer.Option(help="Send one system message, then alternating turns.")
    ] = None,
    embedding_model: Annotated[str | None, typer.Option(help="Embed with this model.")] = None,
    embedding_url: Annotated[str | None, typer.Option(help="Embed at another address.")] = None,
    embedding_via: Annotated[
        str | None, typer.Option(help="Embed with another connection's key and address.")
    ] = None,
    embedding_batch: Annotated[int | None, typer.Option(help="The most texts in one request.")] = None,
    decision_threshold: Annotated[
        float | None, typer.Option(help="As a decision model, the least probability that is a yes (0.5).")
    ] = None,
    test: Annotated[bool, typer.Option("--test", help="Add it only if it answers.")] = False,
) -> None:
    """Add a connection, or replace the one of this name."""
    details = dict(locals())
    del details["test"]
    with storykeeper.open() as keeper:
        if test:
            with progress_bar("Asking"):
                keeper.connections.try_out(**details)
        connection = keeper.connections.add(**details)
    if provider == "builtin":
        return say(
            f"Added {name}. To load it now, and download it if need be, run: storykeeper connections test {name}"
        )
    if provider == "ollama" and not context_window:
        say(f"Ollama will load it with {connection.context_window:,} tokens. --context-window changes that.")
    source = (
        f"It reads its key from {connection.key_variable}. To store one"
        if connection.key_variable
        else "If it needs a key"
    )
    return say(f"Added {name}. {source}, run: storykeeper connections key {name}")


@app.command()
def key(name: str) -> None:
    """Store a connection's API key, typed or piped in, in a file that only you can read."""
    with storykeeper.open() as keeper:
        typed = typer.prompt("API key", hide_input=True) if sys.stdin.isatty() else sys.stdin.read()
        keeper.connections.set_key(name, typed.strip() or None)
    say(f"Stored the key for {name}." if typed.strip() else f"Removed the key for {name}.")


@app.command()
def test(name: str) -> None:
    """Send a connection one very small request."""
    with storykeeper.open() as keeper, progress_bar("Asking"):
        keeper.connections.test(name)
    say(f"{name} works.")


@app.command()
def default(name: str) -> None:
    """Choose the connection for chats that name none."""
    with storykeeper.open() as keeper:
        keeper.connections.set_default(name)
    say(f"Replies now come from {name}, unless a chat says otherwise.")


@app.command()
def helper(
    name: Annotated[str, typer.Argument(help="A connection, none, or own for each chat's own.")],
) -> None:
    """Choose the default model for memory work."""
    with storykeeper.open() as keeper:
        keeper.connections.set_default_helper(None if name == "own" else name)
    say(f"Memory work now goes to {_HELPERS.get(name, name)}, unless a chat says otherwise.")


@app.command()
def embeddings(
    name: Annotated[str, typer.Argument(help="builtin, multilingual, none or a connection.")],
) -> None:
    """Choose the default source of embeddings."""
    with storykeeper.open() as keeper:
        keeper.connections.set_default_embeddings(name)
    say(f"Embeddings now come from {name}, unless a chat or its connection says otherwise.")


@app.command()
def uses(name: str, json: JsonFlag = False) -> None:
    """List the chats whose own settings name a connection."""
    with storykeeper.open() as keeper:
        titles = keeper.connections.used_by(name)
    if json:
        return print_json(titles)
    return table(["Chat"], [(title,) for title in titles], if_empty=f"No chat names {name}.")


@app.command()
def remove(name: str) -> None:
    """Remove a connection and its stored key."""
    with storykeeper.open() as keeper:
        keeper.connections.remove(name)
        titles = keeper.connections.used_by(name)
    say(f"Removed {name}.")
    if titles:
        say(f"Choose another in the settings of: {', '.join(titles)}.")
