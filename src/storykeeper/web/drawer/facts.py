"""Facts, preferences, open questions and arcs."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from storykeeper import Confirmation, Fact, NotFound, Question, Scope
from storykeeper.api.arcs import Arc
from storykeeper.web.drawer.parts import more_button, source_link
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing, toast
from storykeeper.web.kit.dialogs import erase_button, form_dialog, rename_dialog
from storykeeper.web.kit.elements import box, empty, fold, hint, line, quotation, tag, text
from storykeeper.web.kit.labels import relabelled_notice
from storykeeper.web.play import audiences
from storykeeper.web.play.notes import draw_question
from storykeeper.web.play.privacy import Privacy
from storykeeper.web.play.view import View

_SCOPES = {
    Scope.SCENE: "This scene",
    Scope.ARC: "This arc",
    Scope.STORY: "This story",
    Scope.CHARACTER: "Every story with them",
    Scope.EVERYWHERE: "Every story",
}
_FOR_FACTS = {str(scope): words for scope, words in _SCOPES.items() if scope != Scope.EVERYWHERE}
_IN_FORCE = ("current", "unresolved")


@dataclass(frozen=True, slots=True)
class FactsTab:
    facts: list[Fact]
    questions: list[Question]
    arcs: list[Arc]
    listed: int

    @classmethod
    def read(cls, view: View) -> Self:
        own = view.chat.facts
        return cls(own.history(view.reader)[::-1], own.questions(), view.chat.arcs.all(), view.listed)

    def draw(self, view: View) -> None:
        with box("buttons"):
            button("Add a fact", partial(_add_fact, view), "add", "small")
            button("Add a preference", partial(_add_preference, view), "add", "small")
        for question in self.questions[: self.listed]:
            with box("note", data_icon="help_outline"):
                draw_question(view, question)
        more_button(view, self.questions[: self.listed], len(self.questions))
        in_force = [fact for fact in self.facts if fact.status in _IN_FORCE]
        if not in_force:
            advice = "Correct a character as you play, as in “her eyes are green”, and it is kept here."
            empty("bookmark_border", advice)
        self._list(view, in_force)
        with box():
            if past := [fact for fact in self.facts if fact.status not in _IN_FORCE]:
                with fold("No longer in force"):
                    self._list(view, past)
            with fold("Arcs"):
                self._draw_arcs(view)

    def _list(self, view: View, facts: list[Fact]) -> None:
        with box("entries"):
            for fact in facts[: self.listed]:
                _fact(view, fact)
            more_button(view, facts[: self.listed], len(facts))

    def _draw_arcs(self, view: View) -> None:
        arcs = view.chat.arcs

        def start() -> None:
            drafts = f"{view.chat.id} new arc"
            with form_dialog(
                "Start an arc", "Save", lambda values: arcs.start(values.text("name")), drafts=drafts
            ):
                forms.field("name", "Name", required=True)

        def open_one() -> str:
            return next((arc.name for arc in arcs.all() if arc.open), "")

        def rename(shown: str) -> None:
            rename_dialog("Rename the arc", "Name", shown, open_one, arcs.rename, f"{view.chat.id} arc")

        hint("An arc is a named stretch of the story. A fact can be limited to one.")
        for arc in self.arcs:
            line(
                f"{arc.name}, from message {view.numbering.shown_from(arc.first)}{', still open' if arc.open else ''}"
            )
        with box("buttons"):
            button("Start an arc", start, style="small")
            if any(arc.open for arc in self.arcs):
                button("Rename it", doing(open_one, rename), style="small")
                button("End it", doing(arcs.end), style="small")


def _fact(view: View, fact: Fact) -> None:
    facts = view.chat.facts
    redo = partial(facts.redo, fact.id)
    classes = "entry" if fact.status in _IN_FORCE else "entry dim"
    with box(classes, "article", data_key=fact.id, aria_label=fact.text):
        with box("entry-head"):
            with box("fact"):
                hint(fact.label)
                denial = "was" if fact.change else "not"
                line(f"{fact.value} ({denial} {fact.wrong})" if fact.wrong else fact.value)
            if not fact.forgets:
                button("Edit", partial(_edit, view, fact), "edit", "icon")
            if fact.status == "undone":
                button(
                    "Bring it back",
                    doing(redo, lambda done: toast(relabelled_notice(done.text))),
                    "redo",
                    "icon",
                )
            else:
                undo = doing(
                    partial(facts.undo, fact.id),
                    lambda done: toast(relabelled_notice(done.text), doing(redo)),
                )
                button("Undo", undo, "undo", "icon")
            consequence = "It is erased from every story that it holds in. Whatever it replaced holds again."
            erase_button(
                "Delete", "Delete this fact?", consequence, partial(facts.delete, fact.id), quote=fact.text
            )
        with box("marks"):
            if fact.status != "current":
                tag(fact.status.capitalize(), "caution" if fact.status == "unresolved" else "")
            tag(_SCOPES[fact.scope])
            if fact.audience.whisper_to is not None:
                tag(f"Only {view.basics.names(fact.audience.whisper_to)}", "secret", "lock")
            if fact.audience.hidden_from:
                tag(f"Hidden from {view.basics.names(fact.audience.hidden_from)}", "secret", "visibility_off")
            if fact.chat != view.chat.id or fact.by_hand:
                text("From another story" if fact.chat != view.chat.id else "Entered by hand")
            else:
                source_link(view, fact.number, fact.number)


def _confirmed(view: View, confirmation: Confirmation) -> None:
    toast(relabelled_notice(confirmation.text), doing(partial(view.chat.facts.undo, confirmation.fact.id)))


def _add_fact(view: View) -> None:
    def save(values: forms.Values) -> Confirmation:
        privacy = audiences.chosen(values)
        return view.chat.facts.add(
            values.text("subject"),
            values.text("attribute") or "note",
            values.text("value"),
            scope=values.text("scope"),
            change=values.flag("change"),
            hidden_from=privacy.hidden_from,
            whisper_to=privacy.whisper_to,
        )

    with form_dialog("Add a fact", "Save", save, partial(_confirmed, view)):
        with box("pair"):
            forms.field("subject", "About whom, or what", required=True, list="subjects")
            forms.field("attribute", "Which detail", placeholder="eyes, age, home…")
        cast = (each.character for each in view.basics.members)
        forms.suggestions("subjects", (name for each in cast for name in (each.name, *each.aliases)))
        forms.field(
            "value",
            "What is true",
            required=True,
            data_draft=f"{view.chat.id} new fact",
            data_draft_with="kind who",
        )
        forms.picks(
            "scope", "Where it holds", _FOR_FACTS, [Scope.STORY], one=True, needs={Scope.CHARACTER: "subject"}
        )
        forms.switch("change", "It has changed", note="What was said before stays true of the past.")
        audiences.fields(view, Privacy())


def _add_preference(view: View) -> None:
    def save(values: forms.Values) -> Confirmation:
        who = values.text("who") or None
        widest = Scope.CHARACTER if who else Scope.EVERYWHERE
        scope = widest if values.text("reach") == "every" else Scope.STORY
        return view.chat.facts.prefer(values.text("wish"), character=who, scope=scope)

    with form_dialog(
        "Add a preference", "Save", save, partial(_confirmed, view), drafts=f"{view.chat.id} new preference"
    ):
        forms.field("wish", "How should replies be written?", required=True, placeholder="Keep them short")
        forms.picks("who", "Whose", {"": "Everyone's"} | view.basics.characters, [""], one=True)
        forms.picks(
            "reach", "Where it holds", {"this": "This story", "every": "Every story"}, ["this"], one=True
        )


def _edit(view: View, fact: Fact) -> None:
    facts, is_fact = view.chat.facts, fact.kind == "fact"
    labels = {"value": "What is true" if is_fact else "Your wish", "scope": "Where it holds"}
    if is_fact:
        labels["attribute"] = "Which detail"

    def fields(of: Fact) -> dict[str, str]:
        return {name: str(getattr(of, name)) for name in labels}

    edit = forms.Edit(fields(fact), labels)

    def save(values: forms.Values) -> str:
        if not (stored := next((each for each in facts.history() if each.id == fact.id), None)):
            raise NotFound("This fact has been deleted. Add it again.")
        changed = edit.changes(values, fields(stored))
        return relabelled_notice(facts.edit(fact.id, **changed).text) if changed else "Nothing changed."

    with form_dialog(fact.label, "Save", save, toast):
        if fact.wording:
            quotation(fact.wording)
        if is_fact:
            forms.field("attribute", labels["attribute"], fact.attribute, required=True)
        forms.area(
            "value", labels["value"], fact.value, required=True, data_draft=f"{view.chat.id} fact {fact.id}"
        )
        scopes = {
            str(scope): _SCOPES[scope] for scope in _SCOPES if scope in (fact.scope, *facts.scopes(fact))
        }
        forms.picks("scope", labels["scope"], scopes, [fact.scope], one=True)
