"""Who may hear each turn that is not stored yet. It is the same whether or not storing it succeeds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby

from storykeeper.errors import Error
from storykeeper.history.writing import follows_its_whisper, loses_listeners
from storykeeper.proxy.align.comparing import Match
from storykeeper.proxy.align.matching import ALIKE, is_rewording, likeness
from storykeeper.proxy.read.turns import SHORTEST_QUOTED, Turn, opening_key
from storykeeper.story.chats import ChatInfo
from storykeeper.story.commands import as_stored, whole_command
from storykeeper.story.messages import EVERYONE, Audience, Message, Role
from storykeeper.story.visibility import Reader, Spoken, reply_audience

_SECRETS_COMPARED = 20


@dataclass(frozen=True, slots=True)
class Incoming:
    """A turn as it is to be stored."""

    role: Role
    text: str
    speaker_id: str
    """Empty for narration, and for a reply that nothing gives to one character."""
    audience: Audience
    complaint: str = ""
    """What is wrong with it, if it is a mistyped command."""


def when_resent(message: Message) -> Audience:
    """The audience of a message, once it is no longer set aside."""
    if not message.audience.set_aside:
        return message.audience
    is_command = message.role == "user" and whole_command(message.text) is not None
    return replace(message.audience, set_aside=False, off_record=is_command)


def answer_audience(chat: ChatInfo, replier: Reader, earlier: Sequence[Spoken]) -> Audience:
    """The audience of a reply to these turns."""
    return _answering(chat, replier, reversed(earlier))


def _answering(chat: ChatInfo, replier: Reader, backwards: Iterable[Spoken]) -> Audience:
    """What follows a whisper before any reply does not end it, since that may be a preset's words."""

    def newest_first() -> Iterator[Spoken]:
        for by_user, run in groupby(backwards, lambda each: each.role == "user"):
            # Within the user's run, the whispers count as the newest.
            yield from sorted(run, key=lambda each: by_user and each.audience.whisper_to is None)

    return reply_audience(chat, replier, newest_first())


def incoming(chat: ChatInfo, match: Match, copies: Mapping[int, Audience]) -> dict[int, Incoming]:
    """Read each turn that does not repeat a stored message, or that answers a whisper that an edit has narrowed.

    `copies` has stored secrets' audiences, by key.
    """
    alignment, numbers, stored = match.alignment, match.alignment.numbers, match.stored
    order = {message.number: at for at, message in enumerate(stored)}
    sent, missing = set(numbers.values()), set(alignment.missing)
    new_from = min(alignment.new, default=len(match.turns))
    changed = missing | set(alignment.edited.values()) | {each.number for each in stored if each.set_aside}
    secrets = [m for number in sorted(changed) if (m := match.messages[number]).audience.is_restricted]

    edited = {match.turns[place].place for place in alignment.edited}
    found, reached = dict[int, Incoming](), 0
    narrowed: tuple[Audience, str] | None = (
        None  # the former audience of the whisper being answered, and its speaker
    )
    earlier: list[tuple[Incoming, bool]] = []  # and whether each is still in the story
    for place, turn in enumerate(match.every_turn):
        old = match.messages[numbers[place]] if place in numbers else None
        until = reached
        if old and place not in alignment.moved:
            until = order[old.number] + 1
        elif place == new_from and alignment.branch_at is None:
            until = len(stored)
        # A whisper that is not sent may still be what a reply answers.
        unsent = (
            each.number for each in stored[reached:until] if not each.set_aside and each.number not in sent
        )
        earlier += [(_unchanged(match.messages[number]), number not in missing) for number in unsent]
        reached = until
        if old and place in alignment.same:
            read = _unchanged(old)
            narrowed = None if turn.by_user and not read.audience.off_record else narrowed
            if narrowed and old.role == "character" and follows_its_whisper(old, *narrowed):
                answering = answer_audience(chat, Reader((old.speaker_id,)), [each for each, _ in earlier])
                if answering.is_restricted:
                    found[place] = read = replace(read, audience=read.audience.narrowed_by(answering))
            earlier.append((read, True))
            continue
        was_typed = old is not None and len(stored[order[old.number]].keys) > 1
        read = (
            _of_the_user(chat, turn, old, was_typed)
            if turn.by_user
            else _of_a_reply(chat, match, turn, old, earlier)
        )
        # Only what the user has just typed may repeat a secret aloud.
        if read.audience == EVERYONE and not (turn.by_user and place >= new_from):
            others = [each for each in secrets[-_SECRETS_COMPARED:] if each is not old]
            read = replace(read, audience=next(_as_a_copy(turn, copies, others), EVERYONE))
        before = old.audience if old else EVERYONE
        if turn.by_user and turn.place in edited and loses_listeners(before, read.audience):
            narrowed = before, read.speaker_id
        found[place] = read
        earlier.append((read, True))
    return found


def _unchanged(message: Message) -> Incoming:
    return Incoming(message.role, message.text, message.speaker_id, when_resent(message))


def _of_the_user(chat: ChatInfo, turn: Turn, old: Message | None, was_typed: bool) -> Incoming:
    """An edit keeps a secret, unless a typed whisper or a command has given way to something else."""
    try:
        (text, audience), complaint = as_stored(chat, turn.text), ""
    except Error as error:
        text, audience, complaint = turn.text, Audience(off_record=True), str(error)
    if old:
        before = when_resent(old)
        came_from_its_text = whole_command(old.text) or (was_typed and before.whisper_to is not None)
        if audience == EVERYONE and (not came_from_its_text or is_rewording(old.text, turn.text)):
            audience = before
        audience = replace(audience, hidden_from=before.hidden_from)
    return Incoming("user", text, turn.signed_by or chat.user_id, audience, complaint)


def _of_a_reply(
    chat: ChatInfo, match: Match, turn: Turn, old: Message | None, earlier: Sequence[tuple[Incoming, bool]]
) -> Incoming:
    opening = opening_key(turn.text) or 0
    speaker_id = old.speaker_id if old else _speaker_id(chat, turn, dict(match.link.replies).get(opening, ""))
    audience = when_resent(old) if old else EVERYONE
    is_settled = audience != EVERYONE or (old and old.audience_by == "user")
    if turn.role == "character" and not is_settled:
        hearers = dict(match.link.whispers).get(opening)
        found = [Audience(whisper_to=hearers)] if hearers else []
        if not (old and is_rewording(old.text, turn.text)):
            cast = tuple(member.id for member in chat.characters)
            replier = Reader((speaker_id,) if speaker_id in cast else cast)
            # It may have been written before the messages that are missing now went, or after.
            found.append(_answering(chat, replier, (each for each, _ in reversed(earlier))))
            found.append(_answering(chat, replier, (each for each, stays in reversed(earlier) if stays)))
        audience = reduce(Audience.narrowed_by, found, EVERYONE)
    return Incoming(turn.role, turn.text, speaker_id, audience)


def _speaker_id(chat: ChatInfo, turn: Turn, relayed_for: str) -> str:
    if turn.signed_by or turn.role == "narration":
        return turn.signed_by
    if len(chat.characters) == 1:
        return chat.characters[0].id
    member = chat.find(name) if (name := turn.speaker or relayed_for) else None
    return member.id if member else ""


def _as_a_copy(turn: Turn, copies: Mapping[int, Audience], secrets: Sequence[Message]) -> Iterator[Audience]:
    """The audiences of the secrets that a turn repeats, as when one was both moved and edited."""
    if turn.key in copies:
        yield copies[turn.key]
    for secret in secrets:
        is_a_part = len(turn.text) >= SHORTEST_QUOTED and turn.text in secret.text
        if secret.role == turn.role and (is_a_part or likeness(secret.text, turn.text) >= ALIKE):
            yield when_resent(secret)
