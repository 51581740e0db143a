"""The form in which a character's card, or a persona, is written."""

from collections.abc import Iterable
from typing import Any, Literal

from storykeeper import Card, Character, Keeper
from storykeeper.web.kit import forms
from storykeeper.web.kit.dialogs import form_dialog
from storykeeper.web.kit.elements import box, fold
from storykeeper.web.kit.words import counted

_MAIN_FIELDS = {"description": "Description", "personality": "Personality", "greeting": "Greeting"}
_OTHER_FIELDS = {
    "scenario": "Scenario",
    "examples": "Example dialogue",
    "system_prompt": "Instructions",
    "post_history_instructions": "Instructions after the history",
    "note": "Character's Note",
    "creator_notes": "Creator's notes, which no model reads",
}
_GREETINGS = "alternate_greetings"
_LABELS = {"name": "Name", "aliases": "Other names", _GREETINGS: "Greetings"} | _MAIN_FIELDS | _OTHER_FIELDS


def new_character(keeper: Keeper, kind: Literal["character", "persona"]) -> None:
    """Open the form for someone new, who is nobody that has or had the name."""
    blank, names = Character("", "", kind), forms.NameCheck(kind)

    def save(values: forms.Values) -> None:
        given = _arguments(
            blank, forms.Edit(_fields(blank)).changes(values, _fields(blank), _typed(blank, values))
        )
        names.check(values.text("name"), _names_of_others(keeper, blank))
        keeper.characters.create(given.pop("new_name", ""), kind, **given)

    with form_dialog(f"New {kind}", "Save", save, style="wide"):
        _draw(blank, f"new {kind}")


def edit_character(keeper: Keeper, character: Character) -> None:
    """Open the form for a character or a persona. It saves only what is changed in it, all or none."""
    edit, names = forms.Edit(_fields(character), _LABELS), forms.NameCheck(character.kind)

    def save(values: forms.Values) -> None:
        stored = keeper.characters.get(character.id)
        if changed := edit.changes(values, _fields(stored), _typed(character, values)):
            names.check(changed.get("name", ""), _names_of_others(keeper, stored))
            keeper.characters.edit(stored.id, **_arguments(stored, changed))

    with form_dialog(f"Edit {character.name}", "Save", save, style="wide"):
        _draw(character, character.id)


def _names_of_others(keeper: Keeper, character: Character) -> list[str]:
    """Return the names that it may share once warned. Those of a persona, or of a fellow in a chat, are refused."""
    if character.kind == "persona":
        return []
    chats = keeper.characters.uses(character.id).chats if character.id else {}
    fellows = {member.id for chat_id in chats for member in keeper.chat(chat_id).cast.all()} | {character.id}
    return [
        each.name for each in keeper.characters.all() if each.kind == "character" and each.id not in fellows
    ]


def _fields(character: Character) -> dict[str, Any]:
    """Return a character as the form shows them, by field name."""
    names = {"name": character.name, "aliases": ", ".join(character.aliases)}
    if character.kind == "persona":
        return names | {"description": character.description}
    card = character.card or Card(name=character.name)
    texts = {field: getattr(card, field) for field in _MAIN_FIELDS | _OTHER_FIELDS}
    return names | texts | {_GREETINGS: _written(card.alternate_greetings)}


def _typed(character: Character, values: forms.Values) -> dict[str, Any]:
    return {} if character.kind == "persona" else {_GREETINGS: _written(values.many(_GREETINGS))}


def _written(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the texts that are not blank, as a browser would send them back."""
    return tuple(each.replace("\r\n", "\n").strip() for each in texts if each.strip())


def _arguments(stored: Character, changed: dict[str, Any]) -> dict[str, Any]:
    """Turn changed fields into the arguments of `characters.edit`."""
    texts, given = dict(changed), dict[str, Any]()
    if "name" in texts:
        given["new_name"] = texts.pop("name")
    if "aliases" in texts:
        given["aliases"] = _written(texts.pop("aliases").split(","))
    if stored.kind == "persona" or not texts:
        return given | texts
    card = stored.card or Card(name=given.get("new_name", stored.name))
    return given | {"card": card.model_copy(update=texts)}


def _draw(character: Character, draft_key: str) -> None:
    shown = _fields(character)

    def area(field: str, note: str = "") -> None:
        forms.area(field, _LABELS[field], shown[field], note, data_draft=f"{draft_key} {field}")

    with box("pair"):
        forms.field("name", _LABELS["name"], shown["name"], required=True)
        forms.field("aliases", _LABELS["aliases"], shown["aliases"], placeholder="With commas between them")
    if character.kind == "persona":
        area("description", "Each new story starts with this, and can change its own copy in its settings.")
        return
    for field in _MAIN_FIELDS:
        area(field)
    with fold("More of the card"):
        for place, greeting in enumerate((*shown[_GREETINGS], ""), 2):
            forms.area(_GREETINGS, f"Greeting {place}", greeting)
        depth = counted((character.card or Card(name="")).note_depth, "message")
        for field in _OTHER_FIELDS:
            area(
                field,
                f"A reminder that is sent with every reply, {depth} from the end." if field == "note" else "",
            )
