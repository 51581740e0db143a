"""Cutting a long message into pieces that can each be found and quoted."""

from dataclasses import dataclass

from storykeeper.story.sentences import sentence_spans
from storykeeper.story.text import estimate_tokens

# Small enough that one detail is not drowned, and that no embedding model cuts the end off.
PASSAGE_TOKENS = 140


@dataclass(frozen=True, slots=True)
class PassageSpan:
    """The characters of a text from `start` up to `end`."""

    start: int
    end: int


def passages(text: str) -> list[PassageSpan]:
    """Consecutive spans that cover a text, cut between sentences wherever they allow."""
    tokens = estimate_tokens(text)
    if tokens <= PASSAGE_TOKENS:
        return [PassageSpan(0, len(text))] if text else []
    longest = len(text) * PASSAGE_TOKENS // tokens
    spans: list[PassageSpan] = []
    start = end = 0
    for _, sentence_end in sentence_spans(text):
        if sentence_end - start > longest and end - start > longest // 4:
            spans.append(PassageSpan(start, end))
            start = end
        while sentence_end - start > longest:
            cut = text.rfind(" ", start + longest // 2, start + longest) + 1 or start + longest
            spans.append(PassageSpan(start, cut))
            start = cut
        end = sentence_end
    return [*spans, PassageSpan(start, end)]
