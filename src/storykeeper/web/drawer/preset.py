"""The order, roles and wrapping of a prompt's sections."""

import asyncio
from functools import partial
from typing import Any, get_args

from storykeeper import InvalidInput
from storykeeper.story.settings import TITLES, ChatRole, Marker, Preset, Section, parse_options
from storykeeper.story.text import fingerprint
from storykeeper.web.kit import forms
from storykeeper.web.kit.dialogs import dialog, footer
from storykeeper.web.kit.elements import Region, box, fold, hint
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.play.view import View

_SectionValues = dict[str, Any]  # a section that has not been validated yet
_Sections = list[tuple[str, _SectionValues]]  # in order, each with the key that its fields are named by

_CONTENTS = (
    {"": "Your own text"}
    | {marker: TITLES.get(marker, marker.replace("_", " ").capitalize()) for marker in get_args(Marker)}
    | {"recalled_messages": "Memories (older marker)"}
    | {"state": "What is true now", "latest_state": "What is true now: changes, and what a turn calls up"}
)
_ROLES = {role: role.capitalize() for role in get_args(ChatRole)}
_WRAPS = {"xml": "XML tags", "markdown": "Markdown headings", "none": "Nothing"}


def edit_preset(view: View) -> None:
    preset = view.basics.settings.preset
    saved = [(str(place), each.model_dump()) for place, each in enumerate(preset.sections)]
    edit = forms.Edit({"preset": preset}, {"preset": "Preset"})

    def save(values: forms.Values, typed: Preset) -> None:
        if changed := edit.changes(values, {"preset": view.chat.settings.preset}, {"preset": typed}):
            view.chat.configure(**changed)

    def show(unsaved: _Sections | None) -> None:
        listing.show(unsaved, partial(_draw, saved))

    async def send(values: forms.Values) -> None:
        keyed = _read(values)
        verb, _, key = values.pressed.partition(" ")
        if verb == "reset":
            await asyncio.to_thread(view.chat.configure, preset=None)
            return opened.close()
        if not verb:
            await asyncio.to_thread(save, values, _checked(values.text("wrap"), [each for _, each in keyed]))
            return opened.close()
        if verb == "add":
            keyed.append((str(max(map(int, values.many("keys")), default=0) + 1), Section().model_dump()))
        else:
            moved = keyed.pop(place := values.many("keys").index(key))
            if verb != "remove":
                keyed.insert(max(0, place - 1) if verb == "up" else place + 1, moved)
        return show(keyed)

    with dialog("Preset", "wide") as opened, forms.form(send, drafts=f"{view.chat.id} preset"):
        forms.submit("Save", hidden=True)  # the first button is the one that Enter presses
        hint(
            "The prompt's sections, in order. Keep last what changes each turn, so providers can cache the rest."
        )
        forms.picks("wrap", "Wrap each section in", _WRAPS, [preset.wrap], one=True)
        version = fingerprint(preset.model_dump_json())
        listing = Region(
            forms.carried("preset", version, lambda draft: show(_read(draft) if draft else None))
        )
        show(None)
        with box("buttons"):
            forms.submit("Add a section", "small", "add", "add")
            forms.submit(
                "Restore the default", "quiet small", "reset", data_asks="Discard this story's preset?"
            )
        footer("Save")


def _read(values: forms.Values) -> _Sections:
    return [(key, _read_section(values, key)) for key in values.many("keys")]


def _read_section(values: forms.Values, key: str) -> _SectionValues:
    typed = {name: values.text(f"{name} {key}") for name in ("name", "text", "role", "group")}
    return typed | {"marker": values.text(f"marker {key}") or None, "enabled": values.flag(f"enabled {key}")}


def _checked(wrap: str, sections: list[_SectionValues]) -> Preset:
    for section in sections:
        try:
            parse_options(Section, section)
        except InvalidInput as error:
            raise InvalidInput(f"In the section “{_title(section)}”, {relabelled(str(error))}") from None
    return parse_options(Preset, {"wrap": wrap, "sections": sections})


def _title(section: _SectionValues) -> str:
    return section["name"] or _CONTENTS[section["marker"] or ""]


def _draw(saved: _Sections, unsaved: _Sections | None) -> None:
    """Draw the sections. One that is new, or whose text has been changed, is open."""
    texts = {key: section["text"].strip() for key, section in saved}
    with box(data_unsaved=unsaved is not None):
        for key, section in saved if unsaved is None else unsaved:
            _draw_section(key, section, opened=section["text"].strip() != texts.get(key))


def _draw_section(key: str, section: _SectionValues, *, opened: bool) -> None:
    title = _title(section)
    with box("preset-section", data_key=f"section {key}"):
        box("", "input", type="hidden", name="keys", value=key)
        checkbox = {"type": "checkbox", "name": f"enabled {key}", "aria_label": f"Send {title}"}
        box("", "input", defaultChecked=section["enabled"], **checkbox)
        with fold(title, opened=opened):
            with box("pair"):
                forms.select(f"marker {key}", "Holds", _CONTENTS, section["marker"])
                forms.select(f"role {key}", "Role", _ROLES, section["role"])
                forms.field(f"name {key}", "Name", section["name"])
                forms.field(f"group {key}", "Group", section["group"])
            forms.area(f"text {key}", "Text", section["text"])
        for verb, label, icon in (
            ("up", "Move up", "arrow_upward"),
            ("down", "Move down", "arrow_downward"),
            ("remove", "Remove", "close"),
        ):
            forms.submit(f"{label}: {title}", "icon", f"{verb} {key}", icon)
