"""`chat.presence`: who missed which messages."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.scenes import absences
from storykeeper.scenes.absences import PresenceDecision


@dataclass(frozen=True, slots=True)
class Presence:
    """Within a scene, a character misses the messages for which they were away, asleep or out of earshot."""

    _engine: Engine
    _chat_id: str

    def all(self) -> list[PresenceDecision]:
        """List each decision on who missed what, with the words that show it, in the order of the story."""
        return absences.decisions(self._engine.load_story(self._chat_id).chronicle)

    def set(self, name: str, first: int, last: int | None = None, *, present: bool | None) -> None:
        """Say whether a character was there for a message or a range. `None` leaves that to Storykeeper again.

        If they were there for the newest message, they are back for those to come. What is hidden stays hidden.
        """
        with self._engine.changing(self._chat_id) as (db, chat):
            absences.decide(db, chat, name, (first, first if last is None else last), present)
