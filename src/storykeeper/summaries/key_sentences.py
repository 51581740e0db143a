"""Summarising with no model, by quoting the sentences that say the most."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from storykeeper.facts.spotting.asides import asides
from storykeeper.story.passages import sentences
from storykeeper.story.rarity import rarity
from storykeeper.story.text import estimate_tokens
from storykeeper.story.words import stems, words
from storykeeper.summaries.orders import Line

_LONGEST = 60  # tokens in one quoted sentence
_CANDIDATES, _STRETCHES = 160, 4
_MOST_DETAILS = 3
_MARKUP = re.compile(r"[*_`\"“”„«»]+|<[^<>\n]{1,80}>|^\s*[#>-]+|^\[\d{4}-\d\d-\d\d\]$|\([^()]{1,30}\)")
# What people later expect to be remembered: what was done, decided, promised or revealed.
_MATTERS = re.compile(
    r"""\b(?:promis\w+|swears?|swore|vow\w*|agree[sd]|decid\w+|confess\w+|admit\w+|reveal\w*|secret|betray\w*
    |kill(?:s|ed)|murder\w*|die[sd]|dead|wounded|born|married|engaged|pregnant|adopted|hired|fired|quit
    |found|discover\w+|stole\w*|hid|hidden|buried|gave|bought|sold|lost|won|signed|started|joined|moved|arriv\w+
    |escap\w+|owes?|plan(?:s|ned|ning)?|named?|called|birthday|allergic|tomorrow|yesterday
    |(?:last|next)\ (?:night|week\w*|month|year|\w+day)
    |my\ (?:mother|mom|mum|father|dad|sister|brother|son|daughter|wife|husband|family|job))\b
    |वादा|फ़?ैसला|राज़|शादी|обеща|реши|тайн|约定|秘密|决定|約束""",
    re.IGNORECASE | re.VERBOSE,
)
# Quoted alone, these say little: they point at something left out, or only react.
_LEANS = re.compile(
    r"(?:he|she|it|they|that|this|those|so|and|but|or|yeah|yes|no|oh|wow|okay|well|thanks|thank|hey|hi)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class _Sentence:
    line: Line
    place: int
    stretch: int  # which quarter of the text it is in
    stems: frozenset[str]
    appeal: float  # whatever its words
    tokens: int


def quoted(lines: Sequence[Line], tokens: int, *, with_details: bool = False) -> str:
    """The best sentences that fit, in order, a line each. Details come last, as a list."""
    chosen = [each.line for each in sorted(_best(lines, tokens), key=lambda each: each.place)]
    details = [line for line in chosen if with_details and _MATTERS.search(line.text)][
        : min(_MOST_DETAILS, len(chosen) // 2)
    ]
    return "\n".join(
        [*(str(line) for line in chosen if line not in details), *(f"- {line}" for line in details)]
    )


def _best(lines: Sequence[Line], tokens: int) -> list[_Sentence]:
    said = list(dict.fromkeys(_split(lines, min(_LONGEST, tokens))))
    rarities: dict[str, float] = {}
    found = [_sentence(line, place, len(said), rarities) for place, line in enumerate(said)]
    uses = Counter(stem for each in found for stem in each.stems)
    # Rare words carry a story, and those that it keeps returning to are its subject.
    weights = {stem: rarities[stem] * (1 + math.log(count)) for stem, count in uses.items()}

    def worth(each: _Sentence) -> float:
        return each.appeal * sum(weights[stem] for stem in sorted(each.stems)) / math.sqrt(each.tokens + 8)

    left = sorted(found, key=worth, reverse=True)[:_CANDIDATES]
    chosen: list[_Sentence] = []
    taken = Counter[int]()
    while left := [each for each in left if each.tokens <= tokens]:
        # How things began is never left out, and no one stretch takes all the room.
        opening = [each for each in left if each.stretch == 0 and not chosen]
        best = max(opening or left, key=lambda each: worth(each) * 0.8 ** taken[each.stretch])
        if chosen and worth(best) < 0.2:
            break
        chosen.append(best)
        left.remove(best)
        taken[best.stretch] += 1
        tokens -= best.tokens
        weights |= {stem: weights[stem] / 4 for stem in best.stems}
    return chosen


def _split(lines: Sequence[Line], longest: int) -> Iterator[Line]:
    for line in lines:
        text = line.text
        for aside in asides(text) if "(" in text or "[" in text or "ooc" in text.lower() else ():
            text = text.replace(aside.written, "") if aside.kind == "marked" else text
        for span in sentences(text):
            sentence = " ".join(_MARKUP.sub("", text[span.start : span.end]).split())
            room = longest - estimate_tokens(line.speaker) - 3
            if (size := estimate_tokens(sentence)) > room > 0:
                cut = sentence[: len(sentence) * room // size]
                sentence = f"{cut.rpartition(' ')[0] or cut}…"
            if words(sentence):
                yield Line(line.speaker, sentence)


def _sentence(line: Line, place: int, count: int, rarities: dict[str, float]) -> _Sentence:
    own = set()
    for word in words(line.text):
        for stem in stems(word):
            own.add(stem)
            if stem not in rarities:
                rarities[stem] = 0.1 + rarity(word if word.isascii() else stem)
    appeal = 1.6 if _MATTERS.search(line.text) else 1.0
    appeal *= 0.5 if line.text.endswith(("?", "？", "--", "—")) else 1
    appeal *= 0.65 if _LEANS.match(line.text) else 1
    appeal *= min(len(own) / 5, 1)
    return _Sentence(
        line, place, place * _STRETCHES // count, frozenset(own), appeal, estimate_tokens(str(line)) + 1
    )
