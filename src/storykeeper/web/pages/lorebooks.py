"""Reading and writing a lorebook, whether it stands alone or is inside a card."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from storykeeper import InvalidInput, Keeper, Lorebook, LoreEntry, NotFound
from storykeeper.story.deleting import lorebook_warning
from storykeeper.story.text import clean_text, fingerprint
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import confirm, dialog, erase_button, form_dialog
from storykeeper.web.kit.elements import Region, box, empty, heading, hint, tag, text
from storykeeper.web.kit.words import clipped, dotted, listed

_KEY = re.compile(r"\s*(/(?:\\.|[^/\\])+/\w*(?=\s*(?:,|$))|[^,]+)")  # a /pattern/ may hold commas

_Redraw = Callable[[Lorebook], object]


@dataclass(frozen=True, slots=True)
class BookPlace:
    """Where a book is kept."""

    id: str  # its own, or that of the character whose card holds it
    read: Callable[[], Lorebook]
    write: Callable[[Lorebook], object]

    @classmethod
    def alone(cls, keeper: Keeper, book_id: str) -> Self:
        return cls(book_id, partial(keeper.lorebook, book_id), partial(keeper.edit_lorebook, book_id))

    @classmethod
    def in_card(cls, keeper: Keeper, character_id: str) -> Self:
        def read() -> Lorebook:
            if (card := keeper.characters.get(character_id).card) and card.lorebook:
                return card.lorebook
            raise NotFound("This card no longer has a lorebook.")

        def write(book: Lorebook) -> None:
            if card := keeper.characters.get(character_id).card:
                keeper.characters.set_card(character_id, card.model_copy(update={"lorebook": book}))

        return cls(character_id, read, write)

    def change(self, change: Callable[[Lorebook], Lorebook]) -> Lorebook:
        """Change the book as it is now, so that what another tab did to the rest of it stays."""
        self.write(book := change(self.read()))
        return book


def new_book(keeper: Keeper, use: Callable[[str], object] = lambda _: None) -> None:
    """Ask for a name, and open an empty book. `use` is given its id."""

    def create(values: forms.Values) -> tuple[BookPlace, Lorebook]:
        use(book_id := keeper.add_lorebook(Lorebook(name=values.text("name"))))
        return BookPlace.alone(keeper, book_id), keeper.lorebook(book_id)

    with form_dialog("New lorebook", "Create", create, lambda made: _show(*made)):
        forms.field("name", "Name", required=True)


def open_book(place: BookPlace) -> Action:
    return doing(place.read, partial(_show, place))


def book_menu(keeper: Keeper, book_id: str, book: Lorebook) -> None:
    def rename(values: forms.Values) -> None:
        BookPlace.alone(keeper, book_id).change(
            lambda now: now.model_copy(update={"name": values.text("name")})
        )

    def ask_for_name() -> None:
        with form_dialog(f"Rename {book.name}", "Save", rename):
            forms.field("name", "Name", book.name, required=True)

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
    forms.filter_box("Find an entry", ".entry", len(book.entries))
    for entry in book.entries:
        title = entry.title or ", ".join(entry.keys[:3]) or "Untitled"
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
