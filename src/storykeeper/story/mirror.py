"""What is kept of a chat that a front end syncs: which stored message each of its own is. It holds no text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Line(NamedTuple):
    """One of a front end's messages. A tuple, since each turn reads and writes thousands."""

    id: str
    """What the front end knows it by. It may repeat, and a swipe may change it."""
    hash: str
    """The front end's fingerprint of its speaker and text."""
    hidden: bool = False
    """Whether the front end leaves it out of prompts."""
    number: int = 0
    """Of the stored message, or 0 if it is no part of the story."""
    replier: str = ""
    """The name of the character who wrote it, if one did."""
    is_trimmed: bool = False
    """Whether it was stored without some of its text, such as reasoning."""
    is_blank: bool = False
    """Whether it has lost all its words, as in an empty swipe. Its message is set aside until it has some."""
    by_user: bool = False
    """Whether the user wrote it."""


@dataclass(frozen=True, slots=True)
class MirroredCard:
    """Which character a front end's card is. It may be several, as when one was deleted here."""

    card_id: str
    """What the front end knows it by, which a rename keeps."""
    character_id: str
    """The character, who may since have been merged into another."""
    name: str
    """What the front end last called them, whatever they are called here."""


@dataclass(frozen=True, slots=True)
class Mirror:
    """A front end's chat as it was last synced."""

    chat_id: str
    """The stored chat."""
    key: str = ""
    """The front end's id of the chat, which a rename keeps and a copy may share."""
    name: str = ""
    """Where the front end keeps it. Empty once another chat has taken its place."""
    title: str = ""
    """What the front end calls it."""
    parent: str = ""
    """The name of the chat that it branched from."""
    version: str = ""
    """Changes whenever `lines` does."""
    lines: Sequence[Line] = ()
    """Its messages, in its order."""
    gone: Sequence[Line] = ()
    """Those that it had, and may have again."""
    next_number: int = 1
    """Messages from this number on came by another door."""
    cast: Mapping[str, str] = field(default_factory=dict)
    """The character of each card that it had, by the card's id."""
