"""What a fact replaces, decided once when it is saved. A few rules are sure; where two facts are only close, we ask."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from storykeeper.facts import attributes
from storykeeper.facts.claims import contradicts, negates, same_value, stance, states
from storykeeper.facts.standing import displaces
from storykeeper.models.embeddings import Vectors
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.words import term_set

_MOST_LINKS = 24  # so many steps of a chain of corrections can be undone or deleted out of order
_CLOSE_WORDS_OF_ANOTHER = 0.6  # the share of two facts' words that both have
_CLOSE_MEANING, _CLOSE_MEANING_OF_ANOTHER = 0.35, 0.7  # cosines


def compared(fact: Fact, others: Sequence[Fact], in_force: Sequence[Fact]) -> Fact:
    """A fact with what it surely replaces among `others`, and the closest of those in force to ask about."""
    fact = linked(fact, sure_rivals(fact, others), others)
    unsure = open_to_doubt(fact, in_force)
    closeness = {other.key: _closeness_by_words(fact, other) for other in unsure}
    return replace(fact, may_replace=_closest(closeness), compared="by words" if unsure else "fully")


def compared_by_meaning(fact: Fact, in_force: Sequence[Fact], vectors: Mapping[str, Vectors]) -> Fact:
    """A fact with the closest other to ask about, given a vector for the `gist` of each."""
    own, closeness = vectors[gist(fact)], {}
    for other in (each for each in open_to_doubt(fact, in_force) if gist(each) in vectors):
        least = _CLOSE_MEANING if other.about == fact.about else _CLOSE_MEANING_OF_ANOTHER
        closeness[other.key] = float(own @ vectors[gist(other)]) / least
    return replace(fact, may_replace=_closest(closeness) or fact.may_replace, compared="fully")


def linked(fact: Fact, rivals: Iterable[Fact], others: Sequence[Fact]) -> Fact:
    """A fact that replaces these rivals, and what they replace, so that undoing one of them needs no repair."""
    keys = list(fact.replaces)
    for rival in sorted(rivals, key=lambda each: each.at):
        behind = (each.key for each in others if each.at < rival.at and displaces(rival, each))
        keys += [*rival.replaces, *(behind if rival.settles else ()), rival.key]
    newest_first = dict.fromkeys(key for key in reversed(keys) if key != fact.key)
    return replace(fact, replaces=tuple(newest_first)[:_MOST_LINKS][::-1])


def sure_rivals(fact: Fact, others: Iterable[Fact]) -> list[Fact]:
    """The facts that this one surely contradicts, other than by settling the same attribute."""
    comparable = (other for other in others if other.key != fact.key and other.kind == fact.kind)
    return [
        other
        for other in comparable
        if not (fact.forgets or other.forgets)
        and (_surely_replaces(fact, other) if other.at <= fact.at else _surely_replaces(other, fact))
    ]


def _surely_replaces(later: Fact, earlier: Fact) -> bool:
    if later.about != earlier.about:  # "Kaito has the key, not Mira"
        return states(earlier.subject, later.wrong) and same_value(gist(later), gist(earlier))
    if same_value(gist(later), gist(earlier)) or contradicts(gist(later), gist(earlier)):
        return True
    same_attribute = later.attribute == earlier.attribute
    if states(earlier.value, later.wrong) and (
        same_attribute or NOTE in (later.attribute, earlier.attribute)
    ):
        # Only if nothing else would be lost: "green, not blue" leaves "wears a blue cloak".
        return not negates(earlier.value) and _terms(earlier) <= _terms(later) | term_set(later.wrong)
    if not (same_attribute and later.settles) or earlier.settles:
        return False
    ruled_one_out = negates(earlier.value) and states(earlier.value, earlier.wrong)  # "not blue"
    return ruled_one_out or (attributes.is_spelled_out(later) and later.attribute not in attributes.LOOKS)


def open_to_doubt(fact: Fact, in_force: Iterable[Fact]) -> list[Fact]:
    """The earlier facts of which nothing is sure, neither that this one replaces them nor that it does not."""

    def is_decided(other: Fact) -> bool:
        if other.key in fact.replaces or displaces(fact, other):
            return True
        if other.about != fact.about:  # two people's eyes, but one compass
            return fact.kind == FactKind.FACT and not fact.attribute == other.attribute == NOTE
        if fact.attribute == other.attribute != NOTE and attributes.adds_up(fact.attribute):
            return not negates(fact.value)
        are_apart = fact.attribute != other.attribute or set(fact.settles).isdisjoint(other.settles)
        return bool(fact.settles and other.settles) and are_apart

    earlier = (other for other in in_force if other.kind == fact.kind and other.at < fact.at)
    return [] if fact.forgets else [other for other in earlier if not is_decided(other)]


def gist(fact: Fact) -> str:
    """What a fact says, less its subject."""
    return _gist(fact.subject, NOTE if fact.kind == FactKind.PREFERENCE else fact.attribute, fact.value)


@lru_cache(maxsize=16_384)
def _gist(subject: str, attribute: str, value: str) -> str:
    said = value.removeprefix(f"{subject}'s ")
    return said if attribute == NOTE else f"{attribute} is {said}"


def _terms(fact: Fact) -> frozenset[int]:
    return term_set(gist(fact)) - term_set(fact.subject)


def _closeness_by_words(fact: Fact, other: Fact) -> float:
    """1 or more if two facts are close enough to ask about."""
    ours, theirs = _terms(fact) | term_set(fact.wrong), _terms(other)
    shared = len(ours & theirs) / max(1, len(ours | theirs))
    if not set(fact.replaces).isdisjoint(other.replaces):  # both put the same thing right
        return 1 + shared
    if fact.about != other.about:
        return shared / _CLOSE_WORDS_OF_ANOTHER
    if fact.attribute == other.attribute != NOTE:
        return 2 + shared
    # "Is single" and "is engaged" have no word in common, but they fill the same blank.
    same_blank = fact.value.split()[:1] == other.value.split()[:1] and len(stance(other.value)[0]) == 1
    return 1 + shared if shared or same_blank else 0


def _closest(closeness: Mapping[str, float]) -> str:
    """Of equally close facts, the newest."""
    key = max(reversed(list(closeness)), key=closeness.__getitem__, default="")
    return key if key and closeness[key] >= 1 else ""
