"""Which stored chat a request belongs to. When unsure, none: two chats are never mixed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from storykeeper.proxy import turns as turn_taking
from storykeeper.proxy.aligning import MOST_UNDONE, Alignment, Stored, align
from storykeeper.proxy.reading import Reading
from storykeeper.proxy.turns import Turn, opening_key, paragraphs
from storykeeper.store import chats, messages, wordings
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo, Link
from storykeeper.story.messages import Message, wording_key
from storykeeper.story.text import fold
from storykeeper.topics.relay.commands import is_command

_KEYS_LOOKED_UP = 800
_SLACK = 60  # messages read on either side of where the request should lie
_RECENT = 12  # messages among which a front end's notes are looked for
_ENOUGH_IN_COMMON = 40  # characters


@dataclass(frozen=True, slots=True)
class Match:
    chat: ChatInfo
    turns: Sequence[Turn]
    alignment: Alignment
    notes: frozenset[int] = frozenset()
    answered: bool = False  # a reply that was relayed for this chat has come back
    sure: bool = False

    @property
    def rank(self) -> tuple[bool, int, int, bool, float]:
        played = self.chat.link.at if self.chat.link else 0
        return self.sure, len(self.alignment.same), -self.alignment.changes, self.answered, played


def called(db: Db, name: str) -> list[str]:
    """The chat with this id or title, and those that have branched from it under this name."""
    titles = chats.titles(db)
    own = [name] if name in titles else [each for each, title in titles.items() if fold(title) == fold(name)]
    return list(dict.fromkeys([*own, *wordings.chats_linked_as(db, name)]))


def recognised(db: Db, reading: Reading, named: Sequence[str] | None) -> Match | None:
    """`named` are the chats that the request's name allows, if it has one."""
    keys = turn_taking.possible_keys(reading, _KEYS_LOOKED_UP)
    fitting: list[Match] = []
    for chat_id, shared in wordings.chats_holding(db, keys, named).items():
        if any(
            len(each.alignment.same) > shared or (each.sure and not each.alignment.changes and shared)
            for each in fitting
        ):
            break  # the likeliest come first, and none of the rest can do better
        match = compared(db, chats.load(db, chat_id), reading, keys)
        fitting += [match] if match.sure or (named and match.alignment.same) else []
    if len(fitting) > 1 and not any(each.alignment.same for each in fitting):
        return None
    return max(fitting, key=lambda each: each.rank, default=None)


def compared(db: Db, chat: ChatInfo, reading: Reading, keys: Collection[int] = ()) -> Match:
    link, reach = chat.link or Link(), 2 * len(reading.said) + _SLACK
    centre = max(wordings.landmarks(db, chat.id, keys).values(), default=chat.next_number)
    near = [
        *messages.load(db, chat.id, 1, centre, reach),
        *messages.load(db, chat.id, centre + 1, centre + 4 * reach),
    ]
    last_sent = wordings.keys_between(db, chat.id, near[0].number, near[-1].number) if near else {}
    stored = [_stored(chat, message, last_sent[message.number]) for message in near]
    known = {key for message in stored for key in message.keys}

    notes = frozenset(link.notes)
    turns = _turns(chat, reading, known, notes)
    if sum(turn.key not in known for turn in turns) > 1:  # the story has moved on
        recent = [
            message
            for message, each in zip(near, stored, strict=True)
            if each.expected and not each.set_aside
        ]
        notes |= turn_taking.floating(recent[-_RECENT:], turns)
        turns = _turns(chat, reading, known, notes) if len(notes) > len(link.notes) else turns

    from_start = not near or not messages.load(db, chat.id, 1, near[0].number - 1, 1)
    alignment = align(stored, turns, from_start=from_start)
    if _holds_another_swipe(link, stored, turns, alignment):
        alignment = align(stored, turns, from_start=from_start, apart=True)
    answered = _is_answered(link, stored, turns, alignment)
    sure = answered or _is_sure(stored, turns, alignment, from_start, _names_the_cast(reading, chat))
    return Match(chat, turns, alignment, notes, answered, sure)


def _names_the_cast(reading: Reading, chat: ChatInfo) -> bool:
    """False only if a request names its characters and none of them is here."""
    named = {fold(name) for name in (reading.character, *reading.members) if name}
    return not named or any(fold(name) in named for m in chat.characters for name in m.character.names)


def _stored(chat: ChatInfo, message: Message, last_sent: int) -> Stored:
    audience = message.audience
    unsent = audience.off_record and not audience.set_aside and not is_command(message.text)
    in_a_group = len(chat.characters) > 1 and not chat.is_merged_reply(message)
    return Stored(
        message.number,
        message.role == "user",
        message.text,
        frozenset({wording_key(message.text), last_sent}),
        message.speaker_id if in_a_group and message.role == "character" else "",
        audience.set_aside,
        expected=not (unsent or message.archived or message.role == "narration" or not message.text.strip()),
    )


def _turns(chat: ChatInfo, reading: Reading, known: Collection[int], notes: Collection[int]) -> list[Turn]:
    """A speaker who is in the cast is given by id."""
    ids = {name: member.id for member in chat.members for name in member.character.names}
    found = turn_taking.turns(reading, {*ids, *reading.names}, known, notes)
    if reading.unfinished and found and not found[-1].by_user and found[-1].key not in known:
        found.pop()  # it is not history yet
    return [replace(turn, speaker=ids.get(turn.speaker, turn.speaker)) for turn in found]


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

    def is_stored(place: int) -> bool:
        ours = paragraphs(texts[alignment.numbers[place]]) if place in alignment.numbers else []
        return place in alignment.same or not set(ours).isdisjoint(paragraphs(turns[place].text))

    return any(
        not turns[place].by_user
        and opening_key(turns[place].text) in openings
        and (place == 0 or is_stored(place - 1))
        for place in alignment.new[:1]
    )


def _is_sure(
    stored: Sequence[Stored], turns: Sequence[Turn], alignment: Alignment, from_start: bool, same_cast: bool
) -> bool:
    """Chats that share a greeting often share the answer to it too. Only what follows tells them apart."""
    shared = set(alignment.same.values())
    if from_start and same_cast and shared >= {m.number for m in stored if m.expected and not m.set_aside}:
        return any(turns[place].by_user for place in alignment.same)
    replied = (m.number for before, m in pairwise(stored) if m.by_user and not before.by_user)
    opening = next(replied, stored[-1].number) if from_start else 0
    telling = [turns[place] for place, number in alignment.same.items() if number > opening]
    # A request that shares little with a chat, and not its first turn, only quotes it.
    holds_together = 0 in alignment.numbers or len(telling) > 2
    return holds_together and (
        len(telling) > 2
        or sum(len(turn.text) for turn in telling) >= _ENOUGH_IN_COMMON
        or bool(telling and stored[0].number in shared)
    )
