"""The earlier texts that a writer is shown, and tracing what it took from them back to their messages."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

from storykeeper.story.messages import DIGESTS
from storykeeper.story.ranges import Range, merged, runs
from storykeeper.story.sources import Influence, Sources
from storykeeper.story.story_text import shown_text
from storykeeper.story.telling_words import telling_terms
from storykeeper.story.visibility import USER, Reader
from storykeeper.story.words import terms
from storykeeper.summaries.catalog import Point, SummaryCatalog, fact_key

_AnySources = TypeVar("_AnySources", bound=Sources)
_LOOKED_BACK = 50  # summaries


@dataclass(frozen=True, slots=True)
class EarlierText:
    """Something that was written from earlier messages. All of a request's audience must be allowed to read it."""

    text: str
    place: int
    """Of the chat that it tells of."""
    sources: Sources
    cites: tuple[int, ...] = ()
    """The messages that its words most likely come from."""


def summary_before(catalog: SummaryCatalog, start: Point, audience: Collection[str]) -> list[EarlierText]:
    """Return the parts of the last summary before a point that a whole audience may read."""
    readable = [catalog.readable_by(Reader((each,))) for each in audience]
    end = bisect_left(catalog.placed, start, key=lambda each: each.start)
    for placed in reversed(catalog.placed[max(0, end - _LOOKED_BACK) : end]):
        record = placed.record
        if record.level or not record.approved or placed.end >= start:
            continue
        parts = [p.part for p in catalog.pieces[placed] if all(p.part.key in keys for keys in readable)]
        if parts:
            return [
                EarlierText(part.text, placed.end[0], Sources(notes=(part.key,)) if record.authored else part)
                for part in (parts if record.authored else parts[-2:])  # of a long scene, its end
            ]
    return []


def influenced(
    sources: _AnySources,
    written: str,
    *,
    given: str,
    earlier: Sequence[EarlierText],
    catalog: SummaryCatalog,
    place: int,
) -> _AnySources:
    """Return a text's sources with what it owes to the earlier texts. `given` is the rest of its request."""
    if not earlier:
        return sources
    names = (
        name for chronicle in catalog.story for m in chronicle.chat.members for name in m.character.names
    )
    new = telling_terms(written) - set(terms(" ".join([given, *names])))
    shown, borrowed = defaultdict[int, list[Range]](list), defaultdict[int, set[int]](set)
    facts, notes = dict.fromkeys(sources.facts), dict.fromkeys(sources.notes)

    @cache
    def terms_at(point: Point) -> set[int]:
        return set(terms(shown_text(catalog.story[point[0]].transcript.message(point[1]))))

    for each in earlier:
        for back, ranges in each.sources.worded():
            shown[each.place - back] += ranges
        untraced = new.intersection(terms(each.text))
        for point in _messages_behind(each, catalog):
            if not untraced:
                break
            if found := untraced & terms_at(point):
                borrowed[point[0]].add(point[1])
                untraced -= found
        # A word that no message has was the helper's own, or else the user's.
        if untraced or not each.sources.covers:
            notes |= dict.fromkeys(each.sources.notes)
            facts |= dict.fromkeys(_facts_with(untraced, each.sources.facts, catalog))

    def influence(of: int) -> Influence:
        taken = runs(borrowed[of])
        digest = sum(catalog.story[of].transcript.digests(taken).tolist()) % DIGESTS
        return Influence(place - of, tuple(merged(shown[of])), taken, digest)

    influences = tuple(influence(of) for of in sorted(shown) if of >= 0 and shown[of])
    return replace(sources, influences=influences, facts=tuple(facts), notes=tuple(notes))


def _messages_behind(text: EarlierText, catalog: SummaryCatalog) -> Iterator[Point]:
    """The likeliest first, and then the newest, which spreads the dependants of a word over its mentions."""
    yield from ((text.place, number) for number in text.cites)
    for back, ranges in text.sources.worded():
        transcript = catalog.story[text.place - back].transcript
        for run in reversed(ranges):
            yield from (
                (text.place - back, n) for n in transcript.numbers[transcript.span(*run)][::-1].tolist()
            )


def _facts_with(wanted: set[int], keys: Collection[str], catalog: SummaryCatalog) -> Iterator[str]:
    for fact in catalog.facts(USER).history if wanted and keys else ():
        if (key := fact_key(fact)) in keys and not wanted.isdisjoint(terms(fact.text)):
            yield key
