"""Who is in a chat, what they know, and the lorebooks that it uses."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from storykeeper import InvalidInput, Lorebook
from storykeeper.story.cast import Member
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.dialogs import dialog, form_dialog
from storykeeper.web.kit.elements import box, heading, hint, section, tag
from storykeeper.web.kit.faces import told_apart
from storykeeper.web.kit.words import counted
from storykeeper.web.pages.character_form import edit_character
from storykeeper.web.pages.characters import ask_to_merge
from storykeeper.web.pages.importing import import_button
from storykeeper.web.pages.lorebooks import BookPlace, new_book, open_book
from storykeeper.web.play.inspector import inspect_next
from storykeeper.web.play.view import View


@dataclass(frozen=True, slots=True)
class CastTab:
    members: list[Member]
    narrator: str | None
    others: dict[str, str]
    books: dict[str, Lorebook]
    used: frozenset[str]

    @classmethod
    def read(cls, view: View) -> Self:
        cast, keeper = view.chat.cast, view.keeper
        members, narrator = [each for each in cast.all() if each.character.kind == "character"], cast.narrator
        here = {member.id for member in members}
        others = told_apart(
            [each for each in keeper.characters.all() if each.kind == "character" and each.id not in here]
        )
        used = frozenset(view.chat.lorebooks.all())
        return cls(members, narrator.id if narrator else None, others, keeper.lorebooks(), used)

    def draw(self, view: View) -> None:
        with box("section"):
            for member in self.members:
                self._member(view, member)
            with box("buttons"):
                button("Bring someone in", partial(self._add, view), "person_add", "small")
                if guessed := [member for member in self.members if not member.knowledge_confirmed]:
                    button(
                        "Confirm what they know", partial(_knowledge, view, guessed), "check", "small primary"
                    )
        with section("Lorebooks"):
            for book_id, book in self.books.items():
                is_used, own = book_id in self.used, view.chat.lorebooks
                with box("entry-head", data_key=book_id):
                    heading(book.name, 4)
                    hint(counted(len(book.entries), "entry", "entries"))
                    button(
                        f"Open {book.name}",
                        open_book(BookPlace.alone(view.keeper, book_id)),
                        "menu_book",
                        "icon",
                    )
                    switch = doing(partial(own.remove if is_used else own.add, book_id))
                    button("Stop using" if is_used else "Use here", switch, style="small")
            hint("Their entries are sent when the story touches on them. A card's own book is always in use.")
            with box("buttons"):
                button(
                    "New lorebook", partial(new_book, view.keeper, view.chat.lorebooks.add), "add", "small"
                )
                import_button(view.keeper, "Import a card or lorebook", into=view.chat.id, style="small")

    def _member(self, view: View, member: Member) -> None:
        with box("member", "article", data_key=member.id, aria_label=member.name):
            if face := view.basics.faces.get(member.id):
                face.draw()
            with box("person-words"):
                heading(member.name)
                with box("marks"):
                    since = (
                        "the start"
                        if member.knows_from == 1
                        else f"message {view.numbering.shown_from(member.knows_from)}"
                    )
                    hint(f"In the story from {since}")
                    marks = {
                        "A guess": not member.knowledge_confirmed,
                        "Narrator": member.id == self.narrator,
                        "Muted": member.muted,
                        "Deleted": member.character.deleted,
                    }
                    for mark in filter(marks.get, marks):
                        tag(mark)
            button(f"View as {member.name}", partial(view.change, reader=member.id), "visibility", "icon")
            button(f"More for {member.name}", partial(self._menu, view, member), "more_horiz", "icon")

    def _menu(self, view: View, member: Member) -> None:
        cast = view.chat.cast
        with dialog(member.name, "menu") as menu:
            menu.item("What they would be told now", inspect_next(view, member.id), "manage_search")
            if not member.character.deleted:
                edit = partial(edit_character, view.keeper, member.character)
                menu.item("Edit their name and card", edit, "edit")
            elif self.others:
                menu.item(
                    "Give their part to someone else",
                    partial(ask_to_merge, view.keeper, member.character, self.others),
                    "merge",
                )
            muting = "Unmute" if member.muted else "Mute: they listen, and speak only when picked"
            menu.item(muting, doing(partial(cast.mute, member.id, not member.muted)), "volume_off")
            if view.basics.rules.has_game_master:
                return
            menu.item("Change where their knowledge starts", partial(_knowledge, view, [member]), "history")
            if member.id == self.narrator:
                label, narrator = "They are no longer the narrator", None
            else:
                label, narrator = "Make them the narrator, who sees everything", member.id
            menu.item(label, doing(partial(cast.set_narrator, narrator)), "record_voice_over")

    def _add(self, view: View) -> None:
        def save(values: forms.Values) -> None:
            if not (who := values.text("name") or values.text("known")):
                raise InvalidInput("Pick someone, or give a name.")
            view.chat.cast.add(who, knows_from=1 if values.flag("knows") else None)

        with form_dialog("Bring someone in", "Add", save, drafts=f"{view.chat.id} newcomer"):
            if self.others:
                forms.picks("known", "One of your characters", self.others, one=True)
            forms.field("name", "Someone new", placeholder="Their name")
            forms.switch("knows", "They know the story so far")


def _knowledge(view: View, members: list[Member]) -> None:
    numbering, starts = view.numbering, {each.id: each.knows_from for each in members}
    edit = forms.Edit(starts, view.basics.characters, lambda start: f"message {numbering.shown_from(start)}")

    def save(values: forms.Values) -> None:
        typed = {member.id: numbering.stored(values.number(member.id)) or 1 for member in members}
        edit.check(values, {each: view.chat.cast.get(each).knows_from for each in typed}, typed)
        view.chat.cast.confirm_knowledge(typed)

    with form_dialog("Where does their knowledge start?", "Confirm", save):
        hint(
            f"They know nothing from before this message. Give {numbering.first} for someone who was there all along."
        )
        with box("pair"):
            for member in members:
                start = numbering.shown_from(member.knows_from)
                forms.number(member.id, member.name, start, min=numbering.first, required=True)
