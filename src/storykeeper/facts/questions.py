"""What the user is told and asked about facts. All of it is made from stored records."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from storykeeper.facts import vocabulary
from storykeeper.facts.claims import contradicts, same_value
from storykeeper.facts.standing import Standing
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import Fact, FactKind, Scope

EVERY_STORY, THIS_STORY = "every story", "this story"
KEEP, DISCARD = "keep", "discard"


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
    kind: Literal["scope", "subject", "conflict", "approval"]
    """Whether it asks how far a fact holds, whom it is about, which is right, or whether to keep it."""
    text: str
    """The question, in plain words."""
    choices: tuple[str, ...]
    """The answers that it takes."""
    facts: tuple[Fact, ...]
    """The facts that it is about."""


def where(fact: Fact) -> str:
    if fact.scope == Scope.CHARACTER:
        return f"in every story with {fact.subject}"
    return "in every chat" if fact.scope == Scope.EVERYWHERE else f"in this {fact.scope}"


def confirmation(fact: Fact, standing: Standing) -> Confirmation:
    text = fact.text.rstrip(".")
    if fact.state == "undone":
        return Confirmation(fact, (), f"No longer forgotten: {text}." if fact.forgets else f"Undone: {text}.")
    if fact.forgets:
        return Confirmation(fact, (fact.value,), f"Forgotten {where(fact)}: {text}.")
    old, overturned = standing.old_value(fact), standing.overturned(fact)
    replaced = (old,) if old else tuple(each.value for each in overturned)
    if old:
        text += f" (was {old})" if fact.change or contradicts(old, fact.value) else f" (not {old})"
    elif overturned:
        text += f" (in place of {'; '.join(each.text.rstrip('.') for each in overturned)})"
    if kept := standing.left_true(fact):
        text += f", and still {' '.join(kept)}"
    caveat = "" if fact.status == "current" else f" It is {fact.status} here."
    return Confirmation(fact, replaced, f"Saved {where(fact)}. {text}.{caveat}")


def open_questions(standing: Standing, waiting: Iterable[Fact], chat: ChatInfo) -> list[Question]:
    """The open questions, oldest first. `waiting` are the facts that need an answer to be saved."""
    said_here = (fact for fact in standing.current if fact.chat == chat.id)
    questions = [
        *(_about_scope(fact) for fact in said_here if _might_outlive_the_story(fact, standing)),
        *(_about_subject(f, chat) if f.state == "unclear" else _for_approval(f) for f in waiting),
        *(_about_conflict(tuple(tied)) for tied in standing.conflicts),
    ]
    return sorted(questions, key=lambda question: (question.facts[-1].at, question.facts[-1].number))


def _might_outlive_the_story(fact: Fact, standing: Standing) -> bool:
    if fact.lasting is not None or fact.scope != Scope.STORY:
        return False
    wider = (other for other in standing.beaten.get(fact.id, ()) if other.scope.crosses_stories)
    if any(same_value(other.value, fact.value) for other in wider):
        return False
    # Places and things have no profile, and what happens in one story did not happen in the others.
    durable = fact.subject_id is not None and not fact.change and fact.attribute not in vocabulary.PASSING
    return durable or fact.kind == FactKind.PREFERENCE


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
    source = "An imported archive" if fact.by_hand else f"Imported message {fact.number}"
    text = f"{source} says “{fact.text}”. Keep that {where(fact)}?"
    return Question(fact.id, "approval", text, (KEEP, DISCARD), (fact,))
