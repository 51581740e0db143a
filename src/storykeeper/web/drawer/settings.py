"""A chat's settings, and its export. The form is made from `Settings`, so a new setting appears by itself."""

import json
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from storykeeper import InvalidInput, Notice, Settings
from storykeeper.web.drawer import templates
from storykeeper.web.drawer.preset import edit_preset
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing, toast
from storykeeper.web.kit.elements import box, fold, heading, hint, link
from storykeeper.web.pages.importing import import_button
from storykeeper.web.pages.model_choices import ModelChoices
from storykeeper.web.play.view import View

# A setting that is not named here goes under "More", labelled from its name.
_GROUPS = {
    "The story": {
        "persona": "Your character",
        "authors_note": "Author's note",
        "authors_note_depth": "Depth of the note",
        "instructions": "Instructions",
        "time_zone": "Time zone",
    },
    "Models": {
        "connection": "Replies are written by",
        "helper": "Memory work is done by",
        "embeddings": "Search by meaning",
        "max_reply": "Longest reply",
        "samplers": "Sampler settings",
    },
    "Budget": {
        "max_context": "Largest prompt",
        "memory_budget": "Room for memory",
        "lore_budget": "Room for lore",
        "tail": "Messages always kept",
    },
    "Recall and scenes": {
        "recall": "Recall earlier messages",
        "scenes": "Keep scenes",
        "max_scenes": "Scenes recalled",
        "excerpt_min": "Shortest excerpt",
        "excerpt_max": "Longest excerpt",
        "scene_interval": "Check for a scene's end every",
        "scan_history_with": "Scan imported history with",
    },
    "Summaries and days": {
        "auto_summary": "Summarise automatically",
        "summary_interval": "Summarise every",
        "hide_summarised": "Leave out summarised messages",
        "review": "Approve summaries first",
        "max_output": "Longest summary",
        "rollover_hour": "A day begins at",
    },
    "Groups": {
        "turn_order": "Who replies",
        "group_replies": "How they reply",
        "split_replies": "Split replies at scene breaks",
    },
}
_LABELS = {name: label for group in _GROUPS.values() for name, label in group.items()}
_NOTES = {
    "connection": "",
    "helper": "",
    "embeddings": "",
    "memory_budget": "In tokens. A tenth of the largest prompt or more is advised.",
    "samplers": 'Sent with each request, as in {"temperature": 0.8}.',
    "group_replies": "Merged is one request that voices them all. It cannot enforce a secret.",
}
_SCHEMAS: dict[str, dict[str, Any]] = {
    name: next((kind for kind in schema.get("anyOf", ()) if kind.get("type") != "null"), {}) | schema
    for name, schema in Settings.model_json_schema()["properties"].items()
    if name != "preset"  # which has an editor of its own
}


@dataclass(frozen=True, slots=True)
class SettingsTab:
    settings: Settings
    models: ModelChoices

    @classmethod
    def read(cls, view: View) -> Self:
        return cls(view.chat.settings, ModelChoices.of(view.keeper))

    def draw(self, view: View) -> None:
        groups = {**_GROUPS, "More": {name: "" for name in _SCHEMAS if name not in _LABELS}}
        with forms.form(lambda values: doing(partial(self._save, view, values), toast)(), "settings"):
            for title, names in groups.items():
                with fold(title):
                    for name in filter(_SCHEMAS.get, names):
                        self._control(view, name)
            with box("buttons save-line"):
                forms.submit("Save settings")
        with box("section"):
            heading("Prompts")
            with box("buttons"):
                button("Preset", partial(edit_preset, view), "reorder", "small")
                button("Summary prompts", templates.manage(view), "description", "small")
        with box("section"):
            heading("Export and import")
            with box("buttons"):
                for words, suffix in (
                    ("Export with all memory", "json"),
                    ("Export for SillyTavern", "jsonl"),
                ):
                    link(
                        words,
                        f"/web/exports/{view.chat.id}.{suffix}",
                        "button small",
                        "file_download",
                        download="",
                    )
                import_button(view.keeper, "Import into this chat", into=view.chat.id, style="small")
            hint(
                "An archive, a Marinara memory export or a longer copy of this chat merges without duplicates."
            )

    def _control(self, view: View, name: str) -> None:
        schema, value = _SCHEMAS[name], self.settings.model_dump(mode="json")[name]
        label = _LABELS.get(name, name.replace("_", " ").capitalize())
        note = _NOTES.get(name, schema.get("description", ""))
        models = {
            "connection": self.models.replies,
            "helper": self.models.helpers,
            "embeddings": self.models.embeddings,
        }
        if name in models:  # one that has been removed stays on offer, or saving would drop it unasked
            forms.select(name, label, {value or "": value or ""} | models[name], value, note)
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

    def _save(self, view: View, values: forms.Values) -> str:
        """Only what was changed here is saved. An empty field restores its default."""
        shown = self.settings.model_dump(mode="json")
        typed = {name: _parsed(name, values) for name in _SCHEMAS}
        changed = {
            name: value
            for name, value in typed.items()
            if value != shown[name] and (value, shown[name]) != (None, "")
        }
        with warnings.catch_warnings(record=True, action="always", category=Notice) as notices:
            view.chat.configure(**changed)
        return " ".join(["Saved.", *(str(each.message) for each in notices if each.category is Notice)])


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
        raise InvalidInput(f"{_LABELS.get(name, name)} must be {expected}.") from None
