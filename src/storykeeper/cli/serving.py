"""Starting the server."""

import logging
import signal
import socket
import sys
import threading
from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.output import say
from storykeeper.errors import InvalidInput

app = typer.Typer()

_SHORTEST_TOKEN = 16


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8765,
    host: Annotated[
        str, typer.Option(help="Any address but this machine's own needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str, typer.Option(envvar="STORYKEEPER_TOKEN", help="What callers must give as their API key.")
    ] = "",
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A browser front end that may call. Repeat for more."),
    ] = None,
    rate: Annotated[int, typer.Option(min=1, help="The most requests a minute from one address.")] = 6_000,
    notes: Annotated[
        bool, typer.Option(help="Add confirmations to replies that pass through the proxy.")
    ] = True,
    show: Annotated[bool, typer.Option("--open/--no-open", help="Open the web app in your browser.")] = False,
    sample: Annotated[
        bool, typer.Option("--sample", help="If there are no chats yet, add the sample story.")
    ] = False,
) -> None:
    """Run the web app, the proxy for your front end, and the REST API."""
    import webbrowser

    import uvicorn

    from storykeeper.server.access import Access, is_loopback
    from storykeeper.server.app import create_app
    from storykeeper.web.app import mount
    from storykeeper.web.sample import add_sample

    if not is_loopback(host) and len(token) < _SHORTEST_TOKEN:
        raise InvalidInput(
            f"Serving on {host} needs a token of {_SHORTEST_TOKEN} characters or more. Set STORYKEEPER_TOKEN."
        )
    access = Access(token, tuple(origin.rstrip("/") for origin in allow_origin or ()), rate)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InvalidInput(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each piece of a reply would wait
    logging.getLogger("storykeeper").setLevel(logging.WARNING)
    with listener, storykeeper.open(background=True) as keeper:
        if sample and not keeper.chats():
            add_sample(keeper)
        server = create_app(keeper, access, notes=notes)
        mount(server, keeper, access)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        say(f"Storykeeper is at {address}", "bold")
        say(f"Give your front end {address}/v1 as its OpenAI-compatible address.")
        say(_models(keeper))
        if show:  # in a thread, since a browser in the terminal would hold the server up
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        config = uvicorn.Config(server, log_level="warning", timeout_graceful_shutdown=5)
        signal.signal(
            signal.SIGTERM, lambda *_: sys.exit()
        )  # so that the data folder is closed in good order
        uvicorn.Server(config).run([listener])


def _models(keeper: "storykeeper.Keeper") -> str:
    connections = keeper.connections
    default = next((each for each in connections.all() if each.name == connections.default), None)
    if default is None:
        return "No provider is set up yet. Add one under Models in the web app."
    helper = connections.default_helper or default.model or "none"
    work = "with no model" if helper == "none" else f"by {helper}"
    return f"Replies come from {default.url}. Memory work is done {work}."
