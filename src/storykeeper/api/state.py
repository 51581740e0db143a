"""`chat.state`: what is true now, as far as each character knows."""

from dataclasses import dataclass, replace
from typing import Literal

from storykeeper.engine import Engine
from storykeeper.history import writing
from storykeeper.history.writing import Names
from storykeeper.state import editing, listing
from storykeeper.state.catalog import StateCatalog
from storykeeper.state.grouping import Succession, by_subject
from storykeeper.state.listing import StateEntry
from storykeeper.store import state
from storykeeper.story.state import EntryChoice
from storykeeper.story.visibility import USER, Reader

__all__ = ["State", "StateEntry", "Succession", "by_subject"]


@dataclass(frozen=True, slots=True)
class State:
    """One-sentence entries on who has what, injuries, debts, promises, secrets and open threads.

    The helper writes them with each summary. What you add, edit, pin or delete stays so.
    """

    _engine: Engine
    _chat_id: str

    def current(self, reader: str | None = None) -> list[StateEntry]:
        """Return the entries that hold, oldest first: all, or those that one character believes."""
        return [each for each in self.history(reader) if each.status == "current"]

    def history(self, reader: str | None = None) -> list[StateEntry]:
        """Return every entry, oldest first, with those that have been replaced."""
        catalog = self._catalog()
        return listing.entries(catalog, USER if reader is None else Reader((catalog.chat.member(reader).id,)))

    def get(self, entry_id: str) -> StateEntry:
        """Return one entry."""
        catalog = self._catalog()
        return listing.entries(catalog, USER, editing.find(catalog, entry_id))[0]

    def add(
        self, text: str, *, known_to: Names | None = None, about: str = "", pinned: bool = False
    ) -> StateEntry:
        """Add an entry that is true from now on. Without `known_to`, everyone knows it, newcomers included."""
        catalog = self._catalog()
        ids = None if known_to is None else writing.ids(catalog.chat, known_to)
        choice = replace(editing.added(catalog, text, about, ids), pinned=pinned)
        self._store(choice)
        return self.get(choice.id)

    def edit(
        self,
        entry_id: str,
        text: str | None = None,
        *,
        known_to: Names | Literal[False] | None = False,
        about: str | None = None,
    ) -> StateEntry:
        """Change an entry, which makes it yours. With no change, this says that you have reviewed it.

        `known_to=None` gives it to all who witnessed its sources, or to everyone if you added it.
        Someone who has lost sight of its sources gets it again only if you name them.
        """
        catalog = self._catalog()
        placed = editing.find(catalog, entry_id)
        choice = editing.edited(catalog, placed, text, about)
        if known_to is not False:
            ids = None if known_to is None else writing.ids(catalog.chat, known_to)
            choice = editing.named(catalog, placed, choice, ids)
        self._store(choice)
        return self.get(placed.id)

    def pin(self, entry_id: str, pinned: bool = True) -> StateEntry:
        """Have an entry sent in every prompt of those who know it, or with `pinned=False` stop that."""
        catalog = self._catalog()
        placed = editing.find(catalog, entry_id)
        if pinned:
            self._store(replace(editing.choice_on(catalog, placed), pinned=True))
        else:
            self._store(*editing.unpinned(catalog, placed))
        return self.get(placed.id)

    def delete(self, entry_id: str) -> None:
        """Delete an entry for good. What it replaced holds again, and its messages stay."""
        catalog = self._catalog()
        self._store(editing.deleted(catalog, editing.find(catalog, entry_id)), erasing=True)

    def _catalog(self) -> StateCatalog:
        return self._engine.load_story(self._chat_id).state

    def _store(self, *choices: EntryChoice, erasing: bool = False) -> None:
        with self._engine.changing(self._chat_id, erasing=erasing) as (db, chat):
            state.put_choices(db, chat.id, *choices)
