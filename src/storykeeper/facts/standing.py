"""Which facts hold at a place in a story. What replaces what is stored; this applies only scope and time to it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from storykeeper.story.facts import WAITING, Break, Fact, FactKind, FactStatus, Scope
from storykeeper.story.text import fold


@dataclass(frozen=True)
class Place:
    """A point in a story, with the ends of scenes and arcs that lie before it."""

    # The story's chats in order, each with the last message that counts.
    ends: Mapping[str, int] = field(hash=False)
    breaks: tuple[Break, ...] = ()

    def contains(self, said: Fact | Break) -> bool:
        return said.number <= self.ends.get(said.chat or "", -1)

    def has_ended(self, fact: Fact) -> bool:
        """Whether a fact's scene or arc is over. An arc can run on into a sequel; a scene cannot."""
        if fact.scope == Scope.SCENE and self._order[fact.chat] < len(self.ends) - 1:
            return True
        if (end := self._last_breaks.get(fact.scope)) is None:
            return False
        if end.chat != fact.chat:
            return self._order[end.chat] > self._order[fact.chat]
        # A fact that no message states was entered after its number, perhaps after the break there too.
        return end.number >= fact.number and (bool(fact.wording) or end.at > fact.at)

    @cached_property
    def _order(self) -> dict[str | None, int]:
        return {chat_id: position for position, chat_id in enumerate(self.ends)}

    @cached_property
    def _last_breaks(self) -> dict[Scope, Break]:
        passed = sorted(
            filter(self.contains, self.breaks), key=lambda end: (self._order[end.chat], end.number)
        )
        return {end.scope: end for end in passed}


@dataclass(frozen=True, eq=False)
class Standing:
    """The facts that one reader knows at one place in a story, and which of them hold."""

    history: Sequence[Fact] = ()  # oldest first, each with its status
    beaten: Mapping[str, Sequence[Fact]] = field(default_factory=dict)  # what a fact itself put out of force
    conflicts: Sequence[Sequence[Fact]] = ()

    @cached_property
    def current(self) -> list[Fact]:
        return [fact for fact in self.history if fact.status == "current"]

    def replaced_by(self, fact: Fact) -> Iterator[Fact]:
        """The facts that this one beat, and those that they had beaten."""
        waiting, seen = [fact], {fact.id}
        while waiting:
            losers = [loser for loser in self.beaten.get(waiting.pop().id, ()) if loser.id not in seen]
            seen.update(loser.id for loser in losers)
            waiting += losers
            yield from losers

    def still_gives(self, fact: Fact, value: str) -> bool:
        """Whether some fact in force gives this value to the same attribute as `fact`."""
        return (fact.about, fact.attribute, fold(value)) in self._wordings

    @cached_property
    def _wordings(self) -> set[Hashable]:
        return set(map(_wording_of, self.current))

    def has_changed(self, fact: Fact) -> bool:
        """Whether an older value may have been true in its time, unlike one that was only a mistake."""
        passing = fact.scope in (Scope.ARC, Scope.SCENE)
        return passing or fact.change or any(each.change for each in self.replaced_by(fact))

    @cached_property
    def withdrawn_wordings(self) -> list[str]:
        """The user's remarks whose facts they undid or forgot, or whose wishes gave way to later ones."""
        forgotten = {old.id for fact in self.history if fact.forgets for old in self.beaten.get(fact.id, ())}

        def is_withdrawn(fact: Fact) -> bool:
            gave_way = fact.kind == FactKind.PREFERENCE and fact.status == "outdated"
            undone = fact.status == "undone" and fact.read_by != "revised"
            return fact.read_by != "picked" and (undone or gave_way or fact.id in forgotten)

        kept = "\n".join(fact.wording for fact in self.history if not is_withdrawn(fact))
        return sorted({f.wording for f in filter(is_withdrawn, self.history) if f.wording not in kept})


@lru_cache(maxsize=32)  # facts seldom change from one turn to the next
def standing(facts: tuple[Fact, ...], place: Place) -> Standing:
    """Work out which facts hold. In one scope the later one wins, and between scopes the narrower."""
    applying = (f for f in facts if f.state not in WAITING and (f.scope.crosses_stories or place.contains(f)))
    ordered = sorted(applying, key=lambda fact: (fact.at, fact.number))
    statuses: dict[str, FactStatus] = {}
    beaten: dict[str, list[Fact]] = defaultdict(list)
    survivors = _Rivals()

    for fact in ordered:
        if fact.state == "undone" or place.has_ended(fact):
            statuses[fact.id] = "undone" if fact.state == "undone" else "ended"
            continue
        for earlier in survivors.of(fact):
            if _outdates(fact, earlier, place):
                statuses[earlier.id] = "outdated"
                beaten[fact.id].append(earlier)
                survivors.remove(earlier)
        if fact.forgets:
            statuses[fact.id] = "forgetting"
        else:
            survivors.add(fact)

    opposed = [(f, other) for f in ordered if f.id not in statuses for other in survivors.of(f)]
    for fact, other in opposed:
        if fact.scope.narrowness > other.scope.narrowness and _excludes(fact, other):
            statuses[other.id] = "overridden"
            beaten[fact.id].insert(0, other)

    conflicts = _conflicts(pair for pair in opposed if not any(each.id in statuses for each in pair))
    statuses.update((fact.id, "unresolved") for tied in conflicts for fact in tied)
    history = [replace(f, status=statuses[f.id]) if f.id in statuses else f for f in ordered]
    return Standing(history, dict(beaten), conflicts)


def displaces(fact: Fact, other: Fact) -> bool:
    """Whether a fact settles all that another does. "Black" does so for "red" hair, but not for "long red"."""
    alike = (fact.about, fact.attribute) == (other.about, other.attribute)
    return alike and bool(other.settles) and set(other.settles) <= set(fact.settles)


def _repeats(fact: Fact, other: Fact) -> bool:
    return _wording_of(fact) == _wording_of(other)


def _excludes(fact: Fact, other: Fact) -> bool:
    are_linked = other.key in fact.replaces or fact.key in other.replaces
    return are_linked or displaces(fact, other) or _repeats(fact, other)


def _outdates(later: Fact, earlier: Fact, place: Place) -> bool:
    repeats = _repeats(later, earlier)
    if not (repeats if later.forgets else _excludes(later, earlier)):
        return False
    if later.scope == earlier.scope:
        return repeats or later.follows(earlier)
    # "From now on" also retires what this story said, but not what any other story says.
    return later.scope.crosses_stories and place.contains(later) and earlier.scope in (Scope.STORY, Scope.ARC)


def _conflicts(opposed: Iterable[tuple[Fact, Fact]]) -> list[list[Fact]]:
    """Groups of incompatible facts in one scope, whose order nobody knows."""
    groups: dict[str, dict[str, Fact]] = {}
    for pair in opposed:
        earlier, later = sorted(pair, key=lambda fact: fact.at)
        if earlier.scope == later.scope and not later.follows(earlier):
            group = groups.get(earlier.id, {earlier.id: earlier}) | groups.get(later.id, {later.id: later})
            groups |= dict.fromkeys(group, group)
    distinct = {min(group): group for group in groups.values()}
    return [sorted(group.values(), key=lambda fact: fact.at) for group in distinct.values()]


def _wording_of(fact: Fact) -> Hashable:
    return fact.about, fact.attribute, fold(fact.value)


class _Rivals:
    """Facts by what they say, settle and replace, so that each is compared with only a few of the others."""

    def __init__(self) -> None:
        self._buckets: dict[Hashable, dict[str, Fact]] = defaultdict(dict)

    def add(self, fact: Fact) -> None:
        for key in _keys_of(fact, "is", "replaces"):
            self._buckets[key][fact.id] = fact

    def remove(self, fact: Fact) -> None:
        for key in _keys_of(fact, "is", "replaces"):
            self._buckets[key].pop(fact.id, None)

    def of(self, fact: Fact) -> list[Fact]:
        """The facts that may be unable to hold beside this one."""
        near: dict[str, Fact] = {}
        for key in _keys_of(fact, "replaces", "is"):
            near.update(self._buckets.get(key, ()))
        near.pop(fact.id, None)
        return list(near.values())


def _keys_of(fact: Fact, own: str, linked: str) -> Iterator[Hashable]:
    yield _wording_of(fact)
    yield own, fact.key
    for key in fact.replaces:
        yield linked, key
    for side in fact.settles:
        yield "settles", fact.about, fact.attribute, side
