"""What the transcript withholds while the story is viewed as a character. In doubt, it withholds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

from storykeeper import Chat, Message
from storykeeper.story.messages import Audience
from storykeeper.web.play.activity import ReplyInProgress


@dataclass(frozen=True, slots=True)
class Viewer:
    """The character whom the story is viewed as. Read it after the messages, so that it covers them all."""

    id: str
    unknown: Mapping[int, str]
    may_hear: Callable[[Audience, str], bool]
    """`chat.cast.may_hear` for them. It reads the store, so call it in a thread."""
    may_be_elsewhere: bool
    """Whether a model may yet hide a public message from them."""

    @classmethod
    def of(cls, chat: Chat, member_id: str) -> Self:
        narrator = chat.cast.narrator
        is_narrator = narrator is not None and narrator.id == member_id
        may_be_elsewhere = chat.settings.auto_visibility and not is_narrator
        may_hear = cache(partial(chat.cast.may_hear, member_id))  # most messages ask the same
        return cls(member_id, chat.cast.unknown_to(member_id), may_hear, may_be_elsewhere)

    def cannot_see(self, message: Message) -> bool:
        # One that was deleted since it was read is in no list, so its own audience counts too.
        is_listed = self.unknown.get(message.number) == "unseen"
        return is_listed or not self.may_hear(message.audience, message.speaker_id)

    def may_have_missed(self, message: Message) -> bool:
        return self.may_be_elsewhere and message.audience_by == "pending" and message.speaker_id != self.id

    def may_watch(self, writing: ReplyInProgress) -> bool:
        """Whether to show a reply as it is written. Its audience is not known until its prompt is built."""
        if writing.reply is None:
            return False
        audience, speaker_id = writing.reply.audience, writing.request.speaker_id
        is_undecided = self.may_be_elsewhere and not audience.is_restricted and not writing.request.numbers
        return self.may_hear(audience, speaker_id) and (speaker_id == self.id or not is_undecided)
