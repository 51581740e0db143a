"""Which of the messages that a front end had is each of those that it has now.

SillyTavern's messages have no ids. Their times serve, but old chats repeat those, and a swipe takes a new one.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from storykeeper.story.mirror import Line

BY_WORDING = "\0"  # the id of a message that came by another door. Its hash is the key of its wording


def pair(
    old: Sequence[Line],
    gone: Sequence[Line],
    new: Sequence[Line],
    keys: Mapping[int, int],
    is_secret: Callable[[Line], bool],
    is_same_chat: bool,
) -> dict[int, int]:
    """For each new line that is not new to the story, return its place among `old` followed by `gone`.

    `keys` has the wording keys of the new lines whose text was sent. Each step pairs what the surer ones left.
    Unless it `is_same_chat`, the old lines that are missing may be a parent's later story, and not deletions.
    """
    known = [*old, *gone]
    pairs = dict(_identical(known, new))
    if len(pairs) < len(new):
        pairs |= dict(_by_id(known, new, pairs))
        pairs |= dict(_by_wording(old, keys, pairs))
        _pair_by_place(old, new, pairs, is_secret, len(old) if is_same_chat else 1)
    return pairs


def shared_start(old: Sequence[Line], new: Sequence[Line]) -> int:
    """Return how many leading lines are the same in both."""
    differing = (at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))


def in_order(first: Sequence[int], second: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the places at which two sequences hold the same, as far as they keep to one order."""
    for start, other_start, size in SequenceMatcher(None, first, second).get_matching_blocks():
        yield from ((start + step, other_start + step) for step in range(size))


def _identical(known: Sequence[Line], new: Sequence[Line]) -> Iterator[tuple[int, int]]:
    start = shared_start(known, new)
    yield from ((place, place) for place in range(start))
    places = defaultdict[tuple[str, str], deque[int]](deque)
    for at, line in enumerate(known[start:], start):
        places[line.id, line.hash].append(at)
    for place, line in enumerate(new[start:], start):
        if same := places.get((line.id, line.hash)):
            yield place, same.popleft()


def _by_id(known: Sequence[Line], new: Sequence[Line], pairs: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """An edit keeps its id, which settles it if no other message has that id."""
    had, has = Counter(line.id for line in known), Counter(line.id for line in new)
    places = {line.id: at for at, line in enumerate(known)}
    for place, line in enumerate(new):
        if place not in pairs and had[line.id] == has[line.id] == 1:
            yield place, places[line.id]


def _by_wording(
    old: Sequence[Line], keys: Mapping[int, int], pairs: Mapping[int, int]
) -> Iterator[tuple[int, int]]:
    theirs = [at for at, line in enumerate(old) if line.id == BY_WORDING]
    ours = [place for place in keys if place not in pairs]
    found = in_order([keys[place] for place in ours], [int(old[at].hash) for at in theirs])
    return ((ours[one], theirs[other]) for one, other in found)


def _pair_by_place(
    old: Sequence[Line],
    new: Sequence[Line],
    pairs: dict[int, int],
    is_secret: Callable[[Line], bool],
    reach: int,
) -> None:
    """A reply that stands where its speaker's last did is a swipe, and so keeps that one's audience.

    Messages before it may have been deleted meanwhile. If it could be a swipe of several, it is of a secret one.
    """
    taken = set(pairs.values())
    for place, line in enumerate(new):
        if place in pairs or (place and place - 1 not in pairs):
            continue
        start = pairs[place - 1] + 1 if place else 0
        gap = takewhile(lambda at: at not in taken, range(start, min(start + reach, len(old))))
        fitting = (
            at
            for at in gap
            if (line.replier and line.replier == old[at].replier) or (at == start and line.id == old[at].id)
        )
        if (found := next(fitting, None)) is None:
            continue
        if place == len(new) - 1 and line.id != old[found].id:
            found = next((at for at in (found, *fitting) if is_secret(old[at])), found)
        pairs[place] = found
        taken.add(found)
