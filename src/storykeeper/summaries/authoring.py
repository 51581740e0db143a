"""Summaries as the user sees and types them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from storykeeper.errors import InvalidInput
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import DIGESTS, Audience
from storykeeper.story.sources import Ranges
from storykeeper.story.summaries import MAX_SUMMARY, Authored, Part, SummaryRecord
from storykeeper.story.text import clean_text
from storykeeper.story.transcript import Mask
from storykeeper.story.visibility import USER, Reader
from storykeeper.summaries.catalog import Placed, SummaryCatalog, borrowed_for
from storykeeper.summaries.conditions import only_for, parts_of


def written_by_hand(summary: SummaryRecord, text: str, chronicle: Chronicle) -> SummaryRecord:
    if not 0 < len(text := clean_text(text).strip()) <= MAX_SUMMARY:
        raise InvalidInput(f"A summary needs 1 to {MAX_SUMMARY:,} characters.")
    same = summary.authored and summary.authored.text == text and not summary.authored.unassigned
    parts = summary.parts if same else parts_of(text, chronicle.chat)
    return vouched_for(
        replace(summary, parts=parts, authored=Authored(text), deleted=False, redo=False), chronicle
    )


def with_borrowed(summary: SummaryRecord, was: Placed, catalog: SummaryCatalog) -> SummaryRecord:
    """Note the earlier messages that a hand-edited summary may still quote, as the text that it began as did."""
    assert summary.authored
    generated = [each for part in was.record.parts for each in _borrowed(part)]
    borrowed = {
        member.id: tuple(kept)
        for member in catalog.chat.characters
        if (
            kept := catalog.still_remembered(
                generated or borrowed_for(was, member.id), was.end[0], Reader((member.id,))
            )
        )
    }
    return replace(summary, authored=replace(summary.authored, borrowed=borrowed))


def _borrowed(part: Part) -> list[tuple[int, int]]:
    return [
        (each.back, number)
        for each in part.influences
        for first, last in each.borrowed
        for number in range(first, last + 1)
    ]


def vouched_for(summary: SummaryRecord, chronicle: Chronicle) -> SummaryRecord:
    """Note how a hand-written summary's messages stand, and what each character has missed of them."""
    assert summary.authored
    transcript = chronicle.transcript
    told = transcript.within([summary.span]) & transcript.memorable
    missed = {
        member.id: gaps
        for member in chronicle.chat.members
        if (gaps := transcript.ranges(told & ~chronicle.remembered_by(Reader((member.id,)))))
    }
    covers = transcript.ranges(told)
    digest = int(transcript.digests(covers).sum()) % DIGESTS
    return replace(
        summary,
        approved=True,
        authored=replace(summary.authored, covers=covers, digest=digest, missed=missed),
    )


def imported(summary: SummaryRecord, text: str, chronicle: Chronicle) -> SummaryRecord:
    """Another program's summary. Nobody has checked it against the chat's secrets, so none are excused."""
    chat = chronicle.chat
    unassigned = len(chat.characters) > 1 and summary.present is None
    try:
        parts = parts_of(text, chat, strict=False)
    except InvalidInput:  # with its conditions unreadable, only the user can say who it is for
        parts, unassigned = (Part(summary.id, text),), True
    if unassigned:
        parts = tuple(
            p if p.audience.is_restricted else replace(p, audience=Audience(whisper_to=frozenset()))
            for p in parts
        )
    noted = vouched_for(
        replace(summary, parts=parts, authored=Authored(text, imported=True, unassigned=unassigned)),
        chronicle,
    )
    assert noted.authored
    return replace(noted, authored=replace(noted.authored, missed={}))


def assigned(summary: SummaryRecord, chronicle: Chronicle) -> SummaryRecord:
    """An imported summary, given to whoever remembers all of its messages."""
    assert summary.authored
    parts = parts_of(summary.authored.text, chronicle.chat, strict=False)
    return replace(summary, parts=parts, authored=replace(summary.authored, unassigned=False))


def as_typed(catalog: SummaryCatalog, placed: Placed) -> str:
    """A summary's text, with a condition around whatever only some of its readers may read."""
    record, chronicle = placed.record, catalog.story[placed.end[0]]
    if record.authored or not record.parts:
        return record.authored.text if record.authored else ""
    memories = {m.id: chronicle.remembered_by(Reader((m.id,))) for m in catalog.chat.characters}
    if not record.enabled and (record.is_recap or (record.level and not record.rules.has_any_range)):
        return "\n\n".join(part.text for part in record.parts)  # to be read only, until it is enabled

    def remembering(ranges: Ranges, how_much: Callable[[Mask], np.bool_]) -> frozenset[str]:
        spans = [chronicle.transcript.span(*each) for each in ranges]
        return frozenset(
            who
            for who, mask in memories.items()
            if spans and how_much(np.concatenate([mask[s] for s in spans]))
        )

    def knowing(part: Part) -> frozenset[str]:
        own, borrowed = remembering(part.covers + part.context, np.all), _borrowed(part)
        return frozenset(
            who
            for who in own
            if catalog.still_remembered(borrowed, placed.end[0], Reader((who,))) == borrowed
        )

    if record.level:  # with what it left alone, or what stands in for it
        pieces = catalog.standing(USER, [placed, *catalog.inside(placed)], approved_only=False)
        texts = [(piece.part.text, catalog.readers_of(piece)) for piece in pieces]
    else:  # by its messages alone, so that a secret stays marked after they are reworded
        texts = [(part.text, knowing(part)) for part in record.parts]
    everyone = remembering(((record.first if placed.start[0] == placed.end[0] else 0, record.last),), np.any)
    return "\n\n".join(text if who == everyone else only_for(text, who, catalog.chat) for text, who in texts)


def needs_review(catalog: SummaryCatalog) -> set[Placed]:
    """The hand-written summaries whose messages or scene have changed, or that someone is not getting."""
    pieces = [piece for placed in catalog.own if placed.record.authored for piece in catalog.pieces[placed]]
    displaced = {each.id for each in catalog.story[-1].layout.displaced}
    flagged = {p for p in pieces if p.part.key in catalog.reworded or p.placed.record.id in displaced}
    for reader in (Reader((member.id,)) for member in catalog.chat.characters if pieces):
        flagged |= catalog.withheld_from(reader, catalog.meant_for(reader, pieces))
    return {piece.placed for piece in flagged}
