"""Starting a server or a worker."""

import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

import storykeeper
from storykeeper.cli.output import say
from storykeeper.errors import InvalidInput

if TYPE_CHECKING:
    from storykeeper.api.hosting import Host

app = typer.Typer()

_SHORTEST_TOKEN = 16
JsonLogs = Annotated[
    bool,
    typer.Option(
        "--json-logs",
        envvar="STORYKEEPER_JSON_LOGS",
        help="Log requests and warnings as JSON, with no story text.",
    ),
]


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
    jobs: Annotated[
        int,
        typer.Option(
            min=0, max=64, help="On PostgreSQL, the chats to do upkeep for at once. 0 leaves it to workers."
        ),
    ] = 2,
    json_logs: JsonLogs = False,
) -> None:
    """Run the web app, the proxy for your front end, and the REST API."""
    import webbrowser

    import uvicorn

    from storykeeper.server.access import Access, is_loopback
    from storykeeper.server.app import create_app
    from storykeeper.web.app import mount
    from storykeeper.web.sample import add_sample

    access = Access(token, tuple(origin.rstrip("/") for origin in allow_origin or ()), rate)
    with _running(json_logs) as hosted:
        keeper = hosted.keeper
        if not is_loopback(host) and len(token) < _SHORTEST_TOKEN and (token or not hosted.is_shared()):
            raise InvalidInput(
                f"Serving on {host} needs a token of {_SHORTEST_TOKEN} characters or more. Set STORYKEEPER_TOKEN."
            )
        with _listening(host, port) as listener:
            hosted.start_upkeep(jobs)
            if sample and keeper.is_new:
                add_sample(keeper)
            server = create_app(hosted, access, notes=notes)
            mount(server, hosted, access)
            address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            say(f"Storykeeper is at {address}", "bold")
            say(f"Give your front end {address}/v1 as its OpenAI-compatible address.")
            say(_describe_models(keeper))
            if hosted.queue and not jobs:
                say("Memory work waits in the queue for `storykeeper worker`.")
            if show:  # in a thread, since a browser in the terminal would hold the server up
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            own_logs = None if json_logs else uvicorn.config.LOGGING_CONFIG
            config = uvicorn.Config(
                server, log_config=own_logs, log_level="warning", timeout_graceful_shutdown=5
            )
            uvicorn.Server(config).run([listener])


@app.command()
def worker(
    jobs: Annotated[int, typer.Option(min=1, max=64, help="The chats to work on at once.")] = 4,
    patience: Annotated[
        float, typer.Option(min=0, help="When told to stop, the seconds to wait for requests in flight.")
    ] = 25,
    json_logs: JsonLogs = False,
) -> None:
    """Do memory work for the servers that share a PostgreSQL database."""
    with _running(json_logs, patience) as hosted:
        if not hosted.queue:
            raise InvalidInput(
                "A worker needs STORYKEEPER_DATABASE_URL. With a data folder, `serve` does the work."
            )
        hosted.start_upkeep(jobs)
        say("Waiting for memory work.")
        while True:
            time.sleep(60)


@contextmanager
def _running(json_logs: bool, patience: float = 3) -> Iterator["Host"]:
    """Whether it ends by SIGTERM or Ctrl-C, work in hand is finished and the database is closed in good order."""
    from storykeeper.api.hosting import Host

    logging.getLogger("storykeeper").setLevel(logging.WARNING)
    if json_logs:
        from storykeeper.server.monitoring import log_as_json

        log_as_json()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with storykeeper.open() as keeper:
        hosted = Host(keeper)
        try:
            yield hosted
        finally:
            hosted.close(patience)


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InvalidInput(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each piece of a reply would wait
    return listener


def _describe_models(keeper: "storykeeper.Keeper") -> str:
    connections = keeper.connections
    default = next((each for each in connections.all() if each.name == connections.default), None)
    if default is None:
        return "No provider is set up yet. Add one under Models in the web app."
    helper = connections.default_helper or default.model or "none"
    work = "with no model" if helper == "none" else f"by {helper}"
    return f"Replies come from {default.url}. Memory work is done {work}."
