"""One process serving many people: whose keeper a token opens, and who does everyone's upkeep."""

import threading
from collections import OrderedDict
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from storykeeper.api.keeper import Keeper
from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, StorageError
from storykeeper.models.embeddings import ignore_progress
from storykeeper.store import accounts
from storykeeper.store.access.parked_drafts import MAX_DRAFTS, ParkedDrafts
from storykeeper.store.access.sessions import SESSION_SECONDS, Sessions
from storykeeper.store.access.tokens import digest, is_account_token
from storykeeper.upkeep.background import Allowance
from storykeeper.upkeep.shared import SharedUpkeep

if TYPE_CHECKING:
    from storykeeper.store.queue import Queue

__all__ = ["MAX_DRAFTS", "SESSION_SECONDS", "Host", "digest", "is_account_token", "parked_drafts_of"]

ACCOUNTS_KEPT = 64  # open, with their caches


def parked_drafts_of(keeper: Keeper) -> ParkedDrafts:
    """Return the drafts that this keeper's browsers have handed over. Only the web app has any."""
    return ParkedDrafts(keeper._engine.database, not keeper.account_id)


class Host:
    """A server's accounts, their sessions and their upkeep."""

    def __init__(self, keeper: Keeper) -> None:
        """`keeper` is the operator's, or a single user's."""
        if keeper.account_id:
            raise InvalidInput("A server serves every account. Unset STORYKEEPER_ACCOUNT.")
        self.keeper, self._home = keeper, keeper._engine.home
        self.sessions = Sessions(self._home.main)
        self._open: OrderedDict[str, Keeper] = OrderedDict()  # least recently used first
        self._lock = threading.Lock()
        self._upkeep: SharedUpkeep | None = None
        self._is_shared = False
        self.is_shared()

    def is_shared(self) -> bool:
        """Whether there are accounts. Removing the last does not throw a running server open."""
        if not self._is_shared:
            with suppress(StorageError), self._home.main.read() as db:
                self._is_shared |= accounts.any_exist(db)
        return self._is_shared

    def keeper_for(self, token: str) -> Keeper | None:
        """Return the keeper that a token opens. It is looked up each time, so that revoking counts at once."""
        with self._home.main.read() as db:
            account_id = accounts.holder(db, digest(token))
        return self._keeper_of(account_id) if account_id else None

    def keeper_for_session(self, secret: str, operators_token: str) -> Keeper | None:
        """Return the keeper that a session opens. It is looked up each time, so that signing out counts at once."""
        account_id = self.sessions.account_of(secret, operators_token)
        return None if account_id is None else self._keeper_of(account_id)

    @cached_property
    def queue(self) -> "Queue | None":
        """PostgreSQL's queue of upkeep. A data folder has none."""
        if not self._home.environment.database_url:
            return None
        from storykeeper.store.postgres import Postgres
        from storykeeper.store.queue import Queue

        assert isinstance(self._home.storage, Postgres)
        return Queue(self._home.storage)

    def start_upkeep(self, at_once: int) -> None:
        """Have changes looked after. With a queue, this process also works on up to `at_once` of its chats."""
        self._upkeep = SharedUpkeep(self._work, self.queue, self._home.slices)
        self._watch(self.keeper._engine)
        self._upkeep.take_jobs(at_once)

    def close(self, patience: float = 3) -> None:
        """Wait up to `patience` seconds for the queue's jobs in hand. The operator's keeper stays open."""
        if self._upkeep:
            self._upkeep.close(patience)
        with self._lock:
            while self._open:
                self._open.popitem()[1]._engine.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _keeper_of(self, account_id: str) -> Keeper:
        if not account_id:
            return self.keeper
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
        if self._upkeep:
            engine.on_change = partial(self._upkeep.wake, engine.account_id)
        return engine

    def _work(self, chat: str, allowance: Allowance) -> float | None:
        account_id, _, chat_id = chat.partition("/")
        if account_id:
            with self._home.main.read() as db:
                if not accounts.exists(db, account_id):
                    return None
        return self._keeper_of(account_id)._engine.work(chat_id, allowance, ignore_progress)
