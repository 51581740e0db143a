"""The tasks of a summary of messages: one for each audience, with the facts and notes that bear on it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from storykeeper.facts.attributes import names_of
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.facts import Fact, FactKind, Scope
from storykeeper.story.messages import DIGESTS
from storykeeper.story.sources import Ranges
from storykeeper.story.summaries import KindRules, Part
from storykeeper.story.visibility import Reader
from storykeeper.story.words import term_set, terms
from storykeeper.summaries import offstage, stretches
from storykeeper.summaries.catalog import Placed, SummaryCatalog, fact_key
from storykeeper.summaries.completeness import serving, to_tell
from storykeeper.summaries.lines import TranscriptLine, line_of
from storykeeper.summaries.tasks import PartTask, SummaryTask

_LEAD_IN, _MOST_BACKGROUND = 2, 8  # messages shown so that a whisper makes sense
_MOST_FACTS, _MOST_NOTE_TOKENS = 20, 1_000


def of_messages(
    catalog: SummaryCatalog, placed: Placed, *, for_a_model: bool, most_tokens: int
) -> SummaryTask:
    """Return what a summary of messages lacks. A recap keeps what was written while its scene was open."""
    transcript = catalog.story[placed.end[0]].transcript
    audiences = audiences_of(catalog, placed, to_tell(catalog, placed))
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
