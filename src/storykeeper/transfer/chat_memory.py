"""Storing the memory that came with a file's chat. `here` is that chat as it stood before, unless it is new."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from storykeeper.facts.saving import (
    compare_arrivals,
    compare_profiles,
    offers,
    offers_from_a_copy,
)
from storykeeper.history.reindexing import cleaned_summaries
from storykeeper.store import changes, chats, choices, facts, lorebooks, pacing, presence, scenes, summaries
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo, ChatRecord
from storykeeper.story.choices import SceneChoice, chosen, recast_choice
from storykeeper.story.facts import Fact
from storykeeper.story.presence import recast_mark
from storykeeper.story.ranges import covers, holds
from storykeeper.story.story_text import story_text_of
from storykeeper.story.summaries import SummaryRecord
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.merging import cast_after
from storykeeper.transfer.merging_state import StateSides, merge_state, state_sides

_SUMMARIES_AT_ONCE = 200
_TOPICS: tuple[changes.Topic, ...] = ("summaries", "state")


@dataclass(frozen=True, slots=True)
class MemoryHere:
    """What a file's memory is merged into. It can be read ahead of the commit, and serves while it is unchanged."""

    revision: int
    """Of the chat, when it was read."""
    summaries: Mapping[str, SummaryRecord]
    """By id."""
    state: StateSides
    """Beside the file's."""


def memory_here(db: Db, chat_id: str, chat: ChatRecord) -> MemoryHere:
    """Read as much of a chat's memory as its copy in a file has to be compared with."""
    stored = {each.id: each for each in summaries.load(db, chat_id)} if chat.summaries else {}
    return MemoryHere(chats.load(db, chat_id).revision, stored, state_sides(db, chat_id, chat.state))


def as_it_is_kept(chat: ChatRecord) -> ChatRecord:
    """Return an archive's chat without what an earlier release let into its summaries that is no story."""
    texts = ((each.number, story_text_of(each.versions[each.active], each.role)) for each in chat.messages)
    return replace(chat, summaries=tuple(cleaned_summaries(chat.summaries, texts)))


def add_shared_memory(db: Db, chat: ChatRecord, chat_id: str, here: ChatInfo | None) -> None:
    """Store a chat's lorebooks and facts, which can show beyond it."""
    for book in chat.lorebooks:
        lorebooks.set_used(db, chat_id, lorebooks.add(db, book), True)
    # Only memory of what was not here yet is taken unasked, so that nothing is doubled or brought back.
    after = here.next_number - 1 if here else -1
    for end in (end for end in chat.breaks if end.number > after):
        facts.put_break(db, replace(end, chat=chat_id))
    if chat.facts:
        facts.add(db, offers_from_a_copy(db, chat_id, [fact for fact in chat.facts if fact.number <= after]))
        facts.bring_in(db, chat_id, (fact for fact in chat.facts if fact.number > after), datetime.now(UTC))
        compare_arrivals(db)
        compare_profiles(db, chat_id)


def add_own_memory(
    db: Db,
    story: Story,
    chat: ChatRecord,
    chat_ids: Mapping[str, str],
    cast: Mapping[str, str],
    here: ChatInfo | None,
    ahead: MemoryHere | None,
) -> list[str]:
    """Store a chat's scenes, summaries and state, and return warnings. The mappings give our ids for the file's."""
    chat_id = chat_ids[chat.info.id]
    if ahead is None or any(changes.happened_since(db, chat_id, ahead.revision, each) for each in _TOPICS):
        with pacing.unlocked(db):
            ahead = memory_here(db, chat_id, chat)
    _add_summaries(db, chat, chat_id, chat_ids, ahead.summaries)
    marks = (mark for mark in story.marks.get(chat.info.id, ()) if mark.character in ("", *cast))
    unread_here = (mark for mark in marks if not (here and covers(here.scanned, mark.number)))
    presence.add(db, chat_id, [recast_mark(mark, cast) for mark in unread_here])
    warnings = merge_state(db, chat_id, ahead.state)
    chosen_there = [recast_choice(each, cast) for each in story.choices.get(chat.info.id, ())]
    summaries.choose(db, chat_id, chosen_there, overruling=False)
    return warnings


def corrections_in(db: Db, log: ChatRecord, chat_id: str, here: ChatInfo | None) -> list[Fact]:
    """Return the corrections to offer from those of a log's messages that were not here yet."""
    chat = replace(here, members=cast_after(here, log.info.members)) if here else chats.load(db, chat_id)
    known = here.next_number - 1 if here else 0
    return offers(db, chat, [each for each in log.messages if each.number > known])


def _add_summaries(
    db: Db, chat: ChatRecord, chat_id: str, chat_ids: Mapping[str, str], here: Mapping[str, SummaryRecord]
) -> None:
    """What is here wins, unless the file's is the user's own and ours is only generated."""
    chosen_here = choices.load(db, chat_id)
    known = {end.number for end in scenes.ends(db, chat_id)}
    held = [(first, last - 1) for first, last in scenes.held_by_hand(db, chat_id)]
    scenes.put(
        db, chat_id, *(end for end in chat.ends if end.number not in known and not covers(held, end.number))
    )
    for span in chat.info.scanned:
        scenes.set_scanned(db, chat_id, span, True)
    pacing.give_way(db)
    new = [
        replace(each, since=chat_ids.get(each.since or ""), until=chat_ids.get(each.until or ""))
        for each in chat.summaries
        if (each.id not in here or (each.authored and here[each.id].is_upkept))
        and {each.since, each.until} <= {None, *chat_ids}
        and not (each.rules.of_a_scene and _is_deleted(each, chosen_here))
    ]
    for batch in pacing.batches(db, new, _SUMMARIES_AT_ONCE):
        summaries.put(db, chat_id, *batch)


def _is_deleted(summary: SummaryRecord, chosen_here: Sequence[SceneChoice]) -> bool:
    """Whether a scene's summary was deleted, here or in the file, or retells one that was."""
    deleted = chosen(chosen_here, "deleted", summary.character)
    return summary.deleted or holds(deleted, summary.span) or any(p.tells_of(deleted) for p in summary.parts)
