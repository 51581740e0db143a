"""What is true now, by person and thing, with where each entry came from and what it replaced."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from storykeeper import Error, StateEntry
from storykeeper.api.state import Succession, by_subject
from storykeeper.story.text import fold as folded
from storykeeper.web.drawer import state_editing
from storykeeper.web.drawer.parts import more_button
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button
from storykeeper.web.kit.elements import box, empty, fold, heading, hint, line, link, tag, text
from storykeeper.web.kit.words import clipped, listed
from storykeeper.web.play import work
from storykeeper.web.play.view import View

_FEWEST_EACH = 4  # entries shown of a subject, however many subjects there are
_MOST_EARLIER = 3  # of those that an entry replaced, first any that someone still believes
_NO_SUBJECT = "Other things"
_WHY_EMPTY = {
    "no match": "No entry has those words.",
    "unknown": "Nothing here is known to them yet.",
    "no helper": "Who has what, injuries, promises and secrets are noted here by the model that does memory "
    "work. This story has none, so there is only what you add.",
    "unprepared": "This story has not been read for what is true in it yet. Prepare shows the cost first.",
    "scene": "When a scene ends, what it made true appears here: who has what, injuries, promises and secrets.",
    "summary": "With each summary, what has become true appears here: plans, promises, habits and secrets.",
}


@dataclass(frozen=True, slots=True)
class _Row:
    entry: StateEntry
    earlier: list[tuple[StateEntry, list[str]]]
    """Some of what it replaced, each with those who still believe that."""
    more_earlier: int
    believers: list[str]
    """If it has been replaced, those who missed the news."""


@dataclass(frozen=True, slots=True)
class _Group:
    subject: str
    rows: list[_Row]
    total: int


@dataclass(frozen=True, slots=True)
class _Listing:
    """The first rows of a list that may be long."""

    rows: list[_Row]
    total: int


@dataclass(frozen=True, slots=True)
class StateTab:
    """Only what is drawn is kept, so a story with thousands of entries makes no larger a page."""

    words: str
    subject: str | None
    reader: str | None  # a name
    to_review: _Listing
    groups: list[_Group]
    subjects: int
    past: _Listing
    why_empty: str | None

    @classmethod
    def read(cls, view: View) -> Self:
        """Read the entries that the page's reader knows, narrowed by its search or to one subject."""
        reader, words, subject, most = view.reader, view.words, view.subject, view.listed
        every = view.chat.state.history(reader)
        row = partial(_row, Succession(every), with_believers=reader is None)
        found = _matching(every, words, subject)
        flagged = [each for each in found if each.needs_review]
        past = [each for each in found if each.status == "replaced" and not each.needs_review]
        holding = [each for each in found if each.status != "replaced" and not each.needs_review]
        groups = by_subject(holding, [member.name for member in view.basics.members])
        each_gets = len(holding) if len(holding) <= 2 * most else max(_FEWEST_EACH, 2 * most // len(groups))
        return cls(
            words,
            subject,
            view.basics.characters.get(reader or ""),
            _Listing([row(each) for each in flagged[::-1][:most]], len(flagged)),
            [_group(name, own, each_gets, row) for name, own in list(groups.items())[:most]],
            len(groups),
            _Listing([row(each) for each in past[::-1][:most]], len(past)),
            None if found else _why_empty(view),
        )

    def draw(self, view: View) -> None:
        """Draw the search box, what needs review, a card for each subject, and what is no longer true."""
        with box("entry-head"):
            if self.subject is not None:
                button("Back to all entries", partial(view.open, "state"), "arrow_back", "icon back")
            forms.search_box("Search what is true", self.words, lambda words: view.change(words=words))
            subjects = [group.subject for group in self.groups]
            button("Add an entry", partial(state_editing.add, view, subjects), "add", "icon")
        if self.why_empty:
            _draw_empty(view, self.why_empty)
        elif self.reader:
            hint(f"What {self.reader} believes.")
        with box("entries"):
            if self.to_review.rows:
                with box("entry subject", "section", aria_label="Needs review"):
                    heading("Needs review").classes("caution")
                    hint("You edited these, and their messages, or who knows those, have changed since.")
                    _draw_listing(view, self.to_review)
            for group in self.groups:
                self._draw_group(view, group)
            more_button(view, self.groups, self.subjects)
        if self.past.rows:
            with fold("No longer true", opened=not self.groups), box("entry subject"):
                _draw_listing(view, self.past)

    def _draw_group(self, view: View, group: _Group) -> None:
        name = group.subject or _NO_SUBJECT
        face = next((each for each in view.basics.faces.values() if each.name == group.subject), None)
        with box("entry subject", "section", aria_label=name, data_key=f"about {name}"):
            with box("entry-head"):
                if face:
                    face.draw("tiny")
                heading(name)
            for row in group.rows:
                _draw_row(view, row)
            if self.subject is not None:
                more_button(view, group.rows, group.total)
            elif group.total > len(group.rows):
                narrow = partial(view.change, subject=group.subject)
                button(f"See all {group.total:,}", narrow, style="quiet small centred")


def _matching(entries: Sequence[StateEntry], words: str, subject: str | None) -> list[StateEntry]:
    if subject is not None:
        entries = [each for each in entries if folded(each.about) == folded(subject)]
    if not (wanted := folded(words).split()):
        return list(entries)
    searched = ((each, folded(f"{each.about} {each.text} {each.quote}")) for each in entries)
    return [each for each, said in searched if all(word in said for word in wanted)]


def _row(succession: Succession, entry: StateEntry, *, with_believers: bool) -> _Row:
    def believers(old: StateEntry) -> list[str]:
        return succession.believers(old) if with_believers else []

    if entry.status == "replaced":
        return _Row(entry, [], 0, believers(entry))
    earlier = [(each, believers(each)) for each in succession.before(entry)]
    shown = sorted(earlier, key=lambda each: not each[1])[:_MOST_EARLIER]
    return _Row(entry, shown, len(earlier) - len(shown), [])


def _group(subject: str, own: Sequence[StateEntry], most: int, row: Callable[[StateEntry], _Row]) -> _Group:
    """The pinned come first, and then the newest."""
    ordered = sorted(own, key=lambda each: each.pinned)[::-1]
    return _Group(subject, [row(each) for each in ordered[:most]], len(own))


def _why_empty(view: View) -> str:
    if view.words or view.subject is not None:
        return "no match"
    if view.reader and view.chat.state.history():
        return "unknown"
    try:
        has_helper = bool(view.chat.upkeep.helper)
    except Error:  # its key is missing
        has_helper = False
    if not has_helper:
        return "no helper"
    if any(problem.kind == "gap" and problem.fixable for problem in view.outline.lasting_problems):
        return "unprepared"
    return "scene" if view.basics.has_scenes else "summary"


def _draw_empty(view: View, why: str) -> None:
    empty("fact_check", _WHY_EMPTY[why])
    if why == "unprepared":
        button("Prepare", work.prepare(view), style="primary centred")
    elif why == "no helper" and view.basics.has_model:
        button("Choose one in settings", partial(view.open, "settings"), style="centred")
    elif why == "no helper":
        link("Connect a model", "/models", "button centred")


def _draw_listing(view: View, listing: _Listing) -> None:
    for row in listing.rows:
        _draw_row(view, row)
    more_button(view, listing.rows, listing.total)


def _draw_row(view: View, row: _Row) -> None:
    entry = row.entry
    with box("belief", "article", data_key=entry.id, aria_label=entry.text):
        line(entry.text, "sentence")
        button("More", partial(state_editing.menu, view, entry), "more_horiz", "icon")
        with box("source"):
            _draw_source(view, entry)
            if entry.quote:
                text(clipped(entry.quote, 160), "", "q", dir="auto")
        with box("marks"):
            _draw_marks(view, entry)
            if row.believers:
                tag(f"{_still_believe(row.believers)} it", "caution")
        for old, believers in row.earlier:
            with box("earlier"):
                text(
                    f"{_still_believe(believers)}:" if believers else "Before:",
                    "caution" if believers else "",
                )
                text(old.text, dir="auto")
                _draw_source(view, old)
        if row.more_earlier:
            text(f"And {row.more_earlier:,} more, under “No longer true”.", "earlier")


def _still_believe(names: Sequence[str]) -> str:
    return f"{listed(names)} still {'believes' if len(names) == 1 else 'believe'}"


def _draw_source(view: View, entry: StateEntry) -> None:
    if not entry.sources:
        text("Added by you")
    elif entry.chat != view.chat.id:
        text("From an earlier story")
    else:
        for number in entry.sources:
            shown = view.numbering.shown(number)
            button(f"#{shown}", partial(view.go_to, number), style="link", title=f"Go to message {shown}")


def _draw_marks(view: View, entry: StateEntry) -> None:
    if set(entry.known_to) != set(view.basics.characters.values()):
        who = f"Only {listed(entry.known_to)}" if entry.known_to else "No character knows this"
        tag(who, "secret", "lock")
    if entry.pinned:
        tag("Pinned", icon="push_pin")
    if entry.by_hand and entry.sources:
        tag("Edited")
    if entry.status == "awaiting approval":
        tag("Awaits its summary's approval", "caution")
    if entry.needs_review:
        button("Review", partial(state_editing.edit, view, entry), "rate_review", "small")
