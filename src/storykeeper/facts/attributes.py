"""When two statements are about the same thing.

"Eyes" and "eye colour" are; the colour and the length of someone's hair are not.
"""

import re
from functools import lru_cache

from storykeeper.facts import vocabulary
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.text import fold
from storykeeper.story.words import stems, words

_FAMILIES = vocabulary.SINGLE | vocabulary.MANY
_BY_WORD = {fold(word): name for name, family in _FAMILIES.items() for word in family}
_FACETS = {"colour": vocabulary.COLOURS, "length": vocabulary.LENGTHS, "texture": vocabulary.TEXTURES}
_FACET_NAMED = re.compile(r"(?:^(?:the )?colou?r of (?:the )?| (?:colou?r|length|style|का रंग)$)")
_BY_NOUN = {fold(noun): kind for kind, nouns in vocabulary.KINDS.items() for noun in nouns}
_ACCESSORY = {fold(word): kind for kind, family in vocabulary.ACCESSORIES.items() for word in family}
_NUMBER = rf"(?:\d{{1,5}}|(?:{'|'.join(sorted(vocabulary.NUMBERS))})(?:[ -]\w+)?)"
_AGE = re.compile(rf"(?:(?:early|mid|late)[ -])?{_NUMBER}s?|.*(?:\byears?[ -]old|[\d ]y/?o| साल(?: क[ाीे])?)")
_HEIGHT = re.compile(
    r"\d ?(?:['′]|ft\b|feet|foot|cm\b)|\b(?:feet|foot|met(?:re|er)s?) (?:tall|\w+$)|^(?:tall|short)$| फ़?ुट"
)
_AMOUNT = rf"(?:\d[\d,.]*|{_NUMBER}) ?\w+"
MEASURES = {
    "time": r"at (?:\d\d?(?:[:.]\d\d)?(?: ?[ap]m| o'clock)?|noon|midnight|dawn|dusk|sunrise|sunset)",
    "day": r"on (?:mon|tues|wednes|thurs|fri|satur|sun)day",
    "year": r"in \d{3,4}",
    "level": r"level \d+",
    "depth": rf"{_AMOUNT} deep",
    "width": rf"{_AMOUNT} (?:wide|across)",
    "size": rf"{_AMOUNT} long",
    "distance": rf"{_AMOUNT} away",
}
_QUALIFIER = re.compile(r" (?:of|as|at|in|on|for|from|to|with|who|by|since|and) ")
_PLACED = re.compile(r"^\w+ (?:in|to|from|under|behind) ")  # "tied in a bun", but not "dark as night"
_DEGREE = re.compile(r"^(?:very|so|quite|too|rather) ")
# "A terrible cook" may live by another trade, and "hunting a dragon" is no species.
_NO_KIND = re.compile(r"^(?:awful|bad|decent|good|hopeless|lousy|terrible) | (?:an?|the) ")
_PUTS_RIGHT = re.compile(
    r"""=|(?<!/)\bremember|\b(?:no+|nope|nah|not|wait|u+m+|oops|sorry|my\ bad|actually|really|instead|again|always|told
    |wrong|correct\w*|fix|typo|mistake|retcon|supposed|meant|should|card|canon\w*|bald|colou?r\w*)\b""",
    re.VERBOSE,
)
_TRADE = re.compile(r"\w\w(?:ologist|smith|keeper|maker|monger|wright|mancer|ographer|ician)$")


def canonical(phrase: str) -> str:
    phrase = " ".join(fold(phrase).split()).replace("favorite", "favourite")
    phrase = phrase if phrase.startswith("favourite ") else _FACET_NAMED.sub("", phrase)
    return _BY_WORD.get(phrase) or re.sub(r"\bcolor\b", "colour", phrase) or NOTE


def is_known(attribute: str) -> bool:
    """Whether it is something that people are known to correct: "eyes", "native language", "dog's name"."""
    return (
        attribute in _FAMILIES
        or attribute.rpartition(" ")[2] in _BY_WORD
        or attribute in vocabulary.KINDS
        or attribute.startswith(("favourite ", "पसंदीदा ", "relation to "))
    )


def names_of(attribute: str) -> tuple[str, ...]:
    """The words by which a text may mention an attribute."""
    return _FAMILIES.get(attribute) or (attribute.removesuffix("'s name"),)


def mentions(attribute: str) -> str:
    """Those words as one text to search for. A note has none."""
    return "" if attribute == NOTE else " ".join(names_of(attribute))


def implied_by(value: str) -> str:
    """The attribute that "she is …" speaks of."""
    value = fold(value)
    if _HEIGHT.search(value):
        return "height"
    if _AGE.fullmatch(value):
        return "age"
    head = _QUALIFIER.split(value)[0]
    if _NO_KIND.search(head):
        return NOTE
    noun = head.rpartition(" ")[2]
    listed = _BY_NOUN.get(head) or _BY_NOUN.get(noun) or _BY_NOUN.get(noun.removesuffix("s"))
    return listed or ("occupation" if _TRADE.search(noun) else NOTE)


def measured_by(value: str) -> str | None:
    """What a figure such as "at 9" or "40 feet deep" measures, so that a later one replaces it."""
    return next((name for name, form in MEASURES.items() if re.fullmatch(form, fold(value))), None)


def topic_of(preference: str) -> str:
    return next(
        (name for name, signs in vocabulary.TOPICS.items() if re.search(signs, fold(preference))), NOTE
    )


@lru_cache(maxsize=4096)
def facets(value: str) -> frozenset[str]:
    said = {*fold(value).split(), *words(fold(value))}
    return frozenset(name for name, values in _FACETS.items() if said & values)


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
def stance(value: str) -> tuple[tuple[str, ...], bool]:
    """What a value is about, and whether it denies that. "Hates tea" is "doesn't like tea"."""
    said = [part for word in words(fold(value).replace("’", "'")) for part in _plainly(word)]
    matter = tuple(stem for word in said if word != "not" for stem in stems(word) or [word])
    return matter, said.count("not") % 2 == 1


def _plainly(word: str) -> list[str]:
    return vocabulary.PLAINLY.get(word, word).split()


@lru_cache(maxsize=4096)
def _leaning(wish: str, subject: str) -> tuple[tuple[str, ...], bool]:
    """The same for a preference. "Mira should stop swearing" denies "swear more"."""
    said = [word for word in words(fold(wish).replace("’", "'")) if word not in words(fold(subject))]
    plain = ("not" if word in vocabulary.LESS_OF else word for word in said if word not in vocabulary.MORE_OF)
    plain_words = [part for word in plain for part in _plainly(word)]
    matter = {stem for word in plain_words if word != "not" for stem in stems(word)}
    return (tuple(sorted(matter)), plain_words.count("not") % 2 == 1) if matter else stance(wish)


def stance_of(fact: Fact) -> tuple[tuple[str, ...], bool]:
    return _leaning(fact.value, fact.subject) if fact.kind == FactKind.PREFERENCE else stance(fact.value)


def contradicts(one: str, other: str) -> bool:
    return _opposed(stance(one), stance(other))


def _opposed(one: tuple[tuple[str, ...], bool], other: tuple[tuple[str, ...], bool]) -> bool:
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


def only_denies(fact: Fact) -> bool:
    """Whether it rules out one value of an attribute, as "not blue" does, and leaves every other possible."""
    return fact.attribute != NOTE and states(fact.value, fact.wrong) and stance(fact.value)[1]


def rivals(later: Fact, earlier: Fact) -> bool:
    """Whether only one of two facts can be current. Being alike is never enough."""
    if later.about != earlier.about:
        return False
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
