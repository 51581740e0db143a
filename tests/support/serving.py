"""Storykeeper's own server on loopback, in a thread or as a process."""

import json
import re
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import uvicorn

from storykeeper.api.hosting import Host
from storykeeper.server.access import Access
from storykeeper.server.app import create_app
from support.summarisers import eventually


@contextmanager
def serving(keeper, **access):
    """Gives the server's address."""
    host = keeper if isinstance(keeper, Host) else Host(keeper)
    server = uvicorn.Server(uvicorn.Config(create_app(host, Access(**access)), log_level="warning"))
    with host, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)


def post_and_leave(url, body, *, once):
    """Send a request, and hang up without its answer as soon as a condition holds."""
    address = urlsplit(str(url))
    with closing(HTTPConnection(address.netloc)) as connection:
        connection.request("POST", address.path, json.dumps(body), {"Content-Type": "application/json"})
        eventually(once)


@contextmanager
def started(*arguments, **options):
    """A command that runs until it is stopped, once it has said that it is ready. A server has a `url`."""
    command = [sys.executable, "-u", "-m", "storykeeper", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", **options) as process:
        try:
            greeting = process.stdout.readline()
            assert greeting, f"{arguments[0]} did not start"
            process.url = next(iter(re.findall(r"http://\S+", greeting)), None)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
