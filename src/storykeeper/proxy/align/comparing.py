"""Comparing a request with one stored chat: what has happened in it, and whether it is that chat at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from storykeeper.proxy.align import notes
from storykeeper.proxy.align.aligning import MOST_UNDONE, Alignment, align
from storykeeper.proxy.align.matching import TELLING, Stored, is_shortened
from storykeeper.proxy.align.pinning import count_pinned, find_pinned
from storykeeper.proxy.align.shortening import without_regex_changes
from storykeeper.proxy.read.reading import Reading
from storykeeper.proxy.read.turns import Turn, opening_key, paragraphs, split_into_turns, without_label
from storykeeper.story.chats import ChatInfo
from storykeeper.story.commands import whole_command
from storykeeper.story.link import Link
from storykeeper.story.messages import Message, wording_key
from storykeeper.story.text import fold

_LATELY = 12  # messages, within which a gap that grows is being trimmed
_ENOUGH_IN_COMMON = 40  # characters
_LOSSES_KEPT = 40


@dataclass(frozen=True, slots=True)
class Stretch:
    """The part of a chat where a request should lie."""

    messages: Sequence[Message]
    last_sent: Mapping[int, int]  # by number, the key of the wording that the front end last sent
    from_start: bool


@dataclass(frozen=True, slots=True)
class Match:
    """A request lined up with a chat."""

    chat: ChatInfo
    link: Link
    """With what this request shows of the front end."""
    turns: Sequence[Turn]
    alignment: Alignment
    stored: Sequence[Stored] = ()
    """In the front end's order."""
    messages: Mapping[int, Message] = field(default_factory=dict)
    unfinished: Turn | None = None
    """A last reply that the model is to go on with, which is not history yet."""
    same_cast: bool = True
    answered: bool = False
    """A reply that was relayed for this chat has come back."""
    squashed: bool = False
    """The request has this chat's turns, from both sides, in one message."""
    sure: bool = False

    @property
    def every_turn(self) -> list[Turn]:
        return [*self.turns, self.unfinished] if self.unfinished else list(self.turns)

    @property
    def rank(self) -> tuple[bool, int, int, bool, float]:
        return self.sure, len(self.alignment.same), -self.alignment.changes, self.answered, self.link.at


def compare(chat: ChatInfo, stretch: Stretch, reading: Reading) -> Match:
    """Line a request up with a chat, leaving out whatever the front end is known, or now seen, to add."""
    link = chat.link or Link()
    stored = _in_the_front_ends_order(chat, link, stretch)
    known = {key for message in stored for key in message.keys}
    ids = {name: member.id for member in chat.members for name in member.character.names}
    pieces = [
        replace(piece, speaker=ids[piece.speaker]) if piece.speaker in ids else piece
        for piece in split_into_turns(reading, {*ids, *reading.names}, known)
    ]
    turns, link = notes.sort_out(pieces, stored, link, marked=reading.marks_its_start)
    # A message that has turned out to be a note goes, and no new turn is taken for an edit of it.
    found_notes = notes.only_notes(stored, link) if link.notes != (chat.link or Link()).notes else []
    stored = [replace(each, expected=False) if each.number in found_notes else each for each in stored]
    is_unfinished = (
        reading.unfinished and turns and turns[-1].role == "character" and turns[-1].key not in known
    )
    unfinished = turns.pop() if is_unfinished else None

    turns = turns[count_pinned(turns, link.pinned) :]
    if pinned := find_pinned(stored, turns, _lately_missed(chat), marked=reading.marks_its_start):
        link = replace(link, pinned=(*link.pinned, *pinned.turns))
        turns = turns[count_pinned(turns, pinned.turns) :]
    alignment = align(stored, turns)
    if _holds_another_swipe(link, stored, turns, alignment):
        alignment = align(stored, turns, apart=True)
    glued = link.unproven if reading.joined else ()
    alignment, losses = without_regex_changes(stored, turns, alignment, link.losses, chat.next_number, glued)
    prompts = [number for _, number in pinned.turns] if pinned and pinned.are_prompts else []
    missing, trimmed = [*alignment.missing, *found_notes, *prompts], pinned.trimmed if pinned else ()
    if alignment.branch_at is not None:
        missing = [number for number in missing if number <= alignment.branch_at]
    match = Match(
        chat,
        replace(link, losses=tuple(losses[-_LOSSES_KEPT:])),
        turns,
        replace(alignment, missing=missing, returning=[*alignment.returning, *trimmed]),
        stored,
        {message.number: message for message in stretch.messages},
        unfinished,
        same_cast=_names_the_cast(reading, chat),
        answered=_is_answered(link, stored, turns, alignment),
        squashed=_is_squashed(reading, link, stored),
    )
    return replace(match, sure=match.squashed or _is_sure(match, reading, from_start=stretch.from_start))


def _in_the_front_ends_order(chat: ChatInfo, link: Link, stretch: Stretch) -> list[Stored]:
    positions, narration, is_group = dict(link.positions), set(link.narration), len(chat.characters) > 1
    first, last = link.opening or (1, 3)

    def as_stored(message: Message) -> Stored:
        audience, number = message.audience, message.number
        is_a_note = audience.off_record and not audience.set_aside and not whole_command(message.text)
        is_unsent = is_a_note or message.archived or (message.role == "narration" and number not in narration)
        is_named = is_group and message.role == "character" and not chat.is_merged_reply(message)
        return Stored(
            number,
            message.role,
            message.text,
            frozenset({wording_key(message.text), stretch.last_sent[number]}),
            message.speaker_id if is_named else "",
            audience.set_aside,
            expected=not is_unsent and bool(message.text.strip()),
            opens=first - 1 < positions.get(number, number) <= last,
            was_trimmed=positions.get(number, number) < link.oldest_sent,
        )

    return sorted(map(as_stored, stretch.messages), key=lambda each: positions.get(each.number, each.number))


def _lately_missed(chat: ChatInfo) -> set[int]:
    link = chat.link or Link()
    return {loss.number for loss in link.losses if loss.applied and loss.seen_at > chat.next_number - _LATELY}


def _names_the_cast(reading: Reading, chat: ChatInfo) -> bool:
    """False only if a request names its characters and none of them is here."""
    named = {fold(name) for name in (reading.character, *reading.members) if name}
    return not named or any(fold(name) in named for m in chat.characters for name in m.character.names)


def _holds_another_swipe(
    link: Link, stored: Sequence[Stored], turns: Sequence[Turn], alignment: Alignment
) -> bool:
    """Whether an old reply has turned into another that we relayed, as when two chats get the same messages."""
    older = {m.number: m.text for m in [m for m in stored if not m.set_aside][:-MOST_UNDONE]}
    changed = (
        (opening_key(turns[place].text), older.get(number)) for place, number in alignment.edited.items()
    )
    return any(old and new in dict(link.replies) and new != opening_key(old) for new, old in changed)


def _is_answered(link: Link, stored: Sequence[Stored], turns: Sequence[Turn], alignment: Alignment) -> bool:
    """Whether a reply that we relayed follows the message that it answered, or opens the request."""
    openings, texts = dict(link.replies), {message.number: message.text for message in stored}
    numbers = alignment.numbers

    def is_stored(place: int) -> bool:
        if place not in numbers:
            return False
        ours, theirs = texts[numbers[place]], turns[place].text
        shares_a_paragraph = not set(paragraphs(ours)).isdisjoint(paragraphs(theirs))
        return place in alignment.same or shares_a_paragraph or is_shortened(ours, theirs)

    return any(
        turns[place].role == "character"
        and opening_key(turns[place].text) in openings
        and (place == 0 or is_stored(place - 1))
        for place in alignment.new[:1]
    )


def _is_squashed(reading: Reading, link: Link, stored: Sequence[Stored]) -> bool:
    """Whether the only message holds the other side's turns, or replies that we relayed after its start."""
    if not reading.is_one_message:
        return False
    said, openings = reading.said[0], dict(link.replies)
    pieces = [without_label(each) for each in paragraphs(said.text)]
    others = {
        wording_key(p) for m in stored if m.role != said.role for p in paragraphs(m.text) if len(p) >= TELLING
    }
    relayed = sum(opening_key(each) in openings for each in pieces[1:])
    # A greeting is shared by many chats, and a group's replies may be joined.
    return sum(wording_key(each) in others for each in pieces) > 1 or (
        relayed > 0 and (said.by_user or not reading.is_group)
    )


def _is_sure(match: Match, reading: Reading, *, from_start: bool) -> bool:
    """Chats that share a preset and a greeting often share the answer to it too. What follows tells them apart."""
    stored, turns, alignment = match.stored, match.turns, match.alignment
    if match.answered and match.same_cast:
        return True
    shared = set(alignment.same.values())
    if from_start and match.same_cast and shared >= {m.number for m in stored if m.is_present}:
        return any(turns[place].by_user for place in alignment.same)
    replied = (m.number for before, m in pairwise(stored) if m.role == "user" and before.role != "user")
    opening = next(replied, stored[-1].number if stored else 0) if from_start else 0
    prompts = (
        set() if reading.marks_its_start or not match.link.opening else {m.number for m in stored if m.opens}
    )
    telling = [
        turns[place] for place, number in alignment.same.items() if number > opening and number not in prompts
    ]
    if len(telling) > 2 or (telling and match.answered):
        return True
    # A request that shares little with a chat, and not its first turn, only quotes it.
    return (
        match.same_cast
        and 0 in alignment.numbers
        and (
            sum(len(turn.text) for turn in telling) >= _ENOUGH_IN_COMMON
            or bool(telling and stored[0].number in shared)
        )
    )


def after_a_gap(match: Match, reading: Reading) -> Match | None:
    """Read a request that has a chat's name, and none of its story, as the story going on after a gap.

    Only a full window can have left all that is stored behind. None, if it looks more like another story.
    """
    link, alignment = match.link, match.alignment
    opening = {each.number for each in match.stored if each.opens and not reading.marks_its_start}
    if match.sure or not match.same_cast or not opening.issuperset(alignment.same.values()):
        return None
    prompts = max(alignment.same, default=-1) + 1
    turns = match.turns[prompts:]
    is_full = sum(turn.by_user for turn in turns) > 1 and 2 * len(match.turns) >= link.turns_sent
    if (
        not is_full
        or any(turn.key in link.stranger for turn in turns)
        or (prompts and alignment.branch_at is None)
    ):
        return None
    pinned = tuple((match.turns[place].key, number) for place, number in sorted(alignment.same.items()))
    link = replace(link, pinned=link.pinned or pinned)
    return replace(match, link=link, turns=turns, alignment=Alignment(new=range(len(turns))), sure=True)
