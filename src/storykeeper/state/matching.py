"""Which entries are on the same matter as a text, or are the same as an earlier entry, by their words."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from storykeeper.state.catalog import PlacedEntry
from storykeeper.story.chats import ChatInfo
from storykeeper.story.state import Entry
from storykeeper.story.words import term_set

_MOST_RELATED = 5  # to one entry
_SAME, _SAME_FROM_ONE_MESSAGE = (
    0.55,
    0.35,
)  # the share of their terms that two wordings of one entry have in common


def terms_of(entry: Entry) -> frozenset[int]:
    """Return the terms of what an entry says."""
    return term_set(f"{entry.about} {entry.text}")


def cast_terms(chat: ChatInfo) -> frozenset[int]:
    """Return the terms of the cast's names, which nearly every entry has."""
    return term_set(" ".join(name for member in chat.members for name in member.character.names))


def bearing_on(wanted: Collection[int], among: Collection[PlacedEntry]) -> dict[PlacedEntry, float]:
    """Score the entries that have some of these terms. A term that few of them have counts most."""
    shared = {each: terms_of(each.entry).intersection(wanted) for each in among}
    holders = Counter(term for own in shared.values() for term in own)
    return {
        each: sum(math.log1p(len(among) / holders[term]) for term in own)
        / math.sqrt(len(terms_of(each.entry)))
        for each, own in shared.items()
        if own
    }


def related(new: Iterable[Entry], among: Collection[PlacedEntry], chat: ChatInfo) -> tuple[str, ...]:
    """Return the ids of the entries that some new ones might replace, or be replaced by."""
    found: dict[str, None] = {}
    for entry in new:
        own = terms_of(entry)
        # "Is single" and "is engaged" share only their subject, which is then all that there is to go by.
        scores = bearing_on(own - cast_terms(chat), among)
        for each, score in bearing_on(own & cast_terms(chat), among).items():
            scores[each] = scores.get(each, 0) + score / 2
        found |= dict.fromkeys(each.id for each in sorted(scores, key=lambda e: -scores[e])[:_MOST_RELATED])
    return tuple(found)


def with_old_ids(new: Sequence[Entry], old: Mapping[str, tuple[int, frozenset[int]]]) -> list[Entry]:
    """Give each entry that has been written again its old id. `old` has the message and the terms of each."""
    pairs = []
    for place, entry in enumerate(new):
        own = terms_of(entry)
        for old_id, (number, theirs) in old.items():
            likeness = len(own & theirs) / max(len(own | theirs), 1)
            if likeness >= (_SAME_FROM_ONE_MESSAGE if number in entry.cites else _SAME):
                pairs.append((likeness, place, old_id))
    ids: dict[int, str] = {}
    for _, place, old_id in sorted(pairs, reverse=True):
        if place not in ids and old_id not in ids.values():
            ids[place] = old_id
    return [replace(entry, id=ids.get(place, entry.id)) for place, entry in enumerate(new)]
