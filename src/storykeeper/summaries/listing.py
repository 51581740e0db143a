"""Summaries as the user is shown them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from storykeeper.story.summaries import KIND_RULES, SummaryKind
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import USER, Reader
from storykeeper.summaries import authoring, completeness
from storykeeper.summaries.catalog import Placed, SummaryCatalog

SummaryState = Literal[
    "ready", "covered", "unwritten", "stale", "awaiting approval", "needs review", "disabled", "deleted"
]


@dataclass(frozen=True, slots=True)
class Summary:
    """An entry, a day, a week, a merge, a scene's recap or a stretch of the open scene."""

    id: str
    """Any four or more of its first characters name it too, if no other's id begins so."""
    kind: SummaryKind
    """What it is a summary of."""
    title: str
    """The user's name for it, if any."""
    first: int
    """Its first message, or 0 if that is in an earlier chat."""
    last: int
    """Its last message, or 0 if that is in an earlier chat."""
    day: str
    """The date of a day, or of a week's Monday."""
    text: str
    """Its text, with a condition around whatever only some may read."""
    tokens: int
    """The estimated size of all its parts."""
    state: SummaryState
    """Whether prompts use it. It is "covered" by a week or a merge."""
    enabled: bool
    """False if the user switched it off."""
    by_hand: bool
    """Whether the user wrote, edited or imported it."""
    model: str | None
    """The helper that wrote it. None if it is by hand, or is quoted sentences."""

    @property
    def details(self) -> list[str]:
        """The key details of a day or week: the lines of its text that are a list."""
        return [line[2:] for line in self.text.splitlines() if line.startswith(("- ", "* "))]


@dataclass(frozen=True)
class SummaryListing:
    """The summaries of a catalog's newest chat, for one look at them."""

    catalog: SummaryCatalog

    def summary(self, placed: Placed) -> Summary:
        """Return one summary, with its state."""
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

    def all(self, kind: SummaryKind | None, *, disabled: bool) -> list[Summary]:
        """Return those of one kind, or all but recaps, by kind and with the covered ones last."""
        listed = (
            self.summary(each)
            for each in self.catalog.own
            if (each.record.kind == kind if kind else not each.record.is_recap)
            if not each.record.deleted and (each.record.parts or not each.record.level)
            if disabled or each.record.enabled
        )
        return sorted(listed, key=lambda each: (each.state == "covered", list(KIND_RULES).index(each.kind)))

    def as_read_by(self, name: str, summaries: list[Summary]) -> list[Summary]:
        """Cut summaries down to the parts that a character may read, and leave out those that have none."""
        catalog = self.catalog
        readable = catalog.readable_by(Reader((catalog.chat.member(name).id,)))
        texts = {
            each.record.id: "\n\n".join(p.part.text for p in catalog.pieces[each] if p.part.key in readable)
            for each in catalog.own
        }
        return [
            replace(each, text=text, tokens=estimate_tokens(text))
            for each in summaries
            if (text := texts[each.id])
        ]

    def uncovered(self) -> int:
        """Count the messages that no summary in use covers."""
        catalog = self.catalog
        transcript, sound = catalog.story[-1].transcript, catalog.readable_by(USER)
        covering = [
            (0 if each.record.since else each.record.first, each.record.last)
            for each in catalog.own
            if each.record.approved and not each.record.until
            if (pieces := catalog.pieces[each]) and all(piece.part.key in sound for piece in pieces)
        ]
        return int((transcript.memorable & ~transcript.within(covering)).sum())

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
            "stale": {*completeness.unfinished(catalog), *spoiled},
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
