"""Where the live window starts.

The start is worked out from the transcript and never stored. So a preview changes nothing, a caller who
sends previews to a model of their own gets the same jumps, and a branch or a swipe needs no repair.
"""

from bisect import bisect_left

import numpy as np

from storykeeper.story.chronicle import Chronicle
from storykeeper.story.columns import Table
from storykeeper.story.transcript import Ints, Mask


def window_start(
    chronicle: Chronicle, summarised: Mask, *, first_room: int, room: int, earlier: int = 0
) -> int:
    """The first live number, after replaying every jump since the last start mark.

    The window grows until it passes its room, and then jumps. Until the first jump there is little to
    recall, so the first room is larger. `earlier` is where it started when the chat was shorter, if that is known.
    """
    transcript, chat = chronicle.transcript, chronicle.chat
    jumps, count = _Jumps(chronicle, summarised, room), len(transcript.messages)
    # A mark that lies ahead, when an old reply is written again, was not there yet.
    newest = int(transcript.numbers[-1]) if count else 0
    mark = chat.start_mark if chat.start_mark and chat.start_mark <= newest + 1 else 1
    start = marked = transcript.position(mark)
    limit = first_room if marked == 0 else room

    lifted_at = chat.window_lifted_at or 0
    if lifted := transcript.position(lifted_at + 1) if mark <= lifted_at <= newest else 0:
        start = max(start, min(jumps.earliest_fitting(lifted, limit), lifted - 1))
    if (landed := transcript.position(earlier)) > start:
        start, limit = landed, room
    while (end := jumps.overflow(start, limit)) <= count:
        landing = max(jumps.landing(start, end), start + 1)
        if landing >= count:  # the newest stays, whatever its size
            break
        start, limit = landing, room
    if not chat.keeps_closed_scenes_live and jumps.scene_start(start, count) > lifted:
        start = max(start, min(jumps.scene_start(start, count), jumps.with_tail(count)))
    return mark if start == marked else int(transcript.numbers[start])


def moves_only_when_full(chronicle: Chronicle) -> bool:
    """Whether only size moves the window: not a scene's end, nor a mark that still lies ahead."""
    chat, numbers = chronicle.chat, chronicle.transcript.numbers
    furthest_mark = max(chat.start_mark or 0, chat.window_lifted_at or 0)
    return chat.keeps_closed_scenes_live and len(numbers) > 0 and furthest_mark <= numbers.item(-1)


def has_room(chronicle: Chronicle, start: int, room: int) -> bool:
    """Whether the messages from this number on fit, so that none of them has caused a jump."""
    transcript = chronicle.transcript
    window = transcript.columns.part(transcript.position(start), len(transcript.columns))
    return int(_sizes(window).sum()) <= room


def _sizes(columns: Table) -> Ints:
    """The tokens that each message takes of the window."""
    sizes: Ints = columns["size"] * (columns["live"] & ~columns["pinned"])
    return sizes


class _Jumps:
    """Where a full window lands. Positions count messages, and an `end` is just past the newest."""

    def __init__(self, chronicle: Chronicle, summarised: Mask, room: int) -> None:
        transcript, self._room, self._tail = chronicle.transcript, room, max(chronicle.chat.settings.tail, 1)
        sizes = _sizes(transcript.columns) * ~summarised
        self._before = np.append(0, sizes).cumsum()  # the tokens before each position
        self._counted = np.flatnonzero(sizes > 0)
        has_scenes = chronicle.chat.has_scenes
        self._starts = np.searchsorted(transcript.numbers, chronicle.lasts + 1).tolist() if has_scenes else []
        # A recap that has gone stale still counts, or an old edit would move every jump since.
        waiting = [first for first, _ in chronicle.unrecapped if has_scenes]
        self._unrecapped = np.searchsorted(transcript.numbers, waiting).tolist()

    def overflow(self, start: int, tokens: int) -> int:
        return int(self._before.searchsorted(self._before[start] + tokens, side="right"))

    def earliest_fitting(self, end: int, tokens: int) -> int:
        return int(self._before.searchsorted(self._before[end] - tokens))

    def with_tail(self, end: int) -> int:
        kept = max(int(self._counted.searchsorted(end)) - self._tail, 0)
        tail_start = int(self._counted[kept]) if len(self._counted) else 0
        return max(tail_start, self.earliest_fitting(end, self._room))

    def scene_start(self, earliest: int, end: int) -> int:
        """The start of the newest scene, or of an earlier one that has no recap to stand for it yet."""
        begun = bisect_left(self._starts, end)
        newest = self._starts[begun - 1] if begun else 0
        return min([newest, *self._unrecapped[(at := bisect_left(self._unrecapped, earliest)) : at + 1]])

    def landing(self, start: int, end: int) -> int:
        """On a scene's start, or if the newest scene is too large for that, halfway."""
        earliest = max(start + 1, self.earliest_fitting(end, self._room))
        scene = self.scene_start(earliest, end)
        target = scene if scene >= earliest else self.earliest_fitting(end, self._room // 2)
        return min(target, self.with_tail(end), end - 1)
