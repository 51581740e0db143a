"""What the user's own words do to the facts, at the moment that they are added or edited."""

from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.facts.questions import DISCARD, EVERY_STORY, Question, open_questions
from storykeeper.facts.saving import Ledger, allowed_scope, save_spotted, setting_of
from storykeeper.facts.spotting import commands, helper, patterns
from storykeeper.facts.spotting.answers import answer_in
from storykeeper.store import changes, facts, messages
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import Fact, Scope
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Message
from storykeeper.story.text import fold

_LONGEST_ANSWER = 200


def after_adding(db: Db, chat: ChatInfo, message: Message) -> None:
    if message.role == "user" and not (len(message.text) <= _LONGEST_ANSWER and _answers(db, chat, message)):
        _spot(db, chat, message, added=True)


def after_editing(db: Db, chat: ChatInfo, message: Message) -> None:
    if message.role == "user":
        _spot(db, chat, message, added=False)


def _spot(db: Db, chat: ChatInfo, message: Message, *, added: bool) -> None:
    given = commands.command(message.text)
    if not given and (message.audience.off_record or not patterns.might_correct(message.text)):
        return
    ledger, setting = Ledger(db, chat.id), setting_of(db, chat, message.number)
    # An edited message keeps its place in the story, so it does not outrank what was said after it.
    at = ledger.now() if added else messages.stored_at(db, chat.id, message.number)
    if given and given.name == "forget":
        held = [fact for fact in ledger.standing().history if fact.status in ("current", "unresolved")]
        source = {"chat": chat.id, "number": message.number, "wording": given.written, "at": at}
        record = replace(commands.forgotten(given, held), id=new_id(), forgets=True, wrong="", batch="")
        facts.add(db, [replace(record, by_hand=False, announced=False, **source)])  # type: ignore[arg-type]
        return
    found = commands.proposals(given, setting) if given else patterns.spot(message.text, setting)
    earlier = (
        []
        if added
        else [version.text for version in messages.record(db, chat.id, message.number).versions[:-1]]
    )
    # Words that were there before the edit have had their effect, and the user may have deleted it since.
    save_spotted(
        db, message, [each for each in found if not any(each.wording in text for text in earlier)], at
    )
    unread = [
        aside for aside in helper.remarks(message.text) if not any(aside.written in text for text in earlier)
    ]
    facts.set_unspotted(db, chat.id, message.number, bool(unread) and not found)


def questions(ledger: Ledger) -> list[Question]:
    return open_questions(
        ledger.standing(), ledger.waiting, {member.id: member.name for member in ledger.chat.members}
    )


def _answers(db: Db, chat: ChatInfo, message: Message) -> bool:
    ledger = Ledger(db, chat.id)
    if not ledger.facts:
        return False
    spoke = [m.number for m in messages.load(db, chat.id, 1, message.number - 1, 20) if m.role == "user"]
    for question in reversed(questions(ledger)):
        raised = question.facts[-1]
        just_asked = (
            raised.chat == chat.id and raised.number >= max(spoke, default=0) and question.kind != "approval"
        )
        if choice := answer_in(message.text, question, just_asked=just_asked):
            settle(db, ledger, question, choice, announced=False)
            return True
    return False


def settle(db: Db, ledger: Ledger, question: Question, choice: str, *, announced: bool) -> Fact | None:
    """Apply an answer, and give the fact that it leaves standing."""
    chosen = next((each for each in question.choices if fold(each) == fold(choice.strip())), None)
    if chosen is None:
        raise InvalidInput(f"Answer with one of: {', '.join(question.choices)}.")
    changes.log(db, ledger.chat.id)
    fact = (
        question.facts[question.choices.index(chosen)] if question.kind == "conflict" else question.facts[0]
    )
    if chosen == DISCARD and question.kind != "conflict":
        facts.remove(db, fact.id)
        return None
    if question.kind == "scope":
        fact = rescoped(fact, Scope.EVERYWHERE if chosen == EVERY_STORY else Scope.STORY, ledger)
    elif question.kind == "subject":
        member_id = [each for each in fact.candidates if ledger.chat.find(each)][
            question.choices.index(chosen)
        ]
        scope = allowed_scope(fact.kind, member_id, fact.scope)
        fact = replace(fact, subject=chosen, subject_id=member_id, scope=scope, candidates=())
    elif question.kind == "conflict":
        fact = replace(fact, at=ledger.now(), batch="")
    facts.save(db, fact := replace(fact, state="saved", announced=announced))
    return fact


def rescoped(fact: Fact, wanted: Scope, ledger: Ledger) -> Fact:
    scope = allowed_scope(fact.kind, fact.subject_id, wanted)
    # Moving a fact states it anew, in the scope that it moves to.
    return replace(
        fact, scope=scope, lasting=scope.crosses_stories, at=fact.at if scope == fact.scope else ledger.now()
    )
