"""Messages, their versions and their audiences."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

from storykeeper.story.reasoning import without_reasoning
from storykeeper.story.text import estimate_tokens, fingerprint

Role = Literal["user", "character", "narration"]
# Who has had a say in a message's audience. Automatic visibility looks only at one that is pending, and once.
AudienceBy = Literal["nobody", "pending", "model", "user"]

# What a provider adds around each message, and a speaker's label.
MESSAGE_OVERHEAD = 6

MAX_ATTACHMENTS = 50
DIGESTS = 2**52  # small enough for any JSON reader

_PICTURE_DATA = re.compile(r"data:image/[\w.+-]+;base64,[A-Za-z0-9+/=]+")
_PICTURE_SIGNS = re.compile(r"!\[|<img|base64,|a picture that contains: ")
_INLINE_IMAGE = re.compile(
    r"!\[[^\[\]\n]*\]\((?:[^()\n]++|\([^()\n]*+\))*+\)|<img\b[^<>]*>"
    r"|\[[^\[\]\n]{1,400} a picture that contains: [^\[\]]*+\]"  # SillyTavern's caption
    rf"|{_PICTURE_DATA.pattern}"
)


@dataclass(frozen=True, slots=True)
class Audience:
    """Who a message is kept from. The sets hold character ids."""

    hidden_from: frozenset[str] = frozenset()
    """Those from whom it is hidden."""
    whisper_to: frozenset[str] | None = None
    """Those to whom it is whispered, or `None` if it is no whisper."""
    off_record: bool = False
    """Whether it is a note for the user alone, which reaches no model."""
    set_aside: bool = False
    """Whether it is off the record only for as long as the user's front end leaves it out."""

    @property
    def is_restricted(self) -> bool:
        """Whether it is a whisper, or hidden from anyone."""
        return bool(self.hidden_from) or self.whisper_to is not None

    def narrowed_by(self, other: "Audience") -> "Audience":
        """The audience of those who are in both."""
        whispers = [each.whisper_to for each in (self, other) if each.whisper_to is not None]
        whisper_to = frozenset.intersection(*whispers) if whispers else None
        off_record = self.off_record or other.off_record
        return Audience(self.hidden_from | other.hidden_from, whisper_to, off_record, self.set_aside)


EVERYONE = Audience()


@dataclass(frozen=True, slots=True)
class Attachment:
    """A document with its text, or an image with its caption."""

    name: str
    """The file's name."""
    text: str = ""
    """A document's text, or an image's caption."""
    kind: Literal["text", "image"] = "text"
    """Only a document's text is remembered."""


@dataclass(frozen=True, slots=True)
class Version:
    """One wording of a message: the first, a swipe or an edit."""

    text: str
    """The wording."""
    reasoning: str = ""
    """What the model thought before it wrote it."""
    attachments: tuple[Attachment, ...] = ()
    """The files that were sent with it."""
    interrupted: bool = False
    """Whether it was stopped before its end."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Another program's fields, kept for export."""


@dataclass(frozen=True, slots=True)
class Message:
    """A message as it now stands: its text is that of the active version."""

    chat: str
    """The id of its chat."""
    number: int
    """Counts from 1, never changes and is never used again."""
    speaker: str
    """The speaker's name."""
    speaker_id: str
    """The speaker's id."""
    role: Role
    """Whether the user, a character or a narrating voice wrote it."""
    text: str
    """What it says, without reasoning."""
    at: datetime
    """When it was written."""
    audience: Audience
    """Who it is kept from."""
    archived: bool
    """Whether it is out of the live window, though still remembered."""
    pinned: bool
    """Whether it is always sent."""
    forgotten: bool
    """Whether it was removed from memory."""
    version: int
    """Which of its versions is active, counting from 0."""
    reasoning: str
    """The model's reasoning, which is never sent back."""
    attachments: tuple[Attachment, ...]
    """Its documents and images."""
    interrupted: bool
    """Whether the reply stopped before its end."""
    audience_by: AudienceBy = "nobody"
    """Who chose its audience."""


def without_pictures(text: str) -> str:
    """A text without its inline images and their captions."""
    return _INLINE_IMAGE.sub("", text) if _PICTURE_SIGNS.search(text) else text


def documents(content: Message | Version) -> list[str]:
    """The text of each attached document, under its name."""
    return [
        f"[{each.name}]\n{each.text}" for each in content.attachments if each.kind == "text" and each.text
    ]


def digest(message: Message) -> int:
    """A number that changes with a message's wording, and is 0 if no summary may draw on it.

    The digest of several messages is the sum of theirs, so any range can be checked in constant time.
    """
    return 0 if message.forgotten or message.audience.off_record else wording_digest(message.number, message)


def wording_digest(number: int, content: Message | Version) -> int:
    # Of all that is written, and not of its story text, so that better rules for that outdate no paid summary.
    text = "\n\n".join([without_pictures(content.text), *documents(content)]).strip()
    return int(fingerprint(str(number), text), 16) % DIGESTS if text else 0


@lru_cache(maxsize=2_048)  # a front end sends nearly the same texts at every turn
def wording_key(text: str) -> int:
    """What a text is known by when a front end sends it again, whatever happens to its spacing."""
    return int(fingerprint(*text.split()), 16) % DIGESTS


def live_text(message: Message | Version) -> str:
    """A message as it is sent while it is in the live window."""
    text = _PICTURE_DATA.sub("data:image", message.text) if "base64," in message.text else message.text
    if isinstance(message, Message) and message.role != "user":
        text = without_reasoning(text)
    if not message.attachments:
        return text
    attached = [f"[Attached {a.kind}: {a.name}]\n{a.text}".strip() for a in message.attachments]
    return "\n\n".join([text, *attached])


def live_size(message: Message) -> int:
    return estimate_tokens(live_text(message)) + label_size(message.speaker)


def label_size(speaker: str) -> int:
    return estimate_tokens(speaker) + MESSAGE_OVERHEAD
