"""Whether a remark is a fact, a preference or nothing: a linear model over its words and their roles.

`benchmarks/fit_remarks.py` writes the weights, and shows what each threshold catches and lets through.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from math import exp

import regex

from storykeeper.facts import attributes
from storykeeper.facts.claims import negates
from storykeeper.facts.spotting import statements
from storykeeper.facts.spotting.scopes import reach
from storykeeper.story.facts import NOTE, FactKind
from storykeeper.story.language import language_of
from storykeeper.story.names import name_parts
from storykeeper.story.rarity import rarity
from storykeeper.story.text import fold
from storykeeper.story.words import is_unspaced, term_set, terms, word_terms

SURE, LIKELY = 0.9, 0.75  # the chances from which a remark is saved, and offered for approval
WEIGHTS = files(__package__) / "weights.tsv"

_LONGEST_PARSED = 400  # characters
_COMMON, _RARE = 0.2, 0.9  # rarities
_WHOSE = dict.fromkeys(("he", "she", statements.MY_CHARACTER), "someone") | {
    pronoun: pronoun for pronoun in (statements.ME, statements.YOU, statements.IT, "they")
}
_TOKEN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]|\d+|[\p{Latin}\p{Cyrillic}\p{Devanagari}\p{M}']+|\w+|\S"
)


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What gives a remark's words their roles."""

    roles: tuple[tuple[str, str], ...]
    """Each folded name or part of one, with "CAST" or "USER"."""
    story: Set[int]
    """The terms of the latest reply and of the facts in force."""


@dataclass(frozen=True, slots=True)
class Classification:
    """What the model makes of a text."""

    kind: FactKind
    """The likelier of the two kinds."""
    chance: float
    """That it is either, from 0 to 1."""


def surroundings(cast: Iterable[str], user: Iterable[str], told: Iterable[str]) -> Surroundings:
    """Make the surroundings from the characters' names, the user's, and what the user may be correcting."""
    named = ((name, role) for names, role in ((cast, "CAST"), (user, "USER")) for name in names)
    roles = {part: role for name, role in named for part in (fold(name), *name_parts(name)) if terms(part)}
    return Surroundings(tuple(roles.items()), frozenset().union(*map(term_set, told)))


def classify(text: str, around: Surroundings) -> Classification:
    """Judge an out-of-character remark, or a part of one."""
    weights, fact, preference = _weights(), 0.0, 0.0
    for name, value in features(text, around).items():
        if found := weights.get(name):
            fact, preference = fact + value * found[0], preference + value * found[1]
    odds = exp(min(fact, 50)) + exp(min(preference, 50))
    return Classification(FactKind.FACT if fact >= preference else FactKind.PREFERENCE, odds / (1 + odds))


def features(text: str, around: Surroundings) -> dict[str, float]:
    """A text's features and their values, which shrink in a long text so that length alone proves little."""
    typed, roles, language = ["^"], ["^"], language_of(text)
    for token in _tokens(text, around):
        role = token if token.isupper() else _role(token, language)
        typed.append(role if role == "NUMBER" else token.replace("'", "") or token)
        echoes = role in ("WORD", "RARE") and not around.story.isdisjoint(word_terms(token))
        roles.append("ECHO" if echoes else role)
    typed.append("$")
    roles.append("$")
    outline = [
        role for role in roles if not role.isalpha() or role in ("CAST", "USER", "NOT", "ECHO", "NUMBER")
    ]
    found = dict.fromkeys(["always", *_grammar(text, around)], 1.0)
    items: Sequence[str]
    for group, share, items, sizes in (
        ("words", 0.65, typed, (1, 2)),
        ("roles", 0.7, roles, (2, 3)),
        ("outline", 0.4, outline, (2, 3, 4)),
        ("letters", 0.75, "_".join(typed), (2, 4, 6)),
    ):
        cuts = (items[i : i + size] for size in sizes for i in range(len(items) - size + 1))
        runs = set(map(("" if group == "letters" else " ").join, cuts))
        found.update(dict.fromkeys((f"{group}: {run}" for run in runs), share / (len(runs) + 4) ** 0.3))
    return found


def _grammar(text: str, around: Surroundings) -> Iterator[str]:
    """Features for what little is parsed: a scope, a wrong value, and whom each clause states something of."""
    extent, roles = reach(text[:_LONGEST_PARSED]), dict(around.roles)
    rest, wrong = statements.contrast_in(statements.respelled(extent.rest))
    if extent.named or extent.onward:
        yield "grammar: a scope"
    for said in filter(None, (statements.read(each, tuple(roles)) for each in statements.clauses(rest))):
        is_named = fold(said.subject) in roles or said.subject.istitle()
        whose = _WHOSE.get(said.subject, "someone" if is_named else "a thing")
        is_figurative = said.attribute in attributes.LOOKS and not attributes.sides_of(wrong or said.value)
        is_a_roll = said.attribute == "age" and not (fold(said.subject) in roles or said.subject in _WHOSE)
        what = "a statement" if said.attribute == NOTE or is_figurative or is_a_roll else "an attribute"
        yield f"grammar: {what} of {whose}"
        if wrong:
            yield f"grammar: a wrong {'number' if any(map(str.isdecimal, wrong)) else 'value'} of {whose}"


def _tokens(text: str, around: Surroundings) -> Iterator[str]:
    """The folded words and signs of a text, with a role in capitals for each name."""
    roles = dict(around.roles)
    for place, piece in enumerate(_names(tuple(roles)).split(fold(text))):
        yield from [roles[piece]] if place % 2 else _TOKEN.findall(piece)


@lru_cache(maxsize=32)
def _names(names: tuple[str, ...]) -> regex.Pattern[str]:
    """Finds a name, with any short ending that its language adds."""
    either = "|".join(map(regex.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    letter = r"[\p{Latin}\p{Cyrillic}\p{Devanagari}]"
    return regex.compile(rf"(?<!{letter})({either})(?:\p{{Cyrillic}}{{1,2}})?(?=s?(?!{letter}))")


@lru_cache(maxsize=16_384)
def _role(token: str, language: str) -> str:
    """Common words and signs stand for themselves."""
    if token.isdecimal():
        return "NUMBER"
    if negates(token):
        return "NOT"
    if not token[0].isalpha():
        return token if token.isascii() or token in "，。।" else "SYMBOL"
    rare = rarity(token, language)
    if rare <= _COMMON or not word_terms(token):
        return token
    return "RARE" if rare >= _RARE and not is_unspaced(token) else "WORD"


@cache
def _weights() -> dict[str, tuple[float, float]]:
    rows = (line.split("\t") for line in WEIGHTS.read_text(encoding="utf-8").splitlines()[1:])
    return {name: (float(fact), float(preference)) for name, fact, preference in rows}
