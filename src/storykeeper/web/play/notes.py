"""What Storykeeper has to say, just above the composer: confirmations, a question, and trouble."""

from functools import partial

from storykeeper import Confirmation, Question
from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.elements import Region, box, line, link
from storykeeper.web.kit.labels import relabelled, relabelled_notice, relabelled_question
from storykeeper.web.play.activity import Note
from storykeeper.web.play.view import View

_ICONS = {
    "saved": "bookmark_added",
    "notice": "info",
    "trouble": "error_outline",
    "health": "healing",
    "unfinished": "healing",
    "plain": "info",
    "no model": "power",
}
_MOST_SHOWN = 3


class Notes:
    def __init__(self, view: View) -> None:
        self._view = view
        self._region = Region(box("notes", role="status"))

    def read(self) -> list[Question]:
        """What an import offers waits in the drawer, since there can be a great many."""
        view = self._view
        for confirmation in view.chat.facts.confirmations():
            view.activity.add_note(_note(confirmation))
        return [q for q in view.chat.facts.questions() if q.kind != "approval" and q.id not in view.postponed]

    def show(self, questions: list[Question]) -> None:
        view = self._view
        shown = _worth_showing(view)[-_MOST_SHOWN:], questions[-1:]
        self._region.show(
            (shown, view.basics.has_model, view.basics.has_lost_model), lambda _: self._draw(*shown)
        )

    def _draw(self, notes: list[Note], questions: list[Question]) -> None:
        view, activity = self._view, self._view.activity

        def undo(note: Note) -> None:
            undone = view.chat.facts.undo(note.fact_id)
            activity.dismiss(note)
            activity.add_note(Note(undone.text, "saved"))

        for note in notes:
            with box(f"note is-{note.kind.replace(' ', '-')}", data_icon=_ICONS[note.kind]):
                with box("question"):
                    reword = relabelled_notice if note.kind in ("saved", "notice") else relabelled
                    line(reword(note.text))
                    with box("buttons"):
                        if note.fact_id:
                            button("Undo", doing(partial(undo, note)), style="small")
                        elif note.retry:
                            button("Try again", doing(note.retry, lambda ask: ask and ask()), style="small")
                        _way_on(view, note)
                button("Dismiss", partial(activity.dismiss, note), "close", "icon")
        for question in questions:
            with box("note", data_icon="help_outline"):
                draw_question(view, question)
                postpone = partial(view.change, postponed=view.postponed | {question.id})
                button("Ask me later", postpone, "close", "icon")


def _worth_showing(view: View) -> list[Note]:
    """Return the notes that still hold. Of those about memory only the most telling stays: Review has the rest."""
    notes = [note for note in view.activity.notes if not (note.kind == "no model" and view.basics.has_model)]
    kinds = {note.kind for note in notes}
    if "no model" in kinds and view.basics.has_lost_model:
        return [note for note in notes if note.kind not in ("health", "unfinished")]
    if "health" in kinds or view.outline.state == "paused":
        return [note for note in notes if note.kind != "unfinished"]
    return notes


def _way_on(view: View, note: Note) -> None:
    """Draw what leads to the place where a note's cause can be mended."""

    def review() -> None:
        view.activity.dismiss(note)
        view.open("overview")

    if note.kind in ("no model", "health") and view.basics.has_lost_model:
        button("Choose another", partial(view.open, "settings"), style="small")
        link("Models", "/models", "button small")
    elif note.kind in ("health", "unfinished"):
        button("Review", review, style="small")
    elif note.kind in ("no model", "trouble") and not view.basics.has_model:
        link("Connect a model", "/models", "button small")
    elif note.kind == "trouble" and note.retry:
        link("Models", "/models", "button small")


def draw_question(view: View, question: Question) -> None:
    def answer(choice: str) -> None:
        if confirmation := view.chat.facts.answer(question.id, choice):
            view.activity.dismiss(
                *(note for note in view.activity.notes if note.fact_id == confirmation.fact.id)
            )
            view.activity.add_note(_note(confirmation))

    with box("question"):
        line(relabelled_question(question))
        with box("buttons"):
            for choice in question.choices:
                button(choice[:1].upper() + choice[1:], doing(partial(answer, choice)), style="small")


def _note(confirmation: Confirmation) -> Note:
    return Note(confirmation.text, "saved", confirmation.fact.id)
