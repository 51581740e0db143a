"""Characters, personas and lorebooks, which all chats share."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from storykeeper import Card, Character, InvalidInput, Keeper, Lorebook
from storykeeper.story.macros import without_comments
from storykeeper.story.text import clean_name, fill_names
from storykeeper.web.kit import forms, uploads
from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.dialogs import dialog, form_dialog
from storykeeper.web.kit.elements import box, empty, fold, heading, hint, line, tag, text
from storykeeper.web.kit.faces import Face, faces, told_apart
from storykeeper.web.kit.words import clipped, counted, dotted
from storykeeper.web.pages.frame import framed
from storykeeper.web.pages.importing import import_button
from storykeeper.web.pages.new_story import new_story

_MAIN_FIELDS = {"description": "Description", "personality": "Personality", "greeting": "Greeting"}
_OTHER_FIELDS = {
    "scenario": "Scenario",
    "examples": "Example dialogue",
    "system_prompt": "Instructions",
    "post_history_instructions": "Instructions after the history",
    "note": "Character's Note, sent inside the history",
    "creator_notes": "Notes, which no model reads",
}


@dataclass(frozen=True, slots=True)
class _CharactersPage:
    everyone: list[Character]
    faces: dict[str, Face]
    books: list[Lorebook]


async def characters_page(keeper: Keeper) -> None:
    await framed(keeper, "/characters", _load, _draw)


def _load(keeper: Keeper) -> _CharactersPage:
    everyone = keeper.characters.all()
    own_faces = {each.id: faces(keeper, [each])[each.id] for each in everyone}
    return _CharactersPage(everyone, own_faces, list(keeper.lorebooks().values()))


def _draw(keeper: Keeper, page: _CharactersPage) -> None:
    def person(character: Character) -> None:
        name = character.name
        with box("person", "article", data_key=character.id):
            page.faces[character.id].draw("large")
            with box("person-words"):
                heading(name).props["aria-level"] = 2 if character.kind == "character" else 3
                described = character.card.description if character.card else ""
                about = fill_names(without_comments(described), char=name, user="the user")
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
        button("New character", partial(edit_character, keeper, None), "add", "primary")
    forms.filter_box("Find someone", ".person", len(page.everyone))
    for kind, title in (("character", ""), ("persona", "Your personas")):
        own = [each for each in page.everyone if each.kind == kind]
        if title and own:
            heading(title, 2)
        elif not own and not title:
            empty("face", "Nobody yet. Drop a character card here, or write one.")
        with box("people"):
            for character in own:
                person(character)
    if page.books:
        heading("Lorebooks", 2)
        with box("buttons"):
            for book in page.books:
                label = dotted(book.name, counted(len(book.entries), "entry", "entries"))
                button(label, partial(show_book, book), "menu_book")


def edit_character(keeper: Keeper, character: Character | None) -> None:
    card = character.card if character else None
    fields = {} if character and character.kind == "persona" else _MAIN_FIELDS | _OTHER_FIELDS
    greetings = (*(card.alternate_greetings if card else ()), "")
    draft_key = character.id if character else "new character"

    def save(values: forms.Values) -> None:
        name = clean_name(values.text("name"))
        aliases = [clean_name(each) for each in values.text("aliases").split(",") if each.strip()]
        written = {field: values.text(field) for field in fields}
        others = tuple(each.strip() for each in values.many("greetings") if each.strip())
        new = (card or Card(name=name)).model_copy(update=written | {"alternate_greetings": others})
        saved = character or keeper.characters.add(new)
        if new != card and (card or others or any(written.values())):
            keeper.characters.set_card(saved.id, new)
        if tuple(aliases) != saved.aliases:
            keeper.characters.set_aliases(saved.id, aliases)
        if name != saved.name:
            keeper.characters.rename(saved.id, name)

    with form_dialog(f"Edit {character.name}" if character else "New character", "Save", save, style="wide"):
        with box("pair"):
            forms.field("name", "Name", character.name if character else "", required=True)
            aliases = ", ".join(character.aliases if character else ())
            forms.field("aliases", "Other names", aliases, placeholder="With commas between them")
        if not fields:
            hint("A persona is described in each story's settings, so that it can differ between them.")
            return
        for field, label in _MAIN_FIELDS.items():
            forms.area(field, label, getattr(card, field, ""), data_draft=f"{draft_key} {field}")
        with fold("More of the card"):
            for place, greeting in enumerate(greetings, 2):
                forms.area("greetings", f"Greeting {place}", greeting)
            for field, label in _OTHER_FIELDS.items():
                forms.area(field, label, getattr(card, field, ""), data_draft=f"{draft_key} {field}")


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
            menu.item("Read the card's lorebook", partial(show_book, character.card.lorebook), "menu_book")
        if others:
            menu.item("Merge into someone else", partial(_merge, keeper, character, others), "merge")


def _merge(keeper: Keeper, character: Character, others: dict[str, str]) -> None:
    def save(values: forms.Values) -> None:
        if not values.text("into"):
            raise InvalidInput("Choose who they are the same as.")
        keeper.characters.merge(character.id, into=values.text("into"))

    with form_dialog(f"Merge {character.name}", "Merge", save, tone="danger"):
        forms.select("into", "Is the same person as", {"": "Choose someone"} | others)
        line(
            "They become one in every chat, with all their messages, facts and names. This cannot be undone."
        )


def show_book(book: Lorebook) -> None:
    with dialog(book.name, "wide"):
        for entry in book.entries:
            with box("entry", "article"):
                with box("entry-head"):
                    heading(entry.title or ", ".join(entry.keys[:3]) or "Untitled")
                    if entry.constant or not entry.enabled:
                        tag("Always sent" if entry.enabled else "Off")
                hint(", ".join(entry.keys))
                text(entry.content, "plain", "p", dir="auto")
