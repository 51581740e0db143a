"""Entries, days, weeks and merges."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from storykeeper import Estimate, Summary
from storykeeper.api.summaries import Missing
from storykeeper.server.api.given import Body, Number, Shown, TheChat
from storykeeper.server.api.paging import Page, Paging
from storykeeper.server.api.scenes import MessageRange
from storykeeper.server.api.streams import Stream
from storykeeper.server.api.upkeep import WORKS, working
from storykeeper.story.ranges import Range, runs
from storykeeper.story.summaries import SummaryKind

router = APIRouter(prefix="/chats/{chat}/summaries")


class EntryRange(MessageRange):
    """A range, the newest so many messages, or else all so far."""

    newest: Number | None = None
    title: str = ""


class NewEntry(EntryRange):
    text: str


class SummaryChange(Body):
    text: str | None = None
    title: str | None = None


class Combination(Body):
    ids: list[str]
    title: str = ""


class Selection(Body):
    ids: list[str] | None
    """Null for all that the action applies to."""


class Switch(Selection):
    enabled: bool = True


class Coverage(Shown):
    uncovered: int
    """How many messages no summary in use covers."""
    collapsed: tuple[Range, ...]
    """The runs of messages that summaries stand in for, which a transcript can fold away."""
    backfill: list[Estimate]
    """What a backfill would cost."""


@router.get("")
def list_summaries(
    chat: TheChat,
    paging: Paging,
    kind: Annotated[SummaryKind | None, Query(description="By default, all but recaps.")] = None,
    disabled: Annotated[bool, Query(description="Include those that are disabled.")] = True,
) -> Page[Summary]:
    return paging.of(chat.summaries.all(kind, disabled=disabled))


@router.post("", status_code=201)
def add_summary(chat: TheChat, body: NewEntry) -> Summary:
    return chat.summaries.add(**dict(body))


@router.post("/generate", status_code=201)
def generate_summary(chat: TheChat, body: EntryRange) -> Summary:
    """Have an entry written, by the helper if there is one."""
    return chat.summaries.generate(**dict(body))


@router.post("/generate/estimate")
def estimate_generating(chat: TheChat, body: EntryRange) -> list[Estimate]:
    """What the same request to `generate` would cost. No estimate calls a model or changes anything."""
    return chat.summaries.generate_estimate(body.first, body.last, newest=body.newest)


@router.post("/combine", status_code=201)
def combine_summaries(chat: TheChat, body: Combination) -> Summary:
    """Have one entry written from these and any between them. They stay, shown as covered."""
    return chat.summaries.combine(**dict(body))


@router.post("/combine/estimate")
def estimate_combining(chat: TheChat, body: Combination) -> list[Estimate]:
    return chat.summaries.combine_estimate(body.ids)


@router.post("/enable", status_code=204)
def enable_summaries(chat: TheChat, body: Switch) -> None:
    chat.summaries.enable(body.ids, body.enabled)


@router.post("/approve", status_code=204)
def approve_summaries(chat: TheChat, body: Selection) -> None:
    """Accept summaries that wait for approval or review, as they are."""
    chat.summaries.approve(body.ids)


@router.post("/rewrite", **WORKS)
def rewrite_summaries(chat: TheChat, body: Selection, stream: Stream = False) -> Response:
    """Have generated summaries written again: these, or all that are upgradable."""
    return working(chat, partial(chat.summaries.rewrite, body.ids), stream)


@router.post("/rewrite/estimate")
def estimate_rewriting(chat: TheChat, body: Selection) -> list[Estimate]:
    return chat.summaries.rewrite_estimate(body.ids)


@router.post("/backfill", **WORKS)
def backfill_summaries(chat: TheChat, stream: Stream = False) -> Response:
    """Summarise what was missed: the newest 14 days of a conversation, or all of a story with no scenes."""
    return working(chat, chat.summaries.backfill, stream)


@router.get("/upgradable")
def list_upgradable(chat: TheChat, paging: Paging) -> Page[Summary]:
    """The summaries and recaps that were made with no model."""
    return paging.of(chat.summaries.upgradable())


@router.get("/missing")
def list_missing(chat: TheChat, paging: Paging) -> Page[Missing]:
    """The days or runs of messages that have no summary yet, oldest first."""
    return paging.of(chat.summaries.missing())


@router.get("/coverage")
def get_coverage(chat: TheChat) -> Coverage:
    summaries = chat.summaries
    return Coverage(
        uncovered=summaries.uncovered(),
        collapsed=runs(summaries.collapsed()),
        backfill=summaries.backfill_estimate(),
    )


@router.get("/{summary}")
def get_summary(chat: TheChat, summary: str) -> Summary:
    return chat.summaries.get(summary)


@router.patch("/{summary}")
def change_summary(chat: TheChat, summary: str, body: SummaryChange) -> Summary:
    """Once its text is edited, upkeep never rewrites it."""
    return chat.summaries.edit(summary, **dict(body))


@router.delete("/{summary}", status_code=204)
def delete_summary(chat: TheChat, summary: str) -> None:
    """Erase a summary, and what was made from it. Upkeep does not write it again."""
    chat.summaries.delete(summary)
