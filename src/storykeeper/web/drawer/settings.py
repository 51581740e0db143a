"""A chat's settings, and its export. The form is made from `Settings`, so a new setting appears by itself."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from storykeeper import InvalidInput, Settings
from storykeeper.server.notices import configured
from storykeeper.story.settings import parse_options
from storykeeper.web.drawer import templates
from storykeeper.web.drawer.decisions import decisions_button
from storykeeper.web.drawer.preset import edit_preset
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing, toast
from storykeeper.web.kit.elements import box, button_element, fold, hint, line, link, section
from storykeeper.web.kit.labels import SETTING_GROUPS, SETTING_LABELS, relabelled
from storykeeper.web.pages.importing import import_button
from storykeeper.web.pages.model_choices import ModelChoices
from storykeeper.web.play.view import View

_NOTES = {
    "connection": "",
    "helper": "",
    "embeddings": "",
    "memory_budget": "In tokens. A tenth of the largest prompt or more is advised.",
    "samplers": 'Sent with each request, as in {"temperature": 0.8}.',
    "group_replies": "Merged is one request that voices them all. It cannot enforce a secret.",
    "recollections": "Each character gets a memory of each scene in their own voice, which comes with its recap.",
    "auto_visibility": "Where characters reply one by one. For each new message, the decision model or else the "
    "memory model reads the scene so far, secrets included. It never overrules you.",
    "decision_model": "It answers yes or no about where scenes end, what to recall and who is elsewhere. A hosted "
    "one receives recent messages, recaps and older messages, secrets included. A reply may cost several dozen "
    "small requests. Its threshold is set on its connection.",
}
_EXPORTS = {"archive": "Export with all memory", "sillytavern": "Export for SillyTavern"}
_SCHEMAS: dict[str, dict[str, Any]] = {
    name: next((kind for kind in schema.get("anyOf", ()) if kind.get("type") != "null"), {}) | schema
    for name, schema in Settings.model_json_schema()["properties"].items()
    if name != "preset"  # which has an editor of its own
}


@dataclass(frozen=True, slots=True)
class SettingsTab:
    settings: Settings
    models: ModelChoices
    undecided: list[str]  # why decisions cannot be made now

    @classmethod
    def read(cls, view: View) -> Self:
        undecided = [problem.text for problem in view.outline.problems if problem.kind == "decisions"]
        return cls(view.chat.settings, ModelChoices.of(view.keeper), undecided)

    def draw(self, view: View) -> None:
        groups = {**SETTING_GROUPS, "More": {name: "" for name in _SCHEMAS if name not in SETTING_LABELS}}
        edit = forms.Edit(self.settings.model_dump(mode="json", exclude={"preset"}), SETTING_LABELS)
        with forms.form(
            lambda values: doing(partial(_save, view, edit, values), toast)(), "settings", keeps="settings"
        ):
            for title in filter(groups.get, groups):
                with fold(title):
                    for name in filter(_SCHEMAS.get, groups[title]):
                        self._control(view, name)
                    if "decision_model" in groups[title]:
                        for reason in self.undecided:
                            line(relabelled(reason), "caution")
                        decisions_button(view)
            with box("buttons save-line"):
                forms.submit("Save settings")
                button_element("Discard changes", "quiet", None, type="reset")
        with section("Prompts"), box("buttons"):
            button("Preset", partial(edit_preset, view), "reorder", "small")
            button("Summary prompts", templates.manage(view), "description", "small")
        with section("Export and import"):
            with box("buttons"):
                for export_format, words in _EXPORTS.items():
                    address = f"/api/v1/chats/{view.chat.id}/export?format={export_format}"
                    link(words, address, "button small", "file_download", download="")
                import_button(view.keeper, "Import into this story", into=view.chat.id, style="small")
            hint(
                "An archive, a Marinara memory export or a longer copy of this story merges without duplicates."
            )

    def _control(self, view: View, name: str) -> None:
        schema, value = _SCHEMAS[name], self.settings.model_dump(mode="json")[name]
        label = SETTING_LABELS.get(name, name.replace("_", " ").capitalize())
        note = _NOTES.get(name, relabelled(schema.get("description", "")))
        models = {
            "connection": self.models.replies,
            "helper": self.models.helpers,
            "embeddings": self.models.embeddings,
            "decision_model": self.models.deciders,
        }
        if name in models:  # one that has been removed stays on offer, or saving would drop it unasked
            forms.select(name, label, {value or "": f"{value} (unavailable)"} | models[name], value, note)
        elif "enum" in schema:
            forms.select(name, label, {each: each.capitalize() for each in schema["enum"]}, value, note)
        elif schema.get("type") == "boolean":
            forms.switch(name, label, value, note)
        elif schema.get("type") in ("integer", "number"):
            forms.number(name, label, value, note, step=1 if schema["type"] == "integer" else "any")
        elif schema.get("type") != "string":
            forms.area(name, label, json.dumps(value, ensure_ascii=False), note)
        elif schema.get("default") == "":
            forms.area(name, label, value, note, data_draft=f"{view.chat.id} {name}")
        else:
            forms.field(name, label, value, note)


def _save(view: View, edit: forms.Edit, values: forms.Values) -> str:
    """Only what was changed here is saved. An empty field restores its default."""
    stored = view.chat.settings.model_dump(mode="json")
    changed = edit.changes(values, stored, {name: _parsed(name, values) for name in _SCHEMAS})
    if changed.keys() & {"max_reply", "connection"}:
        view.keeper.connections.check_settings(parse_options(Settings, stored | changed))
    settings, notices = configured(view.chat, changed)
    defaults = [
        f"“{SETTING_LABELS.get(name, name)}” is back to its default, {_spelled(default)}."
        for name, typed in changed.items()
        if typed is None and (default := getattr(settings, name)) not in (None, "", {})
    ]
    return " ".join(["Saved.", *defaults, *map(relabelled, notices)])


def _spelled(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def _parsed(name: str, values: forms.Values) -> object:
    kind, typed = _SCHEMAS[name].get("type"), values.text(name)
    if kind == "boolean":
        return values.flag(name)
    if kind == "string" or not typed:
        return typed or None
    try:
        return json.loads(typed)
    except ValueError:
        expected = "a number" if kind in ("integer", "number") else "JSON"
        raise InvalidInput(f"“{SETTING_LABELS.get(name, name)}” must be {expected}.") from None
