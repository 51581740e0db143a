"""Storing what has changed in a front end's chat, through the proxy's ingestion. Nothing is ever deleted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC

from storykeeper.proxy.align.aligning import Alignment
from storykeeper.proxy.align.comparing import Match, Stretch, in_the_front_ends_order
from storykeeper.proxy.ingest.ingesting import A_BACKLOG, Ingested, ingest
from storykeeper.proxy.read.reading import Reading
from storykeeper.proxy.read.turns import Turn
from storykeeper.store import chats, messages, pacing, wordings
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.link import Link
from storykeeper.story.mirror import Line
from storykeeper.sync import attachments, cast
from storykeeper.sync.listing import Listing, Paired, is_identical
from storykeeper.sync.pairing import BY_WORDING, in_order, shared_start
from storykeeper.sync.wire import Content

_CONTEXT = 40  # messages before the first change, which may hold the whisper that a new reply answers
_LATEST_YEAR = 9_997


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of storing a listing."""

    lines: Sequence[Line]
    """With their numbers."""
    ingested: Ingested | None = None
    """What was ingested, if anything had changed."""
    places: Sequence[int] = ()
    """The place in the listing of each turn that was ingested."""
    added: Collection[int] = ()
    """The places of the messages that are new here."""
    is_in_play: bool = False
    """Whether the chat was synced before, so that those are play that it has missed, and not an import."""
    is_backlog: bool = False
    """Whether they are so many that paid work on them waits."""


def store(db: Db, chat: ChatInfo, listing: Listing, found: Paired, chronicle: Chronicle | None) -> Outcome:
    """Bring a chat in line with a listing. `chronicle` tells who missed the scene of an inserted message."""
    lines = [_carried_over(listing, place, found.was.get(place)) for place in range(len(listing.lines))]
    same = shared_start(found.old, lines)
    if same == len(lines) == len(found.old):
        return Outcome(lines)

    start = max(0, same - _CONTEXT)
    numbers = {line.number for line in (*lines[start:], *found.old[start:]) if line.number}
    first, last = min(numbers, default=1), max(numbers, default=0)
    with pacing.unlocked(db):  # `ingest` stops if the chat changes meanwhile
        held = {
            each.number: each for each in messages.load(db, chat.id, first, last) if each.number in numbers
        }
        # A message that the user has erased here stays erased.
        places = [
            place
            for place, line in enumerate(lines[start:], start)
            if not line.is_blank and (line.number in held if line.number else place in listing.keys)
        ]
        stretch = Stretch(list(held.values()), wordings.keys_between(db, chat.id, first, last), start == 0)
        match = _match(chat, stretch, listing, found, {place: lines[place] for place in places})
    reading = Reading.of_known_turns("reply")
    was_synced = any(was.id != BY_WORDING for was in found.was.values())
    done = ingest(db, match, reading, "", chronicle, is_all_unseen=was_synced)

    for at, place in enumerate(places):
        lines[place] = line = lines[place]._replace(number=done.numbers[at])
        if line.number in held and line != found.was[place]:
            _follow_details(db, chat, line, found.was[place], listing.contents.get(place))
        if content := listing.contents.get(place):
            old = held.get(line.number)
            if content.attachments or (old and old.attachments) or at in match.alignment.edited:
                attachments.follow(db, chat.id, line.number, content.attachments, is_new=old is None)
    is_backlog = len(match.alignment.new) + len(match.alignment.inserted) > A_BACKLOG
    if is_backlog and chat.next_number == 1:
        speakers = ((number, match.turns[at].signed_by) for at, number in done.numbers.items())
        cast.guess_knowledge(db, chats.load(db, chat.id), speakers)
    added = {place for place in places if lines[place].number not in held}
    return Outcome(lines, done, places, added, was_synced, is_backlog)


def _follow_details(db: Db, chat: ChatInfo, line: Line, was: Line, content: Content | None) -> None:
    """Store a change to whether a message is hidden, or to who says it."""
    is_signed_anew = content and was.id != BY_WORDING and not is_identical(line, was)
    speaker_id = cast.speaker_id(chat, content) if content and is_signed_anew else ""
    if not speaker_id and line.hidden == was.hidden:
        return
    before = messages.record(db, chat.id, line.number)
    archived = before.archived if line.hidden == was.hidden else line.hidden
    if (after := replace(before, speaker_id=speaker_id or before.speaker_id, archived=archived)) != before:
        messages.rewrite(db, chat.id, after)


def _carried_over(listing: Listing, place: int, was: Line | None) -> Line:
    """A line with the number of the message that it was. A blank one keeps it, and so its audience."""
    line = listing.lines[place]
    if was is None:
        return line
    if is_identical(line, was):
        return was if was.hidden == line.hidden else was._replace(hidden=line.hidden)
    return line._replace(number=was.number, is_blank=bool(was.number) and place not in listing.keys)


def _match(
    chat: ChatInfo, stretch: Stretch, listing: Listing, found: Paired, lines: Mapping[int, Line]
) -> Match:
    """Say in the proxy's terms what is known for certain here. `lines` are by place in the listing."""
    link, held = chat.link or Link(), {each.number: each for each in stretch.messages}
    stored = in_the_front_ends_order(chat, link, stretch)
    turns, same, edited = list[Turn](), dict[int, int](), dict[int, int]()
    for at, (place, line) in enumerate(lines.items()):
        is_same = line.number and (
            is_identical(line, found.was[place]) or stretch.last_sent[line.number] == listing.keys[place]
        )
        if is_same:
            message, same[at] = held[line.number], line.number
            turns.append(Turn(message.role, message.text, stretch.last_sent[line.number], place=at))
        else:
            turns.append(_turn(chat, listing, place, at))
            edited |= {at: line.number} if line.number else {}

    numbers = dict(sorted((same | edited).items()))
    places, kept = list(numbers), set(numbers.values())
    unmoved = {places[at] for at, _ in in_order(list(numbers.values()), [each.number for each in stored])}
    added, last_known = [at for at in range(len(turns)) if at not in numbers], max(numbers, default=-1)
    alignment = Alignment(
        same,
        edited,
        moved=frozenset(numbers.keys() - unmoved),
        inserted=[at for at in added if at < last_known],
        new=[at for at in added if at > last_known],
        missing=[
            number for number, each in held.items() if number not in kept and not each.audience.set_aside
        ],
        returning=[number for number in kept if held[number].audience.set_aside],
    )
    return Match(chat, link, turns, alignment, stored, held)


def _turn(chat: ChatInfo, listing: Listing, place: int, at: int) -> Turn:
    content = listing.contents[place]
    assert content.role != "note"
    written = content.at if content.at and 1 < content.at.year <= _LATEST_YEAR else None
    return Turn(
        content.role,
        content.text,
        listing.keys[place],
        place=at,
        signed_by=cast.speaker_id(chat, content),
        at=written.replace(tzinfo=written.tzinfo or UTC) if written else None,
        archived=listing.lines[place].hidden,
    )
