"""Bringing a file's chats into the store, as new chats or as more of chats that are already here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import get_args

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.facts.saving import compare_arrivals, compare_profiles, offers, offers_from_a_copy
from storykeeper.history.reindexing import clean_summaries
from storykeeper.lore.unsupported import macro_warnings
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
    summaries,
)
from storykeeper.store.characters import portrait, set_portrait
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatRecord, Mode
from storykeeper.story.choices import SceneChoice, chosen, recast_choice
from storykeeper.story.ids import new_id
from storykeeper.story.message_macros import filled
from storykeeper.story.presence import recast_mark
from storykeeper.story.ranges import covers, holds
from storykeeper.story.summaries import SummaryRecord
from storykeeper.story.text import MAX_NAME, clean_name
from storykeeper.transfer.cast_matching import recast_chat, resolve_cast
from storykeeper.transfer.foreign_memory import import_memory
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.portraits import thumbnail
from storykeeper.transfer.merging import extend, without_known_books
from storykeeper.transfer.merging_state import merge_state
from storykeeper.transfer.played_logs import as_played
from storykeeper.transfer.recognising import earlier_import


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """What the user said about an import."""

    into: str | None  # a chat's id
    separate: bool
    speakers: Mapping[str, str]  # from a name in the file to a character's id
    mode: Mode | None


@dataclass(frozen=True, slots=True)
class StoredChat:
    """The outcome of importing a chat."""

    id: str
    warnings: Sequence[str]
    recognised: bool  # it was here already, though the user did not say so


def store(engine: Engine, stories: Sequence[Story], options: ImportOptions) -> list[StoredChat]:
    """Store a file's stories in one transaction."""
    if options.mode not in (None, *get_args(Mode)):
        raise InvalidInput(
            f"There is no mode called {options.mode}. Choose from: {', '.join(get_args(Mode))}."
        )
    if options.into and len(stories) > 1:
        raise InvalidInput(
            f"The file holds {len(stories):,} chats, so it cannot extend one. Import it by itself."
        )
    models, stored = {*engine.models().connections, *RESERVED_NAMES}, list[StoredChat]()
    with engine.database.write() as db:
        for story in stories:
            if story.is_archive:
                stored.append(_store_story(db, story, options, {}, models))
            else:
                stored.append(_store_log(db, story, options, models, [each.id for each in stored]))
    return stored


def _store_log(
    db: Db, story: Story, options: ImportOptions, models: Collection[str], taken: Collection[str]
) -> StoredChat:
    """Store a front end's log, which has no id, as more of the chat that it was imported as, or as a new one."""
    log = as_played(story.chats[0])
    unfilled = macro_warnings(version.text for message in log.messages for version in message.versions)
    log = replace(log, messages=tuple(filled(log.info, message) for message in log.messages))
    story, earlier = replace(story, chats=[log], warnings=[*story.warnings, *unfilled]), None
    if not (options.into or options.separate):
        earlier = earlier_import(
            db, log, is_dated=story.is_dated, mode=options.mode, speakers=options.speakers, taken=taken
        )
    if earlier is None:
        return _store_story(db, story, options, {}, models)
    title = earlier.chat.title
    if earlier.parts_at:
        stored = _store_story(db, story, options, {}, models)
        note = f"It begins like “{title}” but differs from message {earlier.parts_at}, so it is a chat of its own."
        return replace(stored, warnings=[*stored.warnings, note])
    log, unused = without_known_books(db, log)
    story = replace(story, chats=[log], warnings=[*story.warnings, *unused])
    stored = _store_story(db, story, replace(options, into=earlier.chat.id), earlier.cast, models)
    added = sum(message.number >= earlier.chat.next_number for message in log.messages)
    news = f"New messages added to it: {added:,}." if added else "The file has no new messages."
    return StoredChat(stored.id, [f"This chat is already here, as “{title}”. {news}", *stored.warnings], True)


def _store_story(
    db: Db, story: Story, options: ImportOptions, cast: dict[str, str], models: Collection[str]
) -> StoredChat:
    """Store a chat after those that it is a sequel to. `cast` has our ids for the people who are known already."""
    into, mode = options.into, options.mode
    records = story.chats[-1:] if into else story.chats
    chat_ids = {chat.info.id: into or (new_id() if options.separate else chat.info.id) for chat in records}
    story_id, warnings = new_id(), list(story.warnings)
    for chat in records:
        chat_id = chat_ids[chat.info.id]
        here = chats.load(db, chat_id) if into or chats.revision(db, chat_id) is not None else None
        if here and mode not in (None, here.mode):
            raise InvalidInput(f"{here.title} is here as a {here.mode} chat. Import a separate copy instead.")
        resolve_cast(db, chat.info, here, options.speakers, cast)
        chat = recast_chat(db, chat, cast)
        if here:
            warnings += extend(db, here, chat, is_archive=story.is_archive)
        else:
            info = replace(
                chat.info,
                id=chat_id,
                mode=mode or chat.info.mode,
                predecessor_id=chat_ids.get(chat.info.predecessor_id or ""),
            )
            _add(
                db, replace(chat, info=replace(info, story_id=story_id) if options.separate else info), models
            )
        # Only memory of what was not here yet is taken unasked, so that nothing is doubled or brought back.
        after = here.next_number - 1 if here else -1
        _add_memory(db, chat, chat_id, after)
        _add_summaries(db, chat, chat_id, chat_ids)
        marks = (mark for mark in story.marks.get(chat.info.id, ()) if mark.character in ("", *cast))
        unread_here = (mark for mark in marks if not (here and covers(here.scanned, mark.number)))
        presence.add(db, chat_id, [recast_mark(mark, cast) for mark in unread_here])
        warnings += merge_state(db, chat_id, chat.state)
        if story.is_archive:
            clean_summaries(db, chat_id)
        chosen_there = [recast_choice(each, cast) for each in story.choices.get(chat.info.id, ())]
        summaries.choose(db, chat_id, chosen_there, overruling=False)
        if not story.is_archive:
            facts.add(db, offers(chats.load(db, chat_id), messages.load(db, chat_id), after))
    _add_portraits(db, story.portraits, cast)
    warnings += import_memory(db, chat_id, story.memory)
    return StoredChat(chat_id, warnings, recognised=here is not None and not into)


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


def _add_portraits(db: Db, pictures: Mapping[str, bytes], cast: Mapping[str, str]) -> None:
    """A portrait that is here stays. The file's are checked like any picture from outside."""
    for file_id, picture in pictures.items():
        if file_id in cast and not portrait(db, cast[file_id]):
            set_portrait(db, cast[file_id], thumbnail(picture))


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


def _is_deleted(summary: SummaryRecord, chosen_here: Sequence[SceneChoice]) -> bool:
    """Whether a scene's summary was deleted, here or in the file, or retells one that was."""
    deleted = chosen(chosen_here, "deleted", summary.character)
    return summary.deleted or holds(deleted, summary.span) or any(p.tells_of(deleted) for p in summary.parts)
