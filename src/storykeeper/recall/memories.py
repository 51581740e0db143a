"""Listing what recall can find, a few messages at a time, and taking messages out of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import Literal

import numpy as np

from storykeeper.errors import InvalidInput
from storykeeper.recall.index import Index
from storykeeper.recall.meaning import Meaning
from storykeeper.store import messages, pacing, vectors
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Database, Db
from storykeeper.story.story_text import story_text
from storykeeper.story.transcript import Mask, Transcript

_GROUP = 5
_OUTDATED_AT_ONCE = 50  # messages, so that a turn never waits long for the store


@dataclass(frozen=True, slots=True)
class Memory:
    """A few neighbouring messages that recall can find."""

    first: int
    """The number of the first message."""
    last: int
    """The number of the last message."""
    messages: int
    """How many messages it holds."""
    tokens: int
    """An estimate of the tokens in its messages."""
    first_at: datetime
    """The time of the first message."""
    last_at: datetime
    """The time of the last message."""
    created_at: datetime
    """When the first message was stored here."""
    state: Literal["ready", "waiting", "embedding unavailable"]
    """Whether it can be found by meaning yet. It can always be found by its words."""
    text: str
    """The messages, each after its speaker's name."""


@dataclass(frozen=True, slots=True)
class UnreadMemory:
    """A memory whose text has not been worked out. That is slow, and a page shows only a few."""

    tokens: int
    read: Callable[[], Memory]


def group_memories(
    transcript: Transcript, known: Mask, index: Index, meaning: Meaning, stored_at: Mapping[int, datetime]
) -> list[UnreadMemory]:
    """Group the `known` messages that are indexed by their numbers, so that forgetting one group moves no other."""
    numbers, sizes = transcript.numbers.tolist(), transcript.columns["size"].tolist()
    indexed = index.passages["number"]
    waiting = set(indexed[~index.passages["embedded"]].tolist())
    can_embed = meaning.embedder and not meaning.problem

    def read(positions: Sequence[int], tokens: int) -> Memory:
        group = [transcript.messages[at] for at in positions]
        ready = waiting.isdisjoint(message.number for message in group)
        return Memory(
            first=group[0].number,
            last=group[-1].number,
            messages=len(group),
            tokens=tokens,
            first_at=group[0].at,
            last_at=group[-1].at,
            created_at=stored_at[group[0].number],
            state="ready" if ready else "waiting" if can_embed else "embedding unavailable",
            text="\n".join(f"{message.speaker}: {story_text(message)}" for message in group),
        )

    kept = np.flatnonzero(known & transcript.on_record & np.isin(transcript.numbers, indexed)).tolist()
    still_stored = (at for at in kept if numbers[at] in stored_at)
    groups = [list(own) for _, own in groupby(still_stored, lambda at: (numbers[at] - 1) // _GROUP)]
    tokens = [sum(sizes[at] for at in own) for own in groups]
    return [UnreadMemory(size, partial(read, own, size)) for own, size in zip(groups, tokens, strict=True)]


def forget_range(db: Db, chat_id: str, first: int, last: int, *, forgotten: bool = True) -> None:
    """Take a range of messages out of recall, or put it back."""
    if not 1 <= first <= last <= LAST_NUMBER:
        raise InvalidInput("Give a range of message numbers, the lower one first.")
    messages.set_forgotten(db, chat_id, first, last, forgotten)


def outdate_vectors(database: Database, chat_id: str, model: str) -> None:
    """Have upkeep embed a chat afresh, as it must once another model answers to the same name."""
    with pacing.paced(database, "rebuilding") as db:
        for span in messages.stretches(db, chat_id, _OUTDATED_AT_ONCE):
            vectors.outdate(db, chat_id, model, span)
            pacing.give_way(db)
