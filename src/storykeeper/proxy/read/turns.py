"""A request's history as turns, each with its speaker and without what the front end added to it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from storykeeper.proxy.read.markup import without_our_sections
from storykeeper.proxy.read.reading import Reading, SentMessage
from storykeeper.story.commands import find_commands
from storykeeper.story.messages import Role, wording_key
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.text import spans_between

SHORTEST_QUOTED = 12  # characters; a shorter secret could be any text's words

TextSpan = tuple[int, int]  # of characters

_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_LABEL = re.compile(r"([^:\n]{1,200}):(?: |\Z)")
# The short tags of emphasis, and the one that marks an aside, are the player's own.
_WRAPPED = re.compile(r"<(?!ooc>)([^\W\d][\w -]{2,60})>\s*+(.*)</\1>", re.DOTALL | re.IGNORECASE)
_ONLY_TAGS = re.compile(r"(?:\s*+</?[\w -]{1,60}>)*+\s*+")
_OPENING = 60  # characters by which a reply is known again. Front ends often trim its end
_SHORTEST_OPENING = 20
_MOST_JOINED = 60  # paragraphs in which to look for messages that were joined
_MOST_WRAPPERS = 4


@dataclass(frozen=True, slots=True)
class Turn:
    role: Role
    text: str
    key: int
    speaker: str = ""  # if the request says
    place: int = 0  # of its message in the request
    span: TextSpan = (0, 0)  # its part of that message, with its label and wrapper
    # Only a front end that syncs its chat tells these:
    signed_by: str = ""  # the id of its speaker
    at: datetime | None = None
    archived: bool = False

    @property
    def by_user(self) -> bool:
        return self.role == "user"


def paragraphs(text: str) -> list[str]:
    return [text[start:end] for start, end in _paragraph_spans(text)]


def opening_key(text: str) -> int | None:
    """The key of a reply's first words. None for a reply so short that another chat could have had it too."""
    opening = " ".join(reasoning_apart(text)[0][: 50 * _OPENING].split())[:_OPENING]
    return wording_key(opening) if len(opening) >= _SHORTEST_OPENING else None


def without_label(text: str) -> str:
    """Remove whatever looks like a speaker's label, before it is known whose names there are."""
    label = _LABEL.match(text)
    return text[label.end() :] if label else text


def possible_keys(reading: Reading, most: int) -> list[int]:
    """Keys that stored messages might have, newest first."""
    keys: dict[int, None] = {}
    for said in reversed(reading.said):
        pieces = paragraphs(said.text)[::-1] if reading.joined or reading.squashed else []
        for text in (said.text, *pieces[: most if reading.squashed else _MOST_JOINED]):
            keys |= dict.fromkeys(map(wording_key, {text, _unwrapped(without_label(text))}))
        if len(keys) >= most:
            break
    return list(keys)


def inner_label_keys(reply: str) -> list[int]:
    """The keys of a reply's later paragraphs that could be taken for another speaker's turn."""
    return [_start_key(each) for each in paragraphs(reply)[1:] if _LABEL.match(each)]


def _start_key(paragraph: str) -> int:
    return wording_key(paragraph.strip()[:_OPENING])


def split_into_turns(
    reading: Reading, names: Collection[str], known: Collection[int], inner_labels: Collection[int]
) -> list[Turn]:
    """Cut the history into all that may be a turn. `known` are the keys of the stored messages."""
    by_field = Counter(map(_as_field, names))
    fields = {_as_field(name): name for name in names if by_field[_as_field(name)] == 1}
    labels = fields | {name: name for name in names}
    turns = []
    for said in reading.history:
        may_be_joined = reading.joined and said.role != "narration"
        spans = _messages_in(said, labels, known, inner_labels) if may_be_joined else [(0, len(said.text))]
        for start, end in spans:
            label, text = _unlabelled(said.text[start:end], labels, known)
            named = labels.get(label or said.name) or said.name.replace("_", " ").strip()[:200]
            parts = list(_parts(said.role, text, known))
            # Between them, the parts cover the whole message.
            edges = [start, *(end - len(text) + at for at, _ in parts[1:]), end]
            for (_, words), (first, last) in zip(parts, pairwise(edges), strict=False):
                span = said.start + first, said.start + last
                turns.append(Turn(said.role, words, wording_key(words), named, said.place, span))
    return turns


def _parts(role: Role, text: str, known: Collection[int]) -> Iterator[tuple[int, str]]:
    """A message's story, and where each part starts. Each of the user's commands is a part of its own."""
    parts = [(0, text if role == "user" else reasoning_apart(text)[0])]
    if role == "user" and wording_key(text) not in known:
        inner = _unwrapped(text.strip())
        offset = text.index(inner)
        edges = [0, *(edge for each in find_commands(inner) for edge in (each.start, each.end)), len(inner)]
        parts = [(offset + start, inner[start:end]) for start, end in pairwise(edges)]
    for start, part in parts:
        words = without_our_sections(part).strip()
        if not _ONLY_TAGS.fullmatch(words):
            yield start, words


def _unwrapped(text: str) -> str:
    """Remove the tags that a preset puts around the user's turn."""
    for _ in range(_MOST_WRAPPERS):
        wrapped = _WRAPPED.fullmatch(text)
        if not wrapped or f"</{wrapped[1]}>" in wrapped[2]:
            break
        text = wrapped[2].strip()
    return text


def _as_field(name: str) -> str:
    """A name as SillyTavern puts it in the `name` field."""
    return re.sub(r"[^a-zA-Z0-9_]", "_", name)[:64]


def _unlabelled(text: str, names: Collection[str], known: Collection[int]) -> tuple[str, str]:
    label = _LABEL.match(text)
    if not label or label[1] not in names or wording_key(text) in known:
        return "", text
    return label[1], text[label.end() :]


def _paragraph_spans(text: str) -> list[TextSpan]:
    spans = spans_between((blank.span() for blank in _BLANK_LINE.finditer(text)), len(text))
    return [(start, end) for start, end in spans if text[start:end].strip()]


def _messages_in(
    said: SentMessage, names: Collection[str], known: Collection[int], inner_labels: Collection[int]
) -> list[TextSpan]:
    """Cut a joined message where a stored one, or a speaker's label, begins."""
    text, pieces = said.text, _paragraph_spans(said.text)

    def is_known(first: int, end: int) -> bool:
        return wording_key(_unlabelled(text[pieces[first][0] : pieces[end - 1][1]], names, known)[1]) in known

    starts, at = [], 0
    while at < len(pieces):
        most = len(pieces) if at == 0 or len(pieces) <= _MOST_JOINED else at
        fewest = at if len(pieces) <= _MOST_JOINED else max(at, most - 1)
        end = next((end for end in range(most, fewest, -1) if is_known(at, end)), None)
        piece = text[slice(*pieces[at])]
        if end or not at or (_unlabelled(piece, names, ())[0] and _start_key(piece) not in inner_labels):
            starts.append(at)
        at = end or at + 1
    return [(pieces[first][0], pieces[end - 1][1]) for first, end in pairwise([*starts, len(pieces)])]
