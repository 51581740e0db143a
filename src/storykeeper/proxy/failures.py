"""When memory fails, a request goes on without it, unless that could give a secret away."""

import logging

from storykeeper.engine import Engine
from storykeeper.errors import Error, InvalidInput, StorageError
from storykeeper.proxy import troubles
from storykeeper.proxy.read.reading import Reading
from storykeeper.store import messages
from storykeeper.story.link import Trouble


def logged(error: Exception) -> Trouble:
    """Log a failure, with its traceback if it was not expected, and return the words for the player."""
    traceback = None if isinstance(error, Error) else error
    logging.getLogger("storykeeper").warning("Memory failed: %s", error, exc_info=traceback)
    return troubles.failed(error)


def refusal(why: str, error: Exception) -> Error:
    """The error for a request that is not sent on."""
    kind = InvalidInput if isinstance(error, InvalidInput) else StorageError
    return kind(f"{why} {troubles.failed(error).text}")


def refuse_if_secretive(engine: Engine, chat_id: str | None, reading: Reading, error: Exception) -> None:
    """Raise if a chat that cannot be read has secrets.

    If the chat is not known, any chat's secrets count. If nothing can be read, a group is taken to have some.
    """
    try:
        with engine.database.read() as db:
            has_secrets = messages.any_restricted(db, chat_id)
    except Error:
        has_secrets = reading.is_group
    if has_secrets:
        raise refusal("This chat has secrets, so the request was not sent.", error) from None
