"""What a front end tells of its chat, and what it is answered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from storykeeper.story.messages import Attachment


@dataclass(frozen=True, slots=True)
class Content:
    """What a message says."""

    role: Literal["user", "character", "narration", "note"]
    """A note is no part of the story, and is not stored."""
    speaker: str
    """The name that it is shown under."""
    text: str
    """Its active swipe."""
    at: datetime | None = None
    """When it was written."""
    speaker_id: str = ""
    """The `id` of the character who wrote it, which tells two of one name apart."""
    attachments: Sequence[Attachment] = ()
    """Its documents, whose text is story too."""


@dataclass(frozen=True, slots=True)
class Listed:
    """One of a front end's messages."""

    id: str
    """Anything that an edit keeps, such as its time. It may repeat, and a swipe may change it."""
    hash: str
    """Any fingerprint of its role, speaker, text and attachments."""
    hidden: bool = False
    """Whether the front end leaves it out of prompts. It is still remembered."""
    content: Content | None = None
    """Needed only if this id and hash have not been sent before."""


@dataclass(frozen=True, slots=True)
class Person:
    """A character or a persona."""

    name: str
    """Their name."""
    description: str = ""
    """From their card. It is used only if they have no card here."""
    personality: str = ""
    """Likewise."""
    scenario: str = ""
    """Likewise."""
    id: str = ""
    """Of a character's card: the same in every chat, and after a rename. Without it, the name is the id."""


@dataclass(frozen=True, slots=True)
class Generation:
    """What the front end is about to ask its model for."""

    kind: Literal["reply", "swipe", "continue", "impersonate", "utility"]
    """A swipe or a continuation is of the last message. A utility gets no memory, and nobody's secrets."""
    speaker: str
    """The name of the character who is to reply."""
    context: int
    """The tokens that the prompt and the reply may take together."""
    reply_tokens: int
    """Of those, the ones that are kept for the reply."""
    other_tokens: int = 0
    """What the prompt will hold besides history and memory."""
    speaker_id: str = ""
    """The `id` of the character who is to reply, which tells two of one name apart."""


@dataclass(frozen=True, slots=True)
class ChatUpdate:
    """A front end's chat as it now stands."""

    key: str
    """An id of the chat that a rename keeps."""
    name: str
    """Where the front end keeps the chat. No two of its chats have the same at once."""
    title: str
    """What to call it."""
    user: Person
    """The persona."""
    characters: Sequence[Person]
    """The cast."""
    messages: Sequence[Listed]
    """All of its messages after the `unchanged` ones, in order."""
    is_group: bool = False
    """If not, whoever else signs a reply is only a voice in the one character's story."""
    version: str = ""
    """From the last answer."""
    unchanged: int = 0
    """How many leading messages are as they were at that version."""
    parent: str = ""
    """The `name` of the chat that it branched from."""
    generation: Generation | None = None
    """Leave this out to only store the chat."""
    exists: Mapping[str, bool] = field(default_factory=dict)
    """For each of the answer's `asks_about`, whether the front end still has that chat or card."""


@dataclass(frozen=True, slots=True)
class PromptChanges:
    """How to build the prompt. Messages are named by their place in the front end's chat, from 0."""

    first: int
    """Leave out every message before this one."""
    left_out: Sequence[int]
    """Leave these out too."""
    reworded: Mapping[int, str]
    """Send these in other words."""
    standing: str = ""
    """Memory to put before the history. It reads the same from turn to turn."""
    recalled: str = ""
    """Memory to put just before the newest message."""
    tokens: int = 0
    """About what that history and memory take. The rest of the finished prompt is the next `other_tokens`."""
    trouble: str = ""
    """Why memory is incomplete, if it is."""
    marker: str = ""
    """Send this as a system message if the prompt goes through the proxy, which then only checks it for secrets."""


@dataclass(frozen=True, slots=True)
class Synced:
    """The answer to an update."""

    needs_list: bool = False
    """Nothing was stored, as the version is not the latest. List every message."""
    needs_content: Sequence[int] = ()
    """Nothing was stored. Send the update again, with the content of the messages in these places."""
    asks_about: Sequence[str] = ()
    """Nothing was stored. Send it again, saying in `exists` which of these chats' names and cards' ids are still
    there. That tells a rename from a copy."""
    chat: str = ""
    """The id of the stored chat."""
    version: str = ""
    """Give this with the next update."""
    waits_for_prepare: bool = False
    """Whether this update brought a long history, on which no paid work starts unasked."""
    has_secrets: bool = False
    """Whether a prompt that was built without Storykeeper could tell a character too much."""
    secrets: Mapping[int, str] = field(default_factory=dict)
    """A label for each of the newest messages that are whispered or hidden, by place."""
    members: Sequence[str] = ()
    """A name for each of the update's characters that means only them here. Namesakes' are numbered."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Such a name for each character of the stored chat, by their id."""
    remarks: Sequence[str] = ()
    """What to tell the player of their commands, and of what was in doubt."""
    patience: float = 0
    """The seconds that a generation's update may spend waiting for the models that this chat asks first."""
    prompt: PromptChanges | None = None
    """Given if the update had a generation."""
