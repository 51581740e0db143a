"""Passages as they are shown: in story order, under headings, and within a budget."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from storykeeper.recall.corpus import Corpus, Excerpt
from storykeeper.story.messages import Message
from storykeeper.story.passages import OUTDATED
from storykeeper.story.quoting import defused
from storykeeper.story.ranges import runs, spelled
from storykeeper.story.story_text import story_text
from storykeeper.story.text import estimate_tokens

_GAP = "[…]"
_MOST_MISSES, _MOST_CHARACTERS_A_TOKEN = 8, 3.7


def fit(corpus: Corpus, rows: Iterable[int], budget: int) -> list[int]:
    """The first of these passages that fit a budget together, headings and labels included."""
    chosen: dict[int, None] = {}
    sizes: dict[int, int] = {}  # of each run so far, by its first row
    misses = 0
    for row in rows:
        if row in chosen:
            continue
        if (
            corpus.passages["end"].item(row) - corpus.passages["start"].item(row)
            > _MOST_CHARACTERS_A_TOKEN * budget
        ):
            continue  # without the cost of rendering it
        # The passages beside this one are shown differently once it joins them, so all are counted again.
        first, end = _run_edge(row, -1, chosen), _run_edge(row, 1, chosen) + 1
        joined = _size(corpus, range(first, end))
        cost = joined - sizes.get(first, 0) - sizes.get(row + 1, 0)
        if cost <= budget:
            chosen[row], sizes[first], budget = None, joined, budget - cost
        elif (misses := misses + 1) > _MOST_MISSES:
            break
    return list(chosen)


def _run_edge(row: int, step: int, chosen: Collection[int]) -> int:
    while row + step in chosen:
        row += step
    return row


def _size(corpus: Corpus, run: range) -> int:
    return estimate_tokens(_text_of_run(corpus, run)) + 1


def size(corpus: Corpus, rows: Iterable[int]) -> int:
    return sum(_size(corpus, run) for run in _runs(rows))


def _runs(rows: Iterable[int]) -> list[range]:
    return [range(first, last + 1) for first, last in runs(rows)]


def messages(corpus: Corpus, rows: Iterable[int]) -> list[Message]:
    """The messages that hold these passages, with any text that was not chosen left out."""
    return [
        replace(each.message, text=each.text, reasoning="", attachments=())
        for each in _excerpts(corpus, rows)
    ]


def text(corpus: Corpus, rows: Iterable[int]) -> str:
    """Render passages in story order, with a heading over each run."""
    return "\n\n".join(_text_of_run(corpus, run) for run in _runs(rows))


def _text_of_run(corpus: Corpus, run: range) -> str:
    blocks = []
    for (chat_id, day), group in groupby(_excerpts(corpus, run), lambda each: (each.message.chat, each.day)):
        own = list(group)
        place = location(corpus, own[0].message, own[-1].message).capitalize()
        # Each line has its number, so a heading is needed only for a date or another chat.
        heading = [f"[{place}, {day}]" if day else f"[{place}]"] if day or chat_id != corpus.chat.id else []
        blocks.append("\n".join([*heading, *(each.line for each in own)]))
    return "\n\n".join(blocks)


def location(corpus: Corpus, first: Message, last: Message) -> str:
    """Where a run of messages is: "messages 3–9 of an earlier chat"."""
    numbers = spelled(first.number, last.number)
    return numbers if first.chat == corpus.chat.id else f"{numbers} of an earlier chat"


def lines(corpus: Corpus, rows: Iterable[int]) -> list[str]:
    """Render passages without headings, a line a message. Their numbers show where messages are skipped."""
    return [each.line for each in _excerpts(corpus, rows)]


def _excerpts(corpus: Corpus, rows: Iterable[int]) -> Iterator[Excerpt]:
    for _, group in groupby(sorted(rows), corpus.place_of):
        if (own := tuple(group)) not in corpus.excerpts:
            corpus.excerpts[own] = _excerpt(corpus, own)
        yield corpus.excerpts[own]


def _excerpt(corpus: Corpus, rows: Sequence[int]) -> Excerpt:
    message, settings = corpus.message(rows[0]), corpus.chat.settings
    whole, pieces, reached = story_text(message), [], 0
    # Until upkeep has indexed it again, a passage of an earlier release's is a place in the text as it was written.
    is_misplaced = corpus.passages["traits"].item(rows[0]) == OUTDATED and whole != message.text.strip()
    for row in rows[:1] if is_misplaced else rows:
        start, end = corpus.passages["start"].item(row), corpus.passages["end"].item(row)
        start, end = (0, len(whole)) if is_misplaced else (start, end)
        text = whole[start:end]
        text = (
            f"{text.rstrip()} " if end < len(whole) and text.endswith("\n") and row + 1 not in rows else text
        )
        pieces.append(f"{_GAP} {text}" if start > reached else text)
        reached = end
    shown = "".join(pieces) + (_GAP if reached < len(whole) else "")
    # In prose nearly every quotation is part of a message, and marking both ends of each would cost much room.
    quoted = shown
    if corpus.is_prose:
        quoted = shown.removeprefix(_GAP).removesuffix(_GAP).strip().replace("\n\n", "\n")
    note = corpus.chronicles[message.chat].secrecy_note(corpus.reader, message)
    label = defused(f"{message.speaker}{f' ({note})' if note else ''}", settings.preset)
    line = f"#{message.number} {label}: {corpus.mark(defused(quoted, settings.preset), message)}"
    return Excerpt(message, shown, line, corpus.date_of(message))
