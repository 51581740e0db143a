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
    """The characters and personas that chats share. Each is named by their id, their name or an alias."""

    _engine: Engine

    def all(self) -> list[Character]:
        """Return every character, and the user's personas."""
        with self._engine.database.read() as db:
            return list_characters(db)

    def get(self, name: str) -> Character:
        """Return one character or persona, or raise `NotFound`."""
        with self._engine.database.read() as db:
            return get_character(db, name)

    def add(self, card: Card, *, file: bytes = b"") -> Character:
        """Add a character with this card, or return the one who has it. The same name is not enough.

        `file` is what the card came in. Its picture becomes the portrait, if there is none yet.
        """
        picture = portraits.of_card(file) if file else None
        with self._engine.database.write() as db:
            return add_character(db, card, picture)

    def portrait(self, name: str) -> bytes | None:
        """Return a character's portrait, a small square WebP image, if they have one. No model is sent it."""
        with self._engine.database.read() as db:
            return characters.portrait(db, get_character(db, name).id)

    def set_portrait(self, name: str, picture: bytes | None) -> None:
        """Make a portrait from a PNG, JPEG, WebP or GIF picture. `None` removes it."""
        small = None if picture is None else portraits.thumbnail(picture)
        if picture is not None and small is None:
            raise InvalidInput("That is not a PNG, JPEG, WebP or GIF picture.")
        with self._engine.database.write() as db:
            characters.set_portrait(db, get_character(db, name).id, small)

    def rename(self, name: str, new_name: str) -> Character:
        """Rename a character in every chat. The old name stays as an alias, since the story still uses it."""
        with self._engine.database.write() as db:
            return rename_character(db, name, new_name)

    def set_aliases(self, name: str, aliases: Iterable[str]) -> Character:
        """Replace the other names that a character goes by."""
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
