"""Writing one summary and storing it, unless its sources or the user got there first."""

from collections.abc import Callable
from dataclasses import replace

from storykeeper.facts.saving import Ledger
from storykeeper.jobs import JobContext, StepControl
from storykeeper.models.helper import Unusable
from storykeeper.recollections import asking
from storykeeper.store import changes, chats, messages, summaries
from storykeeper.store.database import Db
from storykeeper.story.messages import DIGESTS, digest
from storykeeper.story.summaries import Part
from storykeeper.story.text import estimate_tokens
from storykeeper.summaries.catalog import SummaryCatalog, fact_key
from storykeeper.summaries.tasks import SummaryTask
from storykeeper.summaries.writing import Writer

_INSTRUCTIONS = 250  # tokens


class _Overtaken(Exception):
    """What a summary was being written from has changed."""


def cost(writer: Writer, task: SummaryTask) -> tuple[int, int]:
    if writer.helper is None:
        return 1, 0
    requests = sum(writer.requests(part_task, task.placed.record.kind) for part_task in task.part_tasks)
    cards = sum(estimate_tokens(str(card)) for part_task in task.part_tasks for card in part_task.cards)
    return requests, sum(part_task.tokens for part_task in task.part_tasks) + cards + requests * _INSTRUCTIONS


def write_and_file(
    context: JobContext, writer: Writer, catalog: SummaryCatalog, task: SummaryTask, control: StepControl
) -> None:
    record, chat_id = task.placed.record, context.chat.id
    with context.database.read() as db:
        drafts = dict(summaries.drafts_for(db, chat_id, record.id))

    def check(db: Db) -> None:
        if not still_wanted(db, catalog, task):
            raise _Overtaken

    def draft(request: str, ask: Callable[[], str]) -> str:
        if request not in drafts:
            with context.database.read() as db:
                check(db)
            control.before_paying()
            drafts[request] = ask()
            with context.database.write() as db:
                check(db)
                summaries.add_draft(db, chat_id, record.id, request, drafts[request])
        return drafts[request]

    try:
        written, declined = [], []
        for part_task in task.part_tasks:
            try:
                part = writer.write(part_task, record.kind, draft)
            except Unusable:
                if record.kind != "merge":
                    raise
                part = None
            written += [part] if part else []
            declined += [] if part else [writer.attempt_key(part_task)]
        answer = writer.with_recollections(task.part_tasks[0], draft) if task.recollections else ""
        with context.database.write() as db:
            check(db)
            if task.recollections:
                file_recollections(db, catalog, task, answer, writer.model)
            now = summaries.one(db, chat_id, record.id) or record  # it may have been retitled meanwhile
            approved = now.approved if not written else not context.settings.review
            parts = (*task.kept, *written)
            summaries.put(
                db,
                chat_id,
                replace(now, parts=parts, approved=approved, redo=False, declined=(*now.declined, *declined)),
            )
    except _Overtaken:
        return


def file_recollections(
    db: Db, catalog: SummaryCatalog, task: SummaryTask, answer: str, model: str | None
) -> None:
    approved = not catalog.chat.settings.review
    received = asking.received(catalog, task, answer, model)
    for placed, record in zip(task.recollections, received, strict=True):
        if still_wanted(db, catalog, replace(task, placed=placed)):
            summaries.put(db, catalog.chat.id, replace(record, approved=approved or not record.parts))


def still_wanted(db: Db, catalog: SummaryCatalog, task: SummaryTask) -> bool:
    chat, record = chats.load(db, catalog.chat.id), task.placed.record
    stored = summaries.one(db, chat.id, record.id)
    if (stored and not stored.is_upkept) or (stored.parts if stored else ()) != record.parts:
        return False
    parts = [*task.kept, *(part_task.part for part_task in task.part_tasks)]
    source_id = catalog.story[task.placed.end[0]].chat.id
    if not all(holds_its_messages(db, source_id, part) for part in parts):
        return False
    # Anything else that changes only makes a part unreadable. What was erased must not be stored at all.
    erased = any(
        changes.happened_since(db, each.chat.id, each.chat.revision, "erasure") for each in catalog.story
    )
    facts = {key for part in parts for key in part.facts}
    return not (erased and any(part.folds or part.notes for part in parts)) and (
        not facts or facts <= facts_held(db, chat.id)
    )


def holds_its_messages(db: Db, chat_id: str, part: Part) -> bool:
    found = (message for run in part.covers + part.context for message in messages.load(db, chat_id, *run))
    return sum(map(digest, found)) % DIGESTS == part.digest


def facts_held(db: Db, chat_id: str) -> set[str]:
    return {fact_key(fact) for fact in Ledger(db, chat_id).facts}
