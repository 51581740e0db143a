"""The keeper: one data folder and the chats in it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from storykeeper.api.accounts import Accounts
from storykeeper.api.characters import Characters
from storykeeper.api.chat import Chat
from storykeeper.api.connections import Connections
from storykeeper.api.templates import Templates
from storykeeper.engine import Engine
from storykeeper.history import lineage
from storykeeper.history.lookup import find_chat
from storykeeper.home import Home
from storykeeper.lore import vectors as lore_vectors
from storykeeper.lore.books import find_book
from storykeeper.models.chat import ModelFunction
from storykeeper.models.embeddings import OnProgress, ignore_progress
from storykeeper.proxy.pipeline import Proxy
from storykeeper.store import characters as stored_characters
from storykeeper.store import chats, long_writes, lorebooks, messages
from storykeeper.store.access.tokens import find_account
from storykeeper.store.chats import ChatListing
from storykeeper.store.database import OPERATOR
from storykeeper.story.cards import Lorebook
from storykeeper.story.cast import Character
from storykeeper.story.chats import Mode
from storykeeper.story.messages import Message
from storykeeper.story.text import clean_name
from storykeeper.sync.pipeline import Sync
from storykeeper.transfer import any_file
from storykeeper.transfer.importing import ImportOptions


@dataclass(frozen=True, slots=True)
class Imported:
    """The outcome of `Keeper.import_file`."""

    item: Chat | Character | Lorebook
    """What the file held. For a memory export, the chat that it joined, and for several chats, the first."""
    id: str
    """The item's id."""
    warnings: Sequence[str] = ()
    """What the user should be told about the import."""
    recognised: bool = False
    """Whether the chat was here already, and only what was new was added. `separate` makes a copy instead."""
    namesakes: Sequence[Character] = ()
    """For a card, the characters of its name who are in a chat and have none. `characters.merge` gives it to one."""


def open(
    folder: str | PathLike[str] | None = None,
    *,
    account: str | None = None,
    model: ModelFunction | None = None,
    helper: ModelFunction | str | None = None,
    embeddings: str | None = None,
    background: bool = False,
    progress: OnProgress | None = None,
) -> "Keeper":
    """Open a data folder: by default $STORYKEEPER_HOME, or else the user's own.

    `model` is a function that stands in for the default connection. `helper` (a function, a connection's
    name or "none") and `embeddings` override those defaults. With `background`, a thread does upkeep as
    chats change, and tells `progress` about any download.

    With $STORYKEEPER_DATABASE_URL, PostgreSQL stands in for the folder. `account`, or else
    $STORYKEEPER_ACCOUNT, opens the stories of one of a shared server's accounts.
    """
    home = Home.at(None if folder is None else Path(folder), model, helper, embeddings)
    try:
        account_id = OPERATOR
        if name := account or home.environment.account:
            with home.main.read() as db:
                account_id = find_account(db, name)
        engine = Engine(home, account_id)
    except BaseException:
        home.close()
        raise
    if background:
        engine.start_worker(progress or ignore_progress)
    return Keeper(engine)


class Keeper:
    """A data folder and its chats. It is safe to share between threads, and to open in several processes."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.folder = engine.home.folder
        """The path of the data folder."""
        self.account_id = engine.account_id  # empty for a single user, or a shared server's operator
        self.accounts = Accounts(engine)
        """The accounts of a shared server."""
        self.characters = Characters(engine)
        """The characters and personas that chats share."""
        self.connections = Connections(engine)
        """The connections to models."""
        self.templates = Templates(engine)
        """The prompts that summaries are written with."""
        self.proxy = Proxy(engine)
        self.sync = Sync(engine)

    @property
    def is_new(self) -> bool:
        """Whether it has never held a chat or a character, not even one that was deleted."""
        with self._engine.database.read() as db:
            return not stored_characters.has_ever_had_any(db)

    def chats(self) -> list[ChatListing]:
        """Return the id, title and size of every chat."""
        with self._engine.database.read() as db:
            return chats.listing(db)

    def glance(self, chat_id: str) -> tuple[list[Character], Message | None]:
        """Return a chat's cast and newest message, for a list of chats. Unlike `chat`, it starts no upkeep."""
        with self._engine.database.read() as db:
            newest = messages.load(db, chat_id, limit=1, set_aside=False)
            return [member.character for member in chats.load(db, chat_id).members], next(iter(newest), None)

    def chat(self, name: str) -> Chat:
        """Return the chat with this id or title, or the only one whose id starts this way."""
        with self._engine.database.read() as db:
            chat_id = find_chat(db, name)
        self._engine.notice(chat_id)
        return Chat(self._engine, chat_id)

    def create_chat(
        self,
        characters: Sequence[str | Character],
        user: str = "User",
        mode: Mode = "roleplay",
        *,
        title: str | None = None,
        greet: bool = True,
    ) -> Chat:
        """Start a new story. A name in `characters` or `user` that nobody has now makes a new character or persona.

        The story starts with the persona's description. With `greet`, characters who have a card open it with
        their card's greeting.
        """
        with self._engine.database.write() as db:
            cast = [characters] if isinstance(characters, str) else characters
            chat = lineage.create(db, cast, stored_characters.resolved(db, user, "persona"), mode, title)
            if greet:
                lineage.greet(db, chat)
        return self.chat(chat.id)

    def delete_chat(self, name: str, *, keep_facts: bool = True) -> None:
        """Erase a chat. Its branches keep what they share with it, and its sequels stop recalling it.

        Facts that it saved for a character or for every chat stay, unless `keep_facts` is off.
        """
        chat_id = self.chat(name).id
        with_facts = self._engine.states_facts(chat_id)
        with self._engine.changing(chat_id, erasing=True, with_facts=with_facts) as (db, _):
            any_file.remove_with_imported_memory(db, chat_id, keep_facts=keep_facts)
        long_writes.erase_discarded(self._engine.database)

    def import_chat(
        self,
        path: str | PathLike[str],
        *,
        into: str | None = None,
        separate: bool = False,
        characters: Mapping[str, str] | None = None,
        mode: Mode | None = None,
    ) -> Chat:
        """Import another app's chat, or an archive. See `import_file`."""
        options = ImportOptions(into and self.chat(into).id, separate, characters or {}, mode)
        done = any_file.import_file(self._engine, Path(path), options, chat_only=True)
        for warning in done.warnings:
            logging.getLogger("storykeeper").warning("%s", warning)
        return Chat(self._engine, done.id)

    def import_file(
        self,
        path: str | PathLike[str],
        *,
        into: str | None = None,
        separate: bool = False,
        characters: Mapping[str, str] | None = None,
        mode: Mode | None = None,
    ) -> Imported:
        """Import a chat, an archive, a card, a lorebook or a memory export: all of it or nothing.

        `into` names a chat that a longer copy extends, or that any of the last three joins. A chat that is
        here already is extended and not doubled, unless `separate`. `characters` maps a speaker's name to
        an id, or an id in a lorebook's filters to a character. `mode` is for a new chat, if not the one that
        its file gives.
        """
        options = ImportOptions(into and self.chat(into).id, separate, characters or {}, mode)
        done = any_file.import_file(self._engine, Path(path), options)
        item = done.item or Chat(self._engine, done.id)
        return Imported(item, done.id, done.warnings, done.recognised, done.namesakes)

    def lorebooks(self) -> dict[str, Lorebook]:
        """Return every lorebook that is not part of a card, by its id."""
        with self._engine.database.read() as db:
            return lorebooks.every(db)

    def lorebook(self, name: str) -> Lorebook:
        """Return the lorebook with this id or name, or raise `NotFound`."""
        books = self.lorebooks()
        return books[find_book(books, name)]

    def add_lorebook(self, book: Lorebook) -> str:
        """Store a lorebook and return its id. `chat.lorebooks.add` puts it to use."""
        with self._engine.database.write() as db:
            return lorebooks.create(db, book.model_copy(update={"name": clean_name(book.name)}))

    def edit_lorebook(self, name: str, book: Lorebook) -> None:
        """Replace the lorebook with this id or name, in every chat that uses it. It keeps its id."""
        with self._engine.database.write() as db:
            book_id = find_book(books := lorebooks.every(db), name)
            lorebooks.replace(db, book_id, book.model_copy(update={"name": clean_name(book.name)}))
            lore_vectors.release(db, books[book_id], book)
            using = lorebooks.chats_using(db, book_id)
        for chat_id in using:
            self._engine.wake(chat_id)

    def lorebook_uses(self, name: str) -> dict[str, str]:
        """Return the titles of the chats that use a lorebook, by their ids."""
        with self._engine.database.read() as db:
            titles, book_id = chats.titles(db), find_book(lorebooks.every(db), name)
            return {chat_id: titles[chat_id] for chat_id in lorebooks.chats_using(db, book_id)}

    def delete_lorebook(self, name: str) -> None:
        """Erase the lorebook with this id or name. The chats that use it go on without it."""
        with self._engine.database.erase() as db:
            book_id = find_book(books := lorebooks.every(db), name)
            lorebooks.remove(db, book_id)
            lore_vectors.release(db, books[book_id])

    def close(self) -> None:
        """Stop any background upkeep and close the database. Leaving a `with` block does this."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
