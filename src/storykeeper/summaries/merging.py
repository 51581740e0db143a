"""Choosing what to merge when a reader's summaries outgrow their share of the budget.

A merge is a range with a level. Neighbours of one level go first, as digits carry in a counter, so the tree
stays shallow: an old edit redoes few merges, and the opening is not retold at every round.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from storykeeper.story.summaries import SummaryRecord, blank
from storykeeper.summaries.catalog import Piece, Placed, SummaryCatalog

FAN_IN = 6
_SMALLEST_MERGE = 100  # tokens
_USUAL_GROUP = 600  # tokens of recaps


def merge_size(share: int, unmerged_tokens: int = _USUAL_GROUP) -> int:
    """Return the most tokens in a merged part. Four times as much story gets twice the room, up to half the share."""
    usual = max(share // 8, _SMALLEST_MERGE)
    return min(int(usual * math.sqrt(unmerged_tokens / _USUAL_GROUP)), max(share // 2, _SMALLEST_MERGE))


def next_round(
    catalog: SummaryCatalog,
    load: Sequence[Piece],
    share: int,
    may_merge: Callable[[Placed], bool],
    *,
    is_urgent: bool,
) -> list[SummaryRecord]:
    """Return merges that would about halve these standing parts. Unless that is urgent, only full groups are made."""
    folded = {
        inner: root
        for root in sorted(catalog.placed, key=lambda each: each.rank)
        for inner in catalog.inside(root)
    }
    roots = _side_by_side([each for each in catalog.placed if each not in folded])
    # What was merged of a scene while it was open now lies inside its recap.
    recaps = [root for root in roots if root.record.is_recap]
    within = {root: recap for root in roots if root.record.level for recap in recaps if recap.spans(root)}
    roots, sizes = [root for root in roots if root not in within], Counter[Placed]()
    for piece in load:
        root = folded.get(piece.placed, piece.placed)
        sizes[within.get(root, root)] += piece.tokens

    def standing_of(root: Placed) -> tuple[bool, bool]:
        """A merge that reached into the open scene would have to be written again when that closes."""
        is_open = catalog.chat.has_scenes and root.start >= (catalog.here, catalog.story[-1].open_from)
        return _is_free(catalog, root) and may_merge(root), is_open

    runs = [list(run) for (free, _), run in groupby(roots, standing_of) if free]
    alike = _of_one_level(runs)
    if not is_urgent:
        return [merge_of(catalog, g) for g in _enough([g for g in alike if len(g) == FAN_IN], sizes, share)]
    lone = (
        [root]
        for run in runs
        for root in run
        if sizes[root] > 2 * merge_size(share, sizes[root]) and not _shortens_one(catalog, root)
    )
    chosen = _enough(alike, sizes, share) or _enough(_across_levels(runs), sizes, share) or lone
    return [merge_of(catalog, group) for group in chosen]


def _enough(groups: Iterable[Sequence[Placed]], sizes: Counter[Placed], share: int) -> list[Sequence[Placed]]:
    chosen, excess = [], sizes.total() // 2
    for group in groups:
        if excess > 0 and (size := sum(sizes[root] for root in group)):
            chosen.append(group)
            excess -= size - min(size // 2, merge_size(share))
    return chosen


def merge_of(catalog: SummaryCatalog, group: Sequence[Placed]) -> SummaryRecord:
    start, end = min(each.start for each in group), max(each.end for each in group)
    since, until = (
        None if place == catalog.here else catalog.story[place].chat.id for place, _ in (start, end)
    )
    # A recap may hold merges that were made while its scene was open.
    recaps = [each for each in group if each.record.is_recap]
    merges = (each for each in catalog.placed if each.record.rules.saves_room)
    below = [*group, *(each for each in merges if any(recap.spans(each) for recap in recaps))]
    return blank(
        "merge",
        start[1],
        end[1],
        since=since,
        until=until,
        level=max(each.record.level for each in below) + 1,
    )


def _side_by_side(roots: Sequence[Placed]) -> list[Placed]:
    """An entry that overlaps other summaries sets no merge's range. It joins the first that contains it."""
    chosen = [root for root in roots if not root.record.rules.has_any_range]
    for entry in (root for root in roots if root.record.rules.has_any_range):
        if not any(entry.start <= other.end and other.start <= entry.end for other in chosen):
            chosen.append(entry)
    return sorted(chosen, key=lambda root: root.start)


def _is_free(catalog: SummaryCatalog, root: Placed) -> bool:
    record = root.record
    brought_back = record.level and (record.deleted or not record.enabled)
    of_this_week = record.day and not record.level and root.owner == catalog.here
    return record.approved and not (brought_back or of_this_week)


def _of_one_level(runs: Sequence[Sequence[Placed]]) -> list[Sequence[Placed]]:
    """Full groups first, then the lowest, then the oldest."""
    alike = (list(same) for run in runs for _, same in groupby(run, lambda root: root.record.level))
    groups = [same[at : at + FAN_IN] for same in alike for at in range(0, len(same) - 1, FAN_IN)]
    return sorted(groups, key=lambda group: (len(group) < FAN_IN, group[0].record.level))


def _across_levels(runs: Sequence[Sequence[Placed]]) -> Iterator[Sequence[Placed]]:
    return (run[-FAN_IN + 1 :] for run in runs if len(run) > 1)


def _shortens_one(catalog: SummaryCatalog, root: Placed) -> bool:
    return any(inner.spans(root) for inner in catalog.inside(root))
