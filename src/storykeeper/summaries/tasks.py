"""What is missing from a summary: a task for each part, holding only what its whole audience knows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Protocol

import numpy as np

from storykeeper.facts.attributes import names_of
from storykeeper.store.database import Db
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.facts import Fact, FactKind, Scope
from storykeeper.story.messages import DIGESTS, Message
from storykeeper.story.ranges import clipped, without
from storykeeper.story.sources import Ranges
from storykeeper.story.story_text import story_text
from storykeeper.story.summaries import KindRules, Part, story_dates
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import USER, Reader
from storykeeper.story.words import term_set, terms
from storykeeper.summaries import neighbours, offstage, stretches
from storykeeper.summaries.catalog import Piece, Placed, SummaryCatalog, fact_key
from storykeeper.summaries.context import EarlierText

_LEAD_IN, _MOST_BACKGROUND = 2, 8  # messages shown so that a whisper makes sense
_MOST_FACTS, _MOST_NOTE_TOKENS = 20, 1_000
_TOO_SHORT_TO_MERGE = 64  # tokens
# [music: battle], [choices: ["Fight", "Flee"]], [party-turn]. A lone word, such as [closed], may be prose.
_COMMAND_TAG = re.compile(
    r"\[[a-z]+(?:[_-][a-z]+)*:(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\[[a-z]+(?:[_-][a-z]+)+\]"
)
_MACRO = re.compile(r"\{\{[^{}]*\}\}")
_NAME_MACRO = re.compile(r"\{\{\s*(?:char|user)\s*\}\}", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TranscriptLine:
    speaker: str  # empty for a summary's own prose
    text: str

    def __str__(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


@dataclass(frozen=True, slots=True)
class ExtraSection:
    """Something more that another feature asks for in a summary's request."""

    name: str
    """The tag around its lines."""
    lines: Sequence[TranscriptLine]
    """What the helper is shown for it. Everyone in the request's audience must be allowed to know it."""
    instruction: str
    """What the helper is told to write, and in what form."""
    answer: re.Pattern[str]
    """Matches what it adds to the answer, which is kept out of the summary."""
    read: "Callable[[Answered], Callable[[Db], None]]"
    """Takes its share of an answer at once, and returns what stores that in the summary's own transaction."""
    earlier: Sequence[EarlierText] = ()
    """The generated texts that are among its lines."""
    divisible: bool = False
    """Whether it can be asked of each piece of a message that is too long for one request."""
    room_left: int = 0
    """The tokens that its lines may yet gain from what earlier requests write, which an estimate allows for."""


@dataclass(frozen=True, slots=True)
class PartTask:
    """All that the writer of one part is shown."""

    part: Part  # its sources, with no text yet
    rules: KindRules
    lines: Sequence[TranscriptLine]
    background: Sequence[TranscriptLine] = ()
    facts: Sequence[str] = ()
    notes: Sequence[str] = ()
    panels: Sequence[str] = ()
    asides: Sequence[str] = ()
    sections: Sequence[ExtraSection] = ()
    before: Sequence[EarlierText] = ()  # the summary before
    audience: frozenset[str] = frozenset()  # of a part that tells of messages
    unmerged_tokens: int = 0  # of all that the parts of a merge stand for

    @property
    def given(self) -> str:
        """All that it holds which is not an earlier generated text."""
        return "\n".join(map(str, [*self.lines, *self.background, *self.facts, *self.notes]))

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(str(line)) for line in self.lines)


@dataclass(frozen=True, slots=True)
class Answered:
    """A request with the helper's whole answer."""

    request: PartTask
    text: str
    sources_of: Callable[[str], Part]
    """Returns the request's sources for some of the answer, with what those words owe to earlier texts."""


@dataclass(frozen=True, slots=True)
class SummaryTask:
    """Everything that one summary still needs. The kept parts and the new ones make it whole."""

    placed: Placed
    kept: Sequence[Part]
    part_tasks: Sequence[PartTask]


class SectionSource(Protocol):
    """A feature that has its own text written in a summary's request, and so saves a request."""

    def section(self, summary: SummaryTask, request: PartTask) -> ExtraSection | None:
        """Return what to add to the request for one part. It is left out if the request would not fit."""


def macros(text: str) -> set[str]:
    return set(_MACRO.findall(text))


def unfinished(catalog: SummaryCatalog) -> list[Placed]:
    """This chat's summaries of messages that leave some character without part of what they remember."""
    if catalog.cache.unfinished is None:
        catalog.cache.unfinished = _unfinished(catalog)
    return catalog.cache.unfinished


def _unfinished(catalog: SummaryCatalog) -> list[Placed]:
    left_to_recaps = {each for each in catalog.stretches if each.record.first < catalog.story[-1].open_from}
    leaves = [p for p in catalog.own if p.record.is_upkept and not p.record.level and p not in left_to_recaps]
    pieces = [(row, piece) for row, placed in enumerate(leaves) for piece in catalog.pieces[placed]]
    spans = [(placed.end[0], _to_tell(catalog, placed)) for placed in leaves]
    covered = [(piece.end[0], piece.part.covers) for _, piece in pieces]
    sizes = catalog.totals(lambda each: each.transcript.memorable, covered)
    rows = np.array([row for row, _ in pieces], np.int64)
    lacking = np.array([placed.record.redo for placed in leaves], bool)
    for reader in (Reader((member.id,)) for member in catalog.chat.characters):
        serves = serving(catalog, reader, [piece for _, piece in pieces])
        told = np.bincount(rows, sizes * serves, minlength=len(leaves))
        lacking |= told != catalog.totals(partial(Chronicle.memorable_to, reader=reader), spans)
    return list(compress(leaves, lacking))


def _to_tell(catalog: SummaryCatalog, placed: Placed) -> Ranges:
    """A recap leaves out the messages whose recap the user deleted before the scenes were cut anew."""
    record, deleted = placed.record, catalog.story[placed.end[0]].layout.deleted
    return (
        tuple(without(record.span, clipped(deleted, record.span)))
        if deleted and record.is_recap
        else (record.span,)
    )


def unfinished_folds(catalog: SummaryCatalog) -> list[SummaryTask]:
    """Return the tasks of this chat's weeks and merges that lack a part. The lowest and newest come first."""
    if catalog.cache.unfinished_folds is None:
        folds = [placed for placed in catalog.own if placed.record.is_upkept and placed.record.level]
        folds.sort(key=lambda each: (each.record.level, -each.record.last))
        catalog.cache.unfinished_folds = [
            task for f in folds if (task := of_summaries(catalog, f)).part_tasks
        ]
    return catalog.cache.unfinished_folds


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


def of_messages(
    catalog: SummaryCatalog, placed: Placed, *, for_a_model: bool, most_tokens: int
) -> SummaryTask:
    """Return what a summary of messages lacks. A recap keeps what was written while its scene was open."""
    transcript = catalog.story[placed.end[0]].transcript
    audiences = audiences_of(catalog, placed, _to_tell(catalog, placed))
    begun = [each for each in catalog.stretches if placed.record.is_recap and placed.spans(each)]
    pieces = [] if placed.record.redo else [p for each in (placed, *begun) for p in catalog.pieces[each]]
    ids = [member.id for member in catalog.chat.characters]
    serves = {each: serving(catalog, Reader((each,)), pieces) for each in ids}
    kept, done = [], set[int]()
    for place, piece in enumerate(pieces):
        spans = (transcript.span(*run) for run in piece.part.covers)
        told = [at for span in spans for at in range(span.start, span.stop)]
        readers = frozenset(each for each in ids if serves[each][place])
        if readers and done.isdisjoint(told) and all(audiences[at] == readers for at in told):
            kept.append(piece.part)
            done.update(told)
    part_tasks = by_audience(
        catalog, placed, audiences, done, for_a_model=for_a_model, most_tokens=most_tokens
    )
    return SummaryTask(placed, kept, part_tasks)


def audiences_of(catalog: SummaryCatalog, placed: Placed, among: Ranges) -> dict[int, frozenset[str]]:
    """Return the characters who remember each of a summary's messages, by position. Outside `among`, none do."""
    chronicle = catalog.story[placed.end[0]]
    transcript, ids = chronicle.transcript, [member.id for member in catalog.chat.characters]
    span = transcript.span(*placed.record.span)
    remembering = np.array([chronicle.remembered_by(Reader((each,)))[span] for each in ids])
    remembering &= transcript.memorable[span] & transcript.within(among)[span]
    return {
        span.start + i: frozenset(compress(ids, column)) for i, column in enumerate(remembering.T.tolist())
    }


def by_audience(
    catalog: SummaryCatalog,
    placed: Placed,
    audiences: Mapping[int, frozenset[str]],
    done: Collection[int],
    *,
    for_a_model: bool,
    most_tokens: int = stretches.MOST_TOKENS,
) -> list[PartTask]:
    """Return tasks for the messages whose positions are not `done`, in story order.

    Each has one audience, and for a model at most about `most_tokens` of messages.
    """
    chronicle, record = catalog.story[placed.end[0]], placed.record
    # What is done keeps its bounds, so the gaps on either side of it are not written as one.
    gaps, passed = defaultdict[tuple[frozenset[str], int], list[int]](list), Counter[frozenset[str]]()
    for at, audience in audiences.items():
        if at in done:
            passed[audience] += 1
        elif audience:
            gaps[audience, passed[audience]].append(at)
    groups, sizes = list(gaps.values()), chronicle.transcript.columns["size"]
    if for_a_model:
        groups = sorted(
            gap[cut] for gap in groups for cut in stretches.evenly(sizes[gap].tolist(), most_tokens)
        )

    part_tasks = []
    for own in groups:
        audience, before = audiences[own[0]], {at - back for at in own for back in range(1, _LEAD_IN + 1)}
        background = sorted(at for at in before if for_a_model and audiences.get(at, frozenset()) > audience)
        part_task = of_positions(chronicle, record.rules, own, background[:_MOST_BACKGROUND])
        if for_a_model and record.day:  # or "tomorrow" would mean nothing later
            part_task = replace(part_task, lines=[TranscriptLine("", f"[{record.day}]"), *part_task.lines])
        if for_a_model:
            messages = [chronicle.transcript.messages[at] for at in own]
            part_task = replace(
                informed(part_task, catalog, placed, audience),
                panels=offstage.panels_of(messages),
                asides=offstage.asides_of(messages),
            )
        part_tasks.append(part_task)
    return part_tasks


def of_positions(
    chronicle: Chronicle, rules: KindRules, own: Sequence[int], background: Sequence[int] = ()
) -> PartTask:
    transcript = chronicle.transcript

    def ranges(positions: Sequence[int]) -> Ranges:
        among = set(positions)
        firsts, lasts = (
            [int(transcript.numbers[at]) for at in positions if at + step not in among] for step in (-1, 1)
        )
        return tuple(zip(firsts, lasts, strict=True))

    def lines(positions: Sequence[int]) -> list[TranscriptLine]:
        return [line_of(transcript.messages[at], chronicle) for at in positions]

    digest = sum(transcript.columns["digest"][[*own, *background]].tolist()) % DIGESTS
    return PartTask(
        Part("", "", covers=ranges(own), context=ranges(background), digest=digest),
        rules,
        lines(own),
        lines(background),
    )


def line_of(message: Message, chronicle: Chronicle) -> TranscriptLine:
    text = story_text(message)
    from_the_game_master = chronicle.chat.has_game_master and message.role != "user"
    return TranscriptLine(message.speaker, _COMMAND_TAG.sub("", text) if from_the_game_master else text)


def informed(
    part_task: PartTask, catalog: SummaryCatalog, placed: Placed, audience: Collection[str]
) -> PartTask:
    """Return a task with the facts and hand-written entries that bear on it and that all its audience know."""
    readers = [Reader((each,)) for each in sorted(audience)]
    mentioned = {term for line in part_task.lines for term in terms(str(line))}
    known = [{fact_key(fact): fact for fact in catalog.facts(reader).current} for reader in readers]
    facts = {
        key: fact
        for key, fact in known[0].items()
        if all(key in each for each in known) and _bears_on(fact, mentioned, catalog, placed)
    }
    keys = list(facts)[-_MOST_FACTS:]
    notes = _notes(catalog, placed, readers) if placed.record.is_recap else []
    part = replace(part_task.part, facts=tuple(keys), notes=tuple(note.key for note in notes))
    return replace(
        part_task,
        part=part,
        audience=frozenset(audience),
        facts=[facts[key].text for key in keys],
        notes=[note.text.strip() for note in notes],
    )


def _notes(catalog: SummaryCatalog, recap: Placed, readers: Sequence[Reader]) -> list[Part]:
    """The parts of the user's own entries on a recap's messages, as many as there is room for."""
    notes, room = [], _MOST_NOTE_TOKENS
    for entry in (each for each in catalog.placed if each.start <= recap.end and recap.start <= each.end):
        record = entry.record
        if record.rules.has_any_range and record.authored and not (record.authored.imported or record.level):
            for piece in catalog.pieces[entry]:
                if piece.tokens <= room and all(piece.part.key in catalog.readable_by(r) for r in readers):
                    notes.append(piece.part)
                    room -= piece.tokens
    return notes


def _bears_on(fact: Fact, mentioned: set[int], catalog: SummaryCatalog, placed: Placed) -> bool:
    """Only a fact that the messages touch on is shown, so that changing it does not spoil every summary."""
    if fact.kind != FactKind.FACT or fact.scope in (Scope.SCENE, Scope.ARC):
        return False
    if fact.change and fact.chat == catalog.story[placed.end[0]].chat.id and fact.number > placed.record.last:
        return False  # it had not happened yet
    topic = term_set(" ".join([*names_of(fact.attribute), fact.wrong, fact.value]))
    return not mentioned.isdisjoint(topic) and (
        not fact.subject or not mentioned.isdisjoint(term_set(fact.subject))
    )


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


def is_quoted(piece: Piece) -> bool:
    return piece.part.model is None and piece.placed.record.authored is None


def lines_of(piece: Piece) -> list[TranscriptLine]:
    """A part's text, with the speaker of each quoted line. A day's opens with its date, for the week's sake."""
    lines = []
    for text in filter(None, map(str.strip, piece.part.text.splitlines())):
        speaker, labelled, said = text.removeprefix("- ").partition(": ")
        lines.append(
            TranscriptLine(speaker, said) if labelled and is_quoted(piece) else TranscriptLine("", text)
        )
    record = piece.placed.record
    return [TranscriptLine("", f"[{record.day}]"), *lines] if record.day and not record.level else lines
