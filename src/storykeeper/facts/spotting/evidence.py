"""Whether a statement is meant as a correction.

Three kinds of evidence add up: that the user is speaking as themselves (`Voice`), that they dispute
something, and that what they say is the sort of thing that stays true. No one kind is enough alone.
"""

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting.remarks import Remark, Voice
from storykeeper.facts.spotting.statements import IT, ME, PRONOUNS, UNSAID, YOU, Statement
from storykeeper.facts.spotting.subjects import Setting
from storykeeper.story.facts import NOTE

ENOUGH = 6

_LONGEST_VALUE = 14  # words


def weight(statement: Statement, remark: Remark, setting: Setting) -> int:
    if len(statement.value.split()) > _LONGEST_VALUE or not _is_about_the_story(statement, remark, setting):
        return 0
    dispute = _disagreement(statement, setting) + _protest(remark)
    return remark.voice + dispute + _substance(statement, remark) - _doubt(statement, remark, setting)


def _is_about_the_story(statement: Statement, remark: Remark, setting: Setting) -> bool:
    subject, known = statement.subject, attributes.is_known(statement.attribute)
    if subject in (UNSAID, IT):
        return known
    if subject in (ME, YOU):
        in_earnest = known or bool(statement.wrong) or statement.habitual
        return in_earnest and not remark.has(remark.language.facts.real_life)
    if subject in PRONOUNS or setting.member(subject):
        return True
    if remark.language.preferences.craft.search(subject):
        return False
    return setting.has_said(subject) or known or remark.reach.named or setting.has_said(statement.wrong)


def _disagreement(statement: Statement, setting: Setting) -> int:
    """How squarely it goes against what has just been written."""
    if setting.has_said(statement.wrong):
        return 2 if statement.denial else 3
    if not setting.is_new(statement.value):
        return 0
    if _has_a_rival(statement, setting):
        return 2
    same_topic = setting.has_said(f"{statement.value} {attributes.mentions(statement.attribute)}")
    return int(same_topic or (bool(statement.wrong) and not statement.denial))


def _has_a_rival(statement: Statement, setting: Setting) -> bool:
    """Whether the story has just given another value of the same kind: another job, another eye colour."""
    if statement.attribute in vocabulary.KINDS:
        return setting.has_said(" ".join(vocabulary.KINDS[statement.attribute]))
    line = setting.line_with(attributes.mentions(statement.attribute))
    return bool(line and attributes.facets(statement.value) & attributes.facets(line.text))


def _protest(remark: Remark) -> int:
    """How plainly the wording sets something straight or lays it down."""
    cues = remark.language.facts
    if remark.has(cues.objects) or remark.reach.named or remark.reach.onward:
        return 2
    return int(remark.reach.scope is not None or remark.has(cues.insists) or remark.has(cues.changes))


def _substance(statement: Statement, remark: Remark) -> int:
    """How likely it is to stay true: a trait, a habit, or only a mood."""
    attribute, value = statement.attribute, statement.value
    # "Her eyes are cold, not kind" is narration. A correction of looks names a colour or a length.
    figurative = attribute in vocabulary.LOOKS and not attributes.facets(value)
    if attributes.is_known(attribute) and not figurative:
        return 1 if attribute in vocabulary.PASSING else 2
    if remark.language.facts.fleeting.search(value):
        return -1 if remark.reach.named else -3
    return int(statement.habitual and not figurative)


def _doubt(statement: Statement, remark: Remark, setting: Setting) -> int:
    """Other things that the same words could be."""
    bare = remark.aside.kind == "bare" and remark.voice < Voice.CERTAIN
    personal = statement.subject in (ME, YOU)
    unquoted_speech = personal and bare
    real_person = personal and not remark.reach.named
    narration = statement.past and remark.voice < Voice.CERTAIN
    joke = remark.has(remark.language.facts.reacts) and statement.attribute == NOTE and not statement.wrong
    stranger = not (
        statement.subject in PRONOUNS or setting.member(statement.subject) or setting.has_said(statement.subject)
    )
    return 2 * unquoted_speech + real_person + narration + joke + stranger
