"""The state of memory at a glance: its health, its scenes, and the next prompt."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from storykeeper import Error, HelperUsage, NotFound, Problem, Report
from storykeeper.web.drawer.decisions import show_decisions
from storykeeper.web.kit.actions import button
from storykeeper.web.kit.elements import box, heading, hint, line, link
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.kit.words import counted
from storykeeper.web.play import pictures, work
from storykeeper.web.play.inspector import inspect_next
from storykeeper.web.play.view import Outline, View

_SEEN_TO_IN = {
    "unconfirmed knowledge": ("cast", "Open the cast"),
    "crowded": ("settings", "Open settings"),
    "decisions": ("settings", "Open settings"),
}


@dataclass(frozen=True, slots=True)
class OverviewTab:
    outline: Outline
    newest: int
    next_prompt: Report | str  # or why there can be none
    last_reply: Report | None  # if it is the newest message
    helper: str
    usage: list[HelperUsage]
    is_working: bool

    @classmethod
    def read(cls, view: View) -> Self:
        chat = view.chat
        newest = next((message.number for message in chat.messages(limit=1)), 0)
        next_prompt: Report | str
        try:
            next_prompt = chat.prompt(view.reader).report
        except Error as error:
            next_prompt = str(error)
        try:
            last_reply = None if view.reader else chat.report(newest)
        except NotFound:
            last_reply = None
        try:
            name = chat.upkeep.helper
            helper = (
                f"Memory work is done by {name}."
                if name
                else "Memory work is done with no model, by quoting key sentences."
            )
        except Error as error:
            helper = f"Memory work waits for its model. {error}"
        return cls(
            view.outline,
            newest,
            next_prompt,
            last_reply,
            helper,
            chat.upkeep.usage(),
            bool(view.activity.job),
        )

    def draw(self, view: View) -> None:
        report = self.next_prompt if isinstance(self.next_prompt, Report) else None
        with box("section"):
            self._health(view)
        if self.outline.scenes and self.newest and view.basics.has_scenes:
            with box("section"):
                heading("Who was there")
                pictures.timeline(view, self.newest, self.last_reply or report)
                hint(f"The lowest line is the {'last' if self.last_reply else 'next'} reply's prompt.")
        with box("section"):
            heading(
                f"The next prompt, for {view.basics.names(report.readers)}" if report else "The next prompt"
            )
            if report:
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
                with box("buttons"):
                    button("Recent decisions", show_decisions(view), "balance", "small")

    def _health(self, view: View) -> None:
        lasting = self.outline.lasting_problems
        with box(
            f"verdict {'caution' if lasting else 'good'}", data_icon="healing" if lasting else "check_circle"
        ):
            heading("Memory needs attention" if lasting else "Memory is in good order")
        for problem in self.outline.problems:
            with box("problem"):
                line(relabelled(problem.text), "hint" * problem.passing)
                _remedy(view, problem)
        if any(problem.fixable for problem in lasting) and not self.is_working:
            is_new = all(problem.kind == "gap" for problem in lasting if problem.fixable)
            with box("buttons"):
                button(
                    "Prepare" if is_new else "Fix",
                    work.prepare(view, "Prepare memory" if is_new else "Fix memory"),
                    style="primary",
                )


def _remedy(view: View, problem: Problem) -> None:
    if problem.passing:
        return
    if problem.scenes:
        words = (
            f"Go to scene {problem.scenes[0]}"
            if len(problem.scenes) == 1
            else f"Go to these {len(problem.scenes):,} scenes"
        )
        button(words, partial(view.open, "scenes", scenes=problem.scenes), style="link")
    if len(problem.summaries) > len(problem.scenes):
        button("Open summaries", partial(view.open, "summaries"), style="link")
    if problem.kind in _SEEN_TO_IN:
        tab, words = _SEEN_TO_IN[problem.kind]
        button(words, partial(view.open, tab), style="link")
    if problem.kind in ("failure", "decisions"):
        link("Check your models", "/models", "button link")
