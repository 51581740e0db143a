"""Telling the notes that a front end injects among the turns from the story.

New turns push the story deeper into a request. A note, kept at a set depth, stays where it was. So a turn that
floats is a note after all, and a system message that sinks is narration.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from storykeeper.proxy.matching import Stored
from storykeeper.proxy.turns import Turn, paragraphs
from storykeeper.story.messages import Role, wording_key

_SHORTEST_NOTE = 20  # characters
_SUNK = 2  # turns; narration that passes a note can move it by one


@dataclass(frozen=True, slots=True)
class Sighting:
    """A text among the turns that is not taken for story."""

    key: int
    follows: int  # the key of the turn before it
    depth: int  # the number of turns after it

    @property
    def place_key(self) -> int:
        return self.key ^ (self.follows >> 1)


def without_notes(
    pieces: Sequence[Turn], notes: Collection[int], narration: Collection[int]
) -> tuple[list[Turn], list[Sighting]]:
    """Return the story's turns, and what was left out. The sets hold the keys of paragraphs and of messages."""
    turns, left_out = list[Turn](), list[tuple[int, int]]()
    for piece in pieces:
        if piece.role == "narration" and piece.key not in narration:
            left_out.append((piece.key, len(turns)))
            continue
        keys = {each: wording_key(each) for each in paragraphs(piece.text)} if notes else {}
        if not (noted := [key for key in keys.values() if key in notes]):
            turns.append(piece)
            continue
        if text := "\n\n".join(each for each in paragraphs(piece.text) if keys[each] not in notes).strip():
            turns.append(replace(piece, text=text, key=wording_key(text)))
        left_out += [(key, len(turns)) for key in noted]
    # What stands before every turn may be a note whose depth is more than the history's length.
    return turns, [Sighting(key, turns[at - 1].key, len(turns) - at) for key, at in left_out if at]


def sunk(sightings: Sequence[Sighting], first_seen: Mapping[int, int]) -> set[int]:
    """The keys of the texts that stand after the same turn as before, and deeper."""
    return {
        each.key for each in sightings if each.depth >= first_seen.get(each.place_key, each.depth) + _SUNK
    }


def floating(recent: Sequence[Stored], unproven: Collection[int], resent: Sequence[Turn]) -> set[int]:
    """The keys of the paragraphs that were stored as story, and have stayed at their depth.

    Only a message in `unproven` can be a note. Any other has sunk before, so it was the player who moved it.
    """
    suspects = {wording_key(p) for each in recent if each.number in unproven for p in paragraphs(each.text)}
    before = _depths([(message.role, message.text) for message in recent])
    now = _depths([(turn.role, turn.text) for turn in resent[-2 * len(recent) :]])
    notes, story_has_sunk = set(), False
    for key, (replies, turns, length) in before.items():
        if key in now:
            has_stayed = now[key][0] == replies or now[key][1] == turns
            if story_has_sunk and has_stayed and key in suspects and length >= _SHORTEST_NOTE:
                notes.add(key)
            story_has_sunk |= now[key][0] > replies and now[key][1] > turns
    return notes


def _depths(said: Sequence[tuple[Role, str]]) -> dict[int, tuple[int, int, int]]:
    """For each paragraph that occurs once, in order: the replies and the turns after it, and its length."""
    replies, found = sum(role == "character" for role, _ in said), []
    for turns_before, (role, text) in enumerate(said, 1):
        replies -= role == "character"
        found += [
            (wording_key(each), (replies, len(said) - turns_before, len(each))) for each in paragraphs(text)
        ]
    counts = Counter(key for key, _ in found)
    return {key: each for key, each in found if counts[key] == 1}
