"""Summaries and scenes as the user is shown them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from storykeeper.recollections.status import Recollections, RecollectionState
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import SummaryKind
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import USER, Reader
from storykeeper.summaries import authoring, tasks
from storykeeper.summaries.catalog import Placed, SummaryCatalog

SummaryState = Literal[
    "ready", "covered", "unwritten", "stale", "awaiting approval", "needs review", "disabled", "deleted"
]


@dataclass(frozen=True, slots=True)
class Summary:
    id: str
    kind: SummaryKind
    title: str
    first: int  # 0 for whichever end is in an earlier chat
    last: int
    day: str  # the date of a day, or of a week's Monday
    text: str  # with a condition around whatever only some may read
    tokens: int
    state: SummaryState  # "covered" by a week or a merge
    enabled: bool
    by_hand: bool
    model: str | None  # None if it is by hand, or is quoted sentences

    @property
    def details(self) -> list[str]:
        """The key details of a day or week: the lines of its text that are a list."""
        return [line[2:] for line in self.text.splitlines() if line.startswith(("- ", "* "))]


@dataclass(frozen=True, slots=True)
class Recollection:
    character: str  # a name
    character_id: str
    text: str
    # "empty" if nothing usable came. One by hand is "withheld" once its owner's view changes, until it is saved.
    state: RecollectionState
    by_hand: bool


@dataclass(frozen=True, slots=True)
class Scene:
    number: int
    first: int
    last: int
    at: datetime | None
    date: str  # in the story's own calendar, if it gives one
    audience: tuple[str, ...]  # the names of the characters who remember any of it
    decided_by: Literal["who spoke", "helper", "user"]
    enabled: bool
    recap: Summary | None
    recollections: tuple[Recollection, ...]


@dataclass(frozen=True)
class Listing:
    catalog: SummaryCatalog

    def summary(self, placed: Placed) -> Summary:
        record, text = placed.record, authoring.as_typed(self.catalog, placed)
        return Summary(
            record.id,
            record.kind,
            record.title,
            0 if record.since else record.first,
            0 if record.until else record.last,
            record.day,
            text,
            sum(estimate_tokens(part.text) for part in record.parts),
            self._state(placed),
            record.enabled,
            record.authored is not None,
            next((part.model for part in record.parts if part.model), None),
        )

    def scenes(self) -> list[Scene]:
        chronicle, chat = self.catalog.story[-1], self.catalog.chat
        transcript, spans = chronicle.transcript, chronicle.scenes
        counts = {
            m.id: transcript.totals(chronicle.remembered_by(Reader((m.id,))), spans) for m in chat.characters
        }
        # A scene that was joined to a disabled one is in use, though that half of it stays unremembered.
        in_use = chronicle.remembered_by(USER)
        enabled = (transcript.totals(in_use, spans) > 0) | (transcript.totals(~in_use, spans) == 0)
        recaps = {
            (each.record.first, each.record.last): each
            for each in self.catalog.own
            if each.record.kind == "recap"
        }
        found = []
        for place, span in enumerate(spans):
            recap = recaps.get(span)
            by_helper = chronicle.answered[place] and chronicle.ends[place].present is not None
            found.append(
                Scene(
                    place + 1,
                    *span,
                    next((message.at for message in transcript.messages[transcript.span(*span)]), None),
                    next((part.date for part in recap.record.parts if part.date), "") if recap else "",
                    tuple(member.name for member in chat.characters if counts[member.id][place]),
                    "user"
                    if recap and recap.record.present is not None
                    else "helper"
                    if by_helper
                    else "who spoke",
                    bool(enabled[place]),
                    self.summary(recap) if recap else None,
                    tuple(self._recollections(span)),
                )
            )
        return found

    def _recollections(self, scene: Range) -> Iterator[Recollection]:
        """What is stored, and while they are switched on, what is yet to be written."""
        state, chat = self._recollected, self.catalog.chat
        for member in chat.characters if chat.has_recollections or self.catalog.recollections else ():
            record = state.record(scene, member.id)
            if record.authored or (
                state.digest(scene, member.id) and (record.parts or chat.has_recollections)
            ):
                text, how = state.text(scene, member.id), state.state(scene, member.id)
                yield Recollection(member.name, member.id, text, how, record.authored is not None)

    @cached_property
    def _recollected(self) -> Recollections:
        return Recollections(self.catalog, self.catalog.here)

    @cached_property
    def _flagged(self) -> dict[SummaryState, set[Placed]]:
        catalog = self.catalog
        standing = {piece.placed for piece in catalog.standing(USER)}
        readable = catalog.readable_by(USER)
        spoiled = {
            p
            for p in catalog.own
            if p.record.level and any(part.key not in readable for part in p.record.parts)
        }
        return {
            "needs review": authoring.needs_review(catalog),
            "stale": {*tasks.unfinished(catalog), *spoiled},
            "covered": {inner for fold in standing for inner in catalog.inside(fold)} - standing,
        }

    def _state(self, placed: Placed) -> SummaryState:
        record = placed.record
        plain: dict[SummaryState, bool] = {
            "deleted": record.deleted,
            "disabled": not record.enabled,
            "unwritten": not record.parts,
            "awaiting approval": not record.approved,
        }
        states = plain | {state: placed in own for state, own in self._flagged.items()}
        return next((state for state, applies in states.items() if applies), "ready")
