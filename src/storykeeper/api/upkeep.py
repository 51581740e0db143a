"""`chat.upkeep`: the memory work that is due, what it costs, and what is wrong."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.errors import Error
from storykeeper.models.embeddings import OnProgress, ignore_progress
from storykeeper.scenes import participants
from storykeeper.store import chats, decisions, progress
from storykeeper.store.progress import HelperUsage
from storykeeper.story.chats import UpkeepState
from storykeeper.story.decisions import Decision
from storykeeper.story.ranges import Range
from storykeeper.story.text import fingerprint
from storykeeper.summaries import tasks
from storykeeper.upkeep.forecast import forecast
from storykeeper.upkeep.health import Problem, problems
from storykeeper.upkeep.plan import Estimate
from storykeeper.upkeep.runner import Plan

_BY_WHO_SPOKE = (
    "With no helper model, a scene is remembered by those who spoke in it. Its audience can be changed."
)


def prepare(engine: Engine, chat_id: str, report: OnProgress | None) -> None:
    engine.runner.run_all(
        chat_id, lambda: engine.runner.plan(chat_id), report or ignore_progress, "preparing"
    )


def work_on(engine: Engine, chat_id: str, steps: Plan, report: OnProgress | None) -> list[Error]:
    """Run steps that the user asked for. A restart does not resume them unasked, as it does a prepare."""
    errors = engine.runner.run_all(chat_id, steps, report or ignore_progress, "working")
    engine.wake(chat_id)
    return errors


@dataclass(frozen=True, slots=True)
class Fixed:
    scenes: int
    left: list[Problem]  # those with `scenes` or `summaries` say what to review


@dataclass(frozen=True, slots=True)
class Upkeep:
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
        return self._engine.info(self._chat_id).upkeep

    def estimate(self) -> list[Estimate]:
        """What `prepare` would do, by job and model. It calls no model."""
        return forecast(self._engine.runner.context(self._chat_id), self._engine.runner.plan(self._chat_id))

    def usage(self) -> list[HelperUsage]:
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
        return [*of_the_proxy, *problems(self._engine.runner, self._chat_id)]

    @property
    def needs_attention(self) -> bool:
        """Whether a problem stood at the last `announcement`. It is quick, to serve a marker that stays on screen."""
        return bool(set(self._engine.info(self._chat_id).announced) - {fingerprint(_BY_WHO_SPOKE)})

    def announcement(self) -> str | None:
        """Words for the problems that the user has not been told of. Each is given once while it lasts."""
        context = self._engine.runner.context(self._chat_id)
        lasting = [problem for problem in self.health() if not problem.passing]
        texts = [problem.text for problem in lasting]
        if participants.is_needed(context.chat) and any(
            end.asked_about is None for end in context.loaded.chronicle.ends
        ):
            texts += [_BY_WHO_SPOKE] * (not context.models.has_helper(context.settings))
        keys = {fingerprint(text): text for text in texts}
        if set(keys) != set(context.chat.announced):
            with self._engine.database.write() as db:
                chats.change(db, self._chat_id, affects_story=False, announced=tuple(keys))
        if not (news := [text for key, text in keys.items() if key not in context.chat.announced]):
            return None
        scenes = len({scene for problem in lasting for scene in problem.scenes})
        affected = [f"{scenes:,} scene{' is' if scenes == 1 else 's are'} affected."] * bool(scenes)
        fixable = {problem.kind for problem in lasting if problem.fixable and problem.text in news}
        offer = ["Prepare can see to this." if fixable == {"gap"} else "Fix can repair this."] * bool(fixable)
        return " ".join([*news, *affected, *offer])

    def fix(self, progress: OnProgress | None = None) -> Fixed:
        """Repair all that needs no decision. It changes no setting and nothing that the user wrote."""
        before = self._sound_scenes()
        prepare(self._engine, self._chat_id, progress)
        return Fixed(len(self._sound_scenes() - before), self.health())

    def pause(self) -> None:
        """Stop all of this chat's upkeep, in any process, after the request in flight."""
        self._engine.runner.set_state(self._chat_id, "paused")

    def cancel(self) -> None:
        """Stop a prepare, or end a pause. Finished work is kept, and new messages are looked after again."""
        self._engine.runner.set_state(self._chat_id, "idle")
        self._engine.wake(self._chat_id)

    def _sound_scenes(self) -> set[Range]:
        catalog = self._engine.load_story(self._chat_id).catalog
        sound = set(catalog.own) - set(tasks.unfinished(catalog))
        return {(each.record.first, each.record.last) for each in sound if each.record.kind == "recap"}
