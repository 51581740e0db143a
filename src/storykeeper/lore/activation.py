"""Which lorebook entries apply now. Timers are replayed from the transcript, so edits and branches need no repair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from storykeeper.lore.decorators import Rule
from storykeeper.lore.index import MOST_SCANNED, BookIndex, embedded_text, index_of
from storykeeper.lore.scan import Scan
from storykeeper.lore.turn import TurnScan
from storykeeper.story.cards import Lorebook
from storykeeper.story.cast import Member

# A replay begins at a multiple of this. If its start moved at every turn, so would the rhythm of a cooldown.
_REPLAY_STEP = 60  # messages


def books_for(members: Iterable[Member], shared: Iterable[Lorebook]) -> list[Lorebook]:
    """Return the chat's books, and the one inside each of these members' cards."""
    cards = [member.character.card for member in members]
    return [*shared, *(card.lorebook for card in cards if card and card.lorebook)]


def texts_to_embed(books: Iterable[Lorebook], stored: Iterable[str]) -> list[str]:
    """Return the texts of the entries that likeness can call up, but for those whose vector keys are stored."""
    done = set(stored)
    rules = {key: alike[0] for book in books for key, alike in index_of(book).by_meaning.items()}
    return [embedded_text(rule.entry) for key, rule in rules.items() if key not in done]


def messages_needed(books: Sequence[BookIndex], seen: int) -> int:
    """Return how many of the newest messages a scan of these books reads."""
    return seen - _replay_start(books, seen) + max((book.deepest for book in books), default=0) + 1


def active(books: Sequence[BookIndex], scan: Scan) -> list[Rule]:
    """Return the rules that apply, in the order in which they get room."""
    timers = _Timers()
    replayed = [book.for_timers for book in books if book.longest_timer]
    for seen in scan.earlier_turns(_replay_start(books, scan.seen)):
        timers.play(replayed, scan, seen)
    found = timers.play(books, scan, scan.seen)
    return sorted(
        found, key=lambda rule: (not rule.is_expendable, -found[rule], rule.importance), reverse=True
    )


def _replay_start(books: Sequence[BookIndex], seen: int) -> int:
    if not (longest := max((book.longest_timer for book in books), default=0)):
        return seen
    return max(0, seen - min(max(longest, _REPLAY_STEP), MOST_SCANNED)) // _REPLAY_STEP * _REPLAY_STEP


@dataclass
class _Timers:
    """The number of messages at which each entry stops lingering, and at which each may be sent again."""

    lingering: dict[Rule, int] = field(default_factory=dict)
    resting: dict[Rule, int] = field(default_factory=dict)

    def play(self, books: Sequence[BookIndex], scan: Scan, seen: int) -> dict[Rule, int]:
        """Scan one turn and set its timers. Return the rules that apply, each with the round that found it."""
        self.resting = {rule: end for rule, end in self.resting.items() if seen < end}
        for rule in [rule for rule, end in self.lingering.items() if seen >= end]:
            del self.lingering[rule]
            self._rest(rule, seen)
        rounds = TurnScan(scan, seen, self.lingering, self.resting).rounds(books)
        found = {rule: number for number, rules in enumerate(rounds) for rule in rules}
        for rule in found:
            if rule.entry.sticky:
                self.lingering.setdefault(rule, seen + rule.entry.sticky)
            else:
                self._rest(rule, seen)
        return found

    def _rest(self, rule: Rule, seen: int) -> None:
        # The count includes the message at which it starts, which would make a cooldown of 1 mean nothing.
        if rule.entry.cooldown:
            self.resting[rule] = seen + max(rule.entry.cooldown, 2)
