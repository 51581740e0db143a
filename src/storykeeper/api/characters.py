"""`keeper.characters`: the characters that chats share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.history.characters import (
    CharacterUses,
    add_character,
    change_character,
    create_character,
    delete_character,
    get_character,
    list_characters,
    merge_characters,
    uses_of,
)
from storykeeper.store import characters
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character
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
        """Add a character with this card, or return the one who has both it and its name.

        `file` is what the card came in. Its picture becomes the portrait, if there is none yet.
        """
        picture = portraits.of_card(file) if file else None
        with self._engine.database.write() as db:
            return add_character(db, card, picture)

    def create(
        self,
        name: str,
        kind: Literal["character", "persona"] = "character",
        *,
        aliases: Iterable[str] = (),
        card: Card | None = None,
        description: str = "",
    ) -> Character:
        """Add someone new, whoever has or had the name. A character may have a card, and a persona a description."""
        with self._engine.database.write() as db:
            new = create_character(db, name, kind)
            return change_character(db, new, aliases=aliases, card=card, description=description)

    def portrait(self, name: str) -> bytes | None:
        """Return a character's portrait, a small square WebP image, if they have one. No model is sent it."""
        with self._engine.database.read() as db:
            return characters.portrait(db, (characters.by_id(db, name) or get_character(db, name)).id)

    def set_portrait(self, name: str, picture: bytes | None) -> None:
        """Make a portrait from a PNG, JPEG, WebP or GIF picture. `None` removes it."""
        small = None if picture is None else portraits.thumbnail(picture)
        if picture is not None and small is None:
            raise InvalidInput("That is not a PNG, JPEG, WebP or GIF picture.")
        with self._engine.database.write() as db:
            characters.set_portrait(db, get_character(db, name).id, small)

    def edit(
        self,
        name: str,
        *,
        new_name: str | None = None,
        aliases: Iterable[str] | None = None,
        card: Card | None = None,
        description: str | None = None,
    ) -> Character:
        """Change what is given, all or none. `description` is a persona's, for the stories that start from now on."""
        with self._engine.database.write() as db:
            old = get_character(db, name)
            return change_character(
                db, old, name=new_name, aliases=aliases, card=card, description=description
            )

    def rename(self, name: str, new_name: str) -> Character:
        """Rename a character in every chat. The old name stays as an alias, since the story still uses it."""
        return self.edit(name, new_name=new_name)

    def set_aliases(self, name: str, aliases: Iterable[str]) -> Character:
        """Replace the other names that a character goes by."""
        return self.edit(name, aliases=aliases)

    def set_card(self, name: str, card: Card) -> Character:
        """Give a character a new card and keep them the same character."""
        return self.edit(name, card=card)

    def uses(self, name: str) -> CharacterUses:
        """Return the chats and facts that deleting a character or a persona would touch."""
        with self._engine.database.read() as db:
            return uses_of(db, get_character(db, name))

    def delete(self, name: str) -> None:
        """Erase a character or a persona, with their card, description and portrait.

        The chats that they are in keep them as a name, with their messages, secrets and facts.
        """
        with self._engine.database.erase() as db:
            delete_character(db, get_character(db, name))

    def merge(self, name: str, *, into: str) -> Character:
        """Make two characters one, in every chat. A message hidden from either stays hidden.

        If both have a card, the one that gives way is kept on a new character who is in no chat.
        """
        with self._engine.database.write() as db:
            return merge_characters(db, name, into)
