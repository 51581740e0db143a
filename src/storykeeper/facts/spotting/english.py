"""Reading English sentences as statements about someone or something."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting import english_cues as cues
from storykeeper.facts.spotting.statements import HE, ME, SHE, THEY, YOU, Statement
from storykeeper.story.facts import NOTE
from storykeeper.story.words import terms

IT = "it"

_CONTRACTIONS = [
    (r"\b(he|she)'?s got\b|\b(he|she)'?s(?= (?:always|never) (?:had|been))", r"\1\2 has"),
    (r"\b(he|she|it|that)'?s\b", r"\1 is"),
    (r"\b(name|hair|job|surname|age)'s\b", r"\1 is"),
    (r"\b(\w+)'s(?= (?:an?|not|actually|supposed|from|\d+)\b)", r"\1 is"),
    (r"\b(i)'?m\b", r"\1 am"),
    (r"\b(they|you)'?re\b", r"\1 are"),
    (r"\b(is|are|was|were|do|does|did|has|have|should)n'?t\b", r"\1 not"),
]
_FILLER = re.compile(
    r"""^(?:\W|(?:no+(?!\ (?:\w+\ )?\w)|nope|nah|wait|um+|uh+|ugh|hm+|hey|oh|ah|ok|okay|so|and|but|also|actually|again|well|just|btw|fyi|psst
    |pls|plz|please|sorry|dude|bro|lol|omg|ffs|anyway|correction|remember(?:\ that)?|note\ that|reminder(?:\ that)?|retcon
    |(?:small|quick|tiny|minor|little)\ \w+|for\ the\ record|keep\ in\ mind(?:\ that)?|do\ not\ forget(?:\ that)?|to\ be\ clear
    |(?:i|we)(?:'ve|\ have)?\ (?:already\ )?(?:told\ you|said|established|agreed|mentioned)(?:\ that)?|like\ i\ said|as\ i\ said
    |(?:the|his|her|my)\ (?:card|persona)\ (?:literally\ )?says|you\ forgot(?:\ that)?|so\ you\ know|let'?s\ say|no(?=\ (?:wait|no|he|she|his|her|my|the|i|it)\b))\b)+""",
    re.IGNORECASE | re.VERBOSE,
)
_TRAILER = re.compile(
    r"(?:\W|\b(?:btw|fyi|lol|lmao|tho|though|please|pls|plz|thanks|thx|ty|remember|actually|now|again|ok|okay|too|instead|here"
    r"|anymore|pls fix|dude|by the way|you know|these days|from the start|all along))+$",
    re.IGNORECASE,
)
_PRONOUNS = {
    **dict.fromkeys(("he", "his", "him"), HE),
    **dict.fromkeys(("she", "her"), SHE),
    **dict.fromkeys(("they", "their"), THEY),
    **dict.fromkeys(("i", "my", "my character", "my char", "my oc", "my persona"), ME),
    **dict.fromkeys(("you", "your", "your character"), YOU),
    **dict.fromkeys(("it", "its", "that", "those"), IT),
}
_WORD = r"[\w'-]+"
_CLAUSE_BREAK = re.compile(
    r"\s?[,;:()—–]\s?|\s-+\s|\.{2,}|…|\s(?:but|because|bc|cause|since|so|like (?=i|you|we)|which|as (?=i|you|we))\s?\b"
    r"|\sand (?=(?:he|she|they|i|it|his|her|my|you|we|not|always|has been)\b)"
    r"|(?<!\bis)(?<!\bare)(?<!\bam)(?<!\bwas)(?<!\bwere)(?<!\bdo)(?<!\bdoes)(?<!\bdid)(?<!\bhas)(?<!\bhave)(?<!\bshould)\s(?=not\b)"
    r"|\s(?=rather than\b|instead of\b)",
    re.IGNORECASE,
)
_REJECTED = re.compile(
    r"(?:not|never|rather than|instead of|(?:drop|lose|forget|ignore|scrap)(?= the)|(?:you|u) (?:keep saying|keep writing|said|wrote|put)) (.+)",
    re.IGNORECASE,
)
_ADVERBS = r"(?:(?:actually|really|always|now|still|definitely|literally|just|only|already|canonically|currently|also) )*"
_IS = (
    r"(?:(?:is|are|am|was|were) (?:actually )?(?:supposed|meant) to be|(?:should|must|needs? to) (?:always |now )?be"
    r"|(?:has|have) (?:always |never )?been|became|becomes|turned|turns|is|are|am|was|were)"
)
_BEING = re.compile(
    rf"(?P<left>.+?) {_ADVERBS}(?P<verb>{_IS}) {_ADVERBS}(?P<not>not |no longer |never )?{_ADVERBS}(?P<value>.+)",
    re.I,
)
_HAS = re.compile(
    rf"{_ADVERBS}(?:(?:is|are) (?:supposed|meant) to |should )?(?:has|have)(?: got| always had)? {_ADVERBS}(?P<what>.+)",
    re.I,
)
_RESTYLES = re.compile(
    r"(?:has |just )*(?:cuts?|dye[sd]|shave[sd]|chopped) (?:his|her|their|my) (?P<part>\w+) (?P<value>.+)",
    re.I,
)
_VERB = re.compile(
    rf"{_ADVERBS}(?P<verb>{'|'.join(vocabulary.VERBS)}|live|drive|work as|moved to)(?: (?:in|on|at))? (?P<value>.+)",
    re.I,
)
_DOES = re.compile(
    rf"{_ADVERBS}(?:(?:does|do|did) not|can'?t|cannot|can|never|no longer|\w+(?:s|ed)|lost|took|went|met|left|won) .",
    re.I,
)
_DENIES = re.compile(
    rf"{_ADVERBS}(?:(?:does|do|did) not|never|no longer|has no|have no)(?: have)? (.+)", re.I
)


def normalised(text: str) -> str:
    for contraction, expansion in _CONTRACTIONS:
        text = re.sub(contraction, expansion, text, flags=re.IGNORECASE)
    return text


def trimmed(text: str) -> str:
    return _TRAILER.sub("", _FILLER.sub("", text))


def statements(sentences: Sequence[str], names: Sequence[str]) -> Iterator[tuple[int, Statement]]:
    """What some sentences say, each statement with the place of its sentence."""
    found: list[tuple[int, Statement]] = []
    rejected = ""
    for place, sentence in enumerate(sentences):
        for clause in filter(None, map(trimmed, _CLAUSE_BREAK.split(sentence))):
            last = found[-1][1] if found else None
            read = [
                replace(each, change=each.change or bool(cues.CHANGES.search(sentence)))
                for each in _read(clause, names)
            ]
            if not read and (said := _REJECTED.fullmatch(clause)):
                if last and not last.wrong:
                    found[-1] = found[-1][0], replace(last, wrong=_bare(said[1], last))
                else:
                    rejected = said[1]
                continue
            if last and last.denial and (answer := _in_its_place(last, clause, read, found[-1][0] == place)):
                found[-1] = place, answer
                continue
            found += [(place, replace(each, wrong=each.wrong or _bare(rejected, each))) for each in read]
            rejected = "" if read else rejected
    yield from found


def _in_its_place(
    denied: Statement, clause: str, read: Sequence[Statement], same_sentence: bool
) -> Statement | None:
    """ "Her eyes aren't blue, they're green" is one correction."""
    if not read:
        short = (
            same_sentence and len(clause.split()) <= 3 and denied.value.startswith("not ") and terms(clause)
        )
        read = [Statement(IT, attributes.implied_by(_bare(clause)), _bare(clause))] if short else []
    if not read or read[0].denial or (read[0].subject not in (denied.subject, HE, SHE, THEY, IT)):
        return None
    inherits = read[0].attribute == NOTE or (read[0].subject in (THEY, IT) and denied.attribute != NOTE)
    attribute = denied.attribute if inherits else read[0].attribute
    return replace(
        read[0], subject=denied.subject, attribute=attribute, wrong=denied.wrong, change=denied.change
    )


def _bare(phrase: str, beside: Statement | None = None) -> str:
    """A value without its article, or the words that it shares with the value it is contrasted with."""
    phrase = re.sub(
        r"^(?:(?:an?|the|his|her|their|my|some|in|on|at|from|named|called) )+", "", phrase, flags=re.I
    )
    for name in attributes.names_of(beside.attribute) if beside else ():
        phrase = re.sub(rf" (?:{re.escape(name)}|ones?)$", "", phrase, flags=re.IGNORECASE)
    return phrase


def _read(clause: str, names: Sequence[str]) -> list[Statement]:
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    who = rf"(?:(?:my|your) (?:character|char|oc|persona)|(?:(?-i:[A-Z]\w+) )?(?:{known})|(?:the )?(?-i:[A-Z][\w-]+(?: [A-Z][\w-]+)*)|(?:the|our) [\w-]+(?: [\w-]+)??)"
    owned = re.fullmatch(
        rf"(?:(?P<pronoun>his|her|their|your|its|my(?! (?:character|char|oc|persona)\b))|(?P<who>{who})(?:'s|')|(?P<sloppy>{known})s) (?P<rest>.+)",
        clause,
        re.I,
    )
    if reordered := re.fullmatch(
        rf"the (\w+) of ({who}(?:'s \w+)?|(?:his|her|my) \w+) ({_IS} .+)", clause, re.IGNORECASE
    ):
        thing = reordered[2] if re.search(r"'s |^(?:his|her|my) ", reordered[2]) else f"{reordered[2]}'s"
        return _read(f"{thing} {reordered[1]} {reordered[3]}", names)
    if owned:
        being = _BEING.fullmatch(owned["rest"])
        subject = _subject(owned["pronoun"] or owned["who"] or owned["sloppy"])
        return _of_attribute(subject, being) if being and len(being["left"].split()) <= 4 else []
    parts = re.fullmatch(
        rf"(?P<who>(?:he|she|they|i|you|it|that|those)\b|{who}(?= {_ADVERBS}(?:{_IS}|has|have|does|\w+s)\b)|{who}) (?P<rest>.+)",
        clause,
        re.I,
    )
    if not parts or (parts["who"].lower() not in _PRONOUNS and not terms(parts["who"])):
        return []
    return _of_subject(_subject(parts["who"]), parts["rest"], who)


def _subject(written: str) -> str:
    return _PRONOUNS.get(written.lower(), written)


def _of_attribute(subject: str, being: re.Match[str]) -> list[Statement]:
    left, value = being["left"], being["value"]
    if named := re.fullmatch(r"(?:named|called) (.+)", value, re.IGNORECASE):
        left, value = f"{left}'s name", named[1]
    attribute = attributes.canonical(left)
    if attribute in vocabulary.MANY or not attributes.is_known(attribute):
        return [
            _statement(subject, attribute, value if attribute in vocabulary.MANY else _bare(value), being)
        ]
    return [_statement(subject, attribute, _bare(value), being)]


def _statement(subject: str, attribute: str, value: str, being: re.Match[str]) -> Statement:
    past = being["verb"].lower() in ("was", "were") and attribute != "hometown" and "always" not in being[0]
    if being["not"] or "never" in being["verb"]:
        return Statement(subject, attribute, f"not {value}", _bare(value), past=past, denial=True)
    return Statement(subject, attribute, value, past=past)


def _of_subject(subject: str, rest: str, who: str) -> list[Statement]:
    if has := _HAS.fullmatch(rest):
        if not _DENIES.fullmatch(rest) and not re.match(r"(?:been|never|not|to)\b", has["what"]):
            return _of_features(subject, has["what"]) or [Statement(subject, NOTE, f"has {has['what']}")]
    if restyled := _RESTYLES.fullmatch(rest):
        return [Statement(subject, attributes.canonical(restyled["part"]), restyled["value"], change=True)]
    being = _BEING.fullmatch(f"x {rest}")
    being = being if being and being["left"] == "x" else None
    if verb := _VERB.fullmatch(being["value"] if being else rest):
        verbs = {
            "live": "home",
            "moved to": "home",
            "drive": "vehicle",
            "work as": "occupation",
            **vocabulary.VERBS,
        }
        attribute, value = verbs[verb["verb"].lower()], _bare(verb["value"])
        return [
            _statement(subject, attribute, value, being) if being else Statement(subject, attribute, value)
        ]
    if being:
        return [_statement(subject, *_described(being["value"], who), being)]
    if denied := _DENIES.fullmatch(rest):
        return [Statement(subject, NOTE, rest, _bare(denied[1]), denial=True)]
    return [Statement(subject, NOTE, rest)] if _DOES.match(rest) and subject != IT else []


def _described(value: str, who: str) -> tuple[str, str]:
    """The attribute and value in what follows "she is"."""
    if worn := re.fullmatch(r"in an? (.+)", value, re.IGNORECASE):
        return (
            ("clothing", worn[1])
            if worn[1].split()[-1].lower() in vocabulary.GARMENTS
            else (NOTE, f"is {value}")
        )
    if kin := re.fullmatch(rf"({who})'s (.+)", value, re.IGNORECASE):
        return f"relation to {kin[1]}", kin[2]
    if coloured := re.fullmatch(
        r"(?:an? )?(?:(blonde?|brunette|redhead|bald)|(\w+)-(hair|eye)e?d)", value, re.IGNORECASE
    ):
        return attributes.canonical(coloured[3] or "hair"), coloured[1] or coloured[2]
    attribute = attributes.implied_by(_bare(value))
    return attribute, _bare(value) if attribute != NOTE else value


def _of_features(subject: str, what: str) -> list[Statement]:
    """ "Green eyes and red hair"."""
    found = []
    for feature in re.split(r" and ", what):
        described, _, part = _bare(feature).rpartition(" ")
        if described and attributes.canonical(part) in vocabulary.SINGLE:
            found.append(Statement(subject, attributes.canonical(part), described))
        elif (first := _bare(feature).partition(" "))[2] and attributes.canonical(
            first[0]
        ) in vocabulary.MANY:
            found.append(
                Statement(
                    subject,
                    attributes.canonical(first[0]),
                    _bare(first[2]) if first[2].startswith(("named", "called")) else first[2],
                )
            )
        else:
            return []
    return found


def is_request(sentence: str) -> bool:
    return any(
        cues.REQUESTS.match(_FILLER.sub("", clause)) for clause in [sentence, *_CLAUSE_BREAK.split(sentence)]
    )
