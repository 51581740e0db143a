"""The archive of scenes."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from storykeeper import Scene
from storykeeper.story.ranges import spelled
from storykeeper.web.drawer import recollections
from storykeeper.web.drawer.parts import (
    CONDITIONS,
    WAITING,
    authorship,
    more_button,
    same_scene,
    source_link,
    state_tag,
    summary_text,
)
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import confirm, dialog, form_dialog
from storykeeper.web.kit.elements import box, empty, heading, hint, line, tag, text
from storykeeper.web.kit.words import day, dotted, listed
from storykeeper.web.play import work
from storykeeper.web.play.view import View


@dataclass(frozen=True, slots=True)
class ScenesTab:
    scenes: list[Scene]  # the newest first
    total: int
    words: str
    is_narrowed: bool
    are_on: bool
    reader: str | None  # a name

    @classmethod
    def read(cls, view: View) -> Self:
        reader = view.basics.characters.get(view.reader or "")
        found = [
            scene
            for scene in (view.chat.scenes.search(view.words) if view.words else view.chat.scenes.all())
            if (not view.singled_out or scene.number in view.singled_out)
            and (not reader or reader in scene.audience)
        ]
        return cls(
            found[::-1][: view.listed],
            len(found),
            view.words,
            bool(view.singled_out),
            view.basics.has_scenes,
            reader,
        )

    def draw(self, view: View) -> None:
        if not self.are_on:
            hint("Scenes are switched off in this story's settings, so summaries carry its older history.")
        if self.is_narrowed:
            with box("buttons"):
                button("All scenes", partial(view.open, "scenes"), "arrow_back", "quiet small")
        else:
            with box("entry-head"):
                forms.search_box("Search scenes", self.words, lambda words: view.change(words=words))
                button("More for scenes", partial(_menu, view), "more_horiz", "icon")
        if not self.scenes:
            empty(
                "movie",
                "No scene has those words." if self.words else "When a scene ends, its recap appears here.",
            )
        with box("entries"):
            for scene in self.scenes:
                _scene(view, scene, self.reader)
            more_button(view, self.scenes, self.total)


def _scene(view: View, scene: Scene, reader: str | None) -> None:
    recap, title = scene.recap, f"Scene {scene.number}"
    with box("entry" if scene.enabled else "entry dim", "article", data_key=title, aria_label=title):
        with box("entry-head"):
            heading(title)
            if recap:
                state_tag(recap)
            button("Edit the recap", partial(_edit, view, scene), "edit", "icon")
            button("More", partial(_scene_menu, view, scene), "more_horiz", "icon")
        with box("marks"):
            source_link(view, scene.first, scene.last)
            when = scene.date or (day(scene.at.astimezone(view.basics.settings.zone)) if scene.at else "")
            text(dotted(when, authorship(recap) if recap and recap.text else ""))
        if recap and recap.text:
            summary_text(recap.text, reader)
        else:
            hint("No recap.")
        recollections.draw_recollections(view, scene)
        with box("marks"):
            tag(f"Remembered by {listed(scene.audience)}", icon="people")
            for stretch in (each for each in scene.disabled if each != (scene.first, scene.last)):
                tag(f"Disabled: {view.numbering.reworded(spelled(*stretch))}", icon="power_settings_new")
            if recap and {recap.state, *(each.state for each in scene.recollections)} & set(WAITING):
                button("Approve", doing(partial(view.chat.summaries.approve, recap.id)), "check", "small")


def _menu(view: View) -> None:
    chat = view.chat
    consequence = (
        "Every detected scene, generated summary and generated entry under “Now” is erased, so that Prepare starts "
        "afresh. Messages, settings, facts, and the summaries and entries that you wrote or edited all stay."
    )
    with dialog("Scenes", "menu") as menu:
        menu.item("End the open scene now", doing(chat.scenes.end), "flag")
        menu.item("Look for scene breaks again", partial(_rescan, view, None, None), "youtube_searched_for")
        menu.item("Prepare everything that is due", work.prepare(view), "auto_fix_high")
        menu.item("Reindex", partial(view.open, "stored"), "refresh")
        menu.item("Export and import", partial(view.open, "settings"), "file_download")
        menu.item(
            "Delete all generated memory",
            partial(confirm, "Delete all generated memory?", consequence, "Delete", chat.scenes.clear),
            "delete",
            "risky",
        )


def _scene_menu(view: View, scene: Scene) -> None:
    scenes, number, recap = view.chat.scenes, scene.number, scene.recap
    with dialog(f"Scene {number}", "menu") as menu:
        menu.item("Change who remembers it", partial(_audience, view, scene), "people")
        for owner_id, name in recollections.without_one(view, scene).items():
            write = partial(recollections.write, view, scene, owner_id, name)
            menu.item(f"Write {name}'s recollection", write, "psychology")
        switch = "Enable it" if scene.disabled else "Disable it, so that nobody remembers it"
        menu.item(switch, doing(partial(scenes.enable, number, bool(scene.disabled))), "power_settings_new")
        if recap and not recap.by_hand:
            menu.item("Have the recap written again", work.rewrite(view, [recap.id]), "refresh")
        menu.item(
            "Look for scene breaks again",
            partial(_rescan, view, scene.first, scene.last),
            "youtube_searched_for",
        )
        joining = "Its end is taken away, and the joined scene gets a new recap."
        join = partial(
            confirm,
            f"Join scene {number} to the next?",
            joining,
            "Join",
            partial(scenes.reopen, number),
            tone="primary",
        )
        menu.item("Join it to the next scene", join, "merge")
        if recap and recap.text:
            consequence = (
                f"It is remembered by {listed(scene.audience)}. Its messages can still be recalled, "
                "and its entries under “Now” stay."
            )
            erase = partial(scenes.delete_recap, number)
            menu.item(
                "Delete the recap",
                partial(confirm, "Delete this recap?", consequence, "Delete", erase, quote=recap.text),
                "delete",
                "risky",
            )


def _recap_fields(scene: Scene) -> dict[str, str]:
    return {"text": scene.recap.text if scene.recap else ""}


def _edit(view: View, scene: Scene) -> None:
    edit = forms.Edit(_recap_fields(scene))

    def save(values: forms.Values) -> None:
        now = same_scene(view, scene)
        changed = edit.changes(values, _recap_fields(now))
        view.chat.scenes.edit(now.number, (_recap_fields(now) | changed)["text"])  # saving as it is adopts it

    with form_dialog(f"Recap of scene {scene.number}", "Save", save, style="wide"):
        note, kept_as = (
            f"Once you edit it, it is never rewritten. {CONDITIONS}",
            f"{view.chat.id} scene {scene.first}",
        )
        forms.area(
            "text",
            "Recap",
            _recap_fields(scene)["text"],
            note,
            required=True,
            data_draft=kept_as,
            data_prose=True,
        )


def _audience(view: View, scene: Scene) -> None:
    basics, label = view.basics, "They were there"
    edit = forms.Edit({"who": basics.ids(scene.audience)}, {"who": label}, basics.names)

    def save(values: forms.Values) -> None:
        now, who = same_scene(view, scene), None if values.flag("automatic") else values.many("who")
        edit.check(values, {"who": basics.ids(now.audience)}, {"who": who and frozenset(who)})
        view.chat.scenes.set_audience(now.number, who)

    deciders = {
        "user": "You decided this.",
        "helper": "The memory model decided this.",
        "who spoke": "This goes by who spoke.",
    }
    with form_dialog(f"Who remembers scene {scene.number}?", "Save", save):
        forms.picks("who", label, basics.characters, basics.ids(scene.audience))
        hint(f"{deciders.get(scene.decided_by, '')} What is hidden from someone stays hidden.")
        if scene.decided_by == "user":
            forms.switch("automatic", "Leave it to Storykeeper again")


def _rescan(view: View, first: int | None, last: int | None) -> None:
    scenes, numbering, title = view.chat.scenes, view.numbering, "Look for scene breaks again"

    def costed(values: forms.Values) -> Action:
        span = numbering.stored(values.number("first")), numbering.stored(values.number("last"))
        estimate, rescan = partial(scenes.rescan_estimate, *span), partial(scenes.rescan, *span)
        return work.offer(view, title, "Looking for scenes", estimate, rescan)

    with form_dialog(title, "Next", costed, lambda offer: offer()):
        with box("pair"):
            forms.number(
                "first",
                "From message",
                first and numbering.shown_from(first),
                min=numbering.first,
                placeholder="The open scene",
            )
            forms.number(
                "last",
                "To message",
                last and numbering.shown(last),
                min=numbering.first,
                placeholder="The newest",
            )
        line("Scenes that change get new recaps. Nothing outside them is touched.")
