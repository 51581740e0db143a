"""Tidying English as it is typed, and cutting it into clauses."""

import re

from storykeeper.facts import vocabulary
from storykeeper.facts.spotting.phrases import END, any_of, literally, pattern

_SHORTHAND = {
    "u": "you",
    "ur": "your",
    "bday": "birthday",
    "fav": "favourite",
    "fave": "favourite",
    "yrs": "years",
    "bc": "because",
    "cuz": "because",
    "thats": "that's",
}
_SHORT = pattern(rf"(?<![\w'.-])(?:{'|'.join(_SHORTHAND)})(?![\w'-])")
_CONTRACTIONS = [
    (pattern(short), long)
    for short, long in {
        r"\b(he|she)'?s(?= got\b| (?:always |never )?(?:had|been)\b)": r"\1 has",
        r"\b(he|she)'?s\b|\b(it|that)'s\b": r"\1\2 is",
        r"\b(i)'?m\b": r"\1 am",
        r"\b(i)'?ve\b": r"\1 have",
        r"\b(they|you)'?re\b|\b(we)'re\b": r"\1\2 are",
        r"\b(is|are|was|were|has|have)n'?t\b": r"\1 not",
        r"[ ,]+(remember|ok|okay|got it|alright)\?{1,9}": r", \1.",  # a tag asks nothing
        r"(?<=\w) (?-i:r)(?= \w)": " are",
        r" ?(?:!=|≠) ?": ", not ",
        r" ?= ?": " is ",
    }.items()
]

_SHAPE = literally(vocabulary.LENGTHS | vocabulary.TEXTURES | vocabulary.MANNERS)
_HUE, _FEATURE = literally(vocabulary.COLOURS | vocabulary.SHADES), literally(vocabulary.LOOKS)
_ADJECTIVES = rf"(?:{_SHAPE},? (?:and )?){{1,3}}(?:{_SHAPE}|{_HUE}(?: {_HUE})?)"
# The commas of "has long, dark hair" and "her hair is long, curly, and red" end no clause.
_DESCRIPTION = pattern(
    rf"\b(?:has|have|got|{_FEATURE} and) (?:an? )?{_SHAPE}(?:,? (?!not )[\w-]+){{1,4}}?(?= {_FEATURE}\b)"
    rf"|\b{_FEATURE} (?:is|are) {_ADJECTIVES}(?= and |[,.!]|$)"
)

_INTERJECTIONS = """
    nope, nah, wait, u+m+, u+h+, e+r+m*, ugh, hm+, hey, oh, ah, oops, whoops, whoa, ok, okay, yeah, yes, yep,
    well, psst, ahem, sorry, dude, bro, omg, wtf, bruh, excuse me, hold (on|up), hang on, my bad, listen,
    i meant
"""
_ASIDES = """
    btw, fyi, iirc, afaik, tbh, lol, lmao, haha+, ffs, smh, pls, plz, please, thanks, thx, ty, actually,
    again, remember, by the way, for the record, now, though, tho, technically, (un)?fortunately,
    obviously, seriously, basically
"""
_LINKS = "so, and, but, also, just, anyway, because, since, then, plus"
# Not the "no" of "no emojis".
_NO = r"no+(?=\W*$|[,.!]| (?:no+|wait|he|she|his|her|my|the|i|it|its|they)\b| (?-i:[A-Z]))"
_OPENING = pattern(rf"(?:\W|{_NO}|(?:{any_of(_INTERJECTIONS)}|{any_of(_ASIDES)}|{any_of(_LINKS)}){END})+")
_CLOSING = any_of("""
    ok, okay, too, instead, here, last time, before, earlier, any ?more, dude, you know, these days,
    all along, as well, after all
""")
_LAST_WORD = pattern(rf" (?:{any_of(_ASIDES)}|{_CLOSING})$")

_SUBJECT = any_of("he, she, they, i, it, his, her, their, my, you, your, we")
# Words after which a new statement starts, even with no comma: "I told you she is a healer".
_REPORTS = any_of("""
    said, says, told you, telling you, mentioned, established, agreed, decided, remember, forgot, forgetting,
    forget, note, reminder, mind, sure, clear, clarify, meant?, let'?s say, btw, fyi, lol, lmao, record,
    heads up, correction, thing, retcon, canon, (?<!n't )(?<!nt )(?<!not )know
""")
_AUXILIARY = any_of("is, are, am, was, were, do, does, did, has, have, should, must, will, can, would")
_LINKS_A_CLAUSE = any_of(f"""
    but, because, cause, which, rather than, instead of, where did, (so|since) {_SUBJECT},
    (as|like) (i|we|you), and (?!i are)({_SUBJECT}|{_AUXILIARY}|not|always|never|now),
    and (?-i:[A-Z])\\w+('s| is| has)
""")
_EMBEDS = any_of("""
    that, how, when, where, while, until, if, whether, like, out, once, after, before, knows?, reali[sz]es?
""")
_BELONGS_TO_NOT = f"(?:{_AUXILIARY}|actually|definitely|also|and|but|rather|please)"
# Where one clause ends. Each pattern's group is the word before the joint, which stays.
_JOINTS = [
    pattern(r"()(?:[;:()—–…]|,(?!\d{3})| -{1,3}>? |\.{2,}|(?<=\w)- )"),
    pattern(rf"() (?={_LINKS_A_CLAUSE}\b)"),
    pattern(rf"\b({_REPORTS})(?: that)? (?=(?:{_SUBJECT}|the|(?-i:[A-Z])\w+)(?: \w|'s))"),
    pattern(rf"\b(?!{_EMBEDS} )(\w+) (?=(?:he|she|they|it) (?:is|are|has)\b)"),
    pattern(rf"\b(?!{_BELONGS_TO_NOT} )(\w+) (?=not\b)"),
]


def respelled(text: str) -> str:
    text = _SHORT.sub(lambda found: _SHORTHAND[found[0].lower()], text)
    for short, long in _CONTRACTIONS:
        text = short.sub(long, text)
    return _DESCRIPTION.sub(lambda found: found[0].replace(",", ""), text)


def split(sentence: str) -> list[str]:
    for joint in _JOINTS:
        sentence = joint.sub("\\1\n", sentence)
    return [clause.strip() for clause in sentence.splitlines() if re.search(r"\w", clause)]


def trimmed(clause: str) -> str:
    opening = _OPENING.match(clause)
    clause = _without_end_marks(clause[opening.end() if opening else 0 :])
    while filler := _LAST_WORD.search(clause):
        clause = _without_end_marks(clause[: filler.start()])
    return clause


def _without_end_marks(text: str) -> str:
    marks = re.match(r"[^\w\u0900-\u0963]*", text[::-1])
    return text[: len(text) - marks.end()] if marks else text
