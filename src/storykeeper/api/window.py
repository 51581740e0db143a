"""`chat.window`: where the history that is sent word for word begins."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.errors import PromptTooLarge
from storykeeper.history import cast
from storykeeper.prompt.room import shared_room


@dataclass(frozen=True, slots=True)
class Window:
    """A chat's live window: the newest messages, which are sent word for word."""

    _engine: Engine
    _chat_id: str

    @property
    def start(self) -> int:
        """The number of its first message, for everyone: the user's mark, or where it last jumped to."""
        loaded = self._engine.load_story(self._chat_id)
        try:
            return shared_room(loaded).window_start
        except PromptTooLarge:  # nothing can be sent, which health and each reply say
            return loaded.transcript.chat.next_number

    def mark(self, number: int, *, reader: str | None = None) -> None:
        """Start the window at a message, for everyone or one character. Earlier ones are still recalled."""
        with self._engine.changing(self._chat_id) as (db, chat):
            cast.mark_window(db, chat, number, reader)

    def lift(self, *, reader: str | None = None) -> None:
        """Remove one character's mark, or everyone's and the last jump, so all that fits comes back."""
        with self._engine.changing(self._chat_id) as (db, chat):
            cast.lift_window(db, chat, reader)
