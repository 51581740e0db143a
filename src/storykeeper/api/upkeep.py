"""`chat.upkeep`: the memory work that is due, what it costs, and what is wrong."""

from collections.abc import Callable
from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.errors import Error
from storykeeper.jobs import JobContext, Problem, Step
from storykeeper.models.embeddings import OnProgress, ignore_progress
from storykeeper.store import decisions, progress
from storykeeper.store.progress import HelperUsage
from storykeeper.story.chats import UpkeepState
from storykeeper.story.decisions import Decision
from storykeeper.summaries.health import sound_scenes
from storykeeper.upkeep import health
from storykeeper.upkeep.plan import Estimate, forecast
from storykeeper.upkeep.runner import Plan


def prepare(engine: Engine, chat_id: str, report: OnProgress | None) -> None:
    """Run all that is due. A restart resumes it."""
    engine.runner.run_all(
        chat_id, lambda: engine.runner.plan(chat_id), report or ignore_progress, "preparing"
    )


def work_on(engine: Engine, chat_id: str, steps: Plan, report: OnProgress | None) -> list[Error]:
    """Run steps that the user asked for. A restart does not resume them unasked, as it does a prepare."""
    errors = engine.runner.run_all(chat_id, steps, report or ignore_progress, "working")
    engine.wake(chat_id)
    return errors


def run(
    engine: Engine, chat_id: str, steps: Callable[[JobContext], list[Step]], report: OnProgress | None
) -> None:
    """Run steps that the user asked for, and raise the first failure."""
    if errors := work_on(engine, chat_id, lambda: steps(engine.runner.context(chat_id)), report):
        raise errors[0]


@dataclass(frozen=True, slots=True)
class Fixed:
    """What `fix` achieved."""

    scenes: int
    """How many scenes' recaps it repaired."""
    left: list[Problem]
    """The problems that remain. Those with `scenes` or `summaries` say what to review."""


@dataclass(frozen=True, slots=True)
class Upkeep:
    """A chat's memory work."""

    _engine: Engine
    _chat_id: str

    @property
    def helper(self) -> str | None:
        """The model that does this chat's memory work, or None if it is done without one."""
        helper = self._engine.runner.context(self._chat_id).helper
        return helper.model.name if helper else None

    @property
    def decision_model(self) -> str | None:
        """The model that answers this chat's yes/no questions, if one is chosen."""
        judge = self._engine.runner.context(self._chat_id).judge
        return judge.decider.name if judge else None

    @property
    def state(self) -> UpkeepState:
        """Whether the work is idle, paused, preparing, or working on something narrower."""
        return self._engine.info(self._chat_id).upkeep

    def estimate(self) -> list[Estimate]:
        """What `prepare` would do, by job and model. It calls no model."""
        return forecast(self._engine.runner.context(self._chat_id), self._engine.runner.plan(self._chat_id))

    def usage(self) -> list[HelperUsage]:
        """List the requests and tokens that this chat's memory work has used, by model."""
        with self._engine.database.read() as db:
            return progress.usage(db, self._chat_id)

    def decisions(self) -> list[Decision]:
        """The latest 128 decisions on scene ends, recall and visibility, newest first. It asks no model."""
        with self._engine.database.read() as db:
            return decisions.newest(db, self._chat_id)

    def health(self) -> list[Problem]:
        """List everything that keeps this chat's memory from being whole."""
        trouble = self._engine.proxy_trouble(self._engine.info(self._chat_id))
        of_the_proxy = [Problem("proxy", str(trouble), False)] if trouble else []
        cut = (
            []
            if trouble and trouble.kind == "cut prompt"
            else health.cut_prompt(self._engine.runner, self._chat_id)
        )
        return [*of_the_proxy, *cut, *health.problems(self._engine.runner, self._chat_id)]

    @property
    def needs_attention(self) -> bool:
        """Whether a problem stood at the last `announcement`. It is quick, to serve a marker that stays on screen."""
        return health.needs_attention(self._engine.info(self._chat_id))

    def announcement(self) -> str | None:
        """Words for the problems that the user has not been told of. Each is given once while it lasts."""
        return health.announce(self._engine.runner.context(self._chat_id), self.health())

    def fix(self, progress: OnProgress | None = None) -> Fixed:
        """Repair all that needs no decision. It changes no setting and nothing that the user wrote."""
        before = sound_scenes(self._engine.load_story(self._chat_id).catalog)
        prepare(self._engine, self._chat_id, progress)
        after = sound_scenes(self._engine.load_story(self._chat_id).catalog)
        return Fixed(len(after - before), self.health())

    def pause(self) -> None:
        """Stop all of this chat's upkeep, in any process, after the request in flight."""
        self._engine.runner.set_state(self._chat_id, "paused")

    def cancel(self) -> None:
        """Stop a prepare, or end a pause. Finished work is kept, and new messages are looked after again."""
        self._engine.runner.set_state(self._chat_id, "idle")
        self._engine.wake(self._chat_id)
