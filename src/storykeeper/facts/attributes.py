"""Which attribute a statement is about.

"Eyes" and "eye colour" are one; the colour and the length of someone's hair are two facets of one.
"""

import re
from functools import lru_cache

from storykeeper.facts import vocabulary
from storykeeper.story.facts import NOTE
from storykeeper.story.text import fold
from storykeeper.story.words import words

RELATION_TO = "relation to "  # and then the other person's name

_FAMILIES = vocabulary.SINGLE | vocabulary.MANY
_BY_WORD = {fold(word): name for name, family in _FAMILIES.items() for word in family}
FACETS = {"colour": vocabulary.COLOURS, "length": vocabulary.LENGTHS, "texture": vocabulary.TEXTURES}
_FACET_NAMED = re.compile(r"(?:^(?:the )?colou?r of (?:the )?| (?:colou?r|length|style|का रंग)$)")
_BY_NOUN = {fold(noun): kind for kind, nouns in vocabulary.KINDS.items() for noun in nouns}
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
# "A terrible cook" may live by another trade, and "hunting a dragon" is no species.
_NO_KIND = re.compile(r"^(?:awful|bad|decent|good|hopeless|lousy|terrible) | (?:an?|the) ")
_TRADE = re.compile(r"\w\w(?:ologist|smith|keeper|maker|monger|wright|mancer|ographer|ician)$")


def canonical(phrase: str) -> str:
    """The name that an attribute is stored by: "eyes" for "eye color"."""
    phrase = " ".join(fold(phrase).split()).replace("favorite", "favourite")
    phrase = phrase if phrase.startswith("favourite ") else _FACET_NAMED.sub("", phrase)
    return _BY_WORD.get(phrase) or re.sub(r"\bcolor\b", "colour", phrase) or NOTE


def is_known(attribute: str) -> bool:
    """Whether it is something that people are known to correct: "eyes", "native language", "dog's name"."""
    return (
        attribute in _FAMILIES
        or attribute.rpartition(" ")[2] in _BY_WORD
        or attribute in vocabulary.KINDS
        or attribute.startswith(("favourite ", "पसंदीदा ", RELATION_TO))
    )


def thing_of(attribute: str) -> str:
    """A brother and a brother's name are about one thing."""
    return attribute.removesuffix("'s name")


def names_of(attribute: str) -> tuple[str, ...]:
    """The words by which a text may mention an attribute."""
    return _FAMILIES.get(attribute) or (thing_of(attribute),)


def mentions(attribute: str) -> str:
    """The words that may mention an attribute, as one text to search for. A note has none."""
    return "" if attribute == NOTE else " ".join(names_of(attribute))


def head_of(value: str) -> str:
    """A phrase up to the end of its main noun: "a silver sword" of "a silver sword from Toledo"."""
    return _QUALIFIER.split(value)[0]


def implied_by(value: str) -> str:
    """The attribute that "she is …" speaks of."""
    value = fold(value)
    if _HEIGHT.search(value):
        return "height"
    if _AGE.fullmatch(value):
        return "age"
    head = head_of(value)
    if _NO_KIND.search(head):
        return NOTE
    noun = head.rpartition(" ")[2]
    listed = _BY_NOUN.get(head) or _BY_NOUN.get(noun) or _BY_NOUN.get(noun.removesuffix("s"))
    return listed or ("occupation" if _TRADE.search(noun) else NOTE)


def measured_by(value: str) -> str | None:
    """What a figure such as "at 9" or "40 feet deep" measures, so that a later one replaces it."""
    return next((name for name, form in MEASURES.items() if re.fullmatch(form, fold(value))), None)


def topic_of(preference: str) -> str:
    """What a preference is about, such as length or tense, so that a later one replaces it."""
    wish = fold(preference)
    topic = next((name for name, signs in vocabulary.TOPICS.items() if re.search(signs, wish)), NOTE)
    for link, pattern in (("of", vocabulary.PARTS), ("in", vocabulary.OCCASIONS)):
        if topic != NOTE and (found := re.search(pattern, wish)):
            topic += f" {link} {found[found.lastindex or 0]}"
    return topic


@lru_cache(maxsize=4096)
def facets(value: str) -> frozenset[str]:
    """Which of colour, length and texture a value gives."""
    said = {*fold(value).split(), *words(fold(value))}
    return frozenset(name for name, values in FACETS.items() if said & values)
