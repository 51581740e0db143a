"""Native elements. Text always goes in as text; only `prose` and the pictures make markup."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

Content = TypeVar("Content")
_Element = TypeVar("_Element", bound=ui.element)
_NOTHING_YET = object()
_RETIRED, _GRACE_SECONDS = "retired", 10


def _with_attributes(element: _Element, classes: str, attributes: dict[str, Any]) -> _Element:
    given = {name: value for name, value in attributes.items() if value is not None and value is not False}
    element.props.update({name.replace("_", "-"): value for name, value in given.items()})
    return element.classes(classes) if classes else element


def box(classes: str = "", tag: str = "div", /, **attributes: Any) -> ui.element:
    return _with_attributes(ui.element(tag), classes, attributes)


def text(words: str, classes: str = "", tag: str = "span", /, **attributes: Any) -> TextElement:
    return _with_attributes(TextElement(tag=tag, text=words), classes, attributes)


def button_element(label: str, style: str, icon: str | None, tag: str = "button", **more: Any) -> TextElement:
    """Draw a button that does nothing yet. In the style "icon" its label is spoken and a tooltip, not printed."""
    if "icon" in style.split():
        label, more = "", {"aria_label": label, "title": label} | more
    return text(label, f"button {style}", tag, data_icon=icon, **more)


def section(title: str) -> ui.element:
    with box("section") as element:
        heading(title)
    return element


def quotation(words: str, **more: Any) -> None:
    text(words, "quoted", "blockquote", dir="auto", **more)


def line(words: str, classes: str = "") -> TextElement:
    return text(words, classes, "p", dir="auto")


def hint(words: str) -> TextElement:
    return line(words, "hint")


def heading(words: str, level: int = 3) -> TextElement:
    return text(words, "", f"h{level}", dir="auto")


def tag(words: str, tone: str = "", icon: str | None = None) -> TextElement:
    return text(words, f"tag {tone}", data_icon=icon)


def link(
    words: str, address: str, classes: str = "button", icon: str | None = None, **more: Any
) -> TextElement:
    return text(words, classes, "a", href=address, data_icon=icon, **more)


def fold(title: str, *, opened: bool = False) -> ui.element:
    """A section that opens, and stays open when it is drawn again."""
    with box("fold", "details", open=opened, data_key=title) as details:
        text(title, "", "summary")
    return details


def empty(icon: str, words: str) -> None:
    text(words, "empty", "p", data_icon=icon)


def retire(*elements: ui.element) -> None:
    """Take elements off the page now and delete them later, so that a press already on its way still counts."""
    for element in elements:
        client = element.client
        if _RETIRED not in client.storage:
            with client.content:
                client.storage[_RETIRED] = box(hidden=True)
            client.storage[_RETIRED].add_slot(_RETIRED)  # a native element draws only its default slot
        element.move(client.storage[_RETIRED], target_slot=_RETIRED)
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, remove, element)


def remove(element: ui.element) -> None:
    if not element.is_deleted:
        element.delete()


class Region:
    """A part of a page that is drawn again only when what it shows has changed."""

    def __init__(self, element: ui.element) -> None:
        self.element = element
        self._shown: object = _NOTHING_YET

    def show(self, content: Content, draw: Callable[[Content], object]) -> None:
        if content != self._shown:
            self._shown = content
            retire(*self.element)
            with self.element:
                draw(content)
