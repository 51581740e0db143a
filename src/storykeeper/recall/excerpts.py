"""Passages as they are shown: in story order, under headings, and within a budget."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from storykeeper.recall.corpus import Corpus
from storykeeper.story.messages import Message, memorable_text
from storykeeper.story.quoting import defused
from storykeeper.story.ranges import runs, spelled
from storykeeper.story.text import estimate_tokens

_GAP = "[…]"
_MOST_MISSES = 20


def fit(corpus: Corpus, rows: Iterable[int], budget: int) -> list[int]:
    """The first of these passages that fit a budget together, headings and labels included."""
    chosen: dict[int, None] = {}
    misses = 0
    for row in rows:
        if row in chosen:
            continue
        # The passages beside this one are shown differently once it joins them, so all are counted again.
        first, end = _run_edge(row, -1, chosen), _run_edge(row, 1, chosen) + 1
        before = _size(corpus, range(first, row)) + _size(corpus, range(row + 1, end))
        cost = _size(corpus, range(first, end)) - before
        if cost <= budget:
            chosen[row], budget = None, budget - cost
        elif (misses := misses + 1) > _MOST_MISSES:
            break
    return list(chosen)


def _run_edge(row: int, step: int, chosen: Collection[int]) -> int:
    while row + step in chosen:
        row += step
    return row


def _size(corpus: Corpus, rows: range) -> int:
    return estimate_tokens(text(corpus, rows)) + 1 if rows else 0


def size(corpus: Corpus, rows: Iterable[int]) -> int:
    return sum(_size(corpus, run) for run in _runs(rows))


def _runs(rows: Iterable[int]) -> list[range]:
    return [range(first, last + 1) for first, last in runs(rows)]


def messages(corpus: Corpus, rows: Iterable[int]) -> list[Message]:
    """The messages that hold these passages, with any text that was not chosen left out."""
    by_message = groupby(sorted(rows), lambda row: (corpus.part[row], corpus.passages["number"][row]))
    return [_excerpt(corpus, list(own)) for _, own in by_message]


def _excerpt(corpus: Corpus, rows: Sequence[int]) -> Message:
    message = corpus.message(rows[0])
    whole, pieces, reached = memorable_text(message), [], 0
    for row in rows:
        start, end = int(corpus.passages["start"][row]), int(corpus.passages["end"][row])
        pieces += [f"{_GAP} " * (start > reached), whole[start:end]]
        reached = end
    shown = "".join(pieces) + _GAP * (reached < len(whole))
    return replace(message, text=shown, reasoning="", attachments=())


def text(corpus: Corpus, rows: Iterable[int]) -> str:
    zone = corpus.chat.settings.zone
    blocks = []
    for run in _runs(rows):
        shown = messages(corpus, run)
        for (chat_id, day), group in groupby(shown, lambda m: (m.chat, m.at.astimezone(zone).date())):
            together = list(group)
            earlier = "" if chat_id == corpus.chat.id else " of an earlier chat"
            heading = f"[{spelled(together[0].number, together[-1].number).capitalize()}{earlier}, {day}]"
            blocks.append("\n".join([heading, *(_line(corpus, message) for message in together)]))
    return "\n\n".join(blocks)


def lines(corpus: Corpus, rows: Iterable[int]) -> list[str]:
    """For under a heading of the caller's. Their numbers show where messages are skipped."""
    return [_line(corpus, message) for message in messages(corpus, rows)]


def _line(corpus: Corpus, message: Message) -> str:
    note = corpus.chronicles[message.chat].secrecy_note(corpus.reader, message.number)
    preset = corpus.chat.settings.preset
    label = defused(f"{message.speaker}{f' ({note})' if note else ''}", preset)
    return f"#{message.number} {label}: {corpus.mark(defused(message.text, preset), message)}"
