"""Comparing a request with one stored chat: what has happened in it, and whether it is that chat at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from storykeeper.proxy.align import notes
from storykeeper.proxy.align.aligning import MOST_UNDONE, Alignment, align
from storykeeper.proxy.align.matching import TELLING, Stored, is_shortened
from storykeeper.proxy.align.pinning import MOST_PROMPTS, count_pinned, find_pinned
from storykeeper.proxy.align.shortening import without_regex_changes
from storykeeper.proxy.read.reading import Reading
from storykeeper.proxy.read.turns import Turn, opening_key, paragraphs, split_into_turns, without_label
from storykeeper.story.chats import ChatInfo
from storykeeper.story.link import Link
from storykeeper.story.messages import Message, wording_key
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.text import fold

_LATELY = 12  # messages, within which a gap that grows is being trimmed
_ENOUGH_IN_COMMON = 40  # characters
_LOSSES_KEPT = 40
_MOST_NOTES = 2  # between a turn and its reply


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
    unheeded: Sequence[int] = ()
    """The user's turns that were stored as old history, because a preset's prompt after them looked like a reply."""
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
    stored = in_the_front_ends_order(chat, link, stretch)
    known = {key for message in stored for key in message.keys}
    ids = {name: member.id for member in chat.members for name in member.character.names}
    pieces = [
        replace(piece, speaker=ids[piece.speaker]) if piece.speaker in ids else piece
        for piece in split_into_turns(reading, {*ids, *reading.names}, known, link.inner_labels)
    ]
    last = next((each for each in reversed(pieces) if each.role != "narration"), None)
    unfinished = (
        last if reading.unfinished and last and last.role == "character" and last.key not in known else None
    )
    pieces = [each for each in pieces if each is not unfinished]
    turns, link = notes.sort_out(pieces, stored, link, marked=reading.marks_its_start)
    # A message that has turned out to be a note goes, and no new turn is taken for an edit of it.
    cleaned = notes.without_notes(stored, link) if link.notes != (chat.link or Link()).notes else stored
    found_notes = [
        new.number for old, new in zip(stored, cleaned, strict=True) if old.expected != new.expected
    ]
    stored = cleaned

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
    alignment = replace(alignment, missing=missing, returning=[*alignment.returning, *trimmed])
    if stretch.from_start:
        alignment = _with_older_history(stored, alignment, marked=reading.marks_its_start)
    match = Match(
        chat,
        replace(link, losses=tuple(losses[-_LOSSES_KEPT:])),
        turns,
        alignment.within_its_branch(),
        stored,
        {message.number: message for message in stretch.messages},
        unfinished,
        same_cast=_names_the_cast(reading, chat),
        answered=_is_answered(link, stored, turns, alignment),
        squashed=_is_squashed(reading, link, stored),
        unheeded=_taken_for_history(stored, link.unproven, found_notes),
    )
    return replace(match, sure=match.squashed or _is_sure(match, reading, from_start=stretch.from_start))


def in_the_front_ends_order(chat: ChatInfo, link: Link, stretch: Stretch) -> list[Stored]:
    """Return a stretch's messages as the front end would send them."""
    positions, narration, is_group = dict(link.positions), set(link.narration), len(chat.characters) > 1
    first, last = link.opening or (1, 3)

    def as_stored(message: Message) -> Stored:
        audience, number = message.audience, message.number
        is_a_note = audience.off_record and not audience.set_aside and number not in link.commands
        is_unsent = is_a_note or message.archived or (message.role == "narration" and number not in narration)
        is_named = is_group and message.role == "character" and not chat.is_merged_reply(message)
        # An earlier release stored some kinds of reasoning with the text.
        text = message.text if message.role == "user" else reasoning_apart(message.text)[0]
        return Stored(
            number,
            message.role,
            text,
            frozenset({wording_key(text), stretch.last_sent[number]}),
            message.speaker_id if is_named else "",
            audience.set_aside,
            expected=not is_unsent and bool(message.text.strip()),
            opens=first - 1 < positions.get(number, number) <= last,
            was_trimmed=positions.get(number, number) < link.oldest_sent,
        )

    return sorted(map(as_stored, stretch.messages), key=lambda each: positions.get(each.number, each.number))


def _with_older_history(stored: Sequence[Stored], alignment: Alignment, *, marked: bool) -> Alignment:
    """Store the turns from before the chat's first message, which a front end shows once its context is raised."""
    if not alignment.same or alignment.branch_at is not None:
        return alignment
    first = min(alignment.numbers)
    is_the_start = alignment.numbers[first] == next((each.number for each in stored if each.is_present), None)
    if not is_the_start or first <= (_MOST_NOTES if marked else MOST_PROMPTS):
        return alignment
    return replace(alignment, inserted=[*range(first), *alignment.inserted])


def _taken_for_history(
    stored: Sequence[Stored], unproven: Sequence[int], found_notes: Sequence[int]
) -> list[int]:
    prompts = (
        at for at, each in enumerate(stored) if each.number in found_notes and each.role == "character"
    )
    before = (each for each in reversed(stored[: next(prompts, 0)]) if each.is_present)
    return sorted(
        each.number for each in takewhile(lambda m: m.role == "user" and m.number in unproven, before)
    )


def _lately_missed(chat: ChatInfo) -> set[int]:
    link = chat.link or Link()
    return {loss.number for loss in link.losses if loss.applied and loss.seen_at > chat.next_number - _LATELY}


def _names_the_cast(reading: Reading, chat: ChatInfo) -> bool:
    """False only if a request names its characters and none of them is here."""
    named = {fold(name) for name in (reading.character, *reading.members) if name}
    named |= {fold(name) for name in reading.speakers if named}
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

    def was_relayed(text: str) -> bool:
        parts = paragraphs(text)  # a note may be joined on before it
        return any(
            opening_key("\n\n".join(parts[skipped:])) in openings for skipped in range(1 + _MOST_NOTES)
        )

    def follows_its_question(place: int) -> bool:
        # A note that the front end injects may stand between the two.
        before = next((each for each in range(place - 1, -1, -1)[: 1 + _MOST_NOTES] if is_stored(each)), None)
        return place == 0 if before is None else before == place - 1 or turns[before].by_user

    return any(
        turns[place].role == "character" and was_relayed(turns[place].text) and follows_its_question(place)
        for place in sorted([*alignment.edited, *alignment.new])[: 1 + _MOST_NOTES]
        if place not in alignment.edited or opening_key(texts[numbers[place]]) not in openings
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
