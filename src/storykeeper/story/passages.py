"""Cutting a long message into pieces that can each be found and quoted."""

import re
from dataclasses import dataclass

from storykeeper.story.text import estimate_tokens

# Small enough that one detail is not drowned, and that no embedding model cuts the end off.
PASSAGE_TOKENS = 140

_SENTENCE_END = re.compile(r"(?<=[.!?…।])[\"”’*_)\]]*\s+|[。！？][」』”]*|\n\s*")


@dataclass(frozen=True, slots=True)
class PassageSpan:
    start: int
    end: int


def sentences(text: str) -> list[PassageSpan]:
    ends = [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [PassageSpan(start, end) for start, end in zip([0, *ends], ends, strict=False) if end > start]


def passages(text: str) -> list[PassageSpan]:
    """Consecutive spans that cover a text, cut between sentences wherever they allow."""
    tokens = estimate_tokens(text)
    if tokens <= PASSAGE_TOKENS:
        return [PassageSpan(0, len(text))] if text else []
    longest = len(text) * PASSAGE_TOKENS // tokens
    spans: list[PassageSpan] = []
    start = end = 0
    for sentence in sentences(text):
        if sentence.end - start > longest and end - start > longest // 4:
            spans.append(PassageSpan(start, end))
            start = end
        while sentence.end - start > longest:
            cut = text.rfind(" ", start + longest // 2, start + longest) + 1 or start + longest
            spans.append(PassageSpan(start, cut))
            start = cut
        end = sentence.end
    return [*spans, PassageSpan(start, end)]
