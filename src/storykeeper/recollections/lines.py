"""The lines in which characters remember a recalled scene in their own words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from storykeeper.recollections.status import Recollections
from storykeeper.story.ranges import Range

if TYPE_CHECKING:
    from storykeeper.prompt.rendering import SummaryRenderer


def recollection_lines(
    renderer: SummaryRenderer, scenes: Sequence[tuple[int, Range]]
) -> list[dict[str, str]]:
    """For each scene, in the chat at some place in the story, the line of each character who is voiced."""
    if not renderer.voice.chat.has_recollections:
        return [{} for _ in scenes]
    states = {place: Recollections(renderer.catalog, place) for place, _ in scenes}
    return [
        {
            member.id: renderer.in_own_words(member, states[place].text(scene, member.id))
            for member in renderer.voice.members
            if states[place].state(scene, member.id) == "ready"
        }
        for place, scene in scenes
    ]
