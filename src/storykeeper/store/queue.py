"""The Procrastinate queue of chats that need upkeep. A chat has at most one job waiting and one running."""

import logging
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from procrastinate import App, SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.schema import SchemaManager
from sqlalchemy import text

from storykeeper.store.advisory import lock_key
from storykeeper.store.database import Busy, Db
from storykeeper.store.faults import explained
from storykeeper.store.postgres import Postgres

TASK = "upkeep"
Carried = dict[str, Any]  # from one job to the next, when a change takes several
_MOST_TRIES = 3  # each may pay for a request

_WAITING = "FROM procrastinate_jobs WHERE status = 'todo' AND queueing_lock = :chat"
_IS_WAITING = text(f"SELECT 1 {_WAITING}")
_DROP_CARRIED = text(f"DELETE {_WAITING} AND (args->>'carried' IS NOT NULL OR scheduled_at IS NOT NULL)")
_BEGUN = text("SELECT id FROM procrastinate_jobs WHERE status <> 'todo'")
_REMOVE = text("DELETE FROM procrastinate_jobs WHERE id = :id RETURNING args")
_STATE = text("""
    SELECT count(*) FILTER (WHERE status = 'todo' AND coalesce(scheduled_at, now()) <= now()),
           count(*) FILTER (WHERE status <> 'todo'),
           (SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - interval '30 seconds')
    FROM procrastinate_jobs
""")
_log = logging.getLogger("storykeeper")


@dataclass(frozen=True, slots=True)
class QueueState:
    waiting: int
    running: int
    workers: int


class Queue:
    def __init__(self, server: Postgres) -> None:
        self.server, self.schema = server, f"{server.schema}_queue"
        self._app = App(connector=SyncPsycopgConnector())  # never opened: it is lent our connections
        with self._writing() as db:
            if db.exec_driver_sql("SELECT current_schema()").scalar() is None:
                db.exec_driver_sql(f'CREATE SCHEMA "{self.schema}"')
                db.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))

    def put(self, chat: str) -> None:
        """A change is looked at now, whatever an earlier one was waiting for."""
        with self._writing() as db:
            db.execute(_DROP_CARRIED, {"chat": chat})
            self._defer(db, chat, 0)

    def put_back(self, chat: str, wait: float, carried: Carried) -> None:
        with self._writing() as db:
            self._defer(db, chat, wait, carried)

    def running(self, job_id: int, wait: float) -> AbstractContextManager[None]:
        """Held by whoever runs a job. Unlike a heartbeat, it also shows up a job that a live worker has lost."""
        return self.server.locks.holding(lock_key(self.schema, str(job_id)), wait)

    def rescue(self, suspects: Collection[int]) -> set[int]:
        """Queue again those of these jobs that nobody is running. Return the ones to suspect next time.

        It takes two looks, since a job that has just been fetched, or has outlived a restart, is briefly unlocked.
        """
        self.server.locks.renew()
        with self._writing() as db:
            idle = set()
            for job_id in db.scalars(_BEGUN).all():
                with suppress(Busy), self.running(job_id, 0):
                    idle.add(job_id)
            for job_id in idle.intersection(suspects):
                for job in db.scalars(_REMOVE, {"id": job_id}).all():
                    if job["tries"] < _MOST_TRIES:
                        self._defer(db, job["chat"], 0, job["carried"], job["tries"] + 1)
                    else:
                        _log.error(
                            "Upkeep of chat %s keeps failing, and waits for its next change.", job["chat"]
                        )
        return idle

    def state(self) -> QueueState:
        with self.server.transaction(self.schema, writing=False) as db:
            return QueueState(*db.execute(_STATE).one())

    def _defer(self, db: Db, chat: str, wait: float, carried: Carried | None = None, tries: int = 1) -> None:
        if not db.scalar(_IS_WAITING, {"chat": chat}):
            self._app.configure_task(
                TASK,
                lock=chat,
                queueing_lock=chat,
                schedule_at=datetime.now(UTC) + timedelta(seconds=wait) if wait else None,
                connection=db.connection.driver_connection,
            ).defer(chat=chat, carried=carried, tries=tries)

    @contextmanager
    def _writing(self) -> Iterator[Db]:
        try:
            with self.server.transaction(self.schema, writing=True) as db:
                yield db
        except ConnectorException as error:
            raise explained(error.__cause__, f"the {self.server.name}") from None
