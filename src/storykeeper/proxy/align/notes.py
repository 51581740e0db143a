"""Telling the notes that a front end injects among the turns from the story.

New turns push the story deeper into a request. A note, kept at a set depth, stays where it was. So a turn that
floats is a note after all, and a system message that sinks is narration.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from storykeeper.proxy.align.matching import Stored
from storykeeper.proxy.read.turns import Turn, opening_key, paragraphs
from storykeeper.story.link import Link
from storykeeper.story.messages import Role, wording_key

Depth = tuple[int, int]  # the replies after something, and all the turns after it

_SHORTEST_NOTE = 20  # characters, if it is only part of a message
_LONGEST_HEADING, _HEADING_WORDS = 40, 3
_DIGITS = re.compile(r"\d+")
_RECENT = 40  # messages among which notes are looked for
_NOTES_KEPT, _SIGHTINGS_KEPT = 500, 100
_FIRST_WORDS = 4
_SUNK = 2  # turns; narration that passes a note can move it by one


@dataclass(frozen=True, slots=True)
class Sighting:
    """A text among the turns that is not taken for story."""

    key: int
    follows: Turn
    depth: int  # the number of turns after it

    @property
    def place_key(self) -> int:
        """A regex may change the turn before it as that sinks, so only its first words count."""
        first_words = self.follows.text.split(None, _FIRST_WORDS)[:_FIRST_WORDS]
        return wording_key(" ".join([str(self.key), *first_words]))


def sort_out(
    pieces: Sequence[Turn], stored: Sequence[Stored], link: Link, *, marked: bool
) -> tuple[list[Turn], Link]:
    """Return the story's turns, and the link with what they show of the front end's notes.

    `marked` says that the request marks where its history starts.
    """
    notes, first_seen = dict.fromkeys(link.notes), dict(link.sightings)
    known = {key for message in stored for key in message.keys}
    narration = {key for message in stored if message.role == "narration" for key in message.keys}
    turns, sightings = _story_turns(pieces, notes, narration)
    # A preset's system prompts may stand between its own turns and the history, and they sink too.
    prompts = [each for each in stored if each.opens and not marked][:-1]
    pinned = {key for each in prompts for key in each.keys} | {key for key, _ in link.pinned}
    story = _sunk([each for each in sightings if each.follows.key not in pinned], first_seen)
    floating = _floating(stored, link, turns) if any(turn.key not in known for turn in turns) else set()
    if story or floating:
        notes = dict.fromkeys(key for key in (*notes, *floating) if key not in story)
        turns, sightings = _story_turns(pieces, notes, narration | story)
    depths = {
        each.place_key: min(each.depth, first_seen.pop(each.place_key, each.depth)) for each in sightings
    }
    kept = [*first_seen.items(), *depths.items()][-_SIGHTINGS_KEPT:]
    return turns, replace(link, notes=tuple(notes)[-_NOTES_KEPT:], sightings=tuple(kept))


def without_notes(stored: Sequence[Stored], link: Link) -> list[Stored]:
    """Take the front end's notes out of the stored messages. One that holds nothing else is no longer expected."""
    notes = set(link.notes)

    def cleaned(message: Stored) -> Stored:
        own = paragraphs(message.text)
        rest = [each for each in own if not _noted(each, notes)]
        return message if rest == own else replace(message, text="\n\n".join(rest), expected=bool(rest))

    return [cleaned(each) if each.is_present else each for each in stored]


def _heading_key(paragraph: str) -> int:
    """What a note that changes from turn to turn keeps: its heading, or else its first words, without digits."""
    start = _DIGITS.sub("", paragraph[:_LONGEST_HEADING])
    heading, colon, _ = start.partition(":")
    return wording_key(f"heading {heading if colon else ' '.join(start.split()[:_HEADING_WORDS])}")


def _noted(paragraph: str, notes: Collection[int]) -> int | None:
    """The key under which a paragraph is known as a note, if it is."""
    return next((key for key in (wording_key(paragraph), _heading_key(paragraph)) if key in notes), None)


def _story_turns(
    pieces: Sequence[Turn], notes: Collection[int], narration: Collection[int]
) -> tuple[list[Turn], list[Sighting]]:
    """Return the story's turns, and what was left out. The sets hold the keys of paragraphs and of messages."""
    turns, left_out = list[Turn](), list[tuple[int, int]]()
    for piece in pieces:
        if piece.role == "narration" and piece.key not in narration:
            left_out.append((piece.key, len(turns)))
            continue
        keys = [(each, _noted(each, notes)) for each in paragraphs(piece.text)] if notes else []
        if not (noted := [key for _, key in keys if key]):
            turns.append(piece)
            continue
        if text := "\n\n".join(each for each, key in keys if not key).strip():
            turns.append(replace(piece, text=text, key=wording_key(text)))
        left_out += [(key, len(turns)) for key in noted]
    # What stands before every turn may be a note whose depth is more than the history's length.
    return turns, [Sighting(key, turns[at - 1], len(turns) - at) for key, at in left_out if at]


def _sunk(sightings: Sequence[Sighting], first_seen: Mapping[int, int]) -> set[int]:
    """The keys of the texts that stand after the same turn as before, and deeper."""
    return {
        each.key for each in sightings if each.depth >= first_seen.get(each.place_key, each.depth) + _SUNK
    }


def _floating(stored: Sequence[Stored], link: Link, resent: Sequence[Turn]) -> set[int]:
    """The keys of the paragraphs that were stored as story, and have stayed at their depth.

    A message that has sunk before, or a reply that we relayed, is no note: it was the player who moved it.
    The first message may be one that was deeper than the history was long.
    """
    recent = [each for each in stored if each.is_present][-_RECENT:]
    unproven = {*link.unproven, *(each.number for each in stored[:1] if each.opens)}
    before = [(message.role, message.text) for message in recent]
    now = [(turn.role, turn.text) for turn in resent[-2 * len(recent) :]]
    stayed = _stayed(_depths(before, wording_key), _depths(now, wording_key))
    # A note that changes is known by its heading, once its last wording has gone.
    sent = {wording_key(each) for _, text in now for each in paragraphs(text)}
    changing = _stayed(_depths(before, _heading_key, or_last=True), _depths(now, _heading_key))
    # What heads the user's newest turn may be a preset's wrapper, with their own words under it.
    typed = list(takewhile(lambda turn: turn.by_user, reversed(resent)))
    changing -= {_heading_key(turn.text) for turn in typed if len(typed) == 1}
    notes, relayed = set[int](), dict(link.replies)
    for message in (each for each in recent if each.number in unproven):
        own = paragraphs(message.text)
        keys = [wording_key(each) if wording_key(each) in sent else _heading_key(each) for each in own]
        floats = [key in stayed or key in changing for key in keys]
        # A note may be joined on to a reply, but then the reply's start does not stay with it.
        if not (opening_key(message.text) in relayed and floats[0]):
            notes |= {
                key
                for key, text, is_floating in zip(keys, own, floats, strict=True)
                if is_floating and (len(own) == 1 or len(text) >= _SHORTEST_NOTE)
            }
    return notes


def _stayed(before: Mapping[int, Depth], now: Mapping[int, Depth]) -> set[int]:
    """The keys that have kept their depth, although something before them has sunk."""
    stayed, story_has_sunk = set[int](), False
    for key, (replies, turns) in before.items():
        if key in now:
            if story_has_sunk and (now[key][0] == replies or now[key][1] == turns):
                stayed.add(key)
            story_has_sunk |= now[key][0] > replies and now[key][1] > turns
    return stayed


def _depths(
    said: Sequence[tuple[Role, str]], key_of: Callable[[str], int], *, or_last: bool = False
) -> dict[int, Depth]:
    """The depth of each paragraph whose key occurs once, in order. With `or_last`, of the last with each key."""
    replies, found = sum(role == "character" for role, _ in said), dict[int, Depth]()
    repeated = set[int]()
    for turns_before, (role, text) in enumerate(said, 1):
        replies -= role == "character"
        for key in map(key_of, paragraphs(text)):
            if found.pop(key, None) and not or_last:
                repeated.add(key)
            found[key] = replies, len(said) - turns_before
    return {key: depth for key, depth in found.items() if key not in repeated}
