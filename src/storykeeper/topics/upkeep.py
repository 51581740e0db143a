"""`chat.upkeep`: the memory work that is due, what it costs, and what is wrong."""

from collections.abc import Callable
from dataclasses import dataclass

from storykeeper.models.embeddings import OnProgress, ignore_progress
from storykeeper.store import chats, progress
from storykeeper.store.progress import HelperUsage
from storykeeper.story.chats import UpkeepState
from storykeeper.topics.engine import Engine
from storykeeper.upkeep.health import Problem, problems
from storykeeper.upkeep.plan import Estimate, estimates
from storykeeper.upkeep.runner import Planned


def run(engine: Engine, chat_id: str, steps: Callable[[], list[Planned]], report: OnProgress | None) -> bool:
    """Run steps that the user asked for. If the process dies, the chat is left preparing, to be resumed."""
    with engine.database.write() as db:
        chats.change(db, chat_id, affects_story=False, upkeep="preparing")
    try:
        finished = engine.runner.run_all(chat_id, steps, report or ignore_progress)
    except KeyboardInterrupt:
        Upkeep(engine, chat_id).pause()
        raise
    engine.runner.finish_preparing(chat_id)
    return finished


@dataclass(frozen=True, slots=True)
class Upkeep:
    _engine: Engine
    _chat_id: str

    @property
    def helper(self) -> str | None:
        """The model that does this chat's memory work, or None if it is done without one."""
        helper = self._engine.runner.bench(self._chat_id).helper
        return helper.model.name if helper else None

    @property
    def state(self) -> UpkeepState:
        return self._engine.info(self._chat_id).upkeep

    def estimate(self) -> list[Estimate]:
        """What `prepare` would do, by job and model. It calls no model."""
        return estimates([step for _, step in self._engine.runner.plan(self._chat_id)])

    def usage(self) -> list[HelperUsage]:
        with self._engine.database.read() as db:
            return progress.usage(db, self._chat_id)

    def health(self) -> list[Problem]:
        return problems(self._engine.runner, self._chat_id)

    def pause(self) -> None:
        """Stop all of this chat's upkeep, in any process, after the step in flight."""
        self._set("paused")

    def cancel(self) -> None:
        """Stop a prepare, or end a pause. Finished work is kept, and new messages are looked after again."""
        self._set("idle")

    def _set(self, state: UpkeepState) -> None:
        with self._engine.changing(self._chat_id) as (db, chat):
            chats.change(db, chat.id, affects_story=False, upkeep=state)
