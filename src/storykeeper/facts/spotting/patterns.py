"""Spotting corrections and preferences with no model.

The languages say what a sentence states. This decides whether the user meant it as a correction: the less a
text is marked as out of character, the more other evidence it needs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting import english, english_cues, hindi
from storykeeper.facts.spotting.asides import Aside, asides
from storykeeper.facts.spotting.scopes import Reach, reach
from storykeeper.facts.spotting.statements import HE, ME, SHE, THEY, YOU, Proposal, Statement
from storykeeper.facts.spotting.subjects import Setting
from storykeeper.story.facts import NOTE, FactKind, Scope
from storykeeper.story.text import fold

_LONGEST_SENTENCE = 400
_LONGEST_VALUE = 12  # words
_SENTENCE = re.compile(r"(?:[^.!?।]|\.(?=\S)|(?<=\b[DM]r)\.|(?<=\b(?:Mrs|\sSt|\sMs))\.)+[.!?।]*")
_TAG_QUESTION = re.compile(
    r"[, ]+(?:remember|ok|okay|got it|yeah|alright|याद है(?: ना)?|ठीक है|समझे)\?+$", re.IGNORECASE
)
_CONTRAST = re.compile(r"\bnot\b|n'?t\b|rather than|instead of|नहीं", re.IGNORECASE)


@dataclass(frozen=True)
class _Reading:
    aside: Aside
    reach: Reach
    sentences: Sequence[str]
    grammar: ModuleType
    cues: ModuleType

    @property
    def about_the_writing(self) -> bool:
        # "For now" and "forever" are as likely in narration.
        scoped = re.search(
            r"stor(y|ie)|scene|\barc\b|\bau\b|chat|\brp\b|कहान|सीन|चैट|from now on|अब से", self.aside.text, re.I
        )
        return bool(self.cues.ABOUT_THE_WRITING.search(self.aside.text) or (self.reach.scope and scoped))


def _reading(aside: Aside) -> _Reading:
    grammar, cues = (hindi, hindi) if hindi.SCRIPT.search(aside.text) else (english, english_cues)
    extent = reach(english.normalised(aside.text))
    sentences = [
        _TAG_QUESTION.sub("", s.strip())
        for s in _SENTENCE.findall(extent.rest)
        if len(s) <= _LONGEST_SENTENCE
    ]
    return _Reading(aside, extent, sentences, grammar, cues)


def might_correct(text: str) -> bool:
    """A cheap test that ordinary narration and dialogue fail."""
    return any(map(_is_worth_reading, asides(text)))


def _is_worth_reading(aside: Aside) -> bool:
    if aside.kind == "marked" or _CONTRAST.search(aside.text) or reach(aside.text).scope:
        return True
    signs = [
        cues
        for each in (english_cues, hindi)
        for cues in (each.ABOUT_THE_WRITING, each.ABOUT_STYLE, each.INSISTS)
    ]
    return any(sign.search(aside.text) for sign in signs) or any(
        each.OPENS_A_CORRECTION.match(aside.text) for each in (english_cues, hindi)
    )


def spot(text: str, setting: Setting) -> list[Proposal]:
    readings = [_reading(aside) for aside in asides(text) if _is_worth_reading(aside)]
    return [found for reading in readings for found in _proposals(reading, setting, text)]


def read_as_fact(text: str, setting: Setting) -> list[Proposal]:
    """What a text states, when the user has already said that it is a fact."""
    reading = _reading(Aside(text.replace("’", "'"), "marked", text))
    stated = reading.grammar.statements(reading.sentences, _names(setting))
    return [_fact(each, reading, setting, "") for _, each in stated if each.subject != english.IT]


def _names(setting: Setting) -> list[str]:
    people = [member for member in setting.chat.members if member.character.kind != "voice"]
    return [
        name
        for member in people
        for name in (*member.character.names, *member.name.split())
        if len(name) > 2 or name == member.name
    ]


def _proposals(reading: _Reading, setting: Setting, message: str) -> Iterator[Proposal]:
    requests = [sentence for sentence in reading.sentences if _is_preference(sentence, reading)]
    for sentence in requests:
        yield preference(reading.grammar.trimmed(sentence), reading.reach, reading.aside.written, setting)
    asserted = [
        "" if s in requests or s.endswith("?") or reading.cues.NOT_ASSERTED.search(s) else s
        for s in reading.sentences
    ]
    found = [
        each
        for _, each in reading.grammar.statements(asserted, _names(setting))
        if _is_correction(each, reading, setting)
    ]
    # Beside a clear correction, a loose remark is its explanation and no second fact.
    clear = [each for each in found if each.attribute != NOTE or (each.wrong and not each.denial)]
    said_before = message.partition(reading.aside.written)[0]
    earlier: Proposal | None = None
    for statement in clear or found[:1]:
        yield (
            earlier := _fact(
                statement,
                reading,
                setting,
                earlier.subject if earlier else _lead_in(reading, statement) or said_before,
            )
        )


def _lead_in(reading: _Reading, statement: Statement) -> str:
    """The aside up to a statement's value, if that names someone whom a pronoun could mean."""
    before = reading.aside.text.partition(statement.value)[0]
    return before if re.search(r"(?<=\s)[A-Z]|^[A-Z]\w+ (?!is\b|has\b)", before) else ""


def _is_correction(statement: Statement, reading: _Reading, setting: Setting) -> bool:
    cues, text = reading.cues, reading.aside.text
    if statement.subject == english.IT or len(statement.value.split()) > _LONGEST_VALUE:
        return False
    known = attributes.is_known(statement.attribute)
    contrasted = bool(statement.wrong) and not statement.denial
    rejects_what_was_said = bool(statement.wrong) and setting.has_said(statement.wrong)
    scoped = reading.reach.scope is not None
    in_cast = statement.subject in (HE, SHE, THEY) or setting.member(statement.subject) is not None
    if not known and not (contrasted and rejects_what_was_said) and _is_a_remark(statement, cues):
        return False

    if statement.subject in (ME, YOU):  # as likely about the real person, or spoken without quotes
        about_the_role = re.search(r"my (character|char|oc|persona)|किरदार", text, re.IGNORECASE)
        topical = statement.attribute != NOTE and setting.has_said(
            attributes.names_of(statement.attribute)[0]
        )
        if not (
            about_the_role
            or rejects_what_was_said
            or (known and (scoped or topical or _kind_was_said(statement, setting)))
        ):
            return False
    elif (
        not in_cast
        and not (setting.has_said(statement.subject) and (known or contrasted or scoped))
        and not (statement.subject[0].isupper() and known)
    ):
        return False

    if reading.aside.kind == "marked":
        return bool(
            known
            or statement.wrong
            or scoped
            or reading.about_the_writing
            or cues.INSISTS.search(text)
            or setting.has_said(statement.attribute)
            or cues.OPENS_A_CORRECTION.match(text)
        )
    if reading.about_the_writing:
        return known or rejects_what_was_said or scoped or statement.attribute != NOTE
    if statement.past or statement.subject in (ME, YOU):
        return reading.aside.kind == "bracketed" and rejects_what_was_said and known
    durable = known and statement.attribute not in vocabulary.PASSING and _is_typical(statement)
    if reading.aside.kind == "bracketed":
        return (
            (durable and bool(statement.wrong or cues.INSISTS.search(text)))
            or (contrasted and rejects_what_was_said)
            or (known and scoped)
        )
    insists = cues.OPENS_A_CORRECTION.match(text) or re.search(r"supposed to|meant to|should be|चाहिए", text)
    alone = len(reading.sentences) <= 2
    return bool((durable and (insists or (contrasted and alone))) or (insists and rejects_what_was_said))


def _is_a_remark(statement: Statement, cues: ModuleType) -> bool:
    happening = re.match(r"(?:being|gonna|going|about to|\w+ing)\b|.* रह[ाीे] ", statement.value)
    return bool(cues.COMMENTARY.search(statement.value) or happening)


def _kind_was_said(statement: Statement, setting: Setting) -> bool:
    """Whether the story has just given some other value of this kind, such as another job."""
    return any(map(setting.has_said, vocabulary.KINDS.get(statement.attribute, ())))


def _is_typical(statement: Statement) -> bool:
    """ "Her eyes are cold, not kind" is narration. A correction of looks names a colour or a length."""
    return statement.attribute not in vocabulary.LOOKS or bool(attributes.facets(statement.value))


def _fact(statement: Statement, reading: _Reading, setting: Setting, said_before: str) -> Proposal:
    meant = setting.meant_by(statement, said_before)
    only = meant[0] if not isinstance(meant, str) and len(meant) == 1 else None
    return Proposal(
        FactKind.FACT,
        only.name if only else meant if isinstance(meant, str) else "",
        statement.value,
        reading.aside.written,
        statement.attribute,
        subject_id=only.id if only else None,
        candidates=() if only or isinstance(meant, str) else tuple(member.id for member in meant),
        wrong=statement.wrong,
        scope=reading.reach.scope,
        change=statement.change or reading.reach.onward,
    )


def _is_preference(sentence: str, reading: _Reading) -> bool:
    cues = reading.cues
    if cues.ONE_OFF.search(sentence) or re.match(
        r"\W*(what|why|how|should|do you|did|क्या)\b", sentence, re.IGNORECASE
    ):
        return False
    on_style = bool(cues.ABOUT_STYLE.search(sentence))
    lasting = reading.reach.scope is not None or bool(cues.STANDING_ORDER.search(sentence))
    if not reading.grammar.is_request(sentence):
        return (
            on_style
            and reading.reach.scope in (Scope.EVERYWHERE, Scope.STORY)
            and bool(re.search(r"\b(max|only|please|pls)\b", sentence))
        )
    if (
        re.search(
            r"\b(saying|writing|calling|making|giving|describing)\b.*\b(is|are|has)\b|\bshould be\b|\bforget\b",
            sentence,
        )
        and not on_style
    ):
        return False  # a correction in the form of an order
    if reading.aside.kind == "marked":
        return on_style or (
            lasting
            and not any(
                s.attribute != NOTE or s.wrong for _, s in reading.grammar.statements([sentence], ["\0"])
            )
        )
    unmistakable = re.search(
        r"repl(y|ies)|responses|paragraph|tense|person\b|emoji|asterisk|narrat|dialogue|prose|\blines\b|जवाब|इमोजी|संवाद",
        sentence,
        re.I,
    )
    return (on_style and bool(reading.about_the_writing or unmistakable)) or (
        lasting and reading.reach.scope == Scope.EVERYWHERE and reading.about_the_writing
    )


def preference(wish: str, extent: Reach, wording: str, setting: Setting) -> Proposal:
    """A preference is about a character if it names one, or says "he" or "she" where that can mean only one."""
    wish = re.sub(r"(?:\s*,)+", ",", wish).strip(" ,")
    meant = setting.named_in(wish)
    pronoun = re.search(r"\b(?:(he|him|his)|she|her)\b", fold(wish))
    if not meant and pronoun:
        found = setting.meant_by(Statement(HE if pronoun[1] else SHE, NOTE, wish), wording)
        meant = [] if isinstance(found, str) else found
    elif not meant and extent.scope == Scope.CHARACTER and len(setting.chat.characters) == 1:
        meant = setting.chat.characters
    only = meant[0] if len(meant) == 1 else None
    return Proposal(
        FactKind.PREFERENCE,
        only.name if only else "",
        wish,
        wording,
        attributes.topic_of(wish),
        subject_id=only.id if only else None,
        candidates=tuple(member.id for member in meant)
        if pronoun and len(meant) > 1 and not setting.named_in(wish)
        else (),
        scope=extent.scope,
    )


def could_be_preference(sentence: str) -> bool:
    """Whether a model's claim that this is a preference is believable. Other scripts get the benefit of the doubt."""
    if hindi.SCRIPT.search(sentence):
        return hindi.is_request(sentence)
    on_style = english_cues.ABOUT_STYLE.search(sentence) or english_cues.STANDING_ORDER.search(sentence)
    return not sentence.isascii() or bool(
        on_style
        and not english_cues.ONE_OFF.search(sentence)
        and english.is_request(english.normalised(sentence))
    )
