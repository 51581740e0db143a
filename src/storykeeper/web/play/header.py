"""The bar above a chat, and the menu of what can be done to the whole of it."""

from functools import partial

from nicegui import ui

from storykeeper import Chat
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing, in_browser, open_chat, toast
from storykeeper.web.kit.dialogs import dialog, form_dialog, rename_dialog
from storykeeper.web.kit.elements import Region, box, heading, hint, line, link, text
from storykeeper.web.kit.faces import Face
from storykeeper.web.kit.words import MODES, listed
from storykeeper.web.play import audiences
from storykeeper.web.play.view import View

_SHORTCUTS = {
    "Enter": "Send; with nothing typed, let the next character speak",
    "Shift Enter": "New line",
    "Esc": "Stop the reply, or close what is open",
    "← →": "With nothing typed: other versions of the last reply",
    "↑": "With nothing typed: edit your last message",
    "Alt Enter": "Continue the last reply",
    "Alt I": "What the last reply remembered",
    "Alt M": "Open or close memory",
    "Alt W": "Whisper, or hide your next message",
    "Alt /": "This list",
}


class Header:
    def __init__(self, view: View) -> None:
        self._view = view
        with box("bar", "header"):
            link("", "/", "button icon", "arrow_back", aria_label="Your stories", title="Your stories")
            self._title = Region(box("bar-title"))
            button("View as", partial(choose_reader, view), "visibility", "icon")
            self._memory = button("Memory", self._toggle, "auto_stories", "memory", data_shortcut="Alt+KeyM")
            button("Story menu", partial(_menu, view), "more_horiz", "icon")
            button("Keyboard shortcuts", _shortcuts, hidden=True, data_shortcut="Alt+Slash")
        self._viewing = Region(box())

    def show(self) -> None:
        view, basics = self._view, self._view.basics
        cast = list(basics.characters.values())
        about = MODES[basics.mode] if basics.title == ", ".join(cast) else f"with {listed(cast)}"
        shown = [basics.faces[each] for each in basics.characters] if len(cast) == 1 else []
        self._title.show((basics.title, about, shown), _draw_title)
        self._viewing.show(basics.characters.get(view.reader or ""), self._draw_viewing)
        marked = bool(view.outline.lasting_problems)
        state = {
            "aria-expanded": view.tab is not None,
            "aria-label": "Memory: needs attention" if marked else "Memory",
            "data-marked": marked,
        }
        if not state.items() <= self._memory.props.items():
            self._memory.props.update(state)

    def _toggle(self) -> None:
        self._view.open(None if self._view.tab else "overview")

    def _draw_viewing(self, name: str | None) -> None:
        if name:
            with box("strip", role="status", data_icon="visibility"):
                line(f"You are seeing the story as {name} knows it.")
                button("See everything", partial(self._view.change, reader=None), style="small")


def _draw_title(content: tuple[str, str, list[Face]]) -> None:
    title, about, faces = content
    for face in faces:
        face.draw()
    with box():
        heading(title, 1)
        hint(about)


def choose_reader(view: View) -> None:
    with dialog("View the story as", "menu") as menu:
        menu.item("Yourself, who sees everything", partial(view.change, reader=None), "public")
        for member_id, name in view.basics.characters.items():
            menu.item(name, partial(view.change, reader=member_id), "person")


def _menu(view: View) -> None:
    chat = view.chat
    with dialog(view.basics.title, "menu") as menu:
        if view.basics.has_scenes:
            menu.item(
                "End the scene here", doing(chat.scenes.end, lambda _: toast("The scene has ended.")), "flag"
            )
        menu.item("Narrate, or write as someone else", partial(_write_as, view), "history_edu")
        if view.unfolded and view.outline.collapsed:
            menu.item("Collapse summarised messages", partial(view.change, unfolded=False), "unfold_less")
        menu.item("Go to a message", partial(_go_to, view), "tag")
        sequel = "Start the next session" if view.basics.rules.has_game_master else "Start a sequel"
        menu.item(sequel, partial(_sequel, view, sequel), "redo")
        menu.item("Rename", partial(_rename, view), "edit")
        menu.item("Settings, export and import", partial(view.open, "settings"), "tune")
        menu.item("Switch between light and dark", partial(in_browser, "switchTheme"), "contrast")
        menu.item("Keyboard shortcuts", _shortcuts, "keyboard")
        menu.item("Delete this story", partial(_delete, view), "delete", "risky")


def _write_as(view: View) -> None:
    def save(values: forms.Values) -> None:
        privacy = audiences.chosen(values)
        audiences.check_still_here(view, privacy)
        view.chat.add(
            values.text("speaker"),
            values.text("text"),
            hidden_from=privacy.hidden_from or [],  # with None, it could be taken for a whisper's answer
            whisper_to=privacy.whisper_to,
        )

    with form_dialog("Add a message", "Add", save, lambda _: view.go_to_latest(), style="wide"):
        forms.picks(
            "speaker", "As", {"Narrator": "Narrator"} | view.basics.characters, ["Narrator"], one=True
        )
        forms.area(
            "text",
            "Text",
            required=True,
            data_draft=f"{view.chat.id} as another",
            data_draft_with="speaker kind who",
            data_in_group=view.basics.is_group or None,
            data_prose=True,
        )
        audiences.fields(view, view.privacy)


def _go_to(view: View) -> None:
    with form_dialog(
        "Go to a message", "Go", lambda v: view.chat.message(v.number("number") or 1).number, view.go_to
    ):
        forms.number("number", "Its number", min=1, required=True)


def _sequel(view: View, title: str) -> None:
    def create(values: forms.Values) -> Chat:
        return view.chat.sequel(title=values.text("title") or None)

    with form_dialog(title, "Begin", create, open_chat, drafts=f"{view.chat.id} sequel"):
        line("A new story that goes on from this one. It remembers all of it so far, and never changes it.")
        forms.field("title", "Title", placeholder=f"{view.basics.title} (sequel)")


def _rename(view: View) -> None:
    chat = view.chat
    rename_dialog("Rename", "Title", view.basics.title, lambda: chat.title, chat.rename, f"{chat.id} title")


def _delete(view: View) -> None:
    def erase(values: forms.Values) -> None:
        view.activity.stop()
        view.keeper.delete_chat(view.chat.id, keep_facts=not values.flag("facts"))

    with form_dialog(
        f"Delete {view.basics.title}?", "Delete", erase, lambda _: ui.navigate.to("/"), tone="danger"
    ):
        line("Its messages and all its memory are erased for good. Branches keep their own copies.")
        forms.switch("facts", "Also erase the facts that it saved for other stories")


def _shortcuts() -> None:
    with dialog("Keyboard shortcuts"), box("shortcuts", "dl"):
        for keys, effect in _SHORTCUTS.items():
            with box("", "dt"):
                for key in keys.split():
                    text(key, "", "kbd")
            text(effect, "", "dd")
