"""What a fact replaces, decided once when it is saved. A few rules are sure; where two facts are only close, we ask."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from math import log2
from statistics import fmean

from storykeeper.facts import attributes
from storykeeper.facts.claims import contradicts, negates, same_value, states
from storykeeper.facts.standing import displaces
from storykeeper.models.embeddings import Vectors
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.words import term_set

_MOST_LINKS = 24  # so many steps of a chain of corrections can be undone or deleted out of order
# How alike two facts must be to ask about them: of one subject, and of two members of the cast.
_CLOSE_WORDS, _CLOSE_WORDS_OF_ANOTHER = 0.1, 0.6  # the share of their words that both have
_CLOSE_MEANING, _CLOSE_MEANING_OF_ANOTHER = 0.17, 0.6  # from 0 for unrelated sentences to 1 for the same
_FOR_A_DENIAL = 0.06  # "has no children" contradicts much that is hardly like it
_PER_DOUBLING = 0.04  # among more facts, the closest is closer by chance
_SURELY_CLOSE = 100
_A_ROLE = re.compile(r"is an? \w+")
# Some models find all sentences alike. These show how alike unrelated ones are.
UNRELATED = ("owns a bakery", "is afraid of thunder", "speaks Greek", "the bridge fell last year")


def compared(fact: Fact, others: Sequence[Fact], in_force: Sequence[Fact]) -> Fact:
    """A fact with what it surely replaces among `others`, and the closest of those in force to ask about."""
    fact = linked(fact, sure_rivals(fact, others), others)
    unsure = open_to_doubt(fact, in_force)
    closeness = {other.key: _closeness_by_words(fact, other, len(unsure)) for other in unsure}
    return replace(fact, may_replace=_closest(closeness), compared="by words" if unsure else "fully")


def compared_by_meaning(fact: Fact, in_force: Sequence[Fact], vectors: Mapping[str, Vectors]) -> Fact:
    """A fact with the closest other to ask about, given vectors for `UNRELATED` and the `gist` of each fact."""
    floor = max(0, fmean(float(vectors[a] @ vectors[b]) for a, b in combinations(UNRELATED, 2)))
    unsure = [other for other in open_to_doubt(fact, in_force) if {gist(fact), gist(other)} <= vectors.keys()]
    closeness = {}
    for other in unsure:
        least = _CLOSE_MEANING if _have_one_subject(fact, other) else _CLOSE_MEANING_OF_ANOTHER
        alike = (float(vectors[gist(fact)] @ vectors[gist(other)]) - floor) / max(0.01, 1 - floor)
        if fact.about == other.about and negates(fact.value) != negates(other.value):
            least -= _FOR_A_DENIAL
        closeness[other.key] = alike / (least + _PER_DOUBLING * log2(len(unsure)))
        closeness[other.key] += _SURELY_CLOSE if _is_surely_close(fact, other) else 0
    unweighed = "" if fact.may_replace in closeness else fact.may_replace
    return replace(fact, may_replace=_closest(closeness) or unweighed, compared="fully")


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
        if fact.kind == FactKind.FACT and other.about != fact.about:  # two people's eyes, but one compass
            return NOTE not in (fact.attribute, other.attribute)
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
    said = re.sub(rf"(?i)^(?:the )?{re.escape(subject)}(?:'s)? ?", "", value) or value if subject else value
    return said if attribute == NOTE else f"{attribute} is {said}"


def _have_one_subject(fact: Fact, other: Fact) -> bool:
    """Whether they may. Only two members of the cast are surely two, and then only if neither fact names both."""
    if fact.about == other.about or not (fact.subject_id and other.subject_id):
        return True
    return states(fact.value, other.subject) or states(other.value, fact.subject)


def _terms(fact: Fact) -> frozenset[int]:
    return term_set(gist(fact)) - term_set(fact.subject)


def _closeness_by_words(fact: Fact, other: Fact, among: int) -> float:
    """1 or more if two facts are close enough to ask about."""
    ours, theirs = _terms(fact) | term_set(fact.wrong), _terms(other)
    shared = len(ours & theirs) / max(1, len(ours | theirs))
    if _is_surely_close(fact, other):
        return _SURELY_CLOSE + shared
    if not _have_one_subject(fact, other):
        return shared / _CLOSE_WORDS_OF_ANOTHER
    # "Is single" and "is engaged" have no word in common, but they fill the same blank.
    same_blank = fact.about == other.about and fact.value[:3] == other.value[:3] == "is " and len(theirs) == 1
    return max(shared / (_CLOSE_WORDS + _PER_DOUBLING * log2(among)), float(same_blank))


def _is_surely_close(fact: Fact, other: Fact) -> bool:
    """Whether they are of one attribute or thing, both say what someone is, or both put the same fact right."""
    if not set(fact.replaces).isdisjoint(other.replaces):
        return True
    if fact.about != other.about and not other.subject_id and states(fact.value, other.subject):
        return True
    are_roles = fact.about == other.about and all(_A_ROLE.fullmatch(each.value) for each in (fact, other))
    return are_roles or (fact.attribute == other.attribute != NOTE and _have_one_subject(fact, other))


def _closest(closeness: Mapping[str, float]) -> str:
    """Of equally close facts, the newest."""
    key = max(reversed(list(closeness)), key=closeness.__getitem__, default="")
    return key if key and closeness[key] >= 1 else ""
