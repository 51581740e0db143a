"""One message on screen."""

from functools import partial

from nicegui import ui

from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.elements import box, fold, tag, text
from storykeeper.web.kit.prose import prose
from storykeeper.web.play import message_menu, turns
from storykeeper.web.play.inspector import inspect_reply
from storykeeper.web.play.rows import MessageRow
from storykeeper.web.play.view import View


def draw_message(view: View, row: MessageRow) -> ui.element:
    message = row.message
    classes = f"message by-{message.role}{' dim' if row.is_dim else ''}"
    label = f"{message.speaker}, message {message.number}"
    with box(
        classes, "article", style=row.face.style, data_key=f"message {message.number}", aria_label=label
    ) as element:
        if message.role != "narration":
            row.face.draw()
        with box("message-head", "header"):
            text(message.speaker, "speaker", dir="auto")
            with box("when", "span"):
                text(f"#{message.number}")
                text(f" · {row.when}", "roomy")
            shortcut = "ArrowUp" if message.role == "user" else None
            edit = partial(message_menu.edit, view, message)
            button("Edit", edit, "edit", "icon roomy", data_shortcut=shortcut)
            button("More", partial(message_menu.show, view, message), "more_horiz", "icon")
        if message.reasoning:
            with fold("Reasoning"):
                text(message.reasoning, "plain hint", "p", dir="auto")
        prose(row.html)
        if row.marks or message.attachments:
            with box("marks"):
                for mark in row.marks:
                    tag(mark.words, mark.tone, mark.icon)
                for attached in message.attachments:
                    tag(attached.name, icon="attach_file")
        if row.versions > 1 or (row.is_last and message.role == "character"):
            _foot(view, row)
    return element


def _foot(view: View, row: MessageRow) -> None:
    message, chat = row.message, view.chat
    can_rewrite = row.is_last and message.role == "character"

    def tool(label: str, action: Action, icon: str, shortcut: str, style: str = "icon", **more: bool) -> None:
        button(label, action, icon, style, data_shortcut=shortcut if row.is_last else None, **more)

    def turn_to(label: str, icon: str, index: int, shortcut: str) -> None:
        choose = doing(partial(chat.choose_version, message.number, index))
        tool(label, choose, icon, shortcut, disabled=not 0 <= index < row.versions)

    with box("message-foot"):
        is_newest = message.version == row.versions - 1
        if row.versions > 1:
            turn_to("Previous version", "chevron_left", message.version - 1, "ArrowLeft")
            text(f"{message.version + 1} / {row.versions}", "hint")
            turn_to("Next version", "chevron_right", message.version + 1, "" if is_newest else "ArrowRight")
        if can_rewrite:
            again = message_menu.another_version(view, message)
            tool("Write another version", again, "refresh", "ArrowRight" if is_newest else "")
            tool("Continue", partial(turns.continue_reply, view, message), "fast_forward", "Alt+Enter")
        if can_rewrite and row.has_report:
            inspect = inspect_reply(view, message.number)
            tool("What it remembered", inspect, "manage_search", "Alt+KeyI", "quiet small")
