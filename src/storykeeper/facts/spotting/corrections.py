"""The story facts that a remark puts right."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting import evidence, pronouns
from storykeeper.facts.spotting.phrases import literally, pattern
from storykeeper.facts.spotting.reading import statements
from storykeeper.facts.spotting.remarks import Remark
from storykeeper.facts.spotting.statements import (
    IT,
    PRONOUNS,
    RELATION_TO_ME,
    THE_SCENE,
    UNSAID,
    Proposal,
    Statement,
)
from storykeeper.facts.spotting.subjects import Setting, addressed
from storykeeper.story.cast import Member
from storykeeper.story.facts import NOTE, FactKind, Scope
from storykeeper.story.text import fold
from storykeeper.story.words import terms, words

_DIGITS_OF_AN_AGE = 2  # when nothing else says that it is one


def corrections(
    remark: Remark, sentences: Sequence[str], setting: Setting, said_before: str
) -> list[Proposal]:
    """What these sentences of a remark correct. `said_before` is the message up to the remark."""
    stated = _read(sentences, remark, setting)
    meant = [each for each in stated if evidence.weight(each, remark, setting) >= evidence.ENOUGH]
    # Beside a clear correction, a loose statement is its explanation and no second fact.
    clear = [each for each in meant if _is_clear(each)]
    first = sorted(meant, key=lambda each: (each.narrated, each.denial))[:1]
    return [
        _proposal(part, remark, setting, said_before)
        for each in clear or first
        for part in _for_each_person(each, setting)
    ]


def stated_in(remark: Remark, setting: Setting) -> list[Proposal]:
    """All that a remark states, when the user has already said that it is a fact."""
    return [
        _proposal(part, remark, setting, "")
        for each in _read(remark.sentences, remark, setting)
        if each.subject not in (IT, UNSAID) or (each.wrong and attributes.is_known(each.attribute))
        for part in _for_each_person(each, setting)
    ]


def _read(sentences: Sequence[str], remark: Remark, setting: Setting) -> list[Statement]:
    """Their statements, less any like "Kaito's are grey" that the story cannot complete."""
    stated = (_completed(each, setting) for each in statements(sentences, remark.language, setting.names))
    return [each for each in stated if not (each.elliptic and each.attribute == NOTE)]


def _for_each_person(statement: Statement, setting: Setting) -> list[Statement]:
    """Reads "Kaito is the healer, not Mira" as a fact about each of them."""
    one, other, value = setting.member(statement.subject), setting.member(statement.wrong), statement.value
    if statement.denial or not one or not other or one == other or not value.islower():
        return [statement]
    if statement.attribute in (*vocabulary.KINDS, *vocabulary.LOOKS) or value.startswith(
        ("the ", "a ", "an ")
    ):
        denied = replace(statement, value=f"not {value}", wrong=value)
    elif statement.attribute == NOTE and value.startswith("has "):
        denied = replace(statement, value=value.replace("has", "doesn't have", 1), wrong="")
    else:
        return [statement]
    return [replace(statement, wrong=""), replace(denied, subject=other.name)]


def _is_clear(statement: Statement) -> bool:
    return not statement.denial and (attributes.is_known(statement.attribute) or bool(statement.wrong))


def _completed(statement: Statement, setting: Setting) -> Statement:
    """A statement with what it leaves unsaid filled in from the story."""
    if statement.elliptic and statement.attribute == NOTE:
        return replace(statement, attribute=_attribute_in_question(statement, setting))
    if statement.attribute == RELATION_TO_ME:
        return replace(statement, attribute=attributes.RELATION_TO + setting.chat.user.name)
    if _is_some_other_number(statement, setting):
        return replace(statement, attribute=NOTE)
    if statement.subject in (UNSAID, IT) and statement.attribute == NOTE:
        if (misspelt := setting.member(statement.value)) and _is_a_slip_for(statement, setting):
            return replace(statement, subject=misspelt.name, attribute="name")
        return replace(statement, attribute=_attribute_beside(statement.wrong, setting))
    thing, attribute = statement.subject, "value" if _fills_in(statement, setting) else statement.attribute
    if thing in PRONOUNS or not (owner := pronouns.owner_of(thing, setting)):
        return replace(statement, attribute=attribute)
    attribute = thing if attribute in (NOTE, "value") else f"{thing}'s {attribute}"
    return replace(statement, subject=owner.name, attribute=attributes.canonical(attribute))


def _fills_in(statement: Statement, setting: Setting) -> bool:
    """Whether it says what a password or a year is, rather than what it is like."""
    noun, value = fold(statement.subject).rpartition(" ")[2], statement.value
    if noun not in vocabulary.PLACEHOLDERS or setting.member(statement.subject):
        return False
    if statement.attribute == NOTE:
        return noun in vocabulary.WATCHWORDS and " " not in value and fold(value) not in vocabulary.KEPT_BACK
    return statement.attribute == attributes.implied_by(value)


def _is_some_other_number(statement: Statement, setting: Setting) -> bool:
    """Whether "it's 12, not 14", which reads as an age, is rather about a room, a roll or a treasure."""
    if not (statement.attribute == "age" and statement.value.isdecimal() and statement.wrong.isdecimal()):
        return False
    if _has_an_age(statement.subject, setting) or _fills_in(statement, setting):
        return False
    if not (line := setting.line_with(statement.wrong)):
        return len(statement.value) > _DIGITS_OF_AN_AGE
    someone_is = (
        rf"{literally(['I', 'you', 'he', 'she', 'they', *setting.names])}(?:['’](?:m|s|re)| am| is| are|,)"
    )
    as_an_age = (
        rf"\b(?:{someone_is}|age[d:]?|turn(?:ed|s)) {statement.wrong}\b|\b{statement.wrong}[ -](?:year|साल)"
    )
    return not pattern(as_an_age).search(line.text)


def _has_an_age(subject: str, setting: Setting) -> bool:
    """Whether it is a person, by pronoun, by name or by kind, as "the dragon" and "the baker" are."""
    if subject in (UNSAID, IT):
        return False
    named = subject in PRONOUNS or subject.istitle() or setting.member(subject) is not None
    return named or attributes.implied_by(subject) != NOTE


def _is_a_slip_for(statement: Statement, setting: Setting) -> bool:
    """Whether the wrong value is the right name, misspelt, and not somebody else's."""
    alike = get_close_matches(fold(statement.wrong), [fold(statement.value)], cutoff=0.75)
    return bool(alike) and not setting.member(statement.wrong)


def _attribute_beside(wrong: str, setting: Setting) -> str:
    """What "green, not blue" is about, if the story has just said "blue eyes"."""
    line = setting.line_with(wrong)
    said = ["", *words(line.text if line else ""), ""]
    for before, word, after in zip(said, said[1:], said[2:], strict=False):
        if terms(word) and terms(word) == terms(wrong)[-1:]:
            if word.istitle() and setting.member(before):
                return "surname"
            if attributes.is_known(attributes.canonical(after)):
                return attributes.canonical(after)
    return NOTE


def _attribute_in_question(statement: Statement, setting: Setting) -> str:
    """What "Kaito's are grey" is about: the wrong value's attribute, or the last to be given a colour."""
    if (beside := _attribute_beside(statement.wrong, setting)) != NOTE:
        return beside
    own = attributes.facets(statement.value)
    if not own or " " in statement.value:
        return NOTE
    latest = setting.in_force()[-1:]
    return next((fact.attribute for fact in latest if own & attributes.facets(fact.value)), NOTE)


def _proposal(statement: Statement, remark: Remark, setting: Setting, said_before: str) -> Proposal:
    proposal = Proposal(
        FactKind.FACT,
        "",
        statement.value,
        remark.aside.written,
        statement.attribute,
        wrong=statement.wrong,
        scope=remark.reach.scope or (Scope.SCENE if statement.subject == THE_SCENE else None),
        change=statement.change or remark.reach.onward,
    )
    return addressed(proposal, _subject(statement, remark, setting, said_before))


def _subject(statement: Statement, remark: Remark, setting: Setting, said_before: str) -> list[Member] | str:
    subject = statement.subject
    if subject not in PRONOUNS:
        member = setting.member(subject)
        return [member] if member else subject
    lead_in = remark.text.partition(statement.value)[0]
    return pronouns.meant_by(
        subject,
        setting,
        said_before=lead_in if setting.named_in(lead_in) else said_before,
        clues=f"{statement.wrong} {attributes.mentions(statement.attribute)}",
    )
