"""Whether a statement is meant as a correction.

Three kinds of evidence add up: that the user is speaking as themselves (`RemarkVoice`), that they dispute
something, and that what they say is the sort of thing that stays true. No one kind is enough alone, and
each other thing that the words could be takes some away. "(OOC: she's left-handed)" passes on voice and
substance. A bare "she's a healer, not a mage" passes only if the story has just called her a mage.
"""

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting.pronouns import may_be_an_outsider
from storykeeper.facts.spotting.remarks import Remark, RemarkVoice
from storykeeper.facts.spotting.statements import (
    IT,
    PERSONAL,
    PRONOUNS,
    THE_SCENE,
    THIRD_PERSON,
    UNSAID,
    Statement,
)
from storykeeper.facts.spotting.subjects import Setting
from storykeeper.story.facts import NOTE, Scope
from storykeeper.story.text import fold
from storykeeper.story.words import terms

ENOUGH = 6

_LONGEST_VALUE, _LONGEST_WRONG = 14, 3  # words
_PASSING = (Scope.SCENE, Scope.ARC)


def weight(statement: Statement, remark: Remark, setting: Setting) -> int:
    if len(statement.value.split()) > _LONGEST_VALUE or not _is_about_the_story(statement, remark, setting):
        return 0
    dispute = _disagreement(statement, remark, setting) + _protest(statement, remark, setting)
    return remark.voice + dispute + _substance(statement, remark) - _doubt(statement, remark, setting)


def _is_about_the_story(statement: Statement, remark: Remark, setting: Setting) -> bool:
    subject, known = statement.subject, attributes.is_known(statement.attribute)
    if subject in (UNSAID, IT):
        return known and (subject == UNSAID or bool(statement.wrong))
    if subject == THE_SCENE:  # a character may say "it is night", and so may a player who is off to bed
        disputed = remark.voice >= RemarkVoice.LIKELY and setting.has_said(statement.wrong)
        return disputed and not remark.has(remark.language.facts.real_life)
    if subject in PERSONAL:
        in_earnest = known or setting.has_said(f"{statement.wrong} {statement.attribute}")
        return in_earnest and not remark.has(remark.language.facts.real_life)
    if subject in THIRD_PERSON and remark.voice <= RemarkVoice.UNMARKED:
        return not may_be_an_outsider(statement.wrong, setting)
    if subject in PRONOUNS or setting.member(subject):
        return True
    if remark.language.preferences.craft.search(subject):
        return False
    return known or remark.reach.named or setting.has_said(f"{subject} {statement.value} {statement.wrong}")


def _disagreement(statement: Statement, remark: Remark, setting: Setting) -> int:
    """How squarely it goes against what has just been written."""
    if setting.has_said(statement.wrong):
        # A long denial is bound to share some word with the story.
        squarely = not statement.denial and len(terms(statement.wrong)) <= _LONGEST_WRONG
        return 3 if squarely else 2
    insists = remark.reach.scope or remark.has(remark.language.facts.insists)
    if not insists and (echo := _echo(statement, setting)):
        takes_back = remark.voice == RemarkVoice.CERTAIN and setting.has_been_denied(statement.value)
        return 0 if takes_back else -echo
    if _has_a_rival(statement, setting):
        return 2
    topic = f"{statement.subject} {attributes.mentions(statement.attribute)} {statement.value}"
    return int(setting.has_said(topic) or (bool(statement.wrong) and not statement.denial))


def _echo(statement: Statement, setting: Setting) -> int:
    """How plainly it only repeats the story."""
    # A colour that has just been used may have been the colour of something else.
    if setting.has_just_said(statement.value) and statement.attribute not in vocabulary.LOOKS:
        return 2
    return int(bool(terms(statement.value)) and not (statement.wrong or setting.is_new(statement.value)))


def _has_a_rival(statement: Statement, setting: Setting) -> bool:
    """Whether the story has just given another value of the same kind: another job, another eye colour."""
    attribute = statement.attribute
    if attribute == NOTE:  # "teaches history", after "I teach maths"
        return statement.habitual and setting.has_said(statement.value.split()[0])
    if line := setting.line_with(attributes.mentions(attribute)):
        alike = attributes.facets(statement.value) & attributes.facets(line.text)
        return bool(alike) or (attribute not in vocabulary.LOOKS and attributes.is_known(attribute))
    kind = attributes.implied_by(statement.value)
    return kind != NOTE and kind in setting.kinds_said


def _protest(statement: Statement, remark: Remark, setting: Setting) -> int:
    """How plainly the wording sets something straight or lays it down."""
    cues = remark.language.facts
    if remark.has(cues.objects) or remark.reach.named or remark.reach.onward:
        return 2
    insists = remark.reach.scope is not None or remark.has(cues.insists) or remark.has(cues.changes)
    return insists + _is_volunteered(statement, remark, setting)


def _is_volunteered(statement: Statement, remark: Remark, setting: Setting) -> bool:
    """Whoever stops playing only to say, soberly, how someone or something is, means it to be so."""
    if statement.subject in PERSONAL or remark.has(remark.language.facts.reacts):
        return False
    of_the_cast = statement.subject in THIRD_PERSON or setting.member(statement.subject) is not None
    lasting = (statement.habitual or attributes.is_known(statement.attribute)) and not statement.denial
    # Plain brackets also hold stage directions: "[The ship is silent.]"
    sets_the_stage = remark.aside.kind == "bracketed" and not (of_the_cast or lasting or statement.wrong)
    if remark.voice == RemarkVoice.CERTAIN:
        return not sets_the_stage
    return remark.aside.alone and of_the_cast and lasting


def _substance(statement: Statement, remark: Remark) -> int:
    """How likely it is to stay true: a trait, a habit, or only a mood or an opinion."""
    cues, attribute, value = remark.language.facts, statement.attribute, statement.value
    # "Her eyes are cold, not kind" is narration. A correction of looks names a colour or a length.
    a_shade = remark.voice == RemarkVoice.CERTAIN and fold(value) in vocabulary.SHADES
    figurative = attribute in vocabulary.LOOKS and not (attributes.facets(value) or a_shade)
    trait = attributes.is_known(attribute) and not figurative
    # A remark about one scene is expected to speak of a passing state.
    for_a_while = remark.reach.named and remark.reach.scope in _PASSING and not remark.has(cues.reacts)
    mood = cues.fleeting.search(value) and (not trait or attribute in vocabulary.LOOKS) and not for_a_while
    opinion = cues.opinion.search(value) and not (trait and (statement.wrong or statement.change))
    if mood or opinion:
        return -1 if remark.reach.named else -4
    if trait:
        return 1 if attribute in vocabulary.PASSING else 2
    return int(statement.habitual and not figurative)


def _doubt(statement: Statement, remark: Remark, setting: Setting) -> int:
    """Other things that the same words could be."""
    cues, subject, certain = remark.language.facts, statement.subject, remark.voice == RemarkVoice.CERTAIN
    # Whoever gives their pronouns wants them used, be they the character's or their own.
    may_be_the_player = (
        subject in PERSONAL and remark.reach.scope is None and statement.attribute != "pronouns"
    )
    real_person = may_be_the_player * (1 if statement.wrong else 2)
    unquoted_speech = remark.aside.kind == "bare" and not certain and _could_be_spoken(statement, setting)
    backstory = (
        attributes.is_known(statement.attribute) or statement.change or remark.has(cues.about_the_writing)
    )
    narration = statement.narrated and not (certain and backstory)
    stranger = not (subject in (*PRONOUNS, THE_SCENE) or setting.member(subject) or setting.has_said(subject))
    return real_person + 2 * (unquoted_speech + remark.has(cues.hedges)) + narration + stranger


def _could_be_spoken(statement: Statement, setting: Setting) -> bool:
    """Whether a character might say it. They would hardly tell someone, by name, what that person is like."""
    if len(statement.wrong.split()) > _LONGEST_WRONG + 1:
        return True
    if statement.subject in PERSONAL:
        return not (statement.attribute in vocabulary.LOOKS and setting.has_said(statement.wrong))
    if statement.subject in THIRD_PERSON:
        return setting.ends_in_a_question and not statement.wrong
    return not setting.member(statement.subject) and (statement.denial or not statement.wrong)
