"""Reading what an English clause says of its subject: "is a healer", "has green eyes", "can't swim"."""

import re
from dataclasses import replace
from itertools import takewhile

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting.phrases import WORD, any_of, literally, pattern
from storykeeper.facts.spotting.statements import IT, ME, RELATION_TO_ME, UNSAID, Statement
from storykeeper.story.facts import NOTE

_ADVERB = any_of("""
    actually, really, always, now, still, definitely, literally, just, only, already, canonically, currently,
    also, technically, officially, fully, completely, in fact, very much
""")
_ADVERBS = f"(?:{_ADVERB} ){{0,3}}"
_MEANT_TO = any_of(
    "(is|are|am|was|were) (actually )?(supposed|meant) to, should( always| now)?, must, needs? to"
)
BE = _ADVERBS + any_of(f"""
    {_MEANT_TO} be, (has|have) (always |never |only ever )?been, became, becomes, is, are, am, was, were,
    turn(ed|s)(?! \\w+ into )
""")
_DOES_NOT = any_of("(does|do|did)( not|n'?t), can'?t, can ?not, won'?t, never, no longer")
# Verbs for how someone is, rather than for what they are doing.
_HABITS = any_of("""
    (wear|play|speak|own|drink|eat|smoke|use|ride|work|wield|fight|write|hate|love|like|prefer|fear|run|rule)s?,
    (live|drive|serve|worship|belong|sleep|sing|lead)s?, carr(y|ies), stud(y|ies), teach(es)?,
    (dislike|despise|loathe|adore)s?, has, have, can, died, lost, married, quit, retired, graduated, went to,
    used to
""")
VERB = f"(?:{BE}|{_ADVERBS}(?:{_DOES_NOT}|{_HABITS}|{literally(vocabulary.VERBS)}))"

_BEING = pattern(rf"(?P<verb>{BE}) {_ADVERBS}(?P<not>not |no longer |never )?{_ADVERBS}(?P<value>.+)")
_HAVING = pattern(rf"{_ADVERBS}(?:{_MEANT_TO} )?(?:has|have)(?: got| always had)? {_ADVERBS}(?P<what>.+)")
_DENYING = pattern(
    rf"{_ADVERBS}(?:{_DOES_NOT}|(?:has|have) (?:no|not|never))(?: even| ever)?(?: have| had)? (?P<what>.+)"
)
_HAS = pattern(r"\bha(?:s|ve|d)\b")
_NOT_OF_THE_PRESENT = pattern(rf"{_ADVERBS}(?:did|can|won)")
_RESTYLING = pattern(
    rf"{_ADVERBS}(?:has |have )?(?:cuts?|dye[sd]|shave[sd]|chopped|bleached|grew) (?:his|her|their|my) "
    r"(?P<part>hair|beard) (?P<value>.+)"
)
_TELLING = pattern(
    rf"(?:has )?{_ADVERBS}(?P<verb>{literally(vocabulary.VERBS)})(?: (?:in|on|at))? (?P<value>.+)"
)
_HABITUAL = pattern(rf"{_ADVERBS}{_HABITS}\b|always ")
_ACTING = pattern(rf"{_ADVERBS}(?:\w+(?:s|ed)|took|went|met|left|won|got|gave|broke|sold|had)\b")
# After "she doesn't smoke any more", this says how that came about and nothing new.
_LEAVING_OFF = pattern(
    r"(?:has )?(?:quit|stopped|g[ai]ven? (?:it |that )?up|got over it|grew out of it)(?: .+ ago)?"
)
_PAST = pattern(r"(?:was|were|did|had|\w+ed)\b(?! (?:always|supposed|meant|born|raised))")

_DETERMINER = any_of("an?, another, the, his, her, their, my, some, from, named, called, spel(led|t)")
_LEADING = pattern(rf"^(?:(?:in|on|at) )?(?:{_DETERMINER} )*")
# "A falconer", "in the south" and "Orsk" say what or where something is; "livid" only how it is just now.
_DEFINING = pattern(r"(?:an?|the|in|on|at|under|near|made|missing) |\d|(?-i:[A-Z][a-z])|\w+er than ")
_NAMED = pattern(r"(?:named|called) (?P<name>.+)")
_SOMEONES = pattern(rf"(?:(?P<mine>my)|(?P<whose>{WORD}(?: {WORD})?)'s) (?P<what>.+)")
_COLOURED = pattern(r"(?:an? |natural )*(?:(blonde?|brunette|redhead|ginger|bald)|(\w+)[ -](hair|eye)e?d)")
_WORN = pattern(rf"in (?:an? |his |her )?((?:.+ )?{literally(vocabulary.GARMENTS)}s?)")
_DONE_TO_SOMEONE = pattern(r"^\w+ (?:me|you|him|them|us|it)\b")  # "hit me" is an event, and no wrong value
_WHAT_OR_WHERE = pattern(r"(?:an?|in|on|at|from) ")  # of her mother, rather than who
_BETWEEN_TWO = ("relation", "marital status")


def bare(phrase: str) -> str:
    """A value without the little words that lead up to it."""
    return _LEADING.sub("", phrase)


def read(subject: str, predicate: str) -> list[Statement]:
    if being := _BEING.fullmatch(predicate):
        return [_qualified(_described(subject, being["value"]), being)]
    if denying := _DENYING.fullmatch(predicate):
        return _denied(subject, predicate, denying["what"])
    if (having := _HAVING.fullmatch(predicate)) and (found := features(subject, having["what"])):
        return found
    if restyling := _RESTYLING.fullmatch(predicate):
        return [Statement(subject, restyling["part"].lower(), restyling["value"], change=True)]
    if told := _told(subject, predicate):
        return told
    if _LEAVING_OFF.fullmatch(predicate):
        return []
    if _HABITUAL.match(predicate):
        return [Statement(subject, NOTE, predicate, habitual=True)]
    return [Statement(subject, NOTE, predicate, narrated=True)] if _ACTING.match(predicate) else []


def of_attribute(owner: str, thing: str, predicate: str) -> list[Statement]:
    """What "are green" says of someone's "eyes"."""
    if not (being := _BEING.fullmatch(predicate)):
        return []
    value, attribute = being["value"], attributes.canonical(thing)
    if named := _NAMED.fullmatch(value):
        value, attribute = named["name"], attributes.canonical(f"{thing}'s name")
    elif attribute in vocabulary.KIN and _WHAT_OR_WHERE.match(value):
        described = Statement(owner, NOTE, f"{thing} {predicate}", habitual=True)
        return [] if being["not"] else [replace(described, narrated=bool(_PAST.match(predicate)))]
    # "On her wrist" needs all of its words.
    value = value if attribute in vocabulary.MANY else bare(value)
    return [_qualified(Statement(owner, attribute, value, habitual=_defines(being["value"])), being)]


def related(subject: str, other: str, predicate: str) -> list[Statement]:
    """What "are cousins" says of the first of two people."""
    attribute = RELATION_TO_ME if other == ME else attributes.RELATION_TO + other
    said = read(subject, predicate)
    return [replace(each, attribute=attribute) for each in said if each.attribute in _BETWEEN_TWO]


def features(subject: str, listed: str) -> list[Statement]:
    """Reads "green eyes and a scar on her wrist", if every part is a feature."""
    found = [_feature(subject, bare(part)) for part in listed.split(" and ")]
    return [each for each in found if each] if all(found) else []


def _feature(subject: str, phrase: str) -> Statement | None:
    thing, _, name = phrase.replace(" called ", " named ").partition(" named ")
    # Not the brother in "has always wanted a brother".
    opening = takewhile(lambda word: bare(f"{word} "), thing.split()[:3])
    many = [named for word in opening if (named := attributes.canonical(word)) in vocabulary.MANY]
    if many:
        return Statement(subject, many[0], name or phrase)
    if name:
        return Statement(subject, attributes.canonical(f"{thing}'s name"), name)
    described, _, last = phrase.rpartition(" ")
    coloured = " " not in described and "colour" in attributes.facets(described)
    if described and (attributes.canonical(last) in vocabulary.SINGLE or coloured):
        return Statement(subject, attributes.canonical(last), described, habitual=True)
    return None


def _denied(subject: str, predicate: str, what: str) -> list[Statement]:
    """Reads "doesn't have blue eyes" as "eyes are not blue". What denies no one value stays as it was said."""
    if _DONE_TO_SOMEONE.search(what):
        return []
    shown = features(subject, what) if _HAS.search(predicate.removesuffix(what)) else []
    # "Has no last name" and "has no control over her magic" deny no value of a name or of magic.
    looks = [each for each in shown if all(map(attributes.facets, each.value.split()))]
    one_of_many = [each for each in shown if each.attribute in vocabulary.MANY]
    denied = next(iter(looks or one_of_many or _told(subject, what)), Statement(subject, NOTE, bare(what)))
    denial = Statement(subject, NOTE, predicate, denied.value, habitual=True, denial=True)
    one_value = looks == shown == [denied] or (denied.attribute == "home" and denied.value.istitle())
    if not one_value or _NOT_OF_THE_PRESENT.match(predicate):
        return [denial]
    return [replace(denial, attribute=denied.attribute, value=f"not {denied.value}")]


def _told(subject: str, predicate: str) -> list[Statement]:
    """A verb that names an attribute: "lives in Goa"."""
    telling = _TELLING.fullmatch(predicate)
    if not telling or telling["value"] in vocabulary.SURROUNDINGS["time of day"]:  # "works at night"
        return []
    return [Statement(subject, vocabulary.VERBS[telling["verb"].lower()], bare(telling["value"]))]


def _described(subject: str, value: str) -> Statement:
    """What follows "she is"."""
    if told := _told(subject, value):
        return told[0]
    if subject == IT and (shown := features(UNSAID, value)):  # "it is green eyes"
        return shown[0]
    if worn := _WORN.fullmatch(value):
        return Statement(subject, "clothing", worn[1])
    if coloured := _COLOURED.fullmatch(value):
        return Statement(subject, attributes.canonical(coloured[3] or "hair"), coloured[1] or coloured[2])
    if measure := attributes.measured_by(value):
        return Statement(subject, measure, value, habitual=True)
    attribute = attributes.implied_by(bare(value))
    if (someones := _SOMEONES.fullmatch(value)) and attribute in ("relation", "occupation"):
        attribute = RELATION_TO_ME if someones["mine"] else attributes.RELATION_TO + someones["whose"]
        return Statement(subject, attribute, someones["what"])
    if attribute == NOTE:
        return Statement(subject, NOTE, value, habitual=_defines(value))
    return Statement(subject, attribute, value if attribute == "relation" else bare(value))


def _defines(value: str) -> bool:
    return bool(_DEFINING.match(value) or attributes.facets(value))


def _qualified(statement: Statement, being: re.Match[str]) -> Statement:
    """A statement with the tense and the "not" of its verb."""
    statement = replace(statement, narrated=bool(_PAST.match(being[0])))
    if being["not"] or "never" in being["verb"].lower():
        return replace(statement, value=f"not {statement.value}", wrong=bare(statement.value), denial=True)
    return statement
