"""Writing one summary and storing it, unless its sources or the user got there first."""

from collections.abc import Callable
from dataclasses import replace

from storykeeper.facts.saving import Ledger
from storykeeper.models.helper import Unusable
from storykeeper.store import changes, chats, messages, summaries
from storykeeper.store.database import Db
from storykeeper.story.messages import DIGESTS, digest
from storykeeper.story.summaries import Part
from storykeeper.story.text import estimate_tokens
from storykeeper.summaries import recollecting
from storykeeper.summaries.library import Library, fact_key
from storykeeper.summaries.orders import Commission
from storykeeper.summaries.writing import Writer
from storykeeper.upkeep.steps import Turn, Workbench

_INSTRUCTIONS = 250  # tokens


class _Overtaken(Exception):
    """What a summary was being written from has changed."""


def cost(writer: Writer, commission: Commission) -> tuple[int, int]:
    if writer.helper is None:
        return 1, 0
    requests = sum(writer.requests(order, commission.placed.record.kind) for order in commission.orders)
    cards = sum(estimate_tokens(str(card)) for order in commission.orders for card in order.cards)
    return requests, sum(order.tokens for order in commission.orders) + cards + requests * _INSTRUCTIONS


def write_and_file(
    bench: Workbench, writer: Writer, library: Library, commission: Commission, turn: Turn
) -> None:
    record, chat_id = commission.placed.record, bench.chat.id
    with bench.database.read() as db:
        drafts = dict(summaries.drafts_for(db, chat_id, record.id))

    def check(db: Db) -> None:
        if not still_wanted(db, library, commission):
            raise _Overtaken

    def draft(request: str, ask: Callable[[], str]) -> str:
        if request not in drafts:
            with bench.database.read() as db:
                check(db)
            turn.before_paying()
            drafts[request] = ask()
            with bench.database.write() as db:
                check(db)
                summaries.add_draft(db, chat_id, record.id, request, drafts[request])
        return drafts[request]

    try:
        written, declined = [], []
        for order in commission.orders:
            try:
                part = writer.write(order, record.kind, draft)
            except Unusable:
                if record.kind != "merge":
                    raise
                part = None
            written += [part] if part else []
            declined += [] if part else [writer.attempt_key(order)]
        answer = writer.with_recollections(commission.orders[0], draft) if commission.recollections else ""
        with bench.database.write() as db:
            check(db)
            if commission.recollections:
                file_recollections(db, library, commission, answer, writer.model)
            now = summaries.one(db, chat_id, record.id) or record  # it may have been retitled meanwhile
            approved = now.approved if not written else not bench.settings.review
            parts = (*commission.kept, *written)
            summaries.put(
                db,
                chat_id,
                replace(now, parts=parts, approved=approved, redo=False, declined=(*now.declined, *declined)),
            )
    except _Overtaken:
        return


def file_recollections(
    db: Db, library: Library, commission: Commission, answer: str, model: str | None
) -> None:
    approved = not library.chat.settings.review
    received = recollecting.received(library, commission, answer, model)
    for placed, record in zip(commission.recollections, received, strict=True):
        if still_wanted(db, library, replace(commission, placed=placed)):
            summaries.put(db, library.chat.id, replace(record, approved=approved or not record.parts))


def still_wanted(db: Db, library: Library, commission: Commission) -> bool:
    chat, record = chats.load(db, library.chat.id), commission.placed.record
    stored = summaries.one(db, chat.id, record.id)
    if (stored and not stored.is_upkept) or (stored.parts if stored else ()) != record.parts:
        return False
    parts = [*commission.kept, *(order.part for order in commission.orders)]
    source_id = library.story[commission.placed.end[0]].chat.id
    if not all(holds_its_messages(db, source_id, part) for part in parts):
        return False
    # Anything else that changes only makes a part unreadable. What was erased must not be stored at all.
    erased = any(
        changes.happened_since(db, each.chat.id, each.chat.revision, "erasure") for each in library.story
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
