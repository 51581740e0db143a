"""Arranging listed entries for reading: by subject, and with what each one replaced."""

from collections import defaultdict
from collections.abc import Sequence

from storykeeper.state.listing import StateEntry
from storykeeper.story.text import fold


def by_subject(entries: Sequence[StateEntry], cast: Sequence[str]) -> dict[str, list[StateEntry]]:
    """Group entries that are in story order: the cast, then other subjects from the latest, and last "" for none."""
    groups = defaultdict[str, list[StateEntry]](list)
    for each in entries:
        groups[fold(each.about)].append(each)
    order = [*map(fold, cast), *(fold(each.about) for each in reversed(entries) if each.about), ""]
    return {groups[key][0].about: groups[key] for key in dict.fromkeys(order) if key in groups}


class Succession:
    """Which of some listed entries replaced which."""

    def __init__(self, entries: Sequence[StateEntry]) -> None:
        self._entries = entries
        self._places = {each.id: place for place, each in enumerate(entries)}
        self._replaced = defaultdict[str, list[str]](list)
        for each in entries:
            for newer in each.replaced_by:
                self._replaced[newer].append(each.id)

    def before(self, entry: StateEntry) -> list[StateEntry]:
        """Return all that an entry replaced, directly or through others, the newest first."""
        found, waiting = set[str](), [entry.id]
        while waiting:
            earlier = set(self._replaced.get(waiting.pop(), ())) - found
            found |= earlier
            waiting += earlier
        return [self._entries[at] for at in sorted(map(self._places.__getitem__, found), reverse=True)]

    def believers(self, old: StateEntry) -> list[str]:
        """Return the names of those who know an entry and none that replaces it. This needs the user's own list."""
        told = {name for newer in old.replaced_by for name in self._entries[self._places[newer]].known_to}
        return [name for name in old.known_to if name not in told]
