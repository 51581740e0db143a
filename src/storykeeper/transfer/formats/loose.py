"""Reading objects that many editors write, each with its own idea of a field's type."""

from collections.abc import Collection
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from storykeeper.story.settings import ChatRole
from storykeeper.transfer.formats.documents import parse

_Model = TypeVar("_Model", bound=BaseModel)
_ROLES = {"0": "system", "1": "user", "2": "assistant"}


def _joined(value: Any) -> Any:
    is_lines = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return "\n".join(value) if is_lines else value


def _listed(value: Any) -> Any:
    if isinstance(value, list):
        return [each for each in value if each is not None]
    return [value] if isinstance(value, str) and value else value


def _split(value: Any) -> Any:
    if isinstance(value, str) and not value.startswith("/"):  # a pattern's commas are its own
        return [each.strip() for each in value.split(",") if each.strip()]
    return _listed(value)


Text = Annotated[str, BeforeValidator(_joined)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Words = Annotated[list[str], BeforeValidator(_split)]
Role = Annotated[ChatRole, BeforeValidator(lambda value: _ROLES.get(str(value), value))]


def known_as(default: Any, *names: str, **limits: Any) -> Any:
    """A field that goes by several names, of which the first that is there counts."""
    return Field(default, validation_alias=AliasChoices(*names), **limits)


def parse_loosely(
    kind: type[_Model], value: Any, where: str, *, strict: Collection[str] = ()
) -> tuple[_Model, list[str]]:
    """Read an object without the optional fields that make no sense, and return it with their names.

    It is still refused for a missing field, for a fault in one of `strict`, and for passing a limit of size.
    """
    unreadable: list[str] = []
    while isinstance(value, dict):
        try:
            return kind.model_validate(value), unreadable
        except ValidationError as error:
            faults = (each for each in error.errors() if each["loc"] and "too_long" not in each["type"])
            odd = {str(each["loc"][0]) for each in faults}.intersection(value).difference(strict)
        if not odd:
            break
        unreadable += sorted(name for name in odd if value[name] not in ("", [], {}, False))
        value = {name: field for name, field in value.items() if name not in odd}
    return parse(kind, value, where), unreadable


def described(unreadable: Collection[str]) -> list[str]:
    """Return how a warning names these fields."""
    return [f"the unreadable field {name}" for name in unreadable]
