"""What a value claims: when two say the same, and when one denies the other."""

import re
from functools import lru_cache

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import head_of, thing_of
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.text import fold
from storykeeper.story.words import stems, words

ClaimMatter = tuple[str, ...]  # what a value speaks of, without its "not"

UNFILED = (NOTE, "relation")  # the attributes under which "has no brother" or "an only child" is kept

FIGURE = re.compile(rf"(?:\d+|(?:{'|'.join(sorted(vocabulary.COUNTS | vocabulary.NUMBERS))})\b)")
_AN_AMOUNT = re.compile(rf"\b{FIGURE.pattern}\S*")
_A_DATE = re.compile(rf"(?i)\b(?:in|on|at) (?:{'|'.join(sorted(vocabulary.DATES))})\b")
_A_PLACE = re.compile(
    r"(?<=\w)(?<!interested)(?<!believes)(?<!fluent)(?<!skilled)(?<!trained)(?<!good)(?<!bad)(?<!keen)(?<!\bis)"
    r" (?:in|on|at) .+"
)
_ALL_OF_IT = re.compile(r"^(?:the )?[A-Z][\w-]+$|(?<=^in ).+")
_CALL_ME = re.compile(r"(?:please )?call me (?!out\b)\w+(?: \w+)?(?:, not \w+)?")
_NEGATION = re.compile(r"\b(?:not?|never)\b|n['’]t|नहीं")
_OWNING = re.compile(r"ha(?:s|ve) (?:an?|\d+|two|three|four|many|several) ")


@lru_cache(maxsize=4096)
def _gist(value: str) -> frozenset[str]:
    return frozenset([stem for word in words(value) for stem in stems(word)] or [fold(value)]) | set(
        _NEGATION.findall(fold(value))[:1]
    )


def negates(text: str) -> bool:
    return bool(_NEGATION.search(fold(text)))


def same_value(one: str, other: str) -> bool:
    """Whether two values have the same stems, and both or neither deny them."""
    return _gist(one) == _gist(other)


def states(value: str, part: str) -> bool:
    """Whether a value says this, perhaps among more: "pale blue" says "blue"."""
    return bool(part) and _gist(part) <= _gist(value)


@lru_cache(maxsize=65_536)
def stance(value: str) -> tuple[ClaimMatter, bool]:
    """What a value is about, and whether it denies that. "Hates tea" is "doesn't like tea"."""
    text = fold(value).replace("’", "'").replace("only child", "not have siblings")
    said = [part for word in words(text) for part in _plainly(word)]
    matter = tuple(stem for word in said if word != "not" for stem in stems(word) or [word])
    return matter, said.count("not") % 2 == 1


def _plainly(word: str) -> list[str]:
    return vocabulary.PLAINLY.get(word, word).split()


@lru_cache(maxsize=4096)
def _leaning(wish: str, subject: str) -> tuple[ClaimMatter, bool]:
    """The same for a preference. "Mira should stop swearing" denies "swear more"."""
    said = [word for word in words(fold(wish).replace("’", "'")) if word not in words(fold(subject))]
    plain = ("not" if word in vocabulary.LESS_OF else word for word in said if word not in vocabulary.MORE_OF)
    plain_words = [part for word in plain for part in _plainly(word)]
    matter = {stem for word in plain_words if word != "not" for stem in stems(word)}
    return (tuple(sorted(matter)), plain_words.count("not") % 2 == 1) if matter else stance(wish)


def stance_of(fact: Fact) -> tuple[ClaimMatter, bool]:
    return _leaning(fact.value, fact.subject) if fact.kind == FactKind.PREFERENCE else stance(fact.value)


def contradicts(one: str, other: str) -> bool:
    return opposed(stance(one), stance(other))


def opposed(one: tuple[ClaimMatter, bool], other: tuple[ClaimMatter, bool]) -> bool:
    """Whether one stance denies the other."""
    return one[0] == other[0] and one[1] != other[1]


def denies(value: str, part: str) -> bool:
    """Whether a value says that this part of it is not so."""
    return states(value, part) and stance(value)[1] and not stance(part)[1]


def only_denies(fact: Fact) -> bool:
    """Whether it rules out one value of an attribute, as "not blue" does, and leaves every other possible."""
    return fact.attribute != NOTE and denies(fact.value, fact.wrong)


def implications(fact: Fact) -> frozenset[ClaimMatter]:
    """What a denial of it might speak of. Whoever has a brother called Tom has a brother, and has siblings."""
    asserts = fact.kind == FactKind.FACT and not stance(fact.value)[1]
    return _implications(fact.attribute, fact.value) if asserts else frozenset()


@lru_cache(maxsize=65_536)
def _implications(attribute: str, value: str) -> frozenset[ClaimMatter]:
    if attribute == NOTE:
        had = head_of(fold(value)).split()[-1:] if _OWNING.match(fold(value)) else []
    else:
        thing = thing_of(attribute)
        had = [thing, value, f"{value} {thing}", *vocabulary.COUNTED_AMONG.get(thing, ())]
    verbs = (verb for verb, told in vocabulary.VERBS.items() if told == attribute)
    done = (f"{verb} {link} {value}" for verb in verbs for link in ("", "in", "in the"))
    return frozenset(stance(each)[0] for each in (*(f"has {each}" for each in had), *done))


def overturns(one: Fact, other: Fact) -> bool:
    """Whether either denies the other outright, so that neither is just another value for the same thing."""
    return any(
        note.attribute in UNFILED and stance(note.value)[1] and stance(note.value)[0] in implications(fact)
        for note, fact in ((one, other), (other, one))
    )


def frame_of(fact: Fact) -> str | None:
    """A note with a blank for its figure, place, time or name: "owes me _ gold", "was found in _"."""
    value = fact.value.rstrip(".")
    if fact.attribute != NOTE:
        return None
    if fact.kind == FactKind.PREFERENCE:
        return "call me _" if _CALL_ME.fullmatch(fold(value)) else None
    # A thing is in one place, but a person can be in love and in the choir.
    blanks = _AN_AMOUNT, _A_DATE, _A_PLACE, *(() if fact.subject_id else (_ALL_OF_IT,))
    for kind, blank in enumerate(blanks):
        frame, found = blank.subn(f"_{kind}", value)
        if found:
            return fold(frame)
    return None
