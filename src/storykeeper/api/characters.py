"""`keeper.characters`: the characters that chats share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotFound
from storykeeper.store import characters, chats, facts, messages, scenes, summaries
from storykeeper.store.database import Db
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character, find_character
from storykeeper.story.summaries import recast_ids, recast_summary
from storykeeper.story.text import clean_name, fold
from storykeeper.transfer.formats import portraits


@dataclass(frozen=True, slots=True)
class Characters:
    _engine: Engine

    def all(self) -> list[Character]:
        """Characters and the user's personas."""
        with self._engine.database.read() as db:
            return [each for each in characters.every(db) if each.kind != "voice"]

    def get(self, name: str) -> Character:
        with self._engine.database.read() as db:
            return _existing(db, name)

    def add(self, card: Card, *, file: bytes = b"") -> Character:
        """The character with this card. A different card under the same name is someone else.

        `file` is what the card came in. Its picture becomes the portrait, if there is none yet.
        """
        picture = portraits.of_card(file) if file else None
        with self._engine.database.write() as db:
            character = characters.with_card(db, card)
            characters.set_portrait(db, character.id, characters.portrait(db, character.id) or picture)
        return character

    def portrait(self, name: str) -> bytes | None:
        """A small square WebP image. No model is ever sent it."""
        with self._engine.database.read() as db:
            return characters.portrait(db, (characters.by_id(db, name) or _existing(db, name)).id)

    def set_portrait(self, name: str, picture: bytes | None) -> None:
        small = None if picture is None else portraits.thumbnail(picture)
        if picture is not None and small is None:
            raise InvalidInput("That is not a PNG, JPEG, WebP or GIF picture.")
        with self._engine.database.write() as db:
            characters.set_portrait(db, _existing(db, name).id, small)

    def rename(self, name: str, new_name: str) -> Character:
        """The old name stays as an alias, since the story's text still uses it."""
        with self._engine.database.write() as db:
            old, new_name = _existing(db, name), clean_name(new_name)
            for chat in (chats.load(db, each) for each in characters.chats_with(db, old.id)):
                if any(m.id != old.id and fold(m.name) == fold(new_name) for m in chat.members):
                    raise InvalidInput(
                        f"Someone in “{chat.title}” is already called {new_name}. "
                        "Choose another name, or merge the two if they are one."
                    )
            aliases = dict.fromkeys(alias for alias in (*old.aliases, old.name) if alias != new_name)
            return characters.save(db, replace(old, name=new_name, aliases=tuple(aliases)))

    def set_aliases(self, name: str, aliases: Iterable[str]) -> Character:
        with self._engine.database.write() as db:
            return characters.save(db, replace(_existing(db, name), aliases=tuple(map(clean_name, aliases))))

    def set_card(self, name: str, card: Card) -> Character:
        """Give a character a new card and keep them the same character."""
        with self._engine.database.write() as db:
            return characters.save(db, replace(_existing(db, name), card=card))

    def merge(self, name: str, *, into: str) -> Character:
        """Make two characters one, in every chat. A message hidden from either stays hidden.

        If both have a card, the one that gives way is kept on a new character who is in no chat.
        """
        with self._engine.database.write() as db:
            merged, survivor = _existing(db, name), _existing(db, into)
            if merged.id == survivor.id or merged.kind != survivor.kind:
                raise InvalidInput("Merge two different characters, or two different personas.")
            for chat_id in characters.chats_with(db, merged.id):
                _hand_over(db, chat_id, merged, survivor)
            facts.reassign(db, merged.id, survivor.id)
            return characters.retire(db, merged, survivor)


def _existing(db: Db, name: str) -> Character:
    found = characters.by_id(db, name) or find_character(
        (c for c in characters.every(db) if c.kind != "voice"), name
    )
    if found is None:
        raise NotFound(f"There is no character called {name}.")
    return found


def _hand_over(db: Db, chat_id: str, merged: Character, survivor: Character) -> None:
    chat = chats.load(db, chat_id)
    both = [member for member in chat.members if member.id in (merged.id, survivor.id)]
    one = replace(min(both, key=lambda member: member.knows_from), character=survivor)
    chats.change(
        db,
        chat_id,
        members=tuple(dict.fromkeys(one if member in both else member for member in chat.members)),
        user_id=survivor.id if chat.user_id == merged.id else chat.user_id,
        narrator_id=survivor.id if chat.narrator_id == merged.id else chat.narrator_id,
    )
    messages.reassign(db, chat_id, merged.id, survivor.id)
    cast = {merged.id: survivor.id}
    summaries.put(db, chat_id, *(recast_summary(each, cast) for each in summaries.load(db, chat_id)))
    scenes.put(
        db,
        chat_id,
        *(replace(end, present=recast_ids(end.present, cast)) for end in scenes.ends(db, chat_id)),
    )
