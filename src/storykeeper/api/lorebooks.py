"""`chat.lorebooks`: the books that a chat uses. A card's own book needs no adding."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.lore.books import find_book
from storykeeper.store import lorebooks
from storykeeper.story.cards import Lorebook


@dataclass(frozen=True, slots=True)
class Lorebooks:
    """The lorebooks that one chat uses."""

    _engine: Engine
    _chat_id: str

    def all(self) -> dict[str, Lorebook]:
        """Return the books that this chat uses, by their ids."""
        with self._engine.database.read() as db:
            return lorebooks.every(db, self._chat_id)

    def add(self, book: Lorebook | str) -> None:
        """Use a book, or an imported one by its name or id."""
        with self._engine.changing(self._chat_id) as (db, chat):
            book_id = (
                find_book(lorebooks.every(db), book) if isinstance(book, str) else lorebooks.create(db, book)
            )
            lorebooks.set_used(db, chat.id, book_id, True)

    def remove(self, name: str) -> None:
        """Stop using the book with this name or id. It stays imported."""
        with self._engine.changing(self._chat_id) as (db, chat):
            lorebooks.set_used(db, chat.id, find_book(lorebooks.every(db, chat.id), name), False)
