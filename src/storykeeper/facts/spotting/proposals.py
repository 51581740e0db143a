"""Turning words that are known to be a fact or a wish into a proposal: whom it is about, and what is plain in it."""

import re
from dataclasses import replace

import regex

from storykeeper.facts import attributes
from storykeeper.facts.claims import NOT
from storykeeper.facts.spotting import statements
from storykeeper.facts.spotting.cues import cue
from storykeeper.facts.spotting.statements import IT, ME, MY_CHARACTER, Statement
from storykeeper.facts.spotting.subjects import Proposal, Setting, about, addressed
from storykeeper.story.asides import plain
from storykeeper.story.facts import NOTE, FactKind, Scope
from storykeeper.story.text import fold
from storykeeper.story.words import any_phrase

_LONGEST_PARSED = 400  # characters
_CHANGES = cue(r"now, no longer, any ?more, dyed, cut (his|her), moved, became, these days, अब")
_BYGONE = cue("back then, at the time, as a (child|kid), तब")
_OF_THE_SCENE = cue("^we are (in|at|on), night, day, dawn, morning, evening, spring, summer, autumn, winter")
_NAMES_A_WRONG_VALUE = re.compile(r"(?i)[,.;] not (?!to )| not an? |, .+ नहीं")
# ", nicht die rechte" and "не пёс, а…"
_DENIED = re.compile(rf"(?i), (?:\w )?(?:{NOT}) ([\w ]{{1,30}})\W*$|\b(?:{NOT}) (\w+), |不是(\w{{1,8}})")


def preference(wish: str, scope: Scope | None, setting: Setting) -> Proposal:
    """A wish about one character's replies, if it names one, or else about all."""
    name, _, rest = wish.partition(": ")
    value = rest if rest and setting.member(name) in setting.chat.characters else wish
    proposal = Proposal(FactKind.PREFERENCE, "", value, "", attributes.topic_of(value), scope=scope)
    whose = setting.named_in(wish)
    if not whose and (scope == Scope.CHARACTER or re.match(r"(?i)s?he ", wish)):
        whose = setting.chat.characters
    return addressed(proposal, whose if len(whose) == 1 else "")


def stated(said: str, setting: Setting, said_before: str = "") -> Proposal:
    """A fact of which all is kept, so it is taken apart only if it is one plain clause."""
    respelled = statements.respelled(plain(said))
    rest, wrong = statements.contrast_in(respelled)
    if not _NAMES_A_WRONG_VALUE.search(respelled):  # "swore not to kill"
        rest, wrong = respelled, ""
    if len(said) <= _LONGEST_PARSED and (parts := statements.clauses(rest)):
        found = statements.read(parts[0], setting.names) or of_looks(rest, wrong, setting)
        if found and found.subject:
            if len(parts) > 1 or found.attribute == NOTE or _BYGONE.search(rest):
                whole = (rest if wrong else said).rstrip(" .")
                lead = rf"(?i)^{re.escape(found.subject)} (?={re.escape(found.said.split()[0])})"
                found = Statement(found.subject, re.sub(lead, "", whole))
            return replace(proposed(found, wrong, setting, said_before), change=bool(_CHANGES.search(said)))
    first = regex.search(any_phrase(setting.names), said, regex.IGNORECASE)
    subject = first[0] if first and setting.member(first[0]) else ""
    if first and (member := setting.member(subject)) and fold(subject) == fold(member.name):
        subject, said = member.name, said[: first.start()] + member.name + said[first.end() :]
    denied = (each[each.lastindex or 0] for each in _DENIED.finditer(said))
    wrong = wrong or next((each for each in denied if setting.has_said(each)), "")
    note = about(subject, setting, Proposal(FactKind.FACT, "", said, "", wrong=wrong))
    rest = said.removeprefix(f"{subject} ")
    return note if rest.startswith(("and ", "और ")) else replace(note, value=rest)


def taken_apart(sentence: str, setting: Setting, said_before: str) -> tuple[list[Proposal], str]:
    """The plain attributes that a sentence gives, and its other clauses. What follows "not blue" only explains."""
    if len(sentence) > _LONGEST_PARSED or _BYGONE.search(sentence):
        return [], sentence
    found, others = list[Proposal](), []
    for clause in statements.clauses(statements.respelled(sentence).replace(", not ", " not ")):
        rest, wrong = statements.contrast_in(clause)
        statement = statements.read(rest, setting.names)
        if statement is None or statement.subject == IT:
            statement = of_looks(rest, wrong, setting)
        if statement and statement.attribute != NOTE:
            proposal = proposed(statement, wrong, setting, said_before + sentence.partition(rest)[0])
            found.append(replace(proposal, change=bool(_CHANGES.search(sentence))))
        elif not (found and found[-1].wrong):
            others.append(clause)
    return found, ", ".join(others) if found else sentence


def of_looks(clause: str, wrong: str, setting: Setting) -> Statement | None:
    """A colour or a length with no subject, as a statement about the feature that had the wrong one."""
    *described, last = re.sub(r"(?i)^(?:it is|they are) ", "", clause).split() or [""]
    if (attribute := attributes.canonical(last)) not in attributes.LOOKS:
        line = setting.line_with(wrong)
        after = re.search(rf"(?i){re.escape(wrong)} (\S+?)\b", line.text) if line else None
        described, attribute = [*described, last], attributes.canonical(after[1] if after else "")
    fits = attribute in attributes.LOOKS and attributes.sides_of(" ".join(described))
    return Statement("they", clause, attribute, " ".join(described)) if fits else None


def proposed(statement: Statement, wrong: str, setting: Setting, said_before: str) -> Proposal:
    """A statement as a proposal, about whomever its subject stands for."""
    subject, value = statement.subject, statement.value or statement.said
    for name in attributes.names_of(statement.attribute):
        wrong = wrong.removesuffix(f" {name}")
    ruled_out = value.removeprefix("not ") if statement.value.startswith("not ") else ""
    proposal = Proposal(FactKind.FACT, "", value, "", statement.attribute, wrong=wrong or ruled_out)
    if subject == IT:
        if fragment := of_looks(value, wrong, setting):
            return proposed(fragment, wrong, setting, said_before)
        scope = Scope.SCENE if _OF_THE_SCENE.search(value) else None
        return replace(proposal, value=f"{value}, not {wrong}" if wrong else value, scope=scope)
    if subject in (ME, MY_CHARACTER):
        proposal = addressed(proposal, [setting.chat.user])
    elif statements.is_pronoun(subject):
        clues = " ".join([wrong, *attributes.names_of(statement.attribute)])
        proposal = addressed(proposal, setting.meant_by(subject, said_before=said_before, clues=clues))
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
