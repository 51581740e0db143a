"""Which summaries a chat should have and does not."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby

from storykeeper.story.chats import UNASSIGNED
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.days import day_of
from storykeeper.story.messages import Message, live_size
from storykeeper.story.ranges import Range, covers, without
from storykeeper.story.summaries import SummaryKind, SummaryRecord, blank
from storykeeper.story.transcript import Mask, Transcript
from storykeeper.summaries.stretches import full

_ENDING_TOKENS = 2_500  # so that each takes one request
_WELL_BEHIND = 1_000  # tokens of newer messages, after which one is seldom swiped or found to end its scene


def recaps(chronicle: Chronicle) -> list[SummaryRecord]:
    return [chronicle.layout.blank_recap(scene) for scene in chronicle.unrecapped]


def archived(chronicle: Chronicle) -> list[SummaryRecord]:
    """Entries for what was archived in the open scene, which neither the window nor a recap carries."""
    chat, transcript = chronicle.chat, chronicle.transcript
    unread = without((1, chat.imported_through), chat.scanned)  # its scenes are yet to be found
    taken = [*_taken(chronicle, "entry"), *_open_stretches(chronicle)]
    elsewhere = transcript.within([(0, chronicle.open_from - 1), *unread, *taken])
    stretches = _stretches(transcript, ~elsewhere & ~transcript.columns["live"])
    return [blank("entry", stretch[0].number, stretch[-1].number) for stretch in stretches]


def settled_in_the_open_scene(chronicle: Chronicle, planned: Sequence[SummaryRecord]) -> list[list[Message]]:
    """Return the runs of the open scene that nothing tells of, and that are well behind its newest message."""
    transcript, layout = chronicle.transcript, chronicle.layout
    start = transcript.position(chronicle.open_from)
    newer = transcript.columns["size"][start:][::-1].cumsum()
    if (end := len(transcript.messages) - int(newer.searchsorted(_WELL_BEHIND)) - 1) <= start:
        return []
    taken = [*_taken(chronicle, "entry"), *_open_stretches(chronicle), *(each.span for each in planned)]
    among = transcript.within(chronicle.chat.scanned) & transcript.columns["live"]
    among &= ~transcript.within([*taken, *layout.deleted, *layout.disabled])
    among[:start] = among[end:] = False
    return list(_stretches(transcript, among))


def stretches(runs: Sequence[Sequence[Message]], most: int, window_start: int) -> Iterator[SummaryRecord]:
    """Yield the stretches of these runs that fill a request, and a shorter one that is leaving the live window."""
    for run in runs:
        first, size = run[0], 0
        for last, message in zip([run[0], *run], run, strict=False):
            if size and size + live_size(message) > full(most):
                yield blank("stretch", first.number, last.number)
                first, size = message, 0
            size += live_size(message)
        if first.number < window_start and size >= most // 3:
            yield blank("stretch", first.number, run[-1].number)


def _open_stretches(chronicle: Chronicle) -> list[Range]:
    return [span for span in _taken(chronicle, "stretch") if span[0] >= chronicle.open_from]


def days(chronicle: Chronicle) -> list[SummaryRecord]:
    """A day is finished once another has a message. Clocks in old logs can run backwards, so a date may recur."""
    settings, newest = chronicle.chat.settings, _newest(chronicle)
    imported_weeks = [
        s.span for s in chronicle.summaries if s.kind == "week" and s.authored and s.authored.imported
    ]
    return [
        blank("day", messages[0].number, messages[-1].number, day=day.isoformat())
        for stretch in _uncovered(chronicle, [*_taken(chronicle, "day"), *imported_weeks])
        for day, group in groupby(stretch, lambda message: day_of(message.at, settings))
        if (messages := list(group))[-1] is not newest
    ]


def weeks(chronicle: Chronicle, new_days: Sequence[SummaryRecord]) -> list[SummaryRecord]:
    newest, folded = _newest(chronicle), _taken(chronicle, "week")
    this_week = _monday(day_of(newest.at, chronicle.chat.settings)) if newest else None
    every_day = sorted(
        [*(each for each in chronicle.summaries if each.kind == "day"), *new_days], key=lambda day: day.first
    )
    found = []
    for (monday, taken), group in groupby(
        every_day, lambda d: (_monday(date.fromisoformat(d.day)), covers(folded, d.first))
    ):
        if (own := list(group)) and not taken and not (monday == this_week and own[-1] is every_day[-1]):
            found.append(blank("week", own[0].first, own[-1].last, level=1, day=monday.isoformat()))
    return found


def entries(chronicle: Chronicle) -> list[SummaryRecord]:
    """An entry for every so many of the user's messages, with the replies to them."""
    every, newest = chronicle.chat.settings.summary_interval, _newest(chronicle)
    found = []
    for stretch in _uncovered(chronicle, _taken(chronicle, "entry")):
        turns = [place for place, message in enumerate(stretch) if message.role == "user"]
        starts = [0, *turns[every::every]]
        spans = list(zip(starts, [*starts[1:], len(stretch)], strict=True))
        if stretch[-1] is newest and (not turns or len(turns) % every or newest.role == "user"):
            spans.pop()
        found += [blank("entry", stretch[start].number, stretch[end - 1].number) for start, end in spans]
    return found


def endings(story: Sequence[Chronicle]) -> Iterator[SummaryRecord]:
    """Entries for what a sequel's predecessors never summarised, such as the scene that was still open."""
    for earlier in (each for each in story[:-1] if UNASSIGNED not in each.chat.extra):
        chat_id = earlier.chat.id
        taken = [
            each.span
            for owner in story
            for each in owner.summaries
            if not (each.level or each.character) and (each.until or owner.chat.id) == chat_id
        ]
        for stretch in _uncovered(earlier, [*taken, *earlier.layout.deleted, *earlier.layout.disabled]):
            first, size = stretch[0], 0
            for message, following in zip(stretch, [*stretch[1:], None], strict=True):
                if (size := size + live_size(message)) >= _ENDING_TOKENS or following is None:
                    yield blank("entry", first.number, message.number, since=chat_id, until=chat_id)
                    first, size = following or first, 0


def _taken(chronicle: Chronicle, kind: SummaryKind) -> list[Range]:
    """What the user deleted or disabled counts too, so that it is not brought back."""
    return [each.span for each in chronicle.summaries if each.kind == kind and not each.until]


def _uncovered(chronicle: Chronicle, taken: Sequence[Range]) -> Iterator[list[Message]]:
    return _stretches(chronicle.transcript, ~chronicle.transcript.within(taken))


def _stretches(transcript: Transcript, among: Mask) -> Iterator[list[Message]]:
    for run in transcript.ranges(among):
        span = transcript.span(*run)
        pairs = zip(transcript.messages[span], transcript.memorable[span], strict=True)
        if stretch := [message for message, memorable in pairs if memorable]:
            yield stretch


def _newest(chronicle: Chronicle) -> Message | None:
    return next(iter(chronicle.transcript.picked(chronicle.transcript.memorable, newest=1)), None)


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())
