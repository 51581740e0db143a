"""Native elements. Text always goes in as text; only `prose` and the pictures make markup."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

Content = TypeVar("Content")
_NOTHING_YET = object()
_RETIRED, _GRACE_SECONDS = "retired", 10


def _dressed(element: ui.element, classes: str, attributes: dict[str, Any]) -> None:
    if classes:
        element.classes(classes)
    element.props.update(
        {
            name.replace("_", "-"): value
            for name, value in attributes.items()
            if value is not None and value is not False
        }
    )


def box(classes: str = "", tag: str = "div", /, **attributes: Any) -> ui.element:
    _dressed(element := ui.element(tag), classes, attributes)
    return element


def text(words: str, classes: str = "", tag: str = "span", /, **attributes: Any) -> TextElement:
    _dressed(element := TextElement(tag=tag, text=words), classes, attributes)
    return element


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
