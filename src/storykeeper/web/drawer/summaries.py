"""Summary entries, merges, days and weeks."""

from dataclasses import asdict, dataclass
from datetime import date
from functools import partial
from typing import Self

from storykeeper import InvalidInput, Summary
from storykeeper.api.summaries import Missing
from storykeeper.story.chats import MODE_RULES
from storykeeper.story.summaries import KIND_RULES
from storykeeper.web.drawer import templates
from storykeeper.web.drawer.parts import (
    CONDITIONS,
    WAITING,
    authorship,
    more_button,
    source_link,
    state_tag,
    summary_text,
)
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import confirm, dialog, form_dialog
from storykeeper.web.kit.elements import box, empty, heading, hint, line, text
from storykeeper.web.kit.words import clipped, counted, day, dotted
from storykeeper.web.play import work
from storykeeper.web.play.view import View

_FOR_SELECTION = {
    "enable": "Enable",
    "disable": "Disable",
    "approve": "Approve",
    "combine": "Combine",
    "rewrite": "Rewrite",
    "delete": "Delete",
}


@dataclass(frozen=True, slots=True)
class SummariesTab:
    summaries: list[Summary]
    total: int
    missing: list[Missing]
    uncovered: int
    reader: str | None  # a name

    @classmethod
    def read(cls, view: View) -> Self:
        own = view.chat.summaries
        every = own.all(disabled=view.with_disabled, reader=view.reader)
        reader = view.basics.characters.get(view.reader or "")
        return cls(every[: view.listed], len(every), own.missing(), own.uncovered(), reader)

    def draw(self, view: View) -> None:
        with box("entry-head"):
            with box("buttons"):
                button("New summary", partial(_new, view), "add", "small")
            button("More for summaries", partial(_menu, view), "more_horiz", "icon")
        if self.missing:
            self._draw_backfill(view)
        if not self.summaries and self.reader:
            empty("notes", f"{self.reader} may read no summary.")
            return
        if not self.summaries:
            usual = (
                "Each finished day is summarised here."
                if MODE_RULES[view.basics.mode].has_days
                else "No summaries yet."
            )
            empty("notes", f"{usual} Recaps are under Scenes." if view.basics.has_scenes else usual)
            return
        with forms.form(lambda values: _for_selection(view, values), "entries selectable", keeps="summaries"):
            for summary in self.summaries:
                _summary(view, summary)
            more_button(view, self.summaries, self.total)
            with box("buttons selection", role="group", aria_label="For the selected summaries"):
                for name, label in _FOR_SELECTION.items():
                    forms.submit(label, "small", name)
        hint("Tick summaries to act on them. Shift-click ticks a run.")

    def _draw_backfill(self, view: View) -> None:
        summaries = view.chat.summaries
        days = [day(date.fromisoformat(each.day)) for each in reversed(self.missing) if each.day]
        with box("notice"):
            if days:
                line(f"{counted(len(days), 'day')} with no summary: {clipped(', '.join(days), 170)}")
            else:
                line(f"No summary covers {counted(self.uncovered, 'message')}.")
            backfill = work.estimated(
                view, "Backfill", "Backfilling", summaries.backfill_estimate, summaries.backfill
            )
            button("Backfill", backfill, style="small")


def _title(view: View, summary: Summary) -> str:
    dated = summary.day and f"{KIND_RULES[summary.kind].date_label}{day(date.fromisoformat(summary.day))}"
    return (
        summary.title
        or dated
        or ("Merged summary" if summary.kind == "merge" else view.numbering.span(summary.first, summary.last))
    )


def _summary(view: View, summary: Summary) -> None:
    title, is_idle = _title(view, summary), summary.state in ("disabled", "covered")
    with box("entry dim" if is_idle else "entry", "article", data_key=summary.id, aria_label=title):
        with box("entry-head"):
            box(
                "",
                "input",
                type="checkbox",
                name="ids",
                value=summary.id,
                aria_label=f"Select {title}",
                data_run=True,
            )
            heading(title)
            state_tag(summary)
            whole = partial(view.chat.summaries.get, summary.id)  # with the parts that a reader is not shown
            button("Edit", doing(whole, partial(_edit, view)), "edit", "icon")
        with box("marks"):
            source_link(view, summary.first, summary.last)
            text(dotted(counted(summary.tokens, "token"), authorship(summary)))
        summary_text(summary.text)
        if summary.state in WAITING:
            with box("buttons"):
                button("Approve", doing(partial(view.chat.summaries.approve, summary.id)), "check", "small")
        elif summary.kind == "merge" and summary.enabled:
            with box("buttons"):
                unmerge = doing(partial(view.chat.summaries.enable, summary.id, False))
                button("Bring back the originals", unmerge, "unfold_more", "small")


def _for_selection(view: View, values: forms.Values) -> object:
    summaries, ids = view.chat.summaries, values.many("ids")
    if not ids:
        raise InvalidInput("Tick a summary first.")
    these = counted(len(ids), "summary", "summaries")
    erasing = "What was made from them goes too, and nothing writes them again. Entries under “Now” stay."
    actions: dict[str, Action] = {
        "enable": doing(partial(summaries.enable, ids)),
        "disable": doing(partial(summaries.enable, ids, False)),
        "approve": doing(partial(summaries.approve, ids)),
        "combine": work.estimated(
            view,
            f"Combine {these}?",
            "Combining",
            partial(summaries.combine_estimate, ids),
            lambda _: f"Combined into {_title(view, summaries.combine(ids))}.",
        ),
        "rewrite": work.rewrite(view, ids),
        "delete": partial(confirm, f"Delete {these}?", erasing, "Delete", partial(summaries.delete, ids)),
    }
    return actions[values.pressed]()


def _menu(view: View) -> None:
    summaries = view.chat.summaries
    with dialog("Summaries", "menu") as menu:
        menu.item("Summary prompts", templates.manage(view), "description")
        shown = "Hide disabled summaries" if view.with_disabled else "Show disabled summaries"
        menu.item(shown, partial(view.change, with_disabled=not view.with_disabled), "filter_list")
        menu.item("Enable all", doing(summaries.enable), "toggle_on")
        menu.item("Disable all", doing(partial(summaries.enable, None, False)), "toggle_off")
        menu.item("Approve all that wait", doing(summaries.approve), "done_all")
        menu.item("Have a model rewrite the quoted ones", work.rewrite(view, None), "auto_fix_high")


def _new(view: View) -> None:
    summaries = view.chat.summaries

    def save(values: forms.Values) -> Action | None:
        first, last = (view.numbering.stored(values.number(each)) for each in ("first", "last"))
        newest, title = values.number("newest"), values.text("title")

        def generate(_: object) -> str:
            return f"Summarised: {_title(view, summaries.generate(first, last, newest=newest, title=title))}."

        if typed := values.text("text"):
            summaries.add(typed, first, last, newest=newest, title=title)
            return None
        estimate = partial(summaries.generate_estimate, first, last, newest=newest)
        return work.offer(view, "Have it written?", "Summarising", estimate, generate)

    with form_dialog("New summary", "Save", save, lambda offer: offer and offer(), style="wide"):
        forms.field("title", "Title")
        with box("pair"):
            forms.number("first", "From message", min=view.numbering.first, placeholder="The first")
            forms.number("last", "To message", min=view.numbering.first, placeholder="The newest")
            forms.number("newest", "Or the last so many", min=1)
        note = "Leave it empty to have it written for you. You will see the cost first."
        forms.area("text", "Text", "", note, data_draft=f"{view.chat.id} summary", data_prose=True)


def _edit(view: View, summary: Summary) -> None:
    summaries, labels = view.chat.summaries, {"text": "Text", "title": "Title"}
    edit = forms.Edit({"text": summary.text, "title": summary.title}, labels)

    def save(values: forms.Values) -> None:
        if changed := edit.changes(values, asdict(summaries.get(summary.id))):
            summaries.edit(summary.id, **changed)

    note = "Lines that start with a dash are its key details." if summary.day else CONDITIONS
    with form_dialog(_title(view, summary), "Save", save, style="wide"):
        forms.area(
            "text",
            "Text",
            summary.text,
            note,
            required=True,
            data_draft=f"{view.chat.id} {summary.id}",
            data_prose=True,
        )
        forms.field("title", "Title", summary.title)
