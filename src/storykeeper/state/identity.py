"""Recognising an entry that has been written again, so that it keeps its id, links and the user's choices."""

from collections.abc import Container, Mapping, Sequence

from storykeeper.state.matching import terms_of
from storykeeper.story.state import Entry, EntryTraits

# The share of their terms that two wordings of one entry have in common.
_FROM_ONE_SENTENCE, _FROM_ANOTHER = 0.15, 0.55


def traits_of(entry: Entry) -> EntryTraits:
    """Return what one of the helper's entries is recognised by."""
    return EntryTraits(entry.evidence, terms_of(entry))


def old_ids(
    new: Sequence[Entry], old: Mapping[str, EntryTraits], sentences: Container[str]
) -> dict[str, str]:
    """Return by each new entry's id the old one's that it is. `sentences` are the fingerprints of the messages' own.

    Once the sentence behind an entry has changed, so may its meaning have, and only the same words will do.
    """
    pairs = []
    for entry in new:
        own = traits_of(entry)
        for old_id, was in old.items():
            likeness = len(own.terms & was.terms) / max(len(own.terms | was.terms), 1)
            loosely = _FROM_ONE_SENTENCE if own.evidence == was.evidence else _FROM_ANOTHER
            if likeness >= (loosely if was.evidence in sentences else 1):
                pairs.append((likeness, entry.id, old_id))
    ids: dict[str, str] = {}
    for _, new_id, old_id in sorted(pairs, reverse=True):
        if new_id not in ids and old_id not in ids.values():
            ids[new_id] = old_id
    return ids
