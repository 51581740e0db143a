"""When two values say the same, and when two facts cannot both hold."""

import re
from functools import lru_cache

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import facets, head_of
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.text import fold
from storykeeper.story.words import stems, words

Matter = tuple[str, ...]  # what a value speaks of, without its "not"

_ACCESSORY = {fold(word): kind for kind, family in vocabulary.ACCESSORIES.items() for word in family}
_OWNING = re.compile(r"ha(?:s|ve) (?:an?|\d+|two|three|four|many|several) ")
_PLACED = re.compile(r"^\w+ (?:in|to|from|under|behind) ")  # "tied in a bun", but not "dark as night"
_DEGREE = re.compile(r"^(?:very|so|quite|too|rather) ")
_PUTS_RIGHT = re.compile(
    r"""=|(?<!/)\bremember|\b(?:no+|nope|nah|not|wait|u+m+|oops|sorry|my\ bad|actually|really|instead|again|always|told
    |after\ all|wrong|correct\w*|fix|typo|mistake|retcon|supposed|meant|should|card|canon\w*|bald|colou?r\w*)\b""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def _gist(value: str) -> frozenset[str]:
    return frozenset([stem for word in words(value) for stem in stems(word)] or [fold(value)]) | set(
        re.findall(r"\b(?:not?|never)\b|n't|नहीं", fold(value))[:1]
    )


def same_value(one: str, other: str) -> bool:
    return _gist(one) == _gist(other)


def states(value: str, part: str) -> bool:
    """Whether a value says this, perhaps among more: "pale blue" says "blue"."""
    return bool(part) and _gist(part) <= _gist(value)


@lru_cache(maxsize=65_536)
def stance(value: str) -> tuple[Matter, bool]:
    """What a value is about, and whether it denies that. "Hates tea" is "doesn't like tea"."""
    said = [part for word in words(fold(value).replace("’", "'")) for part in _plainly(word)]
    matter = tuple(stem for word in said if word != "not" for stem in stems(word) or [word])
    return matter, said.count("not") % 2 == 1


def _plainly(word: str) -> list[str]:
    return vocabulary.PLAINLY.get(word, word).split()


@lru_cache(maxsize=4096)
def _leaning(wish: str, subject: str) -> tuple[Matter, bool]:
    """The same for a preference. "Mira should stop swearing" denies "swear more"."""
    said = [word for word in words(fold(wish).replace("’", "'")) if word not in words(fold(subject))]
    plain = ("not" if word in vocabulary.LESS_OF else word for word in said if word not in vocabulary.MORE_OF)
    plain_words = [part for word in plain for part in _plainly(word)]
    matter = {stem for word in plain_words if word != "not" for stem in stems(word)}
    return (tuple(sorted(matter)), plain_words.count("not") % 2 == 1) if matter else stance(wish)


def stance_of(fact: Fact) -> tuple[Matter, bool]:
    return _leaning(fact.value, fact.subject) if fact.kind == FactKind.PREFERENCE else stance(fact.value)


def contradicts(one: str, other: str) -> bool:
    return _opposed(stance(one), stance(other))


def _opposed(one: tuple[Matter, bool], other: tuple[Matter, bool]) -> bool:
    return one[0] == other[0] and one[1] != other[1]


def _worn_as(clothing: str) -> set[str]:
    """The kinds of accessory that it names, and whether it names anything else."""
    items = re.split(r",| and | with ", fold(clothing))
    kinds = (
        next((_ACCESSORY[word] for word in words(item) if word in _ACCESSORY), "outfit") for item in items
    )
    return set(kinds)


def _is_a_condition(fact: Fact) -> bool:
    """Whether it says how something is. Wet hair is still red, and a dead father is still Tomas."""
    value = _DEGREE.sub("", fact.value)
    if fact.attribute not in vocabulary.THINGS or facets(value) or value.istitle():
        return False
    first, *rest = fold(value).split() or [""]
    if fact.attribute in vocabulary.LOOKS and _PLACED.search(value):
        return True
    return first == "with" or (first in vocabulary.CONDITIONS and rest[:1] in ([], ["and"]))


def _is_said_in_passing(fact: Fact) -> bool:
    """Whether nothing shows that it is meant to take another value's place."""
    if not fact.wording or fact.by_hand or fact.wrong or fact.change or not fact.value.isascii():
        return False
    said = fold(fact.value).split()
    is_a_shade = len(said) < 3 and any(word in vocabulary.SHADES or word.endswith("ish") for word in said)
    return not (is_a_shade or _PUTS_RIGHT.search(fold(fact.wording)))


def denies(value: str, part: str) -> bool:
    return states(value, part) and stance(value)[1] and not stance(part)[1]


def only_denies(fact: Fact) -> bool:
    """Whether it rules out one value of an attribute, as "not blue" does, and leaves every other possible."""
    return fact.attribute != NOTE and denies(fact.value, fact.wrong)


def implications(fact: Fact) -> frozenset[Matter]:
    """What a denial of it might speak of. Whoever has a brother called Tom has a brother, and has siblings."""
    asserts = fact.kind == FactKind.FACT and not stance(fact.value)[1]
    return _implications(fact.attribute, fact.value) if asserts else frozenset()


@lru_cache(maxsize=65_536)
def _implications(attribute: str, value: str) -> frozenset[Matter]:
    if attribute == NOTE:
        had = head_of(fold(value)).split()[-1:] if _OWNING.match(fold(value)) else []
    else:
        thing = attribute.removesuffix("'s name")
        had = [thing, value, *vocabulary.COUNTED_AMONG.get(thing, ())]
    verbs = (verb for verb, told in vocabulary.VERBS.items() if told == attribute)
    done = (f"{verb} {link} {value}" for verb in verbs for link in ("", "in", "in the"))
    return frozenset(stance(each)[0] for each in (*(f"has {each}" for each in had), *done))


def overturns(one: Fact, other: Fact) -> bool:
    """Whether either denies the other outright, so that neither is just another value for the same thing."""
    return any(
        note.attribute == NOTE and stance(note.value)[1] and stance(note.value)[0] in implications(fact)
        for note, fact in ((one, other), (other, one))
    )


def rivals(later: Fact, earlier: Fact) -> bool:
    """Whether only one of two facts can be current. Being alike is never enough."""
    if later.about != earlier.about:
        return False
    if overturns(later, earlier):
        return True
    same_attribute = later.attribute == earlier.attribute
    opposite = _opposed(stance_of(later), stance_of(earlier))
    if same_attribute and (opposite or same_value(later.value, earlier.value)):
        return True
    if states(earlier.value, later.wrong) and (
        same_attribute or NOTE in (later.attribute, earlier.attribute)
    ):
        return True
    if not same_attribute or later.attribute == NOTE or later.attribute in vocabulary.MANY:
        return False
    if later.kind == FactKind.PREFERENCE:
        return True
    if only_denies(later) or _is_a_condition(later) != _is_a_condition(earlier):
        return False
    if later.attribute == "clothing":
        return not _worn_as(later.value).isdisjoint(_worn_as(earlier.value))
    ours, theirs = facets(later.value), facets(earlier.value)
    if theirs and not ours:  # no list holds every "dusty" and "windswept"
        return not (later.attribute in vocabulary.LOOKS and _is_said_in_passing(later))
    return not (theirs and ours.isdisjoint(theirs))
