"""What went into a reply, or would go into the next: memories, budget, the request, and why not."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from storykeeper import Explanation, Message, NotFound, Report, StateEntry
from storykeeper.story.ranges import merged
from storykeeper.story.rarity import rarity
from storykeeper.story.story_text import story_text
from storykeeper.story.words import terms, word_terms, words
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, button, doing
from storykeeper.web.kit.dialogs import Dialog, dialog
from storykeeper.web.kit.elements import Region, box, fold, heading, hint, line, quotation, section, tag, text
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.kit.prose import prose, rendered
from storykeeper.web.kit.words import clipped, counted, dotted, listed, span
from storykeeper.web.play.pictures import budget_bar
from storykeeper.web.play.view import View

_WHY_NOTHING = {
    "recall is off": "Nothing was recalled, because recall is switched off.",
    "nothing earlier": "Nothing needed recalling: the whole story is still sent word for word.",
    "no room": "Nothing was recalled, because memory had no room left.",
    "nothing relevant": "Nothing earlier had enough to do with what was just said.",
}
_MOST_QUOTED, _LOOKED_BACK, _MOST_SHARED = 60, 20, 3
_ENTRIES_AT_A_GLANCE, _MOST_ENTRIES = 6, 200


@dataclass(frozen=True, slots=True)
class _Inspection:
    report: Report
    quotes: list[tuple[Message, str]]
    facts: list[str]
    entries: list[StateEntry]
    request: str
    turn: Message | None  # what the user last said to this reader


def inspect_reply(view: View, number: int) -> Action:
    def read() -> _Inspection:
        report = view.chat.report(number)
        try:
            request = json.dumps(view.chat.request(number), indent=2, ensure_ascii=False)
        except NotFound as gone:
            request = str(gone)
        return _inspection(view, report, request, number)

    return doing(
        read, partial(_show, view, f"What message {view.numbering.shown(number)} remembered", number, None)
    )


def inspect_next(view: View, reader: str | None) -> Action:
    def read() -> _Inspection:
        prompt = view.chat.prompt(reader)
        request = "\n\n".join(f"── {each['role']} ──\n{each['content']}" for each in prompt.messages)
        return _inspection(view, prompt.report, request, None)

    def show(found: _Inspection) -> None:
        readers = found.report.readers
        _show(view, f"What {view.basics.names(readers)} would be told now", None, reader or readers[0], found)

    return doing(read, show)


def _inspection(view: View, report: Report, request: str, number: int | None) -> _Inspection:
    quotes = []
    for quote in report.recalled[:_MOST_QUOTED]:
        with suppress(NotFound):  # deleted since
            chat = view.chat if quote.chat == view.chat.id else view.keeper.chat(quote.chat)
            message = chat.message(quote.number)
            quotes.append((message, story_text(message)[quote.start : quote.end]))
    facts = [fact.text for fact in view.chat.facts.history() if fact.id in report.facts]
    sent = set(report.state)
    entries = [each for each in view.chat.state.history() if each.id in sent] if sent else []
    recent = reversed(view.chat.messages(before=number, limit=_LOOKED_BACK))
    heard = (
        m for m in recent if m.role == "user" and any(m.number in range(a, b + 1) for a, b in report.live)
    )
    return _Inspection(report, quotes, facts, entries, request, next(heard, None))


def _show(view: View, title: str, number: int | None, reader: str | None, found: _Inspection) -> None:
    report = found.report
    with dialog(title, "wide") as opened:
        with box("section", tabindex=-1, autofocus=True):
            budget_bar(report)
            hint(_usage(view, report))
            for fallback in report.fallbacks:
                line(relabelled(fallback), "caution")
        with section("Recalled"):
            _recalled(view, found, opened)
        if report.state:
            with section("What was true" if number else "What is true now"):
                _entries(view, found, opened)
        own = merged((each.first, each.last) for each in report.summarised if each.chat == view.chat.id)
        summaries = [clipped(dotted(*(view.numbering.span(*each) for each in own)))] if own else []
        for name, items in (("Facts", found.facts), ("Lore", report.lore), ("Told in summary", summaries)):
            if items:
                with section(name):
                    for item in items:
                        line(item)
        with section("Why was this forgotten?"):
            _ask_why(view, number, reader)
        with section("View as"), box("buttons"):
            for member_id, name in view.basics.characters.items():
                button(name, partial(_view_as, view, member_id, opened), "visibility", "small")
        with fold("The exact request"):
            text(found.request, "request", "pre", tabindex=0)


def _view_as(view: View, member_id: str, opened: Dialog) -> object:
    opened.close()
    view.reader = member_id
    return inspect_next(view, member_id)()


def _usage(view: View, report: Report) -> str:
    lines = [f"Sent word for word from message {view.numbering.shown_from(report.window_start)}."]
    if usage := report.usage:
        read = f"{counted(usage.input_tokens, 'token')} ({usage.cached_tokens:,} cached)"
        lines.append(f"{report.model} read {read} and wrote {usage.output_tokens:,}.")
    lines += [
        f"Memory work had made {counted(e.requests, 'request')} to {e.model}." for e in report.helper_usage
    ]
    if report.memory_reused:
        lines.append("It kept the memories chosen for an earlier version.")
    return " ".join(lines)


def _recalled(view: View, found: _Inspection, opened: Dialog) -> None:
    report, shown, asked = found.report, set[int](), found.turn.text if found.turn else ""
    if report.nothing_recalled:
        line(_WHY_NOTHING.get(report.nothing_recalled, report.nothing_recalled))
    else:
        is_judged = view.basics.settings.decision_model
        judged = ", and weighed by the decision model for a real reply" if is_judged else ""
        hint(f"Found by how their words and meaning match what had just been said{judged}.")
        if found.turn:
            quotation(clipped(found.turn.text.replace("*", "")))
    numbers = {(view.chat.id, scene.first): f"Scene {scene.number}" for scene in view.outline.scenes}
    for scene in report.scenes:
        with box("entry"):
            with box("entry-head"):
                spanning = view.numbering.span if scene.chat == view.chat.id else span
                heading(
                    dotted(numbers.get((scene.chat, scene.first), ""), spanning(scene.first, scene.last)), 4
                )
                if scene.no_excerpt:
                    tag(f"Recap only: {scene.no_excerpt}")
            if scene.recollections:
                hint(f"With how {view.basics.names(scene.recollections)} remembered it.")
            own = {
                place: quoted
                for place, quoted in enumerate(found.quotes)
                if quoted[0].chat == scene.chat and scene.first <= quoted[0].number <= scene.last
            }
            shown |= own.keys()
            quotations(view, sorted(own.values(), key=lambda quoted: quoted[0].number), opened, asked)
    if rest := [quoted for place, quoted in enumerate(found.quotes) if place not in shown]:
        with box("entry"):
            quotations(view, rest, opened, asked)
    if report.over_budget:
        unsent = (
            view.numbering.shown(q.number) if q.chat == view.chat.id else q.number for q in report.over_budget
        )
        hint(f"Found, but with no room: {', '.join(f'#{number}' for number in unsent)}.")


def _entries(view: View, found: _Inspection, opened: Dialog) -> None:
    """The state entries in a prompt, as they are worded now."""

    def draw(entries: Sequence[StateEntry]) -> None:
        for entry in entries:
            with box("sent-entry"):
                line(entry.text)
                if entry.sources and entry.chat == view.chat.id:
                    go_there = partial(_go_to, view, opened, entry.sources[0])
                    button(
                        f"#{view.numbering.shown(entry.sources[0])}",
                        go_there,
                        style="quiet small",
                        title="Go to it",
                    )

    newest = found.entries[::-1]
    with box():
        draw(newest[:_ENTRIES_AT_A_GLANCE])
        if rest := newest[_ENTRIES_AT_A_GLANCE:]:
            with fold(f"{len(rest):,} more"), box():
                draw(rest[:_MOST_ENTRIES])
                if len(rest) > _MOST_ENTRIES:
                    hint("The older ones are in the exact request, below.")
    if gone := len(set(found.report.state)) - len(newest):
        hint(f"It also had {counted(gone, 'entry', 'entries')} that the story no longer has.")


def _go_to(view: View, opened: Dialog | None, number: int) -> None:
    if opened:
        opened.close()
    view.go_to(number)


def quotations(
    view: View, quotes: Sequence[tuple[Message, str]], opened: Dialog | None = None, asked: str = ""
) -> None:
    for message, said in quotes:
        face = view.basics.faces.get(message.speaker_id)
        with box("quotation", style=face and face.style):
            text(message.speaker, "speaker", dir="auto")
            prose(rendered(clipped(said, 600)), "brief")
            if shared := _shared_words(asked, said):
                hint(f"Matches {listed(shared)}")
            if message.chat == view.chat.id:
                go_there = partial(_go_to, view, opened, message.number)
                button(
                    f"#{view.numbering.shown(message.number)}",
                    go_there,
                    style="quiet small",
                    title="Go to it",
                )
            else:
                tag("Earlier story")


def _shared_words(asked: str, quoted: str) -> list[str]:
    """The rarest words of a turn that a quotation has too."""
    theirs = set(terms(quoted))
    shared = {own: word for word in words(asked) if (own := word_terms(word)) and theirs.issuperset(own)}
    return [f"“{word}”" for word in sorted(shared.values(), key=rarity, reverse=True)[:_MOST_SHARED]]


def _ask_why(view: View, number: int | None, reader: str | None) -> None:
    def draw(explanation: Explanation) -> None:
        words = f"{explanation.text} {relabelled(explanation.remedy)}"
        is_here = not explanation.message or explanation.message.chat == view.chat.id
        line(view.numbering.reworded(words) if is_here else words)
        if explanation.message:
            quotation(clipped(explanation.message.text))

    async def ask(phrase: str) -> None:
        answer.show(await asyncio.to_thread(view.chat.why, phrase, number, reader=reader), draw)

    forms.search_box("A few words of what was forgotten", "", ask)
    answer = Region(box("section", role="status"))
