"""What the user's own words do to the facts, at the moment that they are added or edited."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from storykeeper.errors import InvalidInput
from storykeeper.facts import replacing
from storykeeper.facts.claims import same_value
from storykeeper.facts.questions import DISCARD, EVERY_STORY, REPLACE, Question, candidates_in, open_questions
from storykeeper.facts.saving import Ledger, allowed_scope, facts_in, save_new, setting_of
from storykeeper.facts.spotting import commands, remarks
from storykeeper.facts.spotting.answers import answer_in, choice_in
from storykeeper.store import facts, messages
from storykeeper.store.database import Db
from storykeeper.story.asides import asides
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import Fact, Scope, says
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Message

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

    given = commands.command(message.text)
    if given and is_new(given.written):
        _obey(db, chat, message, given, at)
    elif not (given or message.audience.off_record) and remarks.might_correct(message.text):
        setting = setting_of(db, chat, message, at)
        found = [each for each in remarks.spot(message.text, setting) if is_new(each.wording)]
        # What an earlier wording of the message gave stays as the user left it.
        known = {fact.wording for fact in facts.of_chat(db, chat.id, message.number)} if found else ()
        save_new(
            db, chat.id, [f for f in facts_in(message, found, at, "classifier") if f.wording not in known]
        )
        if found or any(is_new(aside.written) for aside in remarks.for_the_helper(message.text, setting)):
            facts.set_unspotted(db, chat.id, message.number, True)


def _obey(db: Db, chat: ChatInfo, message: Message, given: commands.FactCommand, at: datetime) -> None:
    if given.name != "forget":
        setting = setting_of(db, chat, message, at)
        known = {fact.wording for fact in facts.of_chat(db, chat.id, message.number)}
        stated = facts_in(message, commands.proposals(given, setting), at, "user")
        save_stated(db, message, [fact for fact in stated if fact.wording not in known])
        return
    held = [f for f in Ledger(db, chat.id).standing().history if f.status in ("current", "unresolved")]
    record = _said_again(db, commands.forgotten(given, held), chat.id, message.number)
    record = replace(record, forgets=True, wrong="", by_hand=False, wording=given.written)
    facts.add(db, [replace(record, settles=(), replaces=())])


def save_stated(db: Db, message: Message, stated: Sequence[Fact]) -> None:
    """Save what the user has said is a fact. The helper is to read it only if what it replaces may be in doubt."""
    save_new(db, message.chat, stated)
    saved = facts.of_chat(db, message.chat, message.number)
    if any(fact.compared != "fully" for fact in saved) or facts.unspotted_numbers(db, message.chat):
        facts.set_unspotted(db, message.chat, message.number, True)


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
        origin="",
        may_replace="",
        read_by="user",
        compared="fully",
    )


def questions(ledger: Ledger, *, has_helper: bool) -> list[Question]:
    """The chat's open questions, oldest first. A helper reads an unsure remark, so then the user is not asked."""
    asked = open_questions(ledger.standing(), ledger.waiting, ledger.chat)
    return [each for each in asked if each.kind != "remark" or not has_helper]


def _took_as_answer(db: Db, chat: ChatInfo, message: Message) -> bool:
    if len(message.text) > _LONGEST_ANSWER or commands.command(message.text):
        return False
    if not (asked := questions(Ledger(db, chat.id), has_helper=False)[-_ANSWERABLE:]):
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
    if (chosen := choice_in(choice, question)) is None:
        raise InvalidInput(f"Answer with one of: {', '.join(question.choices)}.")
    if question.kind == "conflict":  # a new record, so that undoing it reopens the question
        winner = question.facts[question.choices.index(chosen)]
        fact = _said_again(db, winner, chat.id, messages.newest_number(db, chat.id) or 0)
        facts.add(db, [fact := replacing.linked(fact, question.facts, ())])
        return fact
    fact = replace(decided(question.facts[0]), state="saved", announced=False)
    if question.kind != "scope":
        leave_unread(db, fact)
    if chosen == DISCARD:
        facts.remove(db, fact.id)
        return None
    if question.kind == "scope":
        fact = rescoped(db, fact, Scope.EVERYWHERE if chosen == EVERY_STORY else Scope.STORY)
    elif question.kind == "replaces":
        rivals = question.facts[1:] if chosen == REPLACE else ()
        fact = replace(
            replacing.linked(fact, rivals, Ledger(db, chat.id).saved), may_replace="", compared="fully"
        )
    else:
        if question.kind == "subject":
            member = chat.member(candidates_in(chat, fact)[chosen])
            scope = allowed_scope(fact.kind, member.id, fact.scope)
            fact = replace(fact, subject=member.name, subject_id=member.id, scope=scope, candidates=())
        fact = Ledger(db, chat.id).compared(fact)
    facts.save(db, fact)
    return fact


def decided(fact: Fact) -> Fact:
    """A fact that the user has acted on, so that the helper will neither reword nor withdraw it."""
    return fact if fact.read_by == "picked" else replace(fact, read_by="user")


def leave_unread(db: Db, fact: Fact) -> None:
    """The user has had the last word on a fact, so the helper is not to read its message."""
    if fact.chat and fact.wording:
        facts.set_unspotted(db, fact.chat, fact.number, False)


def rescoped(db: Db, fact: Fact, wanted: Scope) -> Fact:
    """A fact in the nearest scope that it can have. One that moves counts as stated now."""
    scope = allowed_scope(fact.kind, fact.subject_id, wanted)
    moved = fact if scope == fact.scope else replace(fact, scope=scope, at=facts.now(db), batch="")
    return replace(moved, lasting=scope.crosses_stories)
