"""Running the work that is due, and keeping a record of what stops it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from storykeeper.errors import Error
from storykeeper.models.choice import Models
from storykeeper.models.embeddings import OnProgress, Progress
from storykeeper.store import chats, config
from storykeeper.store.database import Database
from storykeeper.upkeep import embedding

EMBEDDING = "embedding"
_PAID_BATCHES_A_TURN = 2

_log = logging.getLogger("storykeeper")


@dataclass(frozen=True, slots=True)
class Pending:
    """What `prepare` would do."""

    model: str | None
    paid: bool
    texts: int
    requests: int


@dataclass(frozen=True)
class Upkeep:
    database: Database
    models: Callable[[], Models]

    def pending(self, chat_id: str) -> Pending:
        with self.database.read() as db:
            story = chats.lineage(db, chat_id)
            embedder = self.models().embedder(story[-1].settings)
            if embedder is None:
                return Pending(None, False, 0, 0)
            batches = [batch for chat in story for batch in embedding.due(db, chat, embedder)]
        return Pending(embedder.name, embedder.paid, sum(map(len, batches)), len(batches))

    def prepare(self, chat_id: str, progress: OnProgress) -> None:
        """Do everything that is due, for this chat and the ones it is a sequel to."""
        with self.database.read() as db:
            story = chats.lineage(db, chat_id)
        with self._recording(chat_id):
            if embedder := self.models().embedder(story[-1].settings):
                with self.database.read() as db:
                    batches = [
                        batch for chat in reversed(story) for batch in embedding.due(db, chat, embedder)
                    ]
                if batches:
                    embedder.load(progress)
                done, total = 0, sum(map(len, batches))
                for batch in batches:
                    embedding.run(self.database, embedder, batch)
                    progress(Progress("Embedding", done := done + len(batch), total))

    def step(self, chat_id: str, steps_taken: int, progress: OnProgress) -> bool:
        """Do one batch unasked, and say whether to come back for more."""
        with self._recording(chat_id):
            with self.database.read() as db:
                chat = chats.load(db, chat_id)
                if (embedder := self.models().embedder(chat.settings)) is None:
                    return False
                # Money is spent unasked only on what was played here, and only a little at a time.
                batches = embedding.due(
                    db, chat, embedder, after=chat.unprepared_through if embedder.paid else 0
                )
            if batches:
                embedder.load(progress)
                embedding.run(self.database, embedder, batches[0])
            return len(batches) > 1 and not (embedder.paid and steps_taken + 1 >= _PAID_BATCHES_A_TURN)
        return False

    @contextmanager
    def _recording(self, chat_id: str) -> Iterator[None]:
        """A failure is stored and logged, not raised: recall by words goes on without vectors."""
        problem = None
        try:
            yield
        except Error as error:
            problem = str(error)
        with self.database.read() as db:
            if chats.revision(db, chat_id) is None or config.problems(db, chat_id).get(EMBEDDING) == problem:
                return
        if problem:
            _log.warning(problem)
        with self.database.write() as db:
            config.set_problem(db, chat_id, EMBEDDING, problem)
