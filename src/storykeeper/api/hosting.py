"""One process serving many people: whose keeper a token opens, and who does everyone's upkeep."""

import logging
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from storykeeper.api.accounts import TOKEN_PREFIX, digest
from storykeeper.api.keeper import Keeper
from storykeeper.api.parked_drafts import ParkedDrafts
from storykeeper.api.sessions import Sessions
from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, StorageError
from storykeeper.models.embeddings import ignore_progress
from storykeeper.store import accounts
from storykeeper.upkeep.runner import Allowance
from storykeeper.upkeep.worker import Worker

if TYPE_CHECKING:
    from storykeeper.store.consumer import Consumer
    from storykeeper.store.queue import Carried, Queue

ACCOUNTS_KEPT = 64  # open, with their caches
_JOB_SECONDS = 5  # then a chat goes to the back of the queue
_SHORTEST_WAIT = 1  # seconds; any shorter is not worth scheduling
_log = logging.getLogger("storykeeper")


def is_account_token(text: str) -> bool:
    """Whether it has the form of one. It may still be unknown or revoked."""
    return text.startswith(TOKEN_PREFIX)


def parked_drafts_of(keeper: Keeper) -> ParkedDrafts:
    """Return the drafts that this keeper's browsers have handed over. Only the web app has any."""
    return ParkedDrafts(keeper._engine.database, not keeper.account_id)


class Host:
    def __init__(self, keeper: Keeper) -> None:
        """`keeper` is the operator's, or a single user's."""
        if keeper.account_id:
            raise InvalidInput("A server serves every account. Unset STORYKEEPER_ACCOUNT.")
        self.keeper, self._home = keeper, keeper._engine.home
        self.sessions = Sessions(self._home.main)
        self._open: OrderedDict[str, Keeper] = OrderedDict()  # least recently used first
        self._lock = threading.Lock()
        self._worker: Worker | None = None
        self._consumer: Consumer | None = None
        self._is_shared = self._closing = False
        self.is_shared()

    def is_shared(self) -> bool:
        """Whether there are accounts. Removing the last does not throw a running server open."""
        if not self._is_shared:
            with suppress(StorageError), self._home.main.read() as db:
                self._is_shared |= accounts.any_exist(db)
        return self._is_shared

    def keeper_for(self, token: str) -> Keeper | None:
        """Looked up each time, so that revoking a token counts at once on every machine."""
        with self._home.main.read() as db:
            account_id = accounts.holder(db, digest(token))
        return self._keeper_of(account_id) if account_id else None

    def keeper_for_session(self, secret: str, operators_token: str) -> Keeper | None:
        """Looked up each time, so that signing out counts at once on every machine."""
        if (account_id := self.sessions.account_of(secret, operators_token)) is None:
            return None
        return self._keeper_of(account_id) if account_id else self.keeper

    @cached_property
    def queue(self) -> "Queue | None":
        """A data folder has none."""
        if not self._home.environment.database_url:
            return None
        from storykeeper.store.postgres import Postgres
        from storykeeper.store.queue import Queue

        assert isinstance(self._home.storage, Postgres)
        return Queue(self._home.storage)

    def start_upkeep(self, at_once: int) -> None:
        """Have changes looked after. With a queue, this process also works on up to `at_once` of its chats."""
        self._worker = Worker(self._enqueue if self.queue else self._work)
        self._watch(self.keeper._engine)
        if self.queue and at_once:
            from storykeeper.store.consumer import Consumer

            self._consumer = Consumer(self.queue, self._job, at_once)

    def close(self, patience: float = 3) -> None:
        """Wait up to `patience` seconds for the queue's jobs in hand. The operator's keeper stays open."""
        self._closing = True
        left = self._worker.close() if self._worker else []
        with suppress(StorageError):  # they are then looked at when they are next opened
            for chat in left:
                if self.queue:
                    self.queue.put(chat)
        if self._consumer:
            self._consumer.close(patience)
        with self._lock:
            while self._open:
                self._open.popitem()[1]._engine.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _keeper_of(self, account_id: str) -> Keeper:
        # Opening may take a migration, which must not hold other accounts up.
        keeper = self._open.get(account_id) or Keeper(self._watch(Engine(self._home, account_id, guest=True)))
        with self._lock:
            keeper = self._open.setdefault(account_id, keeper)
            self._open.move_to_end(account_id)
            idle = self._open.popitem(last=False)[1] if len(self._open) > ACCOUNTS_KEPT else None
        if idle:  # not closed, since a page or a reply may still be using it
            idle._engine.rest()
        return keeper

    def _watch(self, engine: Engine) -> Engine:
        account_id = engine.account_id
        if worker := self._worker:
            engine.on_change = lambda chat_id: worker.wake(f"{account_id}/{chat_id}")
        return engine

    def _work(self, chat: str, allowance: Allowance) -> float | None:
        account_id, _, chat_id = chat.partition("/")
        if account_id:
            with self._home.main.read() as db:
                if not accounts.exists(db, account_id):
                    return None
        keeper = self._keeper_of(account_id) if account_id else self.keeper
        return keeper._engine.work(chat_id, allowance, ignore_progress)

    def _enqueue(self, chat: str, _: Allowance) -> float | None:
        """In the background, so that no reply waits for the queue or fails with it."""
        assert self.queue
        try:
            self.queue.put(chat)
        except StorageError as error:
            _log.warning("Upkeep of chat %s is not queued yet. %s", chat, error)
            return _JOB_SECONDS
        return None

    def _job(self, chat: str, carried: "Carried | None") -> "tuple[float, Carried] | None":
        allowance = replace(Allowance(**carried), done=set(carried["done"])) if carried else Allowance()
        deadline = time.monotonic() + _JOB_SECONDS
        while (wait := self._work(chat, allowance)) is not None:
            if wait >= _SHORTEST_WAIT or self._closing or time.monotonic() > deadline:
                return wait * (wait >= _SHORTEST_WAIT), asdict(allowance) | {"done": sorted(allowance.done)}
            time.sleep(wait)
        return None
