"""Running the plan, one committed step at a time, and keeping a record of what fails."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

from storykeeper.errors import Error, NotFound, StorageError
from storykeeper.history.loaded import LoadedStory
from storykeeper.jobs import Job, JobContext, Step, StepControl, record_usage
from storykeeper.models.choice import Models
from storykeeper.models.embeddings import OnProgress, Progress
from storykeeper.models.helper import Unusable
from storykeeper.models.resending import watching_resends
from storykeeper.prompt.room import shared_room
from storykeeper.store import chats, progress
from storykeeper.store.database import Busy, Database
from storykeeper.store.progress import StepFailure
from storykeeper.story.chats import UpkeepState
from storykeeper.upkeep.plan import JOBS, SECTION_SOURCES, plan

_FAILURES_IN_A_ROW = 3  # then the connection is broken, and the rest of that job waits
_UNUSABLE_IN_A_ROW = 10  # then the helper is not up to that job, and each try costs money
_FIRST_WAIT, _LONGEST_WAIT = 15, 3_600  # seconds
_TRIES_UNASKED = 5
_SLICE_SECONDS, _BREATH_SECONDS = 2, 0.06  # between slices, a waiting prepare can take the lock

_log = logging.getLogger("storykeeper")

Plan = Callable[[], list[Step]]


class _Enough(Exception):
    """No more may be paid for now. What the step has saved so far is kept."""


@dataclass(slots=True)
class Allowance:
    """What one change to a chat lets the background do."""

    requests: int = 4  # paid ones
    steps_run: Counter[Job] = field(default_factory=Counter)
    done: set[str] = field(default_factory=set)  # a step that runs and is still due waits for the next change

    def rules_out(self, step: Step) -> bool:
        most = JOBS[step.job].most_unasked
        return (step.paid and self.requests <= 0) or (most is not None and self.steps_run[step.job] >= most)


@dataclass(frozen=True)
class Runner:
    database: Database
    models: Callable[[], Models]
    gather: Callable[[str], LoadedStory]

    def context(self, chat_id: str) -> JobContext:
        with self.database.read() as db:
            chat = chats.load(db, chat_id)
        models = replace(self.models(), on_embedding=partial(record_usage, self.database, chat_id))
        return JobContext(
            self.database, models, chat, chat.settings, self.gather, shared_room, SECTION_SOURCES
        )

    def plan(self, chat_id: str, jobs: Collection[Job] = JOBS) -> list[Step]:
        """A chat's own steps. Its predecessors are only embedded, so that it can search them."""
        own = self.context(chat_id)
        with self.database.read() as db:
            earlier = chats.lineage(db, chat_id)[:-1] if "embedding" in jobs else []
        inherited = (
            step for chat in reversed(earlier) for step in plan(replace(own, chat=chat), ["embedding"])
        )
        return [*plan(own, jobs), *(replace(step, on_request=step.paid) for step in inherited)]

    def run_all(self, chat_id: str, steps: Plan, report: OnProgress, state: UpkeepState) -> list[Error]:
        """Try every step, and those that they give rise to, once, unless paused. Return what failed.

        If the process dies, the chat is left in `state`, which says that the work was cut short.
        """

        def carry_on() -> None:
            self.database.confirm(chat_id)
            if self._state(chat_id) != state:
                raise _Enough

        errors: list[Error] = []
        with self._lock(chat_id, wait=True), suppress(_Enough):
            # Narrower work neither ends a pause nor, if it is interrupted, begins one.
            is_prepare, before = state == "preparing", self._state(chat_id)
            after: UpkeepState = "idle" if is_prepare or before == "working" else before
            self.set_state(chat_id, state)
            try:
                errors.extend(self._run_all(chat_id, steps, StepControl(report, carry_on, awaited=True)))
            except KeyboardInterrupt:
                self._leave(chat_id, state, "paused" if is_prepare else after)
                raise
            self._forget_solved(chat_id)
            # A prepare that could not reach its model was no consent to pay for history later, unasked.
            reached = all(isinstance(error, Unusable) for error in errors)
            self._leave(chat_id, state, after, prepared=is_prepare and reached)
        return errors

    def _run_all(self, chat_id: str, steps: Plan, control: StepControl) -> Iterator[Error]:
        tried, given_up, done = set[str](), set[Job](), Counter[Job]()
        while todo := [step for step in steps() if step.key not in tried and step.job not in given_up]:
            job = todo[0].job  # one at a time, since each makes work for the next
            own = [step for step in todo if step.job == job]
            total, in_a_row = done[job] + len(own), list[Error]()
            for step in own:
                control.before_paying()
                tried.add(step.key)
                if error := self._attempt(chat_id, step, control):
                    yield error
                in_a_row = [*in_a_row, error] if error else []
                done[job] += 1
                control.progress(Progress(JOBS[job].stage, done[job], total))
                broken = sum(not isinstance(each, Unusable) for each in in_a_row) >= _FAILURES_IN_A_ROW
                if broken or len(in_a_row) >= _UNUSABLE_IN_A_ROW:
                    given_up.add(job)
                    break

    def run_some(self, chat_id: str, allowance: Allowance, report: OnProgress) -> float | None:
        """Work unasked for a moment. Return the seconds after which to come back, if there is more to do."""
        try:
            with self._lock(chat_id, wait=False):
                return self._run_some(chat_id, allowance, report)
        except Busy:
            return _SLICE_SECONDS
        except NotFound:  # the chat was deleted
            return None

    def _run_some(self, chat_id: str, allowance: Allowance, report: OnProgress) -> float | None:
        if (state := self._state(chat_id)) == "paused":
            return None
        asked = state == "preparing"  # a prepare that a restart cut short

        def pay() -> None:
            self.database.confirm(chat_id)
            if (allowance.requests <= 0 and not asked) or self._state(chat_id) != state:
                raise _Enough
            allowance.requests -= 1

        steps = [
            step
            for step in self.plan(chat_id)
            if step.key not in allowance.done
            if asked or not (step.on_request or allowance.rules_out(step))
        ]
        with self.database.read() as db:
            failures = progress.failures(db, chat_id)
        waits = {step.key: _wait(step, failures) for step in steps}
        ready = [step for step in steps if waits[step.key] == 0]
        deadline = time.monotonic() + _SLICE_SECONDS
        with suppress(_Enough):
            for step in (step for step in ready if step.job == ready[0].job):
                if (allowance.rules_out(step) and not asked) or self._attempt(
                    chat_id, _never_crashing(step), StepControl(report, pay)
                ):
                    break
                allowance.steps_run[step.job] += 1
                allowance.done.add(step.key)
                if time.monotonic() > deadline:
                    break
        if ready:
            return _BREATH_SECONDS
        self._forget_solved(chat_id)
        later = [wait for wait in waits.values() if wait is not None]
        if asked and not later:
            self._leave(chat_id, "preparing", "idle", prepared=True)
        return min(later, default=None)

    def set_state(self, chat_id: str, state: UpkeepState) -> None:
        with self.database.write() as db:
            chats.change(db, chat_id, affects_story=False, upkeep=state)

    def is_running(self, chat_id: str) -> bool:
        try:
            with self._lock(chat_id, wait=False):
                return False
        except Busy:
            return True

    def _leave(self, chat_id: str, state: UpkeepState, after: UpkeepState, *, prepared: bool = False) -> None:
        """End a state, unless the user has paused or cancelled it meanwhile."""
        with self.database.write() as db:
            if (chat := chats.load(db, chat_id)).upkeep == state:
                # Once prepared, imported history is looked after like the rest.
                waiting = 0 if prepared else chat.imported_through
                chats.change(db, chat_id, affects_story=False, upkeep=after, imported_through=waiting)

    def _attempt(self, chat_id: str, step: Step, control: StepControl) -> Error | None:
        """A failure is stored and logged, not raised: the rest of memory goes on without this step."""
        try:
            with watching_resends(control.before_paying):
                step.run(control)
        except NotFound:
            return None  # its source was deleted
        except StorageError:
            raise
        except Error as error:
            with self.database.write() as db:
                earlier = progress.failures(db, chats.load(db, chat_id).id).get(step.key)
                attempts = earlier.attempts + 1 if earlier else 1
                retry_at = time.time() + _backoff(attempts)
                failure = StepFailure(
                    step.key, step.job, str(error), attempts, retry_at, not isinstance(error, Unusable)
                )
                progress.put_failure(db, chat_id, failure)
            _log.warning("%s", error)  # only now, since a chat that was deleted meanwhile has no failures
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
        if solved := failed and failed - {step.key for step in self.plan(chat_id)}:
            with self.database.write() as db:
                progress.remove_failures(db, chat_id, solved)

    def _state(self, chat_id: str) -> UpkeepState:
        with self.database.read() as db:
            return cast(UpkeepState, chats.upkeep_state(db, chat_id))

    def _lock(self, chat_id: str, *, wait: bool) -> AbstractContextManager[object]:
        """One runner works on a chat at a time, across processes, so that no step is paid for twice."""
        return self.database.lock(chat_id, math.inf if wait else 0)


def _never_crashing(step: Step) -> Step:
    """The background has no caller to raise to, so health must hear of a crash. Its text may hold a key."""

    def run(control: StepControl) -> None:
        try:
            step.run(control)
        except (Error, _Enough):
            raise
        except Exception as crash:
            raise Error(
                f"{JOBS[step.job].stage} met a {type(crash).__name__}. Run prepare to see it."
            ) from crash

    return replace(step, run=run)


def _wait(step: Step, failures: Mapping[str, StepFailure]) -> float | None:
    """The seconds until a step may be tried unasked, or None if it has been tried enough."""
    own = failures.get(step.key)
    if own and not own.blocks_job and own.attempts >= _TRIES_UNASKED:
        return None
    # A broken connection holds its whole job back, so that it is not tried once for each step.
    holding = (
        each for each in failures.values() if each is own or (each.blocks_job and each.job == step.job)
    )
    waits = ((each.retry_at - time.time(), _backoff(each.attempts)) for each in holding)
    # A wait that is longer than it began shows that the clock was put back, and then it is over.
    return max([0, *(left for left, whole in waits if left <= whole + 1)])


def _backoff(attempts: int) -> float:
    return min(_FIRST_WAIT * 4.0 ** min(attempts - 1, 9), _LONGEST_WAIT)
