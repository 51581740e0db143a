"""Character cards and lorebooks, free of any one file format."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class LoreEntry(BaseModel):
    """A piece of world knowledge and the conditions under which it enters a prompt."""

    model_config = ConfigDict(frozen=True)

    content: str
    title: str = ""
    keys: tuple[str, ...] = ()  # words, or /patterns/
    secondary_keys: tuple[str, ...] = ()
    secondary_logic: Literal["any", "not_all", "none", "all"] = "any"
    enabled: bool = True
    constant: bool = False
    by_meaning: bool = True
    order: int = 100
    scan_depth: int | None = Field(None, ge=0)
    case_sensitive: bool = False
    whole_words: bool = True
    probability: float = 100
    sticky: int = Field(0, ge=0)
    cooldown: int = Field(0, ge=0)
    delay: int = Field(0, ge=0)
    group: str = ""
    group_weight: float = Field(100, ge=0)
    exclude_recursion: bool = False
    prevent_recursion: bool = False
    only_in_recursion: bool = False
    only_for: tuple[str, ...] = ()  # character names
    never_for: tuple[str, ...] = ()


class Lorebook(BaseModel):
    """A set of lorebook entries. `scan_depth` messages are searched for keys, and if `recursive`, entries too."""

    model_config = ConfigDict(frozen=True)

    name: str
    entries: tuple[LoreEntry, ...] = ()
    scan_depth: int = Field(2, ge=0)
    recursive: bool = False


class Card(BaseModel):
    """A character card, with the fields of the V3 specification under plain names."""

    model_config = ConfigDict(frozen=True)

    name: str
    nickname: str = ""
    description: str = ""
    personality: str = ""
    scenario: str = ""
    examples: str = ""
    greeting: str = ""
    alternate_greetings: tuple[str, ...] = ()
    group_greetings: tuple[str, ...] = ()
    system_prompt: str = ""
    post_history_instructions: str = ""
    creator_notes: str = ""  # for people; never sent to a model
    creator: str = ""
    character_version: str = ""
    tags: tuple[str, ...] = ()
    assets: tuple[str, ...] = ()  # their addresses only
    lorebook: Lorebook | None = None

    def greetings(self, *, group: bool) -> list[str]:
        """The card's greetings that are not empty, with those for groups if asked."""
        offered = (self.greeting, *self.alternate_greetings, *(self.group_greetings if group else ()))
        return [greeting for greeting in offered if greeting.strip()]
