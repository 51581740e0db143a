"""What every door shares: one store's database, caches, models and upkeep."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from storykeeper.errors import Error, NotFound, StorageError
from storykeeper.facts.saving import Ledger, compare_old_facts
from storykeeper.history.erasing import erasure, read_ahead
from storykeeper.history.loaded import LoadedStory
from storykeeper.history.old_greetings import fill_old_greetings
from storykeeper.history.snapshots import Snapshots
from storykeeper.home import Home, keys_of
from storykeeper.jobs import record_usage
from storykeeper.models.chat import Usage
from storykeeper.models.choice import FROM_ENVIRONMENT, Models
from storykeeper.models.connections import Connection
from storykeeper.models.embeddings import OnProgress
from storykeeper.recall.meaning import Meaning
from storykeeper.store import chats, config, facts, long_writes, lorebooks, messages, progress
from storykeeper.store.database import OPERATOR, Database, Db
from storykeeper.store.progress import StepFailure
from storykeeper.story.chats import ChatInfo
from storykeeper.story.link import Link, Trouble
from storykeeper.story.settings import Settings
from storykeeper.upkeep.background import Allowance, Background
from storykeeper.upkeep.runner import Runner
from storykeeper.upkeep.worker import Worker


class Engine:
    """One account's store, with the chats that it holds in memory and the runner of their upkeep."""

    def __init__(self, home: Home, account_id: str = OPERATOR, *, guest: bool = False) -> None:
        """A `guest` is an account's holder, as against the operator acting for them."""
        self.home, self.account_id, self.guest = home, account_id, guest
        self.database = home.store_of(account_id)
        long_writes.clear_leftovers(self.database)
        with suppress(Error, ValueError):  # till the next opening both values are sent, and the later wins
            compare_old_facts(self.database)
        with suppress(StorageError):  # a store that cannot be written now is tried again at the next opening
            fill_old_greetings(self.database)
        self.keys = keys_of(self.database)
        self._snapshots = Snapshots(home.cache)
        self.runner = Runner(self.database, self.models, self.load_story)
        self._background = Background(self.runner, home.slices)
        self.on_change: Callable[[str], None] = lambda chat_id: None
        # The chats and characters whose preview answers a whisper. The message that is added next is that answer.
        self.answers_previewed: set[tuple[str, str]] = set()
        # By chat, the proxy's links that could not be stored: it is the store that may have failed.
        self.unsaved_links: dict[str, Link] = {}
        self._worker: Worker | None = None
        self._noticed: set[str] = set()
        self._config: tuple[dict[str, Any], dict[str, dict[str, Any]]] = {}, {}

    def start_worker(self, report: OnProgress) -> None:
        """Run upkeep in a background thread from now on."""
        self._worker = Worker(
            lambda chat_id, allowance: self.work(chat_id, allowance, report), self.home.slices
        )
        self.on_change = self._worker.wake

    def work(self, chat_id: str, allowance: Allowance, report: OnProgress) -> float | None:
        """Do some of a chat's upkeep, and return the seconds after which to come back if there is more."""
        long_writes.clear_leftovers(self.database)  # of an import that was killed in another process
        waits = self._background.run_some(chat_id, allowance, report), self.database.sweep()
        return min((wait for wait in waits if wait is not None), default=None)

    def wake(self, chat_id: str) -> None:
        """Tell the background that a chat has changed."""
        self.on_change(chat_id)

    def notice(self, chat_id: str) -> None:
        """Wake upkeep the first time that a chat is opened. After that, only a change wakes it."""
        if chat_id not in self._noticed:
            self._noticed.add(chat_id)
            self.wake(chat_id)

    def rest(self) -> None:
        """Drop the chats held in memory and the idle connections."""
        self._snapshots.clear()
        self.database.rest()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self.database.close()
        self.home.close()

    def models(self) -> Models:
        """Read the models afresh, so that a change made by another process counts at once."""
        with self.database.read() as db:
            return self._read_models(db)

    def routes(self) -> Models:
        """Read the models, or if the store cannot be read now, return them as last read."""
        try:
            return self.models()
        except StorageError:
            return self._models(*self._config)

    def _read_models(self, db: Db) -> Models:
        self._config = config.options(db), config.connections(db)
        return self._models(*self._config)

    def _models(self, options: dict[str, Any], stored: dict[str, dict[str, Any]]) -> Models:
        connections = {name: Connection.model_validate(details) for name, details in stored.items()}
        default = options.get("connection")
        if from_environment := self.home.environment.connection():
            connections[FROM_ENVIRONMENT] = from_environment
            # Every account may use it, but they cannot unset it, so their own choice comes first.
            default = default if self.account_id and default else FROM_ENVIRONMENT
        embeddings = self.home.embeddings or options.get("embeddings")
        return Models(
            connections,
            default,
            embeddings,
            self.keys,
            self.home.environment,
            self.home.function,
            self.home.helper or options.get("helper"),
            of_account=bool(self.account_id),
            options=options,
            change_option=self._change_option,
        )

    def _change_option(self, name: str, change: Callable[[Any], Any]) -> None:
        # What a model has taught can be learnt again, so no reply fails for the want of storing it.
        with suppress(StorageError), self.database.write() as db:
            config.set_option(db, name, change(config.options(db).get(name)))

    def info(self, chat_id: str) -> ChatInfo:
        with self.database.read() as db:
            return chats.load(db, chat_id)

    def proxy_trouble(self, chat: ChatInfo) -> Trouble | None:
        """Why a chat's latest request through the proxy went without its memory, if it did."""
        links = filter(None, (self.unsaved_links.get(chat.id), chat.link))
        return max(links, key=lambda link: link.at, default=Link()).trouble

    def load_story(self, chat_id: str, *, before: int | None = None, patient: bool = True) -> LoadedStory:
        """Load all that is known of a chat and its predecessors, or all that was before a message."""
        with self.database.read() as db:
            settings, failures = chats.load(db, chat_id).settings, progress.failures(db, chat_id)
            models = replace(
                self._read_models(db), on_embedding=partial(_record_query, self.database, chat_id)
            )
        meaning = _meaning(models, settings, failures.values(), patient)  # which may read a key
        connection = None
        with suppress(NotFound):  # a reply says that its connection is gone; memory works without one
            connection = models.connection_for(settings)
        with self.database.read() as db:
            story = self._snapshots.story(db, chats.load(db, chat_id), meaning.model)
            books, vectors = lorebooks.every(db, chat_id), lorebooks.vectors(db, chat_id, meaning.model)
            # Swiping the newest reply just after a /correct is a fresh try, not a rewriting of the past.
            story_since = before is not None and any(
                not m.audience.off_record for m in messages.load(db, chat_id, before + 1, limit=50)
            )
            ledger, usage = Ledger(db, chat_id, before if story_since else None), progress.usage(db, chat_id)
        if before is not None:
            story[-1] = story[-1].before(before, is_retry=not story_since)
        window = connection.context_window if connection else None
        return LoadedStory(story, meaning, ledger, window, list(books.values()), vectors, usage)

    def states_facts(self, chat_id: str, number: int | None = None) -> bool:
        """Whether a chat, or one of its messages, is the source of any fact."""
        with self.database.read() as db:
            return facts.any_of_chat(db, chat_id, number)

    @contextmanager
    def changing(
        self, chat_id: str, *, erasing: bool = False, with_facts: bool = False
    ) -> Iterator[tuple[Db, ChatInfo]]:
        """Open a write transaction on a chat, and wake its upkeep afterwards.

        `with_facts` says that an erasure may take facts along, so that other stories are read before the lock too.
        """
        ahead = read_ahead(self.database, chat_id, with_facts=with_facts) if erasing else {}
        with self.database.erase() if erasing else self.database.write() as db:
            chat = chats.load(db, chat_id)
            with erasure(db, chat, ahead) if erasing else nullcontext():
                yield db, chat
        self.wake(chat_id)


def _record_query(database: Database, chat_id: str, model: str, usage: Usage) -> None:
    with suppress(StorageError):  # a store that cannot be written can still be searched
        record_usage(database, chat_id, model, usage)


def _meaning(models: Models, settings: Settings, failures: Iterable[StepFailure], patient: bool) -> Meaning:
    problem = next((failure.text for failure in failures if failure.job == "embedding"), None)
    try:
        embedder = models.embedder(settings)
    except Error as error:
        return Meaning(None, str(error))
    return Meaning(embedder, problem if embedder else None, patient)
