"""What the user does to facts by hand, each within one transaction."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import attributes, correcting
from storykeeper.facts.questions import Confirmation, Question, confirmation
from storykeeper.facts.saving import Ledger, allowed_scope, fact_from
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.standing import Standing
from storykeeper.store import facts, messages, replies
from storykeeper.store.database import Database, Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import MAX_FACT, Fact, FactKind, Scope
from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.text import clean_name, clean_text

_FactOrQuestion = TypeVar("_FactOrQuestion", Fact, Question)
_SHORTEST_ID = 4


def add(
    db: Db,
    chat: ChatInfo,
    stated: Proposal,
    about: Member | None,
    scope: Scope | str,
    audience: Audience = EVERYONE,
) -> Confirmation:
    """Save a fact that no message states."""
    if about:
        stated = replace(stated, subject=about.name, subject_id=about.id)
    number = messages.newest_number(db, chat.id) or 0
    fact = fact_from(replace(stated, scope=_checked_scope(scope, stated)), chat.id, number, facts.now(db))
    facts.add(db, [replace(fact, by_hand=True, speaker_id=chat.user_id, audience=audience)])
    return _confirmed(db, chat, fact)


def reword(db: Db, chat: ChatInfo, fact_id: str, value: str | None, attribute: str | None) -> Confirmation:
    """Change a fact's value or attribute."""
    fact = _changeable(db, chat, fact_id)
    if fact.forgets:
        raise InvalidInput("That record only forgets a fact. Undo it, and edit the fact.")
    new = fact.value if value is None else checked_value(value)
    implied = attributes.topic_of(new) if fact.kind == FactKind.PREFERENCE else fact.attribute
    named = implied if attribute is None else checked_attribute(attribute)
    return _saved(db, chat, replace(fact, value=new, attribute=named, by_hand=True))


def rescope(db: Db, chat: ChatInfo, fact_id: str, scope: Scope | str) -> Confirmation:
    """Move a fact to another scope."""
    before = _changeable(db, chat, fact_id)
    fact = correcting.rescoped(db, before, _checked_scope(scope, before))
    if fact.scope.crosses_stories or not before.scope.crosses_stories:
        return _saved(db, chat, fact)
    if fact.chat != chat.id:  # said elsewhere, it now belongs to this story
        fact = replace(fact.without_source(), chat=chat.id, number=messages.newest_number(db, chat.id) or 0)
    facts.confine(db, fact)
    return _confirmed(db, chat, fact)


def undo(db: Db, chat: ChatInfo, fact_id: str | None) -> Confirmation:
    """Take back a fact, or else the latest that was saved in this chat."""
    if fact_id is None:
        if not (saved := _saved_in(chat.id, Ledger(db, chat.id).standing())):
            raise NotFound("This chat has no correction to undo.")
        fact_id = saved[-1].id
    return _saved(db, chat, replace(_changeable(db, chat, fact_id), state="undone"))


def redo(db: Db, chat: ChatInfo, fact_id: str) -> Confirmation:
    return _saved(db, chat, replace(_changeable(db, chat, fact_id), state="saved"))


def delete(db: Db, chat: ChatInfo, fact_id: str) -> None:
    facts.remove(db, _changeable(db, chat, fact_id).id)
    replies.drop_every_request(db)


def answer(db: Db, chat: ChatInfo, question_id: str, choice: str) -> Confirmation | None:
    """Answer an open question, and confirm the fact that this leaves in force, if any."""
    question = _with_id(question_id, correcting.questions(Ledger(db, chat.id)), "open question")
    fact = correcting.settle(db, chat, question, clean_text(choice))
    return _confirmed(db, chat, fact) if fact else None


def confirmations(database: Database, chat_id: str) -> list[Confirmation]:
    """Confirm what has been saved and not yet confirmed. Mostly that is nothing, and takes no write lock."""
    with database.read() as db:
        ledger = Ledger(db, chat_id)
    if all(fact.announced for fact in _saved_in(chat_id, ledger.standing())):
        return []
    with database.write() as db:
        standing = Ledger(db, chat_id).standing()
        facts.announce(db, news := [fact for fact in _saved_in(chat_id, standing) if not fact.announced])
    return [confirmation(fact, standing) for fact in news]


def checked_value(text: str) -> str:
    if not 0 < len(value := clean_text(text).strip()) <= MAX_FACT:
        raise InvalidInput(f"A fact needs 1 to {MAX_FACT:,} characters.")
    return value


def checked_attribute(name: str) -> str:
    return attributes.canonical(clean_name(name))


def _checked_scope(wanted: Scope | str, of: Fact | Proposal) -> Scope:
    allowed = [scope for scope in Scope if allowed_scope(of.kind, of.subject_id, scope) == scope]
    if wanted not in allowed:
        raise InvalidInput(f"The scope of this {of.kind} can be: {', '.join(allowed)}.")
    return Scope(wanted)


def _saved_in(chat_id: str, standing: Standing) -> list[Fact]:
    return [fact for fact in standing.history if fact.chat == chat_id and fact.state == "saved"]


def _saved(db: Db, chat: ChatInfo, fact: Fact) -> Confirmation:
    facts.save(db, fact)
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


def _with_id(start: str, records: Iterable[_FactOrQuestion], what: str) -> _FactOrQuestion:
    fits = [each for each in records if len(clean_text(start)) >= _SHORTEST_ID and each.id.startswith(start)]
    if len(fits) > 1:
        raise Ambiguous(f"Several ids start with {start}. Give more of it.")
    if not fits:
        raise NotFound(f"There is no {what} {start} in this story.")
    return fits[0]
