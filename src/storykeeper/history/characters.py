"""Finding, adding, changing, merging and deleting the characters that chats share, inside a caller's transaction."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts.saving import compare_profiles
from storykeeper.lore import vectors as lore_vectors
from storykeeper.store import characters, chats, facts, messages, replies, scenes, state, summaries
from storykeeper.store.database import Db
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character, CharacterKind, find_character
from storykeeper.story.facts import Fact
from storykeeper.story.ids import new_id
from storykeeper.story.summaries import recast_ids, recast_summary
from storykeeper.story.text import clean_name, clean_text, fold


@dataclass(frozen=True, slots=True)
class CharacterUses:
    """What deleting a character or a persona would touch, besides their card, description and portrait."""

    chats: dict[str, str]
    """The titles of the chats that they are in, by id."""
    facts: list[Fact]
    """The facts about them that outlived the chats in which they were said. These go once no chat has them in it."""


def list_characters(db: Db) -> list[Character]:
    """Return the characters and personas, without voices such as the narrator's."""
    return [each for each in characters.every(db) if each.kind != "voice"]


def get_character(db: Db, name: str) -> Character:
    """Return the character or persona with this id, name or alias."""
    found = characters.by_id(db, name) or find_character(list_characters(db), name)
    if found is None:
        raise NotFound(f"There is no character called {name}.")
    if found.deleted:
        raise NotFound(f"{found.name} has been deleted.")
    return found


def create_character(db: Db, name: str, kind: CharacterKind) -> Character:
    """Add someone new, whoever has or had the name. A persona is chosen by name, so no two share one."""
    if kind not in ("character", "persona"):
        raise InvalidInput("Create a character or a persona.")
    new = Character(new_id(), clean_name(name), kind)
    _check_name_is_free(db, new)
    return characters.add(db, new)


def add_character(db: Db, card: Card, portrait: bytes | None) -> Character:
    """Return the character with this very card, new if need be. A portrait that they have already stays."""
    character = characters.with_card(db, card)
    characters.set_portrait(db, character.id, characters.portrait(db, character.id) or portrait)
    return character


def change_character(
    db: Db,
    old: Character,
    *,
    name: str | None = None,
    aliases: Iterable[str] | None = None,
    card: Card | None = None,
    description: str | None = None,
) -> Character:
    """Store the fields that are given. A name that is given up becomes an alias."""
    if description and old.kind != "persona":
        raise InvalidInput(f"{old.name} is not a persona. A character is described in their card.")
    name = old.name if name is None else clean_name(name)
    others = (*(old.aliases if aliases is None else map(clean_name, aliases)), old.name)
    new = replace(
        old,
        name=name,
        aliases=tuple(dict.fromkeys(alias for alias in others if alias != name)),
        card=card or old.card,
        description=old.description if description is None else clean_text(description),
    )
    if new.name != old.name:
        _check_name_is_free(db, new)
    characters.save(db, new)
    if old.card and card:
        lore_vectors.release(db, old.card.lorebook, card.lorebook)
    return new


def rename_character(db: Db, name: str, new_name: str) -> Character:
    """Follow a front end's rename. Its chat may hold someone who was deleted here."""
    return change_character(db, characters.by_id(db, name) or get_character(db, name), name=new_name)


def _check_name_is_free(db: Db, character: Character) -> None:
    def has_a_namesake(among: Iterable[Character]) -> bool:
        return any(each.id != character.id and fold(each.name) == fold(character.name) for each in among)

    for chat in (chats.load(db, each) for each in characters.chats_with(db, character.id)):
        if has_a_namesake(member.character for member in chat.members):
            raise InvalidInput(
                f"Someone in “{chat.title}” is already called {character.name}. "
                "Choose another name, or merge the two if they are one."
            )
    if character.kind == "persona" and has_a_namesake(characters.every(db, "persona")):
        raise InvalidInput(f"You already have a persona called {character.name}. Choose another name.")


def uses_of(db: Db, character: Character) -> CharacterUses:
    """Return the chats that a character is in, and the facts that only they keep in being."""
    titles = chats.titles(db)
    in_chats = {chat_id: titles[chat_id] for chat_id in characters.chats_with(db, character.id)}
    return CharacterUses(in_chats, facts.outliving_their_chats(db, character.id))


def delete_character(db: Db, character: Character) -> None:
    """Erase a character's card, description and portrait. Their chats keep them, so no audience changes."""
    for chat_id in characters.chats_with(db, character.id):
        replies.drop_requests_quoting(db, chat_id)  # they hold the card
    characters.erase(db, character)
    if character.card:
        lore_vectors.release(db, character.card.lorebook)
    facts.remove_unreachable(db)


def merge_characters(db: Db, name: str, into: str) -> Character:
    """Give all that one character has, in every chat, to another, and return that other."""
    # One who was deleted can still hand their place in a chat to someone else.
    merged, survivor = characters.by_id(db, name) or get_character(db, name), get_character(db, into)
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
    joined_at = min(member.joined_at for member in both)
    one = replace(min(both, key=lambda member: member.knows_from), character=survivor, joined_at=joined_at)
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
