"""Reading an English clause: finding its subject, and handing on the rest."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting.english import predicates
from storykeeper.facts.spotting.english.predicates import BE, VERB, bare
from storykeeper.facts.spotting.language import NameWords
from storykeeper.facts.spotting.phrases import WORD, any_of, literally, pattern
from storykeeper.facts.spotting.statements import (
    HE,
    IT,
    ME,
    MY_CHARACTER,
    SHE,
    THE_SCENE,
    THEY,
    UNSAID,
    YOU,
    Statement,
)
from storykeeper.story.facts import NOTE
from storykeeper.story.words import terms

_ROLES = ("character", "char", "oc", "persona")
_SUBJECTS = {
    **{"he": HE, "she": SHE, "they": THEY, "it": IT, "i": ME, "you": YOU},
    **{f"my {role}": MY_CHARACTER for role in _ROLES},
    **{f"your {role}": THEY for role in _ROLES},
}
_OWNERS = {"his": HE, "her": SHE, "their": THEY, "its": IT, "my": ME, "your": YOU}
_LONGEST_FRAGMENT = 4  # words

_REJECTS = any_of("""
    not(?! that | only | just ), never (been|was|were), never(?= \\w+$), rather than, instead of,
    (drop|lose|forget|ignore|scrap)(?= the ),
    you (keep |kept |just )?(say|said|writ|wrote|put|call|mad|mak|gav|giv|typ)\\w*( (him|her|them|me|it))?,
    stop (say|writ|call|mak|giv)ing( (him|her|them|me|it))?
""")
_REJECTION = pattern(rf"{_REJECTS} (?P<wrong>.+)|where did (?P<source>.+) come from")
_MISTAKEN = pattern(
    r"you (?:got|have|keep getting) (?P<got>.+) wrong|(?P<thing>.+) (?:is|are) (?:wrong|incorrect)"
)
_LINKING = any_of("he, she, they, i, it, you, when, while, that, who, and, to, said, says")
_THING = rf"(?P<thing>{WORD}(?: (?!{_LINKING} ){WORD}){{0,3}}?)"
_THING_IS = pattern(rf"{_THING} (?P<rest>{BE} .+)")
_THINGS = pattern(rf"{_THING}(?:'s|(?<=name)s) (?P<rest>.+)")
_THING_DOES = pattern(rf"{_THING} (?P<rest>{VERB} .+)")
_OF = pattern(rf"the {_THING} (?:of|on) (?P<owner>.{{1,40}}?) (?P<rest>{BE} .+)")
_LEAVES_OUT_THE_THING = pattern(r"(?:is|are|was|were) ")  # "Kaito's are grey"
_FINITE = pattern(rf"(?={VERB} )(?:(?:never |no longer |now )?\w+s|{BE}|doesn'?t|can'?t|cannot)\b")
# With one of these there is a verb, though not a known one.
_PRONOUN = pattern(r"\b(?:i|we|me|he|him|she|you|they|them|it)\b")
_NOW = "(?: right| time| out| outside)?"  # "now" itself is trimmed from a clause
_SURROUNDINGS = {
    attribute: pattern(rf"it (?P<verb>{BE}(?: not)?) (?P<value>(?:early |late )?{literally(values)}){_NOW}")
    for attribute, values in vocabulary.SURROUNDINGS.items()
} | {"location": pattern(rf"we (?P<verb>{BE}(?: not)?)(?: still)? (?P<value>(?:in|at|on) .+)")}
_ARTICLE = pattern("^(?:the|our|this) ")

# Orders that set a fact, and the statements that they come to.
_PLEASE = "(?:(?:can|could) (?:you|we) |let'?s |please |just ){0,2}"
_WHOM = rf"(?P<who>him|her|them|me|{WORD})"
_ORDERS = [
    (pattern(_PLEASE + order), statement)
    for order, statement in {
        r"(?:change|set|update|switch) (?P<who>.{1,50}?) to (?P<what>.+)": "{who} is {what}",
        rf"make (?P<who>(?:his|her|their|my|{WORD}'s) {WORD}) (?P<what>.+)": "{who} is {what}",
        rf"make {_WHOM} (?P<what>.+)": "{who} is {what}",
        rf"give {_WHOM} (?P<what>.+)": "{who} has {what}",
        rf"put {_WHOM} in (?P<what>.+)": "{who} is in {what}",
    }.items()
]
_AS_SUBJECT = {"him": "he", "her": "she", "them": "they", "me": "I"}


@dataclass(frozen=True)
class _Openings:
    """How a clause can start, given the names of one cast."""

    owner: re.Pattern[str]
    pair: re.Pattern[str]
    subject: re.Pattern[str]


@lru_cache(maxsize=32)
def _openings(names: NameWords) -> _Openings:
    role = literally(_ROLES)
    cast = rf"(?:(?-i:[A-Z])\w+ )??{literally(names)}"
    proper = r"(?:the )?(?-i:[A-Z][\w-]+(?: [A-Z][\w-]+){0,3})"
    common = r"(?:(?:the|our|this) (?:[\w-]+ ){0,2}?)?(?!let's|never )[\w-]+"
    # With no dictionary, the end of an unknown subject shows only in the verb after it.
    before_a_verb = rf"(?:{proper}|{common})(?= {VERB} )|(?:{proper}|the \w+)(?= \w+(?:s|ed) )"
    return _Openings(
        owner=pattern(
            rf"(?:(?P<who>(?:my|your) {role}|{cast})(?:'s|'|s)"
            rf"|(?P<pronoun>{literally(_OWNERS)})(?! {role}\b)"
            rf"|(?P<other>{proper}|{common})(?:'s|(?<=s)')) (?P<rest>.+)"
        ),
        pair=pattern(rf"(?P<who>{cast}|he|she) and (?P<other>{cast}|i) (?P<rest>{BE} .+)"),
        subject=pattern(rf"(?P<who>{literally(_SUBJECTS)}|{cast}|{before_a_verb}) (?P<rest>.+)"),
    )


def read(clause: str, names: NameWords) -> list[Statement]:
    openings = _openings(names)
    return (
        _rejected(clause, openings)
        or _ordered(clause, openings)
        or _surroundings(clause)
        or _stated(clause, openings)
        or _without_a_subject(clause)
    )


def _rejected(clause: str, openings: _Openings) -> list[Statement]:
    """What is called a mistake: "not blue", "you said her eyes are blue", "you got her age wrong"."""
    if mistaken := _MISTAKEN.fullmatch(clause):
        named = _stated(f"{mistaken['got'] or mistaken['thing']} is mistaken", openings)
        return [replace(each, denial=True, fragment=True) for each in named if each.attribute != NOTE]
    if not (rejection := _REJECTION.fullmatch(clause)):
        return []
    words = rejection["wrong"] or rejection["source"]
    quoted = (each for each in _stated(words, openings) if attributes.is_known(each.attribute))
    said = next(quoted, Statement(UNSAID, NOTE, bare(words)))
    return [
        Statement(said.subject, said.attribute, f"not {said.value}", said.value, denial=True, fragment=True)
    ]


def _ordered(clause: str, openings: _Openings) -> list[Statement]:
    """A fact is set by "make her a pirate", but not by "make her open the door"."""
    for order, wording in _ORDERS:
        if given := order.fullmatch(clause):
            who = _AS_SUBJECT.get(given["who"].lower(), given["who"])
            stated = _stated(wording.format(who=who, what=given["what"]), openings)
            if known := [each for each in stated if attributes.is_known(each.attribute)]:
                return known
    return []


def _surroundings(clause: str) -> list[Statement]:
    for attribute, form in _SURROUNDINGS.items():
        if said := form.fullmatch(clause):
            return predicates.of_attribute(THE_SCENE, attribute, f"{said['verb']} {said['value']}")
    return []


def _stated(clause: str, openings: _Openings) -> list[Statement]:
    if (of := _OF.fullmatch(clause)) and _names_an_attribute(of["thing"]):
        clause = f"{of['owner']}'s {of['thing']} {of['rest']}"
    if pair := openings.pair.fullmatch(clause):
        return predicates.related(_subject(pair["who"]), _subject(pair["other"]), pair["rest"])
    if owned := openings.owner.fullmatch(clause):
        pronoun = _OWNERS.get((owned["pronoun"] or "").lower())
        owner = pronoun or _subject(owned["who"] or owned["other"])
        if found := _of_a_thing(owner, owned["rest"]):
            return found
        if _LEAVES_OUT_THE_THING.match(owned["rest"]):
            return [
                replace(each, elliptic=True) for each in predicates.of_attribute(owner, NOTE, owned["rest"])
            ]
        if owner and pronoun in (None, IT):  # "Mira's a healer", "its green"
            return predicates.read(owner, f"is {owned['rest']}")
    if (unowned := _THING_IS.fullmatch(clause)) and _names_an_attribute(unowned["thing"]):
        return _of_a_thing(UNSAID, bare(clause))
    if (parts := openings.subject.fullmatch(clause)) and (subject := _subject(parts["who"])):
        return predicates.read(subject, parts["rest"])
    return []


def _subject(written: str) -> str:
    return _SUBJECTS.get(written.lower()) or (_ARTICLE.sub("", written) if terms(written) else UNSAID)


def _names_an_attribute(phrase: str) -> bool:
    """Whether "eyes are green" lacks only its owner. "The house is red" is about a house."""
    attribute = attributes.canonical(bare(phrase))
    single = attribute in vocabulary.SINGLE or attribute.startswith("favourite ")
    return single and (bare(phrase) == phrase or attribute.endswith("name"))


def _of_a_thing(owner: str, rest: str) -> list[Statement]:
    """What follows "her": "eyes are green", "dog's called Rex" or "sister lives in Goa"."""
    if bare(rest) != rest:
        return []
    if being := _THING_IS.fullmatch(rest):
        return predicates.of_attribute(owner, being["thing"], being["rest"])
    if shortened := _THINGS.fullmatch(rest):
        return predicates.of_attribute(owner, shortened["thing"], f"is {shortened['rest']}")
    if doing := _THING_DOES.fullmatch(rest):
        said = predicates.read(owner, doing["rest"])[:1]
        return [replace(each, attribute=NOTE, value=rest) for each in said]
    return []


def _without_a_subject(clause: str) -> list[Statement]:
    if _FINITE.match(clause):
        return predicates.read(UNSAID, clause)
    if not terms(clause) or len(clause.split()) > _LONGEST_FRAGMENT or _PRONOUN.search(clause):
        return []
    described = predicates.features(UNSAID, clause) or predicates.read(UNSAID, f"is {clause}")
    return [replace(each, fragment=True) for each in described if not each.denial]
