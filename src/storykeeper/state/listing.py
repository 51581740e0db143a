"""State entries as the user is shown them."""

from dataclasses import dataclass
from typing import Literal

from storykeeper.state import editing
from storykeeper.state.catalog import PlacedEntry, StateCatalog
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.names import members_called
from storykeeper.story.visibility import USER, Reader

EntryStatus = Literal["current", "replaced", "awaiting approval"]


@dataclass(frozen=True, slots=True)
class StateEntry:
    """One sentence on what is true in a story."""

    id: str
    """Any four or more of its first characters name it too, if no other's id begins so."""
    text: str
    """The sentence."""
    about: str
    """The person, place or thing that it is mainly about. Empty if none was given."""
    chat: str
    """The id of the chat that it comes from, which may be a predecessor. Empty if that has been deleted."""
    sources: list[int]
    """The numbers of the messages that show it. An entry that the user added has none."""
    quote: str
    """The words in them that show it."""
    cues: list[str]
    """Situations in which it should come to mind."""
    known_to: list[str]
    """The names of the characters who know it."""
    status: EntryStatus
    """Whether it holds, for the reader who was asked about."""
    replaced_by: list[str]
    """The ids of the entries that replace it for that reader, oldest first."""
    pinned: bool
    """Whether it is always sent. A pin passes to the entry that replaces this one."""
    by_hand: bool
    """Whether the user added or edited it."""
    needs_review: bool
    """Whether the messages behind an edited entry, or who knows those, have changed since."""


def subject_of(placed: PlacedEntry, chat: ChatInfo) -> Member | None:
    """Return the member that an entry is about, under any name of theirs that fits nobody else."""
    fits = members_called(placed.entry.about, chat.people) if placed.entry.about else []
    return fits[0] if len(fits) == 1 else None


def entries(catalog: StateCatalog, reader: Reader, only: PlacedEntry | None = None) -> list[StateEntry]:
    """Return all the entries that one character knows, or that the user can see, in story order. Or `only` one."""
    beliefs, chat, flagged = catalog.beliefs(reader), catalog.chat, editing.needs_review(catalog)
    current, pinned, sound = set(beliefs.current), beliefs.pinned, catalog.readable_by(reader)
    known = [(member.name, catalog.known_by(Reader((member.id,)))) for member in chat.characters]

    def shown(each: PlacedEntry) -> StateEntry:
        subject, original = subject_of(each, chat), catalog.stock.generated.get(each.id)
        written = original.entry if original and original.origin in sound else each.entry
        return StateEntry(
            each.id,
            each.entry.text,
            subject.name if subject else each.entry.about,
            catalog.story[each.point[0]].chat.id if each.point[0] >= 0 else "",
            list(each.entry.cites),
            written.quote,
            list(written.cues),
            [name for name, own in known if each in own],
            "current" if each in current else "replaced" if each in beliefs.replaced else "awaiting approval",
            [newer.id for newer in beliefs.replaced.get(each, ())],
            each in pinned,
            each.by_hand,
            each in flagged,
        )

    if only:
        return [shown(only)]
    return [shown(each) for each in (editing.listed(catalog) if reader == USER else catalog.known_by(reader))]
