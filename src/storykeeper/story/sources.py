"""What a generated text was made from. That decides who may read it, and for how long it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

from storykeeper.story.ranges import Range, clipped

Ranges = tuple[Range, ...]


@dataclass(frozen=True, slots=True)
class Influence:
    """What a text owes to the earlier texts that its writer was shown, traced to one chat's messages.

    It is a weaker source than a text's own messages, or one early edit would redo the whole story.
    """

    back: int = 0
    """How many chats before the text's own this one is."""
    shown: Ranges = ()
    """The messages behind those texts. A reader must remember them, but they may be reworded."""
    borrowed: Ranges = ()
    """The messages that it took a distinctive word from, by way of those texts."""
    digest: int = 0
    """Of the borrowed messages, as they were worded."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sources:
    """All that one request to the helper held."""

    covers: Ranges = ()
    """The messages that it was to tell of."""
    context: Ranges = ()
    """Others that it held word for word."""
    digest: int = 0
    """Of both, as they were worded."""
    facts: tuple[str, ...] = ()
    """Fingerprints of the facts."""
    notes: tuple[str, ...] = ()
    """The keys of the hand-written parts."""
    influences: tuple[Influence, ...] = ()

    def tells_of(self, ordered: Sequence[Range]) -> bool:
        """Whether it tells of any message in ranges that are as `merged` gives them."""
        return any(clipped(ordered, run) for run in self.covers)

    def worded(self) -> Iterator[tuple[int, Ranges]]:
        """Yield the messages whose words it may hold, each set with how many chats back it is."""
        yield 0, self.covers + self.context
        yield from ((each.back, each.borrowed) for each in self.influences if each.borrowed)

    def alone(self) -> "Sources":
        """Return just these, without whatever a subclass adds."""
        return Sources(**{each.name: getattr(self, each.name) for each in fields(Sources)})
