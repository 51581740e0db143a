"""The prompts that summaries are written with."""

from functools import partial

from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import confirm, dialog, form_dialog
from storykeeper.web.kit.elements import Region, box, heading, hint, tag
from storykeeper.web.kit.words import clipped
from storykeeper.web.play.view import View

_Prompts = dict[str, tuple[str, str]]  # for summarising and for combining, by name


def manage(view: View) -> Action:
    templates = view.keeper.templates
    listing: Region

    def read(_: object = None) -> tuple[_Prompts, str]:
        return {each.name: (each.summary, each.combine) for each in templates.all()}, templates.chosen.name

    def show(found: tuple[_Prompts, str]) -> None:
        listing.show(found, draw)

    def edit(name: str, prompts: tuple[str, str], *, is_new: bool) -> None:
        def save(values: forms.Values) -> tuple[_Prompts, str]:
            write = templates.add if is_new else templates.edit
            return read(
                write(
                    values.text("name") or name,
                    summary=values.text("summary"),
                    combine=values.text("combine"),
                )
            )

        with form_dialog("New template" if is_new else name, "Save", save, show, style="wide"):
            if is_new:
                forms.field("name", "Name", name, required=True)
            forms.area("summary", "How to summarise", prompts[0], required=True)
            forms.area("combine", "How to combine summaries", prompts[1], required=True)

    def delete(name: str) -> tuple[_Prompts, str]:
        templates.delete(name)
        return read()

    def choose(name: str) -> tuple[_Prompts, str]:
        templates.choose(name)
        return read()

    def draw(found: tuple[_Prompts, str]) -> None:
        for name, prompts in found[0].items():
            with box("entry", "article", aria_label=name):
                with box("entry-head"):
                    heading(name)
                    if name == found[1]:
                        tag("In use", "good")
                    else:
                        button("Use it", doing(partial(choose, name), show), style="small")
                    button("Edit", partial(edit, name, prompts, is_new=False), "edit", "icon")
                    button(
                        "Duplicate",
                        partial(edit, f"{name} copy", prompts, is_new=True),
                        "content_copy",
                        "icon",
                    )
                    consequence = (
                        "Summaries that exist stay. The default template returns to its built-in wording."
                    )
                    button(
                        "Delete",
                        partial(
                            confirm, f"Delete {name}?", consequence, "Delete", partial(delete, name), show
                        ),
                        "delete",
                        "icon",
                    )
                hint(clipped(prompts[0], 160))
        with box("buttons"):
            button(
                "New template", partial(edit, "", ("", found[0][found[1]][1]), is_new=True), "add", "small"
            )

    def open_list(found: tuple[_Prompts, str]) -> None:
        nonlocal listing
        with dialog("Summary prompts"):
            hint("All your chats share these, and the choice among them.")
            listing = Region(box("entries"))
        show(found)

    return doing(read, open_list)
