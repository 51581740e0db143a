"""The few attributes that plainly have one value. Whatever else is said stays a sentence.

"Eyes" and "eye colour" are one attribute. The colour and the length of someone's hair are two sides of one.
"""

import re

from storykeeper.facts.claims import negates
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.text import fold
from storykeeper.story.words import term_set, words


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.replace("_", " ") for word in text.split())


def _families(text: str) -> dict[str, tuple[str, ...]]:
    return {family[0]: family for family in map(_words, text.split(","))}


# Each is stored under the first of its names. Underscores join a phrase.
LOOKS = _families("""
    eyes eye irises आँखें आँख आँखों आंखें आंख आंखों, hair बाल बालों, skin complexion त्वचा, fur, wings wing, scales,
    beard दाढ़ी
""")
_NAMED = _families("name first_name real_name नाम, surname last_name family_name, home, hometown birthplace")
_SINGLE = _families("age उम्र आयु, height, birthday, pronouns, dominant_hand, species race, blood_type")
_ADDING_UP = _families("""
    scar scars, tattoo tattoos, piercing piercings, friend friends, sister sisters, brother brothers,
    sibling siblings, child children, son sons, daughter daughters, pet pets, allergy allergies, fear fears,
    language languages, hobby hobbies, power powers ability abilities, enemy enemies, relation, trait
""")
_FAMILIES = LOOKS | _NAMED | _SINGLE | _ADDING_UP | _families("occupation job, clothing clothes outfit")
_BY_WORD = {fold(word): name for name, family in _FAMILIES.items() for word in family}
_SIDE_NAMED = re.compile(r"^(?:the )?colou?r of (?:the )?| (?:colou?r|length|का रंग)$")

COLOURS = _words("""
    amber auburn black blond blonde blue bronze brown brunette chestnut copper crimson emerald ginger gold
    golden gray green grey hazel orange pink platinum purple red scarlet silver teal violet white yellow
    काला काली काले नीला नीली नीले हरा हरी हरे भूरा भूरी भूरे लाल सफ़ेद सफेद सुनहरा सुनहरी सुनहरे
""")
LENGTHS = _words("cropped long short shoulder-length waist-length लंबे छोटे")
_SIDES = {"colour": (*COLOURS, "dark", "pale"), "length": LENGTHS, "texture": _words("curly straight wavy")}
_SIDE_OF = {fold(word): side for side, values in _SIDES.items() for word in values}
_DEGREES = _words("and very light bright deep jet")
_WHOLE = ("value",)

# What a preference can be about. Each group is the words that say nothing more than that.
_TOPICS = {
    "length": r"short(?:er)?|long(?:er)?|brief|concise|paragraphs?|छोटे|लंबे",
    "tense": r"tense",
    "point of view": r"person|pov",
    "language of replies": r"english|hindi|spanish|french|german|portuguese|russian|chinese|japanese",
}
_OF_ANY_REPLY = term_set("""
    write keep use make reply replies response message answer post please pls always max one two three four
    1 2 3 4 5 past present first second third 1st 2nd 3rd जवाब रखो लिखो
""")


def canonical(phrase: str) -> str:
    """The name that an attribute is stored by: "eyes" for "eye color"."""
    phrase = " ".join(fold(phrase).split()).replace("favorite", "favourite")
    phrase = phrase if phrase.startswith("favourite ") else _SIDE_NAMED.sub("", phrase)
    return _BY_WORD.get(phrase) or re.sub(r"\bcolor\b", "colour", phrase) or NOTE


def names_of(attribute: str) -> tuple[str, ...]:
    """The words by which a text may mention an attribute."""
    return _FAMILIES.get(attribute) or (attribute.removesuffix("'s name"),)


def is_basic(attribute: str) -> bool:
    """Whether it is one of the first things that a card says of someone."""
    return attribute in _FAMILIES and attribute not in _ADDING_UP


def adds_up(attribute: str) -> bool:
    """Whether it has many values at once, as scars and friends do."""
    return attribute == NOTE or attribute in _ADDING_UP


def sides_of(value: str) -> tuple[str, ...]:
    """Which of colour, length and texture a value gives, or nothing if it has any other word."""
    said = [word for word in re.findall(r"[^\s,.]+", fold(value)) if word not in _DEGREES]
    sides = {_SIDE_OF.get(word) or _SIDE_OF.get(word.rpartition("-")[2], "") for word in said}
    return () if "" in sides else tuple(sorted(sides))


def topic_of(preference: str) -> str:
    """What a preference is about, such as length or tense."""
    said = words(fold(preference))
    return next((name for name, signs in _TOPICS.items() if any(re.fullmatch(signs, w) for w in said)), NOTE)


def is_spelled_out(fact: Fact) -> bool:
    """Whether the user named the attribute themselves, in a form or with an equals sign."""
    in_a_command = fact.wording.startswith("/") and any(sign in fact.wording for sign in "=＝")
    return fact.kind == FactKind.FACT and (fact.by_hand or in_a_command)


def settled_by(fact: Fact) -> tuple[str, ...]:
    """The sides of its attribute to which a fact surely gives the only value."""
    attribute, value = fact.attribute, fact.value
    if adds_up(attribute) or negates(value):
        return ()
    if fact.kind == FactKind.PREFERENCE:
        rest = " ".join(w for w in words(fold(value)) if not re.fullmatch(_TOPICS.get(attribute, ""), w))
        return _WHOLE if term_set(rest) <= _OF_ANY_REPLY | term_set(f"{fact.subject} lines") else ()
    if attribute in LOOKS:
        return sides_of(value) or (("colour",) if is_spelled_out(fact) else ())
    if attribute in _NAMED or attribute.endswith("'s name"):  # "a small flat" may be in Cadiz
        is_sure = value.istitle() or (attribute.endswith("name") and " " not in value)
    elif attribute in ("age", "height"):
        is_sure = any(map(str.isdecimal, value))
    else:
        is_sure = attribute in _SINGLE or attribute.startswith("favourite ")
    return _WHOLE if is_sure or is_spelled_out(fact) else ()
