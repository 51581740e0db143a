"""Expected failures. Each message is one line that says what went wrong and what to do.

Every door shows the same message, so a command or a flag goes in backticks inside brackets,
which the web app leaves out.
"""


class Error(Exception):
    """The base of every expected failure."""

    def __str__(self) -> str:
        return " ".join(super().__str__().splitlines())  # it may quote a name or a text


class NotFound(Error):
    """No chat, message, character or connection goes by that name or number."""


class Ambiguous(Error):
    """A name fits several things; the message lists them."""


class InvalidInput(Error):
    """A file, setting or argument cannot be used. Nothing was changed."""


class NotAllowed(InvalidInput):
    """On a shared server, only the operator may do that."""


class PromptTooLarge(Error):
    """Something that must be sent does not fit the context cap."""


class ModelError(Error):
    """A chat or embedding model is missing, unreachable or refused the request."""


class StorageError(Error):
    """The data folder cannot be read or written."""


class Notice(UserWarning):
    """A change was made, and it has a consequence that the user should hear of."""
