"""The prompts that summaries are written with."""

from dataclasses import asdict, replace
from functools import partial

from storykeeper.api.templates import Template
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import dialog, erase_button, form_dialog
from storykeeper.web.kit.elements import Region, box, heading, hint, tag
from storykeeper.web.kit.words import clipped
from storykeeper.web.play.view import View

_TemplateList = tuple[list[Template], Template]  # all of them, and the one in use
_LABELS = {"summary": "How to summarise", "combine": "How to combine summaries"}
_IF_DELETED = "Summaries that exist stay. The default template returns to its built-in wording."


def manage(view: View) -> Action:
    """Return the action that opens the list of templates."""
    templates = view.keeper.templates
    listing: Region

    def read(change: Action = lambda: None) -> _TemplateList:
        change()
        return templates.all(), templates.chosen

    def show(found: _TemplateList) -> None:
        listing.show(found, lambda _: draw(*found))

    def edit(template: Template, *, is_new: bool) -> None:
        prompts = forms.Edit({"summary": template.summary, "combine": template.combine}, _LABELS)

        def save(values: forms.Values) -> _TemplateList:
            if is_new:
                templates.add(values.text("name"), **{name: values.text(name) for name in _LABELS})
            else:
                stored = next((each for each in templates.all() if each.name == template.name), template)
                templates.edit(template.name, **prompts.changes(values, asdict(stored)))
            return read()

        with form_dialog("New template" if is_new else template.name, "Save", save, show, style="wide"):
            if is_new:
                forms.field("name", "Name", template.name, required=True)
            for name, label in _LABELS.items():
                draft_key = f"{'new ' if is_new else ''}template {template.name} {name}"
                forms.area(name, label, getattr(template, name), required=True, data_draft=draft_key)

    def draw(every: list[Template], chosen: Template) -> None:
        for each in every:
            with box("entry", "article", aria_label=each.name):
                with box("entry-head"):
                    heading(each.name)
                    if each.name == chosen.name:
                        tag("In use", "good")
                    else:
                        choose = partial(read, partial(templates.choose, each.name))
                        button("Use it", doing(choose, show), style="small")
                    button("Edit", partial(edit, each, is_new=False), "edit", "icon")
                    copy = replace(each, name=f"{each.name} copy")
                    button("Duplicate", partial(edit, copy, is_new=True), "content_copy", "icon")
                    delete = partial(read, partial(templates.delete, each.name))
                    erase_button("Delete", f"Delete {each.name}?", _IF_DELETED, delete, show)
                hint(clipped(each.summary, 160))
        with box("buttons"):
            button(
                "New template", partial(edit, Template("", "", chosen.combine), is_new=True), "add", "small"
            )

    def open_list(found: _TemplateList) -> None:
        nonlocal listing
        with dialog("Summary prompts"):
            hint("All your stories share these, and the choice among them.")
            listing = Region(box("entries"))
        show(found)

    return doing(read, open_list)
