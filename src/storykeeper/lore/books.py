"""Finding an imported lorebook by its id or name."""

from collections.abc import Mapping

from storykeeper.errors import Ambiguous, NotFound
from storykeeper.story.cards import Lorebook
from storykeeper.story.text import fold


def find_book(books: Mapping[str, Lorebook], name: str) -> str:
    """Return the id of the only one of these books that has this id or name."""
    if name in books:
        return name
    fits = [book_id for book_id, book in books.items() if fold(book.name) == fold(name)]
    if len(fits) > 1:
        raise Ambiguous(
            f"Several lorebooks are called {name}. Give one of these ids instead: {', '.join(fits)}."
        )
    if not fits:
        raise NotFound(f"There is no lorebook called {name} here.")
    return fits[0]
