"""Bringing a file's chats into the store, as new chats or as more of chats that are already here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import get_args

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.lore.unsupported import macro_warnings
from storykeeper.models.choice import DEFAULT, RESERVED_NAMES
from storykeeper.store import (
    characters,
    chats,
    facts,
    long_writes,
    pacing,
    vectors,
)
from storykeeper.store.characters import portrait, set_portrait
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo, ChatRecord, Mode
from storykeeper.story.ids import new_id
from storykeeper.story.message_macros import filled
from storykeeper.story.text import MAX_NAME, clean_name
from storykeeper.transfer.cast_matching import recast_chat, resolve_cast
from storykeeper.transfer.chat_memory import (
    add_own_memory,
    add_shared_memory,
    as_it_is_kept,
    corrections_in,
    memory_here,
)
from storykeeper.transfer.foreign_memory import import_memory
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.portraits import thumbnail
from storykeeper.transfer.merging import extend, plan_extension, without_known_books
from storykeeper.transfer.played_logs import as_played
from storykeeper.transfer.recognising import earlier_import

IMPORT = "import"  # the name of its long write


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
    warnings: list[str]
    recognised: bool  # it was here already, though the user did not say so


def store(engine: Engine, stories: Sequence[Story], options: ImportOptions) -> list[StoredChat]:
    """Store a file's stories whole or not at all, while other chats play on."""
    if options.mode not in (None, *get_args(Mode)):
        raise InvalidInput(
            f"There is no mode called {options.mode}. Choose from: {', '.join(get_args(Mode))}."
        )
    if options.into and len(stories) > 1:
        raise InvalidInput(
            f"The file holds {len(stories):,} chats, so it cannot extend one. Import it by itself."
        )
    models = {*engine.models().connections, *RESERVED_NAMES}
    with pacing.quick_switching:
        stories = [_as_stored(story) for story in stories]
    long_writes.erase_discarded(engine.database)  # a chat that is being erased still has its id
    with long_writes.long_write(engine.database, IMPORT) as db:
        importer, stored = _Importer(db, models), list[StoredChat]()
        for story in stories:
            if story.is_archive:
                stored.append(importer.prepare_story(story, options, {}))
            else:
                stored.append(importer.prepare_log(story, options, [each.id for each in stored]))
        importer.commit()
    return stored


def _as_stored(story: Story) -> Story:
    """Do to a file's story all that needs no store."""
    # The file's portraits are checked like any picture from outside.
    portraits = {who: small for who, picture in story.portraits.items() if (small := thumbnail(picture))}
    if story.is_archive:
        return replace(story, chats=[as_it_is_kept(each) for each in story.chats], portraits=portraits)
    log = as_played(story.chats[0])
    unfilled = macro_warnings(version.text for message in log.messages for version in message.versions)
    log = replace(log, messages=tuple(filled(log.info, message) for message in log.messages))
    return replace(story, chats=[log], portraits=portraits, warnings=[*story.warnings, *unfilled])


class _Importer:
    """One file's long write. What nobody else can see is stored at once, and the rest waits for `commit`."""

    def __init__(self, db: Db, models: Collection[str]) -> None:
        self._db, self._models = db, models
        self._at_commit: list[Callable[[], object]] = []
        self._changes_a_chat = self._rewords_a_chat = False

    def commit(self) -> None:
        """Make the changes that others can see. Only now are the prepared chats' warnings complete."""
        long_writes.begin_commit(self._db)
        for change in self._at_commit:
            change()

    def prepare_log(self, story: Story, options: ImportOptions, taken: Collection[str]) -> StoredChat:
        """Prepare a front end's log, which has no id, as more of the chat that it was imported as, or as a new one."""
        db, log, earlier = self._db, story.chats[0], None
        if not (options.into or options.separate):
            with pacing.unlocked(db):
                earlier = earlier_import(
                    db,
                    log,
                    is_dated=story.is_dated,
                    mode=options.mode,
                    speakers=options.speakers,
                    taken=taken,
                )
        if earlier is None:
            return self.prepare_story(story, options, {})
        title = earlier.chat.title
        if earlier.parts_at:
            note = f"It begins like “{title}” but differs from message {earlier.parts_at}, so it is a chat of its own."
            stored = self.prepare_story(story, options, {})
            self._at_commit.append(partial(stored.warnings.append, note))
            return stored
        log, unused = without_known_books(db, log)
        added = sum(message.number >= earlier.chat.next_number for message in log.messages)
        news = f"New messages added to it: {added:,}." if added else "The file has no new messages."
        warnings = [f"This chat is already here, as “{title}”. {news}", *story.warnings, *unused]
        story = replace(story, chats=[log], warnings=warnings)
        return replace(
            self.prepare_story(story, replace(options, into=earlier.chat.id), earlier.cast), recognised=True
        )

    def prepare_story(self, story: Story, options: ImportOptions, cast: dict[str, str]) -> StoredChat:
        """Prepare a chat after those that it is a sequel to. `cast` has our ids for those who are known already."""
        db, into, mode = self._db, options.into, options.mode
        records = story.chats[-1:] if into else story.chats
        chat_ids = {
            chat.info.id: into or (new_id() if options.separate else chat.info.id) for chat in records
        }
        story_id, warnings = new_id(), list(story.warnings)
        self._changes_a_chat = self._rewords_a_chat = False
        for chat in records:
            chat_id = chat_ids[chat.info.id]
            here = chats.load(db, chat_id) if into or chats.revision(db, chat_id) is not None else None
            if here and mode not in (None, here.mode):
                raise InvalidInput(
                    f"{here.title} is here as a {here.mode} chat. Import a separate copy instead."
                )
            for returning in resolve_cast(db, chat.info, here, options.speakers, cast):
                self._at_commit.append(partial(characters.save, db, returning))
            with pacing.unlocked(db):
                chat = recast_chat(db, chat, cast)
            if here:
                warnings += self._prepare_extension(here, chat, is_archive=story.is_archive)
            else:
                info = replace(
                    chat.info,
                    id=chat_id,
                    story_id=story_id if options.separate else chat.info.story_id,
                    mode=mode or chat.info.mode,
                    predecessor_id=chat_ids.get(chat.info.predecessor_id or ""),
                )
                _add(db, replace(chat, info=info), self._models)
            with pacing.unlocked(db):
                ahead = memory_here(db, chat_id, chat) if here and not self._rewords_a_chat else None
            self._at_commit.append(partial(add_shared_memory, db, chat, chat_id, here))
            self._add_memory(partial(add_own_memory, db, story, chat, chat_ids, cast, here, ahead), warnings)
            if not story.is_archive:
                self._offer_corrections(chat, chat_id, here)
        self._at_commit.append(partial(_add_portraits, db, story.portraits, cast))
        self._add_memory(partial(import_memory, db, chat_id, story.memory), warnings)
        return StoredChat(chat_id, warnings, recognised=here is not None and not into)

    def _prepare_extension(self, here: ChatInfo, chat: ChatRecord, *, is_archive: bool) -> Sequence[str]:
        """Prepare to add to a chat what its copy in the file has, and return warnings."""
        db = self._db
        long_writes.watch(db, here)
        with pacing.unlocked(db):
            extension = plan_extension(db, here, chat, is_archive=is_archive)
            held = (
                {(each.number, each.fingerprint) for each in vectors.of_chat(db, here.id)}
                if chat.vectors
                else set()
            )
            lacking = [each for each in chat.vectors if (each.number, each.fingerprint) not in held]
            reworded = {each.number for each in extension.changed}
            of_old = [each for each in lacking if each.number < here.next_number]
            of_new = [each for each in lacking if each.number >= here.next_number]
        # A vector is taken only for the very text that it was made from, so it is right even if the import fails.
        long_writes.add_vectors(db, here.id, of_old)
        append_new = long_writes.prepare_append(db, here, extension.new, of_new)
        self._at_commit += [
            partial(extend, db, here.id, chat.info.members, extension, append_new),
            partial(
                long_writes.add_vectors, db, here.id, [each for each in of_old if each.number in reworded]
            ),
        ]
        self._changes_a_chat = True
        self._rewords_a_chat |= bool(reworded)
        return extension.warnings

    def _add_memory(self, add: Callable[[], list[str]], warnings: list[str]) -> None:
        """Memory is checked against its story's messages, so it waits for any of those that wait."""
        if self._changes_a_chat:
            self._at_commit.append(lambda: warnings.extend(add()))
        else:
            warnings += add()

    def _offer_corrections(self, log: ChatRecord, chat_id: str, here: ChatInfo | None) -> None:
        with pacing.unlocked(self._db):
            found = corrections_in(self._db, log, chat_id, here)
        if here:
            self._at_commit.append(partial(facts.add, self._db, found))
        else:
            facts.add(self._db, found)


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
    long_writes.append(db, info.id, chat.messages)
    long_writes.add_vectors(db, info.id, chat.vectors)
    chats.change(db, info.id, next_number=info.next_number)


def _add_portraits(db: Db, pictures: Mapping[str, bytes], cast: Mapping[str, str]) -> None:
    """A portrait that is here stays."""
    for file_id, picture in pictures.items():
        if file_id in cast and not portrait(db, cast[file_id]):
            set_portrait(db, cast[file_id], picture)
