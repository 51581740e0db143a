"""Where the live window starts.

The start is worked out from the transcript and never stored. So a preview changes nothing, a caller who
sends previews to a model of their own gets the same jumps, and a branch or a swipe needs no repair.
"""

import numpy as np

from storykeeper.story.transcript import Transcript


def window_start(transcript: Transcript, *, first_room: int, room: int) -> int:
    """The first live number, after replaying every jump since the last start mark.

    The window grows until it passes its room, then jumps forward to fill half of it. Until the first
    jump there is little to recall, so the first room is larger.
    """
    chat, columns = transcript.chat, transcript.columns
    sizes = columns["size"] * (columns["live"] & ~columns["pinned"])
    before = np.concatenate([[0], np.cumsum(sizes)])  # the tokens before each position
    counted = np.flatnonzero(sizes)
    # A mark that lies ahead, when an old reply is written again, was not there yet.
    newest = int(transcript.numbers[-1]) if len(sizes) else 0
    mark = chat.start_mark if chat.start_mark and chat.start_mark <= newest + 1 else 1
    start = marked = transcript.position(mark)
    limit = first_room if marked == 0 else room

    def earliest_fitting(end: int, tokens: int) -> int:
        return int(np.searchsorted(before, before[end] - tokens))

    if chat.window_lifted_at and mark <= chat.window_lifted_at <= newest:
        end = transcript.position(chat.window_lifted_at + 1)
        start = max(start, min(earliest_fitting(end, limit), end - 1))
    while (end := int(np.searchsorted(before, before[start] + limit, side="right"))) <= len(sizes):
        kept = int(np.searchsorted(counted, end)) - max(chat.settings.tail, 1)
        with_tail = max(int(counted[max(kept, 0)]), earliest_fitting(end, room))
        landing = min(earliest_fitting(end, room // 2), with_tail, end - 1)
        if max(landing, start + 1) >= len(sizes):  # the newest message stays, whatever its size
            break
        start, limit = max(landing, start + 1), room
    return mark if start == marked else int(transcript.numbers[start])
