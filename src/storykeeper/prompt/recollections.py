"""The lines in which characters remember a recalled scene in their own words."""

from collections.abc import Sequence

from storykeeper.prompt.telling import Teller
from storykeeper.story.ranges import Range
from storykeeper.summaries.recollections import Recollections


def lines(teller: Teller, scenes: Sequence[tuple[int, Range]]) -> list[dict[str, str]]:
    """For each scene, in the chat at some place in the story, the line of each character who is voiced."""
    if not teller.voice.chat.has_recollections:
        return [{} for _ in scenes]
    states = {place: Recollections(teller.library, place) for place, _ in scenes}
    return [
        {
            member.id: teller.in_own_words(member, states[place].text(scene, member.id))
            for member in teller.voice.members
            if states[place].state(scene, member.id) == "ready"
        }
        for place, scene in scenes
    ]
