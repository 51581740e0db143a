"""Native dialogs, which trap focus and close on Escape. On a phone they rise from the bottom."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from nicegui import ui

from storykeeper.web.kit.actions import Action, Result, button, ignore
from storykeeper.web.kit.elements import box, button_element, heading, line, quotation, remove, text
from storykeeper.web.kit.forms import Edit, Values, field, form, submit

_CLOSE = "(event) => storykeeper.close(event.target.closest('dialog'))"


@dataclass(frozen=True, slots=True)
class Dialog:
    element: ui.element

    def close(self) -> None:
        remove(self.element)

    def item(self, label: str, action: Action, icon: str, style: str = "") -> None:
        """A line of a menu, which closes when one is chosen."""

        def chosen() -> object:
            self.close()
            return action()

        button(label, chosen, icon, f"item {style}")


@contextmanager
def dialog(title: str, style: str = "") -> Iterator[Dialog]:
    with ui.context.client.content, box(style, "dialog", aria_label=title) as element:
        opened = Dialog(element)
        element.on("close", opened.close, [])
        with box("dialog-body"):
            heading(title, 2)
            yield opened
        closer = button_element("Close", "icon dialog-close", "close", type="button", title=None)
        closer.on("click", js_handler=_CLOSE)


def footer(label: str, style: str = "primary") -> None:
    with box("dialog-foot"):
        cancel = text("Cancel", "button quiet", "button", type="button", autofocus=style == "danger")
        cancel.on("click", js_handler=_CLOSE)
        submit(label, style)


@contextmanager
def form_dialog(
    title: str,
    label: str,
    save: Callable[[Values], Result],
    then: Callable[[Result], object] = ignore,
    *,
    style: str = "",
    tone: str = "primary",
    drafts: str | None = None,
) -> Iterator[Dialog]:
    """`save` calls the engine, in a thread. The dialog closes only if that succeeds. `drafts` is as for `form`."""

    async def send(values: Values) -> None:
        result = await asyncio.to_thread(save, values)
        opened.close()
        then(result)

    with dialog(title, style) as opened, form(send, drafts=drafts):
        yield opened
        footer(label, tone)


def rename_dialog(
    title: str,
    label: str,
    shown: str,
    stored: Callable[[], str],
    rename: Callable[[str], object],
    drafts: str,
) -> None:
    """Ask for a new name. `stored` reads the present one, which another tab may have changed."""
    edit = Edit({"name": shown}, {"name": label})

    def save(values: Values) -> None:
        if changed := edit.changes(values, {"name": stored()}):
            rename(changed["name"])

    with form_dialog(title, "Save", save, drafts=drafts):
        field("name", label, shown, required=True)


def confirm(
    title: str,
    consequence: str,
    label: str,
    work: Callable[[], Result],
    then: Callable[[Result], object] = ignore,
    *,
    quote: str = "",
    tone: str = "danger",
) -> None:
    with form_dialog(title, label, lambda _: work(), then, tone=tone):
        if quote:
            quotation(quote, tabindex=0)
        line(consequence)


def erase_button(
    label: str,
    question: str,
    consequence: str,
    work: Callable[[], Result],
    then: Callable[[Result], object] = ignore,
    *,
    quote: str = "",
    icon: str = "delete",
) -> None:
    """An icon that asks before it erases something. The label's first word is the answer that goes ahead."""
    ask = partial(confirm, question, consequence, label.split()[0], work, then, quote=quote)
    button(label, ask, icon, "icon")
