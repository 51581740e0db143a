"""Whom a request is for, and what they may be sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from storykeeper.errors import Error, InvalidInput
from storykeeper.proxy.align.audiences import Incoming, when_resent
from storykeeper.proxy.read.reading import Reading
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.commands import as_stored
from storykeeper.story.messages import Audience, Message
from storykeeper.story.visibility import NEVER, Reader, Spoken, is_kept_from, visible_from

_WHO_REPLIES = (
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
        named = chat.find(reading.character) if reading.character else None
        if reading.kind == "utility" or len(chat.characters) == 1:
            return cls(chat, chat.characters, False)
        return (
            cls(chat, [named], False)
            if named in chat.characters and named
            else cls(chat, chat.characters, True)
        )

    @property
    def reader(self) -> Reader:
        return Reader(tuple(member.id for member in self.members))

    def _are_denied(self, is_denied: Callable[[Reader], bool]) -> bool:
        """Whether to withhold a message, given whether it is kept from each member."""
        denied = [is_denied(Reader((member.id,))) for member in self.members]
        if not self.voiced_together:
            return any(denied)
        if any(denied) and not all(denied) and self.chat.settings.group_replies != "merged":
            raise InvalidInput(_WHO_REPLIES)
        return all(denied)

    def may_not_hear(self, message: Spoken) -> bool:
        return self._are_denied(lambda reader: visible_from(self.chat, reader, message) == NEVER)

    def may_not_see(self, message: Message) -> bool:
        resent = replace(message, audience=when_resent(message)) if message.audience.set_aside else message
        return self._are_denied(lambda reader: is_kept_from(self.chat, reader, resent))

    def may_hear_typed(self, typed: str) -> bool:
        try:
            text, audience = as_stored(self.chat, typed)
        except Error:
            text, audience = typed, Audience(off_record=True)
        return not self.may_not_hear(Incoming("user", text, self.chat.user_id, audience))
