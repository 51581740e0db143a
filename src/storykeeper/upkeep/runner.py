"""Running the plan, one committed step at a time, and keeping a record of what fails."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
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
from storykeeper.store.progress import OpenRequest, StepFailure
from storykeeper.story.chats import UpkeepState
from storykeeper.upkeep.plan import JOBS, SECTION_SOURCES, plan

_FAILURES_IN_A_ROW = 3  # then the connection is broken, and the rest of that job waits
_UNUSABLE_IN_A_ROW = 10  # then the helper is not up to that job, and each try costs money
_FIRST_WAIT, _LONGEST_WAIT = 15, 3_600  # seconds

_log = logging.getLogger("storykeeper")

Plan = Callable[[], list[Step]]


class Enough(Exception):
    """No more may be paid for now. What the step has saved so far is kept."""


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
            if self.state(chat_id) != state:
                raise Enough

        errors: list[Error] = []
        with self.lock(chat_id, wait=True), suppress(Enough):
            # Narrower work neither ends a pause nor, if it is interrupted, begins one.
            is_prepare, before = state == "preparing", self.state(chat_id)
            after: UpkeepState = "idle" if is_prepare or before == "working" else before
            self.set_state(chat_id, state)
            try:
                errors.extend(self._run_all(chat_id, steps, StepControl(report, carry_on, awaited=True)))
            except KeyboardInterrupt:
                self.leave(chat_id, state, "paused" if is_prepare else after)
                raise
            self.forget_solved(chat_id)
            # A prepare that could not reach its model was no consent to pay for history later, unasked.
            reached = all(isinstance(error, Unusable) for error in errors)
            self.leave(chat_id, state, after, prepared=is_prepare and reached)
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
                if error := self.attempt(chat_id, step, control):
                    yield error
                in_a_row = [*in_a_row, error] if error else []
                done[job] += 1
                control.progress(Progress(JOBS[job].stage, done[job], total))
                broken = sum(not isinstance(each, Unusable) for each in in_a_row) >= _FAILURES_IN_A_ROW
                if broken or len(in_a_row) >= _UNUSABLE_IN_A_ROW:
                    given_up.add(job)
                    break

    def set_state(self, chat_id: str, state: UpkeepState) -> None:
        with self.database.write() as db:
            chats.change(db, chat_id, affects_story=False, upkeep=state)

    def is_running(self, chat_id: str) -> bool:
        try:
            with self.database.lock(chat_id, 0):
                return False
        except Busy:
            return True

    def leave(self, chat_id: str, state: UpkeepState, after: UpkeepState, *, prepared: bool = False) -> None:
        """End a state, unless the user has paused or cancelled it meanwhile."""
        with self.database.write() as db:
            if (chat := chats.load(db, chat_id)).upkeep == state:
                # Once prepared, imported history is looked after like the rest.
                waiting = 0 if prepared else chat.imported_through
                chats.change(db, chat_id, affects_story=False, upkeep=after, imported_through=waiting)

    def attempt(self, chat_id: str, step: Step, control: StepControl) -> Error | None:
        """A failure is stored and logged, not raised: the rest of memory goes on without this step."""
        try:
            self._run(chat_id, step, control)
        except NotFound:
            return None  # its source was deleted
        except StorageError:
            raise
        except Error as error:
            with self.database.write() as db:
                earlier = progress.failures(db, chats.load(db, chat_id).id).get(step.key)
                attempts = earlier.attempts + 1 if earlier else 1
                retry_at = time.time() + backoff(attempts)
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

    def _run(self, chat_id: str, step: Step, control: StepControl) -> None:
        """Run a step, with a note of any request that it is waiting for, which health in any process can read."""
        is_noted = False

        def before_paying() -> None:
            nonlocal is_noted
            control.before_paying()
            with self.database.write() as db:
                if chats.revision(db, chat_id) is None:  # deleted, though its messages may not be erased yet
                    raise Enough
                progress.note_request(db, chat_id, OpenRequest(step.job, step.model or "", time.time()))
            is_noted = True

        try:
            with watching_resends(before_paying):
                step.run(replace(control, before_paying=before_paying))
        finally:
            if is_noted:
                with suppress(StorageError):  # it counts only while the chat is locked
                    self._forget_request(chat_id)

    def _forget_request(self, chat_id: str) -> None:
        with self.database.write() as db:
            progress.note_request(db, chat_id, None)

    def open_request(self, chat_id: str) -> OpenRequest | None:
        """Return the request that a chat's upkeep last noted as unanswered. Its runner may have died since."""
        with self.database.read() as db:
            return progress.open_request(db, chat_id)

    def forget_solved(self, chat_id: str) -> None:
        """Remove the failures of steps that are no longer due."""
        with self.database.read() as db:
            failed = progress.failures(db, chat_id).keys()
        if solved := failed and failed - {step.key for step in self.plan(chat_id)}:
            with self.database.write() as db:
                progress.remove_failures(db, chat_id, solved)

    def state(self, chat_id: str) -> UpkeepState:
        """Read whether a chat's upkeep is idle, paused or at work."""
        with self.database.read() as db:
            return cast(UpkeepState, chats.upkeep_state(db, chat_id))

    @contextmanager
    def lock(self, chat_id: str, *, wait: bool) -> Iterator[None]:
        """One runner works on a chat at a time, across processes, so that no step is paid for twice."""
        with self.database.lock(chat_id, math.inf if wait else 0):
            if self.open_request(chat_id):  # its runner was killed
                self._forget_request(chat_id)
            yield


def backoff(attempts: int) -> float:
    """Return the seconds to wait after a step has failed so many times."""
    return min(_FIRST_WAIT * 4.0 ** min(attempts - 1, 9), _LONGEST_WAIT)
