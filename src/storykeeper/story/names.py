"""Whom a name stands for. Part of a name counts only if it fits one person."""

from collections import Counter
from collections.abc import Sequence

from storykeeper.story.cast import Member
from storykeeper.story.text import fold
from storykeeper.story.words import terms


def name_parts(name: str) -> list[str]:
    """The folded words of a name that can stand for it in a text: not the "the" of "The Warden"."""
    parts = list(dict.fromkeys(fold(name).split()))
    return [part for part in parts if terms(part)] or parts


def members_called(name: str, members: Sequence[Member]) -> list[Member]:
    """The members with this whole name or alias, or else those with all its words in their name."""
    wanted = fold(name).split()
    whole = [m for m in members if any(wanted == fold(own).split() for own in m.character.names)]
    return whole or [m for m in members if wanted and set(wanted) <= set(fold(m.name).split())]


def short_names(members: Sequence[Member]) -> dict[str, Member]:
    """Each part of a name that only one of these members has, with that member."""
    parts = [(part, member) for member in members for part in name_parts(member.name)]
    bearers = Counter(part for part, _ in parts)
    return {part: member for part, member in parts if bearers[part] == 1}
