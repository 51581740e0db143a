"""Summarising with no model, by quoting the sentences that say the most."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import heapify, heappop, heappush

from storykeeper.story.asides import without_asides
from storykeeper.story.irregular import BASE_FORMS
from storykeeper.story.rarity import rarity
from storykeeper.story.sentences import sentences
from storykeeper.story.text import estimate_tokens
from storykeeper.story.words import stems, words
from storykeeper.summaries.lines import TranscriptLine

LONGEST = 60  # tokens in one quoted sentence
_CANDIDATES, _STRETCHES = 160, 4
_MOST_DETAILS = 3
_WORTH_QUOTING = 0.2  # of the best sentence. Room is left over sooner than filled with chatter
_MARKUP = re.compile(r"[*_`\"“”„«»]+|<[^<>\n]{1,80}>|^\s*[#>-]+|^\[\d{4}-\d\d-\d\d\]$|\([^()]{1,30}\)")
# What people later expect to be remembered: what was done, decided, promised or revealed.
_PLOT_WORDS = re.compile(
    r"""\b(?:promis\w+|swears?|swore|vow\w*|agree[sd]|decid\w+|confess\w+|admit\w+|reveal\w*|secret|betray\w*
    |kill(?:s|ed)|murder\w*|die[sd]|dead|wounded|born|married|engaged|pregnant|adopted|hired|fired|quit
    |found|discover\w+|stole\w*|hid|hidden|buried|gave|bought|sold|lost|won|signed|started|joined|moved|arriv\w+
    |escap\w+|owes?|plan(?:s|ned|ning)?|named?|called|birthday|allergic|tomorrow|yesterday
    |(?:last|next)\ (?:night|week\w*|month|year|\w+day)
    |my\ (?:mother|mom|mum|father|dad|sister|brother|son|daughter|wife|husband|family|job))\b
    |वादा|फ़?ैसला|राज़|शादी|обеща|реши|тайн|约定|秘密|决定|約束""",
    re.IGNORECASE | re.VERBOSE,
)
# Quoted alone, these point at something that was left out.
_POINTS_BACK = re.compile(r"(?:he|she|it|they|that|this|those|these|and|but|or|then)\b", re.IGNORECASE)
_FILLER = re.compile(
    r"^(?:(?:oh|ah|uh|um|wow|woah|whoa|hey|hi|yeah|yep|yup|well|so|okay|ok|all right|anyway|actually|by the way"
    r"|btw|plus|also|haha|lol)[,!] +)+",
    re.IGNORECASE,
)
# Greeting, praising and musing fill a chat, and tell nothing that happened.
_SMALL_TALK = frozenset(
    stem
    for word in """
    wow woah whoa yay woohoo hey hi hello bye yeah yep yup okay thanks thank congrats sorry glad sure agree totally
    really super definitely absolutely truly pretty always never keep sounds looks seems must amazing awesome great
    cool nice good wonderful fantastic incredible lovely beautiful gorgeous stunning cute sweet fun blast exciting
    inspiring rewarding important special meaningful powerful positive proud grateful thankful appreciate happy
    happiness joy hope life way things stuff lot gonna wanna kinda
    """.split()  # noqa: SIM905
    for stem in stems(word)
)
_OF_ONESELF = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur)\b")
_SPECIFIC = re.compile(r"(?<=[a-z] )[A-Z][a-z]+|\b(?:\d+|two|three|four|five|six|seven|eight|nine|ten)\b")
_ADDRESSING = re.compile(r", [A-Z][a-z]+(?=[.!?])")
_FRAGMENT = 3  # words
_LINES_KEPT = 4_096  # behind a front end's sliding window, each turn weighs nearly the same lines again


@dataclass(frozen=True, slots=True)
class _Sentence:
    line: TranscriptLine
    place: int
    stretch: int  # which quarter of the text it is in
    stems: Sequence[str]  # sorted, so that sums of them round alike on every run
    appeal: float  # whatever its words
    tokens: int


def quoted(lines: Sequence[TranscriptLine], tokens: int, *, with_details: bool = False) -> str:
    """The best sentences that fit, in order, a line each. Details come last, as a list."""
    best = _best(lines, tokens)
    details = [each for each in best if with_details and _PLOT_WORDS.search(each.line.text)]
    details = details[: min(_MOST_DETAILS, len(best) // 2)]
    in_order = sorted(best, key=lambda each: (each in details, each.place))
    return "\n".join(f"- {each.line}" if each in details else str(each.line) for each in in_order)


def _best(lines: Sequence[TranscriptLine], tokens: int) -> list[_Sentence]:
    # Saying a speaker's name adds nothing, since each line begins with one.
    empty = _SMALL_TALK.union(
        *(stems(word) for name in {line.speaker for line in lines} for word in words(name))
    )
    said = list(dict.fromkeys(_split(lines, min(LONGEST, tokens), empty)))
    rarities: dict[str, float] = {}
    found = [_sentence(line, place, len(said), rarities, empty) for place, line in enumerate(said)]
    uses = Counter(stem for each in found for stem in each.stems)
    # Rare words carry a story, and those that it keeps returning to are its subject.
    weights = {stem: rarities[stem] * (1 + math.log(count) / 2) for stem, count in uses.items()}

    def worth(each: _Sentence) -> float:
        return each.appeal * sum(weights[stem] for stem in each.stems) / math.sqrt(each.tokens + 8)

    at_first = list(map(worth, found))
    left = sorted(range(len(found)), key=at_first.__getitem__, reverse=True)[:_CANDIDATES]
    chosen: list[_Sentence] = []
    taken, least = Counter[int](), max(at_first, default=0) * _WORTH_QUOTING
    # How things began is never left out, and no one stretch takes all the room.
    early = (at for at in left if found[at].stretch == 0 and found[at].tokens <= tokens)
    opening = next((at for at in early if at_first[at] > least), None)
    # A sentence's worth only falls, so the top of this heap is the best once its worth is up to date.
    heap = [(-math.inf if at == opening else -at_first[at], at) for at in left]
    heapify(heap)
    while heap:
        rank, place = heappop(heap)
        best = found[place]
        if best.tokens > tokens or (chosen and worth(best) <= least):
            continue
        if chosen and (now := -worth(best) * 0.8 ** taken[best.stretch]) > rank:
            heappush(heap, (now, place))
            continue
        chosen.append(best)
        taken[best.stretch] += 1
        tokens -= best.tokens
        weights |= {stem: weights[stem] / 4 for stem in best.stems}
    return chosen


def _split(lines: Sequence[TranscriptLine], longest: int, empty: frozenset[str]) -> Iterator[TranscriptLine]:
    for line in lines:
        room = longest - estimate_tokens(line.speaker) - 3
        for sentence in _quotable_sentences(line.text, room, empty):
            if (size := estimate_tokens(sentence)) > room > 0:
                cut = sentence[: len(sentence) * room // size]
                sentence = f"{cut.rpartition(' ')[0] or cut}…"
            yield TranscriptLine(line.speaker, sentence)


@lru_cache(maxsize=_LINES_KEPT)
def _quotable_sentences(text: str, room: int, empty: frozenset[str]) -> Sequence[str]:
    """Sentences, joined where one makes no sense without the other."""
    found: list[str] = []
    for written in sentences(without_asides(text, " ")):
        sentence = " ".join(_MARKUP.sub("", written).split())
        if (plain := _FILLER.sub("", sentence)) != sentence:
            sentence = plain[:1].upper() + plain[1:]
        if not words(sentence):
            continue
        before = found[-1] if found else ""
        completes = (
            before.endswith(".")
            and (len(before.split()) <= _FRAGMENT or _POINTS_BACK.match(sentence))
            and not all(empty >= set(stems(word)) for word in words(before))
        )
        if completes and estimate_tokens(joined := f"{before} {sentence}") <= room * 2 // 3:
            found[-1] = joined
        else:
            found.append(sentence)
    return found


def _sentence(
    line: TranscriptLine, place: int, count: int, rarities: dict[str, float], empty: frozenset[str]
) -> _Sentence:
    own, appeal = _weighed(line, empty)
    for stem, weight in own.items():
        rarities.setdefault(stem, weight)
    return _Sentence(
        line, place, place * _STRETCHES // count, sorted(own), appeal, estimate_tokens(str(line)) + 1
    )


@lru_cache(maxsize=_LINES_KEPT)
def _weighed(line: TranscriptLine, empty: frozenset[str]) -> tuple[Mapping[str, float], float]:
    """The rarity of each stem that says something, and the sentence's appeal whatever its words."""
    said = [(word, stem) for word in words(_ADDRESSING.sub("", line.text)) for stem in stems(word)]
    own = {
        stem: 0.25 + rarity(word if word.isascii() else stem)
        for word, stem in reversed(said)
        if stem not in empty
    }
    in_the_past = any(word.endswith("ed") or word in BASE_FORMS for word, stem in said if stem in own)
    factors = (
        (1.6, _PLOT_WORDS.search(line.text)),
        (1.3, in_the_past),
        (1.4, _OF_ONESELF.search(line.text)),
        (1.3, any(not empty >= set(stems(word)) for word in _SPECIFIC.findall(line.text))),
        (0.4, line.text.endswith(("?", "？", "--", "—"))),
        (0.6, _POINTS_BACK.match(line.text)),
        (0.8 ** sum(stem in _SMALL_TALK for _, stem in said), True),
        (len(own) / 4, len(own) < 4),
    )
    return own, math.prod(factor for factor, applies in factors if applies)
