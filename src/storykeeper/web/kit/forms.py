"""Native forms. The browser holds what is typed, and sends it all at once."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nicegui import ui
from nicegui.events import GenericEventArguments

from storykeeper import InvalidInput
from storykeeper.web.kit.actions import attempt
from storykeeper.web.kit.elements import box, button_element, text

_PRESSED = "pressed"
_SEEN_AT_A_GLANCE = 12


@dataclass(frozen=True, slots=True)
class Values:
    _sent: Mapping[str, list[str]]

    def many(self, name: str) -> list[str]:
        return self._sent.get(name, [])

    def text(self, name: str) -> str:
        return "".join(self.many(name)).strip()

    def flag(self, name: str) -> bool:
        return bool(self.many(name))

    def number(self, name: str) -> int | None:
        try:
            return int(typed) if (typed := self.text(name)) else None
        except ValueError:
            raise InvalidInput("Give a whole number.") from None

    @property
    def pressed(self) -> str:
        """Which of a form's several buttons sent it."""
        return self.text(_PRESSED)


@contextmanager
def form(send: Callable[[Values], object], classes: str = "form", **more: Any) -> Iterator[ui.element]:
    """A failure shows inside the form, and what was typed stays."""

    async def submitted(event: GenericEventArguments) -> None:
        trouble.set_text("")
        await attempt(element, lambda: send(Values(event.args)), trouble.set_text)

    with box(classes, "form", autocomplete="off", **more) as element:
        yield element
        trouble = text("", "form-trouble", "p", role="alert")
    element.on("submit.prevent", submitted, js_handler="(event) => storykeeper.submit(event, emit)")


def submit(
    label: str, style: str = "primary", value: str = "", icon: str | None = None, **more: Any
) -> ui.element:
    return button_element(label, style, icon, type="submit", name=_PRESSED, value=value, **more)


@contextmanager
def _labelled(label: str, note: str, classes: str = "field") -> Iterator[dict[str, str]]:
    with box(classes, "label") as wrapper:
        name = text(label, "field-name", dir="auto")
        described = f"{wrapper.html_id}-note"
        yield {"aria_labelledby": name.html_id} | ({"aria_describedby": described} if note else {})
        if note:
            text(note, "hint", id=described)


# Vue resets a `value` whenever anything on the page changes, so these set the default instead.
def field(name: str, label: str, value: object = "", note: str = "", **more: Any) -> None:
    with _labelled(label, note) as named:
        shown = "" if value is None else str(value)
        box("", "input", name=name, defaultValue=shown, dir="auto", **named, **more)


def number(name: str, label: str, value: float | None = None, note: str = "", **more: Any) -> None:
    field(name, label, value, note, type="number", **more)


def area(name: str, label: str, value: str = "", note: str = "", **more: Any) -> None:
    with _labelled(label, note) as named:
        box("", "textarea", name=name, defaultValue=value, dir="auto", **named, **more)


def _options(choices: Mapping[str, str], value: str | None) -> None:
    for key, words in choices.items():
        text(words, "", "option", value=key, defaultSelected=key == (value or ""))


def select(name: str, label: str, choices: Mapping[str, str], value: str | None = "", note: str = "") -> None:
    with _labelled(label, note) as named, box("", "select", name=name, **named):
        _options(choices, value)


def suggestions(list_id: str, names: Iterable[str]) -> None:
    """Offer names to the field whose `list` is this id."""
    with box("", "datalist", id=list_id):
        _options({name: name for name in names}, None)


def switch(name: str, label: str, on: bool = False, note: str = "") -> None:
    with _labelled(label, note, "switch") as named:
        box("", "input", type="checkbox", role="switch", name=name, defaultChecked=on, **named)


def picks(
    name: str, label: str, choices: Mapping[str, str], picked: Collection[str] = (), *, one: bool = False
) -> None:
    """A row of choices to tick: any number of them, or exactly one."""
    with box("picks", "fieldset"):
        text(label, "field-name", "legend")
        filter_box("Find one", f'.pick:has([name="{name}"])', len(choices))
        for key, words in choices.items():
            with box("pick", "label"):
                kind = "radio" if one else "checkbox"
                box("", "input", type=kind, name=name, value=key, defaultChecked=key in picked)
                text(words, dir="auto")


def _search_input(label: str, classes: str, **more: Any) -> None:
    box(classes, "input", type="search", placeholder=label, aria_label=label, dir="auto", **more)


def filter_box(label: str, selector: str, count: int) -> None:
    """Narrows a long list as the user types."""
    if count > _SEEN_AT_A_GLANCE:
        _search_input(label, "filter", data_filters=selector)


def search_box(label: str, value: str, search: Callable[[str], object]) -> None:
    with form(lambda values: search(values.text("words")), "search", role="search"):
        _search_input(label, "", name="words", defaultValue=value)
        submit("Search", "icon", icon="search")
