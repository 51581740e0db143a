"""Running the plan, one committed step at a time, and keeping a record of what fails."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from storykeeper.errors import Error, NotFound, StorageError
from storykeeper.models.choice import Models
from storykeeper.models.embeddings import OnProgress, Progress
from storykeeper.models.helper import Unusable
from storykeeper.recall.snapshots import Snapshots
from storykeeper.store import chats, progress
from storykeeper.store.database import Database
from storykeeper.store.progress import Failure
from storykeeper.upkeep.plan import JOBS, plan
from storykeeper.upkeep.steps import Job, Step, Workbench

PAID_STEPS_A_TURN = 4
_FAILURES_IN_A_ROW = 3  # then the connection is broken, and the rest of that job waits
_FIRST_WAIT, _LONGEST_WAIT = 15, 3_600  # seconds
_TRIES_UNASKED = 5
_SLICE_SECONDS = 2

_STAGES: dict[Job, str] = {
    "corrections": "Reading corrections",
    "embedding": "Embedding",
    "summaries": "Summarising",
}
_log = logging.getLogger("storykeeper")

Planned = tuple[str, Step]  # with its chat's id


@dataclass(frozen=True)
class Runner:
    database: Database
    snapshots: Snapshots
    models: Callable[[], Models]
    locks: Path

    def bench(self, chat_id: str) -> Workbench:
        with self.database.read() as db:
            chat = chats.load(db, chat_id)
        return Workbench(self.database, self.snapshots, self.models(), chat, chat.settings)

    def plan(self, chat_id: str, jobs: Collection[Job] = JOBS) -> list[Planned]:
        """A chat's own steps. Its predecessors are only embedded, so that it can search them."""
        own = self.bench(chat_id)
        with self.database.read() as db:
            earlier = chats.lineage(db, chat_id)[:-1] if "embedding" in jobs else []
        benches = (
            Workbench(self.database, self.snapshots, own.models, chat, own.settings)
            for chat in reversed(earlier)
        )
        steps = [(chat_id, step) for step in plan(own, jobs)]
        return steps + [(bench.chat.id, step) for bench in benches for step in plan(bench, ["embedding"])]

    def run_all(self, chat_id: str, steps: Callable[[], list[Planned]], report: OnProgress) -> bool:
        """Try every step, and those that they give rise to, once. Says whether it got to the end."""
        tried, in_a_row = set[tuple[str, str]](), Counter[Job]()
        with self._turn(chat_id, wait=True):
            while todo := [
                (c, s) for c, s in steps() if (c, s.key) not in tried and in_a_row[s.job] < _FAILURES_IN_A_ROW
            ]:
                totals, done = Counter(step.job for _, step in todo), Counter[Job]()
                for owner, step in todo:
                    if self._state(chat_id) != "preparing":
                        return False
                    if in_a_row[step.job] < _FAILURES_IN_A_ROW:
                        tried.add((owner, step.key))
                        error = self._attempt(chat_id, step, report)
                        in_a_row[step.job] = (
                            0 if error is None else in_a_row[step.job] + (not isinstance(error, Unusable))
                        )
                        done[step.job] += 1
                        report(Progress(_STAGES[step.job], done[step.job], totals[step.job]))
            self._forget_solved(chat_id)
        return True

    def run_some(self, chat_id: str, allowance: int, report: OnProgress) -> tuple[int, float | None]:
        """Work unasked for a moment. Gives the paid steps still allowed, and how soon to come back."""
        try:
            with self._turn(chat_id, wait=False):
                return self._run_some(chat_id, allowance, report)
        except Timeout:
            return allowance, _SLICE_SECONDS
        except NotFound:  # the chat was deleted
            return 0, None

    def _run_some(self, chat_id: str, allowance: int, report: OnProgress) -> tuple[int, float | None]:
        state, deadline = self._state(chat_id), time.monotonic() + _SLICE_SECONDS
        if state == "paused":
            return allowance, None
        asked = state == "preparing"  # a prepare that a restart cut short
        steps = [
            step
            for owner, step in self.plan(chat_id)
            if asked or not (step.on_request or (step.paid and owner != chat_id))
        ]
        with self.database.read() as db:
            failures = progress.failures(db, chat_id)
        # A failure holds its whole job back, so that a broken connection is not tried once for each step.
        resting = {
            f.job: f.retry_at for f in sorted(failures.values(), key=lambda f: f.retry_at) if f.blocks_job
        }
        waits: list[float] = []
        worked = False
        for step in steps:
            failure = failures.get(step.key)
            if (step.paid and allowance <= 0 and not asked) or (
                failure and not failure.blocks_job and failure.attempts >= _TRIES_UNASKED
            ):
                continue
            if (wait := max(resting.get(step.job, 0), failure.retry_at if failure else 0) - time.time()) > 0:
                waits.append(wait)
                continue
            allowance, worked = allowance - step.paid, True
            if (
                self._attempt(chat_id, step, report)
                or time.monotonic() > deadline
                or self._state(chat_id) != state
            ):
                break
        if worked:
            return allowance, 0
        if failures:
            self._forget_solved(chat_id)
        if asked and not steps:
            self.finish_preparing(chat_id)
        return allowance, min(waits, default=None)

    def finish_preparing(self, chat_id: str) -> None:
        with self.database.write() as db:
            if chats.load(db, chat_id).upkeep == "preparing":
                chats.change(db, chat_id, affects_story=False, upkeep="idle")

    def is_running(self, chat_id: str) -> bool:
        try:
            with self._turn(chat_id, wait=False):
                return False
        except Timeout:
            return True

    def _attempt(self, chat_id: str, step: Step, report: OnProgress) -> Error | None:
        """A failure is stored and logged, not raised: the rest of memory goes on without this step."""
        try:
            step.run(report)
        except NotFound if step.key != "setup" else ():
            return None  # its source was deleted
        except StorageError:
            raise
        except Error as error:
            _log.warning("%s", error)
            with self.database.write() as db:
                earlier = progress.failures(db, chats.load(db, chat_id).id).get(step.key)
                attempts = earlier.attempts + 1 if earlier else 1
                retry_at = time.time() + min(_FIRST_WAIT * 4 ** min(attempts - 1, 9), _LONGEST_WAIT)
                progress.put_failure(
                    db,
                    chat_id,
                    Failure(
                        step.key, step.job, str(error), attempts, retry_at, not isinstance(error, Unusable)
                    ),
                )
            return error
        with self.database.read() as db:
            failed_before = step.key in progress.failures(db, chat_id)
        if failed_before:
            with self.database.write() as db:
                progress.remove_failures(db, chat_id, [step.key])
        return None

    def _forget_solved(self, chat_id: str) -> None:
        with self.database.read() as db:
            failed = progress.failures(db, chat_id).keys()
        if solved := failed and failed - {step.key for _, step in self.plan(chat_id)}:
            with self.database.write() as db:
                progress.remove_failures(db, chat_id, solved)

    def _state(self, chat_id: str) -> str:
        with self.database.read() as db:
            return chats.upkeep_state(db, chat_id)

    @contextmanager
    def _turn(self, chat_id: str, *, wait: bool) -> Iterator[None]:
        """One runner works on a chat at a time, across processes, so that no step is paid for twice."""
        with FileLock(self.locks / f"{chat_id}.lock", timeout=-1 if wait else 0):
            yield
