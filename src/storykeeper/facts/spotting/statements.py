"""Finding a clause's subject, and its attribute and value where those are plain. Otherwise it stays a sentence."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import regex

from storykeeper.facts import attributes
from storykeeper.facts.spotting.cues import any_of
from storykeeper.story.facts import NOTE
from storykeeper.story.words import terms

THIRD_PERSON, ME, MY_CHARACTER, YOU, IT = ("he", "she", "they"), "I", "my character", "you", "it"
_PRONOUNS = {
    word: pronoun
    for pronoun, forms in {
        "he": "he, his",
        "she": "she, her",
        "they": "they, their, वो, वह, उसे, उसका, उसकी, उसके",
        ME: "i, my, मैं, मेरा, मेरी, मेरे",
        MY_CHARACTER: "my character, my char, my oc, मेरा किरदार",
        YOU: "you, your",
        IT: "it, we, there",
    }.items()
    for word in forms.split(", ")
}

_RESPELLINGS = {
    r"\b(he|she|(?-i:[A-Z])\w+)'?s(?= got\b| been\b)": r"\1 has",
    r"\b(he|she)'?s\b|\b(it|there)'s\b|\b(it)s(?= \w+,? (?:\w+ )?not\b)": r"\1\2\3 is",
    r"(?<!let)'s(?= (?:an?|the|not|in|on|from|called|named|\d+)\b)": " is",
    r"\b(i)'?m\b": r"\1 am",
    r"\b(they|you|we)'re\b|(?<=\w) (?-i:r)\b": r"\1 are",
    r"\b(is|are|was|were)n'?t\b": r"\1 not",
    r"\b(?:is|are) (?:supposed|meant) to be\b": "is",
    r"((?:\bhis|\bher|'s) \w+) should be\b": r"\1 is",
    r"\b(is|are|am|has) actually\b": r"\1",
    r"\bu\b": "you",
    r"\b(?:(?:could|can) you )?(?:change|make) ((?:his|her|\w+'s) (?:eyes?|hair)(?: colou?r)?)(?: to)? ": r"\1 is ",
    r"[ ,]+(?:remember|right|ok|okay)\?{1,9}": ".",  # a tag asks nothing
    r",? (?:rather than|instead of)\b": ", not",
    # "She isn't a mage, she's a healer" is one statement.
    r"\b(is|are|am|was) (?:not|no longer) ([^,.;]{1,40}?)[,.;]? (?:but )?(?:he|she|it|they|i|we) \1 ([^,.;]+)": (
        r"\1 \3, not \2"
    ),
    r"\b(is|are) not ([^,.;]{1,40})[,.;] (?:it is|they are) ([^,.;]+)": r"\1 \3, not \2",
    r"\bdoesn'?t (\w\w)\w* ([^,.;]{1,40})[,.;] (?:he|she) (\1[^,.;]+)": r"\3, not \2",
    r"(\S+(?: में)?) नहीं,? (?:बल्कि )?(?!है|हूँ|पता|जानत)([^,।]+ (?:है|हैं|हूँ))": r"\2, \1 नहीं",
}
_RESPELLED = [(re.compile(short, re.IGNORECASE), long) for short, long in _RESPELLINGS.items()]

FILLER = any_of("""
    no+(?=[,.!]| (no|wait|he|she|his|her)\\b), nope, nah, wait, u+m+, u+h+, oh, oops, ok(ay)?, yeah, sorry, wtf, so,
    and, but, also, just, btw, fyi, lol, lmao, actually, remember( that)?, please, pls, tho, though, again,
    after all, by the way, i meant, for (future reference|the record), let'?s (say|make it canon)( that)?,
    अरे( नहीं)?, याद रखना, यार, रुको, असल में, वैसे
""")
_ADVERB = any_of("always, now, still, only, just, already, also, both, secretly, currently")
_BE = any_of("is, are, am, was, were, has been")
# Verbs for how things are, rather than for what someone is doing.
_STATES = any_of(r"""
    has, have, can, can'?t, cannot, (does|do)(n'?t| not), never, no longer, used to, grew up, died, lost, moved, dyed,
    (live|work|own|speak|wear|play|drive|use|hate|love|like|know|owe|rule|keep|belong|smoke|drink|call|fear|eat)s,
    carries, studies, teaches, goes by, cut (his|her) hair
""")
_VERB = rf"(?:{_ADVERB} )?(?:{_BE}|{_STATES})\b"
_NOUNS = r"[\w'-]+(?: (?!(?:i|he|she|it|you|that|and|who)\b)[\w'-]+){0,3}?"
_ARTICLE = re.compile(r"(?i)^(?:(?:in|at) )?(?:an?|the|our|his|her|my) |^(?:in|at|from) ")
_AUXILIARY = any_of(
    "is, are, am, was, were, do, does, did, has, have, had, can, will, would, should, but, and, or"
)
_CONTRAST = regex.compile(
    rf"(?i)(?:[,.;]|(?<!\b{_AUXILIARY})) not (?!that |just |only )"
    rf"([^,.;!]{{1,40}}?)(?: {FILLER})*(?=[,.;!]|$)|, ([^,।]{{1,30}}?)(?: में)? नहीं(?=[,।!]|$)"
)
_JOINT = re.compile(
    r"[;:()—–]|,(?!\d{3})| - | (?:but|because|since|considering) | and (?=(?:his|her|he|she|i) )"
)
_EDGES = re.compile(rf"(?i)^(?:\W|{FILLER}(?!\w))+|(?: {FILLER}|[\s,.!?।😀-🙏])+$")

_FEATURE = any_of(", ".join(name for names in attributes.LOOKS.values() for name in names))
_PLACE = r"(?P<value>(?-i:[A-Z][\w-]+(?: [A-Z][\w-]+)?))"
# What plainly gives an attribute its value. An empty name takes the attribute from the words.
_PLAIN = [
    (name, re.compile(rf"(?:{_ADVERB} )?{form}(?: now)?", re.IGNORECASE))
    for name, form in [
        ("age", r"(?:is|am) (?P<value>\d{1,2}|\d{1,4}(?= years old))(?: years old)?"),
        ("dominant hand", r"(?:is|am) (?P<value>(?:left|right)[ -]handed)"),
        ("name", r"is (?:called|named) (?P<value>\S+(?: \S+){0,2})"),
        ("home", rf"(?:lives? in|moved to) {_PLACE}"),
        ("hometown", rf"was born in {_PLACE}"),
        ("clothing", r"(?:is|am) wearing (?:an? )?(?P<value>.+)"),
        (
            "",
            rf"ha(?:s|ve)(?: got)? (?!no )(?:an? )?(?P<value>[\w-]+(?: [\w-]+){{0,3}}?) (?P<name>{_FEATURE})",
        ),
        ("", r"(?:cut|dyed) (?:his|her|my) (?P<name>hair) (?P<value>\S+)"),
    ]
]
_THING_IS = re.compile(
    r"(?i)(?P<name>.+?) (?:is|are) (?P<called>called |named )?(?P<value>\S+(?: \S+){0,3}?)(?: now)?"
)
_HINDI_THING_IS = re.compile(r"(?P<name>\S+) (?P<called>)(?P<value>\S+(?: \S+)?) (?:है|हैं)")


@dataclass(frozen=True, slots=True)
class Statement:
    subject: str  # as written, a pronoun, or empty
    said: str  # the clause, less its subject if that can be spared
    attribute: str = NOTE
    value: str = ""  # only with an attribute


def respelled(text: str) -> str:
    """A text with its shorthand written out, and each contrast put as "this, not that"."""
    for short, long in _RESPELLED:
        text = short.sub(long, text)
    # The commas of "has long, dark hair" end no clause.
    return re.sub(
        rf"(?i)\bhas (?:[\w-]+,? ){{2,4}}{_FEATURE}\b", lambda found: found[0].replace(",", ""), text
    )


def contrast_in(text: str) -> tuple[str, str]:
    """A text without its "not blue", and the value that this names as wrong."""
    if not (found := _CONTRAST.search(text)):
        return text, ""
    return text[: found.start()] + text[found.end() :], bare(found[1] or found[2])


def clauses(sentence: str) -> list[str]:
    """A sentence's clauses, without the fillers at their ends."""
    return list(filter(None, map(trimmed, _JOINT.split(sentence))))


def trimmed(text: str) -> str:
    return _EDGES.sub("", " ".join(text.split()))


def bare(phrase: str) -> str:
    """A value without the little words that lead up to it."""
    return _ARTICLE.sub("", phrase)


def is_pronoun(subject: str) -> bool:
    return subject in _PRONOUNS.values()


@lru_cache(maxsize=32)
def _openings(names: tuple[str, ...]) -> list[re.Pattern[str]]:
    """How a statement can start, given the names of one cast. `owned` is what follows an owner."""
    cast = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    known = rf"my (?:character|char|oc)|मेरा किरदार|{cast}"
    forms = [
        rf"(?P<who>(?:{known})(?='?s )|his|her|their|my(?! (?:character|char|oc)\b)|your)(?:'?s)?"
        rf" (?P<owned>{_NOUNS} {_VERB}.*)",
        rf"(?P<who>{known}|he|she|they|it|i|you|we|there) (?P<rest>(?:{_VERB}|\w+(?:s|ed)\b|and \w+ {_VERB}).*)",
        rf"(?P<who>(?:the )?[\w-]+(?: (?-i:[A-Z])[\w-]+)?)'s (?P<owned>{_NOUNS} {_VERB}.*)",
        rf"(?P<who>{_NOUNS}) (?P<rest>{_VERB} .+)",
        rf"(?P<who>(?:{known})(?= क[ाीे] )|उसक[ाीे]|मेर[ाीे](?! किरदार))(?: क[ाीे])? (?P<owned>.+ (?:है|हैं))",
        rf"(?P<who>{known}|वो|वह|उसे|मैं) (?P<rest>.+ (?:है|हैं|हूँ))",
    ]
    return [re.compile(form, re.IGNORECASE) for form in forms]


def read(clause: str, names: tuple[str, ...]) -> Statement | None:
    """What an English or Hindi clause says of its subject, if it is a statement."""
    if not (found := next(filter(None, (form.fullmatch(clause) for form in _openings(names))), None)):
        return None
    who, parts = found["who"], found.groupdict()
    subject = _PRONOUNS.get(who.lower()) or (re.sub(r"(?i)^(?:the|our) ", "", who) if terms(who) else "")
    if owned := parts.get("owned"):
        return _of_a_thing(Statement(subject, clause), owned)
    rest = parts["rest"]
    is_needed = subject in (IT, "") or rest.startswith("and ")
    statement = Statement(subject, clause if is_needed else rest)
    denial = re.match(r"(?i)do(?:es)?(?:n'?t| not) ", rest)
    for name, form in () if is_needed else _PLAIN:
        plain = form.fullmatch(rest[denial.end() if denial else 0 :])
        if plain and (name != "age" or not who.lower().startswith("the ")):
            value = f"not {plain['value']}" if denial else plain["value"]
            return replace(statement, attribute=name or attributes.canonical(plain["name"]), value=value)
    return statement


def _of_a_thing(statement: Statement, owned: str) -> Statement:
    if not (plain := _THING_IS.fullmatch(owned) or _HINDI_THING_IS.fullmatch(owned)):
        return statement
    attribute = attributes.canonical(f"{plain['name']}'s name" if plain["called"] else plain["name"])
    is_known = (
        attributes.is_basic(attribute) or attribute.endswith("name") or attribute.startswith("favourite ")
    )
    if is_known or ("'s " in attribute and attributes.is_basic(attribute.rpartition("'s ")[2])):
        return replace(statement, attribute=attribute, value=re.sub(r"^an? ", "", plain["value"]))
    return statement
