"""What the timings of every door share: a prepared story of long replies, a model that answers at once, a clock."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

import long_story
import numpy as np
from common import prepared
from scripted_helper import ScriptedHelper

import storykeeper
from storykeeper.models.embeddings import Vectors
from storykeeper.models.local import LOCAL_MODELS

TITLE, CONTEXT, MEMORY = "Campaign", 8_000, 2_000
MOST_EMBEDDED = 3_000  # passages. The rest borrow their vectors, which take as long to store, load and scan
_SAMPLES, _PATIENCE = 9, 4  # the second in seconds, after which no more samples are taken

Timings = Iterator[tuple[str, float]]  # what was done, and its milliseconds


@dataclass(frozen=True)
class Story:
    """A data folder with one prepared chat, and texts that the chat has not had yet."""

    folder: Path
    size: int
    turns: Iterator[str]
    replies: Iterator[str]
    questions: Iterator[str]

    @property
    def environment(self) -> dict[str, str]:
        """For a command that is to use this folder."""
        return os.environ | {"STORYKEEPER_HOME": str(self.folder), "STORYKEEPER_HELPER": "none"}


def once(work: Callable[[], object]) -> float:
    """Return the milliseconds that some work takes."""
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1_000


def usually(work: Callable[[], object], before: Callable[[], object] = tuple) -> float:
    """Return the median milliseconds of some work, which is done at least twice. `before` is not timed."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < _SAMPLES and sum(times) < _PATIENCE * 1_000):
        before()
        times.append(once(work))
    return median(times)


def build(folder: Path, size: int) -> Timings:
    """Import and prepare a story, with a helper whose own time is left out."""
    folder.mkdir(parents=True)
    log, helper = (
        long_story.written(folder, long_story.prose(size)),
        ScriptedHelper(range(long_story.SCENE_LENGTH, size, long_story.SCENE_LENGTH)),
    )
    with storykeeper.open(folder, helper=helper) as keeper:
        yield "import a log", once(lambda: keeper.import_chat(log))
        chat = keeper.chat(keeper.chats()[0].id)
        chat.rename(TITLE)
        chat.configure(max_context=CONTEXT, memory_budget=MEMORY, embeddings="none")
        long_story.complicate(chat, size)
        yield "prepare, without the models' time", once(lambda: prepared(chat)) - helper.seconds * 1_000
        chat.configure(embeddings="builtin")
        with _borrowing_vectors():
            prepared(chat)
    log.unlink()


@contextmanager
def _borrowing_vectors() -> Iterator[None]:
    model, made = LOCAL_MODELS["builtin"], list[Vectors]()
    really_embed, borrowed = model.embed, cycle(made)

    def embed(texts: Sequence[str], *, awaited: bool = False) -> Vectors:
        if len(made) >= MOST_EMBEDDED:
            return np.array(list(islice(borrowed, len(texts))))
        made.extend(vectors := really_embed(texts, awaited=awaited))
        return vectors

    with patch.object(model, "embed", embed):
        yield


def copied(built: Path, folder: Path, size: int) -> Story:
    """Copy a story that was built, so that each door starts from the same one."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(built, folder)
    later = [message["mes"] for message in long_story.prose(400, seed=1)]
    return Story(folder, size, iter(later[1::2]), iter(later[::2]), iter(long_story.questions()))
