"""Merging an archive's state into a chat's. What is here wins, and nothing that the user decided goes unsaid."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from storykeeper.state.identity import old_ids, traits_of
from storykeeper.store import chats, pacing, state
from storykeeper.store.database import Db
from storykeeper.story.ranges import merged
from storykeeper.story.sources import Sources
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


def sound_sources(db: Db, chat_id: str, theirs: StoredState) -> set[tuple[int, Sources]]:
    """Return the `back` and sources of each update, here or in a file, whose messages still read as they did."""
    if not (theirs.updates or theirs.choices):
        return set()
    story = [each.id for each in chats.lineage(db, chat_id)]
    every = {(each.back, each.sources) for each in (*state.load(db, chat_id).updates, *theirs.updates)}
    return {each for each in every if _holds(db, story, *each)}


def _holds(db: Db, story: Sequence[str], back: int, sources: Sources) -> bool:
    return holds_its_words(db, story[: max(len(story) - back, 0)], sources)


def merge_state(
    db: Db, chat_id: str, theirs: StoredState, known_sound: Collection[tuple[int, Sources]]
) -> list[str]:
    """Store a file's entries and choices, and return warnings. `known_sound` spares reading messages again."""
    if not (theirs.updates or theirs.choices):
        return []
    ours, story = state.load(db, chat_id), [each.id for each in chats.lineage(db, chat_id)]

    def holds(update: StateUpdate) -> bool:
        return (update.back, update.sources) in known_sound or _holds(db, story, update.back, update.sources)

    with pacing.unlocked(db):
        sound = list(filter(holds, ours.updates))
        theirs = _with_our_ids(theirs, sound)
        # Words that were changed or erased here do not come back inside an entry.
        arriving = _apart_from(sound, [each if holds(each) else each.voided() for each in theirs.updates])
        new = [each for each in arriving if each.entries or holds(each)]
        untouched = {each.id for each in _apart_from(new, ours.updates)}
        updates, known = [*new, *_apart_from([*ours.updates, *new], arriving)], set(ours.comparisons)
    state.remove_updates(db, chat_id, [each.id for each in ours.updates if each.id not in untouched])
    for batch in pacing.batches(db, updates, _AT_ONCE):
        state.put_updates(db, chat_id, *batch)
    for compared in pacing.batches(db, [each for each in theirs.comparisons if each not in known], _AT_ONCE):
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
