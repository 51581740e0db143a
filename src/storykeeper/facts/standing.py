"""Which facts hold at a place in a story. It is worked out on every reading, so undo needs no repair."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice, product, takewhile
from operator import eq

from storykeeper.facts import claims, looks, vocabulary
from storykeeper.facts.attributes import thing_of
from storykeeper.facts.conflicts import are_incompatible, is_put_as_a_correction
from storykeeper.story.facts import NOTE, WAITING, Break, Fact, FactKind, FactStatus, Scope
from storykeeper.story.text import fold
from storykeeper.story.words import terms

_DETAILS_COMPARED = 12  # the newest of one thing. Older ones are found only by their words
_IMPLIES, _FRAME = object(), object()  # in place of an attribute, in the key of a bucket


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

    def old_values(self, fact: Fact) -> list[str]:
        """What was said or stored before a fact and no longer holds, newest first."""
        said = (value for each in self._with_those_replaced(fact) for value in _values_in(each) if value)
        distinct: dict[Hashable, str] = {}
        own = _claim(fact, fact.value)  # "not blue" and "blue" make the same one
        for value in said:
            claim = _claim(fact, value)
            if not (claims.same_value(value, fact.value) or claim == own or claim in self._claims):
                distinct.setdefault(_keywords(value), value)
        return list(distinct.values())

    def old_value(self, fact: Fact) -> str:
        """The one to name beside a fact. "Has no brother" has named its own."""
        kept = self.left_true(fact)
        untrue = (looks.without(old, kept) for old in self.old_values(fact))
        others = (old for old in untrue if old and not claims.same_value(old, fact.value))
        old = next((old for old in others if not claims.denies(fact.value, old)), "")
        # Beside "was found in the cellar", "library" says enough.
        alike = list(takewhile(bool, map(eq, old.split(), fact.value.split())))
        return " ".join(old.split()[len(alike) :]) if alike and fact.attribute == NOTE else old

    def left_true(self, fact: Fact) -> list[str]:
        """The words that still hold of the looks that it replaced."""
        if fact.attribute not in vocabulary.LOOKS or fact.id not in self.beaten:
            return []
        replaced = sorted(
            islice(self._with_those_replaced(fact), 1, None), key=lambda each: each.at, reverse=True
        )
        return looks.left_true(fact, self._looks[fact.about, fact.attribute], replaced)

    def overturned(self, fact: Fact) -> list[Fact]:
        """What it put out of force by saying the opposite, as "has no brother" does with a brother's name."""
        beaten = self.beaten.get(fact.id, ())
        return [
            each
            for each in beaten
            if claims.overturns(fact, each) or claims.contradicts(fact.value, each.value)
        ]

    def has_changed(self, fact: Fact) -> bool:
        """Whether an older value may have been true in its time, unlike one that was only a mistake."""
        return fact.scope in (Scope.ARC, Scope.SCENE) or any(
            each.change for each in self._with_those_replaced(fact)
        )

    def withdrawn_wordings(self) -> list[str]:
        """The user's remarks whose facts were undone or forgotten, or whose wishes gave way to later ones."""
        forgotten = {old.id for fact in self.history if fact.forgets for old in self.beaten.get(fact.id, ())}

        def is_withdrawn(fact: Fact) -> bool:
            gave_way = fact.kind == FactKind.PREFERENCE and fact.status == "outdated"
            return fact.status == "undone" or fact.id in forgotten or gave_way

        kept = "\n".join(fact.wording for fact in self.history if not is_withdrawn(fact))
        return sorted({f.wording for f in filter(is_withdrawn, self.history) if f.wording not in kept})

    def _with_those_replaced(self, fact: Fact) -> Iterator[Fact]:
        """A fact, then the other values that it beat, and those that they had beaten."""
        waiting, seen = [fact], {fact.id}
        while waiting:
            yield (each := waiting.pop())
            beaten = self.beaten.get(each.id, ())
            losers = [loser for loser in beaten if loser.id not in seen and not claims.overturns(each, loser)]
            seen.update(loser.id for loser in losers)
            waiting += losers

    @cached_property
    def _looks(self) -> dict[Hashable, list[Fact]]:
        """What is said of each feature. Forgetting a colour must not bring an older one back."""
        said = defaultdict[Hashable, list[Fact]](list)
        for fact in self.history:
            if fact.status in ("current", "unresolved", "forgetting"):
                said[fact.about, looks.feature_of(fact)].append(fact)
        return said

    @cached_property
    def _claims(self) -> set[Hashable]:
        return {_claim(fact, fact.value) for fact in self.current if not claims.only_denies(fact)}


@lru_cache(maxsize=32)  # facts seldom change from one turn to the next
def standing(facts: tuple[Fact, ...], place: Place) -> Standing:
    """Work out which facts hold. In one scope the later one wins, and between scopes the narrower."""
    applying = (f for f in facts if f.state not in WAITING and (f.scope.crosses_stories or place.contains(f)))
    ordered = sorted(applying, key=lambda fact: (fact.at, fact.number))
    statuses: dict[str, FactStatus] = {}
    beaten: dict[str, list[Fact]] = defaultdict(list)
    survivors = _FactsBySubject()

    for fact in ordered:
        if fact.state == "undone" or place.has_ended(fact):
            statuses[fact.id] = "undone" if fact.state == "undone" else "ended"
            continue
        for earlier in survivors.incompatible_with(fact):
            if _replaces(fact, earlier, place):
                statuses[earlier.id] = "outdated"
                beaten[fact.id].append(earlier)
                survivors.remove(earlier)
        if fact.forgets:
            statuses[fact.id] = "forgetting"
        else:
            survivors.add(fact)

    opposed = [
        (f, other) for f in ordered if f.id not in statuses for other in survivors.incompatible_with(f)
    ]
    for fact, other in opposed:
        if fact.scope.narrowness > other.scope.narrowness:
            statuses[other.id] = "overridden"
            beaten[fact.id].insert(0, other)

    conflicts = _conflicts(pair for pair in opposed if not any(each.id in statuses for each in pair))
    statuses.update((fact.id, "unresolved") for tied in conflicts for fact in tied)
    history = [replace(f, status=statuses[f.id]) if f.id in statuses else f for f in ordered]
    return Standing(history, dict(beaten), conflicts)


def _replaces(later: Fact, earlier: Fact, place: Place) -> bool:
    repeats = claims.same_value(later.value, earlier.value)
    if later.forgets and not repeats:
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


def adds_up(fact: Fact) -> bool:
    """Whether a fact's attribute can have many values at once, as scars and friends do."""
    return fact.attribute == NOTE or fact.attribute in vocabulary.MANY


def _values_in(fact: Fact) -> tuple[str, ...]:
    return (fact.wrong,) if claims.only_denies(fact) else (fact.value, fact.wrong)


@lru_cache(maxsize=65_536)
def _keywords(value: str) -> frozenset[Hashable]:
    return frozenset(terms(value)) or frozenset([fold(value)])


def _claim(fact: Fact, value: str) -> Hashable:
    return fact.about, fact.attribute, _keywords(value)


def _family(fact: Fact) -> Hashable:
    """Values that may add up to very many compete only with their opposites."""
    if adds_up(fact) and fact.attribute not in vocabulary.FEW:
        return fact.about, fact.attribute, claims.stance_of(fact)[0]
    return fact.about, thing_of(fact.attribute), ()


class _FactsBySubject:
    """Facts by subject, attribute and keyword, so that each is compared with only a few of the others."""

    def __init__(self) -> None:
        self._buckets: dict[Hashable, dict[str, Fact]] = defaultdict(dict)

    def add(self, fact: Fact) -> None:
        for bucket in self._buckets_of(fact):
            bucket[fact.id] = fact

    def remove(self, fact: Fact) -> None:
        for bucket in self._buckets_of(fact):
            del bucket[fact.id]

    def incompatible_with(self, fact: Fact) -> list[Fact]:
        """The facts that cannot hold beside this one. Only those that share a bucket are compared."""
        about = fact.about
        near = dict([*islice(reversed(self._buckets[_family(fact)].items()), _DETAILS_COMPARED)][::-1])
        near |= self._buckets[about, _IMPLIES, claims.stance_of(fact)[0]]
        for attribute, matter in product(claims.UNFILED, claims.implications(fact)):
            near |= self._buckets.get((about, attribute, matter), {})
        if is_put_as_a_correction(fact):
            near |= self._buckets[about, _FRAME, claims.frame_of(fact)]
        for value in filter(None, [fact.value, fact.wrong]):
            rarest = min((self._buckets[about, word] for word in _keywords(value)), key=len)
            near.update(rarest)
        return [other for other in near.values() if other.id != fact.id and are_incompatible(fact, other)]

    def _buckets_of(self, fact: Fact) -> list[dict[str, Fact]]:
        about = fact.about
        keys = [_family(fact), *((about, word) for word in _keywords(fact.value))]
        keys += [(about, _IMPLIES, matter) for matter in claims.implications(fact)]
        if frame := claims.frame_of(fact):
            keys.append((about, _FRAME, frame))
        return [self._buckets[key] for key in keys]
