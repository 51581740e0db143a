"""What the user's own words do to the facts, at the moment that they are added or edited."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from storykeeper.errors import InvalidInput
from storykeeper.facts.claims import same_value
from storykeeper.facts.questions import DISCARD, EVERY_STORY, Question, candidates_in, open_questions
from storykeeper.facts.saving import Ledger, allowed_scope, save_spotted, setting_of
from storykeeper.facts.spotting import commands, helper, patterns
from storykeeper.facts.spotting.answers import answer_in
from storykeeper.store import facts, messages
from storykeeper.store.database import Db
from storykeeper.story.asides import asides
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import Fact, Scope, says
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Message
from storykeeper.story.text import fold

_LONGEST_ANSWER = 200  # characters
_LONGEST_TURN = 20  # messages between two of the user's
_ANSWERABLE = 20  # the newest questions, which a plain reply may mean


def after_adding(db: Db, chat: ChatInfo, message: Message) -> None:
    """Take a user's new message as the answer to a question, or else save the corrections in it."""
    if message.role == "user" and not _took_as_answer(db, chat, message):
        _spot(db, chat, message, facts.now(db), earlier=())


def after_editing(db: Db, chat: ChatInfo, message: Message) -> None:
    """Save the corrections that an edit has added to a user's message."""
    if message.role == "user":
        earlier = [version.text for version in messages.record(db, chat.id, message.number).versions[:-1]]
        # An edited message keeps its place in the story, so it does not outrank what was said after it.
        _spot(db, chat, message, messages.stored_at(db, chat.id, message.number), earlier)


def _spot(db: Db, chat: ChatInfo, message: Message, at: datetime, earlier: Sequence[str]) -> None:
    def is_new(wording: str) -> bool:
        """Words of an earlier version have had their effect, and the user may have deleted it since."""
        return not any(says(text, wording) for text in earlier)

    if given := commands.command(message.text):
        if is_new(given.written):
            _obey(db, chat, message, given, at)
    elif not message.audience.off_record and patterns.might_correct(message.text):
        found = patterns.spot(message.text, setting_of(db, chat, message.number))
        save_spotted(db, message, [each for each in found if is_new(each.wording)], at)
        unread = not found and any(is_new(aside.written) for aside in helper.remarks(message.text))
        facts.set_unspotted(db, chat.id, message.number, unread)


def _obey(db: Db, chat: ChatInfo, message: Message, given: commands.FactCommand, at: datetime) -> None:
    if given.name != "forget":
        save_spotted(db, message, commands.proposals(given, setting_of(db, chat, message.number)), at)
        return
    held = [f for f in Ledger(db, chat.id).standing().history if f.status in ("current", "unresolved")]
    record = _said_again(db, commands.forgotten(given, held), chat.id, message.number)
    facts.add(db, [replace(record, forgets=True, wrong="", by_hand=False, wording=given.written)])


def _said_again(db: Db, fact: Fact, chat_id: str, number: int) -> Fact:
    """A new record with a fact's content, which comes after all the others."""
    return replace(
        fact.without_source(),
        id=new_id(),
        chat=chat_id,
        number=number,
        at=facts.now(db),
        batch="",
        announced=False,
    )


def questions(ledger: Ledger) -> list[Question]:
    """The chat's open questions, oldest first."""
    return open_questions(ledger.standing(), ledger.waiting, ledger.chat)


def _took_as_answer(db: Db, chat: ChatInfo, message: Message) -> bool:
    if len(message.text) > _LONGEST_ANSWER or commands.command(message.text):
        return False
    if not (asked := questions(Ledger(db, chat.id))[-_ANSWERABLE:]):
        return False
    before = messages.load(db, chat.id, 1, message.number - 1, _LONGEST_TURN)
    for question in reversed(asked):
        if choice := answer_in(message.text, question, just_asked=_is_next_to(question, message, before)):
            for each in [other for other in asked if _asked_together(question, other)]:
                settle(db, chat, each, choice)
            return True
    return False


def _is_next_to(question: Question, message: Message, before: Sequence[Message]) -> bool:
    """Whether a bare "yes", name or value is meant for this question and not for the story."""
    if question.kind == "approval":
        return False
    replies = takewhile(lambda m: m.role != "user", reversed(before))
    story_asks = any(mark in reply.text for reply in replies for mark in "?？")
    if story_asks and all(aside.kind != "marked" for aside in asides(message.text)):
        return False
    if question.kind == "conflict":  # no message raised it, so only one of its values will do
        return any(same_value(message.text, choice) for choice in question.choices)
    return question.facts[0].number >= max((m.number for m in before if m.role == "user"), default=0)


def _asked_together(question: Question, other: Question) -> bool:
    """One plain answer gives the scope of everything that one message corrected."""
    same_message = question.facts[0].number == other.facts[0].number
    return other is question or (question.kind == other.kind == "scope" and same_message)


def settle(db: Db, chat: ChatInfo, question: Question, choice: str) -> Fact | None:
    """Apply an answer, and give the fact that it leaves standing."""
    chosen = next((each for each in question.choices if fold(each) == fold(choice.strip())), None)
    if chosen is None:
        raise InvalidInput(f"Answer with one of: {', '.join(question.choices)}.")
    if question.kind == "conflict":  # a new record, so that undoing it reopens the question
        winner = question.facts[question.choices.index(chosen)]
        facts.add(db, [fact := _said_again(db, winner, chat.id, messages.newest_number(db, chat.id) or 0)])
        return fact
    fact = replace(question.facts[0], state="saved", announced=False)
    if chosen == DISCARD:
        facts.remove(db, fact.id)
        return None
    if question.kind == "scope":
        fact = rescoped(db, fact, Scope.EVERYWHERE if chosen == EVERY_STORY else Scope.STORY)
    elif question.kind == "subject":
        member = chat.member(candidates_in(chat, fact)[chosen])
        scope = allowed_scope(fact.kind, member.id, fact.scope)
        fact = replace(fact, subject=member.name, subject_id=member.id, scope=scope, candidates=())
    facts.save(db, fact)
    return fact


def rescoped(db: Db, fact: Fact, wanted: Scope) -> Fact:
    """A fact in the nearest scope that it can have. One that moves counts as stated now."""
    scope = allowed_scope(fact.kind, fact.subject_id, wanted)
    moved = fact if scope == fact.scope else replace(fact, scope=scope, at=facts.now(db), batch="")
    return replace(moved, lasting=scope.crosses_stories)
