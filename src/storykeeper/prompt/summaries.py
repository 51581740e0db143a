"""The story so far, and what stands in for the start of a scene too long to send."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from storykeeper.history.caches import PromptCache
from storykeeper.prompt.rendering import SummaryRenderer
from storykeeper.prompt.report import Span
from storykeeper.story.ranges import spelled
from storykeeper.story.sentences import sentences
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import Reader
from storykeeper.summaries import key_sentences
from storykeeper.summaries.catalog import Piece, merges_itself
from storykeeper.summaries.lines import TranscriptLine, is_quoted, line_of, lines_of

_SHORTEST_EXCERPT = 30  # tokens
_USUAL_EXCERPT = 60  # tokens, with its heading
_MOST_MESSAGES_READ = 150
_NO_ROOM = "Some summaries had no room. Raise memory_budget, or see what health advises."


@dataclass(frozen=True, slots=True)
class SummaryText:
    text: str = ""
    keys: frozenset[str] = frozenset()  # of the parts that it holds whole
    spans: Sequence[Span] = ()
    fallbacks: tuple[str, ...] = ()


def story_so_far(
    renderer: SummaryRenderer, cache: PromptCache, pieces: Sequence[Piece], *, most: int, share: int
) -> SummaryText:
    """Render summaries: all of them if that takes `most` tokens or fewer, and otherwise what fits in `share`."""
    if not pieces:
        return SummaryText()
    # Beside state, summaries wait for a full merge as a matter of course, and must not crowd recall out meanwhile.
    is_routine = merges_itself(renderer.catalog.chat) and renderer.state.catalog.tokens > 0
    if is_routine:
        most = share = min(most, share + sum(p.tokens for p in pieces if p.placed.record.authored))
    key, room = (renderer.voice.reader, renderer.state.settled, tuple(pieces)), (most, share, is_routine)
    known = cache.summary_texts.get(key)
    if known is None or known[0] != room:
        known = cache.summary_texts[key] = room, _fitted(renderer, pieces, most, share, is_routine=is_routine)
    return known[1]


def _fitted(
    renderer: SummaryRenderer, pieces: Sequence[Piece], most: int, share: int, *, is_routine: bool
) -> SummaryText:
    if (
        sum(piece.tokens for piece in pieces) <= most
        and estimate_tokens(text := _text(renderer, pieces)) <= most
    ):
        return SummaryText(text, frozenset(piece.part.key for piece in pieces), renderer.spans(pieces))
    fitted = _thinned(renderer, pieces, min(share, most))
    kept, whole = list(fitted.values()), {piece for piece in fitted if fitted[piece] is piece}
    lacks_the_users = any(piece.placed.record.authored and piece not in whole for piece in pieces)
    return SummaryText(
        _text(renderer, kept),
        frozenset(piece.part.key for piece in whole),
        renderer.spans(kept),
        (_NO_ROOM,) if lacks_the_users or not is_routine else (),
    )


def with_key_lines_within(pieces: Sequence[Piece], room: int, usual: int) -> Sequence[Piece]:
    """Leave out the model-free summaries that have no room, if theirs is less than the `usual` share."""
    quoted = [piece for piece in pieces if is_quoted(piece)] if room < usual else []
    if sum(piece.tokens for piece in quoted) <= room:
        return pieces
    # The opening, and then the newest, which are the least likely to be out of date.
    left_out = set()
    for piece in [quoted[0], *quoted[:0:-1]]:
        if piece.tokens > room:
            left_out.add(piece)
        else:
            room -= piece.tokens
    return [piece for piece in pieces if piece not in left_out]


def _text(renderer: SummaryRenderer, pieces: Sequence[Piece]) -> str:
    """The parts of one summary share a heading. Those of a merge tell of different times, so each has its own."""
    groups = (list(own) for _, own in groupby(pieces, lambda p: p if p.part.folds else p.placed))
    return "\n\n".join(f"{renderer.heading(own)}\n{renderer.body(own)}" for own in groups)


def _thinned(renderer: SummaryRenderer, pieces: Sequence[Piece], room: int) -> dict[Piece, Piece]:
    """Return what is sent of each part that has any room, in story order.

    The user's own go first, then the opening and the newest. The rest share what is left, or the longest-reaching do.
    """
    first = dict.fromkeys([*(p for p in pieces[::-1] if p.placed.record.authored), pieces[0], pieces[-1]])
    middle = sorted((p for p in pieces[::-1] if p not in first), key=lambda piece: -len(piece.leaves))
    kept: dict[Piece, Piece] = {}

    def take(piece: Piece, allowance: int) -> None:
        nonlocal room
        if room >= _SHORTEST_EXCERPT and (fitting := _within(renderer, piece, min(room, allowance))):
            kept[piece] = fitting
            room -= _size(renderer, fitting)

    # Each gets no more than its part of the room, so that one long summary does not crowd out the rest.
    allowance = max(room // min(len(pieces), 3), _USUAL_EXCERPT)
    for piece in first:
        is_the_users = piece.placed.record.authored and piece.tokens < room - 2 * _USUAL_EXCERPT
        take(piece, room if is_the_users else allowance)
    # The shortest first, so that what they leave of an equal share goes to the longer.
    chosen = sorted(middle[: max(room // _USUAL_EXCERPT, 1)], key=lambda piece: piece.tokens)
    for done, piece in enumerate(chosen):
        take(piece, room // (len(chosen) - done))
    return {piece: kept[piece] for piece in pieces if piece in kept}


def _within(renderer: SummaryRenderer, piece: Piece, room: int) -> Piece | None:
    """A part, or its key sentences. Stored text is never changed to make room."""
    if (size := _size(renderer, piece)) <= room:
        return piece
    label = "" if is_quoted(piece) else "(Excerpts) "
    if (left := room - (size - piece.tokens) - len(label) // 2) < _SHORTEST_EXCERPT // 2:
        return None
    lines = tuple(lines_of(piece))
    excerpt = _key_sentences(lines, left) if is_quoted(piece) else _whole_sentences(lines, left)
    shorter = replace(piece, part=replace(piece.part, text=label + excerpt))
    return shorter if excerpt and _size(renderer, shorter) <= room else None


def _size(renderer: SummaryRenderer, piece: Piece) -> int:
    return estimate_tokens(_text(renderer, [piece])) + 2


def earlier_in_the_scene(renderer: SummaryRenderer, window_start: int, room: int) -> SummaryText:
    """Key lines from the part of the open scene that the window has jumped past, and no summary tells of."""
    chronicle = renderer.catalog.story[-1]
    transcript, chat = chronicle.transcript, chronicle.chat
    if not chat.has_scenes or room < _SHORTEST_EXCERPT:
        return SummaryText()
    dropped = transcript.within([(max(chronicle.open_from, chat.start_mark or 0), window_start - 1)])
    dropped &= transcript.columns["live"] & ~transcript.columns["pinned"] & transcript.memorable
    standing = renderer.catalog.standing(renderer.voice.reader)
    start = renderer.catalog.here, chronicle.open_from
    told = standing[bisect_left(standing, start, key=lambda piece: piece.start) :]
    dropped &= ~transcript.within([(p.start[1], p.end[1]) for p in told if not p.placed.record.authored])
    # These lines carry no labels, so of several voiced at once, all must have heard them.
    for member_id in renderer.voice.reader.ids:
        dropped &= chronicle.remembered_by(Reader((member_id,)))
    if not (messages := transcript.picked(dropped, newest=_MOST_MESSAGES_READ)):
        return SummaryText()
    heading = f"[{spelled(messages[0].number, messages[-1].number).capitalize()}, key lines]"
    lines = tuple(line_of(message, chronicle) for message in messages)
    body = renderer.quoted(_key_sentences(lines, (room - estimate_tokens(heading)) * 9 // 10))
    if not body or estimate_tokens(text := f"{heading}\n{body}") > room:
        return SummaryText()
    return SummaryText(text, spans=[Span(chat.id, messages[0].number, messages[-1].number)])


@lru_cache(maxsize=256)
def _key_sentences(lines: tuple[TranscriptLine, ...], tokens: int) -> str:
    return key_sentences.quoted(lines, tokens)


@lru_cache(maxsize=1_024)
def _whole_sentences(lines: tuple[TranscriptLine, ...], tokens: int) -> str:
    """Key sentences, none of them cut short unless the text has no shorter one."""
    own = (sentence for line in lines for sentence in sentences(line.text))
    short = [each for each in own if estimate_tokens(each) + 4 <= min(tokens, key_sentences.LONGEST)]
    fitting = [TranscriptLine("", each) for each in short] or lines
    return " ".join(key_sentences.quoted(fitting, tokens).splitlines())
