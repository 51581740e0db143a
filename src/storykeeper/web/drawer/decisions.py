"""What models have decided about scene ends, recall and visibility. Looking asks no model."""

from collections.abc import Sequence
from functools import partial

from storykeeper import Decision
from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.dialogs import dialog
from storykeeper.web.kit.elements import Region, box, empty, heading, hint, line, tag, text
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.kit.words import counted, dotted, moment
from storykeeper.web.play.view import View

_AT_A_TIME = 12
# The heading of each matter, and what a yes means in it.
_MATTERS = {
    "scene ends": ("Where scenes end", "A new scene"),
    "scenes to recall": ("Which scenes to recall", "Chosen"),
    "messages to quote": ("Which messages to quote", "Chosen"),
    "visibility": ("Who is elsewhere", "Elsewhere"),
}


def decisions_button(view: View) -> None:
    def show(decisions: Sequence[Decision]) -> None:
        def draw(count: int) -> None:
            for decision in decisions[:count]:
                _decision(view, decision)
            if left := len(decisions[count:]):
                more = partial(listing.show, count + _AT_A_TIME, draw)
                button(f"Show more ({left} left)", more, style="quiet centred")

        with dialog("Recent decisions", "wide"):
            if not decisions:
                empty("balance", "No model has decided anything in this story yet.")
                return
            legend = "Newest first. Each score is the probability of a yes."
            text(legend, "hint", "p", tabindex=-1, autofocus=True)
            listing = Region(box("entries"))
            listing.show(_AT_A_TIME, draw)

    with box("buttons"):
        button("Recent decisions", doing(view.chat.upkeep.decisions, show), "balance", "small")


def _decision(view: View, decision: Decision) -> None:
    title, yes = _MATTERS[decision.matter]
    with box("entry", "article", aria_label=title):
        with box("entry-head"):
            heading(title)
            hint(moment(decision.at, view.basics.settings.zone))
        took = f"{counted(decision.requests, 'request')} in {decision.seconds:.1f} s"
        hint(dotted(decision.model, took, f"yes from {decision.threshold:.2f}"))
        if decision.fallback:
            line(relabelled(decision.fallback), "caution")
        for verdict in decision.verdicts:
            with box("score"):
                text(view.numbering.reworded(verdict.subject[:1].upper() + verdict.subject[1:]), dir="auto")
                if verdict.chosen:
                    tag(yes, "good")
                if verdict.score is None:
                    tag("No answer")
                else:
                    text(f"{verdict.score:.2f}", "gauge", style=f"--score: {verdict.score:.0%}")
