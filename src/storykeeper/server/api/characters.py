"""The characters and personas that chats share."""

from fastapi import APIRouter

from storykeeper import Card, Character
from storykeeper.server.api.given import Body, Name, Shown, TheKeeper
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/characters")


class NewCharacter(Body):
    card: Card


class CharacterChange(Body):
    card: Card | None = None
    aliases: list[Name] | None = None
    name: Name | None = None
    """The old name stays as an alias, since the story's text still uses it."""
    description: str | None = None
    """A persona's, for the stories that start from now on."""


class ListedUses(Shown):
    chats: dict[str, str]
    """The titles of the chats that they are in, by id."""
    facts: list[str]
    """The facts about them that outlived their chats. These are erased once no chat has them in it."""


class Merge(Body):
    into: str


@router.get("")
def list_characters(keeper: TheKeeper, paging: Paging) -> Page[Character]:
    return paging.of(keeper.characters.all())


@router.post("", status_code=201)
def add_character(keeper: TheKeeper, body: NewCharacter) -> Character:
    """The character with this card. A different card under the same name is someone else."""
    return keeper.characters.add(body.card)


@router.get("/{character}")
def get_character(keeper: TheKeeper, character: str) -> Character:
    return keeper.characters.get(character)


@router.patch("/{character}")
def change_character(keeper: TheKeeper, character: str, body: CharacterChange) -> Character:
    """Change what is given, all or none."""
    return keeper.characters.edit(
        character, new_name=body.name, aliases=body.aliases, card=body.card, description=body.description
    )


@router.get("/{character}/uses")
def list_character_uses(keeper: TheKeeper, character: str) -> ListedUses:
    """What deleting them would touch."""
    uses = keeper.characters.uses(character)
    return ListedUses(chats=uses.chats, facts=[fact.text for fact in uses.facts])


@router.delete("/{character}", status_code=204)
def delete_character(keeper: TheKeeper, character: str) -> None:
    """Erase a character or a persona. Their chats keep them as a name, with their messages and secrets."""
    keeper.characters.delete(character)


@router.post("/{character}/merge")
def merge_characters(keeper: TheKeeper, character: str, body: Merge) -> Character:
    """Make two characters one, in every chat. A message hidden from either stays hidden."""
    return keeper.characters.merge(character, into=body.into)
