"""What a route is given: its keeper, its chat, and input that is safe to hand on."""

import math
from typing import Annotated, Any, Self

from fastapi import Depends, Path, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from storykeeper import Chat, Keeper
from storykeeper.server.access import keeper_of
from storykeeper.story.text import MAX_TEXT, clean_name, storable

_DEEPEST, _LARGEST = 32, 2**63 - 1

Number = Annotated[int, Field(ge=0, le=2**31 - 1)]
# Checked on arrival, where one request makes several changes and must not stop half way.
Name = Annotated[str, AfterValidator(clean_name)]


async def current_keeper(request: Request) -> Keeper:
    return keeper_of(request)


TheKeeper = Annotated[Keeper, Depends(current_keeper)]


def _named_chat(keeper: TheKeeper, chat: Annotated[str, Path(description="Its id or title.")]) -> Chat:
    return keeper.chat(chat)


TheChat = Annotated[Chat, Depends(_named_chat)]


class Body(BaseModel):
    # An unknown field is an error: a typo in hidden_from must not leave a secret in the open.
    model_config = ConfigDict(extra="forbid", str_max_length=MAX_TEXT, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _can_be_stored(cls, data: object) -> object:
        return _storable(data, 0)


class Shown(BaseModel):
    """A response that publishes some of a library object's attributes."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)

    @classmethod
    def of(cls, source: Any) -> Self:
        return cls.model_validate(source)


def _storable(value: object, depth: int) -> object:
    """Python's JSON reader lets through half characters, NaN and integers of any size."""
    if depth > _DEEPEST:
        raise ValueError(f"values may be nested {_DEEPEST} deep")
    match value:
        case str():
            return storable(value)
        case list():
            return [_storable(each, depth + 1) for each in value]
        case dict():
            return {storable(key): _storable(each, depth + 1) for key, each in value.items()}
        case int() | float() if abs(value) > _LARGEST or math.isnan(value):
            raise ValueError("a number is out of range")
    return value
