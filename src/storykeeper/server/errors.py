"""One shape for every error, which OpenAI's clients also understand."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from storykeeper import errors
from storykeeper.story.text import storable

_KINDS: dict[type[Exception], tuple[int, str]] = {
    errors.NotFound: (404, "not_found"),
    errors.Ambiguous: (409, "ambiguous"),
    errors.InvalidInput: (422, "invalid_input"),
    errors.NotAllowed: (403, "forbidden"),
    errors.PromptTooLarge: (422, "prompt_too_large"),
    errors.ModelError: (502, "model_error"),
    errors.StorageError: (503, "storage_error"),
    errors.Error: (400, "error"),
}
_BY_STATUS = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    413: "too_large",
    429: "too_many_requests",
}


class Cause(BaseModel):
    type: str
    message: str


class Failure(BaseModel):
    error: Cause


# A crash's own text could hold a key.
CRASH = Failure(error=Cause(type="internal_error", message="Storykeeper met a fault. See the server's log."))


def described(error: errors.Error) -> tuple[int, Failure]:
    status, kind = next(_KINDS[each] for each in type(error).__mro__ if each in _KINDS)
    return status, Failure(error=Cause(type=kind, message=storable(str(error))))


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    cause = Cause(type=_BY_STATUS.get(status, "invalid_input"), message=storable(message))
    return JSONResponse(Failure(error=cause).model_dump(), status, headers)


def answer_to(error: errors.Error) -> JSONResponse:
    status, failure = described(error)
    return JSONResponse(failure.model_dump(), status)


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.Error)
    def expected(_: Request, error: errors.Error) -> JSONResponse:
        return answer_to(error)

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]  # without the value, which may be a key
        cause = first["msg"].removeprefix("Value error, ")
        return refusal(422, f"{'.'.join(map(str, first['loc']))}: {cause}.")

    @app.exception_handler(ClientDisconnect)
    def cut_short(_: Request, __: ClientDisconnect) -> JSONResponse:
        return refusal(400, "The request was cut short.")

    @app.exception_handler(Exception)
    def crashed(_: Request, __: Exception) -> JSONResponse:
        return JSONResponse(CRASH.model_dump(), 500, {"Connection": "close"})  # as uvicorn is about to
