"""A chat's own details, and the whole of one as it travels through a file."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from storykeeper.errors import NotFound
from storykeeper.story.cards import Lorebook
from storykeeper.story.cast import Member, find_character
from storykeeper.story.facts import Break, Fact
from storykeeper.story.link import Link
from storykeeper.story.messages import EVERYONE, Audience, AudienceBy, Message, Role, Version
from storykeeper.story.ranges import Range
from storykeeper.story.settings import DEFAULT_PRESET, GAME_PRESET, Preset, Settings
from storykeeper.story.state import StoredState
from storykeeper.story.summaries import SceneEnd, SummaryRecord

Mode = Literal["roleplay", "conversation", "game"]
UpkeepState = Literal["idle", "preparing", "working", "paused"]  # "working": a narrower run than prepare

MAX_NUMBER = 10**9
# In `extra`, this key marks a chat that holds imported memories. It is true until they have an audience.
UNASSIGNED = "storykeeper_unassigned"


@dataclass(frozen=True, slots=True)
class ModeRules:
    """What a chat's mode decides. Code asks these questions, and never compares the mode's name."""

    has_days: bool = False
    """Day and week summaries carry older history, and there are no scenes."""
    has_game_master: bool = False
    """One character runs the story and reads every memory, so nobody's presence or knowledge is tracked."""
    keeps_closed_scenes_live: bool = True
    """A closed scene stays in the live window until the window is full, and not just until it has a recap."""
    allows_entries: bool = False
    """With scenes off, summary entries can be written on a schedule."""


MODE_RULES: dict[Mode, ModeRules] = {
    "roleplay": ModeRules(allows_entries=True),
    "conversation": ModeRules(has_days=True),
    "game": ModeRules(has_game_master=True, keeps_closed_scenes_live=False),
}


@dataclass(frozen=True, slots=True)
class ChatInfo:
    """A chat's cast, settings and bookkeeping, without its messages."""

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
    scanned: tuple[Range, ...] = ()  # the messages that have been read for scene ends
    announced: tuple[str, ...] = ()  # fingerprints of the problems that the user has been told of
    upkeep: UpkeepState = "idle"
    revision: int = 0
    token_scale: float = 1.0  # the model's count of tokens over our estimate
    extra: dict[str, Any] = field(default_factory=dict)
    link: Link | None = None

    @property
    def characters(self) -> list[Member]:
        """The members that a model plays."""
        return [member for member in self.members if member.character.kind == "character"]

    @property
    def people(self) -> list[Member]:
        """The characters and personas, without the voices that only sign narration."""
        return [member for member in self.members if member.character.kind != "voice"]

    @property
    def players(self) -> list[Member]:
        """The characters from whom something can be kept."""
        return [member for member in self.characters if member.id != self.narrator_id]

    @property
    def has_days(self) -> bool:
        """Whether day and week summaries carry older history."""
        return MODE_RULES[self.mode].has_days

    @property
    def has_game_master(self) -> bool:
        """Whether one character runs the story and reads every memory."""
        return MODE_RULES[self.mode].has_game_master

    @property
    def keeps_closed_scenes_live(self) -> bool:
        """Whether a closed scene stays in the live window until the window is full."""
        return MODE_RULES[self.mode].keeps_closed_scenes_live

    @property
    def has_scenes(self) -> bool:
        """Whether the story is cut into scenes, whose recaps carry older history."""
        return self.settings.scenes and not self.has_days

    @property
    def schedules_entries(self) -> bool:
        """Whether summary entries are written every few messages. Scenes replace that schedule."""
        return MODE_RULES[self.mode].allows_entries and self.settings.auto_summary and not self.has_scenes

    @property
    def tracks_presence(self) -> bool:
        """Whether a character can miss something by not being there."""
        return len(self.characters) > 1 and not self.has_game_master

    @property
    def hides_automatically(self) -> bool:
        """Whether each new message is hidden from those who are not in the scene."""
        one_by_one = self.settings.group_replies == "one-by-one" and len(self.characters) > 1
        return self.settings.auto_visibility and one_by_one and not self.has_game_master

    @property
    def has_recollections(self) -> bool:
        """Whether each character gets a first-person memory of their scenes."""
        return self.settings.recollections and self.has_scenes and not self.has_game_master

    @property
    def preset(self) -> Preset:
        """The chosen preset. A game has a default of its own."""
        chosen = self.settings.preset
        return GAME_PRESET if self.has_game_master and chosen == DEFAULT_PRESET else chosen

    @property
    def user(self) -> Member:
        return next(member for member in self.members if member.id == self.user_id)

    def is_merged_reply(self, message: Message) -> bool:
        """Whether one request wrote a message for the whole cast."""
        return message.role == "character" and all(m.id != message.speaker_id for m in self.characters)

    def known_only_to(self, ids: Collection[str]) -> str:
        """A label for something that these members know, or nothing if every player does."""
        knowing = [member.name for member in self.players if member.id in ids]
        others = [member.name for member in self.players if member.id not in ids]
        if not others:
            return ""
        if len(knowing) > 2 * len(others) + 1:  # in a large cast, the few who missed it are the news
            return f"known to all but {', '.join(others)}"
        return f"known only to {', '.join(knowing) or 'the narrator'}"

    def find(self, name: str) -> Member | None:
        """The member with this name or id. The user outranks a character, and a character a voice."""
        by_id = {member.id: member for member in self.members}
        for group in ([self.user], self.characters, self.members):
            if found := find_character((member.character for member in group), name):
                return by_id[found.id]
        return None

    def member(self, name: str) -> Member:
        """The member with this name or id. Raises NotFound if there is none."""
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
    audience_by: AudienceBy = "nobody"

    def as_message(self, chat_id: str, speaker: str) -> Message:
        """Return it as it would be read back from a chat, given its speaker's name."""
        active = self.versions[self.active]
        said = chat_id, self.number, speaker, self.speaker_id, self.role, active.text, self.at, self.audience
        state = self.archived, self.pinned, self.forgotten, self.active
        return Message(
            *said, *state, active.reasoning, active.attachments, active.interrupted, self.audience_by
        )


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
    ends: tuple[SceneEnd, ...] = ()
    summaries: tuple[SummaryRecord, ...] = ()
    state: StoredState = field(default_factory=StoredState)
