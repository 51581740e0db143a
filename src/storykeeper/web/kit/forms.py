"""Native forms. The browser holds what is typed, and sends it all at once."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from nicegui import background_tasks, ui
from nicegui.elements.mixins.text_element import TextElement
from nicegui.events import GenericEventArguments

from storykeeper import InvalidInput
from storykeeper.story.text import fold
from storykeeper.web.kit.actions import (
    Action,
    attempt,
    dismiss_good_news,
    in_browser,
    perform,
    reported,
    warn,
)
from storykeeper.web.kit.elements import box, button_element, text
from storykeeper.web.kit.words import clipped

_PRESSED, _OUTDATED = "pressed", "outdated drafts"
_FEET = {"dialog-foot", "save-line", "selection"}  # the rows of buttons that stay in sight
_SEEN_AT_A_GLANCE = 12
_ON_OTHER_BUTTON = "(event) => event.target.closest('button[type=button]') && emit()"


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


class Edit:
    """One form's edit of a record, which another tab may change while the form is open.

    Give it the record as the form shows it, by field name. Then save what `changes` returns, in one call of the
    engine, so that the save is whole or nothing.
    """

    def __init__(
        self,
        shown: Mapping[str, Any],
        labels: Mapping[str, str] | None = None,
        spelled: Callable[[Any], str] = lambda _: "",
    ) -> None:
        """`spelled` puts into words a value that is not text."""
        self._shown, self._labels, self._spelled = shown, labels or {}, spelled
        self._warned_of: dict[str, Any] = {}

    def changes(
        self, values: Values, stored: Mapping[str, Any], typed: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return the fields that the user changed. `typed` gives those that are not plain text, once parsed.

        `stored` is the record as it is now. A change that would replace a newer value is refused the first time.
        """
        typed = {name: values.text(name) for name in self._shown} | dict(typed or {})
        changed = {name: value for name, value in typed.items() if _differ(value, self._shown[name])}
        self.check(values, stored, changed)
        return changed

    def check(self, values: Values, stored: Mapping[str, Any], saving: Mapping[str, Any]) -> None:
        """Refuse, the first time, to save these fields over newer values."""
        for name, value in saving.items():
            now = stored[name]
            is_newer = _differ(now, self._shown[name]) or name in values.many(_OUTDATED)
            is_known = name in self._warned_of and self._warned_of[name] == now
            if is_newer and _differ(now, value) and not is_known:
                self._warned_of[name] = now
                what = f"“{self._labels[name]}”" if name in self._labels else "This"
                words = now if isinstance(now, str) else self._spelled(now)
                to = f", to “{clipped(words, 160)}”" if words else ""
                raise InvalidInput(
                    f"{what} was changed elsewhere after you began{to}. Save again to replace that with yours."
                )


class NameCheck:
    """Asks once before a form gives a name that is in use, whatever its capitals."""

    def __init__(self, kind: str) -> None:
        self._kind, self._warned_of = kind, ""

    def check(self, name: str, taken: Iterable[str]) -> None:
        """Refuse a name that is among those taken, unless it was just refused."""
        wanted = " ".join(name.split())
        namesake = next((each for each in taken if fold(each) == fold(wanted)), None)
        if namesake and namesake != self._warned_of:
            self._warned_of = namesake
            raise InvalidInput(
                f"You already have a {self._kind} called {namesake}. Choose another name, or go on to have two."
            )


def _differ(one: object, other: object) -> bool:
    """A browser changes line ends, a form trims its text, and an empty field stands for no value."""

    def plain(value: object) -> object:
        return "\n".join(value.strip().splitlines()) or None if isinstance(value, str) else value

    return plain(one) != plain(other)


@contextmanager
def form(
    send: Callable[[Values], object],
    classes: str = "form",
    *,
    keeps: str | None = None,
    drafts: str | None = None,
    **more: Any,
) -> Iterator[ui.element]:
    """A failure shows beside the form's buttons, and what was typed stays.

    A form that may be drawn again while it is being filled in gives a name as `keeps`. The browser then carries
    unsaved input over to the next form of that name. Under the name `drafts`, it keeps unsaved input over a reload.
    That name starts as a parked draft's must: with the id of a chat or a character, or with "new".
    """

    async def sent(values: Values) -> None:
        await perform(lambda: send(values))
        if keeps:
            in_browser("saved", keeps)

    async def submitted(event: GenericEventArguments) -> None:
        trouble.set_text("")
        await attempt(element, lambda: sent(Values(event.args)), partial(_refuse, element))

    with box(classes, "form", autocomplete="off", data_keeps=keeps, data_drafts=drafts, **more) as element:
        yield element
        with next((each for each in element if _FEET.intersection(each.classes)), element):
            trouble = text("", "form-trouble", "p", role="alert")
    element.on("reset", lambda: trouble.set_text(""), [])
    element.on("click", lambda: trouble.set_text(""), js_handler=_ON_OTHER_BUTTON)
    element.on("submit.prevent", submitted, js_handler="(event) => storykeeper.submit(event, emit)")


def carried(name: str, saved: str, redraw: Callable[[Values | None], object]) -> ui.element:
    """Return a part of a form whose fields come, go and move. It is kept as one draft, under the field `name`.

    `redraw` is given the form's values when that draft is restored, and None when it is discarded. `saved` stands
    for the record as it is now, so that `Edit` can tell a draft of an older one.
    """

    def asked(event: GenericEventArguments) -> None:
        redraw(None if event.args["values"] is None else Values(event.args["values"]))

    carrier = box("", "input", name=name, defaultValue=saved, hidden=True, aria_label=name, data_carrier=True)
    carrier.on("redraw", asked, js_handler="(event) => emit(event.detail)")
    return box(data_carried=True)


def in_background(within: ui.element, action: Action) -> asyncio.Task[None]:
    """Start a slow action of a form, which can be sent again meanwhile. A failure shows as its others do."""
    return background_tasks.create(reported(within.client, action, partial(_refuse, within)))


def _refuse(within: ui.element, words: str) -> None:
    if within.is_deleted:
        warn(words)
        return
    dismiss_good_news()
    [trouble] = (each for each in within.descendants() if "form-trouble" in each.classes)
    cast(TextElement, trouble).set_text(words)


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
    name: str,
    label: str,
    choices: Mapping[str, str],
    picked: Collection[str] = (),
    *,
    one: bool = False,
    needs: Mapping[str, str] | None = None,
) -> None:
    """A row of choices to tick: any number of them, or exactly one.

    A choice that `needs` a field is offered only while that field holds one of its `suggestions`.
    """
    with box("picks", "fieldset"):
        text(label, "field-name", "legend")
        filter_box("Find one", f'.pick:has([name="{name}"])', len(choices))
        for key, words in choices.items():
            with box("pick", "label", data_needs=(needs or {}).get(key)):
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
    with form(lambda values: search(values.text("words")), "search", keeps=label, role="search"):
        _search_input(label, "", name="words", defaultValue=value)
        submit("Search", "icon", icon="search")
