"""What the user can do to an entry. It is stored as a choice, which outlasts the entry's being written again."""

from dataclasses import replace

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.state import matching
from storykeeper.state.catalog import PlacedEntry, StateCatalog
from storykeeper.state.identity import traits_of
from storykeeper.store import state
from storykeeper.store.database import Db
from storykeeper.story.ids import new_id
from storykeeper.story.messages import DIGESTS
from storykeeper.story.ranges import runs
from storykeeper.story.sources import Sources
from storykeeper.story.state import DELETED_CHAT, MAX_ENTRY, Entry, EntryChoice
from storykeeper.story.text import clean_name, clean_text
from storykeeper.story.visibility import USER, Reader
from storykeeper.summaries.source_table import SourceTable

_SHORTEST_ID = 4


def listed(catalog: StateCatalog) -> list[PlacedEntry]:
    """Return the entries that the user can see and change, in story order."""
    shown, waiting = set(catalog.known_by(USER)), catalog.readable_by(USER) & catalog.awaiting_approval
    return [each for each in catalog.stock.entries if each in shown or each.origin in waiting]


def find(catalog: StateCatalog, entry_id: str) -> PlacedEntry:
    """Return the entry that has an id, or is the only one whose id begins so."""
    fits = [
        each for each in listed(catalog) if len(entry_id) >= _SHORTEST_ID and each.id.startswith(entry_id)
    ]
    if len(fits) != 1:
        raise NotFound(f"This story has no state entry {entry_id}.")
    return fits[0]


def added(catalog: StateCatalog, text: str, about: str, known_to: frozenset[str] | None) -> EntryChoice:
    """Return a new entry of the user's, which is true from the newest message on."""
    entry = Entry(new_id(), _checked(text), clean_name(about) if about.strip() else "")
    unseen = matching.related([entry], catalog.beliefs(USER).current)
    rank = max((choice.rank for _, choice in catalog.stock.choices.values()), default=0) + 1
    return EntryChoice(
        entry.id, catalog.chat.next_number - 1, 0, entry, new_id(), known_to, unseen=unseen, rank=rank
    )


def choice_on(catalog: StateCatalog, placed: PlacedEntry) -> EntryChoice:
    """Return what the user has decided about an entry so far, as this chat would store it."""
    original = catalog.stock.generated.get(placed.id)
    choice = placed.choice or EntryChoice(placed.id, placed.point[1])
    traits = traits_of(original.entry) if original else choice.traits
    return replace(choice, back=min(catalog.here - placed.point[0], DELETED_CHAT), traits=traits)


def edited(catalog: StateCatalog, placed: PlacedEntry, text: str | None, about: str | None) -> EntryChoice:
    """Return an entry in the user's words. They vouch for it as its messages now stand."""
    choice, was = choice_on(catalog, placed), placed.entry
    about = was.about if about is None else clean_name(about) if about.strip() else ""
    # The quote is not kept, since it must go when its message does.
    entry = Entry(was.id, was.text if text is None else _checked(text), about, was.cites, central=was.central)
    if placed.origin and not placed.by_hand:
        # Most of it may still be the helper's words, and those may come from anywhere in the request.
        own, ids = placed.origin.update.sources, (member.id for member in catalog.chat.characters)
        borrowed = tuple(replace(each, shown=()) for each in own.influences)
        witnesses = frozenset(each for each in ids if placed.origin in catalog.readable_by(Reader((each,))))
        sources = Sources(covers=own.covers, context=own.context, influences=borrowed)
        choice = replace(choice, witnesses=witnesses, sources=sources)
    elif placed in needs_review(catalog):
        choice = replace(choice, sources=Sources(covers=runs(was.cites)))
        lost = _missing(catalog, placed, choice, _audience(choice)) - choice.told
        known_to = None if choice.known_to is None else choice.known_to - lost
        choice = replace(choice, witnesses=choice.witnesses - lost, known_to=known_to)
    sources = replace(choice.sources, digest=_digest(catalog, placed))
    choice = replace(choice, written=entry, sources=sources, held_back=False)
    if entry.text == was.text:
        return choice
    earlier = [each for each in catalog.beliefs(USER).current if each.order < placed.order]
    unseen = (*catalog.stock.replaces.get(entry.id, ()), *matching.related([entry], earlier))
    return replace(choice, version=new_id(), unseen=unseen)


def named(
    catalog: StateCatalog, placed: PlacedEntry, choice: EntryChoice, ids: frozenset[str] | None
) -> EntryChoice:
    """Return a choice that gives an entry to these characters, whatever they missed, or with None to its witnesses."""
    return replace(choice, known_to=ids, told=_missing(catalog, placed, choice, ids or frozenset()))


def _audience(choice: EntryChoice) -> frozenset[str]:
    return choice.witnesses if choice.known_to is None else choice.known_to


def _missing(
    catalog: StateCatalog, placed: PlacedEntry, choice: EntryChoice, ids: frozenset[str]
) -> frozenset[str]:
    """Those of some characters who do not remember all of a choice's sources."""
    table = SourceTable([(placed.point[0], choice.sources)])
    return frozenset(each for each in ids if table.missed_by(catalog.story, Reader((each,)))[0])


def unpinned(catalog: StateCatalog, placed: PlacedEntry) -> list[EntryChoice]:
    """Return the choices that take an entry's pin away, and that of any entry which passed one on to it."""
    beliefs = catalog.beliefs(USER)
    holders = (each for each in beliefs.replaced if beliefs.successor(each) is placed)
    return [
        replace(choice_on(catalog, e), pinned=False)
        for e in (placed, *holders)
        if e.choice and e.choice.pinned
    ]


def deleted(catalog: StateCatalog, placed: PlacedEntry) -> EntryChoice:
    """Return the choice that erases the user's words, and keeps upkeep from bringing the entry back."""
    choice = choice_on(catalog, placed)
    return EntryChoice(choice.id, choice.number, choice.back, deleted=True, traits=choice.traits)


def needs_review(catalog: StateCatalog) -> set[PlacedEntry]:
    """Return the edited entries whose messages have changed, or that someone they were for is not getting."""
    cast = {member.id for member in catalog.chat.characters}
    return {
        each
        for each in catalog.stock.entries
        if each.choice and each.by_hand and each.entry.cites
        if each.choice.held_back
        or each.choice.sources.digest != _digest(catalog, each)
        or not (_audience(each.choice) & cast).issubset(catalog.known_to(each))
    }


def clear(db: Db, chat_id: str) -> None:
    """Erase all that the helper wrote, and forget which of its entries were deleted."""
    stored = state.load(db, chat_id)
    state.remove_updates(db, chat_id, [each.id for each in stored.updates])
    state.remove_choices(db, chat_id, [each.id for each in stored.choices if each.deleted and each.traits])


def _digest(catalog: StateCatalog, placed: PlacedEntry) -> int:
    if placed.point[0] < 0:
        return 0
    return sum(catalog.story[placed.point[0]].transcript.digests(runs(placed.entry.cites)).tolist()) % DIGESTS


def _checked(text: str) -> str:
    if not 0 < len(text := " ".join(clean_text(text).split())) <= MAX_ENTRY:
        raise InvalidInput(f"An entry needs 1 to {MAX_ENTRY:,} characters; this one has {len(text):,}.")
    return text
