"""Which messages the state has been written from."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from storykeeper.state.catalog import PlacedUpdate, StateCatalog
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ranges import Range, clipped, merged, without
from storykeeper.story.sources import Ranges
from storykeeper.story.visibility import USER, Reader


def covered(state: StateCatalog) -> dict[int, list[Range]]:
    """Return by chat the messages of the updates that serve everyone who remembers any of those."""
    if state.cache.covered is None:
        state.cache.covered = by_chat(state, _whole(state))
    return state.cache.covered


def by_chat(state: StateCatalog, updates: Sequence[PlacedUpdate]) -> dict[int, list[Range]]:
    """Return the messages that some updates tell of, by their chat's place."""
    return {
        place: merged(run for each in updates if each.place == place for run in each.update.sources.covers)
        for place in range(len(state.story))
    }


def _whole(state: StateCatalog) -> list[PlacedUpdate]:
    updates = state.stock.updates
    asked = [(each.place, each.update.sources.covers) for each in updates]
    is_whole = np.array([each in state.readable_by(USER) for each in updates], bool)
    for reader in (Reader((member.id,)) for member in state.chat.characters if updates):
        remembers = state.summaries.totals(partial(Chronicle.memorable_to, reader=reader), asked) > 0
        readable = state.readable_by(reader)
        is_whole &= ~remembers | np.array([each in readable for each in updates], bool)
    return [each for each, kept in zip(updates, is_whole.tolist(), strict=True) if kept]


def lacking(state: StateCatalog, place: int, ranges: Ranges) -> Ranges:
    """Return what is not covered of some ranges of a chat."""
    done = covered(state)[place]
    return tuple(rest for run in ranges for rest in without(run, clipped(done, run)))
