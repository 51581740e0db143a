"""Characters, their place in a chat, and whose turn it is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import regex

from storykeeper.errors import Ambiguous
from storykeeper.story.cards import Card
from storykeeper.story.messages import Message, Role
from storykeeper.story.text import fold
from storykeeper.story.words import any_phrase

# A persona is played by the user. A voice signs narration or notes and never replies.
CharacterKind = Literal["character", "persona", "voice"]
ROLES: dict[CharacterKind, Role] = {"persona": "user", "character": "character", "voice": "narration"}


@dataclass(frozen=True, slots=True)
class Character:
    """Someone who can be in a chat."""

    id: str
    """Stays the same when they are renamed."""
    name: str
    """What they are called now."""
    kind: CharacterKind = "character"
    """A character, played by a model; a persona, played by the user; or a voice, which signs narration."""
    aliases: tuple[str, ...] = ()
    """Other names that mean them, such as earlier ones."""
    card: Card | None = None
    """Their card, if they have one."""
    description: str = ""
    """For a persona, the description that each new story starts with."""
    deleted: bool = False
    """Whether they were deleted, and remain only as a name in the chats that they were in."""

    @property
    def names(self) -> tuple[str, ...]:
        """Their name, aliases and nickname."""
        nickname = (self.card.nickname,) if self.card and self.card.nickname else ()
        return (self.name, *self.aliases, *nickname)


@dataclass(frozen=True, slots=True)
class Member:
    """A character in one chat."""

    character: Character
    """The character."""
    knows_from: int = 1
    """The number of the first message that they know."""
    knowledge_confirmed: bool = True
    """False while `knows_from` is only an import's guess."""
    start_mark: int | None = None
    """The message at which their own live window starts, if the user has marked one."""
    muted: bool = False
    """Whether they reply only when picked."""
    joined_at: int = 1
    """The number of the first message after they were brought in, whatever they know."""

    @property
    def id(self) -> str:
        """The character's id."""
        return self.character.id

    @property
    def name(self) -> str:
        """The character's name."""
        return self.character.name


def find_character(characters: Iterable[Character], name: str, *, by_alias: bool = True) -> Character | None:
    """The only character with this id or name, if any. An id outranks a name, and a name an alias."""
    candidates, wanted = list(characters), fold(" ".join(name.split()))
    fits = (
        [c for c in candidates if c.id == name]
        or [c for c in candidates if c.name == name]
        or [c for c in candidates if fold(c.name) == wanted]
        or [c for c in candidates if by_alias and wanted in map(fold, c.names)]
    )
    if len(fits) > 1:
        choices = ", ".join(f"{_own_alias(c, candidates) or c.id} ({_distinguishing_mark(c)})" for c in fits)
        raise Ambiguous(f"Several characters are called {name}. Give one of these instead: {choices}.")
    return fits[0] if fits else None


def _own_alias(character: Character, among: Sequence[Character]) -> str | None:
    taken = {fold(name) for other in among if other.id != character.id for name in other.names}
    return next((alias for alias in character.aliases if fold(alias) not in taken), None)


def _distinguishing_mark(character: Character) -> str:
    if character.card is None:
        return "no card"
    return " ".join(character.card.description.split())[:40] or "a card with no description"


def first_mention(character: Character, text: str) -> int | None:
    """Where a text first names a character."""
    match = regex.search(any_phrase(map(fold, character.names)), fold(text))
    return match.start() if match else None


def next_speakers(members: Sequence[Member], recent: Sequence[Message], *, by_mention: bool) -> list[Member]:
    """Who replies next: those the user just named, or else whoever has been silent longest."""
    able = [member for member in members if not member.muted]
    last_spoke = {message.speaker_id: message.number for message in recent}
    prompting = next((m for m in reversed(recent) if m.role == "user"), None)
    if by_mention and prompting:
        waiting = [member for member in able if last_spoke.get(member.id, 0) < prompting.number]
        places = {member.id: first_mention(member.character, prompting.text) for member in waiting}
        if named := [member for member in waiting if places[member.id] is not None]:
            return sorted(named, key=lambda member: places[member.id] or 0)
    return sorted(able, key=lambda member: last_spoke.get(member.id, 0))[:1]
