"""`chat.arcs`: named stretches of a story, to which a fact can be limited."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.facts import arcs
from storykeeper.facts.arcs import Arc
from storykeeper.story.text import clean_name

__all__ = ["Arc", "Arcs"]


@dataclass(frozen=True, slots=True)
class Arcs:
    """A chat's arcs: named stretches of the story, to which a fact can be limited."""

    _engine: Engine
    _chat_id: str

    def all(self) -> list[Arc]:
        """Return the arcs of this chat and its predecessors, in story order."""
        with self._engine.database.read() as db:
            return arcs.list_arcs(db, self._chat_id)

    def start(self, name: str) -> None:
        """Start an arc with the next message. This ends any arc that is open."""
        with self._engine.changing(self._chat_id) as (db, chat):
            arcs.add_break(db, chat.id, clean_name(name))

    def end(self) -> None:
        """End the open arc after the newest message. Facts that are limited to it stop holding."""
        with self._engine.changing(self._chat_id) as (db, chat):
            arcs.add_break(db, chat.id)

    def rename(self, name: str) -> None:
        """Rename the open arc, which must have begun in this chat."""
        with self._engine.changing(self._chat_id) as (db, chat):
            arcs.rename_open(db, chat.id, clean_name(name))
