"""Which character each of a front end's cards is. Its id settles that, and its name only the first time."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from storykeeper.errors import InvalidInput
from storykeeper.history.characters import rename_character
from storykeeper.store import characters, mirrors
from storykeeper.store.database import Db
from storykeeper.story.cast import Character
from storykeeper.story.ids import new_id
from storykeeper.story.mirror import MirroredCard
from storykeeper.story.text import MAX_NAME, clean_name, clean_text, fold
from storykeeper.sync.wire import Person


def characters_for(db: Db, people: Sequence[Person], members: Sequence[Character]) -> list[Character]:
    """Return the character of each card, for a chat with these members. Renames are followed, and strangers added."""
    known = mirrors.cards(db, map(card_id_of, people))
    by_id, found = {each.id: each for each in members}, dict[str, Character]()
    # Whoever has a member's very name chooses before one who has only an alias of theirs.
    names = {fold(each.name) for each in members}
    for person in sorted(people, key=lambda each: fold(each.name) not in names):
        card_id, name = card_id_of(person), fitted(person.name)
        if card_id in found:
            continue
        cards = [each for each in known if each.card_id == card_id]
        for card in cards:
            if card.name != name:
                _rename(db, card, name)
        ids = [card.character_id for card in cards]
        earlier = [one for each in ids if (one := by_id.get(each) or characters.by_id(db, each))]
        character = next((each for each in earlier if each.id in by_id), None)
        if character is None:
            character = _not_yet_cast(db, person, members, earlier)
            mirrors.save_card(db, MirroredCard(card_id, character.id, name))
        found[card_id] = character
    return [found[card_id_of(person)] for person in people]


def fitted(name: str) -> str:
    """Return a front end's name for someone, cut to the length that a name may have here."""
    return " ".join(clean_text(name).split())[:MAX_NAME].strip()


def card_id_of(person: Person) -> str:
    """Return what a front end knows a card by."""
    return clean_text(person.id or person.name)


def _rename(db: Db, card: MirroredCard, name: str) -> None:
    with suppress(InvalidInput):  # one of their chats has someone of that name, so here they keep the old
        rename_character(db, card.character_id, name)
    mirrors.save_card(db, MirroredCard(card.card_id, card.character_id, name))


def _not_yet_cast(
    db: Db, person: Person, members: Sequence[Character], earlier: Sequence[Character]
) -> Character:
    """A member who came by another door, or the card's character in other chats, or one like it, or a new one."""
    name = clean_name(fitted(person.name))
    taken = {one.id for each in mirrors.characters_with_cards(db) if (one := characters.by_id(db, each))}

    def free_namesakes(among: Iterable[Character]) -> list[Character]:
        free = (each for each in among if each.id not in taken and fold(name) in map(fold, each.names))
        return sorted(free, key=lambda each: (fold(each.name) != fold(name), not _has_card_of(each, person)))

    if fitting := free_namesakes(members) or [each for each in earlier if not each.deleted]:
        return fitting[0]
    for each in free_namesakes(characters.every(db, "character")):
        if not (each.card and person.description) or _has_card_of(each, person):
            return each
    return characters.add(db, Character(new_id(), name))


def _has_card_of(character: Character, person: Person) -> bool:
    return character.card is not None and character.card.description.split() == person.description.split()
