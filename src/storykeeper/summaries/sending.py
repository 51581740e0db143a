"""Which summaries a reader is sent, which messages they stand in for, and how much room they have."""

from dataclasses import dataclass

import numpy as np

from storykeeper.story.transcript import Mask, Transcript
from storykeeper.story.visibility import Reader
from storykeeper.summaries.catalog import Piece, SummaryCatalog

_BETTER_RECALLED = 2_000  # tokens
_AROUND_THE_STATE = 60  # tokens
_TOKENS_A_LINE = 90  # at most, on average, in a chat of short lines


@dataclass(frozen=True, slots=True)
class Room:
    """The same for the whole cast, and from turn to turn."""

    window_start: int
    memory: int  # the tokens that the window leaves free for it
    all_entries: int = 0  # the tokens of the current state

    @property
    def most_state(self) -> int:
        """The most that the state may take."""
        return self.memory // 2

    @property
    def state(self) -> int:
        """About what it does take. That grows in steps, so that the summaries' share seldom changes."""
        step = max(self.memory // 10, 1)
        wanted = self.all_entries * 11 // 10 + _AROUND_THE_STATE if self.all_entries else 0
        return min(-(-wanted // step) * step, self.most_state)

    @property
    def summaries(self) -> int:
        """What the state leaves of the share that it has with the standing summaries."""
        return self.most_summaries - self.state

    @property
    def most_summaries(self) -> int:
        """How far summaries may pile up for a full merge. Prompts thin them meanwhile."""
        return self.memory * 7 // 10

    def key_lines(self, transcript: Transcript) -> int:
        """The room for model-free summaries. In prose, recall makes better use of a small budget."""
        chat, sizes = transcript.chat, transcript.columns["size"]
        is_prose = sizes.sum() > _TOKENS_A_LINE * len(sizes)
        if not (is_prose and chat.has_scenes and chat.settings.recall and chat.settings.max_scenes):
            return self.summaries
        return min(max(self.memory - _BETTER_RECALLED, 0) // 2, self.memory // 6)


def standing(catalog: SummaryCatalog, reader: Reader, live: Mask) -> list[Piece]:
    """With scenes on, a summary rests while all of its messages are live, and an entry speaks for its scenes."""
    pieces, chronicle = catalog.standing(reader), catalog.story[-1]
    if not catalog.chat.has_scenes:
        return pieces
    entries = [piece.placed for piece in pieces if piece.placed.record.rules.has_any_range]
    pieces = [
        p for p in pieces if not p.placed.record.is_recap or not any(entry.spans(p) for entry in entries)
    ]
    transcript, spans = chronicle.transcript, [(piece.start[1], piece.end[1]) for piece in pieces]
    sent = transcript.any_within(live, spans)
    gone = transcript.any_within(chronicle.remembered_by(reader) & transcript.memorable & ~live, spans)
    return [
        p
        for p, some, others in zip(pieces, sent, gone, strict=True)
        if p.start[0] < catalog.here or others or not some
    ]


def left_to_summaries(catalog: SummaryCatalog, reader: Reader) -> Mask:
    """The messages that are not sent word for word, because a summary that the reader gets covers them."""
    chat, transcript = catalog.chat, catalog.story[-1].transcript
    by_dates, by_entries = chat.has_days, chat.settings.hide_summarised
    covering = [
        each
        for each in (catalog.own if by_dates or by_entries else ())
        if (by_dates and each.record.rules.of_dates) or (by_entries and each.record.rules.has_any_range)
        if each.record.approved and not each.record.until
    ]
    if not covering:
        return np.zeros(len(transcript.messages), bool)
    readable = catalog.readable_by(reader)
    pieces = (piece for placed in covering for piece in catalog.pieces[placed] if piece.part.key in readable)
    left = transcript.within(
        [run for piece in pieces for run in (piece.placed.record.authored or piece.part).covers]
    )
    left[
        np.flatnonzero(transcript.seen_by(reader) & transcript.columns["live"])[-max(chat.settings.tail, 1) :]
    ] = False
    left &= ~transcript.columns["pinned"]
    return left
