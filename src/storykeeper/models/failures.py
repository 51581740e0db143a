"""Turning a provider's failure into one line that says what to do, with no key in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType

import httpx2

from storykeeper.errors import ModelError
from storykeeper.models.chat import Rejected
from storykeeper.models.connections import Endpoint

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


def _failure(endpoint: Endpoint, what: str, advice: str, detail: object = "") -> ModelError:
    said = str(detail).replace(endpoint.key, "[key]") if endpoint.key else str(detail)
    said = " ".join(said.split())[:300]
    where = f"Connection {endpoint.connection.name} ({endpoint.url})"
    return ModelError(f"{where} {what}{f': {said}' if said else ''}".rstrip(".") + f". {advice}")


def broken_stream_error(endpoint: Endpoint) -> ModelError:
    return _failure(endpoint, "broke off before the end of its answer", "Try again.")


def expect_stream(endpoint: Endpoint, response: httpx2.Response) -> None:
    """Some servers answer a failure with status 200 and a JSON body, which the SDKs read as no events."""
    is_json = "application/json" in response.headers.get("content-type", "")
    if is_json and response.read().lstrip().startswith(b"{"):
        raise _failure(endpoint, "did not stream an answer", _ADVICE[404], _message(response.json()) or "")


@contextmanager
def translating_errors(endpoint: Endpoint, sdk: ModuleType) -> Iterator[None]:
    """Raise either SDK's errors as `ModelError`. The originals are not chained, since they can quote the key."""
    failure = partial(_failure, endpoint)
    try:
        yield
    except (sdk.APITimeoutError, httpx2.TimeoutException):
        raise failure("did not answer in time", "Try again, or raise the connection's timeout.") from None
    except (sdk.APIConnectionError, httpx2.TransportError):
        raise failure(
            "could not be reached, or broke off", "Check the address and that it is running."
        ) from None
    except sdk.APIStatusError as error:
        advice = _ADVICE.get(error.status_code, "Try again in a moment.")
        failed = failure(f"answered {error.status_code}", advice, _message(error.body) or error.message)
        raise Rejected(str(failed)) if error.status_code in (400, 422) else failed from None
    except sdk.APIError as error:
        raise failure("reported an error", "Try again in a moment.", error.message) from None
    except (ValueError, TypeError, AttributeError, KeyError):  # the SDKs do not validate what they parse
        raise failure("sent something that is not a model's answer", _ADVICE[404]) from None


def _message(body: object) -> object:
    while isinstance(body, dict):
        body = body.get("error") or body.get("message")
    return body
