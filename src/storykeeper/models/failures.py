"""Turning a provider's failure into one line that says what to do, with no key in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from storykeeper.errors import ModelError
from storykeeper.models.chat import Declined, Rejected, Unsent
from storykeeper.models.connections import Endpoint
from storykeeper.models.exchange import MISSHAPEN
from storykeeper.models.refusals import error_message

BUSY = (429, 503, 529)  # turned away at the door, so nothing is billed

_SHORTEST_KEY = 8
_KEY_ADVICE = "Check the connection's API key."
_ADVICE = {
    400: "If the prompt is too long, set the connection's context_window; otherwise check the samplers.",
    401: _KEY_ADVICE,
    402: "Add credit with the provider.",
    403: _KEY_ADVICE,
    404: "Check the model's name and the address, which usually ends in /v1.",
    413: "Lower max_context.",
    429: "Wait a little, or check your quota with the provider.",
}


def _without_key(said: str, key: str) -> str:
    """Mask a key that a provider quotes. A placeholder such as "x" is masked only where it stands alone."""
    if len(key) >= _SHORTEST_KEY:
        return said.replace(key, "[key]")
    return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", said) if key else said


def _line(endpoint: Endpoint, what: str, advice: str, error: str = "") -> str:
    said = " ".join(_without_key(error_message(error), endpoint.key).split())[:300]
    where = f"Connection {endpoint.connection.name} ({endpoint.url})"
    return f"{where} {what}{f': {said}' if said else ''}".rstrip(".") + f". {advice}"


def status_error(endpoint: Endpoint, status: int, error: str) -> ModelError:
    """Return the error for an answer with this status. Its type says whether the request may have been billed."""
    line = _line(endpoint, f"answered {status}", _ADVICE.get(status, "Try again in a moment."), error)
    if status in (400, 422):
        return Rejected(line)
    return Declined(line) if status in BUSY or (status < 500 and status != 408) else ModelError(line)


def reported_error(endpoint: Endpoint, error: str) -> ModelError:
    """Return the error for one that came after status 200."""
    return ModelError(_line(endpoint, "reported an error", "Try again in a moment.", error))


def no_stream_error(endpoint: Endpoint, error: str) -> ModelError:
    """Return the error for a JSON object in place of a stream."""
    return ModelError(_line(endpoint, "did not stream an answer", _ADVICE[404], error))


def web_page_error(endpoint: Endpoint) -> ModelError:
    """Return the error for an HTML page in place of a stream."""
    advice = "This is not a model's address, which usually ends in /v1."
    return ModelError(_line(endpoint, "answered with a web page", advice))


def broken_stream_error(endpoint: Endpoint) -> ModelError:
    """Return the error for a stream that ends without saying why."""
    return ModelError(_line(endpoint, "broke off before the end of its answer", "Try again."))


@contextmanager
def translating_errors(endpoint: Endpoint) -> Iterator[None]:
    """Raise a failure of the wire as `ModelError`. The original is not chained, since it can quote the key."""
    try:
        yield
    except httpx2.RequestError as error:
        kind = Unsent if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) else ModelError
        if isinstance(error, httpx2.TimeoutException):
            what, advice = "did not answer in time", "Try again, or raise the connection's timeout."
        else:
            what, advice = "could not be reached, or broke off", "Check the address and that it is running."
        raise kind(_line(endpoint, what, advice)) from None
    except MISSHAPEN:
        raise ModelError(
            _line(endpoint, "sent something that is not a model's answer", _ADVICE[404])
        ) from None
