"""Writing one summary and storing it, unless its sources or the user got there first."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from storykeeper.facts.saving import Ledger
from storykeeper.jobs import JobContext, StepControl
from storykeeper.models.helper import Unusable
from storykeeper.store import changes, chats, choices, messages, summaries
from storykeeper.store.database import Db
from storykeeper.story.choices import chosen
from storykeeper.story.messages import DIGESTS, digest
from storykeeper.story.ranges import overlap
from storykeeper.story.sources import Ranges, Sources
from storykeeper.story.summaries import SummaryRecord
from storykeeper.summaries.asking import SummaryRequests
from storykeeper.summaries.catalog import SummaryCatalog, fact_key
from storykeeper.summaries.tasks import PartTask, SummaryTask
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
    # What has been written since the plan was made is this summary's context.
    now = context.gather(chat_id) if writer.helper and not record.level else context.loaded
    if len(now.story) != len(catalog.story):
        return
    sources = [source(catalog, writer, now) for source in context.section_sources]
    requests, written, declined, saves = SummaryRequests(now.catalog, writer, task, sources), [], [], []

    checked_at = None

    def check(db: Db, only: PartTask | None = None) -> None:
        """Every part is read again only after a change, or a long scene would be read once for each request."""
        nonlocal checked_at
        revision = chats.load(db, chat_id).revision
        wanted = replace(task, kept=(), part_tasks=[only]) if only and revision == checked_at else task
        # The earlier texts that a request holds may have words of whatever has been erased since.
        if not still_wanted(db, catalog, wanted) or (
            requests.has_context and is_erased_from(db, now.catalog)
        ):
            raise _Overtaken
        checked_at = revision

    def draft(part_task: PartTask, request: str, ask: Callable[[], str]) -> str:
        if request not in drafts:
            with context.database.read() as db:
                check(db, part_task)
            control.before_paying()
            drafts[request] = ask()
            with context.database.write() as db:
                check(db, part_task)
                summaries.add_draft(db, chat_id, record.id, request, drafts[request])
        return drafts[request]

    with suppress(_Overtaken):
        for request in map(requests.completed, task.part_tasks):
            try:
                answer = requests.answered(request, writer.answer(request, partial(draft, request)))
            except Unusable:
                if not record.rules.saves_room:
                    raise
                answer = requests.answered(request, "")
            saves += [section.read(answer) for section in request.sections]
            if part := writer.part(answer):
                written.append(part)
                requests.add(request, part)
            else:
                declined.append(writer.attempt_key(request))
        with context.database.write() as db:
            check(db)
            for save in saves:
                save(db)
            stored = summaries.one(db, chat_id, record.id) or record  # it may have been retitled meanwhile
            parts = sorted((*task.kept, *written), key=lambda part: part.covers[:1])
            stored = replace(stored, parts=tuple(parts), redo=False, declined=(*stored.declined, *declined))
            is_new = written or not set(parts) <= set(record.parts)
            summaries.put(
                db, chat_id, replace(stored, approved=not context.settings.review) if is_new else stored
            )
            remove_stretches(db, catalog, record)


def remove_stretches(db: Db, catalog: SummaryCatalog, recap: SummaryRecord) -> None:
    """Remove what was generated of a scene while it was open, now that its recap has taken the place of that."""
    chat_id, records = catalog.chat.id, catalog.story[-1].summaries if recap.is_recap else ()
    begun = (each for each in records if each.rules.joins_a_recap and overlap(each.span, recap.span))
    stored = (summaries.one(db, chat_id, each.id) for each in begun)
    if ids := [each.id for each in stored if each and not each.authored]:
        summaries.remove(db, chat_id, ids)


def is_erased_from(db: Db, catalog: SummaryCatalog) -> bool:
    """Whether anything has been erased from a story since it was read."""
    return any(
        changes.happened_since(db, each.chat.id, each.chat.revision, "erasure") for each in catalog.story
    )


def still_wanted(db: Db, catalog: SummaryCatalog, task: SummaryTask) -> bool:
    """Whether what a task writes may still be stored."""
    chat, record = chats.load(db, catalog.chat.id), task.placed.record
    stored = summaries.one(db, chat.id, record.id)
    if (stored and not stored.is_upkept) or (stored.parts if stored else ()) != record.parts:
        return False
    # A stretch that the user has deleted or edited meanwhile must not come back inside the recap.
    begun = (each.record for each in catalog.stretches if record.is_recap and task.placed.spans(each))
    if task.kept and any(summaries.one(db, chat.id, each.id) != each for each in begun):
        return False
    parts = [*task.kept, *(part_task.part for part_task in task.part_tasks)]
    if record.rules.of_a_scene or record.rules.joins_a_recap:
        now = choices.load(db, chat.id)
        unwanted = chosen(now, "disabled"), chosen(now, "deleted", record.character)
        if any(part.tells_of(ranges) for part in parts for ranges in unwanted):
            return False
    source_id = catalog.story[task.placed.end[0]].chat.id
    if not all(holds_its_messages(db, source_id, part) for part in parts):
        return False
    # Anything else that changes only makes a part unreadable. What was erased must not be stored at all.
    facts = {key for part in parts for key in part.facts}
    return not (any(part.folds or part.notes for part in parts) and is_erased_from(db, catalog)) and (
        not facts or facts <= facts_held(db, chat.id)
    )


def holds_its_messages(db: Db, chat_id: str, sources: Sources) -> bool:
    """Whether a text's own messages still read as they did."""
    return _stored_digest(db, chat_id, sources.covers + sources.context) == sources.digest


def holds_its_words(db: Db, story: Sequence[str], sources: Sources) -> bool:
    """Whether every message that a text may have words of still reads as it did. Its own chat is the story's last."""
    digests = [sources.digest, *(each.digest for each in sources.influences if each.borrowed)]
    return all(
        not ranges or (back < len(story) and _stored_digest(db, story[-1 - back], ranges) == digest)
        for (back, ranges), digest in zip(sources.worded(), digests, strict=True)
    )


def _stored_digest(db: Db, chat_id: str, ranges: Ranges) -> int:
    """Return the digest of some messages as they are now stored."""
    return sum(digest(message) for run in ranges for message in messages.load(db, chat_id, *run)) % DIGESTS


def facts_held(db: Db, chat_id: str) -> set[str]:
    return {fact_key(fact) for fact in Ledger(db, chat_id).facts}
