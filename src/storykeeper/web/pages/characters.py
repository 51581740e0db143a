"""Characters, personas and lorebooks, which all chats share."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from storykeeper import Character, CharacterUses, InvalidInput, Keeper, Lorebook
from storykeeper.story.deleting import character_warning
from storykeeper.story.macros import without_comments
from storykeeper.story.text import fill_names
from storykeeper.web.kit import forms, uploads
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import confirm, dialog, form_dialog
from storykeeper.web.kit.elements import box, empty, heading, hint, line
from storykeeper.web.kit.faces import Face, faces, told_apart
from storykeeper.web.kit.words import clipped, counted
from storykeeper.web.pages.character_form import edit_character, new_character
from storykeeper.web.pages.frame import framed
from storykeeper.web.pages.importing import import_button
from storykeeper.web.pages.lorebooks import BookPlace, book_menu, new_book, open_book
from storykeeper.web.pages.new_story import new_story


@dataclass(frozen=True, slots=True)
class _CharactersPage:
    everyone: list[Character]
    faces: dict[str, Face]
    books: dict[str, Lorebook]


async def characters_page(keeper: Keeper) -> None:
    await framed(keeper, "/characters", _load, _draw)


def _load(keeper: Keeper) -> _CharactersPage:
    everyone = keeper.characters.all()
    own_faces = {each.id: faces(keeper, [each])[each.id] for each in everyone}
    return _CharactersPage(everyone, own_faces, keeper.lorebooks())


def _draw(keeper: Keeper, page: _CharactersPage) -> None:
    def person(character: Character) -> None:
        name = character.name
        with box("person", "article", data_key=character.id):
            page.faces[character.id].draw("large")
            with box("person-words"):
                heading(name).props["aria-level"] = 2 if character.kind == "character" else 3
                about = _described(character)
                also = f"Also called {', '.join(character.aliases)}" if character.aliases else ""
                hint(clipped(about, 200) or also or ("No card" if character.kind == "character" else "You"))
            with box("tools"):
                if character.kind == "character":
                    button(f"New story with {name}", new_story(keeper, character.id), "play_arrow", "icon")
                button(f"Edit {name}", partial(edit_character, keeper, character), "edit", "icon")
                button(f"More for {name}", partial(_menu, keeper, character, page), "more_horiz", "icon")

    with box("title-line"):
        heading("Characters", 1)
        import_button(keeper, "Import", takes_drops=True)
        button("New character", partial(new_character, keeper, "character"), "add", "primary")
    forms.filter_box("Find someone", ".person", len(page.everyone) + len(page.books))
    characters = [each for each in page.everyone if each.kind == "character"]
    if not characters:
        empty("face", "Nobody yet. Drop a character card here, or write one.")
    with box("people"):
        for character in characters:
            person(character)
    with box("title-line"):
        heading("Your personas", 2)
        button("New persona", partial(new_character, keeper, "persona"), "add", "small")
    with box("people"):
        for persona in (each for each in page.everyone if each.kind == "persona"):
            person(persona)
    with box("title-line"):
        heading("Lorebooks", 2)
        button("New lorebook", partial(new_book, keeper), "add", "small")
    with box("people"):
        for book_id, book in page.books.items():
            _book(keeper, book_id, book)


def _book(keeper: Keeper, book_id: str, book: Lorebook) -> None:
    with box("person", "article", data_key=book_id):
        with box("person-words"):
            heading(book.name)
            hint(counted(len(book.entries), "entry", "entries"))
        with box("tools"):
            button(f"Open {book.name}", open_book(BookPlace.alone(keeper, book_id)), "menu_book", "icon")
            button(f"More for {book.name}", partial(book_menu, keeper, book_id, book), "more_horiz", "icon")


def _menu(keeper: Keeper, character: Character, page: _CharactersPage) -> None:
    set_portrait = partial(keeper.characters.set_portrait, character.id)

    async def upload_portrait(paths: list[Path]) -> None:
        await uploads.consume(paths, lambda: set_portrait(paths[0].read_bytes()))
        menu.close()

    others = told_apart([each for each in page.everyone if each.kind == character.kind])
    del others[character.id]
    with dialog(character.name, "menu") as menu:
        uploads.file_button("Choose a portrait", upload_portrait, "image", "item")
        if page.faces[character.id].picture:
            menu.item("Remove the portrait", doing(partial(set_portrait, None)), "hide_image")
        if character.card and character.card.lorebook:
            menu.item(
                "Open the card's lorebook", open_book(BookPlace.in_card(keeper, character.id)), "menu_book"
            )
        if others:
            menu.item("Merge into someone else", partial(ask_to_merge, keeper, character, others), "merge")
        menu.item("Delete", _delete(keeper, character.id), "delete", "risky")


def ask_to_merge(keeper: Keeper, character: Character, others: dict[str, str]) -> None:
    def save(values: forms.Values) -> None:
        if not values.text("into"):
            raise InvalidInput("Choose who they are the same as.")
        keeper.characters.merge(character.id, into=values.text("into"))

    with form_dialog(f"Merge {character.name}", "Merge", save, tone="danger"):
        forms.select("into", "Is the same person as", {"": "Choose someone"} | others)
        line(
            "They become one in every story, with all their messages, facts and names. This cannot be undone."
        )


def _delete(keeper: Keeper, character_id: str) -> Action:
    def read() -> tuple[Character, CharacterUses]:
        return keeper.characters.get(character_id), keeper.characters.uses(character_id)

    def ask(found: tuple[Character, CharacterUses]) -> None:
        character, uses = found
        warning = character_warning(character, uses.chats.values(), [fact.text for fact in uses.facts])
        erase = partial(keeper.characters.delete, character.id)
        confirm(f"Delete {character.name}?", warning, "Delete", erase, quote=clipped(_described(character)))

    return doing(read, ask)


def _described(character: Character) -> str:
    described = character.card.description if character.card else character.description
    return fill_names(without_comments(described), char=character.name, user="the user")
