"""What a feature's upkeep job is given, and what it returns: steps and problems."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

from storykeeper.errors import Error
from storykeeper.models.chat import ChatModel, Usage
from storykeeper.models.choice import Models
from storykeeper.models.embeddings import OnProgress
from storykeeper.models.helper import Helper
from storykeeper.models.judge import Judge, broken
from storykeeper.store import decisions, progress
from storykeeper.store.database import Database
from storykeeper.store.progress import StepFailure
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.decisions import Decision
from storykeeper.story.ranges import Range
from storykeeper.story.settings import Settings

if TYPE_CHECKING:
    from storykeeper.history.loaded import LoadedStory
    from storykeeper.summaries.catalog import SummaryCatalog
    from storykeeper.summaries.sending import Room
    from storykeeper.summaries.tasks import SectionSource
    from storykeeper.summaries.writing import Writer

Job = Literal[
    "corrections", "scenes", "participants", "audiences", "embedding", "summaries", "state", "recollections"
]

ProblemKind = Literal[
    "failure",
    "stopped",
    "waiting",
    "unconfirmed knowledge",
    "gap",
    "stale",
    "participants",
    "review",
    "crowded",
    "proxy",
    "decisions",
]

_DECISIONS_TIMED = 6


@dataclass(frozen=True, slots=True)
class StepControl:
    """What a running step is given."""

    progress: OnProgress
    # Called ahead of each paid request. It stops the step if none is allowed.
    before_paying: Callable[[], None]
    awaited: bool = False  # by the user, who asked for it


def costing(requests: int, tokens: int) -> Callable[[], tuple[int, int]]:
    return lambda: (requests, tokens)


_ONE_FREE_STEP = costing(1, 0)


@dataclass(frozen=True, slots=True)
class Step:
    """Something that should exist and does not. Running it commits it, unless its sources changed meanwhile."""

    job: Job
    key: str  # the same for as long as its sources are, so that its failures can be counted
    run: Callable[[StepControl], None]
    model: str | None = None
    paid: bool = False
    # Its requests and the tokens that they hold. Asked for only when an estimate is.
    cost: Callable[[], tuple[int, int]] = _ONE_FREE_STEP
    on_request: bool = False  # it waits for prepare: no reply may start it
    span: Range = (0, 0)  # the messages that it is about, for work on scenes and summaries


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that keeps a chat's memory from being whole."""

    kind: ProblemKind
    """What sort of problem it is."""
    text: str
    """What is wrong and what to do, for the user."""
    fixable: bool
    """Whether `fix` can repair it without a decision from the user."""
    scenes: tuple[int, ...] = ()
    """The numbers of the scenes that it affects."""
    summaries: tuple[str, ...] = ()
    """The ids of the summaries that it affects."""
    passing: bool = False
    """Whether background upkeep will see to it unasked."""
    entries: tuple[str, ...] = ()
    """The ids of the state entries that it affects."""


@dataclass(frozen=True)
class JobContext:
    """One chat as it stood when its steps were planned. What it works out lasts for that one plan."""

    database: Database
    models: Models
    chat: ChatInfo
    settings: Settings  # those of the chat being prepared, which may be this one's sequel
    gather: Callable[[str], LoadedStory]
    share_room: Callable[[LoadedStory], Room]  # as prompts do, which decides how far summaries must shrink
    section_sources: Sequence[Callable[[SummaryCatalog, Writer, LoadedStory], SectionSource]]

    @cached_property
    def loaded(self) -> LoadedStory:
        return self.gather(self.chat.id)

    @cached_property
    def failures(self) -> Mapping[str, StepFailure]:
        with self.database.read() as db:
            return progress.failures(db, self.chat.id)

    @cached_property
    def helper(self) -> Helper | None:
        model = self.models.helper(self.settings)
        return self.metered(model) if model else None

    @cached_property
    def judge(self) -> Judge | None:
        """The decision model, if one is chosen."""
        if (name := self.settings.decision_model) is None:
            return None
        try:
            decider = self.models.decider(name)
        except Error as error:
            decider = broken(name, error)
        with self.database.read() as db:
            earlier = decisions.newest(db, self.chat.id, _DECISIONS_TIMED)
        # Questions differ in length from one matter to another, so the slowest sets the pace.
        paces = (
            each.seconds / each.requests for each in earlier if each.model == decider.name and each.requests
        )
        return Judge(decider, partial(_note, self.database, self.chat.id), max(paces, default=0))

    def supposing(self, chronicle: Chronicle) -> JobContext:
        """For the cost of a change before it is made. Its steps are only counted, never run."""
        loaded = self.loaded.supposing(chronicle)
        return replace(self, chat=chronicle.chat, gather=lambda _: loaded)

    def note(self, decision: Decision, usage: Sequence[Usage] = ()) -> None:
        _note(self.database, self.chat.id, decision, usage)

    def metered(self, model: ChatModel) -> Helper:
        return Helper(model, partial(record_usage, self.database, self.chat.id, model.name))


# Not methods: a context that its own helper pointed back at would keep its chat in memory until a full collection.
def _note(database: Database, chat_id: str, decision: Decision, usage: Sequence[Usage] = ()) -> None:
    with database.write() as db:
        decisions.add(db, chat_id, decision)
        for each in usage:
            progress.add_usage(db, chat_id, decision.model, each.input_tokens, each.output_tokens)


def record_usage(database: Database, chat_id: str, model: str, usage: Usage) -> None:
    """Add one request to a chat's usage."""
    with database.write() as db:
        progress.add_usage(db, chat_id, model, usage.input_tokens, usage.output_tokens)
