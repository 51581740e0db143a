"""Choosing what to merge when a reader's summaries outgrow their share of the budget.

A merge is a range with a level. Neighbours of one level go first, as digits carry in a counter, so the tree
stays shallow: an old edit redoes few merges, and the opening is not retold at every round.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from storykeeper.story.summaries import SummaryRecord, blank
from storykeeper.summaries.catalog import Piece, Placed, SummaryCatalog

_FAN_IN = 4
_SMALLEST_MERGE = 80


def merge_size(share: int) -> int:
    """The most tokens in one merged part. Several must fit side by side."""
    return max(share // 8, _SMALLEST_MERGE)


def next_round(
    catalog: SummaryCatalog, load: Sequence[Piece], share: int, may_merge: Callable[[Placed], bool]
) -> list[SummaryRecord]:
    """Merges that would about halve these standing parts, or as many as can be made."""
    folded = {
        inner: root
        for root in sorted(catalog.placed, key=lambda each: each.rank)
        for inner in catalog.inside(root)
    }
    sizes, largest = Counter[Placed](), Counter[Placed]()
    for piece in load:
        root = folded.get(piece.placed, piece.placed)
        sizes[root] += piece.tokens
        largest[root] = max(largest[root], piece.tokens)
    roots = _side_by_side([each for each in catalog.placed if each not in folded])
    runs = [
        list(run)
        for free, run in groupby(roots, lambda root: _is_free(catalog, root) and may_merge(root))
        if free
    ]

    most, excess = merge_size(share), sizes.total() // 2
    chosen: list[Sequence[Placed]] = []
    for groups in (_of_one_level(runs), _across_levels(runs)):
        for group in groups if not chosen else ():
            if excess > 0 and (size := sum(sizes[root] for root in group)):
                chosen.append(group)
                excess -= size - min(size // 2, most)
    lone = (
        [root]
        for run in runs
        for root in run
        if largest[root] > 2 * most and not _shortens_one(catalog, root)
    )
    return [merge_of(catalog, group) for group in chosen or lone]


def merge_of(catalog: SummaryCatalog, group: Sequence[Placed]) -> SummaryRecord:
    start, end = min(each.start for each in group), max(each.end for each in group)
    since, until = (
        None if place == catalog.here else catalog.story[place].chat.id for place, _ in (start, end)
    )
    return blank(
        "merge",
        start[1],
        end[1],
        since=since,
        until=until,
        level=max(each.record.level for each in group) + 1,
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
    groups = [same[at : at + _FAN_IN] for same in alike for at in range(0, len(same) - 1, _FAN_IN)]
    return sorted(groups, key=lambda group: (len(group) < _FAN_IN, group[0].record.level))


def _across_levels(runs: Sequence[Sequence[Placed]]) -> Iterator[Sequence[Placed]]:
    return (run[-_FAN_IN + 1 :] for run in runs if len(run) > 1)


def _shortens_one(catalog: SummaryCatalog, root: Placed) -> bool:
    return any(inner.spans(root) for inner in catalog.inside(root))
