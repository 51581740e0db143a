"""How each character remembers a scene, in their own words."""

from functools import partial

from storykeeper import Recollection, Scene
from storykeeper.story.chats import MODE_RULES
from storykeeper.web.drawer.parts import same_scene
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button
from storykeeper.web.kit.dialogs import confirm, form_dialog
from storykeeper.web.kit.elements import box, hint, tag, text
from storykeeper.web.kit.prose import prose, rendered
from storykeeper.web.play.view import View

_STATES = {
    "unwritten": "Not written yet",
    "empty": "Nothing usable came",
    "stale": "Out of date",
    "awaiting approval": "Awaiting approval",
    "withheld": "Withheld",
    "deleted": "Deleted",
}
_SWITCHED_OFF = "Recollections are switched off in this story's settings, so no prompt holds them."


def draw_recollections(view: View, scene: Scene) -> None:
    for each in scene.recollections:
        if view.reader in (None, each.character_id):
            _draw(view, scene, each)


def without_one(view: View, scene: Scene) -> dict[str, str]:
    """Those who remember a scene and have no recollection of it listed, by id."""
    if MODE_RULES[view.basics.mode].has_game_master:
        return {}
    listed = {each.character_id for each in scene.recollections}
    characters = view.basics.characters.items()
    return {each: name for each, name in characters if name in scene.audience and each not in listed}


def write(view: View, scene: Scene, owner_id: str, name: str, so_far: str = "") -> None:
    edit = forms.Edit({"text": so_far})

    def save(values: forms.Values) -> None:
        now = same_scene(view, scene)
        stored = {
            "text": next((each.text for each in now.recollections if each.character_id == owner_id), "")
        }
        view.chat.scenes.set_recollection(
            now.number, owner_id, (stored | edit.changes(values, stored))["text"]
        )

    with form_dialog(f"How {name} remembers scene {scene.number}", "Save", save, style="wide"):
        note = "In the first person, in 50 to 100 words. Once you save it, it is never rewritten."
        kept_as = f"{view.chat.id} scene {scene.first} {owner_id}"
        forms.area("text", "Recollection", so_far, note, required=True, data_draft=kept_as, data_prose=True)
        if not view.basics.settings.recollections:
            hint(_SWITCHED_OFF)


def _draw(view: View, scene: Scene, own: Recollection) -> None:
    name, face = own.character, view.basics.faces.get(own.character_id)
    title = f"{name}'s recollection"
    with box("recollection", role="group", aria_label=title, style=face and face.style):
        with box("entry-head"):
            with box("marks"):
                text(f"{name} remembers", "speaker", dir="auto")
                if own.state != "ready":
                    tag(
                        _STATES[own.state],
                        "caution" if own.state in ("withheld", "awaiting approval") else "",
                    )
                elif not view.basics.settings.recollections:
                    tag("Switched off").props["title"] = _SWITCHED_OFF
            edit = partial(write, view, scene, own.character_id, name, own.text)
            button(f"{'Edit' if own.text else 'Write'} {title}", edit, "edit", "icon")
            if own.text:
                erase = partial(view.chat.scenes.set_recollection, scene.number, own.character_id, None)
                consequence = "It is erased for good, and is not written again."
                ask = partial(confirm, f"Delete {title}?", consequence, "Delete", erase, quote=own.text)
                button(f"Delete {title}", ask, "delete", "icon")
        if own.text:
            prose(rendered(own.text), "brief")
        if own.state == "withheld":
            hint(
                f"What {name} can see of this scene has changed. Check that it tells no secret, and save it again."
            )
