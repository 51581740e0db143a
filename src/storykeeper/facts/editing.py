"""What the user does to facts by hand, each within one transaction."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import attributes, correcting
from storykeeper.facts.claims import states
from storykeeper.facts.questions import Confirmation, Question, confirmation
from storykeeper.facts.saving import Ledger, allowed_scope, fact_from, facts_in, save_new, setting_of
from storykeeper.facts.spotting import commands
from storykeeper.facts.spotting.subjects import Proposal
from storykeeper.facts.standing import Standing
from storykeeper.store import facts, messages, replies
from storykeeper.store.database import Database, Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import MAX_FACT, WAITING, Fact, FactKind, Scope
from storykeeper.story.ids import new_id
from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.text import clean_name, clean_text
from storykeeper.story.words import term_set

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
    save_new(db, chat.id, [replace(fact, by_hand=True, speaker_id=chat.user_id, audience=audience)])
    return _confirmed(db, chat, fact)


def from_message(db: Db, chat: ChatInfo, number: int) -> Confirmation:
    """Save what a message says: its out-of-character remark if it has one, or else its text."""
    message, now = messages.one(db, chat.id, number), facts.now(db)
    if message.audience.off_record:
        raise InvalidInput(f"Message {number} is a command or a private note. Add the fact by hand.")
    if any(fact.chat == chat.id and fact.number == number and fact.wording for fact in _held(db, chat)):
        raise InvalidInput(f"Message {number} is a fact already.")
    for unsure in (
        each for each in facts.of_chat(db, chat.id, number) if each.state in WAITING and each.wording
    ):
        facts.remove(db, unsure.id)
    stated = commands.picked(message, setting_of(db, chat, message, now))
    [fact] = facts_in(message, [replace(stated, value=checked_value(stated.value))], now, "picked")
    correcting.save_stated(db, message, [fact])
    return _confirmed(db, chat, fact)


def reword(db: Db, chat: ChatInfo, fact_id: str, value: str | None, attribute: str | None) -> Confirmation:
    """Change a fact's value or attribute."""
    fact = _changeable(db, chat, fact_id)
    if fact.forgets:
        raise InvalidInput("That record only forgets a fact. Undo it, and edit the fact.")
    new = fact.value if value is None else checked_value(value)
    implied = attributes.topic_of(new) if fact.kind == FactKind.PREFERENCE else fact.attribute
    named = implied if attribute is None else checked_attribute(attribute)
    edited = replace(fact, value=new, attribute=named, by_hand=True)
    old_words, new_words = term_set(fact.value), term_set(new)
    same_words = 2 * len(old_words & new_words) >= len(old_words | new_words)
    same_matter = same_words or (bool(fact.settles) and attributes.settled_by(edited) == fact.settles)
    if named != fact.attribute or not same_matter:  # it is another fact now, and what was decided is void
        edited = replace(edited, wrong="", origin=new_id(), replaces=())
    elif states(new, fact.wrong):
        edited = replace(edited, wrong="")
    correcting.leave_unread(db, fact)
    return _saved(db, chat, Ledger(db, chat.id).compared(edited))


def rescope(db: Db, chat: ChatInfo, fact_id: str, scope: Scope | str) -> Confirmation:
    """Move a fact to another scope."""
    before = _changeable(db, chat, fact_id)
    fact = correcting.rescoped(db, correcting.decided(before), _checked_scope(scope, before))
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
    correcting.leave_unread(db, fact := _changeable(db, chat, fact_id))
    return _saved(db, chat, replace(fact, state="undone"))


def redo(db: Db, chat: ChatInfo, fact_id: str) -> Confirmation:
    return _saved(db, chat, replace(_changeable(db, chat, fact_id), state="saved"))


def delete(db: Db, chat: ChatInfo, fact_id: str) -> None:
    correcting.leave_unread(db, fact := _changeable(db, chat, fact_id))
    facts.remove(db, fact.id)
    replies.drop_every_request(db)


def answer(db: Db, chat: ChatInfo, question_id: str, choice: str) -> Confirmation | None:
    """Answer an open question, and confirm the fact that this leaves in force, if any."""
    question = _with_id(
        question_id, correcting.questions(Ledger(db, chat.id), has_helper=False), "open question"
    )
    fact = correcting.settle(db, chat, question, clean_text(choice))
    return _confirmed(db, chat, fact) if fact else None


def confirmations(database: Database, chat_id: str) -> list[Confirmation]:
    """Confirm what has been saved and not yet confirmed. Mostly that is nothing, and takes no write lock."""
    with database.read() as db:
        ledger = Ledger(db, chat_id)
    if not _unannounced(chat_id, ledger.standing()):
        return []
    with database.write() as db:
        standing = Ledger(db, chat_id).standing()
        facts.announce(db, news := _unannounced(chat_id, standing))
    return [confirmation(fact, standing) for fact in news]


def checked_value(text: str) -> str:
    if not 0 < len(value := clean_text(text).strip()) <= MAX_FACT:
        raise InvalidInput(f"A fact needs 1 to {MAX_FACT:,} characters.")
    return value


def checked_attribute(name: str) -> str:
    return attributes.canonical(clean_name(name))


def scopes_for(fact: Fact | Proposal) -> list[Scope]:
    """Return the scopes that a fact of this kind and subject can have."""
    return [scope for scope in Scope if allowed_scope(fact.kind, fact.subject_id, scope) == scope]


def _checked_scope(wanted: Scope | str, of: Fact | Proposal) -> Scope:
    allowed = scopes_for(of)
    if wanted not in allowed:
        raise InvalidInput(f"The scope of this {of.kind} can be: {', '.join(allowed)}.")
    return Scope(wanted)


def _saved_in(chat_id: str, standing: Standing) -> list[Fact]:
    return [fact for fact in standing.history if fact.chat == chat_id and fact.state == "saved"]


def _unannounced(chat_id: str, standing: Standing) -> list[Fact]:
    said_here = (fact for fact in standing.history if fact.chat == chat_id and not fact.announced)
    return [fact for fact in said_here if fact.state == "saved" or fact.read_by == "revised"]


def _held(db: Db, chat: ChatInfo) -> list[Fact]:
    return Ledger(db, chat.id).standing().current


def _saved(db: Db, chat: ChatInfo, fact: Fact) -> Confirmation:
    facts.save(db, correcting.decided(fact))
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
