"""The characters and personas that chats share."""

from fastapi import APIRouter

from storykeeper import Card, Character
from storykeeper.server.api.given import Body, Name, TheKeeper
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/characters")


class NewCharacter(Body):
    card: Card


class CharacterChange(Body):
    card: Card | None = None
    aliases: list[Name] | None = None
    name: Name | None = None
    """The old name stays as an alias, since the story's text still uses it."""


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
    changed = keeper.characters.get(character)
    if body.card is not None:
        changed = keeper.characters.set_card(changed.id, body.card)
    if body.aliases is not None:
        changed = keeper.characters.set_aliases(changed.id, body.aliases)
    if body.name is not None:
        changed = keeper.characters.rename(changed.id, body.name)
    return changed


@router.post("/{character}/merge")
def merge_characters(keeper: TheKeeper, character: str, body: Merge) -> Character:
    """Make two characters one, in every chat. A message hidden from either stays hidden."""
    return keeper.characters.merge(character, into=body.into)
