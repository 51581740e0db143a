"""Storykeeper's own server on loopback, in a thread."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from storykeeper.server.access import Access
from storykeeper.server.app import create_app


@contextmanager
def serving(keeper, **access):
    """Gives the server's address."""
    server = uvicorn.Server(uvicorn.Config(create_app(keeper, Access(**access)), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)
