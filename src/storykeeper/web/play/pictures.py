"""Two pictures: how a prompt's budget is spent, and who was in which scene."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from nicegui.events import GenericEventArguments

from storykeeper import Report, Scene
from storykeeper.web.kit.elements import box, hint, text
from storykeeper.web.play.view import View

_SHARES = {
    "chat_summary": "Summaries",
    "current_scene_summary": "Summaries",
    "recalled_scenes": "Recalled",
    "recalled_messages": "Recalled",
    "state": "What is true now",
    "facts": "Facts",
    "lore": "Lore",
    "history": "Recent messages",
    "newest_turn": "Recent messages",
    "front end": "Your front end",
}
_HUES = {
    "Set-up": 290,
    "Your front end": 290,
    "Summaries": 150,
    "What is true now": 195,
    "Recent messages": 240,
    "Lore": 345,
    "Recalled": 70,
    "Facts": 25,
}
_MOST_APART = 60  # scenes; beyond that, neighbours run together


def budget_bar(report: Report) -> None:
    shares = dict.fromkeys(_HUES, 0)
    for section, tokens in report.sections.items():
        shares[_SHARES.get(section, "Set-up")] += tokens
    used = {name: tokens for name, tokens in shares.items() if tokens}
    with box("budget", aria_hidden="true"):
        for name, tokens in used.items():
            box(style=f"--hue: {_HUES[name]}; flex-grow: {tokens}", title=name)
    with box("legend"):
        for name, tokens in used.items():
            text(f"{name} {tokens:,}", "swatch", style=f"--hue: {_HUES[name]}")
    hint(f"About {report.tokens:,} of {report.cap:,} tokens. Memory may use {report.memory_budget:,}.")


def timeline(view: View, newest: int, report: Report | None) -> None:
    """The only markup here is made of numbers."""
    scenes, basics = view.outline.scenes, view.basics
    open_from = scenes[-1].last + 1 if scenes else 1

    def bar(first: int, last: int, kind: str) -> str:
        left, width = 100 * (first - 1) / newest, 100 * (last - first + 1) / newest
        return f'<i class="{kind}" style="left: {left:.2f}%; width: {width:.2f}%"></i>'

    def clicked(event: GenericEventArguments) -> None:
        number = event.args * newest
        if scene := next((each for each in scenes if each.last >= number), None):
            view.open("scenes", scenes=[scene.number])
            view.activity.touch()

    def lane(name: str, bars: Iterable[str], words: str, style: str = "") -> None:
        text(name, "lane-name", dir="auto")
        track = box("lane", innerHTML="".join(bars), style=style, role="img", aria_label=words)
        track.on("click", clicked, js_handler="(event) => emit(storykeeper.fractionAcross(event))")

    with box("timeline"):
        for member_id, name in basics.characters.items():
            bars = [bar(first, last, "present") for first, last in _stretches(scenes, name)]
            if open_from <= newest:
                bars.append(bar(open_from, newest, "ongoing"))
            count = sum(name in scene.audience for scene in scenes)
            lane(
                name, bars, f"{name} remembers {count} of {len(scenes)} scenes", basics.faces[member_id].style
            )
        start = report.window_start if report else view.outline.window_start
        sent = [bar(min(start, newest), newest, "live")]
        if report:
            sent += [bar(s.first, s.last, "recalled") for s in report.scenes if s.chat == view.chat.id]
            sent += [bar(q.number, q.number, "quote") for q in report.recalled if q.chat == view.chat.id]
        lane("Prompt", sent, f"Sent word for word from message {start}")
    with box("legend"):
        text("Word for word", "swatch", style=f"--hue: {_HUES['Recent messages']}")
        text("Recalled", "swatch", style=f"--hue: {_HUES['Recalled']}")
        text("Scene still open", "swatch hollow")


def _stretches(scenes: list[Scene], name: str) -> Iterator[tuple[int, int]]:
    for is_present, run in groupby(scenes, lambda scene: name in scene.audience):
        own = list(run)
        if is_present and len(scenes) <= _MOST_APART:
            yield from ((scene.first, scene.last) for scene in own)
        elif is_present:
            yield own[0].first, own[-1].last
