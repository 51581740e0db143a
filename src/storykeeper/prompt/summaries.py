"""The story so far, and what stands in for the start of a scene too long to send."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from storykeeper.prompt.report import Span
from storykeeper.prompt.telling import Teller
from storykeeper.story.ranges import spelled
from storykeeper.story.text import estimate_tokens
from storykeeper.story.transcript import Mask
from storykeeper.story.visibility import Reader
from storykeeper.summaries import key_sentences
from storykeeper.summaries.library import Library, Piece, Placed
from storykeeper.summaries.orders import Line, is_quoted, line_of, lines_of

_SHORTEST_EXCERPT = 30  # tokens
_MOST_MESSAGES_READ = 150


@dataclass(frozen=True, slots=True)
class Told:
    text: str = ""
    keys: frozenset[str] = frozenset()  # of the parts that it holds whole
    spans: Sequence[Span] = ()
    fallbacks: tuple[str, ...] = ()


def standing(library: Library, reader: Reader, live: Mask) -> list[Piece]:
    """With scenes on, a summary rests while all of its messages are live, and an entry speaks for its scenes."""
    pieces, chronicle = library.standing(reader), library.story[-1]
    if not library.chat.has_scenes:
        return pieces
    entries = [piece.placed for piece in pieces if piece.placed.record.kind == "entry"]
    pieces = [
        p for p in pieces if p.placed.record.kind != "recap" or not any(entry.spans(p) for entry in entries)
    ]
    transcript, spans = chronicle.transcript, [(piece.start[1], piece.end[1]) for piece in pieces]
    sent = transcript.any_within(live, spans)
    gone = transcript.any_within(chronicle.remembered_by(reader) & transcript.memorable & ~live, spans)
    return [
        p
        for p, some, others in zip(pieces, sent, gone, strict=True)
        if p.start[0] < library.here or others or not some
    ]


def story_so_far(teller: Teller, pieces: Sequence[Piece], *, most: int, share: int) -> Told:
    """All of it if that takes `most` tokens or fewer, and otherwise what fits in `share`."""
    if not pieces:
        return Told()
    fallbacks: tuple[str, ...] = ()
    question = "story so far", teller.voice.reader, *pieces
    if (
        sum(piece.tokens for piece in pieces) > most
        or estimate_tokens(text := teller.library.once(question, partial(_text, teller, pieces))) > most
    ):
        pieces = _thinned(teller, pieces, min(share, most))
        text = _text(teller, pieces)
        fallbacks = ("Some summaries had no room. Raise memory_budget, or see what health advises.",)
    return Told(text, frozenset(piece.part.key for piece in pieces), teller.spans(pieces), fallbacks)


def _text(teller: Teller, pieces: Sequence[Piece]) -> str:
    by_summary: dict[Placed, list[Piece]] = {}
    for piece in pieces:
        by_summary.setdefault(piece.placed, []).append(piece)
    return "\n\n".join(f"{teller.heading(own)}\n{teller.body(own)}" for own in by_summary.values())


def _thinned(teller: Teller, pieces: Sequence[Piece], room: int) -> list[Piece]:
    """The opening, the newest, and then whatever stands for the most."""
    ends = list(dict.fromkeys([pieces[0], pieces[-1]]))
    middle = sorted(pieces[-2:0:-1], key=lambda piece: -len(piece.leaves))
    # Each gets no more than its part of the room, so that one long summary does not crowd out the rest.
    allowance = max(room // min(len(pieces), 3), min(room, 2 * _SHORTEST_EXCERPT))
    kept: dict[Piece, Piece] = {}
    for piece in [*ends, *middle]:
        if room < _SHORTEST_EXCERPT:
            break
        if (fitting := _within(teller, piece, min(room, allowance))) is not None:
            kept[piece] = fitting
            room -= _size(teller, fitting)
    return [kept[piece] for piece in pieces if piece in kept]


def _within(teller: Teller, piece: Piece, room: int) -> Piece | None:
    """A part, or its key sentences. Stored text is never changed to make room."""
    if (size := _size(teller, piece)) <= room:
        return piece
    label = "" if is_quoted(piece) else "(Excerpts) "
    if (left := room - (size - piece.tokens) - len(label) // 2) < _SHORTEST_EXCERPT // 2:
        return None
    excerpt = _key_sentences(tuple(lines_of(piece)), left)
    shorter = replace(piece, part=replace(piece.part, text=label + excerpt))
    return shorter if excerpt and _size(teller, shorter) <= room else None


def _size(teller: Teller, piece: Piece) -> int:
    return estimate_tokens(_text(teller, [piece])) + 2


def earlier_in_the_scene(teller: Teller, window_start: int, room: int) -> Told:
    """Key lines from the part of the open scene that the window has jumped past."""
    chronicle = teller.library.story[-1]
    transcript, chat = chronicle.transcript, chronicle.chat
    if not chat.has_scenes or room < _SHORTEST_EXCERPT:
        return Told()
    dropped = transcript.within([(max(chronicle.open_from, chat.start_mark or 0), window_start - 1)])
    dropped &= transcript.columns["live"] & ~transcript.columns["pinned"] & transcript.memorable
    # These lines carry no labels, so of several voiced at once, all must have heard them.
    for member_id in teller.voice.reader.ids:
        dropped &= chronicle.remembered_by(Reader((member_id,)))
    if not (messages := transcript.picked(dropped, newest=_MOST_MESSAGES_READ)):
        return Told()
    heading = f"[{spelled(messages[0].number, messages[-1].number).capitalize()}, key lines]"
    lines = tuple(line_of(message, chronicle) for message in messages)
    body = teller.quoted(_key_sentences(lines, (room - estimate_tokens(heading)) * 9 // 10))
    if not body or estimate_tokens(text := f"{heading}\n{body}") > room:
        return Told()
    return Told(text, spans=[Span(chat.id, messages[0].number, messages[-1].number)])


@lru_cache(maxsize=256)
def _key_sentences(lines: tuple[Line, ...], tokens: int) -> str:
    return key_sentences.quoted(lines, tokens)
