"""Where sentences end, in any script."""

import re
from itertools import pairwise

_NO_TITLE = r"(?<!\b(?:dr|mr|ms|st|lt)\.)(?<!\bmrs\.)"
_NO_PAUSE = r"(?<!\.\.)(?<!…)"  # "her eyes are... green" goes on, unless a quotation or an action closes
_ENDINGS = (
    r"(?<=\n)\s*",
    r"[\"”’*_)\]]+\s+",
    rf"{_NO_TITLE}{_NO_PAUSE}\s+",
    r"(?<=[。！？।])[」』”]*",
    r"(?<=[!?])(?=[\u3040-\u9fff])",  # Chinese and Japanese put no space after it
)
_END = re.compile(rf"[.!?…।。！？\n](?:{'|'.join(_ENDINGS)})", re.IGNORECASE)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends, with the space after it. Together they cover the text."""
    edges = [0, *(match.end() for match in _END.finditer(text)), len(text)]
    return [(start, end) for start, end in pairwise(edges) if end > start]


def sentences(text: str) -> list[str]:
    """The sentences of a text, without the space around them."""
    return [text[start:end].strip() for start, end in sentence_spans(text)]


def open_sentence_start(text: str) -> int:
    """Where the sentence starts that a text breaks off in."""
    return max((match.end() for match in _END.finditer(text)), default=0)
