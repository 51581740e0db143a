"""What one member of a cast hears and knows, in the form that a front end shows it."""

from dataclasses import dataclass
from typing import Literal

from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import Audience, Role
from storykeeper.story.visibility import NEVER, Reader, visible_from

WhyUnknown = Literal["unseen", "unremembered"]


@dataclass(frozen=True, slots=True)
class _Utterance:
    """What visibility needs to know of something that need not be a stored message."""

    speaker_id: str
    audience: Audience
    role: Role = "character"


def may_hear(chat: ChatInfo, name: str, audience: Audience, speaker_id: str) -> bool:
    """Return whether a member would hear something that is said now."""
    return visible_from(chat, Reader((chat.member(name).id,)), _Utterance(speaker_id, audience)) != NEVER


def unknown_to(chronicle: Chronicle, name: str) -> dict[int, WhyUnknown]:
    """Return the numbers of the messages that a member does not remember, each with the reason."""
    reader, numbers = Reader((chronicle.chat.member(name).id,)), chronicle.transcript.numbers
    unseen = set(numbers[~chronicle.witnessed_by(reader)].tolist())
    unknown = numbers[~chronicle.remembered_by(reader)].tolist()
    return {number: "unseen" if number in unseen else "unremembered" for number in unknown}
