"""`chat.facts`: corrections and preferences."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts import attributes
from storykeeper.facts.questions import Confirmation, Question, confirmation
from storykeeper.facts.saving import Ledger, allowed_scope, fact_from
from storykeeper.facts.spotting.commands import about
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import Setting
from storykeeper.store import changes, facts, messages, replies
from storykeeper.store.database import Db
from storykeeper.story.facts import MAX_FACT, Fact, FactKind, Scope
from storykeeper.story.text import clean_name, clean_text
from storykeeper.story.visibility import USER, Reader
from storykeeper.topics import correcting, transcript
from storykeeper.topics.engine import Engine
from storykeeper.topics.transcript import Names


@dataclass(frozen=True, slots=True)
class Facts:
    _engine: Engine
    _chat_id: str

    def current(self, reader: str | None = None) -> list[Fact]:
        """The facts in force here, oldest first: all, or those that one character knows."""
        ledger = self._ledger()
        return ledger.standing(USER if reader is None else Reader((ledger.chat.member(reader).id,))).current

    def history(self) -> list[Fact]:
        """Every fact that bears on this story. `status` says which are outdated, ended or unresolved."""
        return list(self._ledger().standing().history)

    def questions(self) -> list[Question]:
        return correcting.questions(self._ledger())

    def confirmations(self) -> list[Confirmation]:
        """What was saved from the user's messages since this was last called."""
        if all(fact.announced for fact in self.history()):
            return []
        with self._engine.database.write() as db:
            standing = Ledger(db, self._chat_id).standing()
            news = [
                f
                for f in standing.history
                if not f.announced and f.chat == self._chat_id and f.state == "saved"
            ]
            for fact in news:
                facts.save(db, replace(fact, announced=True))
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
        proposal = Proposal(
            FactKind.FACT, "", _value(value), "", attributes.canonical(clean_name(attribute)), change=change
        )
        return self._add(clean_name(subject), proposal, scope, hidden_from, whisper_to)

    def prefer(
        self, wish: str, *, character: str | None = None, scope: Scope | str = Scope.STORY
    ) -> Confirmation:
        """Save a preference for how all replies, or one character's, are written."""
        subject = self._engine.info(self._chat_id).member(character).name if character else ""
        return self._add(
            subject, Proposal(FactKind.PREFERENCE, "", _value(wish), "", attributes.topic_of(wish)), scope
        )

    def edit(self, fact_id: str, *, value: str | None = None, attribute: str | None = None) -> Confirmation:
        """Reword a fact. From then on it outlives its source message."""

        def edited(fact: Fact, _: Ledger) -> Fact:
            named = fact.attribute if attribute is None else attributes.canonical(clean_name(attribute))
            return replace(
                fact, value=fact.value if value is None else _value(value), attribute=named, by_hand=True
            )

        return self._change(fact_id, edited)

    def rescope(self, fact_id: str, scope: Scope | str) -> Confirmation:
        return self._change(
            fact_id, lambda fact, ledger: correcting.rescoped(fact, _scope(scope, fact), ledger)
        )

    def undo(self, fact_id: str | None = None) -> Confirmation:
        """Take back a fact, by default the latest saved in this chat. What it replaced holds again."""
        saved_here = [
            fact.id for fact in self.history() if fact.chat == self._chat_id and fact.state == "saved"
        ]
        if fact_id is None and not saved_here:
            raise NotFound("This chat has no correction to undo.")
        return self._change(fact_id or saved_here[-1], lambda fact, _: replace(fact, state="undone"))

    def redo(self, fact_id: str) -> Confirmation:
        return self._change(fact_id, lambda fact, _: replace(fact, state="saved"))

    def delete(self, fact_id: str) -> None:
        """Erase a fact, from every story that it holds in."""
        with self._engine.changing(self._chat_id, erasing=True) as (db, chat):
            facts.remove(db, _find(Ledger(db, chat.id), fact_id).id)
            replies.drop_every_request(db)
            changes.log(db, chat.id)

    def answer(self, question_id: str, choice: str) -> Confirmation | None:
        """Answer a question with one of its choices. A discarded proposal has no confirmation."""
        with self._engine.changing(self._chat_id) as (db, chat):
            ledger = Ledger(db, chat.id)
            asked = [
                question for question in correcting.questions(ledger) if question.id.startswith(question_id)
            ]
            if len(asked) != 1:
                raise NotFound(f"There is no open question {question_id}.")
            fact = correcting.settle(db, ledger, asked[0], choice, announced=True)
            return self._confirmation(db, fact.id) if fact else None

    def _ledger(self) -> Ledger:
        with self._engine.database.read() as db:
            return Ledger(db, self._chat_id)

    def _add(
        self,
        subject: str,
        proposal: Proposal,
        scope: Scope | str,
        hidden_from: Names | None = None,
        whisper_to: Names | None = None,
    ) -> Confirmation:
        with self._engine.changing(self._chat_id) as (db, chat):
            proposal = about(subject, Setting(chat, ()), proposal) if subject else proposal
            proposal = replace(proposal, scope=_scope(scope, proposal))
            fact = fact_from(
                proposal, chat.id, messages.newest_number(db, chat.id) or 0, Ledger(db, chat.id).now()
            )
            audience = transcript.audience(chat, hidden_from, whisper_to)
            facts.add(
                db, [replace(fact, by_hand=True, announced=True, speaker_id=chat.user_id, audience=audience)]
            )
            changes.log(db, chat.id)
            return self._confirmation(db, fact.id)

    def _change(self, fact_id: str, change: Callable[[Fact, Ledger], Fact]) -> Confirmation:
        with self._engine.changing(self._chat_id) as (db, chat):
            ledger = Ledger(db, chat.id)
            before = _find(ledger, fact_id)
            fact = replace(change(before, ledger), announced=True)
            if fact.chat != chat.id and not (fact.scope.crosses_stories and before.scope.crosses_stories):
                if not before.scope.crosses_stories:
                    raise InvalidInput(
                        "That fact is from an earlier chat, which a sequel never changes. Correct it here instead."
                    )
                # Narrowed from another story, it now belongs to this one.
                facts.remove(db, fact.id)
                number = messages.newest_number(db, chat.id) or 0
                facts.add(db, [replace(fact, chat=chat.id, number=number, by_hand=True, wording="")])
            else:
                facts.save(db, fact)
            changes.log(db, chat.id)
            return self._confirmation(db, fact.id)

    def _confirmation(self, db: Db, fact_id: str) -> Confirmation:
        standing = Ledger(db, self._chat_id).standing()
        return confirmation(next(fact for fact in standing.history if fact.id == fact_id), standing)


def _find(ledger: Ledger, fact_id: str) -> Fact:
    fits = [fact for fact in ledger.standing().history if fact.id.startswith(fact_id)]
    if len(fits) != 1 or len(fact_id) < 4:
        raise NotFound(f"There is no fact {fact_id} in this story.")
    return fits[0]


def _value(text: str) -> str:
    if not 0 < len(value := clean_text(text).strip()) <= MAX_FACT:
        raise InvalidInput(f"A fact needs 1 to {MAX_FACT:,} characters.")
    return value


def _scope(wanted: Scope | str, of: Fact | Proposal) -> Scope:
    allowed = [scope for scope in Scope if allowed_scope(of.kind, of.subject_id, scope) == scope]
    if wanted not in allowed:
        raise InvalidInput(f"The scope of this {of.kind} can be: {', '.join(allowed)}.")
    return Scope(wanted)
