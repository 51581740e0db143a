"""Spotting corrections and preferences with no model. A false save is worse than a miss, so only the plain ones."""

import re
from collections.abc import Iterator

from storykeeper.facts import attributes
from storykeeper.facts.claims import is_english, negates
from storykeeper.facts.spotting import cues, statements
from storykeeper.facts.spotting.corrections import Remark, corrections
from storykeeper.facts.spotting.subjects import Proposal, Setting, addressed
from storykeeper.story.asides import Aside, asides
from storykeeper.story.facts import FactKind, Scope
from storykeeper.story.words import terms, words

_LONGEST_UNMARKED = 300  # characters. In a longer paragraph, one telling phrase is likely chance


def _remarks_in(text: str) -> list[Remark]:
    found = (each for each in asides(text) if each.kind == "marked" or len(each.text) <= _LONGEST_UNMARKED)
    return [Remark(aside, text) for aside in found]


def might_correct(text: str) -> bool:
    """A test that needs nothing from the store, and that all dialogue and most narration fail."""
    return any(each.aside.alone or _shows_a_sign(each) for each in _remarks_in(text))


def _shows_a_sign(remark: Remark) -> bool:
    if remark.is_the_users or remark.has(cues.CHATTY) or remark.reach.onward:
        return True
    return remark.aside.alone and (
        negates(remark.aside.text) or remark.has(cues.INSISTS) or remark.has(cues.CRAFT)
    )


def spot(text: str, setting: Setting) -> list[Proposal]:
    """The corrections and preferences that a message unmistakably holds."""
    likely = filter(_shows_a_sign, _remarks_in(text))
    found = (
        each for remark in likely for each in list(_wishes(remark, setting)) or corrections(remark, setting)
    )
    return list(dict.fromkeys(found))


def remarks(text: str, setting: Setting) -> list[Aside]:
    """The parts of a message that are worth a request to the helper. Narration and dialogue have none."""
    worded = (each for each in _remarks_in(text) if len(words(each.aside.text) + terms(each.aside.text)) > 2)
    return [each.aside for each in worded if each.is_the_users or _may_be_the_users(each, setting)]


def _may_be_the_users(remark: Remark, setting: Setting) -> bool:
    text = remark.aside.text
    if remark.has(cues.CHATTY) or not remark.aside.alone:
        return remark.has(cues.CHATTY)
    disputes = setting.has_said(statements.contrast_in(text)[1]) and not remark.has(cues.PLAYER)
    if disputes or remark.reach.onward or remark.has(cues.CRAFT):
        return True
    # A line with no speech or action in it stands out, unless that is how this player writes.
    own = (aside for each in setting.recent if each.role == "user" for aside in asides(each.text))
    if not setting.recent or any(aside.kind == "bare" and aside.alone for aside in own):
        return False
    if not is_english(text):  # we know no other signs there
        return len(terms(text)) > 3
    parts = [clause for sentence in remark.sentences for clause in statements.clauses(sentence)]
    said = filter(None, (statements.read(clause, setting.names) for clause in parts))
    of_the_cast = (s for s in said if s.subject in statements.THIRD_PERSON or setting.member(s.subject))
    is_an_order = remark.has(cues.STANDING) and any(map(cues.REQUESTS.search, parts))
    return is_an_order or any(map(statements.is_a_state, of_the_cast))


def _wishes(remark: Remark, setting: Setting) -> Iterator[Proposal]:
    scope = remark.reach.scope
    if scope in (Scope.SCENE, Scope.ARC):  # a direction, which the live window already carries
        return
    for sentence in remark.sentences:
        parts = statements.clauses(sentence) or [""]
        asks = any(map(cues.REQUESTS.search, [sentence, *parts]))
        lasts = scope is not None and scope.crosses_stories
        if cues.CRAFT.search(sentence):
            is_spoken = not remark.aside.alone or any(map(setting.member, parts))  # "Not for me, Mira."
            is_wish = (asks or lasts) and (remark.is_the_users or not is_spoken)
        else:
            lasts = scope is not None or bool(cues.STANDING.search(sentence))
            is_wish = asks and lasts and remark.is_the_users and not corrections(remark, setting)
        is_idle = cues.UNSURE.search(parts[0]) and not cues.REQUESTS.match(parts[0])
        if is_wish and not (is_idle or cues.ONE_OFF.search(sentence)):
            yield preference(statements.trimmed(sentence), remark.aside.written, scope, setting)


def preference(wish: str, wording: str, scope: Scope | None, setting: Setting) -> Proposal:
    """A wish about one character's replies, if it names one, or else about all."""
    name, _, rest = wish.partition(": ")
    value = rest if rest and setting.member(name) in setting.chat.characters else wish
    proposal = Proposal(FactKind.PREFERENCE, "", value, wording, attributes.topic_of(value), scope=scope)
    whose = setting.named_in(wish)
    if not whose and (scope == Scope.CHARACTER or re.match(r"(?i)s?he ", wish)):
        whose = setting.chat.characters
    return addressed(proposal, whose if len(whose) == 1 else "")
