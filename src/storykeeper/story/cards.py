"""Character cards and lorebooks, free of any one file format."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class LoreEntry(BaseModel):
    """A piece of world knowledge and the conditions under which it enters a prompt."""

    model_config = ConfigDict(frozen=True)

    content: str
    """The text that is sent."""
    title: str = ""
    """The name that reports give it."""
    keys: tuple[str, ...] = ()
    """The words, or /patterns/, any of which calls it up."""
    secondary_keys: tuple[str, ...] = ()
    """Further words or patterns, which must also pass `secondary_logic`."""
    secondary_logic: Literal["any", "not_all", "none", "all"] = "any"
    """How many of the secondary keys must be found."""
    enabled: bool = True
    """Whether it is used at all."""
    constant: bool = False
    """Whether it is sent with no key found."""
    by_meaning: bool = True
    """Whether a turn that is close in meaning calls it up too."""
    order: int = 100
    """Its priority. The highest comes first when room is short."""
    scan_depth: int | None = Field(None, ge=0)
    """How many of the newest messages are searched for keys, if not the book's number."""
    case_sensitive: bool = False
    """Whether keys must match in case."""
    whole_words: bool = True
    """Whether keys must match whole words."""
    probability: float = 100
    """The chance, in percent, that it is sent when called up."""
    sticky: int = Field(0, ge=0)
    """For how many messages it stays once called up."""
    cooldown: int = Field(0, ge=0)
    """For how many messages it then stays out."""
    delay: int = Field(0, ge=0)
    """How many messages a reader must have seen before it can be sent."""
    group: str = ""
    """The name of a group of entries, of which only one is sent."""
    group_weight: float = Field(100, ge=0)
    """Its share of the chance to be that one."""
    exclude_recursion: bool = False
    """Whether other entries' text is kept from calling it up."""
    prevent_recursion: bool = False
    """Whether its text is kept from calling up other entries."""
    only_in_recursion: bool = False
    """Whether only other entries' text can call it up."""
    only_for: tuple[str, ...] = ()
    """The names of the only characters who are sent it, if any."""
    never_for: tuple[str, ...] = ()
    """The names of characters who are not sent it."""


class Lorebook(BaseModel):
    """A set of lorebook entries. `scan_depth` messages are searched for keys, and if `recursive`, entries too."""

    model_config = ConfigDict(frozen=True)

    name: str
    """The book's name."""
    entries: tuple[LoreEntry, ...] = ()
    """Its entries."""
    scan_depth: int = Field(2, ge=0)
    """How many of the newest messages are searched for keys."""
    recursive: bool = False
    """Whether one entry's text can call up another."""


class Card(BaseModel):
    """A character card, with the fields of the V3 specification under plain names."""

    model_config = ConfigDict(frozen=True)

    name: str
    """The character's name."""
    nickname: str = ""
    """Another name that they go by."""
    description: str = ""
    """Who they are."""
    personality: str = ""
    """How they behave."""
    scenario: str = ""
    """The situation in which a story begins."""
    examples: str = ""
    """Example dialogue."""
    greeting: str = ""
    """Their first message in a new chat."""
    alternate_greetings: tuple[str, ...] = ()
    """Other first messages."""
    group_greetings: tuple[str, ...] = ()
    """More first messages, for group chats only."""
    system_prompt: str = ""
    """The card's own instructions to the model."""
    post_history_instructions: str = ""
    """Instructions to send after the history."""
    creator_notes: str = ""
    """Notes for people. No model is sent them."""
    creator: str = ""
    """Who made the card."""
    character_version: str = ""
    """The card's version, as its creator gives it."""
    tags: tuple[str, ...] = ()
    """The creator's keywords."""
    assets: tuple[str, ...] = ()
    """The addresses of its pictures and other files, which are never fetched."""
    lorebook: Lorebook | None = None
    """Its own lorebook, which is in use wherever the character is."""

    def greetings(self, *, group: bool) -> list[str]:
        """The card's greetings that are not empty, with those for groups if asked."""
        offered = (self.greeting, *self.alternate_greetings, *(self.group_greetings if group else ()))
        return [greeting for greeting in offered if greeting.strip()]
