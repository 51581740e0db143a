"""JSON as it arrives in files: one value or one a line, with limits and errors that name the line."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from storykeeper.errors import InvalidInput
from storykeeper.story.settings import first_problem
from storykeeper.story.text import MAX_TEXT, storable

MAX_NESTING = 64
MAX_BRACKETS = 5_000_000  # an empty object takes two bytes in a file, and thirty times that in memory

_CUT_OFF = "the file is cut off. Export or copy it again."
# Other threads can run only while Python code does, so without a hook a large file would stop them for seconds.
_DECODER = json.JSONDecoder(object_hook=lambda value: value)
_CONTENT = re.compile(r"[^\s\ufeff]")
_CLOSING = re.compile(r"[\]}]")
_Model = TypeVar("_Model", bound=BaseModel)


class Document(NamedTuple):
    line: int
    value: Any


class Foreign(BaseModel):
    """Part of another program's file. Unknown fields are kept, and null means the default."""

    model_config = ConfigDict(
        extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False, str_max_length=MAX_TEXT
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, values: Any) -> Any:
        return {k: v for k, v in values.items() if v is not None} if isinstance(values, dict) else values

    @property
    def unknown(self) -> dict[str, Any]:
        return self.model_extra or {}


def documents(data: bytes) -> Iterator[Document]:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if error.reason in ("unexpected end of data", "truncated data"):
            raise InvalidInput(f"line {line} ends in half a character: {_CUT_OFF}") from None
        raise InvalidInput(
            f"line {line} is not {error.encoding.upper()} text. Save the file as UTF-8."
        ) from None
    if text.count("{") + text.count("[") > MAX_BRACKETS:
        raise InvalidInput(f"it has more than {MAX_BRACKETS:,} objects and lists. Split it.")
    line, counted, position = 1, 0, 0
    while start := _CONTENT.search(text, position):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, position = _DECODER.raw_decode(text, start.start())
            yield Document(line, _storable(value, MAX_NESTING))
        except json.JSONDecodeError as error:
            raise InvalidInput(_syntax_problem(error, line, start.start())) from None
        except RecursionError:
            raise InvalidInput(f"line {line} is nested more than {MAX_NESTING} levels deep.") from None
        except ValueError:
            raise InvalidInput(f"line {line} has a number with too many digits.") from None


def _syntax_problem(error: json.JSONDecodeError, began: int, start: int) -> str:
    never_closed = error.msg.startswith("Unterminated") or not _CLOSING.search(error.doc, error.pos)
    if never_closed and error.doc[start] in "{[":
        line = error.doc.count("\n", 0, len(error.doc.rstrip())) + 1
        return f"line {line} is not valid JSON: {_CUT_OFF}"
    cause, ahead = (
        error.msg.lower().removesuffix(" at").removesuffix(" starting"),
        error.doc[error.pos :][:12],
    )
    if cause == "invalid control character":
        cause = "a text is cut off, or holds a raw line break or tab"
    elif ahead[:1] in ("}", "]") and error.doc[: error.pos].rstrip().endswith(","):
        cause = "a comma comes before a closing bracket"
    elif error.lineno > began and error.colno == 1:  # a missing end is noticed only on the next line
        return f"line {began} starts an entry that is unfinished at line {error.lineno}."
    elif ahead.strip():
        cause += f", found {ahead.split()[0]}"
    return f"line {error.lineno} is not valid JSON at column {error.colno} ({cause})."


def _storable(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, float):  # some tools write 2 as 2.0, which would not match a code
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        return value if math.isfinite(value) else None
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        raise RecursionError
    if isinstance(value, list):
        return [_storable(item, depth - 1) for item in value]
    return {storable(key): _storable(item, depth - 1) for key, item in value.items()}


def parse(kind: type[_Model], value: Any, where: str) -> _Model:
    if not isinstance(value, dict):
        raise InvalidInput(f"{where} should be a JSON object, in braces.")
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise InvalidInput(f"{where}: {first_problem(error)}.") from None


def left_out(parts: Mapping[str, object]) -> list[str]:
    """Return a warning that names those of a file's unused parts that hold something, if any do."""
    found = [name for name, content in parts.items() if content]
    return [f"Not imported: {', '.join(found)}."] if found else []
