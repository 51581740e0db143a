"""Reading and writing a lorebook, whether it stands alone or is inside a card."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from storykeeper import Character, InvalidInput, Keeper, Lorebook, LoreEntry, NotFound
from storykeeper.story.deleting import lorebook_warning
from storykeeper.story.text import clean_name, clean_text, fingerprint
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import confirm, dialog, erase_button, form_dialog, rename_dialog
from storykeeper.web.kit.elements import Region, box, empty, heading, hint, line, tag, text
from storykeeper.web.kit.words import clipped, dotted, listed

_KEY = re.compile(r"\s*(/(?:\\.|[^/\\])+/\w*(?=\s*(?:,|$))|[^,]+)")  # a /pattern/ may hold commas
_MOST_IDS = 100  # asked about at once

_Redraw = Callable[[Lorebook], object]


@dataclass(frozen=True, slots=True)
class BookPlace:
    """Where a book is kept."""

    id: str  # its own, or that of the character whose card holds it
    read: Callable[[], Lorebook]
    write: Callable[[Lorebook], object]
    everyone: Callable[[], list[Character]]  # whom its entries can be for

    @classmethod
    def alone(cls, keeper: Keeper, book_id: str) -> Self:
        return cls(
            book_id,
            partial(keeper.lorebook, book_id),
            partial(keeper.edit_lorebook, book_id),
            keeper.characters.all,
        )

    @classmethod
    def in_card(cls, keeper: Keeper, character_id: str) -> Self:
        def read() -> Lorebook:
            if (card := keeper.characters.get(character_id).card) and card.lorebook:
                return card.lorebook
            raise NotFound("This card no longer has a lorebook.")

        def write(book: Lorebook) -> None:
            if card := keeper.characters.get(character_id).card:
                keeper.characters.set_card(character_id, card.model_copy(update={"lorebook": book}))

        return cls(character_id, read, write, keeper.characters.all)

    def change(self, change: Callable[[Lorebook], Lorebook]) -> Lorebook:
        """Change the book as it is now, so that what another tab did to the rest of it stays."""
        self.write(book := change(self.read()))
        return book


def new_book(keeper: Keeper, use: Callable[[str], object] = lambda _: None) -> None:
    """Ask for a name, and open an empty book. `use` is given its id."""

    names = forms.NameCheck("lorebook")

    def create(values: forms.Values) -> tuple[BookPlace, Lorebook]:
        names.check(values.text("name"), (each.name for each in keeper.lorebooks().values()))
        use(book_id := keeper.add_lorebook(Lorebook(name=values.text("name"))))
        return BookPlace.alone(keeper, book_id), keeper.lorebook(book_id)

    with form_dialog("New lorebook", "Create", create, lambda made: _show(*made), drafts="new lorebook"):
        forms.field("name", "Name", required=True)


def open_book(place: BookPlace) -> Action:
    return doing(place.read, partial(_show, place))


def book_menu(keeper: Keeper, book_id: str, book: Lorebook) -> None:
    place, names = BookPlace.alone(keeper, book_id), forms.NameCheck("lorebook")

    def rename(name: str) -> None:
        names.check(name, (each.name for key, each in keeper.lorebooks().items() if key != book_id))
        place.change(lambda now: now.model_copy(update={"name": name}))

    def ask_for_name() -> None:
        title, drafts = f"Rename {book.name}", f"lore book {book_id}"
        rename_dialog(title, "Name", book.name, lambda: place.read().name, rename, drafts)

    def warning() -> str:
        return lorebook_warning(keeper.lorebook(book_id), keeper.lorebook_uses(book_id).values())

    def ask_to_delete(consequence: str) -> None:
        confirm(f"Delete {book.name}?", consequence, "Delete", partial(keeper.delete_lorebook, book_id))

    with dialog(book.name, "menu") as menu:
        menu.item("Rename", ask_for_name, "edit")
        menu.item("Delete", doing(warning, ask_to_delete), "delete", "risky")


def _show(place: BookPlace, book: Lorebook) -> None:
    def redraw(now: Lorebook) -> None:
        if not entries.element.is_deleted:
            entries.show(now, lambda _: _draw_entries(place, now, redraw))

    with dialog(book.name, "wide"):
        with box("buttons"):
            button("Add an entry", partial(_entry_form, place, None, redraw), "add", "small")
        entries = Region(box("entries"))
    redraw(book)


def _draw_entries(place: BookPlace, book: Lorebook, redraw: _Redraw) -> None:
    if not book.entries:
        empty("menu_book", "No entries yet. Each is sent when the story touches on it.")
    if book.unknown_characters:
        with box("notice"):
            line("Some entries give characters only as another app's ids. Nobody is sent those yet.")
            naming_button(place, redraw)
    forms.filter_box("Find an entry", ".entry", len(book.entries))
    for entry in book.entries:
        title = _title(entry)
        with box("entry", "article", aria_label=title):
            with box("entry-head"):
                heading(title)
                if entry.constant or not entry.enabled:
                    tag("Always sent" if entry.enabled else "Off")
                button("Edit", partial(_entry_form, place, entry, redraw), "edit", "icon")
                erase = partial(place.change, partial(Lorebook.replacing, old=entry, new=None))
                quote = clipped(entry.content)
                erase_button(
                    "Delete", f"Delete {title}?", "It is erased for good.", erase, redraw, quote=quote
                )
            only = f"Only for {listed(entry.only_for)}" if entry.only_for else ""
            never = f"Never for {listed(entry.never_for)}" if entry.never_for else ""
            keys = ", ".join(entry.keys)
            if details := dotted("" if keys == title else keys, only, never):
                hint(details)
            text(entry.content, "plain", "p", dir="auto")


def _title(entry: LoreEntry) -> str:
    return entry.title or ", ".join(entry.keys[:3]) or "Untitled"


def naming_button(place: BookPlace, then: _Redraw) -> None:
    """Draw the button that asks which character each of another app's ids stands for."""

    def ask(found: tuple[Lorebook, list[Character]]) -> None:
        book, everyone = found
        # Not by place, or a draft would go to another id once a second tab had named one.
        fields = {each: f"who {fingerprint(each)}" for each in book.unknown_characters[:_MOST_IDS]}

        def save(values: forms.Values) -> Lorebook:
            names = {each: clean_name(name) for each, field in fields.items() if (name := values.text(field))}
            if not names:
                raise InvalidInput("Give at least one name.")
            return place.change(lambda now: now.naming(names))

        with form_dialog("Say who is who", "Save", save, then, drafts=f"lore names {place.id}"):
            hint("Give the name of the character that each id stands for. One that you leave empty can wait.")
            for each, field in fields.items():
                titles = [
                    _title(entry) for entry in book.entries if each in (*entry.only_for, *entry.never_for)
                ]
                forms.field(
                    field, clipped(each, 60), note=clipped(f"In {listed(titles)}", 160), list="everyone"
                )
            forms.suggestions("everyone", (each.name for each in everyone if each.kind == "character"))

    button("Say who is who", doing(lambda: (place.read(), place.everyone()), ask), style="small")


def _entry_form(place: BookPlace, old: LoreEntry | None, redraw: _Redraw) -> None:
    entry, is_new = old or LoreEntry(content=""), old is None
    shown: dict[str, Any] = entry.model_dump(include={"title", "content", "constant", "enabled"})
    shown["keys"] = ", ".join(entry.keys)

    def changed(values: forms.Values, book: Lorebook) -> Lorebook:
        nonlocal is_new
        changes = forms.Edit(shown).changes(
            values, shown, {n: values.flag(n) for n in ("constant", "enabled")}
        )
        if "keys" in changes:
            changes["keys"] = tuple(key.strip() for key in _KEY.findall(changes["keys"]) if key.strip())
        if "content" in changes:
            changes["content"] = clean_text(changes["content"])
        new = entry.model_copy(update=changes)
        if is_new:
            return book.model_copy(update={"entries": (*book.entries, new)})
        if entry not in book.entries:  # entries have no ids, so nothing tells which one it became
            is_new = True
            raise InvalidInput(
                "This entry was changed or deleted elsewhere. Save again to add yours as a new one."
            )
        return book.replacing(entry, new)

    def save(values: forms.Values) -> Lorebook:
        return place.change(partial(changed, values))

    with form_dialog("New entry" if is_new else "Edit the entry", "Save", save, redraw, style="wide"):
        with box("pair"):
            forms.field("title", "Title", entry.title)
            forms.field(
                "keys", "Words that call it up", shown["keys"], placeholder="With commas between them"
            )
        draft_key = f"lore entry {place.id} {fingerprint(entry.content)}"
        forms.area("content", "Text", entry.content, required=True, data_draft=draft_key)
        forms.switch("constant", "Always send it", entry.constant)
        forms.switch("enabled", "In use", entry.enabled)
