"""The state of memory at a glance: its health, its scenes, and the next prompt."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from storykeeper import Error, HelperUsage, NotFound, Problem, Report
from storykeeper.web.drawer.decisions import decisions_button
from storykeeper.web.kit.actions import button
from storykeeper.web.kit.elements import box, heading, hint, line, link, section
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.kit.words import counted
from storykeeper.web.play import pictures, work
from storykeeper.web.play.inspector import inspect_next
from storykeeper.web.play.view import Outline, View

_FRONT_END = "front end"  # the section of a report that counts what a front end sent
_REMEDY_TABS = {
    "unconfirmed knowledge": ("cast", "Open the cast"),
    "crowded": ("settings", "Open settings"),
    "decisions": ("settings", "Open settings"),
}


@dataclass(frozen=True, slots=True)
class OverviewTab:
    outline: Outline
    newest: int
    next_prompt: (
        Report | str
    )  # or why there can be none. In a chat that a front end plays, it is the last one
    last_reply: Report | None  # if it is the newest message
    helper: str
    usage: list[HelperUsage]
    is_working: bool
    model_troubles: list[str]  # which health does not list, since no memory is missing yet

    @classmethod
    def read(cls, view: View) -> Self:
        chat = view.chat
        newest = next((message.number for message in chat.messages(limit=1)), 0)
        next_prompt: Report | str
        try:
            next_prompt = _of_a_front_end(view) or chat.prompt(view.reader).report
        except Error as error:
            next_prompt = str(error)
        try:
            last_reply = None if view.reader else chat.report(newest)
        except NotFound:
            last_reply = None
        troubles = [note.text for note in view.activity.notes if note.kind == "trouble" and note.retry]
        try:
            name = chat.upkeep.helper
            how = f"by {name}" if name else "with no model, by quoting key sentences"
            helper = f"Memory work is done {how}."
        except Error as error:
            helper = "Memory work waits for its model."
            troubles.append(str(error))
        listed = {problem.text for problem in view.outline.problems}
        unlisted = [each for each in dict.fromkeys(troubles) if each not in listed]
        usage, is_working = chat.upkeep.usage(), bool(view.activity.job)
        return cls(view.outline, newest, next_prompt, last_reply, helper, usage, is_working, unlisted)

    def draw(self, view: View) -> None:
        report = self.next_prompt if isinstance(self.next_prompt, Report) else None
        is_past = report is not None and _FRONT_END in report.sections
        with box("section"):
            self._health(view)
        if self.outline.scenes and self.newest and view.basics.has_scenes:
            with section("Who was there"):
                pictures.timeline(view, self.newest, self.last_reply or report)
                hint(
                    f"The lowest line is the {'last' if self.last_reply or is_past else 'next'} reply's prompt."
                )
        readers = f", for {view.basics.names(report.readers)}" if report else ""
        with section(f"The {'last' if is_past else 'next'} prompt{readers}"):
            if report and is_past:
                pictures.budget_bar(report)
            elif report:
                pictures.budget_bar(report)
                with box("buttons"):
                    button("See what is in it", inspect_next(view, view.reader), "manage_search", "small")
            else:
                line(relabelled(str(self.next_prompt)), "caution")
        with box("section"):
            hint(self.helper)
            for each in self.usage:
                tokens = f"read {counted(each.input_tokens, 'token')} and wrote {each.output_tokens:,}"
                hint(f"So far: {counted(each.requests, 'request')} to {each.model}, which {tokens}.")
            if view.basics.settings.decision_model or view.basics.settings.auto_visibility:
                decisions_button(view)

    def _health(self, view: View) -> None:
        lasting = self.outline.lasting_problems
        if lasting or self.model_troubles:
            with box("verdict caution", data_icon="healing"):
                heading("Memory needs attention" if lasting else "A model needs attention")
        else:
            with box("verdict good", data_icon="check_circle"):
                heading("Memory is in good order")
        for trouble in self.model_troubles:
            with box("problem"):
                line(relabelled(trouble))
                link("Check your models", "/models", "button link")
        for problem in self.outline.problems:
            with box("problem"):
                line(view.numbering.reworded(relabelled(problem.text)), "hint" if problem.passing else "")
                _remedy(view, problem)
        if any(problem.fixable for problem in lasting) and not self.is_working:
            verb = (
                "Prepare" if all(problem.kind == "gap" for problem in lasting if problem.fixable) else "Fix"
            )
            with box("buttons"):
                button(verb, work.prepare(view, f"{verb} memory"), style="primary")


def _of_a_front_end(view: View) -> Report | None:
    """A front end builds its own prompts, in its own context, so a preview of ours would mislead."""
    try:
        report = view.chat.report()
    except NotFound:
        return None
    return report if _FRONT_END in report.sections and not view.reader else None


def _remedy(view: View, problem: Problem) -> None:
    if problem.passing:
        return
    if problem.scenes:
        count = len(problem.scenes)
        words = f"Go to scene {problem.scenes[0]}" if count == 1 else f"Go to these {count:,} scenes"
        button(words, partial(view.open, "scenes", scenes=problem.scenes), style="link")
    if len(problem.summaries) > len(problem.scenes):
        button("Open summaries", partial(view.open, "summaries"), style="link")
    if problem.entries:
        button(
            "Review them" if problem.entries[1:] else "Review it", partial(view.open, "state"), style="link"
        )
    if problem.kind in _REMEDY_TABS:
        tab, words = _REMEDY_TABS[problem.kind]
        button(words, partial(view.open, tab), style="link")
    if problem.kind == "failure" and not problem.fixable:
        button("Open settings", partial(view.open, "settings"), style="link")
    if problem.kind in ("failure", "decisions"):
        link("Check your models", "/models", "button link")
