"""A request's history as turns, each with its speaker and without what the front end added to it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from storykeeper.proxy.markup import without_our_sections
from storykeeper.proxy.reading import Reading, Said
from storykeeper.story.messages import Message, without_thinking, wording_key

_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_LABEL = re.compile(r"([^:\n]{1,200}):(?: |\Z)")
_OPENING = 60  # characters by which a reply is known again. Front ends often trim its end
_SHORTEST_NOTE = 20
_MOST_JOINED = 60  # paragraphs in which to look for messages that were joined


@dataclass(frozen=True, slots=True)
class Turn:
    by_user: bool
    text: str
    key: int
    speaker: str = ""  # if the request says
    place: int = 0  # of its message in the request
    raw: str = ""  # its part of that message


def paragraphs(text: str) -> list[str]:
    return [each for each in _BLANK_LINE.split(text) if each.strip()]


def opening_key(text: str) -> int | None:
    """Nothing for a reply so short that another chat could have had it too."""
    opening = " ".join(without_thinking(text)[0][: 50 * _OPENING].split())[:_OPENING]
    return wording_key(opening) if len(opening) >= _SHORTEST_NOTE else None


def possible_keys(reading: Reading, most: int) -> list[int]:
    """Keys that stored messages might have, newest first, before it is known whose names the labels are."""
    keys: dict[int, None] = {}
    for said in reversed(reading.said):
        pieces = paragraphs(said.text)[::-1] if reading.joined else []
        for text in (said.text, *pieces[: most if reading.collapsed else _MOST_JOINED]):
            label = _LABEL.match(text)
            keys |= dict.fromkeys(map(wording_key, (text, text[label.end() :] if label else text)))
        if len(keys) >= most:
            break
    return list(keys)


def turns(
    reading: Reading, names: Collection[str], known: Collection[int], notes: Collection[int]
) -> list[Turn]:
    """`known` are the keys of the stored messages, and `notes` those of paragraphs that are not story."""
    by_field = Counter(map(_as_field, names))
    fields = {_as_field(name): name for name in names if by_field[_as_field(name)] == 1}
    labels = fields | {name: name for name in names}
    found = []
    for said in reading.said:
        for raw in _apart(said, labels, known) if reading.joined else [said.text]:
            label, text = _unlabelled(raw, labels, known)
            text = without_our_sections(text if said.by_user else without_thinking(text)[0])
            if notes and not all(wording_key(each) not in notes for each in paragraphs(text)):
                text = "\n\n".join(each for each in paragraphs(text) if wording_key(each) not in notes)
            if text := text.strip():
                named = labels.get(label or said.name) or said.name.replace("_", " ").strip()[:200]
                found.append(Turn(said.by_user, text, wording_key(text), named, said.place, raw))
    return found


def _as_field(name: str) -> str:
    """A name as SillyTavern puts it in the `name` field."""
    return re.sub(r"[^a-zA-Z0-9_]", "_", name)[:64]


def _unlabelled(text: str, names: Collection[str], known: Collection[int]) -> tuple[str, str]:
    label = _LABEL.match(text)
    if not label or label[1] not in names or wording_key(text) in known:
        return "", text
    return label[1], text[label.end() :]


def _apart(said: Said, names: Collection[str], known: Collection[int]) -> Iterator[str]:
    """A message cut where a stored one, or a speaker's label, begins."""
    pieces = paragraphs(said.text)

    def is_known(first: int, end: int) -> bool:
        return wording_key(_unlabelled("\n\n".join(pieces[first:end]), names, known)[1]) in known

    starts, at = [], 0
    while at < len(pieces):
        ends = range(len(pieces), at, -1) if len(pieces) <= _MOST_JOINED else [len(pieces)] * (at == 0)
        end = next((end for end in ends if is_known(at, end)), None)
        if end or not at or _unlabelled(pieces[at], names, ())[0]:
            starts.append(at)
        at = end or at + 1
    if len(starts) == 1:
        yield said.text
    else:
        yield from ("\n\n".join(pieces[first:end]) for first, end in pairwise([*starts, len(pieces)]))


def floating(recent: Sequence[Message], resent: Sequence[Turn]) -> set[int]:
    """The keys of paragraphs that were stored as story but are the front end's notes.

    New replies push the story deeper into a request. A note, kept at a set depth, stays where it was.
    """
    before = _depths([(message.role == "user", message.text) for message in recent])
    now = _depths([(turn.by_user, turn.text) for turn in resent[-2 * len(recent) :]])
    notes, sunk = set(), False
    for key, (depth, length) in before.items():
        if key in now:
            sunk |= now[key][0] > depth
            if sunk and now[key][0] == depth and length >= _SHORTEST_NOTE:
                notes.add(key)
    return notes


def _depths(said: Sequence[tuple[bool, str]]) -> dict[int, tuple[int, int]]:
    """For each paragraph that occurs once, in order: how many replies follow it, and its length."""
    depth, found = sum(not by_user for by_user, _ in said), []
    for by_user, text in said:
        depth -= not by_user
        found += [(wording_key(each), (depth, len(each))) for each in paragraphs(text)]
    counts = Counter(key for key, _ in found)
    return {key: each for key, each in found if counts[key] == 1}
