"""What the user is told and asked about facts. All of it is made from stored records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import same_value
from storykeeper.facts.standing import Standing
from storykeeper.story.facts import Fact, FactKind, Scope

EVERY_STORY, THIS_STORY = "every story", "this story"
KEEP, DISCARD = "keep", "discard"


@dataclass(frozen=True, slots=True)
class Confirmation:
    fact: Fact  # `chat.facts.undo(fact.id)` takes it back
    replaced: tuple[str, ...]
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    kind: Literal["scope", "subject", "conflict", "approval"]
    text: str
    choices: tuple[str, ...]
    facts: tuple[Fact, ...]


def where(fact: Fact) -> str:
    if fact.scope == Scope.CHARACTER:
        return f"in every story with {fact.subject}"
    return "in every chat" if fact.scope == Scope.EVERYWHERE else f"in this {fact.scope}"


def confirmation(fact: Fact, standing: Standing) -> Confirmation:
    if fact.state == "undone":
        return Confirmation(fact, (), f"Undone: {'forgetting ' * fact.forgets}{fact.text}.")
    if fact.forgets:
        return Confirmation(fact, (fact.value,), f"Forgotten {where(fact)}: {fact.text}.")
    replaced = tuple(standing.old_values(fact)[:1])
    instead = f" ({'was' if fact.change else 'not'} {replaced[0]})" if replaced else ""
    held = "" if fact.status == "current" else f" It is {fact.status} here."
    return Confirmation(fact, replaced, f"Saved {where(fact)}. {fact.text.rstrip('.')}{instead}.{held}")


def open_questions(standing: Standing, waiting: Iterable[Fact], names: Mapping[str, str]) -> list[Question]:
    """Oldest first. `waiting` are the facts that need an answer before they are saved."""
    questions = [_about_scope(fact) for fact in standing.current if _might_outlive_the_story(fact, standing)]
    questions += [_about_subject(f, names) if f.state == "unclear" else _for_approval(f) for f in waiting]
    for tied in standing.conflicts:
        values = tuple(fact.value for fact in tied)
        text = f"Two records disagree. {tied[0].label}: {' or '.join(values)}?"
        questions.append(Question(tied[-1].id, "conflict", text, values, tuple(tied)))
    return sorted(questions, key=lambda question: (question.facts[-1].at, question.facts[-1].number))


def _might_outlive_the_story(fact: Fact, standing: Standing) -> bool:
    if fact.lasting is not None or fact.scope != Scope.STORY:
        return False
    if any(
        wider.scope.crosses_stories and same_value(wider.value, fact.value)
        for wider in standing.beaten.get(fact.id, ())
    ):
        return False
    # Places and things have no profile, and what happens in one story did not happen in the others.
    durable = fact.subject_id is not None and not fact.change and fact.attribute not in vocabulary.PASSING
    return durable or fact.kind == FactKind.PREFERENCE


def _about_scope(fact: Fact) -> Question:
    text = f"Should “{fact.text}” hold in every story, or just this one?"
    return Question(fact.id, "scope", text, (EVERY_STORY, THIS_STORY), (fact,))


def _about_subject(fact: Fact, names: Mapping[str, str]) -> Question:
    choices = tuple(names[each] for each in fact.candidates if each in names)
    text = f"Who is “{fact.wording}” about: {' or '.join(choices)}? Nothing is saved yet."
    return Question(fact.id, "subject", text, (*choices, DISCARD), (fact,))


def _for_approval(fact: Fact) -> Question:
    text = f"Imported message {fact.number} says “{fact.text}”. Keep that {where(fact)}?"
    return Question(fact.id, "approval", text, (KEEP, DISCARD), (fact,))
