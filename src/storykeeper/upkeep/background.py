"""Upkeep that nobody asked for: a moment at a time, within what each change allows."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from storykeeper.errors import Error, NotFound
from storykeeper.jobs import Job, Step, StepControl
from storykeeper.models.embeddings import OnProgress
from storykeeper.store import chats, progress
from storykeeper.store.database import Busy
from storykeeper.store.progress import StepFailure
from storykeeper.story.chats import UpkeepState
from storykeeper.upkeep.plan import JOBS
from storykeeper.upkeep.runner import Enough, Runner, backoff
from storykeeper.upkeep.slices import Slice, Slices

_TRIES_UNASKED = 5
_SLICE_SECONDS, _BREATH_SECONDS = 2, 0.06  # between slices, a waiting prepare can take the lock
# How long other chats wait for a slice that uses a model. An unpaid one is busy on this machine's cores.
_PAID_PATIENCE, _UNPAID_PATIENCE = 0.25, 5


@dataclass(slots=True)
class Allowance:
    """What one change to a chat lets the background do."""

    requests: int = 4  # paid ones
    steps_run: Counter[Job] = field(default_factory=Counter)
    done: set[str] = field(default_factory=set)  # a step that runs and is still due waits for the next change
    is_in_use: bool = False  # by a slice that was left waiting for its model

    def rules_out(self, step: Step) -> bool:
        most = JOBS[step.job].most_unasked
        return (step.paid and self.requests <= 0) or (most is not None and self.steps_run[step.job] >= most)


@dataclass(frozen=True)
class Background:
    """One store's unasked upkeep."""

    runner: Runner
    slices: Slices

    def run_some(self, chat_id: str, allowance: Allowance, report: OnProgress) -> float | None:
        """Work for a moment. Return the seconds after which to come back, if there is more to do."""
        store = self.runner.database
        own = self.slices.run(store, chat_id, partial(self._run_slice, chat_id, allowance, report))
        allowance.is_in_use = not own.outcome.done()
        if not allowance.is_in_use:
            return self.slices.collect(store, chat_id)
        waited = time.monotonic() - own.admitted_at
        with suppress(NotFound):  # the chat was deleted
            if self._embed_beside_a_request(chat_id, allowance, report):
                return _BREATH_SECONDS
        return min(max(waited / 4, _BREATH_SECONDS), _SLICE_SECONDS)

    def _run_slice(self, chat_id: str, allowance: Allowance, report: OnProgress, own: Slice) -> float | None:
        with suppress(NotFound):  # the chat was deleted
            try:
                with self.runner.lock(chat_id, wait=False):
                    return self._run_locked(chat_id, allowance, report, own)
            except Busy:
                embedded = self._embed_beside_a_request(chat_id, allowance, report)
                return _BREATH_SECONDS if embedded else _SLICE_SECONDS
        return None

    def _run_locked(self, chat_id: str, allowance: Allowance, report: OnProgress, own: Slice) -> float | None:
        if (state := self.runner.state(chat_id)) == "paused":
            return None
        waits = self._waits(chat_id, allowance, state, JOBS)
        if ready := [step for step, wait in waits if wait == 0]:
            steps = [step for step in ready if step.job == ready[0].job]
            if self._is_admitted(chat_id, steps, own):
                self._run_steps(chat_id, steps, allowance, state, report)
            elif free := _free_embedding(ready):
                self._run_steps(chat_id, free, allowance, state, report)
            else:
                return _SLICE_SECONDS
            return _BREATH_SECONDS
        self.runner.forget_solved(chat_id)
        later = [wait for _, wait in waits if wait is not None]
        if state == "preparing" and not later:
            self.runner.leave(chat_id, "preparing", "idle", prepared=True)
        return min(later, default=None)

    def _is_admitted(self, chat_id: str, steps: Sequence[Step], own: Slice) -> bool:
        """Whether steps may run now, which they may not while too many chats are waiting for their model."""
        step = max(steps, key=lambda each: (each.paid, bool(each.model)))
        if not (step.paid or step.model):
            return True
        with self.runner.database.read() as db:
            chosen = chats.load(db, chat_id).settings
        model = step.model, chosen.helper, chosen.connection  # two connections may name one model
        return self.slices.admit(own, model, _PAID_PATIENCE if step.paid else _UNPAID_PATIENCE)

    def _embed_beside_a_request(self, chat_id: str, allowance: Allowance, report: OnProgress) -> bool:
        """If a chat's runner is waiting for its helper, do some embedding for it. Return whether there was any.

        That costs nothing and is the same whoever does it, so it needs no lock.
        """
        request = self.runner.open_request(chat_id)
        if not request or request.job == "embedding" or time.time() < request.sent_at + _SLICE_SECONDS:
            return False
        if (state := self.runner.state(chat_id)) == "paused":
            return False
        waits = self._waits(chat_id, allowance, state, ["embedding"])
        if free := _free_embedding([step for step, wait in waits if wait == 0]):
            self._run_steps(chat_id, free, allowance, state, report)
        return bool(free)

    def _waits(
        self, chat_id: str, allowance: Allowance, state: UpkeepState, jobs: Collection[Job]
    ) -> list[tuple[Step, float | None]]:
        """Return the steps that are due and allowed, each with the seconds until it may be tried, if it may."""
        asked = state == "preparing"  # a prepare that a restart cut short
        steps = [
            step
            for step in self.runner.plan(chat_id, jobs)
            if step.key not in allowance.done
            if asked or not (step.on_request or allowance.rules_out(step))
        ]
        with self.runner.database.read() as db:
            failures = progress.failures(db, chat_id)
        return [(step, _wait(step, failures)) for step in steps]

    def _run_steps(
        self,
        chat_id: str,
        steps: Sequence[Step],
        allowance: Allowance,
        state: UpkeepState,
        report: OnProgress,
    ) -> None:
        asked, deadline = state == "preparing", time.monotonic() + _SLICE_SECONDS

        def pay() -> None:
            self.runner.database.confirm(chat_id)
            if (allowance.requests <= 0 and not asked) or self.runner.state(chat_id) != state:
                raise Enough
            allowance.requests -= 1

        with suppress(Enough):
            for step in steps:
                if allowance.rules_out(step) and not asked:
                    break
                if self.runner.attempt(chat_id, _never_crashing(step), StepControl(report, pay)):
                    break
                allowance.steps_run[step.job] += 1
                allowance.done.add(step.key)
                if time.monotonic() > deadline:
                    break


def _free_embedding(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.job == "embedding" and not step.paid]


def _never_crashing(step: Step) -> Step:
    """The background has no caller to raise to, so health must hear of a crash. Its text may hold a key."""

    def run(control: StepControl) -> None:
        try:
            step.run(control)
        except (Error, Enough):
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
    waits = ((each.retry_at - time.time(), backoff(each.attempts)) for each in holding)
    # A wait that is longer than it began shows that the clock was put back, and then it is over.
    return max([0, *(left for left, whole in waits if left <= whole + 1)])
