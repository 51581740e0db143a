"""When a message, fact or chat is erased, so is every generated summary that was made from it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from storykeeper.store import changes, chats, replies, summaries
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.ranges import Range, overlap
from storykeeper.story.summaries import Part
from storykeeper.summaries.storing import facts_held, holds_its_messages


@contextmanager
def erasure(db: Db, chat: ChatInfo) -> Iterator[None]:
    """Around the writes that erase something of a chat, or the whole of it."""
    affected, facts_before = chats.with_sequels(db, chat.id), summaries.facts_stored(db)
    yield
    exists = chats.revision(db, chat.id) is not None
    touched = changes.touched_since(db, chat.id, chat.revision) if exists else []
    if exists and changes.happened_since(db, chat.id, chat.revision, "summaries"):
        for chat_id in affected:  # a saved request does not say which summaries it held
            replies.drop_requests_quoting(db, chat_id)
    if summaries.facts_stored(db) < facts_before:  # a character's fact may be in any story's summaries
        affected += [
            each for start in summaries.chats_using_facts(db) for each in chats.with_sequels(db, start)
        ]
    for chat_id in affected:
        if chat_id != chat.id or exists:
            changes.log(db, chat_id, affects_story=False, topic="erasure")
            summaries.remove_drafts(db, chat_id)
            _sweep(db, chat_id, chat.id, touched if exists else None)


def _sweep(db: Db, chat_id: str, erased_from: str, touched: list[Range] | None) -> None:
    """With no ranges, the whole of that chat has gone."""
    if not (own := summaries.load(db, chat_id)):
        return
    earlier = (each for chat in chats.lineage(db, chat_id)[:-1] for each in summaries.load(db, chat.id))
    keys = {part.key for summary in earlier for part in summary.parts}
    facts = cache(lambda: facts_held(db, chat_id))
    for summary in sorted(own, key=lambda each: (each.level, each.authored is None)):
        if touched is None and erased_from in (summary.since, summary.until):
            summaries.remove(db, chat_id, [summary.id])
            if not summary.authored:
                continue
            authored = replace(summary.authored, covers=(), digest=0, missed={})
            summaries.put(
                db,
                chat_id,
                summary := replace(
                    summary, since=None, until=None, first=0, last=0, level=0, authored=authored
                ),
            )
        at_risk = (summary.until or chat_id) == erased_from and any(
            overlap(each, summary.span) for each in touched or ()
        )
        kept = tuple(
            part
            for part in summary.parts
            if summary.authored
            or (
                _has_its_sources(part, keys, facts)
                and (not at_risk or holds_its_messages(db, erased_from, part))
            )
        )
        keys.update(part.key for part in kept)
        if kept != summary.parts:
            summaries.put(db, chat_id, replace(summary, parts=kept))


def _has_its_sources(part: Part, keys: set[str], facts: Callable[[], set[str]]) -> bool:
    return keys.issuperset(part.folds + part.notes) and (not part.facts or facts().issuperset(part.facts))
