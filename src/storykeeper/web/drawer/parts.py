"""What several tabs have in common."""

import re
from collections.abc import Sequence
from functools import partial

from storykeeper import InvalidInput, Scene, Summary
from storykeeper.web.kit.actions import button
from storykeeper.web.kit.elements import box, tag, text
from storykeeper.web.kit.prose import prose, rendered
from storykeeper.web.kit.words import listed
from storykeeper.web.play.view import LISTED, View

CONDITIONS = 'To keep a part for one reader, write {{#if char == "Name"}}…{{/if}} around it.'
WAITING = ("awaiting approval", "needs review")

_PRIVATE_PART = re.compile(r"\{\{#if ([^{}]*)\}\}(.*?)\{\{/if\}\}", re.DOTALL)
_NAME = re.compile(r'"([^"]+)"')
_ANY_OF_THESE = re.compile(r'(?:char(?:acter)? == "[^"]+"(?: \|\| )?)+')


def source_link(view: View, first: int, last: int) -> None:
    if first:
        button(view.numbering.span(first, last), partial(view.go_to, first), style="link", title="Go there")
    else:
        text(view.numbering.span(first, last))


def more_button(view: View, shown: Sequence[object], total: int) -> None:
    if total > len(shown):
        more = partial(view.change, listed=view.listed + 2 * LISTED)
        button(f"Show more ({total - len(shown):,} left)", more, style="quiet centred")


def same_scene(view: View, shown: Scene) -> Scene:
    """Read a scene again before saving to it. Its number changes when an earlier one is split or joined."""
    for scene in view.chat.scenes.all():
        if (scene.first, scene.last) == (shown.first, shown.last):
            return scene
    raise InvalidInput("This scene has been cut differently since you opened it. Open it again.")


def state_tag(summary: Summary) -> None:
    if summary.state != "ready":
        words = "Out of date" if summary.state == "stale" else summary.state.capitalize()
        tag(words, "caution" if summary.state in WAITING else "")


def authorship(summary: Summary) -> str:
    return "by hand" if summary.by_hand else f"by {summary.model}" if summary.model else "quoted sentences"


def summary_text(words: str, reader: str | None = None) -> None:
    """A part for some readers is set apart under their names. Any subtler condition shows as it was typed."""
    start = 0
    for part in _PRIVATE_PART.finditer(words):
        if _ANY_OF_THESE.fullmatch(part[1].strip()) and "{{#if" not in part[2] and "{{else" not in part[2]:
            if shared := words[start : part.start()].strip():
                prose(rendered(shared), "brief")
            if reader in (None, *(names := _NAME.findall(part[1]))):
                with box("private-part"):
                    tag(f"Only {listed(names)}", "secret", "lock")
                    prose(rendered(part[2].strip()), "brief")
            start = part.end()
    if rest := words[start:].strip():
        prose(rendered(rest), "brief")
