"""One message on screen."""

from functools import partial

from nicegui import ui

from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.elements import box, fold, tag, text
from storykeeper.web.kit.prose import prose
from storykeeper.web.play import message_menu, turns
from storykeeper.web.play.inspector import inspect_reply
from storykeeper.web.play.rows import MessageRow
from storykeeper.web.play.view import View


def draw_message(view: View, said: MessageRow) -> ui.element:
    message = said.message
    classes = f"message by-{message.role}{' dim' * said.is_dim}"
    label = f"{message.speaker}, message {message.number}"
    with box(
        classes, "article", style=said.face.style, data_key=f"message {message.number}", aria_label=label
    ) as element:
        if message.role != "narration":
            said.face.draw()
        with box("message-head", "header"):
            text(message.speaker, "speaker", dir="auto")
            text(f"#{message.number} · {said.when}", "when")
            shortcut = "ArrowUp" if message.role == "user" else None
            button(
                "Edit",
                partial(message_menu.edit, view, message),
                "edit",
                "icon roomy",
                data_shortcut=shortcut,
            )
            button("More", partial(message_menu.show, view, message), "more_horiz", "icon")
        if message.reasoning:
            with fold("Reasoning"):
                text(message.reasoning, "plain hint", "p", dir="auto")
        prose(said.html)
        if said.marks or message.attachments:
            with box("marks"):
                for mark in said.marks:
                    tag(mark.words, mark.tone, mark.icon)
                for attached in message.attachments:
                    tag(attached.name, icon="attach_file")
        if said.versions > 1 or (said.is_last and message.role == "character"):
            _foot(view, said)
    return element


def _foot(view: View, said: MessageRow) -> None:
    message, chat = said.message, view.chat
    can_rewrite = said.is_last and message.role == "character"

    def keys(shortcut: str) -> dict[str, str | None]:
        return {"data_shortcut": shortcut if said.is_last else None}

    def turn_to(label: str, icon: str, index: int, shortcut: str) -> None:
        choose = doing(partial(chat.choose_version, message.number, index))
        button(label, choose, icon, "icon", disabled=not 0 <= index < said.versions, **keys(shortcut))

    with box("message-foot"):
        is_newest = message.version == said.versions - 1
        if said.versions > 1:
            turn_to("Previous version", "chevron_left", message.version - 1, "ArrowLeft")
            text(f"{message.version + 1} / {said.versions}", "hint")
            turn_to("Next version", "chevron_right", message.version + 1, "" if is_newest else "ArrowRight")
        if can_rewrite:
            again = partial(turns.write_again, view, message)
            button(
                "Write another version", again, "refresh", "icon", **keys("ArrowRight" if is_newest else "")
            )
            button(
                "Continue", partial(turns.go_on, view, message), "fast_forward", "icon", **keys("Alt+Enter")
            )
        if can_rewrite and said.has_report:
            button(
                "What it remembered",
                inspect_reply(view, message.number),
                "manage_search",
                "quiet small",
                **keys("Alt+KeyI"),
            )
