"""A scene as the user is shown it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from storykeeper.recollections.reading import Recollection, Recollections
from storykeeper.story.ranges import clipped
from storykeeper.story.visibility import Reader
from storykeeper.summaries.catalog import SummaryCatalog
from storykeeper.summaries.listing import Summary, SummaryListing

__all__ = ["Recollection", "Scene", "Summary", "list_scenes"]


@dataclass(frozen=True, slots=True)
class Scene:
    """A closed scene."""

    number: int
    """Its place in the chat, from 1."""
    first: int
    """The number of its first message."""
    last: int
    """The number of its last message."""
    at: datetime | None
    """When its first message was sent."""
    date: str
    """When it takes place in the story's own calendar, if it says."""
    audience: tuple[str, ...]
    """The names of the characters who remember any of it."""
    decided_by: Literal["who spoke", "helper", "user"]
    """Whose word settles who was there."""
    enabled: bool
    """False if any of it is disabled, unless you joined it to the disabled part yourself."""
    recap: Summary | None
    """Its recap, once it has one."""
    recollections: tuple[Recollection, ...]
    """How each character who was there remembers it."""
    disabled: tuple[tuple[int, int], ...] = ()
    """The ranges of its messages that nobody remembers. After a re-scan they may be only some."""


def list_scenes(catalog: SummaryCatalog) -> list[Scene]:
    """Gather what each feature says of each closed scene."""
    chronicle, cast = catalog.story[-1], catalog.chat.characters
    transcript, layout = chronicle.transcript, chronicle.layout
    summaries, recollections = SummaryListing(catalog), Recollections(catalog, catalog.here)
    counts = {m.id: transcript.totals(chronicle.remembered_by(Reader((m.id,))), layout.scenes) for m in cast}
    return [
        Scene(
            place + 1,
            *span,
            next((message.at for message in transcript.messages[transcript.span(*span)]), None),
            next((part.date for part in recap.record.parts if part.date), "") if recap else "",
            tuple(member.name for member in cast if counts[member.id][place]),
            chronicle.decided_by(place),
            layout.is_enabled(span),
            summaries.summary(recap) if recap else None,
            recollections.listed(span),
            clipped(layout.disabled, span),
        )
        for place, span in enumerate(layout.scenes)
        for recap in [catalog.recaps.get(span)]
    ]
