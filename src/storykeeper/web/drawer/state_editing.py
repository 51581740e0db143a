"""The dialogs that add, edit, pin and delete a state entry."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from storykeeper import StateEntry
from storykeeper.story.state import MAX_ENTRY
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import doing
from storykeeper.web.kit.dialogs import confirm, dialog, form_dialog
from storykeeper.web.kit.elements import hint, quotation
from storykeeper.web.kit.words import clipped, listed
from storykeeper.web.play.view import View

_KNOWERS = "Who knows it"


def menu(view: View, entry: StateEntry) -> None:
    """Open the menu of what can be done to an entry."""
    state = view.chat.state
    consequence = "It is erased for good, and is not written again. Whatever it replaced holds again."
    erase = partial(state.delete, entry.id)
    with dialog(entry.about or "This entry", "menu") as opened:
        hint(f"{clipped(entry.text)} Known to {listed(entry.known_to)}.")
        opened.item("Edit", partial(edit, view, entry), "edit")
        if entry.status == "current":
            label = "Unpin" if entry.pinned else "Pin it, so that it is always sent"
            opened.item(label, doing(partial(state.pin, entry.id, not entry.pinned)), "push_pin")
        ask = partial(confirm, "Delete this entry?", consequence, "Delete", erase, quote=entry.text)
        opened.item("Delete", ask, "delete", "risky")


def add(view: View, subjects: Sequence[str]) -> None:
    """Ask for a new entry. While the story is viewed as someone, it starts as theirs alone."""
    everyone = set(view.basics.characters)

    def save(values: forms.Values) -> None:
        ticked = values.many("known_to")
        known_to = None if not view.basics.is_group or set(ticked) == everyone else ticked
        about, pinned = values.text("about"), values.flag("pinned")
        view.chat.state.add(values.text("text"), known_to=known_to, about=about, pinned=pinned)

    with form_dialog("Add an entry", "Save", save):
        draft = {"data_draft": f"{view.chat.id} new entry", "data_draft_with": "known_to"}
        _fields(view, "", view.subject or "", subjects, **draft)
        if view.basics.is_group:
            _knowers(view, [view.reader] if view.reader else everyone)
        forms.switch("pinned", "Pin it", note="It is then in every prompt of those who know it.")


def edit(view: View, entry: StateEntry) -> None:
    """Ask for an entry's new wording, subject and audience. Saving also marks it as reviewed."""
    basics = view.basics
    labels = {"text": "What is true", "about": "About whom, or what", "known_to": _KNOWERS}

    def fields(of: StateEntry) -> dict[str, Any]:
        return {"text": of.text, "about": of.about, "known_to": basics.ids(of.known_to)}

    editing = forms.Edit(fields(entry), labels, basics.names)

    def save(values: forms.Values) -> None:
        stored = view.chat.state.get(entry.id)
        changed = editing.changes(values, fields(stored), {"known_to": frozenset(values.many("known_to"))})
        # A review stores just who is ticked, or it would go back to someone who has lost sight of its source.
        if "known_to" in changed or stored.needs_review:
            ticked = (fields(stored) | changed)["known_to"]
            is_everyone = ticked == set(basics.characters) and not entry.sources
            changed["known_to"] = None if is_everyone else sorted(ticked)
        view.chat.state.edit(entry.id, **changed)

    with form_dialog("Review this entry" if entry.needs_review else "Edit this entry", "Save", save):
        if entry.quote:
            quotation(entry.quote)
        _fields(view, entry.text, entry.about, (), data_draft=f"{view.chat.id} entry {entry.id}")
        _knowers(view, basics.ids(entry.known_to))
        hint("Once you save it, it is never rewritten. Later events can still replace it.")


def _fields(view: View, sentence: str, about: str, subjects: Sequence[str], **draft: str) -> None:
    note = "One sentence that stands alone, with names."
    forms.area("text", "What is true", sentence, note, required=True, maxlength=MAX_ENTRY, **draft)
    forms.field("about", "About whom, or what", about, list="subjects")
    forms.suggestions("subjects", filter(None, (*(each.name for each in view.basics.members), *subjects)))


def _knowers(view: View, ticked: Collection[str]) -> None:
    forms.picks("known_to", _KNOWERS, view.basics.characters, ticked)
