"""What the user is told and asked about facts. All of it is made from stored records."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from storykeeper.facts.claims import contradicts, negates, same_value, states
from storykeeper.facts.standing import Standing
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import NOTE, Fact, FactKind, Scope

EVERY_STORY, THIS_STORY = "every story", "this story"
KEEP, DISCARD = "keep", "discard"
REPLACE, KEEP_BOTH = "replace", "keep both"

QuestionKind = Literal["scope", "subject", "conflict", "approval", "remark", "replaces"]

_PASSING = (
    "clothing",
    "location",
    "mood",
)  # true for a while only, so not worth asking about for other stories


@dataclass(frozen=True, slots=True)
class Confirmation:
    """What to tell the user about a fact that was saved, undone or forgotten."""

    fact: Fact
    """The stored record. `chat.facts.undo(fact.id)` takes it back."""
    replaced: tuple[str, ...]
    """The values that it put out of force."""
    text: str
    """One line that names the value, its scope and what it replaced."""


@dataclass(frozen=True, slots=True)
class Question:
    """Something that only the user can settle about a fact. It never blocks play."""

    id: str
    """What `chat.facts.answer` takes."""
    kind: QuestionKind
    """Whether it asks how far a fact holds, whom it is about, which is right, to keep it, or what it replaces.

    What may be kept is either imported (`approval`) or a `remark` that may be a correction.
    """
    text: str
    """The question, in plain words."""
    choices: tuple[str, ...]
    """The answers that it takes."""
    facts: tuple[Fact, ...]
    """The facts that it is about. For `replaces`, the new one and then the earlier."""


def where(fact: Fact) -> str:
    if fact.scope == Scope.CHARACTER:
        return f"in every story with {fact.subject}"
    return "in every chat" if fact.scope == Scope.EVERYWHERE else f"in this {fact.scope}"


def old_value(fact: Fact, standing: Standing) -> str:
    """The value that the user named as wrong, or else the one that the same attribute had."""
    before = (old for old in standing.replaced_by(fact) if _is_an_old_value(old, fact))
    values = (fact.wrong, *(value for old in before for value in (old.value, old.wrong)))
    # "Not blue" has named its own, and is no old value of grey eyes.
    others = (each for each in values if each and not states(fact.value, each) and not negates(each))
    return next((v for v in others if not (same_value(v, fact.value) or standing.still_gives(fact, v))), "")


def overturned(fact: Fact, standing: Standing) -> list[Fact]:
    """The facts that it put out of force, other than repeats of it and other values of its attribute."""
    beaten = (old for old in standing.beaten.get(fact.id, ()) if old.text != fact.text)
    return [old for old in beaten if not _is_an_old_value(old, fact) or contradicts(old.value, fact.value)]


def _is_an_old_value(old: Fact, fact: Fact) -> bool:
    return (old.about, old.attribute) == (fact.about, fact.attribute) and fact.attribute != NOTE


def confirmation(fact: Fact, standing: Standing) -> Confirmation:
    text, again = fact.text.rstrip("."), "Read again by the helper. " if fact.read_by == "revised" else ""
    if fact.state == "undone":
        done = f"{again}Not kept" if again else "No longer forgotten" if fact.forgets else "Undone"
        return Confirmation(fact, (), f"{done}: {text}.")
    if fact.forgets:
        return Confirmation(fact, (fact.value,), f"Forgotten {where(fact)}: {text}.")
    old, others = old_value(fact, standing), overturned(fact, standing)
    if others:
        text += f" (in place of “{'” and “'.join(each.text.rstrip('.') for each in others)}”)"
    elif old:
        text += f" (was {old})" if fact.change else f" (not {old})"
    replaced = tuple(each.value for each in others) or ((old,) if old else ())
    caveat = "" if fact.status == "current" else f" It is {fact.status} here."
    return Confirmation(fact, replaced, f"{again}Saved {where(fact)}. {text}.{caveat}")


def open_questions(standing: Standing, waiting: Iterable[Fact], chat: ChatInfo) -> list[Question]:
    """The open questions, oldest first. `waiting` are the facts that need an answer to be saved."""
    said_here = [fact for fact in standing.current if fact.chat == chat.id]
    held = {fact.key: fact for fact in standing.current}
    doubts = [(fact, held[fact.may_replace]) for fact in said_here if fact.may_replace in held]
    forgetting = (f for f in standing.history if f.forgets and f.chat == chat.id and f.may_replace)
    forgotten = (old for record in forgetting for old in standing.beaten.get(record.id, ()))
    doubts += [(fact, held[fact.may_replace]) for fact in forgotten if fact.may_replace in held]
    # How far two facts reach can wait until it is known which of them hold.
    in_doubt = {fact.id for pair in doubts for fact in pair}
    lasting = (f for f in said_here if f.id not in in_doubt and _might_outlive_the_story(f, standing))
    questions = [
        *(_about_replacing(*pair) for pair in doubts),
        *map(_about_scope, lasting),
        *(_about_subject(f, chat) if f.state == "unclear" else _for_approval(f) for f in waiting),
        *(_about_conflict(tuple(tied)) for tied in standing.conflicts),
    ]
    return sorted(questions, key=lambda question: max((fact.at, fact.number) for fact in question.facts))


def _might_outlive_the_story(fact: Fact, standing: Standing) -> bool:
    if fact.lasting is not None or fact.scope != Scope.STORY:
        return False
    wider = (other for other in standing.beaten.get(fact.id, ()) if other.scope.crosses_stories)
    if any(same_value(other.value, fact.value) for other in wider):
        return False
    # Places and things have no profile, and what happens in one story did not happen in the others.
    durable = fact.subject_id is not None and not fact.change and fact.attribute not in _PASSING
    return durable or fact.kind == FactKind.PREFERENCE


def _about_replacing(fact: Fact, earlier: Fact) -> Question:
    text = f"Should “{fact.text}” replace “{earlier.text}”, or should I keep both?"
    if fact.status != "current":
        text = f"You had me forget “{fact.text}”. Did that replace “{earlier.text}”, which otherwise holds again?"
    return Question(fact.id, "replaces", text, (REPLACE, KEEP_BOTH), (fact, earlier))


def _about_scope(fact: Fact) -> Question:
    text = f"Should “{fact.text}” hold in every story, or just this one?"
    return Question(fact.id, "scope", text, (EVERY_STORY, THIS_STORY), (fact,))


def candidates_in(chat: ChatInfo, fact: Fact) -> dict[str, str]:
    """The ids of those whom an unclear fact may be about, by the choice that names each."""
    people = [member for member in chat.members if member.id in fact.candidates]
    names = [member.name for member in people]
    return {m.name if names.count(m.name) == 1 else f"{m.name} {m.id}": m.id for m in people}


def _about_subject(fact: Fact, chat: ChatInfo) -> Question:
    choices = tuple(candidates_in(chat, fact))
    text = f"Who is “{fact.wording}” about: {' or '.join(choices)}? Nothing is saved yet."
    return Question(fact.id, "subject", text, (*choices, DISCARD), (fact,))


def _about_conflict(tied: tuple[Fact, ...]) -> Question:
    values = tuple(fact.value for fact in tied)
    text = f"The records disagree. {tied[0].label}: {' or '.join(values)}?"
    return Question(tied[-1].id, "conflict", text, values, tied)


def _for_approval(fact: Fact) -> Question:
    if fact.read_by == "classifier":
        text = f"Should I keep “{fact.text}” as a {fact.kind} {where(fact)}? Nothing is saved yet."
        return Question(fact.id, "remark", text, (KEEP, DISCARD), (fact,))
    source = "An imported archive" if fact.by_hand else f"Imported message {fact.number}"
    text = f"{source} says “{fact.text}”. Keep that {where(fact)}?"
    return Question(fact.id, "approval", text, (KEEP, DISCARD), (fact,))
