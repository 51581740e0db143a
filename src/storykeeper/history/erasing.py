"""When a message, fact or chat is erased, so is every generated summary and state entry that was made from it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache

from storykeeper.errors import StorageError
from storykeeper.store import changes, chats, replies, state, summaries
from storykeeper.store.database import Database, Db
from storykeeper.store.state import HeldState
from storykeeper.story.chats import ChatInfo
from storykeeper.story.ranges import Range, clipped
from storykeeper.story.sources import Sources
from storykeeper.story.state import StateUpdate
from storykeeper.story.summaries import SummaryRecord
from storykeeper.summaries.storing import facts_held, holds_its_words

_TEXTS: tuple[changes.Topic, ...] = ("summaries", "state")


@dataclass(frozen=True, slots=True)
class _Texts:
    """A chat's summaries and state, as they were at its revision."""

    chat: ChatInfo
    summaries: Sequence[SummaryRecord]
    state: HeldState


ReadAhead = Mapping[str, _Texts]  # by chat


def read_ahead(database: Database, chat_id: str, *, with_facts: bool) -> ReadAhead:
    """Parse what an erasure in a chat must look through, which in a long one is too slow for the write lock."""
    # A chat whose summaries are garbled can still be deleted.
    with suppress(StorageError), database.read() as db, suppress(ValueError):
        swept = [*chats.with_sequels(db, chat_id), *(_reached_by_facts(db) if with_facts else ())]
        read = {chat.id: chat for each in set(swept) for chat in chats.lineage(db, each)}
        return {
            each: _Texts(chat, summaries.load(db, each), HeldState(state.load(db, each)))
            for each, chat in read.items()
        }
    return {}


def _reached_by_facts(db: Db) -> list[str]:
    """The chats whose summaries or state were written with a fact, each followed by its sequels."""
    using = dict.fromkeys([*summaries.chats_using_facts(db), *state.chats_using_facts(db)])
    shown = (start for start in using if chats.revision(db, start) is not None)
    return [each for start in shown for each in chats.with_sequels(db, start)]


def _texts(db: Db, chat: ChatInfo, ahead: ReadAhead) -> tuple[Sequence[SummaryRecord], Sequence[StateUpdate]]:
    """A chat's summaries and state updates as they are now."""
    if (held := ahead.get(chat.id)) is None or held.chat.created_at != chat.created_at:
        return summaries.load(db, chat.id), state.load(db, chat.id).updates
    return (
        summaries.caught_up(db, chat.id, held.summaries, held.chat.revision),
        state.refreshed(db, chat.id, held.state, held.chat.revision, None).stored.updates,
    )


@contextmanager
def erasure(db: Db, chat: ChatInfo, ahead: ReadAhead) -> Iterator[None]:
    """Around the writes that erase something of a chat, or the whole of it."""
    affected, facts_before = chats.with_sequels(db, chat.id), summaries.facts_stored(db)
    stories = {each: [own.id for own in chats.lineage(db, each)] for each in affected if each != chat.id}
    yield
    exists = chats.revision(db, chat.id) is not None
    touched = changes.touched_since(db, chat.id, chat.revision) if exists else []
    if exists and any(changes.happened_since(db, chat.id, chat.revision, each) for each in _TEXTS):
        for chat_id in affected:  # a saved request does not say which summaries it held
            replies.drop_requests_quoting(db, chat_id)
    for sequel_id in (each for each in affected if each != chat.id and (touched or not exists)):
        replies.drop_requests_quoting(db, sequel_id)  # nor what its summaries borrowed from an earlier chat
    for sequel_id, story in () if exists else stories.items():
        moved = state.load(db, sequel_id).without_chat(story[::-1].index(chat.id))
        state.put_updates(db, sequel_id, *moved.updates)
        state.put_choices(db, sequel_id, *moved.choices)
    if summaries.facts_stored(db) < facts_before:  # a character's fact may be in any story's summaries
        affected += _reached_by_facts(db)
    # Each once, in its last place, which is after its predecessor's.
    for chat_id in reversed(dict.fromkeys(reversed(affected))):
        if chat_id != chat.id or exists:
            changes.log(db, chat_id, affects_story=False, topic="erasure")
            summaries.remove_drafts(db, chat_id)
            _sweep(db, chat_id, chat.id, touched if exists else None, ahead)


def _sweep(db: Db, chat_id: str, erased_from: str, touched: list[Range] | None, ahead: ReadAhead) -> None:
    """With no ranges, the whole of that chat has gone."""
    lineage = chats.lineage(db, chat_id)
    own, updates = _texts(db, lineage[-1], ahead)
    if not (own or updates):
        return
    story = [each.id for each in lineage]
    keys = {
        part.key for earlier in lineage[:-1] for each in _texts(db, earlier, ahead)[0] for part in each.parts
    }
    facts = cache(lambda: facts_held(db, chat_id))

    def is_intact(sources: Sources, place: int) -> bool:
        at_risk = any(
            place - back < len(story) - 1
            if touched is None
            else place >= back and story[place - back] == erased_from and clipped(touched, span)
            for back, ranges in sources.worded()
            for span in ranges
        )
        return (
            (not at_risk or holds_its_words(db, story[: max(place + 1, 0)], sources))
            and keys.issuperset(sources.notes)
            and (not sources.facts or facts().issuperset(sources.facts))
        )

    for summary in sorted(own, key=lambda each: (each.level, each.authored is None)):
        if touched is None and erased_from in (summary.since, summary.until):
            summaries.remove(db, chat_id, [summary.id])
            if not summary.authored:
                continue
            authored = replace(summary.authored, covers=(), digest=0, missed={}, borrowed={})
            summary = replace(summary, since=None, until=None, first=0, last=0, level=0, authored=authored)
            summaries.put(db, chat_id, summary)
        place = story.index(summary.until) if summary.until in story else len(story) - 1
        kept = tuple(
            part
            for part in summary.parts
            if summary.authored or (keys.issuperset(part.folds) and is_intact(part, place))
        )
        keys.update(part.key for part in kept)
        if kept != summary.parts:
            summaries.put(db, chat_id, replace(summary, parts=kept))
    spoilt = (
        each for each in updates if each.entries and not is_intact(each.sources, len(story) - 1 - each.back)
    )
    state.put_updates(db, chat_id, *(each.voided() for each in spoilt))
