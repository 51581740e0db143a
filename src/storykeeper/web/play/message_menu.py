"""Everything that can be done to one message."""

from collections.abc import Sequence
from functools import partial

from storykeeper import Chat, Confirmation, Message
from storykeeper.story.messages import Version
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing, in_browser, open_chat, toast
from storykeeper.web.kit.dialogs import confirm, dialog, erase_button, form_dialog
from storykeeper.web.kit.elements import box, heading, hint, line, tag
from storykeeper.web.kit.labels import relabelled_notice
from storykeeper.web.kit.prose import prose, rendered
from storykeeper.web.kit.words import clipped, moment, span
from storykeeper.web.play import audiences, presence, turns
from storykeeper.web.play.inspector import inspect_reply
from storykeeper.web.play.view import View


def show(view: View, message: Message) -> None:
    chat, number = view.chat, message.number
    with dialog(f"{message.speaker}, message {number}", "menu") as menu:
        hint(moment(message.at, view.basics.settings.zone))
        menu.item("Edit", partial(edit, view, message), "edit")
        menu.item("Copy", partial(in_browser, "copy", message.text), "content_copy")
        if message.role == "character":
            menu.item("Write another version", another_version(view, message), "refresh")
            menu.item("Continue it", partial(turns.continue_reply, view, message), "fast_forward")
            menu.item("What it remembered", inspect_reply(view, number), "manage_search")
        menu.item(
            "All versions", doing(partial(chat.versions, number), partial(_versions, view, message)), "layers"
        )
        box("", "hr")
        if not message.audience.off_record:
            keep = doing(partial(chat.facts.from_message, number), partial(_confirm_fact, view))
            menu.item("Keep as a fact", keep, "bookmark_add")
        if not message.audience.set_aside:
            menu.item("Hide or whisper", partial(audiences.of_message, view, message), "visibility_off")
        if view.basics.is_group and not view.basics.rules.has_game_master:
            menu.item("Who was there", partial(presence.of_message, view, message), "person_off")
        pin = "Unpin" if message.pinned else "Pin, so that it is always sent"
        menu.item(pin, doing(partial(chat.pin, number, not message.pinned)), "push_pin")
        archive = "Take out of the archive" if message.archived else "Archive: recall it only when needed"
        menu.item(archive, doing(partial(chat.archive, number, not message.archived)), "inventory_2")
        menu.item("Send word for word from here", partial(_mark, view, number), "vertical_align_bottom")
        if view.basics.has_scenes:
            ended = doing(
                partial(chat.scenes.end, number), lambda _: toast("The scene ends with that message.")
            )
            menu.item("End the scene here", ended, "flag")
        box("", "hr")
        menu.item("Branch from here", partial(_branch, view, number), "call_split")
        menu.item("Delete", partial(_delete, view, message), "delete", "risky")


def another_version(view: View, message: Message) -> Action:
    """Write another version of a message. For a later part of a split reply, ask how much of it."""

    def ask(parts: Sequence[int]) -> None:
        again = partial(turns.regenerate, view, message)
        if len(parts) == 1:
            return again()
        with dialog("Write another version", "menu") as menu:
            hint(f"{span(parts[0], parts[-1])} are one reply, which was split where its scene changed.")
            menu.item("Of the whole reply", partial(again, parts), "refresh")
            menu.item("Of this part only", again, "vertical_align_bottom")
        return None

    return doing(partial(view.chat.reply_parts, message.number), ask)


def _confirm_fact(view: View, saved: Confirmation) -> None:
    toast(clipped(relabelled_notice(saved.text)), doing(partial(view.chat.facts.undo, saved.fact.id)))


def edit(view: View, message: Message) -> None:
    editing = forms.Edit({"text": message.text})

    def save(values: forms.Values) -> None:
        if changed := editing.changes(values, {"text": view.chat.message(message.number).text}):
            view.chat.edit(message.number, changed["text"])

    with form_dialog(f"Edit message {message.number}", "Save", save, style="wide"):
        note = "The old wording stays, as another version."
        draft_key = f"{message.chat} {message.number}"
        old_key = f"{draft_key} {message.version}"  # the first release's
        forms.area(
            "text",
            "Text",
            message.text,
            note,
            required=True,
            data_draft=draft_key,
            data_old_draft=old_key,
            data_prose=True,
        )


def _versions(view: View, message: Message, versions: Sequence[Version]) -> None:
    chat, number = view.chat, message.number

    def close(_: object) -> None:
        opened.close()

    with dialog(f"Versions of message {number}", "wide") as opened:
        for index, version in enumerate(versions):
            with box("entry", "article"):
                with box("entry-head"):
                    heading(f"Version {index + 1}")
                    if index == message.version:
                        tag("In the story", "good")
                    else:
                        button(
                            "Use this one",
                            doing(partial(chat.choose_version, number, index), close),
                            style="small",
                        )
                    if len(versions) > 1:
                        label, erase = (
                            f"Delete version {index + 1}",
                            partial(chat.delete_version, number, index),
                        )
                        erase_button(label, f"{label}?", "It is erased for good.", erase, close)
                prose(rendered(version.text), "brief")


def _mark(view: View, number: int) -> None:
    def save(values: forms.Values) -> None:
        view.chat.window.mark(number, reader=values.text("reader") or None)

    with form_dialog(f"Start at message {number}", "Set the mark", save):
        line("Earlier messages are no longer sent word for word. They are still recalled when they matter.")
        forms.picks("reader", "For", {"": "Everyone"} | view.basics.characters, [""], one=True)


def _branch(view: View, number: int) -> None:
    def create(values: forms.Values) -> Chat:
        return view.chat.branch(number, title=values.text("title") or None)

    with form_dialog(
        "Branch from here", "Branch", create, open_chat, drafts=f"{view.chat.id} branch {number}"
    ):
        line(f"A new story that knows all of this one up to message {number}, and nothing after it.")
        forms.field("title", "Title", placeholder=f"{view.basics.title} (branch at {number})")


def _delete(view: View, message: Message) -> None:
    confirm(
        f"Delete message {message.number}?",
        "It is erased for good, with its other versions and all that memory made from it.",
        "Delete",
        partial(view.chat.delete, message.number),
        quote=clipped(message.text),
    )
