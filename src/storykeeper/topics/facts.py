"""`chat.facts`: corrections and preferences."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import attributes
from storykeeper.facts.questions import Confirmation, Question, confirmation
from storykeeper.facts.saving import Ledger, allowed_scope, fact_from
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import Setting
from storykeeper.facts.standing import Standing
from storykeeper.store import facts, messages, replies
from storykeeper.store.database import Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import MAX_FACT, Fact, FactKind, Scope
from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.text import clean_name, clean_text
from storykeeper.story.visibility import USER, Reader
from storykeeper.topics import correcting, transcript
from storykeeper.topics.engine import Engine
from storykeeper.topics.transcript import Names

_Record = TypeVar("_Record", Fact, Question)
_SHORTEST_ID = 4


@dataclass(frozen=True, slots=True)
class Facts:
    _engine: Engine
    _chat_id: str

    def current(self, reader: str | None = None) -> list[Fact]:
        """The facts in force here, oldest first: all, or those that one character knows."""
        return list(self._standing(reader).current)

    def history(self, reader: str | None = None) -> list[Fact]:
        """Every fact that bears on this story. `status` says which are outdated, ended or unresolved."""
        return list(self._standing(reader).history)

    def questions(self) -> list[Question]:
        with self._engine.database.read() as db:
            return correcting.questions(Ledger(db, self._chat_id))

    def confirmations(self) -> list[Confirmation]:
        """What was saved from the user's messages since this was last called."""
        if not self._news(self._standing()):
            return []
        with self._engine.database.write() as db:
            standing = Ledger(db, self._chat_id).standing()
            facts.announce(db, news := self._news(standing))
        return [confirmation(fact, standing) for fact in news]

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
        """Save a story fact. With `change`, the old value stays true of the past."""
        name = clean_name(subject)
        stated = Proposal(FactKind.FACT, name, _value(value), "", _attribute(attribute), change=change)
        with self._engine.changing(self._chat_id) as (db, chat):
            member = chat.find(name) or Setting(chat, ()).member(name)
            return _enter(db, chat, stated, member, scope, transcript.audience(chat, hidden_from, whisper_to))

    def prefer(
        self, wish: str, *, character: str | None = None, scope: Scope | str = Scope.STORY
    ) -> Confirmation:
        """Save a preference for how all replies, or one character's, are written."""
        stated = Proposal(FactKind.PREFERENCE, "", _value(wish), "", attributes.topic_of(wish))
        with self._engine.changing(self._chat_id) as (db, chat):
            return _enter(db, chat, stated, chat.member(character) if character else None, scope)

    def edit(self, fact_id: str, *, value: str | None = None, attribute: str | None = None) -> Confirmation:
        """Reword a fact. From then on it outlives its source message."""

        def edited(_: Db, fact: Fact) -> Fact:
            if fact.forgets:
                raise InvalidInput("That record only forgets a fact. Undo it, and edit the fact.")
            new = fact.value if value is None else _value(value)
            implied = attributes.topic_of(new) if fact.kind == FactKind.PREFERENCE else fact.attribute
            named = implied if attribute is None else _attribute(attribute)
            return replace(fact, value=new, attribute=named, by_hand=True)

        return self._change(fact_id, edited)

    def rescope(self, fact_id: str, scope: Scope | str) -> Confirmation:
        """Move a fact to another scope. The scene or arc is the one in which it was said."""
        return self._change(fact_id, lambda db, fact: correcting.rescoped(db, fact, _scope(scope, fact)))

    def undo(self, fact_id: str | None = None) -> Confirmation:
        """Take back a fact, by default the latest saved in this chat. What it replaced holds again."""
        if fact_id is None:
            saved = [f.id for f in self.history() if f.chat == self._chat_id and f.state == "saved"]
            if not saved:
                raise NotFound("This chat has no correction to undo.")
            fact_id = saved[-1]
        return self._change(fact_id, lambda _, fact: replace(fact, state="undone"))

    def redo(self, fact_id: str) -> Confirmation:
        """Put an undone fact back in its old place among the others."""
        return self._change(fact_id, lambda _, fact: replace(fact, state="saved"))

    def delete(self, fact_id: str) -> None:
        """Erase a fact, from every story that it holds in. The message that stated it stays."""
        with self._engine.changing(self._chat_id, erasing=True) as (db, chat):
            facts.remove(db, _changeable(db, chat, fact_id).id)
            replies.drop_every_request(db)

    def answer(self, question_id: str, choice: str) -> Confirmation | None:
        """Answer a question with one of its choices. A discarded proposal has no confirmation."""
        with self._engine.changing(self._chat_id) as (db, chat):
            question = _with_id(question_id, correcting.questions(Ledger(db, chat.id)), "open question")
            fact = correcting.settle(db, chat, question, clean_text(choice))
            return _confirmed(db, chat, fact) if fact else None

    def _standing(self, reader: str | None = None) -> Standing:
        with self._engine.database.read() as db:
            ledger = Ledger(db, self._chat_id)
        return ledger.standing(USER if reader is None else Reader((ledger.chat.member(reader).id,)))

    def _news(self, standing: Standing) -> list[Fact]:
        return [
            f for f in standing.history if f.chat == self._chat_id and f.state == "saved" and not f.announced
        ]

    def _change(self, fact_id: str, change: Callable[[Db, Fact], Fact]) -> Confirmation:
        with self._engine.changing(self._chat_id) as (db, chat):
            before = _changeable(db, chat, fact_id)
            fact = change(db, before)
            if before.scope.crosses_stories and not fact.scope.crosses_stories:
                if fact.chat != chat.id:  # said elsewhere, it now belongs to this story
                    number = messages.newest_number(db, chat.id) or 0
                    fact = replace(fact.without_source(), chat=chat.id, number=number)
                facts.confine(db, fact)
            else:
                facts.save(db, fact)
            return _confirmed(db, chat, fact)


def _enter(
    db: Db,
    chat: ChatInfo,
    stated: Proposal,
    about: Member | None,
    scope: Scope | str,
    audience: Audience = EVERYONE,
) -> Confirmation:
    if about:
        stated = replace(stated, subject=about.name, subject_id=about.id)
    number = messages.newest_number(db, chat.id) or 0
    fact = fact_from(replace(stated, scope=_scope(scope, stated)), chat.id, number, facts.now(db))
    facts.add(db, [replace(fact, by_hand=True, speaker_id=chat.user_id, audience=audience)])
    return _confirmed(db, chat, fact)


def _confirmed(db: Db, chat: ChatInfo, fact: Fact) -> Confirmation:
    """A confirmation made from what is now stored, which `confirmations` will not repeat."""
    facts.announce(db, [fact])
    standing = Ledger(db, chat.id).standing()
    return confirmation(_with_id(fact.id, standing.history, "fact"), standing)


def _changeable(db: Db, chat: ChatInfo, fact_id: str) -> Fact:
    fact = _with_id(fact_id, Ledger(db, chat.id).standing().history, "fact")
    if fact.chat != chat.id and not fact.scope.crosses_stories:
        raise InvalidInput(
            "A sequel never changes an earlier chat's fact. Correct or forget it here instead."
        )
    return fact


def _with_id(start: str, records: Iterable[_Record], what: str) -> _Record:
    fits = [each for each in records if len(clean_text(start)) >= _SHORTEST_ID and each.id.startswith(start)]
    if len(fits) > 1:
        raise Ambiguous(f"Several ids start with {start}. Give more of it.")
    if not fits:
        raise NotFound(f"There is no {what} {start} in this story.")
    return fits[0]


def _value(text: str) -> str:
    if not 0 < len(value := clean_text(text).strip()) <= MAX_FACT:
        raise InvalidInput(f"A fact needs 1 to {MAX_FACT:,} characters.")
    return value


def _attribute(name: str) -> str:
    return attributes.canonical(clean_name(name))


def _scope(wanted: Scope | str, of: Fact | Proposal) -> Scope:
    allowed = [scope for scope in Scope if allowed_scope(of.kind, of.subject_id, scope) == scope]
    if wanted not in allowed:
        raise InvalidInput(f"The scope of this {of.kind} can be: {', '.join(allowed)}.")
    return Scope(wanted)
