"""Long memory work: asking before it costs anything, and the bar that shows, pauses and resumes it."""

from collections.abc import Callable, Sequence
from functools import partial

from storykeeper import Estimate, Progress
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import form_dialog
from storykeeper.web.kit.elements import Region, box, hint, line
from storykeeper.web.kit.words import counted, dotted
from storykeeper.web.play.activity import JobFunction, Note
from storykeeper.web.play.view import View

_JOBS = {
    "corrections": "Reading corrections",
    "scenes": "Finding scenes",
    "participants": "Finding who was there",
    "audiences": "Assigning imported memory",
    "summaries": "Summarising",
    "state": "Noting what is true now",
    "recollections": "Writing recollections",
    "embedding": "Indexing by meaning",
}


_Estimator = Callable[[], Sequence[Estimate]]


def offer(view: View, title: str, label: str, estimate: _Estimator, work: JobFunction) -> Action:
    """Estimate some work, and return the action that shows its cost and starts it once the user agrees."""

    def asking(estimates: Sequence[Estimate]) -> Action:
        return partial(_ask, title, estimates, partial(start, estimates))

    def start(agreed: Sequence[Estimate]) -> None:
        view.activity.start_job(label, work, partial(retry, agreed))

    def retry(agreed: Sequence[Estimate]) -> Action | None:
        now = estimate()
        # Work ends at the request that fails, so only one that was agreed to is repeated unasked.
        paid = [each for each in now if each.paid]
        if sum(each.requests for each in paid) > 1 or any(each not in agreed for each in paid):
            return asking(now)
        start(agreed)
        return None

    return asking(estimate())


def _ask(title: str, estimates: Sequence[Estimate], start: Action) -> None:
    with form_dialog(title, "Start", lambda _: start()):
        if not estimates:
            line("There is nothing for a model to do, so this costs nothing.")
        for each in estimates:
            with box("cost"):
                line(_JOBS.get(each.job, each.job.capitalize()))
                paid = f"About {counted(each.requests, 'request')} to {each.model}, reading {each.tokens:,} tokens"
                hint(paid if each.paid else "Free, on this machine")
        if any(each.guessed for each in estimates):
            hint(
                "Some of this depends on scenes that are not found yet, so it is a guess, and meant to be high."
            )
        charge = "The provider may charge for this. " if any(each.paid for each in estimates) else ""
        hint(f"{charge}You can play meanwhile, and pause at any time.")


def estimated(view: View, title: str, label: str, estimate: _Estimator, work: JobFunction) -> Action:
    return doing(partial(offer, view, title, label, estimate, work), lambda ask: ask())


def rewrite(view: View, ids: Sequence[str] | None) -> Action:
    summaries = view.chat.summaries
    title = "Have them written again?" if ids is None or len(ids) > 1 else "Have it written again?"
    estimate, work = partial(summaries.rewrite_estimate, ids), partial(summaries.rewrite, ids)
    return estimated(view, title, "Rewriting", estimate, work)


def prepare(view: View, title: str = "Prepare memory") -> Action:
    upkeep = view.chat.upkeep

    def work(progress: Callable[[Progress], object]) -> Note | None:
        fixed = upkeep.fix(progress)
        if upkeep.state == "paused":
            return None
        done = f"Finished {counted(fixed.scenes, 'scene')}. " if fixed.scenes else ""
        if any(not problem.passing for problem in fixed.left):
            return Note(f"{done}Memory still needs attention.", "unfinished")
        return Note(f"{done}Memory is ready.")

    return estimated(view, title, "Preparing", upkeep.estimate, work)


class WorkBar:
    def __init__(self, view: View) -> None:
        self._view = view
        self._region = Region(box("work"))
        self._shown: Progress | None = None
        self._is_running = False

    def show(self) -> None:
        job, state = self._view.activity.job, self._view.outline.state
        self._region.show(
            (job.label if job else "", state if state == "paused" or not job else ""), self._draw
        )

    def show_progress(self) -> None:
        job = self._view.activity.job
        if self._is_running and job and (now := job.progress) and now != self._shown:
            self._shown = now
            self._words.set_text(dotted(now.stage, f"{now.done:,} of {now.total:,}"))
            self._meter.props.update(value=now.done, max=now.total)

    def _draw(self, content: tuple[str, str]) -> None:
        (label, state), view = content, self._view
        self._is_running, self._shown = False, None
        if not label and state == "idle":
            return
        icon = "pause" if state == "paused" else "hourglass_top"
        with box("strip", role="group", aria_label="Memory work", data_icon=icon):
            if state == "paused":
                line("Pausing after the request that is under way." if label else "Memory work is paused.")
                if not label:
                    button("Resume", prepare(view, "Resume memory work"), style="small")
            else:
                self._is_running = True
                self._words = line(label or "Working on memory")
                self._meter = box("", "progress", aria_label="Progress")
                button("Pause", doing(view.chat.upkeep.pause), style="small")
            button("Cancel", doing(view.chat.upkeep.cancel), style="quiet small")
