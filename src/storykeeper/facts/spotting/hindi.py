"""Reading Hindi sentences as statements about someone or something. The verb comes last."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from storykeeper.facts import attributes
from storykeeper.facts.spotting.statements import HE, ME, SHE, THEY, Statement
from storykeeper.story.facts import NOTE


def _either(alternatives: str) -> re.Pattern[str]:
    # Not \b, which Python places inside a word, at its vowel signs.
    letter = r"[\u0900-\u0963]"
    return re.compile(rf"(?<!{letter})(?:{'|'.join(alternatives.split()).replace('_', ' ')})(?!{letter})")


SCRIPT = re.compile(r"[\u0900-\u097f]")
ABOUT_THE_WRITING = _either(r"""
    कार्ड सुधार\S* (?:गलत|ग़लत)_लिख\S* बार[_-]बार (?:मेरा|मेरे|मेरी)_किरदार ठीक_कर\S* प्लीज़ प्लीज कितनी_बार तुमने_लिखा
    पहले_(?:भी|ही)_(?:बताया|कहा)
""")
OPENS_A_CORRECTION = re.compile(r"\W*(?:अरे,? )?(?:असल में|दरअसल|नहीं[, ]+रुको|रुको|नहीं,|याद रखो|याद रखना|गलत|ग़लत)")
INSISTS = _either("असल_में दरअसल हमेशा याद अब गलत ग़लत कभी चाहिए")
NOT_ASSERTED = _either(
    r"अगर काश शायद सोचो मान_लो होता_तो होती_तो सोच_रह\S* सपन\S+ झूठ मज़ाक मजाक क्या_(?:वो|वह)"
)
CHANGES = _either(r"अब कटवा\S* रंगवा\S* बन_(?:गया|गई|गयी|चुक\S+)")
COMMENTARY = _either(
    r"मज़ा मजा मस्त कमाल बढ़िया शानदार अच्छ\S+ प्यार\S+ ज़बरदस्त जबरदस्त गज़ब गजब बहुत कितन\S+ सही ठीक नाराज़ थक\S+"
)
REQUESTS = _either(
    r"लिखो लिखना लिखें लिखिए लिखा_करो रखो रखना रखें रखिए करो करना करें कीजिए मत चाहिए दो देना बोले बोलो लगाओ डालो पसंद"
)
ABOUT_STYLE = _either(r"""
    जवाब\S* उत्तर संवाद\S* वर्णन पैराग्राफ\S* वाक्य\S* शब्द\S* भाषा हिंदी हिन्दी अंग्रेज़ी अंग्रेजी उर्दू इमोजी भूतकाल वर्तमान_काल
    गाल(?:ी|ियाँ|ियां) हिंसा खून\S* ख़ून\S* शायरी लाइन\S* रिप्लाई लहज\S+ मेरे_किरदार मेरी_तरफ़?
""")
STANDING_ORDER = _either("हमेशा कभी बंद_करो")
ONE_OFF = _either("इस_बार (?:अगला|अगले|पिछला|पिछले)_जवाब दोबारा")

_FILLERS = "अरे यार भाई सुनो रुको वैसे असल_में दरअसल याद_रखो याद_रखना याद_रहे प्लीज़ प्लीज सुधार बल्कि लेकिन पर और अब तो ना जी कि हमेशा_से"
_FILLER = _either(_FILLERS).pattern
_EDGES = re.compile(
    rf"^(?:[\s,.!।]|{_FILLER}|नहीं(?= रुको|$))+|(?:[\s,.!।]|{_either('यार भाई ना जी प्लीज़ प्लीज अब').pattern})+$"
)
_IS = r"(?:है|हैं|हूँ|हूं|हो|था|थी|थे|(?:होना|होनी|होने) चाहिए)"
_OWNERS = {
    "उसका": THEY,
    "उसकी": THEY,
    "उसके": THEY,
    "उनका": THEY,
    "उनकी": THEY,
    "उनके": THEY,
    "मेरा": ME,
    "मेरी": ME,
    "मेरे": ME,
}
_PRONOUNS = {"वो": THEY, "वह": THEY, "वे": THEY, "उसे": THEY, "उसने": THEY, "मैं": ME, "मैंने": ME, "मुझे": ME}
_VERBS = {
    r"(.+) (?:में|पर) रहत\S+": "home",
    r"(.+) (?:पहन\S+|पहन (?:रख|रह)\S+|पहने हुए)": "clothing",
    r"(.+) (?:का|की|के|से) बन\S+": "material",
    r"(.+) से": "hometown",
}


def trimmed(text: str) -> str:
    return _EDGES.sub("", text)


def is_request(sentence: str) -> bool:
    return bool(REQUESTS.search(re.sub("याद रख\\S+|ठीक कर\\S+|(?:होना|होनी|होने) चाहिए", "", sentence)))


def statements(sentences: Sequence[str], names: Sequence[str]) -> Iterator[tuple[int, Statement]]:
    for place, sentence in enumerate(sentences):
        cut = re.split(rf"[,;:—]| - | बल्कि |(?<=नहीं) (?!{_IS}|\S+त[ाीे]\b)", sentence)
        found, wrong = None, ""
        for clause in filter(None, map(trimmed, cut)):
            head = _head(clause, names)
            subject, attribute, rest = head or (
                found.subject if found else "",
                found.attribute if found else NOTE,
                clause,
            )
            if denied := re.fullmatch(rf"(?:न कि (.+)|(.+?) (?:{_IS} )?नहीं(?: \S+)?(?: {_IS})?)", rest):
                wrong = wrong or _value(denied[1] or denied[2])
                found = found or (Statement(subject, attribute, rest, denial=True) if subject else None)
            elif subject and (found is None or found.denial) and re.search(rf" {_IS}$", rest):
                subject, attribute = (
                    (found.subject, found.attribute) if found and attribute == NOTE else (subject, attribute)
                )
                found = _statement(subject, attribute, rest)
        if found:
            yield place, replace(found, wrong=wrong, change=bool(CHANGES.search(sentence)))


def _head(clause: str, names: Sequence[str]) -> tuple[str, str, str] | None:
    """A clause's subject, the attribute that it names, and the rest."""
    clause = re.sub("^मेरा किरदार", "मैं", re.sub("^मेरे किरदार क([ाीे])", r"मेर\1", clause))
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    owned = re.fullmatch(
        rf"(?:({'|'.join(_OWNERS)})|({known}|\S+) क[ाीे]) (?!पास)((?:पसंदीदा |असली |पूरा )?\S+(?: का (?:रंग|नाम))?) (.+)",
        clause,
    )
    if owned and not re.fullmatch(_IS, owned[4]):
        thing, _, name = owned[3].partition(" का नाम")
        attribute = (
            f"{thing}'s name" if owned[3].endswith(" का नाम") and not name else attributes.canonical(owned[3])
        )
        return _OWNERS.get(owned[1]) or owned[2], attribute, trimmed(owned[4])
    if plain := re.fullmatch(rf"({known}|{'|'.join(_PRONOUNS)})(?: (?:ने|को))? (.+)", clause):
        subject = _PRONOUNS.get(plain[1], plain[1])
        gendered = {"ता है": HE, "ती है": SHE}.get(clause[-5:], THEY)
        return gendered if subject == THEY else subject, NOTE, trimmed(plain[2])
    if thing_is := re.fullmatch(r"(\S+) (एक .+|.+ नहीं)", clause):
        return thing_is[1], NOTE, thing_is[2]
    return None


def _value(phrase: str) -> str:
    return re.sub(r"^एक | (?:रंग )?क[ाीे]$", "", re.sub(rf" {_IS}$", "", phrase))


def _statement(subject: str, attribute: str, rest: str) -> Statement:
    said, past = re.sub(rf" {_IS}$", "", rest), rest.endswith(("था", "थी", "थे"))
    if attribute != NOTE:
        return Statement(subject, attribute, _value(said), past=past)
    for verb, named in _VERBS.items():
        if found := re.fullmatch(verb, said):
            return Statement(subject, named, found[1], past=past)
    implied = attributes.implied_by(_value(said))
    return Statement(subject, implied, rest if implied == NOTE else _value(said), past=past)
