"""Which parts of a message are the user's own remarks, and what is kept of each with no helper."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from storykeeper.facts import attributes
from storykeeper.facts.claims import is_english, negates, states
from storykeeper.facts.spotting import cues, proposals, statements
from storykeeper.facts.spotting.classifier import LIKELY, SURE, classify
from storykeeper.facts.spotting.scopes import Reach, reach
from storykeeper.facts.spotting.subjects import SPEECH, Proposal, Setting
from storykeeper.story.asides import MAX_READ, Aside, asides
from storykeeper.story.facts import NOTE, FactKind, Scope
from storykeeper.story.sentences import sentences
from storykeeper.story.words import terms, words

_LONGEST_UNMARKED = 300  # characters. In a longer paragraph, one telling phrase is likely chance
_CHATTER, _BEYOND_DOUBT = 0.12, 0.98  # chances of being a fact or a preference
_MOST_CHATTER = 4  # sentences


@dataclass(frozen=True)
class _Remark:
    """An aside, with the message that it is part of."""

    aside: Aside
    message: str

    @cached_property
    def reach(self) -> Reach:
        return reach(self.aside.text)

    def has(self, cue: re.Pattern[str]) -> bool:
        return cue.search(self.aside.text) is not None

    @cached_property
    def is_the_users(self) -> bool:
        """Whether the user is plainly speaking as themselves."""
        aside = self.aside
        if aside.kind == "marked":
            return True
        is_inside_a_sentence = re.search(rf"\w [(\[]{re.escape(aside.written)}", self.message[:MAX_READ])
        set_apart = aside.kind == "bracketed" and not is_inside_a_sentence
        return set_apart or self.reach.named or self.has(cues.OF_THE_WRITING)

    @property
    def shows_a_sign(self) -> bool:
        """Whether it may be the user's. This needs nothing from the store, and most narration fails it."""
        if self.is_the_users or self.has(cues.CHATTY) or self.reach.onward:
            return True
        return self.aside.alone and (negates(self.aside.text) or self.has(cues.CRAFT))


def _remarks_in(text: str) -> list[_Remark]:
    found = (each for each in asides(text) if each.kind == "marked" or len(each.text) <= _LONGEST_UNMARKED)
    return [_Remark(aside, text) for aside in found]


def might_correct(text: str) -> bool:
    """A quick test that all dialogue and most narration fail."""
    return any(each.aside.alone or each.shows_a_sign for each in _remarks_in(text))


def spot(text: str, setting: Setting) -> list[Proposal]:
    """The facts and preferences in a message. Those that are only likely are marked as unsure."""
    found = (each for remark in _remarks_in(text) if remark.shows_a_sign for each in _read(remark, setting))
    return list(dict.fromkeys(found))


def _read(remark: _Remark, setting: Setting) -> Iterator[Proposal]:
    aside, extent = remark.aside, remark.reach
    verdict = classify(aside.text, setting.surroundings)
    if verdict.chance < LIKELY:
        return
    carrying = _without_chatter(sentences(extent.rest), setting)
    if verdict.kind == FactKind.FACT:
        found = _facts(carrying, setting, remark.message[:MAX_READ].partition(aside.written)[0])
    elif extent.scope in (Scope.SCENE, Scope.ARC):  # a direction, which the live window already carries
        return
    else:
        found = [proposals.preference(statements.trimmed(" ".join(carrying)), extent.scope, setting)]
    for each in (each for each in found if each.value):
        if not (remark.is_the_users or _cannot_be_spoken(each, remark, setting)):
            continue
        # That test is as good a sign as a plain attribute of someone in the cast is.
        is_plain = each.attribute != NOTE and bool(each.subject_id or each.wrong)
        is_borne_out = each.kind == FactKind.FACT and (is_plain or not remark.is_the_users)
        is_sure = verdict.chance >= SURE or is_borne_out
        if is_sure or aside.kind != "bare":  # unmarked words are never asked about
            scope, change = extent.scope or each.scope, extent.onward or each.change
            yield replace(each, wording=aside.written, scope=scope, change=change, unsure=not is_sure)


def _without_chatter(said: list[str], setting: Setting) -> list[str]:
    """A remark less the sentences at its ends that are of other things, if it is no less clear without them."""

    def chance(part: list[str]) -> float:
        return classify(" ".join(part), setting.surroundings).chance

    def is_chatter(end: list[str]) -> bool:
        return chance(end) < _CHATTER and setting.surroundings.story.isdisjoint(terms(end[0]))

    for _ in range(min(len(said) - 1, _MOST_CHATTER)):
        cuts = ((said[:1], said[1:]), (said[-1:], said[:-1]))
        least = min(chance(said), _BEYOND_DOUBT)
        said = next((rest for end, rest in cuts if is_chatter(end) and chance(rest) >= least), said)
    return said


def _facts(carrying: list[str], setting: Setting, said_before: str) -> list[Proposal]:
    """Each plain attribute, and then the rest in the user's words, if that lays something down too."""
    found, left, passed = list[Proposal](), [], said_before
    for sentence in sentences(statements.respelled(" ".join(carrying))):
        plain, rest = proposals.taken_apart(sentence, setting, passed)
        found += plain
        left.append(rest)
        passed += f" {sentence}"
    rest = statements.trimmed(" ".join(left if found else carrying))
    note = proposals.stated(rest, setting, said_before)
    stands_alone = note.subject and classify(rest, setting.surroundings).chance >= SURE
    return [*found, note] if stands_alone or not found else found


def _cannot_be_spoken(found: Proposal, remark: _Remark, setting: Setting) -> bool:
    """Whether unmarked words are the user's, though a character might use the same."""
    said = sentences(statements.contrast_in(statements.respelled(remark.reach.rest))[0])
    parts = [clause for sentence in said for clause in statements.clauses(sentence)]
    if found.kind == FactKind.PREFERENCE:  # "Not for me, Mira" is said to her
        return remark.aside.alone and remark.has(cues.CRAFT) and not any(map(setting.member, parts))
    is_plain = found.attribute != NOTE
    if found.attribute in attributes.LOOKS and not attributes.sides_of(found.value):
        return False  # "Her eyes are cold, not kind" is narration
    subject = next((each.subject for part in parts if (each := statements.read(part, setting.names))), None)
    if not (member := setting.member(subject or "")):
        last = setting.recent[-1].text[-MAX_READ:] if setting.recent else ""
        speeches = SPEECH.findall(last) or ([last] if "*" not in last and cues.PLAYER.search(last) else [])
        is_gossip = not is_plain and any(states(speech, found.wrong) for speech in speeches)
        is_of_looks = subject in (None, statements.YOU) and found.attribute in attributes.LOOKS
        if is_gossip or not (subject in statements.THIRD_PERSON or is_of_looks):
            return False
    insists = remark.has(cues.CHATTY) or remark.reach.onward or bool(found.wrong)
    # Nobody tells someone, by name, what that person is like.
    is_by_name = [member] == setting.chat.characters
    return insists and (is_plain or (remark.aside.alone and (is_by_name or setting.has_said(found.wrong))))


def for_the_helper(text: str, setting: Setting) -> list[Aside]:
    """The parts of a message that are worth a request to the helper. Narration and dialogue have none."""
    worded = (each for each in _remarks_in(text) if len(words(each.aside.text) + terms(each.aside.text)) > 2)
    return [each.aside for each in worded if each.is_the_users or _may_be_the_users(each, setting)]


def _may_be_the_users(remark: _Remark, setting: Setting) -> bool:
    text = remark.aside.text
    # What follows "[вне роли]" is the remark. In English such marks are known, and the rest are actions.
    after_a_mark = rf"(?m)^[(\[{{（【][^\n]{{1,24}}?[)\]}}）】]\W{{0,3}}{re.escape(remark.aside.written)}"
    if remark.has(cues.CHATTY) or (
        not is_english(text) and re.search(after_a_mark, remark.message[:MAX_READ])
    ):
        return True
    if not remark.aside.alone:
        return False
    disputes = setting.has_said(statements.contrast_in(text)[1]) and not remark.has(cues.PLAYER)
    if disputes or remark.reach.onward or remark.has(cues.CRAFT):
        return True
    # A line with no speech or action in it stands out, unless that is how this player writes.
    own = (aside for each in setting.recent if each.role == "user" for aside in asides(each.text))
    if not setting.recent or any(aside.kind == "bare" and aside.alone for aside in own):
        return False
    return classify(text, setting.surroundings).chance > 0.5 if is_english(text) else len(terms(text)) > 3
