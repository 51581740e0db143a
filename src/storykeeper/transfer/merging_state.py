"""Merging an archive's state into a chat's. What is here wins, and nothing that the user decided goes unsaid."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from storykeeper.state.identity import old_ids, traits_of
from storykeeper.store import chats, pacing, state
from storykeeper.store.database import Db
from storykeeper.story.ranges import merged
from storykeeper.story.state import (
    Comparison,
    EntryChoice,
    EntryTraits,
    Replacement,
    StateUpdate,
    StoredState,
)
from storykeeper.summaries.storing import holds_its_words

_AT_ONCE = 50  # rows


@dataclass(frozen=True, slots=True)
class StateSides:
    """A chat's state beside a file's. Reading it goes through the chat's messages, so it can be done ahead."""

    ours: StoredState
    """The chat's."""
    theirs: StoredState
    """What the file has besides, with its links and choices naming our entries."""


def state_sides(db: Db, chat_id: str, theirs: StoredState) -> StateSides:
    """Read a chat's state, to merge a file's into it."""
    if not (theirs.updates or theirs.choices):
        return StateSides(StoredState(), StoredState())
    ours = state.load(db, chat_id)
    sound = list(filter(_holding(db, chat_id), ours.updates))
    theirs, known = _with_our_ids(theirs, sound), set(ours.comparisons)
    comparisons = [each for each in theirs.comparisons if each not in known]
    return StateSides(ours, StoredState(_apart_from(sound, theirs.updates), comparisons, theirs.choices))


def _holding(db: Db, chat_id: str) -> Callable[[StateUpdate], bool]:
    story = [each.id for each in chats.lineage(db, chat_id)]
    return lambda update: holds_its_words(db, story[: max(len(story) - update.back, 0)], update.sources)


def merge_state(db: Db, chat_id: str, sides: StateSides) -> list[str]:
    """Store a file's entries and choices, and return warnings."""
    ours, theirs, holds = sides.ours, sides.theirs, _holding(db, chat_id)
    if not (theirs.updates or theirs.comparisons or theirs.choices):
        return []
    with pacing.unlocked(db):
        # Words that were changed or erased here do not come back inside an entry.
        arriving = [each if holds(each) else each.voided() for each in theirs.updates]
        new = [each for each in arriving if each.entries or holds(each)]
        untouched = {each.id for each in _apart_from(new, ours.updates)}
        updates = [*new, *_apart_from([*ours.updates, *new], arriving)]
    state.remove_updates(db, chat_id, [each.id for each in ours.updates if each.id not in untouched])
    for batch in pacing.batches(db, updates, _AT_ONCE):
        state.put_updates(db, chat_id, *batch)
    for compared in pacing.batches(db, theirs.comparisons, _AT_ONCE):
        state.put_comparisons(db, chat_id, *compared)
    return _merge_choices(db, chat_id, ours.choices, theirs.choices)


def _apart_from(taken: Sequence[StateUpdate], updates: Sequence[StateUpdate]) -> list[StateUpdate]:
    """The updates that tell of none of the messages of some others."""
    ranges = {
        back: merged(run for each in taken if each.back == back for run in each.sources.covers)
        for back in {each.back for each in updates}
    }
    return [each for each in updates if not each.sources.tells_of(ranges[each.back])]


def _with_our_ids(theirs: StoredState, sound: Sequence[StateUpdate]) -> StoredState:
    """Where both sides wrote a scene's entries, the file's links and choices are made to name ours."""
    here = defaultdict[int, dict[str, EntryTraits]](dict)
    for entry in (entry for each in sound for entry in each.entries):
        here[entry.cites[-1]][entry.id] = traits_of(entry)
    ids: dict[str, str] = {}
    for update in theirs.updates:
        near = {key: own for entry in update.entries for key, own in here[entry.cites[-1]].items()}
        ids |= old_ids(
            [e for e in update.entries if e.id not in near], near, {e.evidence for e in near.values()}
        )

    def ours(pairs: Sequence[Replacement]) -> tuple[Replacement, ...]:
        return tuple((ids.get(later, later), ids.get(earlier, earlier)) for later, earlier in pairs)

    return StoredState(
        [replace(each, replacements=ours(each.replacements)) for each in theirs.updates],
        [Comparison(each.id, ours(each.replacements), ours(each.withdrawn)) for each in theirs.comparisons],
        [
            replace(
                each,
                id=(own := ids.get(each.id, each.id)),
                written=each.written and replace(each.written, id=own),
            )
            for each in theirs.choices
        ],
    )


def _merge_choices(
    db: Db, chat_id: str, ours: Sequence[EntryChoice], theirs: Sequence[EntryChoice]
) -> list[str]:
    here, taken, warnings = {each.id: each for each in ours}, [], []
    for choice in theirs:
        if (own := here.get(choice.id)) is None:
            taken.append(choice)
        elif not (own.written or own.deleted) and (choice.written or choice.deleted):
            taken.append(replace(choice, pinned=own.pinned))
        elif own.written and choice.written and own.written.text != choice.written.text:
            warnings.append(
                f"The state entry “{own.written.text}” is kept. The file has “{choice.written.text}”"
            )
        elif own.written and choice.deleted:
            warnings.append(
                f"The state entry “{own.written.text}” is kept, though the file has it as deleted."
            )
    state.put_choices(db, chat_id, *taken)
    return warnings
