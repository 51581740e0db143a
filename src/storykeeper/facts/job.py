"""Upkeep for facts: the helper reads the user's remarks, and an embedding model finds facts that may conflict."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import zip_longest

from storykeeper.facts import replacing
from storykeeper.facts.claims import is_english
from storykeeper.facts.helper import INSTRUCTIONS, Finding, HelperAnswer, RemarkRequest
from storykeeper.facts.saving import Ledger, facts_in, setting_of
from storykeeper.facts.spotting import commands, patterns
from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.models.embeddings import Embedder, Vectors
from storykeeper.models.helper import Helper, Unusable
from storykeeper.models.local import knows_only_english
from storykeeper.store import chats, facts, messages
from storykeeper.store.database import Db
from storykeeper.story.asides import Aside, plain
from storykeeper.story.facts import WAITING, Fact, says
from storykeeper.story.messages import Message
from storykeeper.story.text import estimate_tokens, fingerprint
from storykeeper.story.words import term_set

_MAX_OUTPUT = 2_048  # room for a model that thinks first
_TOKENS = estimate_tokens(INSTRUCTIONS) + 800
_MOST_EMBEDDED = 300  # the newest facts in force


def due(context: JobContext) -> list[Step]:
    """A step for each message that the helper has yet to read. The oldest is first, since a later may replace it."""
    with context.database.read() as db:
        numbers = facts.unspotted_numbers(db, context.chat.id)
    if not numbers or (helper := context.helper) is None:
        return []
    step = partial(Step, "corrections", model=helper.model.name, paid=True, cost=costing(1, _TOKENS))
    return [step(f"{n} {helper.model.name}", partial(_read, context, helper, n)) for n in numbers]


def _read(context: JobContext, helper: Helper, number: int, control: StepControl) -> None:
    chat_id = context.chat.id
    with context.database.read() as db:
        if number not in facts.unspotted_numbers(db, chat_id):
            return
        message = messages.one(db, chat_id, number)
        at = min([f.at for f in _facts_of(db, message)], default=messages.stored_at(db, chat_id, number))
        request = _request(db, message, at)
        shown = list(request.facts.values())
    readings, is_complete = [], False
    if request.remarks and (shown or not request.is_command):
        control.before_paying()
        answer = helper.typed(INSTRUCTIONS, request.content(), _MAX_OUTPUT, HelperAnswer)
        readings, is_complete = request.readings(answer), request.is_complete(answer)
        if answer.statements and not readings:
            raise Unusable(
                f"The helper {helper.model.name} misquoted message {number}, so it was not heeded."
            )
    with context.database.write() as db:
        if number in facts.unspotted_numbers(db, chat_id) and messages.one(db, chat_id, number) == message:
            for unreported in _save(db, message, readings, shown, at):
                if is_complete:
                    _withdraw(db, unreported)
            facts.set_unspotted(db, chat_id, number, False)


def _facts_of(db: Db, message: Message) -> list[Fact]:
    stored = facts.of_chat(db, message.chat, message.number)
    return [fact for fact in stored if fact.wording and says(message.text, fact.wording) and not fact.forgets]


def _request(db: Db, message: Message, at: datetime) -> RemarkRequest:
    setting, given = setting_of(db, chats.load(db, message.chat), message, at), commands.command(message.text)
    if given:
        return RemarkRequest(
            [Aside(given.text, "marked", given.written, alone=True)], setting, is_command=True
        )
    if message.audience.off_record:
        return RemarkRequest([], setting, is_command=False)
    own = _facts_of(db, message)
    remarks = {f.wording: Aside(plain(f.wording), "marked", f.wording, alone=True) for f in own}
    remarks |= {
        each.written: each for each in patterns.remarks(message.text, setting) if message.role == "user"
    }
    return RemarkRequest(list(remarks.values()), setting, is_command=any(f.read_by == "picked" for f in own))


def _save(
    db: Db, message: Message, readings: Sequence[Finding], shown: Sequence[Fact], at: datetime
) -> list[Fact]:
    """Put the helper's reading in place of the patterns', and return those of theirs that it leaves over.

    Of a fact that the user stated or confirmed, it decides only what that replaces.
    """
    ledger, own = Ledger(db, message.chat), _facts_of(db, message)

    def judged(fact: Fact, replaced: Sequence[Fact]) -> Fact:
        fact = replacing.linked(fact, replaced, ledger.saved)
        is_answered = any(fact.may_replace == each.key for each in shown)
        return replace(fact, may_replace="" if is_answered else fact.may_replace, compared="fully")

    kept = [fact for fact in own if fact.read_by != "patterns"]
    for fact in kept:
        if of_it := [each for each in readings if each.proposal.wording == fact.wording]:
            new = judged(fact, [old for each in of_it for old in each.replaces])
            facts.save(db, replace(new, announced=fact.announced and new.replaces == fact.replaces))
    guessed = [fact for fact in own if fact.read_by == "patterns"]
    ledger.facts = [fact for fact in ledger.facts if all(fact.id != each.id for each in guessed)]
    fresh = [each for each in readings if all(each.proposal.wording != fact.wording for fact in kept)]
    if commands.command(message.text):
        return []
    for old, reading in zip_longest(guessed[: len(fresh)], fresh):
        [fact] = facts_in(message, [reading.proposal], at, "helper")
        fact = replace(fact, id=old.id, origin=old.origin) if old else fact
        fact = fact if fact.state in WAITING else judged(ledger.compared(fact), reading.replaces)
        if old is None:
            facts.add(db, [fact])
        elif _sense(fact) == _sense(old) or not old.announced:
            facts.revise(db, old, replace(fact, announced=old.announced))
        else:
            facts.revise(db, old, replace(fact, read_by="revised"))
    return guessed[len(fresh) :]


def _sense(fact: Fact) -> object:
    return fact.about, fact.attribute, term_set(fact.value), fact.scope, fact.state, fact.replaces


def _withdraw(db: Db, fact: Fact) -> None:
    """It stays in the history, where the user can bring it back."""
    if fact.state in WAITING:
        facts.remove(db, fact.id)
    else:
        facts.save(db, replace(fact, state="undone", read_by="revised", announced=False))


def due_by_meaning(context: JobContext) -> list[Step]:
    """A step for the facts that have been compared with the earlier ones only by their words."""
    with context.database.read() as db:
        waiting = facts.compared_only(db, "by words", context.chat.id)
    if not waiting or (embedder := context.models.embedder(context.settings)) is None:
        return []
    key, run = fingerprint(embedder.name, *(f.id for f in waiting)), partial(_compare, context, embedder)
    return [Step("embedding", key, run, embedder.name, embedder.paid)]


def _compare(context: JobContext, embedder: Embedder, control: StepControl) -> None:
    with context.database.read() as db:
        held = Ledger(db, context.chat.id).in_force_for_anyone()[-_MOST_EMBEDDED:]
        waiting = facts.compared_only(db, "by words", context.chat.id)
    if not waiting:
        return
    embedder.load(control.progress)
    if embedder.paid:
        control.before_paying()
    said = dict.fromkeys(map(replacing.gist, held))
    can_read = is_english if knows_only_english(embedder) else bool
    texts, vectors = [*replacing.UNRELATED, *filter(can_read, said)], dict[str, Vectors]()
    for start in range(0, len(texts), embedder.batch):
        batch = texts[start : start + embedder.batch]
        vectors.update(zip(batch, embedder.embed(batch, awaited=control.awaited), strict=True))
    by_id = {fact.id: fact for fact in held}  # under their full names
    found = {
        f.id: replacing.compared_by_meaning(by_id[f.id], held, vectors) for f in waiting if f.id in by_id
    }
    with context.database.write() as db:
        for fact in set(waiting).intersection(facts.compared_only(db, "by words", context.chat.id)):
            doubt = found.get(fact.id, fact).may_replace
            facts.save(db, replace(fact, may_replace=doubt, compared="fully"))
