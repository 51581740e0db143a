"""Who may know what. Every read for a prompt or a search asks this module."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import Fact
from storykeeper.story.messages import EVERYONE, Audience, Message, Role

NEVER = 2**62


class Spoken(Protocol):
    """What visibility needs to know of a message, whether or not it is stored."""

    @property
    def speaker_id(self) -> str: ...
    @property
    def role(self) -> Role: ...
    @property
    def audience(self) -> Audience: ...


@dataclass(frozen=True, slots=True)
class Reader:
    """Whom a prompt or search is for: one character, several voiced at once, or (with no ids) the user."""

    ids: tuple[str, ...]

    def voices(self, message: Spoken) -> bool:
        """Whether a message is this reader's own. Several voiced at once own every character's."""
        return message.speaker_id in self.ids or (len(self.ids) > 1 and message.role == "character")


USER = Reader(())


class _Hearing(Enum):
    NONE = auto()
    IF_PRESENT = auto()
    ALWAYS = auto()


def _access(member: Member, message: Spoken | Fact) -> _Hearing:
    audience = message.audience
    if member.id in audience.hidden_from:
        return _Hearing.NONE
    if member.id == message.speaker_id:
        return _Hearing.ALWAYS
    if audience.whisper_to is None:
        return _Hearing.IF_PRESENT
    return _Hearing.ALWAYS if member.id in audience.whisper_to else _Hearing.NONE


def visible_from(chat: ChatInfo, reader: Reader, message: Spoken) -> int:
    """The lowest number at which the reader sees a message with this one's speaker and audience.

    Leaving the number out of the question lets one answer serve every message of the same kind.
    """
    if reader == USER:
        return 0
    if message.audience.off_record:
        return NEVER
    # Voicing the narrator with others must not hand them what only the narrator knows.
    if reader.ids == (chat.narrator_id,):
        return 0
    members = [m for m in chat.members if m.id in reader.ids and m.id != chat.narrator_id]
    starts = {_Hearing.NONE: NEVER, _Hearing.ALWAYS: 0}
    if chat.has_game_master:  # a game master was there from the start
        starts[_Hearing.IF_PRESENT] = 0
    return min((starts.get(_access(m, message), m.knows_from) for m in members), default=NEVER)


def sees(chat: ChatInfo, reader: Reader, message: Message) -> bool:
    """Whether a message is within a reader's knowledge, and not kept from them."""
    return message.number >= visible_from(chat, reader, message)


def is_whispered_to(audience: Audience, member_id: str) -> bool:
    """Whether a member is named among the listeners. A whisper reaches them even in a scene that they are not in."""
    return member_id in (audience.whisper_to or ())


def reply_audience(chat: ChatInfo, replier: Reader, newest_first: Iterable[Spoken]) -> Audience:
    """The audience of a reply that is given none: an answer to a whisper is a whisper among the same people.

    Others may speak aloud before the answer comes. A whisper is over once the user has, or the replier has
    spoken again. A reply to several whispers is for those who heard them all.
    """
    heard = (message for message in newest_first if visible_from(chat, replier, message) != NEVER)
    answering = EVERYONE
    for others_spoke, message in enumerate(heard):
        audience, is_own = message.audience, replier.voices(message)
        if audience.whisper_to is not None and not (is_own and others_spoke):
            people = Audience(audience.hidden_from, audience.whisper_to | {message.speaker_id})
            answering = answering.narrowed_by(people)
        if is_own or (message.role == "user" and audience.whisper_to is None):
            break
    return answering


def is_kept_from(chat: ChatInfo, reader: Reader, message: Message) -> bool:
    """Whether the user decided that a reader must not see a message. An import's guess is no decision."""
    confirmed = all(member.knowledge_confirmed for member in chat.members if member.id in reader.ids)
    return (confirmed or message.audience != EVERYONE) and not sees(chat, reader, message)


def knows(chat: ChatInfo, reader: Reader, fact: Fact, *, in_this_story: bool = True) -> bool:
    """A fact is known to all, newcomers included, except those from whom its source was kept."""
    if reader == USER or fact.audience.off_record:
        return reader == USER
    if reader.ids == (chat.narrator_id,) and in_this_story:
        return True
    members = [
        m for m in chat.members if m.id in reader.ids and (m.id != chat.narrator_id or not in_this_story)
    ]
    return any(_access(member, fact) != _Hearing.NONE for member in members)


def fact_secrecy_note(chat: ChatInfo, fact: Fact) -> str:
    """A label telling the model that not everyone knows this fact, or nothing if all do."""
    if not fact.audience.is_restricted:
        return ""
    return chat.known_only_to([m.id for m in chat.players if knows(chat, Reader((m.id,)), fact)])


def may_inform(source: Audience, told: Audience) -> bool:
    """Whether what one audience knows may shape a text for another, without giving a secret away."""
    return not source.is_restricted or source == told


def whispered_to(chat: ChatInfo, audience: Audience) -> list[Member]:
    """The characters that a whisper is for, and nobody if it is no whisper."""
    return [member for member in chat.characters if member.id in (audience.whisper_to or ())]


def admits(chat: ChatInfo, audience: Audience, member_id: str) -> bool:
    """Whether a member is among those that the user wrote something for."""
    chosen = audience.whisper_to is None or member_id in audience.whisper_to
    return member_id == chat.narrator_id or (chosen and member_id not in audience.hidden_from)
