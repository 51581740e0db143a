"""Bringing a chat that an earlier release indexed in line with today's story text. It asks no model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.store import chats, messages, pacing, summaries
from storykeeper.store.database import Db
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.story_text import story_text
from storykeeper.story.summaries import Part, SummaryRecord
from storykeeper.story.words import terms

_IN_A_STEP = 500  # messages
_AT_ONCE = 20  # messages or summaries, so that a turn never waits long for the store


def due(context: JobContext) -> list[Step]:
    """Return a step for the newest messages that are yet to be indexed again."""
    with context.database.read() as db:
        newest = messages.outdated(db, context.chat.id, 1)
    run = partial(_index_again, context)
    return [Step("embedding", f"index {number}", run, cost=costing(0, 0)) for number in newest]


def _index_again(context: JobContext, _: StepControl) -> None:
    chat_id = context.chat.id
    with pacing.paced(context.database, "indexing") as db:
        numbers = messages.outdated(db, chat_id, _IN_A_STEP + 1)
        if 0 < len(numbers) <= _IN_A_STEP:  # before the last are done, so that a crash cannot skip it
            _clean_summaries(db, chat_id)
        for batch in pacing.batches(db, numbers[:_IN_A_STEP], _AT_ONCE):
            messages.index_again(db, chats.load(db, chat_id).id, batch[-1], batch[0])


def _clean_summaries(db: Db, chat_id: str) -> None:
    """Take what is no story out of the summaries that an earlier release generated. They stay valid."""
    with pacing.unlocked(db):
        stored = summaries.load(db, chat_id)
        cleaned = cleaned_summaries(stored, ((m.number, story_text(m)) for m in messages.load(db, chat_id)))
        changed = [(old, new) for old, new in zip(stored, cleaned, strict=True) if new != old]
    for batch in pacing.batches(db, changed, _AT_ONCE):
        summaries.put(db, chat_id, *(new for old, new in batch if summaries.one(db, chat_id, old.id) == old))


def cleaned_summaries(
    records: Sequence[SummaryRecord], texts: Iterable[tuple[int, str]]
) -> list[SummaryRecord]:
    """Return summaries without what is no story. `texts` are their chat's message numbers and story texts."""
    is_quoted = any(part.model is None for each in records if not each.until for part in each.parts)
    said = {number: set(terms(text)) for number, text in texts} if is_quoted else {}
    return [
        each if each.until else replace(each, parts=tuple(_cleaned(part, each, said) for part in each.parts))
        for each in records
    ]


def _cleaned(part: Part, record: SummaryRecord, said: Mapping[int, set[int]]) -> Part:
    if part.model is not None or record.since:
        return replace(part, text=reasoning_apart(part.text)[0] or part.text)
    own = [said[number] for number in range(record.first, record.last + 1) if number in said]
    quoted = ((line, set(terms(line.partition(": ")[2]))) for line in part.text.splitlines())
    return replace(part, text="\n".join(line for line, words in quoted if any(words <= each for each in own)))
