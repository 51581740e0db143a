"""One page's view of a chat: where it is looking, and what it has last read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Self

from storykeeper import Chat, Keeper, PresenceDecision, Problem, Scene, Settings
from storykeeper.story.cast import Member
from storykeeper.story.chats import MODE_RULES, Mode, ModeRules
from storykeeper.web.kit.actions import in_browser
from storykeeper.web.kit.faces import Face, faces
from storykeeper.web.kit.words import listed
from storykeeper.web.play.activity import Activity
from storykeeper.web.play.numbering import Numbering
from storykeeper.web.play.privacy import Privacy

PAGE, MOST_SHOWN = 40, 160  # messages
LISTED = 25  # items in the drawer, until more are asked for


@dataclass(frozen=True, slots=True)
class Basics:
    """What is quick to read, however long the chat."""

    title: str
    mode: Mode
    settings: Settings
    members: list[Member]
    user: Member
    faces: dict[str, Face]
    has_model: bool
    has_lost_model: bool  # its settings name a connection that has been removed

    @classmethod
    def of(cls, keeper: Keeper, chat: Chat) -> Self:
        members, settings = chat.cast.all(), chat.settings
        known = faces(keeper, (member.character for member in members))
        usable = {each.name for each in keeper.connections.all()}
        has_model = (settings.connection or keeper.connections.default) in usable
        has_lost_model = not {settings.connection, settings.helper} <= usable | {None, "none"}
        return cls(chat.title, chat.mode, settings, members, chat.cast.user, known, has_model, has_lost_model)

    @property
    def characters(self) -> dict[str, str]:
        """The names of those whom a model plays, by id."""
        return {member.id: member.name for member in self.members if member.character.kind == "character"}

    @property
    def is_group(self) -> bool:
        return len(self.characters) > 1

    @property
    def rules(self) -> ModeRules:
        return MODE_RULES[self.mode]

    @property
    def has_scenes(self) -> bool:
        return self.settings.scenes and not self.rules.has_days

    def ids(self, names: Collection[str]) -> frozenset[str]:
        """The ids of the characters with these names."""
        return frozenset(member_id for member_id, name in self.characters.items() if name in names)

    def names(self, ids: Iterable[str]) -> str:
        wanted = set(ids)
        return listed(member.name for member in self.members if member.id in wanted)


@dataclass(frozen=True, slots=True)
class Outline:
    """What takes the whole chat to work out. A page shows its messages first, and this when it comes."""

    scenes: list[Scene] = field(default_factory=list)
    window_start: int = 1
    collapsed: frozenset[int] = frozenset()
    problems: list[Problem] = field(default_factory=list)
    state: str = "idle"
    presence: list[PresenceDecision] = field(default_factory=list)
    is_read: bool = False

    @classmethod
    def of(cls, chat: Chat) -> Self:
        return cls(
            chat.scenes.all(),
            chat.window.start,
            frozenset(chat.summaries.collapsed()),
            chat.upkeep.health(),
            chat.upkeep.state,
            chat.presence.all(),
            is_read=True,
        )

    @property
    def lasting_problems(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.passing]


@dataclass
class View:
    keeper: Keeper
    chat: Chat
    activity: Activity
    basics: Basics
    outline: Outline = field(default_factory=Outline)
    numbering: Numbering = field(default_factory=Numbering)
    reader: str | None = None  # the character whom the story is viewed as
    privacy: Privacy = field(default_factory=Privacy)  # a copy of what the browser keeps with the draft
    # The transcript shows `count` messages that come before a number, or the newest.
    before: int | None = None
    count: int = PAGE
    unfolded: bool = False
    postponed: frozenset[str] = frozenset()  # questions
    # The drawer is closed while it has no tab.
    tab: str | None = None
    words: str = ""
    singled_out: tuple[int, ...] = ()  # scenes
    subject: str | None = None  # of the state entries that are shown
    listed: int = LISTED
    with_disabled: bool = True

    def open(self, tab: str | None, *, scenes: Iterable[int] = ()) -> None:
        self.tab, self.words, self.singled_out, self.listed = tab, "", tuple(scenes), LISTED
        self.subject = None

    def go_to(self, number: int) -> None:
        self.before, self.count, self.unfolded = number + PAGE // 2, PAGE, True
        in_browser("reveal", number)

    def go_to_latest(self) -> None:
        if self.before is not None:
            self.before, self.count = None, PAGE
        in_browser("toLatest")

    def lock(self, privacy: Privacy) -> None:
        """Set the audience of this page's next messages."""
        self.privacy = privacy
        in_browser("setAudience", privacy.encode())

    def change(self, **values: object) -> None:
        for name, value in values.items():
            setattr(self, name, value)
