"""The story facts that a remark unmistakably lays down.

Evidence adds up: that a statement is about someone in the story, that it is the sort of thing that stays true,
and that it disputes something. "(OOC: she's left-handed)" passes on the first two. A bare "she's a healer, not a
mage" passes only if the story has just called her a mage.
"""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

from storykeeper.facts import attributes
from storykeeper.facts.claims import NOT, is_english, negates, states
from storykeeper.facts.spotting import cues, statements
from storykeeper.facts.spotting.scopes import Reach, reach
from storykeeper.facts.spotting.statements import IT, ME, MY_CHARACTER, THIRD_PERSON, YOU, Statement
from storykeeper.facts.spotting.subjects import SPEECH, Proposal, Setting, about, addressed
from storykeeper.story.asides import MAX_READ, Aside
from storykeeper.story.facts import NOTE, FactKind, Scope
from storykeeper.story.sentences import sentences
from storykeeper.story.text import fold
from storykeeper.story.words import words

_ENOUGH = 3
_LONGEST_SENTENCE = 400  # characters
_LONGEST_CLAUSE, _LONGEST_TERSE, _LONGEST_FRAGMENT = 16, 9, 4  # words
_ASKS = r"(?<!\?)[?？]\W*$|¿|吗|, is not s?he$"
_OF_ONESELF = cues.cue("i am, i'm")
_OF_THE_SCENE = cues.cue(
    "^we are (in|at|on), night, day, dawn, morning, evening, spring, summer, autumn, winter"
)
# ", nicht die rechte" and "не пёс, а…"
_DENIED = re.compile(rf"(?i), (?:\w )?(?:{NOT}) ([\w ]{{1,30}})\W*$|\b(?:{NOT}) (\w+), |不是(\w{{1,8}})")


@dataclass(frozen=True)
class Remark:
    """An aside, with the message that it is part of."""

    aside: Aside
    message: str

    @cached_property
    def reach(self) -> Reach:
        return reach(self.aside.text)

    @cached_property
    def sentences(self) -> list[str]:
        """Without the words that gave the scope."""
        found = sentences(statements.respelled(self.reach.rest))
        return [each for each in found if len(each) <= _LONGEST_SENTENCE]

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


def corrections(remark: Remark, setting: Setting) -> list[Proposal]:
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
            if not (statement and _is_meant(statement, clause, wrong, remark, setting)):
                continue
            if statement.attribute == NOTE or cues.BYGONE.search(sentence):
                note = Statement(statement.subject, _to_the_end(statement, clause, parts[place + 1 :], rest))
                whole.append(proposed(note, wrong, remark, setting))
                break
            plain.append(proposed(statement, wrong, remark, setting))
            wrong = ""
    return plain or whole[:2] or _in_another_language(remark, setting)


def _to_the_end(statement: Statement, clause: str, later: list[str], sentence: str) -> str:
    """A statement with what its sentence goes on to say, until the user turns to other things."""
    start = end = sentence.find(clause) + len(clause)
    for each in later:
        if any(cue.search(each) for cue in (cues.PLAYER, cues.REQUESTS, cues.OF_THE_WRITING, cues.UNSURE)):
            break
        end = max(end, sentence.find(each, end) + len(each))
    return statement.said + sentence[start:end]


def _unparsed(clause: str, wrong: str, remark: Remark, setting: Setting) -> Statement | None:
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
    fits = attribute in attributes.LOOKS and attributes.sides_of(" ".join(described))
    return Statement("they", clause, attribute, " ".join(described)) if fits else None


def _is_meant(statement: Statement, clause: str, wrong: str, remark: Remark, setting: Setting) -> bool:
    subject, is_plain = statement.subject, statement.attribute != NOTE
    disputes = setting.has_said(wrong) or setting.member(wrong) is not None
    # "Her eyes are cold, not kind" is narration.
    figurative = statement.attribute in attributes.LOOKS and not attributes.sides_of(statement.value)
    opinion = cues.OPINION.search(clause) and not (is_plain and disputes)
    if opinion or cues.PASSING.search(clause) or (figurative and remark.aside.kind != "marked"):
        return False
    if not remark.is_the_users:
        return _cannot_be_spoken(statement, wrong, remark, setting)
    if subject not in (ME, YOU, IT, ""):
        return (
            len(clause.split()) <= _LONGEST_CLAUSE and _weight(statement, wrong, remark, setting) >= _ENOUGH
        )
    # This is as likely the player's own life, or a roll.
    if disputes:
        return is_plain or not any(map(str.isdecimal, wrong))
    if subject == IT:
        return clause.lower().startswith("there ") and negates(clause) and setting.has_said(clause)
    names_a_rival = is_plain and setting.has_said(" ".join(attributes.names_of(statement.attribute)))
    is_scoped = remark.reach.named and statement.said.startswith(("am ", "have "))
    return names_a_rival or is_scoped or statement.attribute == "pronouns"


def _weight(statement: Statement, wrong: str, remark: Remark, setting: Setting) -> int:
    subject, said, is_plain = statement.subject, statement.said, statement.attribute != NOTE
    insists, is_topical = remark.has(cues.INSISTS) or bool(remark.reach.scope), setting.has_said(said)
    is_known = subject in ("he", "she", MY_CHARACTER) or setting.member(subject) or setting.has_said(subject)
    is_personal = not is_plain and any(said in each and cues.PLAYER.search(each) for each in remark.sentences)
    # With nothing in the story to tie it to, a statement may be banter, unless it is all that the user says.
    is_terse = (
        len(words(remark.aside.text)) <= _LONGEST_TERSE and len(statements.clauses(remark.aside.text)) == 1
    )
    signs = [
        (-1, not (is_plain or is_topical or is_terse or wrong or setting.has_said(subject))),
        (2, is_known),
        (1, insists and not is_known and subject.istitle()),
        (1, statements.is_a_state(statement)),
        (1, is_plain),
        (1, is_plain and statement.attribute != "age"),  # a bare figure is as likely a roll
        (3, setting.has_said(wrong) or setting.member(wrong)),
        (2, remark.has(cues.OF_THE_WRITING)),
        (1, insists),
        (1, is_topical),
        (1, remark.reach.scope),
        (-1, remark.has(cues.REACTS)),
        (-1, remark.aside.kind == "bracketed" and not remark.aside.alone),  # perhaps a character's thought
        (-1 if is_topical or insists else -2, is_personal),
        (-2, not (wrong or insists or negates(said)) and setting.has_just_said(said)),  # it only agrees
    ]
    return sum(weight for weight, is_there in signs if is_there)


def _cannot_be_spoken(statement: Statement, wrong: str, remark: Remark, setting: Setting) -> bool:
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


def _in_another_language(remark: Remark, setting: Setting) -> list[Proposal]:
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


def proposed(statement: Statement, wrong: str, remark: Remark, setting: Setting) -> Proposal:
    """A statement as a proposal, about whomever its subject stands for."""
    aside, extent, subject = remark.aside, remark.reach, statement.subject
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
            return proposed(fragment, wrong, remark, setting)
        scope = extent.scope or (Scope.SCENE if _OF_THE_SCENE.search(value) else None)
        return replace(proposal, value=f"{value}, not {wrong}" if wrong else value, scope=scope)
    if subject in (ME, MY_CHARACTER):
        proposal = addressed(proposal, [setting.chat.user])
    elif statements.is_pronoun(subject):
        before = remark.message[:MAX_READ].partition(aside.written)[0] + aside.text.partition(value)[0]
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
