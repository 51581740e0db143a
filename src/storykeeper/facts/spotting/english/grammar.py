"""Reading an English clause: finding its subject, and handing on the rest."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from storykeeper.facts import attributes
from storykeeper.facts.spotting.english import predicates
from storykeeper.facts.spotting.english.predicates import BE, VERB, bare
from storykeeper.facts.spotting.language import Names
from storykeeper.facts.spotting.phrases import WORD, any_of, literally, pattern
from storykeeper.facts.spotting.statements import HE, IT, ME, MY_CHARACTER, SHE, THEY, UNSAID, YOU, Statement
from storykeeper.story.facts import NOTE
from storykeeper.story.words import terms

_ROLES = ("character", "char", "oc", "persona")
_SUBJECTS = {
    **{"he": HE, "she": SHE, "they": THEY, "it": IT, "that": IT, "those": IT, "i": ME, "you": YOU},
    **{f"my {role}": MY_CHARACTER for role in _ROLES},
    **{f"your {role}": THEY for role in _ROLES},
}
_OWNERS = {"his": HE, "her": SHE, "their": THEY, "its": IT, "my": ME, "your": YOU}
_LONGEST_FRAGMENT = 4  # words

_REJECTS = any_of("""
    not, never( (been|was|were))?, rather than, instead of, (drop|lose|forget|ignore|scrap)(?= the ),
    you (keep |kept |just )?(say|said|writ|wrote|put|call|mad|mak|gav|giv|typ)\\w*( (him|her|them|me|it))?,
    stop (say|writ|call|mak|giv)ing( (him|her|them|me|it))?
""")
_REJECTION = pattern(rf"{_REJECTS} (?P<wrong>.+)|where did (?P<source>.+) come from")
_THING = rf"(?P<thing>{WORD}(?: {WORD}){{0,3}}?)"
_THING_IS = pattern(rf"{_THING}(?: (?P<rest>{BE} .+)|(?:'s|(?<=name)s) (?P<short>.+))")
_THING_SPELLED_OUT = pattern(rf"{_THING} (?P<rest>{BE} .+)")
_THING_DOES = pattern(rf"{_THING} (?P<rest>{VERB} .+)")
_OF = pattern(rf"the (?P<thing>{WORD}(?: {WORD})?) (?:of|on) (?P<owner>.{{1,40}}?) (?P<rest>{BE} .+)")
_CHANGE_TO = pattern(r"(?:change|set|update|switch) (?P<what>.{1,50}?) to (?P<value>.+)")


@dataclass(frozen=True)
class _Openings:
    """How a clause can start, given the names of one cast."""

    owner: re.Pattern[str]
    subject: re.Pattern[str]


@lru_cache(maxsize=32)
def _openings(names: Names) -> _Openings:
    cast = rf"(?:(?-i:[A-Z])\w+ )??{literally(names)}"
    proper = r"(?:the )?(?-i:[A-Z][\w-]+(?: [A-Z][\w-]+){0,3})"
    common = rf"(?:(?:the|our|this) (?:[\w-]+ ){{0,2}}?)?[\w-]+"
    return _Openings(
        owner=pattern(
            rf"(?:(?P<who>(?:my|your) {literally(_ROLES)}|{cast})(?:'s|'|s)|(?P<pronoun>{literally(_OWNERS)})"
            rf"(?! {literally(_ROLES)}\b)|(?P<other>{proper}|{common})(?:'s|(?<=s)')) (?P<rest>.+)"
        ),
        subject=pattern(
            rf"(?P<who>{literally(_SUBJECTS)}|{cast}|(?:{proper}|{common})(?= {VERB} )|{proper}(?= \w+s ))"
            r" (?P<rest>.+)"
        ),
    )


def read(clause: str, names: Names) -> list[Statement]:
    if rejection := _REJECTION.fullmatch(clause):
        wrong = bare(rejection["wrong"] or rejection["source"])
        return [Statement(UNSAID, NOTE, f"not {wrong}", wrong, denial=True, fragment=True)]
    clause, openings = _subject_first(clause), _openings(names)
    if owned := openings.owner.fullmatch(clause):
        owner = _OWNERS[owned["pronoun"].lower()] if owned["pronoun"] else _subject(owned["who"] or owned["other"])
        if found := _of_a_thing(owner, owned["rest"]):
            return found
        if not owned["pronoun"] or owner == IT:  # "Mira's a healer", "its green"
            return predicates.read(owner, f"is {owned['rest']}")
    if (unowned := _THING_SPELLED_OUT.fullmatch(clause)) and _names_an_attribute(unowned["thing"]):
        return _of_a_thing(UNSAID, bare(clause))
    if (parts := openings.subject.fullmatch(clause)) and (subject := _subject(parts["who"])):
        return predicates.read(subject, parts["rest"])
    return predicates.read(UNSAID, clause) if re.match(f"{VERB} ", clause) else _fragment(clause)


def _subject_first(clause: str) -> str:
    """Rewords "the name of her dog is …" and "change her age to …"."""
    if order := _CHANGE_TO.fullmatch(clause):
        return f"{order['what']} is {order['value']}"
    if (of := _OF.fullmatch(clause)) and _names_an_attribute(of["thing"]):
        return f"{of['owner']}'s {of['thing']} {of['rest']}"
    return clause


def _subject(written: str) -> str:
    return _SUBJECTS.get(written.lower()) or (written if terms(written) else UNSAID)


def _names_an_attribute(phrase: str) -> bool:
    """Whether "eyes are green" lacks only its owner. "The house is red" is about a house."""
    attribute = attributes.canonical(bare(phrase))
    return attributes.is_known(attribute) and (bare(phrase) == phrase or attribute.endswith("name"))


def _of_a_thing(owner: str, rest: str) -> list[Statement]:
    """What follows "her": "eyes are green", "dog's called Rex" or "sister lives in Goa"."""
    if bare(rest) != rest:
        return []
    if being := _THING_SPELLED_OUT.fullmatch(rest):
        return predicates.of_attribute(owner, being["thing"], being["rest"])
    if (short := _THING_IS.fullmatch(rest)) and short["short"]:
        return predicates.of_attribute(owner, short["thing"], f"is {short['short']}")
    if doing := _THING_DOES.fullmatch(rest):
        said = predicates.read(owner, doing["rest"])[:1]
        return [replace(each, attribute=NOTE, value=rest) for each in said]
    return []


def _fragment(clause: str) -> list[Statement]:
    if not terms(clause) or len(clause.split()) > _LONGEST_FRAGMENT:
        return []
    described = predicates.features(UNSAID, clause) or predicates.read(UNSAID, f"is {clause}")
    return [replace(each, fragment=True) for each in described]
