"""Writing one summary and storing it, unless its sources or the user got there first."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from storykeeper.facts.saving import Ledger
from storykeeper.jobs import JobContext, StepControl
from storykeeper.models.helper import Unusable
from storykeeper.store import changes, chats, choices, messages, summaries
from storykeeper.store.database import Db
from storykeeper.story.choices import chosen
from storykeeper.story.messages import DIGESTS, digest
from storykeeper.story.summaries import Part
from storykeeper.summaries.catalog import SummaryCatalog, fact_key
from storykeeper.summaries.tasks import SummaryTask
from storykeeper.summaries.writing import Writer


class _Overtaken(Exception):
    """What a summary was being written from has changed."""


def write_and_store(
    context: JobContext, writer: Writer, catalog: SummaryCatalog, task: SummaryTask, control: StepControl
) -> None:
    """Write a summary's missing parts, saving each answer as it comes, and store it with its sections."""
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

    with suppress(_Overtaken):
        written, declined, answered = [], [], []
        for part_task in task.part_tasks:
            try:
                answer = writer.answer(part_task, draft)
            except Unusable:
                if not record.rules.saves_room:
                    raise
                answer = ""
            answered += [(section, part_task, answer) for section in part_task.sections]
            if part := writer.part(part_task, answer):
                written.append(part)
            else:
                declined.append(writer.attempt_key(part_task))
        with context.database.write() as db:
            check(db)
            for section, part_task, answer in answered:
                section.save(db, part_task, answer)
            now = summaries.one(db, chat_id, record.id) or record  # it may have been retitled meanwhile
            now = replace(now, parts=(*task.kept, *written), redo=False, declined=(*now.declined, *declined))
            summaries.put(db, chat_id, replace(now, approved=not context.settings.review) if written else now)


def still_wanted(db: Db, catalog: SummaryCatalog, task: SummaryTask) -> bool:
    """Whether what a task writes may still be stored."""
    chat, record = chats.load(db, catalog.chat.id), task.placed.record
    stored = summaries.one(db, chat.id, record.id)
    if (stored and not stored.is_upkept) or (stored.parts if stored else ()) != record.parts:
        return False
    parts = [*task.kept, *(part_task.part for part_task in task.part_tasks)]
    if record.rules.of_a_scene:
        now = choices.load(db, chat.id)
        unwanted = chosen(now, "disabled"), chosen(now, "deleted", record.character)
        if any(part.tells_of(ranges) for part in parts for ranges in unwanted):
            return False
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
