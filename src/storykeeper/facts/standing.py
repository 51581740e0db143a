"""Which facts hold at a place in a story. It is worked out on every reading, so undo needs no repair."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from storykeeper.facts.attributes import rivals, same_value
from storykeeper.story.facts import Break, Fact, Scope, Status


@dataclass(frozen=True, slots=True)
class Place:
    ends: Mapping[str, int]  # the story's chats in order, each with the last message that counts
    breaks: Sequence[Break] = ()

    def contains(self, said: Fact | Break) -> bool:
        return said.number <= self.ends.get(said.chat or "", -1)

    def has_ended(self, fact: Fact) -> bool:
        """Whether a fact's scene or arc is over. An arc can run on into a sequel; a scene cannot."""
        if fact.scope.narrowness <= Scope.STORY.narrowness:
            return False
        chats = list(self.ends)
        if fact.scope == Scope.SCENE and fact.chat != chats[-1]:
            return True
        said = chats.index(fact.chat or ""), fact.number, fact.at
        ends = (end for end in self.breaks if self.contains(end) and end.scope == fact.scope)
        return any((chats.index(end.chat), end.number, end.at) > said for end in ends)


@dataclass(frozen=True, slots=True)
class Standing:
    history: Sequence[Fact] = ()  # oldest first, each with its status
    beaten: Mapping[str, Sequence[Fact]] = field(default_factory=dict)  # by the id of the fact that won
    conflicts: Sequence[Sequence[Fact]] = ()

    @property
    def current(self) -> list[Fact]:
        return [fact for fact in self.history if fact.status == "current"]

    def old_values(self, fact: Fact) -> list[str]:
        """What was said or stored before, and no longer holds, newest first."""
        losers = [each for each in reversed(self.beaten.get(fact.id, ())) if not each.forgets]
        values: list[str] = []
        for value in [fact.wrong, *(value for loser in losers for value in (loser.value, loser.wrong))]:
            if value and not any(same_value(value, other) for other in (fact.value, *values)):
                values.append(value)
        return values


def standing(facts: Iterable[Fact], place: Place) -> Standing:
    """A later fact replaces its rivals in its own scope. Among those that remain, the narrowest wins."""
    applying = [
        f for f in facts if f.state in ("saved", "undone") and (f.scope.crosses_stories or place.contains(f))
    ]
    applying.sort(key=lambda fact: (fact.at, fact.number))
    said_here = {fact.id for fact in applying if place.contains(fact)}
    # A branch holds a copy of a character's fact, so that the fact lasts while either holds its source.
    ordered = {fact.id: fact for fact in applying} | {
        fact.id: fact for fact in applying if place.contains(fact)
    }

    statuses: dict[str, Status] = {}
    beaten: dict[str, list[Fact]] = defaultdict(list)
    survivors: dict[object, list[Fact]] = defaultdict(list)
    for fact in ordered.values():
        if fact.state == "undone" or place.has_ended(fact):
            statuses[fact.id] = "undone" if fact.state == "undone" else "ended"
            continue
        for earlier in [e for e in survivors[fact.about] if _replaces(fact, e, fact.id in said_here)]:
            statuses[earlier.id] = "outdated"
            beaten[fact.id] += [*beaten[earlier.id], earlier]
            survivors[fact.about].remove(earlier)
        survivors[fact.about].append(fact)

    conflicts = []
    for group in survivors.values():
        statuses |= {fact.id: "forgetting" for fact in group if fact.forgets}
        asserted = [fact for fact in group if not fact.forgets]
        for fact in reversed(asserted):
            if fact.id in statuses:
                continue
            opposed = [
                other
                for other in asserted
                if other is not fact and (rivals(fact, other) or rivals(other, fact))
            ]
            if any(other.scope.narrowness > fact.scope.narrowness for other in opposed):
                statuses[fact.id] = "overridden"
            elif tied := [other for other in opposed if other.scope == fact.scope]:
                conflicts.append([*tied, fact])
                statuses |= dict.fromkeys((each.id for each in conflicts[-1]), "unresolved")
            else:
                beaten[fact.id][:0] = opposed
    history = [replace(fact, status=statuses.get(fact.id, "current")) for fact in ordered.values()]
    return Standing(history, beaten, conflicts)


def _replaces(later: Fact, earlier: Fact, said_here: bool) -> bool:
    if not rivals(later, earlier):
        return False
    if later.scope == earlier.scope:
        return later.batch in ("", earlier.batch) or same_value(later.value, earlier.value)
    # "From now on" also retires what this story said, but not what any other story says.
    return later.scope.crosses_stories and said_here and earlier.scope in (Scope.STORY, Scope.ARC)
