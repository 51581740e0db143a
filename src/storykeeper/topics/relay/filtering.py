"""Finding what a request holds that its reader may not know."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from storykeeper.errors import Error, InvalidInput
from storykeeper.proxy import secrets
from storykeeper.proxy.audiences import Incoming, when_resent
from storykeeper.proxy.reading import Reading
from storykeeper.proxy.turns import Span, Turn
from storykeeper.proxy.wire import Json, text_of
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.commands import as_stored, find_commands
from storykeeper.story.messages import Audience, Message
from storykeeper.story.text import storable
from storykeeper.story.visibility import NEVER, Reader, Spoken, is_kept_from, visible_from

WHO_REPLIES = (
    "This group has secrets, and the request does not say who is replying. Restore SillyTavern's group nudge, "
    "or put [storykeeper char={{char}}] in the system prompt."
)


@dataclass(frozen=True, slots=True)
class Readers:
    """Whoever the model writes for."""

    chat: ChatInfo
    members: Sequence[Member]
    voiced_together: bool
    """One reply speaks for them all, so it may draw on what any of them knows."""

    @classmethod
    def of(cls, chat: ChatInfo, reading: Reading) -> "Readers":
        """If the request does not say, it is the whole cast. So it is for a summary, which all will be sent."""
        if reading.kind == "impersonate":
            return cls(chat, [chat.user], False)
        if reading.kind == "utility" or len(chat.characters) == 1:
            return cls(chat, chat.characters, False)
        named = chat.find(reading.character) if reading.character else None
        return (
            cls(chat, [named], False)
            if named in chat.characters and named
            else cls(chat, chat.characters, True)
        )

    def are_denied(self, denied: Sequence[bool]) -> bool:
        """Whether to withhold something, given for each member whether it is kept from them."""
        if not self.voiced_together:
            return any(denied)
        if any(denied) and not all(denied) and self.chat.settings.group_replies != "merged":
            raise InvalidInput(WHO_REPLIES)
        return all(denied)

    def may_not_hear(self, message: Spoken) -> bool:
        return self.are_denied(
            [visible_from(self.chat, Reader((m.id,)), message) == NEVER for m in self.members]
        )

    def may_not_see(self, message: Message) -> bool:
        resent = replace(message, audience=when_resent(message)) if message.audience.set_aside else message
        return self.are_denied([is_kept_from(self.chat, Reader((m.id,)), resent) for m in self.members])

    def may_hear_typed(self, typed: str) -> bool:
        try:
            text, audience = as_stored(self.chat, typed)
        except Error:
            text, audience = typed, Audience(off_record=True)
        return not self.may_not_hear(Incoming("user", text, self.chat.user_id, audience))


@dataclass(frozen=True, slots=True)
class Withheld:
    turns: frozenset[int]
    """Their places."""
    cuts: Mapping[int, Sequence[Span]]
    """All that goes, those turns included, by the place of its message."""
    has_secrets: bool
    """As against only commands."""


def stored_secrets(chronicle: Chronicle, readers: Readers) -> list[str]:
    """The texts of a chat's messages that must not reach these readers."""
    transcript = chronicle.transcript

    def is_secret(kind: Message) -> bool:
        return when_resent(kind) != Audience() and readers.may_not_see(kind)

    return [
        each.text
        for each in transcript.picked(transcript.where(is_secret))
        if not _is_a_plain_command(each.text)
    ]


def withheld(
    sent: Sequence[Json],
    turns: Sequence[Turn],
    numbers: Mapping[int, int],
    incoming: Mapping[int, Incoming],
    readers: Readers,
    chronicle: Chronicle | None,
    known_secrets: Sequence[str],
) -> Withheld:
    """`numbers` name the turns that are stored, and `incoming` reads the rest.

    A stored turn goes by its message's audience and scene. Any other text goes by what it says.
    """
    stored = {place: chronicle.transcript.message(n) for place, n in numbers.items()} if chronicle else {}
    missed = _in_missed_scenes(chronicle, readers, stored) if chronicle else set()
    hidden, judged, cuts = set[int](), defaultdict[int, list[Span]](list), defaultdict[int, list[Span]](list)
    for place, turn in enumerate(turns):
        if message := stored.get(place):
            is_hidden = place in missed or readers.may_not_see(message)
        else:
            is_hidden = place in incoming and readers.may_not_hear(incoming[place])
        if is_hidden:
            hidden.add(place)
            cuts[turn.place].append(turn.span)
        # A message from an import may still hold a whisper as it was typed.
        if is_hidden or (message and not (turn.by_user and find_commands(message.text))):
            judged[turn.place].append(turn.span)
    has_secrets = any(not _is_a_plain_command(turns[place].text) for place in hidden)

    unstored = [
        each.text for each in incoming.values() if each.audience.is_restricted and readers.may_not_hear(each)
    ]
    for place, message_sent in enumerate(sent):
        text = storable(text_of(message_sent))
        for start, end in secrets.outside(len(text), judged[place]):
            found = list(_secrets_in(text[start:end], readers, [*known_secrets, *unstored]))
            cuts[place] += [(start + first, start + last) for first, last in found]
            has_secrets |= bool(found)
    return Withheld(frozenset(hidden), dict(cuts), has_secrets)


def _in_missed_scenes(chronicle: Chronicle, readers: Readers, stored: Mapping[int, Message]) -> set[int]:
    if not chronicle.ends or len(chronicle.chat.characters) < 2:
        return set()
    masks = [chronicle.attended(member.id) for member in readers.members]
    was_there = any if readers.voiced_together else all
    positions = {place: chronicle.transcript.position(message.number) for place, message in stored.items()}
    return {place for place, at in positions.items() if not was_there(mask[at] for mask in masks)}


def _secrets_in(text: str, readers: Readers, texts: Sequence[str]) -> Iterator[Span]:
    yield from secrets.whispers_in(text, readers.may_hear_typed)
    yield from secrets.quotes_in(text, texts)


def _is_a_plain_command(text: str) -> bool:
    return any(not each.is_secret and each.end - each.start == len(text) for each in find_commands(text))
