"""Lists that can grow come a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, Field

from storykeeper.server.api.given import Number

Listed = TypeVar("Listed")
Source = TypeVar("Source")

Limit = Annotated[int, Query(ge=1, le=1_000)]
USUAL_LIMIT = 100


class Page(BaseModel, Generic[Listed]):
    items: list[Listed]
    next: int | None = Field(description="The cursor of the next page, or null on the last.")
    total: int | None = Field(
        description="The items on all pages. Null for messages: the chat has their count."
    )


@dataclass(frozen=True, slots=True)
class _PageRequest:
    cursor: Annotated[Number, Query(description="The `next` of the page before.")] = 0
    limit: Limit = USUAL_LIMIT

    def of(self, items: Sequence[Listed]) -> Page[Listed]:
        return self.showing(items, lambda item: item)

    def showing(self, items: Sequence[Source], shown: Callable[[Source], Listed]) -> Page[Listed]:
        end = self.cursor + self.limit
        return Page(
            items=[shown(each) for each in items[self.cursor : end]],
            next=end if end < len(items) else None,
            total=len(items),
        )


Paging = Annotated[_PageRequest, Depends()]
