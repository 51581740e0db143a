"""`keeper.characters`: the characters that chats share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.history.characters import (
    add_character,
    get_character,
    list_characters,
    merge_characters,
    rename_character,
)
from storykeeper.store import characters
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character
from storykeeper.story.text import clean_name
from storykeeper.transfer.formats import portraits


@dataclass(frozen=True, slots=True)
class Characters:
    _engine: Engine

    def all(self) -> list[Character]:
        """Characters and the user's personas."""
        with self._engine.database.read() as db:
            return list_characters(db)

    def get(self, name: str) -> Character:
        with self._engine.database.read() as db:
            return get_character(db, name)

    def add(self, card: Card, *, file: bytes = b"") -> Character:
        """The character with this card. A different card under the same name is someone else.

        `file` is what the card came in. Its picture becomes the portrait, if there is none yet.
        """
        picture = portraits.of_card(file) if file else None
        with self._engine.database.write() as db:
            return add_character(db, card, picture)

    def portrait(self, name: str) -> bytes | None:
        """A small square WebP image. No model is ever sent it."""
        with self._engine.database.read() as db:
            return characters.portrait(db, get_character(db, name).id)

    def set_portrait(self, name: str, picture: bytes | None) -> None:
        small = None if picture is None else portraits.thumbnail(picture)
        if picture is not None and small is None:
            raise InvalidInput("That is not a PNG, JPEG, WebP or GIF picture.")
        with self._engine.database.write() as db:
            characters.set_portrait(db, get_character(db, name).id, small)

    def rename(self, name: str, new_name: str) -> Character:
        """The old name stays as an alias, since the story's text still uses it."""
        with self._engine.database.write() as db:
            return rename_character(db, name, new_name)

    def set_aliases(self, name: str, aliases: Iterable[str]) -> Character:
        with self._engine.database.write() as db:
            return characters.save(
                db, replace(get_character(db, name), aliases=tuple(map(clean_name, aliases)))
            )

    def set_card(self, name: str, card: Card) -> Character:
        """Give a character a new card and keep them the same character."""
        with self._engine.database.write() as db:
            return characters.save(db, replace(get_character(db, name), card=card))

    def merge(self, name: str, *, into: str) -> Character:
        """Make two characters one, in every chat. A message hidden from either stays hidden.

        If both have a card, the one that gives way is kept on a new character who is in no chat.
        """
        with self._engine.database.write() as db:
            return merge_characters(db, name, into)
