"""Reading a Hindi clause. Its subject comes first and its verb last."""

import re
from dataclasses import replace

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting.language import NameWords
from storykeeper.facts.spotting.phrases import END, any_of, literally, pattern
from storykeeper.facts.spotting.statements import HE, ME, MY_CHARACTER, SHE, THEY, UNSAID, YOU, Statement
from storykeeper.story.facts import NOTE
from storykeeper.story.words import terms

_IS = any_of("है, हैं, हूँ, हो, था, थी, थीं, थे, (होना|होनी|होने) चाहिए")
_OF = "क[ाीे]"
_PRONOUNS = {
    **dict.fromkeys(("वो", "वह", "वे", "उसे", "उसने", "उसको", "उन्हें"), THEY),
    **dict.fromkeys(("मैं", "मैंने", "मुझे"), ME),
    **dict.fromkeys(("मेरा किरदार", "मेरे किरदार", "मेरी किरदार", "मेरा कैरेक्टर", "मेरे कैरेक्टर"), MY_CHARACTER),
}
_OWNERS = {
    **dict.fromkeys(("उसका", "उसकी", "उसके", "उनका", "उनकी", "उनके", "इसका", "इसकी", "इसके"), THEY),
    **dict.fromkeys(("मेरा", "मेरी", "मेरे"), ME),
    **dict.fromkeys(("तुम्हारा", "तुम्हारी", "तुम्हारे", "आपका", "आपकी", "आपके", "तेरा", "तेरी", "तेरे"), YOU),
}
_VERBS = {
    "home": pattern(r"(.+) (?:में|पर) रहत\S+"),
    "clothing": pattern(r"(.+?) पहन(?:[ाीे]| रख\S+| रह\S+)(?: हु\S+)?"),
    "material": pattern(r"(.+) (?:का|की|के|से) बन[ाीे]"),
    "hometown": pattern(rf"(.+) (?:से|में पैदा हु\S+|{_OF} रहने वाल\S+)"),
}

_FILLER = any_of("""
    अरे, यार, सुनो, रुको, वैसे, असल में, दरअसल, (याद|ध्यान) (रखो|रखना|रहे), प्लीज़, बल्कि, लेकिन, पर, और, अब, तो, जी, कि,
    हमेशा से, ओह, सॉरी, एक मिनट, btw
""")
_OPENING = pattern(rf"(?:[\s,.!।]|(?:{_FILLER}|नहीं){END})+")
_LAST_WORD = pattern(rf" {any_of('यार, ना, न, जी, प्लीज़, अब, वैसे, btw')}$")
_MID_FILLER = pattern(rf" {any_of('असल में, दरअसल, तो, अब, हमेशा से')}(?= )")
_TAG = pattern(rf"[ ,]+{any_of('याद है( ना?)?, ठीक है, समझे')}\?{{1,9}}")
_AFTER_A_VERB = "(?:{})".format("|".join(f"(?<= {verb})" for verb in ("है", "हैं", "बताऊँ", "बताऊं", "कहूँ", "बोलूँ")))
_DONE = any_of(
    r"हुआ, हुई, हुए, गया, गई, गए, किया, लग[ाीे], मिल[ाीे], मर[ाीे], आया, आई, रहा, रही, रहे, चाहिए, \S+ेग[ाी], \S+ेंगे"
)
# A clause ends at its "is", and at a "not" that no verb follows.
_JOINT = pattern(
    rf"[,;:—()]| - | बल्कि | कि (?<!न कि )|(?<= नहीं) (?!(?:{_IS}|{_DONE}|\S+त[ाीे]){END})|{_AFTER_A_VERB} "
)
_DENIAL = pattern(rf"(?:न|ना) कि (?P<rather>.+)|(?P<what>.+?)(?: {_IS})? नहीं(?P<verb>(?: \S+){{0,3}})")
_FORMERLY = pattern(r"^पहले (\S+) (?:था|थीं?|थे)$")  # and so is no longer
_ENDS_IN_IS = pattern(rf" {_IS}$")
_PRESENT = pattern(rf" {any_of('है, हैं, हूँ, हो, चाहिए')}$|नहीं")
_HABITUAL = pattern(rf"\S+त[ाीे](?: {_IS})?$|^एक |पास |पसंद|नफ़?रत")
_THING = rf"(?P<thing>(?:(?:पसंदीदा|असली|पूरा|छोट[ाीे]|बड़[ाीे]) )?\S+(?: {_OF} (?:रंग|नाम))?)"
# A place or a thing, unless the first word belongs to what follows it, as a value or an object does.
_BOUND = rf"(?:में|पर|से|{_OF}|साल|रंग|नहीं|पसंद|\S+त[ाीे])"
_THING_IS = pattern(rf"(?P<thing>\S+) (?!{_BOUND} )(?P<rest>\S+ .*{_IS}|एक .+|{literally(_OWNERS)} \S+ नहीं)")
_COUNT = any_of("एक, दो, तीन, चार, पाँच, कोई, सिर्फ़")


def respelled(text: str) -> str:
    return _TAG.sub(", याद रहे।", text)


def split(sentence: str) -> list[str]:
    return [clause.strip() for clause in _JOINT.split(sentence) if clause.strip(" .!।")]


def trimmed(clause: str) -> str:
    opening = _OPENING.match(clause)
    clause = clause[opening.end() if opening else 0 :].rstrip(" ,.!।")
    while filler := _LAST_WORD.search(clause):
        clause = clause[: filler.start()].rstrip(" ,.!।")
    return clause


def read(clause: str, names: NameWords) -> list[Statement]:
    if not terms(clause):
        return []
    subject, attribute, rest = _opening(_MID_FILLER.sub("", clause), names)
    rest = _FORMERLY.sub(r"\1 नहीं है", rest)
    if not (denial := _DENIAL.fullmatch(rest)):
        return [_statement(subject, attribute, rest)]
    wrong = _statement(subject, attribute, (denial["rather"] or denial["what"]).removesuffix(" में"))
    bare = subject == UNSAID and not denial["verb"]
    value = f"{wrong.value} नहीं" if wrong.attribute != NOTE else rest
    return [replace(wrong, value=value, wrong=wrong.value, habitual=not bare, denial=True, fragment=bare)]


def _opening(clause: str, names: NameWords) -> tuple[str, str, str]:
    """A clause's subject, the attribute that it names, and the rest."""
    who = literally([*names, *_PRONOUNS])
    owner = rf"(?:(?P<who>{who}|\S+) {_OF}|(?P<pronoun>{literally(_OWNERS)})(?! किरदार| कैरेक्टर))"
    owned = re.fullmatch(rf"{owner} (?!पास |{_COUNT} ){_THING} (?!{_IS}$|नहीं$)(?P<rest>.+)", clause)
    if owned:
        subject = _OWNERS.get(owned["pronoun"]) or _PRONOUNS.get(owned["who"]) or owned["who"]
        thing, named, _ = owned["thing"].partition(" का नाम")
        return subject, attributes.canonical(f"{thing}'s name" if named else thing), owned["rest"]
    if plain := re.fullmatch(rf"(?P<who>{who})(?: (?:ने|को|जी|{_OF}))? (?P<rest>.+)", clause):
        subject = _PRONOUNS.get(plain["who"], plain["who"])
        gendered = {"ता है": HE, "ती है": SHE}.get(clause[-5:], THEY)
        return gendered if subject == THEY else subject, NOTE, plain["rest"]
    if not (thing_is := _THING_IS.fullmatch(clause)):
        return UNSAID, NOTE, clause
    attribute = attributes.canonical(thing_is["thing"])
    if attribute in vocabulary.LOOKS:
        return THEY, attribute, thing_is["rest"]
    return thing_is["thing"], NOTE, thing_is["rest"]


def _statement(subject: str, attribute: str, rest: str) -> Statement:
    said = _ENDS_IN_IS.sub("", rest)
    value = re.sub(rf"^एक | (?:रंग )?{_OF}$", "", said)
    statement = Statement(
        subject,
        attribute,
        value,
        narrated=" " in rest and not _PRESENT.search(rest),
        habitual=bool(_HABITUAL.search(rest)),
        fragment=subject == UNSAID,
    )
    if attribute != NOTE:
        return replace(statement, value=said if attribute in vocabulary.MANY else value)
    for named, verb in _VERBS.items():
        if found := verb.fullmatch(said):
            return replace(statement, attribute=named, value=found[1])
    implied = attributes.implied_by(said)
    return replace(statement, attribute=implied, value=rest if implied == NOTE and " " in said else value)
