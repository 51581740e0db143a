"""`chat.facts`: corrections and preferences."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.facts import attributes, correcting, editing
from storykeeper.facts.questions import Confirmation, Question
from storykeeper.facts.saving import Ledger
from storykeeper.facts.spotting.subjects import Proposal, member_called
from storykeeper.facts.standing import Standing
from storykeeper.history import writing
from storykeeper.history.writing import Names
from storykeeper.story.facts import Fact, FactKind, Scope
from storykeeper.story.text import clean_name
from storykeeper.story.visibility import USER, Reader


@dataclass(frozen=True, slots=True)
class Facts:
    """The facts and preferences that the user has laid down, as they apply to one chat."""

    _engine: Engine
    _chat_id: str

    def current(self, reader: str | None = None) -> list[Fact]:
        """Return the facts in force here, oldest first: all, or those that one character knows."""
        return list(self._standing(reader).current)

    def history(self, reader: str | None = None) -> list[Fact]:
        """Return every fact that bears on this story. `status` says which are outdated, ended or unresolved."""
        return list(self._standing(reader).history)

    def questions(self) -> list[Question]:
        """Return the questions that wait for the user to decide. `answer` settles each."""
        with self._engine.database.read() as db:
            ledger = Ledger(db, self._chat_id)
        return correcting.questions(ledger, has_helper=self._engine.models().has_helper(ledger.chat.settings))

    def confirmations(self) -> list[Confirmation]:
        """Return what was saved from the user's messages since this was last called."""
        return editing.confirmations(self._engine.database, self._chat_id)

    def add(
        self,
        subject: str,
        attribute: str,
        value: str,
        *,
        scope: Scope | str = Scope.STORY,
        change: bool = False,
        hidden_from: Names | None = None,
        whisper_to: Names | None = None,
    ) -> Confirmation:
        """Save a story fact, as in `add("Mira", "eyes", "green")`.

        With `change`, the old value stays true of the past. `hidden_from` and `whisper_to` limit who knows it.
        """
        name = clean_name(subject)
        stated = Proposal(
            FactKind.FACT,
            name,
            editing.checked_value(value),
            "",
            editing.checked_attribute(attribute),
            change=change,
        )
        with self._engine.changing(self._chat_id) as (db, chat):
            member = chat.find(name) or member_called(name, chat)
            return editing.add(
                db, chat, stated, member, scope, writing.audience(chat, hidden_from, whisper_to)
            )

    def prefer(
        self, wish: str, *, character: str | None = None, scope: Scope | str = Scope.STORY
    ) -> Confirmation:
        """Save a preference for how all replies, or one character's, are written."""
        stated = Proposal(FactKind.PREFERENCE, "", editing.checked_value(wish), "", attributes.topic_of(wish))
        with self._engine.changing(self._chat_id) as (db, chat):
            return editing.add(db, chat, stated, chat.member(character) if character else None, scope)

    def from_message(self, number: int) -> Confirmation:
        """Save any message as a fact: its out-of-character remark if it has one, or else its text."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return editing.from_message(db, chat, number)

    def edit(
        self,
        fact_id: str,
        *,
        value: str | None = None,
        attribute: str | None = None,
        scope: Scope | str | None = None,
    ) -> Confirmation:
        """Reword a fact and change its scope, all or none. Once reworded, it outlives its source message."""
        with self._engine.changing(self._chat_id) as (db, chat):
            if scope is not None:
                moved = editing.rescope(db, chat, fact_id, scope)
                if value is None and attribute is None:
                    return moved
            return editing.reword(db, chat, fact_id, value, attribute)

    def scopes(self, fact: Fact) -> list[Scope]:
        """Return the scopes that a fact of this kind and subject can have."""
        return editing.scopes_for(fact)

    def rescope(self, fact_id: str, scope: Scope | str) -> Confirmation:
        """Move a fact to another scope. The scene or arc is the one in which it was said."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return editing.rescope(db, chat, fact_id, scope)

    def undo(self, fact_id: str | None = None) -> Confirmation:
        """Take back a fact, by default the latest saved in this chat. What it replaced holds again."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return editing.undo(db, chat, fact_id)

    def redo(self, fact_id: str) -> Confirmation:
        """Put an undone fact back in its old place among the others."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return editing.redo(db, chat, fact_id)

    def delete(self, fact_id: str) -> None:
        """Erase a fact, from every story that it holds in. The message that stated it stays."""
        with self._engine.changing(self._chat_id, erasing=True, with_facts=True) as (db, chat):
            editing.delete(db, chat, fact_id)

    def answer(self, question_id: str, choice: str) -> Confirmation | None:
        """Answer a question with one of its choices. A discarded proposal has no confirmation."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return editing.answer(db, chat, question_id, choice)

    def _standing(self, reader: str | None = None) -> Standing:
        with self._engine.database.read() as db:
            ledger = Ledger(db, self._chat_id)
        return ledger.standing(USER if reader is None else Reader((ledger.chat.member(reader).id,)))
