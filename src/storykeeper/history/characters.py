"""Finding, adding, renaming and merging the characters that chats share, inside a caller's transaction."""

from dataclasses import replace

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts.saving import compare_profiles
from storykeeper.store import characters, chats, facts, messages, scenes, state, summaries
from storykeeper.store.database import Db
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character, find_character
from storykeeper.story.summaries import recast_ids, recast_summary
from storykeeper.story.text import clean_name, fold


def list_characters(db: Db) -> list[Character]:
    """Return the characters and personas, without voices such as the narrator's."""
    return [each for each in characters.every(db) if each.kind != "voice"]


def get_character(db: Db, name: str) -> Character:
    """Return the character or persona with this id, name or alias."""
    if found := characters.by_id(db, name) or find_character(list_characters(db), name):
        return found
    raise NotFound(f"There is no character called {name}.")


def add_character(db: Db, card: Card, portrait: bytes | None) -> Character:
    """Return the character with this very card, new if need be. A portrait that they have already stays."""
    character = characters.with_card(db, card)
    characters.set_portrait(db, character.id, characters.portrait(db, character.id) or portrait)
    return character


def rename_character(db: Db, name: str, new_name: str) -> Character:
    """Rename a character, unless they would share a name within a chat. The old name becomes an alias."""
    old, new_name = get_character(db, name), clean_name(new_name)
    for chat in (chats.load(db, each) for each in characters.chats_with(db, old.id)):
        if any(m.id != old.id and fold(m.name) == fold(new_name) for m in chat.members):
            raise InvalidInput(
                f"Someone in “{chat.title}” is already called {new_name}. "
                "Choose another name, or merge the two if they are one."
            )
    aliases = dict.fromkeys(alias for alias in (*old.aliases, old.name) if alias != new_name)
    return characters.save(db, replace(old, name=new_name, aliases=tuple(aliases)))


def merge_characters(db: Db, name: str, into: str) -> Character:
    """Give all that one character has, in every chat, to another, and return that other."""
    merged, survivor = get_character(db, name), get_character(db, into)
    if merged.id == survivor.id or merged.kind != survivor.kind:
        raise InvalidInput("Merge two different characters, or two different personas.")
    for chat_id in characters.chats_with(db, merged.id):
        _merge_in_chat(db, chat_id, merged, survivor)
    facts.reassign(db, merged.id, survivor.id)
    for chat_id in list(characters.chats_with(db, survivor.id))[:1]:  # any chat sees all of a profile
        compare_profiles(db, chat_id)
    return characters.retire(db, merged, survivor)


def _merge_in_chat(db: Db, chat_id: str, merged: Character, survivor: Character) -> None:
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
    state.put_choices(db, chat_id, *state.load(db, chat_id).recast(cast).choices)
    scenes.put(
        db,
        chat_id,
        *(replace(end, present=recast_ids(end.present, cast)) for end in scenes.ends(db, chat_id)),
    )
