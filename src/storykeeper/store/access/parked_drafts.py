"""Holding an account's unsent drafts between a browser's signing out and the account's next page."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from storykeeper.store import chats, parked_drafts
from storykeeper.store.database import Database, Db
from storykeeper.store.parked_drafts import ParkedDraft
from storykeeper.story.ids import new_id
from storykeeper.story.text import storable

MAX_DRAFTS, MAX_CHARACTERS = 1_000, 1_000_000  # parked in one store
_WITH_NO_ID = ("new ", "lore ", "connection ", "template ")  # how the fields of these are named


@dataclass(frozen=True, slots=True)
class ParkedDrafts:
    """One store's parked drafts. A field's name starts with the id of its chat or character."""

    _database: Database
    _is_operators: bool

    def park(self, drafts: Iterable[tuple[str, str]]) -> list[bool]:
        """Store each (field, body) that fits, and return for each whether the browser may remove its copy.

        Nothing is overwritten, since two browsers may each have a draft for one field.
        """
        may_remove = []
        with self._database.write() as db:
            count, length = parked_drafts.size(db)
            for field, body in drafts:
                subject_id = storable(field).partition(" ")[0]
                chat_id = None if chats.revision(db, subject_id) is None else subject_id
                if chat_id is None and not _is_of_no_chat(db, field, subject_id):
                    # Its chat was erased, so it must not enter the store. But the operator's may
                    # belong to another data folder that is served at the same address.
                    may_remove.append(not self._is_operators)
                    continue
                fits = count < MAX_DRAFTS and length + len(field) + len(body) <= MAX_CHARACTERS
                if fits:
                    parked_drafts.add(db, ParkedDraft(new_id(), storable(field), storable(body)), chat_id)
                    count, length = count + 1, length + len(field) + len(body)
                may_remove.append(fits)
        return may_remove

    def all(self) -> list[ParkedDraft]:
        with self._database.read() as db:
            return parked_drafts.load(db)

    def drop(self, ids: Collection[str]) -> None:
        """Delete drafts that a browser has stored again."""
        with self._database.write() as db:
            parked_drafts.remove(db, [storable(each) for each in ids])


def _is_of_no_chat(db: Db, field: str, subject_id: str) -> bool:
    return field.startswith(_WITH_NO_ID) or parked_drafts.character_exists(db, subject_id)
