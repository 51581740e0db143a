"""Spotting corrections and preferences with no model. A false save is worse than a miss, so only the plain ones.

Evidence adds up: that the statement is about someone in the story, that it is the sort of thing that stays true,
and that it disputes something. "(OOC: she's left-handed)" passes on the first two. A bare "she's a healer, not a
mage" passes only if the story has just called her a mage.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

from storykeeper.facts import attributes
from storykeeper.facts.claims import NOT, negates, states
from storykeeper.facts.spotting import cues, statements
from storykeeper.facts.spotting.scopes import Reach, reach
from storykeeper.facts.spotting.statements import IT, ME, MY_CHARACTER, THIRD_PERSON, YOU, Statement
from storykeeper.facts.spotting.subjects import SPEECH, Proposal, Setting, about, addressed
from storykeeper.story.asides import MAX_READ, Aside, asides
from storykeeper.story.facts import NOTE, FactKind, Scope
from storykeeper.story.language import is_english
from storykeeper.story.sentences import sentences
from storykeeper.story.text import fold
from storykeeper.story.words import terms, words

_ENOUGH = 4
_OF_ONESELF = cues.cue("i am, i'm")
_ASKS = r"(?<!\?)[?？]\W*$|¿|吗|, is not s?he$"
_LONGEST_UNMARKED, _LONGEST_SENTENCE = 300, 400  # characters
_LONGEST_CLAUSE, _LONGEST_FRAGMENT = 16, 4  # words
_OF_THE_SCENE = cues.cue(
    "^we are (in|at|on), night, day, dawn, morning, noon, evening, spring, summer, autumn, winter"
)
# ", nicht die rechte" and "не пёс, а…"
_DENIED = re.compile(rf"(?i), (?:\w )?(?:{NOT}) ([\w ]{{1,30}})\W*$|\b(?:{NOT}) (\w+), |不是(\w{{1,8}})")


@dataclass(frozen=True)
class _Remark:
    aside: Aside
    message: str

    @cached_property
    def reach(self) -> Reach:
        return reach(self.aside.text)

    @cached_property
    def sentences(self) -> list[str]:
        """Without the words that gave the scope."""
        return [
            each
            for each in sentences(statements.respelled(self.reach.rest))
            if len(each) <= _LONGEST_SENTENCE
        ]

    def has(self, cue: re.Pattern[str]) -> bool:
        return cue.search(self.aside.text) is not None

    @cached_property
    def is_the_users(self) -> bool:
        """Whether the user is plainly speaking as themselves."""
        aside = self.aside
        if aside.kind == "marked":
            return True
        if len(aside.text) > _LONGEST_UNMARKED:
            return False
        is_inside_a_sentence = re.search(rf"\w [(\[]{re.escape(aside.written)}", self.message[:MAX_READ])
        set_apart = aside.kind == "bracketed" and not is_inside_a_sentence
        return set_apart or self.reach.named or self.has(cues.OF_THE_WRITING)


def might_correct(text: str) -> bool:
    """A test that needs nothing from the store, and that all dialogue and most narration fail."""
    return any(each.kind != "bare" or len(each.text) <= _LONGEST_UNMARKED for each in asides(text))


def remarks(text: str, setting: Setting) -> list[Aside]:
    """The parts of a message that are worth a request to the helper. Narration and dialogue have none."""
    found = (_Remark(aside, text) for aside in asides(text) if len(words(aside.text) + terms(aside.text)) > 2)
    return [each.aside for each in found if each.is_the_users or _may_be_the_users(each, setting)]


def _may_be_the_users(remark: _Remark, setting: Setting) -> bool:
    text = remark.aside.text
    if len(text) > _LONGEST_UNMARKED:
        return False
    if remark.has(cues.CRAFT) or remark.has(cues.CHATTY) or any(_corrections(remark, setting)):
        return True
    if not remark.aside.alone:
        return False
    if remark.reach.onward or (
        setting.has_said(statements.contrast_in(text)[1]) and not remark.has(cues.PLAYER)
    ):
        return True
    # A line with no speech or action in it stands out, unless that is how this player writes.
    own = (aside for each in setting.recent if each.role == "user" for aside in asides(each.text))
    if not setting.recent or any(aside.kind == "bare" and aside.alone for aside in own):
        return False
    if not is_english(text):  # we know no other signs there
        return len(terms(text)) > 3
    parts = [clause for sentence in remark.sentences for clause in statements.clauses(sentence)]
    said = filter(None, (statements.read(clause, setting.names) for clause in parts))
    of_the_cast = (each for each in said if each.subject in THIRD_PERSON or setting.member(each.subject))
    is_an_order = remark.has(cues.STANDING) and any(map(cues.REQUESTS.search, parts))
    return is_an_order or any(map(statements.is_a_state, of_the_cast))


def spot(text: str, setting: Setting) -> list[Proposal]:
    """The corrections and preferences that a message unmistakably holds."""
    found: list[Proposal] = []
    for remark in (_Remark(aside, text) for aside in asides(text)):
        if remark.aside.kind != "bare" or len(remark.aside.text) <= _LONGEST_UNMARKED:
            found += list(_wishes(remark, setting)) or _corrections(remark, setting)
    return list(dict.fromkeys(found))


def _wishes(remark: _Remark, setting: Setting) -> Iterator[Proposal]:
    scope = remark.reach.scope
    if scope in (Scope.SCENE, Scope.ARC):  # a direction, which the live window already carries
        return
    for sentence in remark.sentences:
        parts = statements.clauses(sentence)
        asks = any(map(cues.REQUESTS.search, [sentence, *parts]))
        lasts = scope is not None or bool(cues.STANDING.search(sentence))
        if cues.CRAFT.search(sentence):
            is_wish = (asks or scope is not None) and (remark.is_the_users or remark.aside.alone)
            is_wish &= remark.aside.kind != "bare" or not any(
                map(setting.member, parts)
            )  # said to a character
        else:
            is_wish = asks and lasts and remark.is_the_users and not _corrections(remark, setting)
        is_idle = cues.UNSURE.search(parts[0]) and not cues.REQUESTS.match(parts[0]) if parts else True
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


def _corrections(remark: _Remark, setting: Setting) -> list[Proposal]:
    """Each plain attribute that a remark gives, or else its first statement with the rest of that sentence."""
    if remark.has(cues.NOT_THE_STORY):
        return []
    plain, whole = [], []
    for sentence in (each for each in remark.sentences if not re.search(_ASKS, each)):
        rest, wrong = statements.contrast_in(sentence)
        parts = statements.clauses(rest)
        for place, clause in enumerate(parts):
            if cues.UNSURE.search(clause):
                break
            statement = statements.read(clause, setting.names) or _unparsed(clause, wrong, remark, setting)
            if statement and _weight(statement, clause, wrong, remark, setting) >= _ENOUGH:
                if statement.attribute != NOTE and not cues.BYGONE.search(sentence):
                    plain.append(proposed(statement, wrong, remark.aside, remark.message, setting))
                    wrong = ""
                    continue
                said = _to_the_end(statement, clause, parts[place + 1 :], rest)
                whole.append(
                    proposed(Statement(statement.subject, said), wrong, remark.aside, remark.message, setting)
                )
                break
    return plain or whole[:2] or _in_another_language(remark, setting)


def _to_the_end(statement: Statement, clause: str, later: list[str], sentence: str) -> str:
    """A statement with what its sentence goes on to say, until the user turns to other things."""
    start = end = sentence.find(clause) + len(clause)
    for each in later:
        if any(cue.search(each) for cue in (cues.PLAYER, cues.REQUESTS, cues.OF_THE_WRITING, cues.UNSURE)):
            break
        end = max(end, sentence.find(each, end) + len(each))
    return statement.said + sentence[start:end]


def _unparsed(clause: str, wrong: str, remark: _Remark, setting: Setting) -> Statement | None:
    """What "grey, not blue" says, if the story has just said "blue eyes"."""
    is_brief = max(len(clause.split()), len(wrong.split()) + 1) <= _LONGEST_FRAGMENT
    if not (is_brief and setting.has_said(wrong) and re.fullmatch(r"[A-Za-z' -]+", clause)):
        return None
    if fragment := of_looks(clause, wrong, setting):
        return fragment
    is_a_typo = not wrong.istitle() and get_close_matches(fold(wrong), words(fold(clause)), cutoff=0.6)
    return Statement(IT, clause) if remark.is_the_users and not is_a_typo else None


def of_looks(clause: str, wrong: str, setting: Setting) -> Statement | None:
    """A colour or a length with no subject, as a statement about the feature that had the wrong one."""
    *described, last = re.sub(r"(?i)^(?:it is|they are) ", "", clause).split() or [""]
    if (attribute := attributes.canonical(last)) not in attributes.LOOKS:
        line = setting.line_with(wrong)
        after = re.search(rf"(?i){re.escape(wrong)} (\S+?)\b", line.text) if line else None
        described, attribute = [*described, last], attributes.canonical(after[1] if after else "")
    value = " ".join(described)
    return (
        Statement("they", clause, attribute, value)
        if attribute in attributes.LOOKS and attributes.sides_of(value)
        else None
    )


def _weight(statement: Statement, clause: str, wrong: str, remark: _Remark, setting: Setting) -> int:
    subject, disputes = statement.subject, setting.has_said(wrong) or setting.member(wrong) is not None
    is_plain = statement.attribute != NOTE
    if (
        statement.attribute in attributes.LOOKS and remark.aside.kind != "marked"
    ):  # "her eyes are cold, not kind"
        is_plain = bool(attributes.sides_of(statement.value))
    of_the_cast = subject in (*THIRD_PERSON, MY_CHARACTER) or setting.member(subject) is not None
    if statement.attribute in attributes.LOOKS and not is_plain:
        return 0
    opinion = cues.OPINION.search(clause) and not (is_plain and disputes)
    if len(clause.split()) > _LONGEST_CLAUSE or opinion or cues.PASSING.search(clause):
        return 0
    insists = remark.has(cues.INSISTS) or remark.reach.scope is not None
    if not remark.is_the_users:
        return _ENOUGH if _cannot_be_spoken(statement, wrong, remark, setting) else 0
    if subject in (ME, YOU, IT, ""):  # as likely the player's own life, or a roll
        is_a_figure = not is_plain and any(map(str.isdecimal, wrong))
        names_a_rival = is_plain and setting.has_said(" ".join(attributes.names_of(statement.attribute)))
        is_scoped = remark.reach.named and statement.said.startswith(("am ", "have "))
        in_the_story = is_scoped or statement.attribute == "pronouns" or names_a_rival
        denies = subject == IT and negates(clause) and setting.has_said(clause)
        return _ENOUGH if (disputes and not is_a_figure) or denies or (in_the_story and subject != IT) else 0
    weight = 2 if of_the_cast or setting.has_said(subject) else int(insists)
    # A bare figure is as likely a roll.
    weight += 4 - (statement.attribute == "age") if is_plain else 1 + statements.is_a_state(statement)
    is_topical = setting.has_said(statement.said)
    weight += (
        3 * disputes + 2 * remark.has(cues.OF_THE_WRITING) + insists + is_topical + bool(remark.reach.scope)
    )
    sentence = next((each for each in remark.sentences if clause in each), clause)
    is_personal = cues.PLAYER.search(sentence) and not is_plain
    only_agrees = not (wrong or insists or negates(clause)) and setting.has_just_said(statement.said)
    return (
        weight
        - remark.has(cues.REACTS)
        - ((2 - (is_topical or insists)) if is_personal else 0)
        - 2 * only_agrees
    )


def _cannot_be_spoken(statement: Statement, wrong: str, remark: _Remark, setting: Setting) -> bool:
    """Whether an unmarked statement is the user's, though a character might use the same words."""
    member, is_plain = setting.member(statement.subject), statement.attribute != NOTE
    last = setting.recent[-1].text[-MAX_READ:] if setting.recent else ""
    if not member:
        speeches = SPEECH.findall(last) or ([last] if "*" not in last and cues.PLAYER.search(last) else [])
        gossip = (speech for speech in speeches if not _OF_ONESELF.search(speech))
        is_of_another = not is_plain and any(states(speech, wrong) for speech in gossip)
        is_to_their_face = statement.subject == YOU and statement.attribute in attributes.LOOKS
        if is_of_another or not (statement.subject in (*THIRD_PERSON, MY_CHARACTER) or is_to_their_face):
            return False
    insists = remark.has(cues.CHATTY) or remark.reach.onward or bool(wrong)
    # Nobody tells someone, by name, what that person is like.
    by_name = [member] == setting.chat.characters and statements.is_a_state(statement)
    if by_name and remark.aside.alone and (insists or remark.has(cues.INSISTS)):
        return True
    return (is_plain and insists) or (remark.aside.alone and setting.has_said(wrong))


def _in_another_language(remark: _Remark, setting: Setting) -> list[Proposal]:
    """A marked sentence that denies a word which the story has just used needs no grammar."""
    text = remark.aside.text
    if remark.aside.kind != "marked" or re.search(r"[?？¿]|吗", text) or is_english(text):
        return []
    denied = (found[found.lastindex or 0] for found in _DENIED.finditer(text))
    if not (wrong := next((each for each in denied if setting.has_said(max(each.split(), key=len))), "")):
        return []
    named = setting.named_in(text)
    proposal = Proposal(FactKind.FACT, "", text, remark.aside.written, wrong=wrong, scope=remark.reach.scope)
    return [addressed(proposal, named if len(named) == 1 else "")]


def proposed(statement: Statement, wrong: str, aside: Aside, message: str, setting: Setting) -> Proposal:
    """A statement as a proposal, about whomever its subject stands for."""
    extent, subject = reach(aside.text), statement.subject
    for name in attributes.names_of(statement.attribute):
        wrong = wrong.removesuffix(f" {name}")
    value = statement.value or statement.said
    proposal = Proposal(
        FactKind.FACT,
        "",
        value,
        aside.written,
        statement.attribute,
        wrong=wrong or (value.removeprefix("not ") if statement.value.startswith("not ") else ""),
        scope=extent.scope,
        change=extent.onward or bool(cues.CHANGES.search(aside.text)),
    )
    if subject == IT:
        if fragment := of_looks(value, wrong, setting):
            return proposed(fragment, wrong, aside, message, setting)
        scope = extent.scope or (Scope.SCENE if _OF_THE_SCENE.search(value) else None)
        return replace(proposal, value=f"{value}, not {wrong}" if wrong else value, scope=scope)
    if subject in (ME, MY_CHARACTER):
        proposal = addressed(proposal, [setting.chat.user])
    elif statements.is_pronoun(subject):
        before = message[:MAX_READ].partition(aside.written)[0] + aside.text.partition(value)[0]
        clues = " ".join([wrong, *attributes.names_of(statement.attribute)])
        proposal = addressed(proposal, setting.meant_by(subject, said_before=before, clues=clues))
    else:
        proposal = about(subject, setting, proposal)
    return _under_the_wrong_values_attribute(proposal, setting)


def _under_the_wrong_values_attribute(proposal: Proposal, setting: Setting) -> Proposal:
    """After "occupation = mage", "she is a healer, not a mage" gives an occupation."""
    is_a = re.fullmatch(r"(?:is|am) (?:an? )?(.+)", proposal.value)
    if not (is_a and proposal.wrong and proposal.attribute == NOTE):
        return proposal
    own = (fact for fact in setting.in_force() if fact.subject == proposal.subject and fact.attribute != NOTE)
    old = next((fact for fact in own if fold(fact.value) == fold(proposal.wrong)), None)
    return replace(proposal, attribute=old.attribute, value=is_a[1]) if old else proposal
