"""Upkeep for facts: the helper reads the user's remarks, and an embedding model finds facts that may conflict."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import zip_longest

from storykeeper.facts import replacing
from storykeeper.facts.claims import is_english
from storykeeper.facts.helper import INSTRUCTIONS, Finding, HelperAnswer, RemarkRequest
from storykeeper.facts.saving import Ledger, facts_in, follow_names, setting_of
from storykeeper.facts.spotting import commands
from storykeeper.facts.spotting.remarks import for_the_helper
from storykeeper.facts.spotting.subjects import Setting, member_called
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
    """A step for each message and hand-entered fact that the helper has yet to read, the oldest first."""
    with context.database.read() as db:
        numbers = facts.unspotted_numbers(db, context.chat.id)
        entered = facts.compared_only(db, "for the helper", context.chat.id)
    if not (numbers or entered) or (helper := context.helper) is None:
        return []
    step = partial(Step, "corrections", model=helper.model.name, paid=True, cost=costing(1, _TOKENS))
    return [
        *(step(f"{n} {helper.model.name}", partial(_read, context, helper, n)) for n in numbers),
        *(
            step(fingerprint(f.id, f.text, helper.model.name), partial(_weigh, context, helper, f))
            for f in entered
        ),
    ]


def _ask(
    helper: Helper, request: RemarkRequest, what: str, control: StepControl
) -> tuple[list[Finding], bool]:
    """What the helper finds in a remark, and whether that is all there is."""
    if not request.remarks or (request.is_command and not request.facts):
        return [], False
    control.before_paying()
    answer = helper.typed(INSTRUCTIONS, request.content(), _MAX_OUTPUT, HelperAnswer)
    if not (readings := request.readings(answer)) and answer.statements:
        raise Unusable(f"The helper {helper.model.name} misquoted {what}, so it was not heeded.")
    return readings, request.is_complete(answer)


def _weigh(context: JobContext, helper: Helper, entered: Fact, control: StepControl) -> None:
    """Have the helper say what a fact that was entered or edited by hand replaces."""

    def waiting(db: Db) -> Fact | None:
        fact = facts.one_of_chat(db, context.chat.id, entered.id)
        is_unread = fact and fact.compared == "for the helper" and fact.state not in WAITING
        return fact if fact and is_unread and fact.text == entered.text else None

    with context.database.read() as db:
        if not waiting(db):
            return
        held = Ledger(db, context.chat.id).known_to_all_in(entered.audience, entered.at)
    remark = Aside(entered.text, "marked", entered.text, alone=True)
    request = RemarkRequest([remark], Setting(context.chat, (), lambda: held), is_command=True)
    readings, _ = _ask(helper, request, "a fact", control)
    with context.database.write() as db:
        if fact := waiting(db):
            others = Ledger(db, context.chat.id).saved if any(each.replaces for each in readings) else []
            _save_what_it_replaces(db, others, fact, readings, request)


def _read(context: JobContext, helper: Helper, number: int, control: StepControl) -> None:
    chat_id = context.chat.id
    with context.database.read() as db:
        if number not in facts.unspotted_numbers(db, chat_id):
            return
        message = messages.one(db, chat_id, number)
        at = min([f.at for f in _facts_of(db, message)], default=messages.stored_at(db, chat_id, number))
        request = _request(db, message, at)
    readings, is_complete = _ask(helper, request, f"message {number}", control)
    with context.database.write() as db:
        if number in facts.unspotted_numbers(db, chat_id) and messages.one(db, chat_id, number) == message:
            for unreported in _save(db, message, readings, request, at):
                if is_complete:
                    _withdraw(db, unreported)
            facts.set_unspotted(db, chat_id, number, False)


def _facts_of(db: Db, message: Message) -> list[Fact]:
    stored = facts.of_chat(db, message.chat, message.number)
    return [fact for fact in stored if fact.wording and says(message.text, fact.wording) and not fact.forgets]


def _request(db: Db, message: Message, at: datetime) -> RemarkRequest:
    setting, given = setting_of(db, chats.load(db, message.chat), message, at), commands.command(message.text)
    held = setting.in_force()  # now, since the transaction will be over when it is needed
    setting = replace(setting, in_force=lambda: held)
    if given:
        return RemarkRequest(
            [Aside(given.text, "marked", given.written, alone=True)], setting, is_command=True
        )
    if message.audience.off_record:
        return RemarkRequest([], setting, is_command=False)
    own = _facts_of(db, message)
    remarks = {f.wording: Aside(plain(f.wording), "marked", f.wording, alone=True) for f in own}
    remarks |= {
        each.written: each for each in for_the_helper(message.text, setting) if message.role == "user"
    }
    return RemarkRequest(list(remarks.values()), setting, is_command=any(f.read_by == "picked" for f in own))


def _save(
    db: Db, message: Message, readings: Sequence[Finding], request: RemarkRequest, at: datetime
) -> list[Fact]:
    """Put the helper's reading in place of the classifier's, and return the facts that this leaves over.

    Of a fact that the user stated or confirmed, it decides only what that replaces.
    """
    ledger, own = Ledger(db, message.chat), _facts_of(db, message)
    kept = [fact for fact in own if fact.read_by != "classifier"]
    for fact in kept:
        if of_it := [each for each in readings if each.proposal.wording == fact.wording]:
            _save_what_it_replaces(db, ledger.saved, fact, of_it, request)
    guessed = [fact for fact in own if fact.read_by == "classifier"]
    ledger.facts = [fact for fact in ledger.facts if all(fact.id != each.id for each in guessed)]
    fresh = [each for each in readings if all(each.proposal.wording != fact.wording for fact in kept)]
    if commands.command(message.text):
        return []
    for old, reading in zip_longest(guessed[: len(fresh)], fresh):
        [fact] = facts_in(message, [reading.proposal], at, "helper")
        fact = replace(fact, id=old.id, origin=old.origin) if old else fact
        fact = (
            fact
            if fact.state in WAITING
            else _judged(ledger.saved, ledger.compared(fact), [reading], request)
        )
        if old is None:
            facts.add(db, [fact])
        elif _sense(fact) == _sense(old) or not old.announced:
            facts.revise(db, old, replace(fact, announced=old.announced))
        else:
            facts.revise(db, old, replace(fact, read_by="revised"))
    return guessed[len(fresh) :]


def _judged(others: Sequence[Fact], fact: Fact, readings: Sequence[Finding], request: RemarkRequest) -> Fact:
    """A fact with what the helper says it replaces. A doubt stays only if the helper has not weighed it."""
    fact = replacing.linked(fact, [old for each in readings for old in each.replaces], others)
    is_answered = readings and any(fact.may_replace == each.key for each in request.facts.values())
    return replace(fact, may_replace="" if is_answered else fact.may_replace, compared="fully")


def _save_what_it_replaces(
    db: Db, others: Sequence[Fact], fact: Fact, readings: Sequence[Finding], request: RemarkRequest
) -> None:
    new = _judged(others, fact, readings, request)
    facts.save(db, replace(new, announced=fact.announced and new.replaces == fact.replaces))


def _sense(fact: Fact) -> object:
    return fact.about, fact.attribute, term_set(fact.value), fact.scope, fact.state, fact.replaces


def _withdraw(db: Db, fact: Fact) -> None:
    """It stays in the history, where the user can bring it back."""
    if fact.state in WAITING:
        facts.remove(db, fact.id)
    else:
        facts.save(db, replace(fact, state="undone", read_by="revised", announced=False))


def due_by_meaning(context: JobContext) -> list[Step]:
    """A step for the facts whose subject has turned out to be of the cast, or else those compared only by words."""
    with context.database.read() as db:
        waiting = _compared_by_words(db, context)
        names = [name for name in facts.outsiders(db, context.chat.id) if member_called(name, context.chat)]
    if names:
        return [Step("embedding", fingerprint(*names), partial(_follow_names, context))]
    if not waiting or (embedder := context.models.embedder(context.settings)) is None:
        return []
    key, run = fingerprint(embedder.name, *(f.id for f in waiting)), partial(_compare, context, embedder)
    return [Step("embedding", key, run, embedder.name, embedder.paid)]


def _follow_names(context: JobContext, _control: StepControl) -> None:
    with context.database.write() as db:
        follow_names(db, context.chat.id)


def _compared_by_words(db: Db, context: JobContext) -> list[Fact]:
    left_over = [] if context.helper else facts.compared_only(db, "for the helper", context.chat.id)
    return [*facts.compared_only(db, "by words", context.chat.id), *left_over]


def _compare(context: JobContext, embedder: Embedder, control: StepControl) -> None:
    with context.database.read() as db:
        held = Ledger(db, context.chat.id).in_force_for_anyone()[-_MOST_EMBEDDED:]
        waiting = _compared_by_words(db, context)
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
        for fact in set(waiting).intersection(_compared_by_words(db, context)):
            doubt = found.get(fact.id, fact).may_replace
            facts.save(db, replace(fact, may_replace=doubt, compared="fully"))
