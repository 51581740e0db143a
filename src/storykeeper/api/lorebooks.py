"""`chat.lorebooks`: the books that a chat uses. A card's own book needs no adding."""

from collections.abc import Mapping
from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.errors import Ambiguous, NotFound
from storykeeper.store import lorebooks
from storykeeper.story.cards import Lorebook
from storykeeper.story.text import fold


@dataclass(frozen=True, slots=True)
class Lorebooks:
    _engine: Engine
    _chat_id: str

    def all(self) -> dict[str, Lorebook]:
        """The books by id."""
        with self._engine.database.read() as db:
            return lorebooks.every(db, self._chat_id)

    def add(self, book: Lorebook | str) -> None:
        """Use a book, or an imported one by its name or id."""
        with self._engine.changing(self._chat_id) as (db, chat):
            book_id = (
                _id_among(lorebooks.every(db), book) if isinstance(book, str) else lorebooks.add(db, book)
            )
            lorebooks.set_used(db, chat.id, book_id, True)

    def remove(self, name: str) -> None:
        with self._engine.changing(self._chat_id) as (db, chat):
            lorebooks.set_used(db, chat.id, _id_among(lorebooks.every(db, chat.id), name), False)


def _id_among(books: Mapping[str, Lorebook], name: str) -> str:
    fits = (
        [name]
        if name in books
        else [book_id for book_id, book in books.items() if fold(book.name) == fold(name)]
    )
    if len(fits) > 1:
        raise Ambiguous(
            f"Several lorebooks are called {name}. Give one of these ids instead: {', '.join(fits)}."
        )
    if not fits:
        raise NotFound(f"There is no lorebook called {name} here.")
    return fits[0]
