"""Lines such as *** that writers put between scenes."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from storykeeper.story.messages import Message

_BREAK = re.compile(r" {0,3}(?:([*\-_=~#•·◆◇※⁂✦★━─—＊])(?: {0,2}\\?\1){2,}|⁂|\\\*(?: ?\\\*){2,})\s*")
_FENCE = re.compile(r"\s*(```+|~~~+(?=\w))")
_BLOCK_TAG = re.compile(
    r"<(/?)(?:div|details|pre|code|table|style|script|section|blockquote)\b[^<>]*>", re.IGNORECASE
)


def breaks(text: str) -> Iterator[tuple[int, int]]:
    """Where each break line starts and ends, outside code and HTML blocks."""
    start, fence, depth = 0, "", 0
    for line in text.splitlines(keepends=True):
        if fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif opened := _FENCE.match(line):
            fence = "" if opened[1] in line[opened.end() :] else opened[1]
        elif not depth and _BREAK.fullmatch(line):
            yield start, start + len(line)
        elif "<" in line:
            depth = max(0, depth + sum(-1 if tag[1] else 1 for tag in _BLOCK_TAG.finditer(line)))
        start += len(line)


def opens(text: str) -> bool:
    return next(breaks(text), (1, 1))[0] == 0


def split(text: str) -> list[str]:
    """A reply's parts. Each break line heads the part after it, and no part is only a break."""
    found = list(breaks(text))
    cuts, reached = [0], 0
    for start, end in found:
        if text[reached:start].strip():
            cuts.append(start)
        reached = end
    if len(cuts) > 1 and not text[reached:].strip():
        cuts.pop()
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


def marked_ends(messages: Sequence[Message]) -> list[int]:
    """The last message of each scene that a break line ends. A message goes with the larger half of its text."""
    ends = []
    for place, message in enumerate(messages):
        around = messages[max(0, place - 6) : place + 7]
        if (found := list(breaks(message.text))) and not _is_decoration(message, found, around):
            head, rest = message.text[: found[0][0]].strip(), message.text[found[-1][1] :].strip()
            last = place if len(head) > len(rest) else place - 1
            ends += [messages[last].number] if last >= 0 else []
    return ends


def _is_decoration(message: Message, found: Sequence[tuple[int, int]], around: Sequence[Message]) -> bool:
    """Some cards rule off a status panel in every reply."""
    inside = message.text[: found[0][0]].strip() and message.text[found[-1][1] :].strip()
    near = [other for other in around if other.speaker_id == message.speaker_id and other is not message]
    alike = sum(any(breaks(other.text)) for other in near)
    return len(near) >= 2 and alike == len(near) and bool(inside)
