"""The tasks of a week or a merge: which parts of other summaries are retold together."""

import re

from storykeeper.story.summaries import Part, story_dates
from storykeeper.story.visibility import USER
from storykeeper.summaries import neighbours
from storykeeper.summaries.catalog import Piece, Placed, SummaryCatalog
from storykeeper.summaries.lines import TranscriptLine, lines_of, macros
from storykeeper.summaries.tasks import PartTask, SummaryTask

_TOO_SHORT_TO_MERGE = 64  # tokens
_NAME_MACRO = re.compile(r"\{\{\s*(?:char|user)\s*\}\}", re.IGNORECASE)


def unfinished_folds(catalog: SummaryCatalog) -> list[SummaryTask]:
    """Return the tasks of this chat's weeks and merges that lack a part. The lowest and newest come first."""
    if catalog.cache.unfinished_folds is None:
        folds = [placed for placed in catalog.own if placed.record.is_upkept and placed.record.level]
        folds.sort(key=lambda each: (each.record.level, -each.record.last))
        catalog.cache.unfinished_folds = [
            task for f in folds if (task := of_summaries(catalog, f)).part_tasks
        ]
    return catalog.cache.unfinished_folds


def of_summaries(catalog: SummaryCatalog, fold: Placed) -> SummaryTask:
    inside = catalog.inside(fold)
    # What the user brought back from a merge stays out of every merge above it.
    spared = {
        each
        for lower in inside
        if lower.record.deleted or not lower.record.enabled
        for each in catalog.inside(lower)
    }
    standing = catalog.standing(USER, (each for each in inside if each not in spared))
    plain = (piece for piece in standing if all(map(_NAME_MACRO.fullmatch, macros(piece.part.text))))
    readers = {piece: own for piece in plain if (own := catalog.readers_of(piece))}
    left = {piece.part.key: own for piece, own in readers.items()}

    kept = []
    for part in () if fold.record.redo else fold.record.parts:
        if all(key in left for key in part.folds) and len({left[key] for key in part.folds}) == 1:
            kept.append(part)
            left = {key: each for key, each in left.items() if key not in part.folds}
    if fold.record.rules.saves_room:
        groups = neighbours.grouped(readers)
    else:  # the user asked for one text
        groups = [[p for p in readers if readers[p] == each] for each in dict.fromkeys(readers.values())]
    # A part that is merged already, and has no neighbour to join, gains little from another request.
    alone = {group[0] for group in groups if len(group) == 1 < len(groups) and group[0].part.folds}
    wanted = ([p for p in group if p.part.key in left and p not in alone] for group in groups)
    part_tasks = [
        PartTask(
            Part("", "", folds=tuple(p.part.key for p in group), date=story_dates(p.part for p in group)),
            fold.record.rules,
            [line for p in group for line in _with_its_date(p)],
            unmerged_tokens=sum(map(catalog.unmerged_tokens, group)),
        )
        for group in wanted
        if group
    ]
    asked_for = not fold.record.rules.saves_room
    return SummaryTask(
        fold, kept, [each for each in part_tasks if asked_for or each.tokens >= _TOO_SHORT_TO_MERGE]
    )


def _with_its_date(piece: Piece) -> list[TranscriptLine]:
    date = [TranscriptLine("", f"[{piece.part.date}]")] if piece.part.date else []
    return [*date, *lines_of(piece)]
