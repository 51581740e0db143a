"""Which summaries of messages leave a character without part of what they remember."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ranges import clipped, without
from storykeeper.story.sources import Ranges
from storykeeper.story.visibility import Reader
from storykeeper.summaries.catalog import Piece, Placed, SummaryCatalog, fact_key


def unfinished(catalog: SummaryCatalog) -> list[Placed]:
    """This chat's summaries of messages that leave some character without part of what they remember."""
    if catalog.cache.unfinished is None:
        catalog.cache.unfinished = _unfinished(catalog)
    return catalog.cache.unfinished


def _unfinished(catalog: SummaryCatalog) -> list[Placed]:
    left_to_recaps = {each for each in catalog.stretches if each.record.first < catalog.story[-1].open_from}
    leaves = [p for p in catalog.own if p.record.is_upkept and not p.record.level and p not in left_to_recaps]
    pieces = [(row, piece) for row, placed in enumerate(leaves) for piece in catalog.pieces[placed]]
    spans = [(placed.end[0], to_tell(catalog, placed)) for placed in leaves]
    covered = [(piece.end[0], piece.part.covers) for _, piece in pieces]
    sizes = catalog.totals(lambda each: each.transcript.memorable, covered)
    rows = np.array([row for row, _ in pieces], np.int64)
    lacking = np.array([placed.record.redo for placed in leaves], bool)
    for reader in (Reader((member.id,)) for member in catalog.chat.characters):
        serves = serving(catalog, reader, [piece for _, piece in pieces])
        told = np.bincount(rows, sizes * serves, minlength=len(leaves))
        lacking |= told != catalog.totals(partial(Chronicle.memorable_to, reader=reader), spans)
    return list(compress(leaves, lacking))


def to_tell(catalog: SummaryCatalog, placed: Placed) -> Ranges:
    """A recap leaves out the messages whose recap the user deleted before the scenes were cut anew."""
    record, deleted = placed.record, catalog.story[placed.end[0]].layout.deleted
    return (
        tuple(without(record.span, clipped(deleted, record.span)))
        if deleted and record.is_recap
        else (record.span,)
    )


def serving(catalog: SummaryCatalog, reader: Reader, pieces: Sequence[Piece]) -> list[bool]:
    """For each part, whether a reader may read it and no fact that it was written with has been put right."""
    readable, fixed = catalog.readable_by(reader), set[str]()
    if any(piece.part.facts for piece in pieces):
        standing = catalog.facts(reader)
        fixes = (fact for fact in standing.history if not fact.change)
        fixed = {
            fact_key(old)
            for fact in fixes
            for old in standing.beaten.get(fact.id, ())
            if old.status != "overridden"
        }
        fixed -= {fact_key(fact) for fact in standing.history if fact.status != "outdated"}
    return [piece.part.key in readable and fixed.isdisjoint(piece.part.facts) for piece in pieces]
