"""Which of the parts inside a merge are retold together, so that each reader's story stays in order."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from storykeeper.summaries.catalog import Piece, Point

Readers = frozenset[str]

_MOST_RUNS = 8  # that one merge may leave a reader


def grouped(readers: Mapping[Piece, Readers]) -> list[list[Piece]]:
    """Group parts, which are in story order, into runs that have one audience and nothing between them.

    Where audiences take turns too often for that ever to shrink, each audience's parts make one group.
    """
    by_audience = defaultdict[Readers, list[Piece]](list)
    for piece, audience in readers.items():
        by_audience[audience].append(piece)
    runs = [run for own in by_audience.values() for run in _runs(own, readers)]
    counts = Counter(reader for run in runs for reader in readers[run[0]])
    groups = runs if max(counts.values(), default=0) <= _MOST_RUNS else list(by_audience.values())
    return sorted(groups, key=lambda group: group[0].start)


def _runs(own: Sequence[Piece], readers: Mapping[Piece, Readers]) -> list[list[Piece]]:
    audience, runs = readers[own[0]], [[own[0]]]
    others = [_extent(piece) for piece, each in readers.items() if each != audience and each & audience]
    for piece in own[1:]:
        since, until = _extent(runs[-1][-1])[1], _extent(piece)[0]
        if any(since < start and end < until for start, end in others):
            runs.append([])
        runs[-1].append(piece)
    return runs


def _extent(piece: Piece) -> tuple[Point, Point]:
    """A whisper belongs to its scene, and so does not stand between that scene and the next."""
    whole = piece if piece.placed.record.level else piece.placed
    return whole.start, whole.end
