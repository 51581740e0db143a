"""Character cards and lorebooks, free of any one file format."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from storykeeper.errors import InvalidInput
from storykeeper.story.settings import ChatRole

Position = Literal[
    "before_card",
    "after_card",
    "before_examples",
    "after_examples",
    "before_note",
    "after_note",
    "at_depth",
    "nowhere",
]
ScannedField = Literal[
    "name", "description", "personality", "scenario", "note", "creator_notes", "tags", "persona"
]


class LoreEntry(BaseModel):
    """A piece of world knowledge and the conditions under which it enters a prompt."""

    model_config = ConfigDict(frozen=True)

    content: str
    """The text that is sent. It may hold macros, and begin with the V3 specification's decorators."""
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
    """Its place among the entries that are sent. Unless it has a `priority`, the highest gets room first."""
    scan_depth: int | None = Field(None, ge=0)
    """How many of the newest messages are searched for keys, if not the book's number."""
    case_sensitive: bool = False
    """Whether keys must match in case."""
    whole_words: bool = True
    """Whether keys must match whole words."""
    probability: float = 100
    """The chance, in percent, that it is sent when called up."""
    sticky: int = Field(0, ge=0)
    """For how many messages it stays, counting the one that called it up."""
    cooldown: int = Field(0, ge=0)
    """For how many messages it then stays out."""
    delay: int = Field(0, ge=0)
    """How many messages a reader must have seen before it can be sent."""
    group: str = ""
    """The names of its groups, with commas between them. Only one entry of a group is sent."""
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
    only_for_tags: tuple[str, ...] = ()
    """The tags of the only cards whose characters are sent it, if any."""
    never_for_tags: tuple[str, ...] = ()
    """The tags of cards whose characters are not sent it."""
    only_on: tuple[str, ...] = ()
    """The only occasions on which it is sent, if any: reply, regenerate, continue, draft or a chat's mode."""
    never_on: tuple[str, ...] = ()
    """The occasions on which it is not sent."""
    also_scans: tuple[ScannedField, ...] = ()
    """What is searched for its keys besides the messages: fields of the reader's card, or the persona."""
    group_override: bool = False
    """Whether it wins its groups with no draw. Of several such entries, the highest order wins."""
    group_scoring: bool = False
    """Whether it gives way to an entry of its group that has more keys found."""
    recursion_level: int = Field(1, ge=1)
    """With `only_in_recursion`: it waits until the entries of lower levels call up no more."""
    essential: bool = False
    """Whether it is among the first to get room, whatever its order."""
    position: Position = "after_card"
    """Where it is sent. Beside the card or the examples, that holds only for an entry that is always sent."""
    depth: int = Field(4, ge=0)
    """How many messages follow it, if its position is `at_depth`."""
    role: ChatRole = "system"
    """The role that it is sent in, if its position is `at_depth`."""
    priority: int | None = None
    """What counts in place of `order` when room is short."""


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
    """Whether other entries' text can call up its entries."""
    unknown_characters: tuple[str, ...] = ()
    """Another app's ids that stand for names in its filters. An entry that is kept from one is sent to nobody."""
    unsupported: tuple[str, ...] = ()
    """What its file held that has no effect here."""

    def replacing(self, old: LoreEntry, new: LoreEntry | None) -> Self:
        """Return this book with another entry in an entry's place, or with `None`, without it."""
        if old not in self.entries:
            raise InvalidInput("That entry has been changed or deleted since you opened it.")
        place, put = self.entries.index(old), (new,) if new else ()
        return self.model_copy(update={"entries": (*self.entries[:place], *put, *self.entries[place + 1 :])})

    def naming(self, names: Mapping[str, str]) -> Self:
        """Return this book with names in place of these ids in its filters."""

        def named(listed: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(names.get(each, each) for each in listed)

        entries = tuple(
            entry.model_copy(update={"only_for": named(entry.only_for), "never_for": named(entry.never_for)})
            for entry in self.entries
        )
        unknown = tuple(each for each in self.unknown_characters if each not in names)
        return self.model_copy(update={"entries": entries, "unknown_characters": unknown})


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
    note: str = ""
    """The Character's Note, which is sent inside the history."""
    note_depth: int = Field(4, ge=0)
    """How many messages follow that note."""
    note_role: ChatRole = "system"
    """The role that the note is sent in."""
    unsupported: tuple[str, ...] = ()
    """What its file held that has no effect here."""

    def greetings(self, *, group: bool) -> list[str]:
        """The card's greetings that are not empty, with those for groups if asked."""
        offered = (self.greeting, *self.alternate_greetings, *(self.group_greetings if group else ()))
        return [greeting for greeting in offered if greeting.strip()]
