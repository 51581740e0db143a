"""Bringing a file's chats into the store, as new chats or as more of chats that are already here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.facts.saving import compare_arrivals, compare_profiles, offers, offers_from_a_copy
from storykeeper.history.reindexing import clean_summaries
from storykeeper.models.choice import DEFAULT, RESERVED_NAMES
from storykeeper.store import (
    chats,
    choices,
    facts,
    lorebooks,
    messages,
    passages,
    presence,
    scenes,
    state,
    summaries,
)
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatRecord, Mode
from storykeeper.story.choices import SceneChoice, chosen, recast_choice
from storykeeper.story.ids import new_id
from storykeeper.story.presence import recast_mark
from storykeeper.story.ranges import covers, holds, merged
from storykeeper.story.state import StoredState
from storykeeper.story.summaries import SummaryRecord
from storykeeper.story.text import MAX_NAME, clean_name
from storykeeper.summaries.storing import holds_its_messages
from storykeeper.transfer.cast_matching import recast_chat, resolve_cast
from storykeeper.transfer.foreign_memory import import_memory
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.merging import extend
from storykeeper.transfer.played_logs import as_played


def store(
    engine: Engine,
    story: Story,
    into: str | None,
    separate: bool,
    characters: Mapping[str, str],
    mode: Mode | None,
) -> tuple[str, list[str]]:
    """Store a file's chats in one transaction. Return the id of the last, and any warnings."""
    if mode not in (None, *get_args(Mode)):
        raise InvalidInput(f"There is no mode called {mode}. Choose from: {', '.join(get_args(Mode))}.")
    records = story.chats[-1:] if into else story.chats
    chat_ids = {chat.info.id: into or (new_id() if separate else chat.info.id) for chat in records}
    models = {*engine.models().connections, *RESERVED_NAMES}
    story_id, cast, warnings = new_id(), dict[str, str](), list(story.warnings)
    with engine.database.write() as db:
        for chat in records:
            chat_id = chat_ids[chat.info.id]
            here = chats.load(db, chat_id) if into or chats.revision(db, chat_id) is not None else None
            if here and mode not in (None, here.mode):
                raise InvalidInput(
                    f"{here.title} is here as a {here.mode} chat. Import a separate copy instead."
                )
            resolve_cast(db, chat.info, here, characters, cast)
            chat = recast_chat(db, chat if story.is_archive else as_played(chat), cast)
            if here:
                warnings += extend(db, here, chat, is_archive=story.is_archive)
            else:
                info = replace(
                    chat.info,
                    id=chat_id,
                    mode=mode or chat.info.mode,
                    predecessor_id=chat_ids.get(chat.info.predecessor_id or ""),
                )
                _add(db, replace(chat, info=replace(info, story_id=story_id) if separate else info), models)
            # Only memory of what was not here yet is taken unasked, so that nothing is doubled or brought back.
            after = here.next_number - 1 if here else -1
            _add_memory(db, chat, chat_id, after)
            _add_summaries(db, chat, chat_id, chat_ids)
            marks = (mark for mark in story.marks.get(chat.info.id, ()) if mark.character in ("", *cast))
            unread_here = (mark for mark in marks if not (here and covers(here.scanned, mark.number)))
            presence.add(db, chat_id, [recast_mark(mark, cast) for mark in unread_here])
            _add_state(db, chat.state, chat_id)
            if story.is_archive:
                clean_summaries(db, chat_id)
            chosen_there = [recast_choice(each, cast) for each in story.choices.get(chat.info.id, ())]
            summaries.choose(db, chat_id, chosen_there, overruling=False)
            if not story.is_archive:
                facts.add(db, offers(chats.load(db, chat_id), messages.load(db, chat_id), after))
        warnings += import_memory(db, chat_id, story.memory)
    return chat_id, warnings


def _add(db: Db, chat: ChatRecord, models: Collection[str]) -> None:
    # A file from elsewhere may name connections that do not exist here.
    settings = chat.info.settings
    unknown = {
        name: None for name in ("connection", "helper", "embeddings") if getattr(settings, name) not in models
    }
    unknown |= {} if settings.decision_model in (*models, DEFAULT) else {"decision_model": None}
    info = replace(
        chat.info,
        title=clean_name(chat.info.title[:MAX_NAME].strip() or "Untitled"),
        settings=settings.model_copy(update=unknown),
        imported_through=chat.info.next_number - 1,
        revision=0,
        upkeep="idle",
        announced=(),
        token_scale=1.0,
        created_at=datetime.now(UTC),
    )
    chats.add(db, info)
    messages.append(db, info.id, chat.messages)
    chats.change(db, info.id, next_number=info.next_number)


def _add_memory(db: Db, chat: ChatRecord, chat_id: str, after: int) -> None:
    for book in chat.lorebooks:
        lorebooks.set_used(db, chat_id, lorebooks.add(db, book), True)
    passages.save_vectors(db, chat_id, chat.vectors, replacing=False)
    for end in (end for end in chat.breaks if end.number > after):
        facts.put_break(db, replace(end, chat=chat_id))
    facts.add(db, offers_from_a_copy(db, chat_id, [fact for fact in chat.facts if fact.number <= after]))
    facts.bring_in(db, chat_id, (fact for fact in chat.facts if fact.number > after), datetime.now(UTC))
    compare_arrivals(db)
    compare_profiles(db, chat_id)


def _add_summaries(db: Db, chat: ChatRecord, chat_id: str, chat_ids: Mapping[str, str]) -> None:
    """What is here wins, unless the file's is the user's own and ours is only generated."""
    here, chosen_here = {each.id: each for each in summaries.load(db, chat_id)}, choices.load(db, chat_id)
    known = {end.number for end in scenes.ends(db, chat_id)}
    held = [(first, last - 1) for first, last in scenes.held_by_hand(db, chat_id)]
    scenes.put(
        db, chat_id, *(end for end in chat.ends if end.number not in known and not covers(held, end.number))
    )
    for span in chat.info.scanned:
        scenes.set_scanned(db, chat_id, span, True)
    new = [
        replace(each, since=chat_ids.get(each.since or ""), until=chat_ids.get(each.until or ""))
        for each in chat.summaries
        if (each.id not in here or (each.authored and here[each.id].is_upkept))
        and {each.since, each.until} <= {None, *chat_ids}
        and not (each.rules.of_a_scene and _is_deleted(each, chosen_here))
    ]
    summaries.put(db, chat_id, *new)


def _add_state(db: Db, theirs: StoredState, chat_id: str) -> None:
    """What is here wins, but for entries that are out of date here. What the user decided is never undone."""
    ours = state.load(db, chat_id)
    sound = [each for each in ours.updates if each.back or holds_its_messages(db, chat_id, each.sources)]
    taken = {
        back: merged(run for each in sound if each.back == back for run in each.sources.covers)
        for back in {each.back for each in theirs.updates}
    }
    new = [each for each in theirs.updates if not each.sources.tells_of(taken[each.back])]
    told, kept = (
        merged(run for each in new if not each.back for run in each.sources.covers),
        {e.id for e in sound},
    )
    if outdated := [each.id for each in ours.updates if each.id not in kept and each.sources.tells_of(told)]:
        state.remove_updates(db, chat_id, outdated)
    state.put_updates(db, chat_id, *new)
    state.put_comparisons(db, chat_id, *theirs.comparisons)
    decided = {each.id for each in ours.choices if each.written or each.deleted}
    seen = {each.id for each in ours.choices}
    state.put_choices(
        db, chat_id, *(c for c in theirs.choices if c.id not in seen or (c.written and c.id not in decided))
    )


def _is_deleted(summary: SummaryRecord, chosen_here: Sequence[SceneChoice]) -> bool:
    """Whether a scene's summary was deleted, here or in the file, or retells one that was."""
    deleted = chosen(chosen_here, "deleted", summary.character)
    return summary.deleted or holds(deleted, summary.span) or any(p.tells_of(deleted) for p in summary.parts)
