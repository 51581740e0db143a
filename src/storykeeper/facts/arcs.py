"""Arcs: named stretches of a story, to which a fact can be limited. Each lasts until the next break."""

from dataclasses import dataclass, replace

from storykeeper.errors import InvalidInput
from storykeeper.facts.saving import Ledger
from storykeeper.store import facts, messages
from storykeeper.store.database import Db
from storykeeper.story.facts import Break, Scope


@dataclass(frozen=True, slots=True)
class Arc:
    """A named stretch of a story."""

    name: str
    """The name that the user gave it."""
    chat: str
    """The id of the chat where it began. An arc runs on into a sequel."""
    first: int
    """The number of its first message."""
    open: bool
    """Whether it is still going on."""


def list_arcs(db: Db, chat_id: str) -> list[Arc]:
    """Return the arcs of a chat and its predecessors, in story order."""
    ends = _breaks(db, chat_id)
    return [Arc(end.name, end.chat, end.number + 1, end is ends[-1]) for end in ends if end.name]


def add_break(db: Db, chat_id: str, name: str = "") -> None:
    """End the open arc after the newest message. With a name, start another."""
    last = messages.newest_number(db, chat_id) or 0
    facts.put_break(db, Break(chat_id, last, Ledger(db, chat_id).now(), Scope.ARC, name))


def rename_open(db: Db, chat_id: str, name: str) -> None:
    """Rename the open arc, which must have begun in this chat."""
    latest = _breaks(db, chat_id)[-1:]
    if not latest or not latest[0].name or latest[0].chat != chat_id:
        raise InvalidInput("No arc that began in this chat is open. Start one first.")
    facts.put_break(db, replace(latest[0], name=name))


def _breaks(db: Db, chat_id: str) -> list[Break]:
    place = Ledger(db, chat_id).place
    ends = [end for end in place.breaks if end.scope == Scope.ARC and place.contains(end)]
    return sorted(ends, key=lambda end: (list(place.ends).index(end.chat), end.number))
