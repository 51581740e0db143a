"""The unit of upkeep, and what a job is given to find its steps with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from storykeeper.models.chat import Usage
from storykeeper.models.choice import Models
from storykeeper.models.embeddings import OnProgress
from storykeeper.models.helper import Helper
from storykeeper.recall.snapshots import Snapshots
from storykeeper.store import progress
from storykeeper.store.database import Database
from storykeeper.story.chats import ChatInfo
from storykeeper.story.settings import Settings

Job = Literal["corrections", "embedding", "summaries"]


@dataclass(frozen=True, slots=True)
class Step:
    """Something that should exist and does not. Running it commits it, unless its sources changed meanwhile."""

    job: Job
    key: str  # the same for as long as its sources are, so that its failures can be counted
    run: Callable[[OnProgress], None]
    model: str | None = None
    paid: bool = False
    tokens: int = 0  # to be read by the model
    requests: int = 1
    on_request: bool = False  # it waits for prepare: no reply may start it


@dataclass(frozen=True)
class Workbench:
    database: Database
    snapshots: Snapshots
    models: Models
    chat: ChatInfo
    settings: Settings  # those of the chat being prepared, which may be this one's sequel

    @cached_property
    def helper(self) -> Helper | None:
        model = self.models.helper(self.settings)

        def record(usage: Usage) -> None:
            with self.database.write() as db:
                progress.add_usage(
                    db, self.chat.id, model.name if model else "", usage.input_tokens, usage.output_tokens
                )

        return Helper(model, record) if model else None
