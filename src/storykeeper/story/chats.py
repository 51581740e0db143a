"""A chat's own details, and the whole of one as it travels through a file."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from storykeeper.errors import NotFound
from storykeeper.story.cards import Lorebook
from storykeeper.story.cast import Member, find_character
from storykeeper.story.facts import Break, Fact
from storykeeper.story.messages import EVERYONE, Audience, Role, Version
from storykeeper.story.settings import Settings

Mode = Literal["roleplay", "conversation", "game"]
UpkeepState = Literal["idle", "preparing", "paused"]

MAX_NUMBER = 10**9


@dataclass(frozen=True, slots=True)
class ChatInfo:
    id: str
    title: str
    mode: Mode
    user_id: str
    members: tuple[Member, ...]
    settings: Settings
    created_at: datetime
    story_id: str
    narrator_id: str | None = None
    predecessor_id: str | None = None  # a sequel follows this chat...
    predecessor_end: int = 0  # ...as it stood at this message
    start_mark: int | None = None
    window_lifted_at: int | None = None
    next_number: int = 1
    imported_through: int = 0  # imported history, on which no reply may start paid work
    upkeep: UpkeepState = "idle"
    revision: int = 0
    token_scale: float = 1.0  # the model's count of tokens over our estimate
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def characters(self) -> list[Member]:
        """The members that a model plays."""
        return [member for member in self.members if member.character.kind == "character"]

    @property
    def user(self) -> Member:
        return next(member for member in self.members if member.id == self.user_id)

    def find(self, name: str) -> Member | None:
        """The member with this name or id. The user outranks a character, and a character a voice."""
        by_id = {member.id: member for member in self.members}
        for group in ([self.user], self.characters, self.members):
            if found := find_character((member.character for member in group), name):
                return by_id[found.id]
        return None

    def member(self, name: str) -> Member:
        if found := self.find(name):
            return found
        cast = ", ".join(member.name for member in self.members)
        raise NotFound(f"Nobody in this chat is called {name}. The cast is: {cast}.")


@dataclass(frozen=True, slots=True)
class MessageRecord:
    """A message with all its versions."""

    number: int
    speaker_id: str
    role: Role
    at: datetime
    versions: tuple[Version, ...]
    active: int = 0
    audience: Audience = EVERYONE
    archived: bool = False
    pinned: bool = False
    forgotten: bool = False


@dataclass(frozen=True, slots=True)
class StoredVector:
    """The meaning of one passage, valid while its text still has this fingerprint."""

    number: int
    fingerprint: str
    model: str
    vector: bytes


@dataclass(frozen=True, slots=True)
class ChatRecord:
    """Everything about one chat."""

    info: ChatInfo
    messages: tuple[MessageRecord, ...]
    lorebooks: tuple[Lorebook, ...] = ()
    vectors: tuple[StoredVector, ...] = ()
    facts: tuple[Fact, ...] = ()
    breaks: tuple[Break, ...] = ()
