"""When two facts cannot both hold.

A second thing said of a dog, a home or a friend is usually a detail. It replaces the first only if the two are of
one sort, such as two colours or two names, or if the user puts it as a correction.
"""

import re

from storykeeper.facts import claims, looks, vocabulary
from storykeeper.facts.attributes import (
    MEASURES,
    RELATION_TO,
    facets,
    head_of,
    implied_by,
    is_known,
    thing_of,
)
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.text import fold
from storykeeper.story.words import words

_ACCESSORY = {fold(word): kind for kind, family in vocabulary.ACCESSORIES.items() for word in family}
_PLACED = re.compile(r"^\w+ (?:in|to|from|under|behind) ")  # "tied in a bun", but not "dark as night"
_DEGREE = re.compile(r"^(?:very|so|quite|too|rather) ")
_OBJECTS = re.compile(
    r"\bno+[,.!]|, not |\b(?:nope|nah|wait|oops|sorry|my bad|actually|instead|wrong|correct\w*|typo|retcon|meant)\b"
)
_INSISTS = re.compile(
    r"""=|(?<!/)\bremember|\b(?:no+|not|u+m+|really|again|always|told|after\ all|fix|mistake|supposed|should|card
    |canon\w*|bald|colou?r\w*)\b""",
    re.VERBOSE,
)
_ON_THE_SIDE = re.compile(r"(?:former|retired|aspiring|amateur|part-time|would-be) |ex-|.+ (?:team|club)$")
_ADDS = re.compile(r"\b(?:also|too|as well|another)\b")
_ALSO = r"(?:(?:\b(?:is|are|am|has|have)|['’][sm]|\bs?hes) also|\balso ha(?:s|ve)|\banother)"
_NAME, _COUNT, _OTHER = "name", "figure", "other"


def are_incompatible(later: Fact, earlier: Fact) -> bool:
    """Whether only one of two facts can be current. Being alike is never enough."""
    if later.about != earlier.about:
        return False
    same_attribute = later.attribute == earlier.attribute
    opposite = claims.opposed(claims.stance_of(later), claims.stance_of(earlier))
    repeats = claims.same_value(later.value, earlier.value)
    if claims.overturns(later, earlier) or (same_attribute and (opposite or repeats)):
        return True
    comparable = same_attribute or _name_one_relative(later, earlier)
    pair = {later.attribute, earlier.attribute}
    if claims.states(earlier.value, later.wrong) and (comparable or NOTE in pair or pair <= vocabulary.ROLES):
        return True
    if pair == {NOTE}:
        return _fills_the_same_blank(later, earlier)
    if not comparable:
        return False
    if later.kind == FactKind.PREFERENCE:
        return True
    return not _sits_beside(later, earlier) and _is_an_alternative(later, earlier)


def is_put_as_a_correction(fact: Fact) -> bool:
    """Whether the user said in so many words that something was wrong."""
    return not fact.by_hand and bool(_OBJECTS.search(fold(fact.wording)))


def _fills_the_same_blank(later: Fact, earlier: Fact) -> bool:
    if not is_put_as_a_correction(later) or _ADDS.search(fold(later.wording)):
        return False
    frame = claims.frame_of(later)
    return frame is not None and frame == claims.frame_of(earlier)


def _name_one_relative(one: Fact, other: Fact) -> bool:
    thing = thing_of(one.attribute)
    is_a_relative = thing == thing_of(other.attribute) and thing in vocabulary.KIN | vocabulary.FEW
    return is_a_relative and _sort(one) == _sort(other) == _NAME


def _sits_beside(later: Fact, earlier: Fact) -> bool:
    """Whether it leaves the earlier value true, however firmly it is put."""
    says_less = claims.same_value(later.value, head_of(earlier.value))  # "married", after "married to Kaito"
    unlike = _is_a_condition(later) != _is_a_condition(earlier)
    if claims.only_denies(later) or says_less or unlike:
        return True
    if claims.states(later.value, earlier.value):  # a flat in Cadiz is in Cadiz, but a former soldier is none
        return later.attribute in vocabulary.DESCRIBED and not later.wrong and " in " in later.value
    return _is_one_more(later) or _is_one_more(earlier) or _is_a_sideline(later, earlier)


def _is_a_sideline(later: Fact, earlier: Fact) -> bool:
    """A detective may be a former soldier, and a princess the captain of a team."""
    ours, theirs = (bool(_ON_THE_SIDE.match(each.value)) for each in (later, earlier))
    return later.attribute in vocabulary.ROLES and (ours > theirs or (theirs and _is_said_in_passing(later)))


def _is_an_alternative(later: Fact, earlier: Fact) -> bool:
    attribute = earlier.attribute
    if attribute in vocabulary.MANY or later.attribute in vocabulary.MANY:
        return _replaces_one_of_a_few(later, earlier)
    if attribute == "clothing":
        return not _worn_as(later.value).isdisjoint(_worn_as(earlier.value))
    if attribute in vocabulary.LOOKS:
        new, old = looks.parts(later.value), looks.parts(earlier.value)
        if new and old:  # among known words, "dark" is a colour too
            return not new.keys().isdisjoint(old)
    ours, theirs = facets(later.value), facets(earlier.value)
    if ours and theirs:
        return not ours.isdisjoint(theirs)
    if attribute in vocabulary.LOOKS:  # no list holds every "dusty" and "windswept"
        return not theirs or _is_a_shade(later.value) or not _is_said_in_passing(later)
    return claims.only_denies(earlier) or _has_one_value(attribute) or _is_more_than_a_detail(later, earlier)


def _is_more_than_a_detail(later: Fact, earlier: Fact) -> bool:
    sort, later_sort = _sort(earlier), _sort(later)
    alike = sort == later_sort
    if sort == _OTHER and later_sort in vocabulary.TIES and not later.by_hand:
        return later_sort == "family" and is_put_as_a_correction(
            later
        )  # whoever marries their boss still has one
    if later.change:
        return alike or sort != "family"  # a brother who is now an enemy is still a brother
    if later.wrong:
        return alike
    set_apart = later.lasting is False and later.scope != earlier.scope  # "in this AU"
    if set_apart or not _is_said_in_passing(later):
        return True
    # One weapon or home takes another's place, but a husky may well be friendly.
    return alike and (sort != _OTHER or earlier.attribute in vocabulary.DESCRIBED)


def _replaces_one_of_a_few(later: Fact, earlier: Fact) -> bool:
    """A new count does, and so does "no, her brother is Marco", which speaks of the only one."""
    thing = thing_of(later.attribute)
    if thing not in vocabulary.FEW or later.wrong:
        return False
    a_count = rf"{claims.FIGURE.pattern} {thing}(?:s|ren)?"
    if all(re.fullmatch(a_count, fold(each.value)) for each in (later, earlier)):
        return True
    the_only_one = re.search(rf"\b{thing}(?:['’]s name)? is\b", fold(later.wording))
    if thing in vocabulary.COUNTED_AMONG:
        alike = _sort(later) == _sort(earlier) == _NAME
    else:  # both say where the scar is
        alike = all("on" in each.value.split() for each in (later, earlier))
    return bool(the_only_one) and alike and is_put_as_a_correction(later)


def _has_one_value(attribute: str) -> bool:
    if attribute in vocabulary.DESCRIBED or attribute.startswith(RELATION_TO):
        return False
    noun = attribute.rpartition(" ")[2]
    listed = vocabulary.PLACEHOLDERS, vocabulary.PASSING, vocabulary.SURROUNDINGS, MEASURES
    return is_known(attribute) or any(noun in each or attribute in each for each in listed)


def _sort(fact: Fact) -> str:
    value = fold(fact.value)
    if fact.attribute.startswith(RELATION_TO):
        said = {word.removesuffix("s") for word in words(value)}
        return next((tie for tie, roles in vocabulary.TIES.items() if said & roles), _OTHER)
    if claims.FIGURE.match(value.removeprefix("about ")):
        return _COUNT
    a_place = fact.attribute in ("home", "hometown")
    if a_place and not fact.value.islower():
        return _NAME
    # A town is often typed in lower case, and a Labrador is no name.
    proper = fact.value[:1].isupper() or (
        a_place and len(value.split()) < 3 and f"the {value}" not in fact.wording
    )
    common = implied_by(value) != NOTE or re.search(rf"\ban? {re.escape(value)}", fold(fact.wording))
    return _NAME if proper and not common else _OTHER


def _worn_as(clothing: str) -> set[str]:
    """The kinds of accessory that it names, and whether it names anything else."""
    items = re.split(r",| and | with ", fold(clothing))
    return {next((_ACCESSORY[w] for w in words(item) if w in _ACCESSORY), "outfit") for item in items}


def _is_a_condition(fact: Fact) -> bool:
    """Whether it says how something is. Wet hair is still red, and a dead father is still Tomas."""
    value = _DEGREE.sub("", fact.value)
    if fact.attribute not in vocabulary.THINGS or facets(value) or value.istitle():
        return False
    first, *rest = fold(value).split() or [""]
    if fact.attribute in vocabulary.LOOKS and _PLACED.search(value):
        return True
    return first == "with" or (first in vocabulary.CONDITIONS and rest[:1] in ([], ["and"]))


def _is_one_more(fact: Fact) -> bool:
    """Whether it was said as an addition: "she is also a thief". "Her eyes are green too" is none."""
    attribute = fact.attribute
    if not (attribute in vocabulary.SEVERAL or attribute.startswith(RELATION_TO) or "'s name" in attribute):
        return False
    value = re.escape(fold(fact.value))
    added = re.search(rf"{_ALSO} (?:\S+ ){{0,3}}{value}|{value},? (?:too|as well)\b", fold(fact.wording))
    return bool(added) and not fact.wrong


def _is_a_shade(value: str) -> bool:
    said = fold(value).split()
    return len(said) < 3 and any(word in vocabulary.SHADES or word.endswith("ish") for word in said)


def _is_said_in_passing(fact: Fact) -> bool:
    """Whether nothing shows that it is meant to take another value's place."""
    if not fact.wording or fact.by_hand or fact.wrong or fact.change or not fact.value.isascii():
        return False
    return not (is_put_as_a_correction(fact) or _INSISTS.search(fold(fact.wording)))
