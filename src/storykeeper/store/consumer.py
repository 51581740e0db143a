"""Taking jobs from the queue, through restarts of the database, until told to stop."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from anyio import CapacityLimiter, to_thread
from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.exceptions import JobAborted
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from psycopg import AsyncConnection

from storykeeper.errors import StorageError
from storykeeper.store.queue import TASK, Carried, Queue

# It is given a function that lets another job begin while it waits.
# It returns the seconds after which to go on, and with what, if there is more to do.
Work = Callable[[str, Carried | None, Callable[[], None]], tuple[float, Carried] | None]

RESCUE_SECONDS = 4.0
_POLL_SECONDS, _PLACE_POLL_SECONDS = 1, 0.02
_log = logging.getLogger("storykeeper")


class _Fetcher(JobManager):
    """Takes a job only while fewer than `at_once` are active, so that other workers get the rest."""

    def __init__(self, app: App, at_once: int, stopping: threading.Event) -> None:
        super().__init__(app.connector)
        self._at_once, self._stopping = at_once, stopping
        self.active: set[int | None] = set()
        """The ids of the jobs in hand that have not stood aside."""

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        while len(self.active) >= self._at_once and not self._stopping.is_set():
            await asyncio.sleep(_PLACE_POLL_SECONDS)
        if job := None if self._stopping.is_set() else await super().fetch_job(queues, worker_id):
            self.active.add(job.id)
        return job


class Consumer:
    def __init__(self, queue: Queue, work: Work, at_once: int, most_aside: int) -> None:
        """Run `at_once` jobs, besides up to `most_aside` that are only waiting."""
        self._queue, self._work, self._at_once, self._most = queue, work, at_once, at_once + most_aside
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=target, name="storykeeper-queue", daemon=True)
            for target in (self._take_jobs, self._rescue_jobs)
        ]
        for thread in self._threads:
            thread.start()

    def close(self, patience: float = 3) -> None:
        """Wait this long for the jobs in hand. Another worker rescues any that are left."""
        self._stopping.set()
        self._threads[0].join(patience)

    def _take_jobs(self) -> None:
        while not self._stopping.is_set():
            try:
                with asyncio.Runner(
                    loop_factory=asyncio.SelectorEventLoop
                ) as loop:  # as psycopg needs on Windows
                    loop.run(self._until_stopped_or_cut_off())
            except Exception as error:  # with no thread left, upkeep would stop without a word
                _log.warning("The queue failed with a %s.", type(error).__name__)
            if not self._stopping.wait(_POLL_SECONDS):
                _log.warning("Connecting to the queue again.")

    async def _until_stopped_or_cut_off(self) -> None:
        async def within_our_schema(connection: AsyncConnection[object]) -> None:
            await connection.set_autocommit(True)
            await connection.execute(f'SET search_path = "{self._queue.schema}"')

        app = App(
            connector=PsycopgConnector(
                conninfo=self._queue.server.conninfo,
                configure=within_our_schema,
                min_size=1,
                max_size=2,
            )
        )
        threads = CapacityLimiter(self._most)
        app.job_manager = fetcher = _Fetcher(app, self._at_once, self._stopping)

        @app.task(name=TASK, pass_context=True)
        async def upkeep(context: JobContext, chat: str, carried: Carried | None, tries: int) -> None:
            stand_aside = partial(fetcher.active.discard, context.job.id)
            try:
                await to_thread.run_sync(
                    self._run, context.job.id or 0, chat, carried, stand_aside, limiter=threads
                )
            finally:
                stand_aside()

        async with app.open_async():
            worker = asyncio.create_task(
                app.run_worker_async(
                    concurrency=self._most,
                    delete_jobs="successful",
                    fetch_job_polling_interval=_POLL_SECONDS,
                    install_signal_handlers=False,
                )
            )
            while not (self._stopping.is_set() or worker.done()):
                await asyncio.wait([worker], timeout=0.1)
            worker.cancel()  # which Procrastinate takes as a request to finish the jobs in hand
            with suppress(asyncio.CancelledError):
                await worker

    def _run(self, job_id: int, chat: str, carried: Carried | None, stand_aside: Callable[[], None]) -> None:
        try:
            with self._queue.running(job_id, math.inf):
                if more := self._work(chat, carried, stand_aside):
                    self._queue.put_back(chat, *more)
        except Exception as error:
            cause = (
                error if isinstance(error, StorageError) else type(error).__name__
            )  # its text may hold a key
            _log.warning("Upkeep failed for chat %s: %s", chat, cause)
            raise JobAborted from None

    def _rescue_jobs(self) -> None:
        """It goes on while jobs are being finished, since it also keeps their locks."""
        suspects = set[int]()
        while self._threads[0].is_alive():
            try:
                suspects = self._queue.rescue(suspects)
            except StorageError:
                suspects = set()
            self._threads[0].join(RESCUE_SECONDS)
