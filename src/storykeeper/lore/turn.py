"""The entries that one turn calls up: by its messages, and then round by round by each other's text."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial

from storykeeper.lore.decorators import Rule
from storykeeper.lore.index import BookIndex
from storykeeper.lore.keys import ScannedText, scanned
from storykeeper.lore.scan import Scan, passes
from storykeeper.story.macros import SPARE_IN_ENTRY

MOST_ROUNDS = 50


class TurnScan:
    """One scan, made when the readers had seen a given number of messages."""

    def __init__(self, scan: Scan, seen: int, lingering: Collection[Rule], resting: Collection[Rule]) -> None:
        self._scan, self._seen, self._lingering, self._resting = scan, seen, lingering, resting
        self._is_now = seen == scan.seen
        self._room = scan.budget
        self._tried: set[Rule] = set()
        self._waiting: dict[Rule, set[str]] = {}  # with the keys that have been found so far
        self._lore: list[ScannedText] = []
        self._taken_groups: set[str] = set()
        self._related: set[Rule] = set()

    def rounds(self, books: Sequence[BookIndex]) -> list[list[Rule]]:
        """Return the rules that each round calls up."""
        for book in books:
            keys = self._scan.related if self._is_now else ()
            related = [rule for key in keys for rule in book.by_meaning.get(key, ())]
            self._related.update(related)
            self._consider(book, [*book.unfiled, *related, *(r for r in self._lingering if r in book.places)])
            self._consider(book, book.suggested_by(self._scan.window(self._seen, book.deepest)))
        levels = sorted({level for book in books for level in book.recursion_levels}) or [1]
        rounds = [self._chosen(self._matching(level=0))]
        while len(rounds) < MOST_ROUNDS:
            if calling := [rule for rule in self._with_room(rounds[-1]) if not rule.entry.prevent_recursion]:
                self._scan_lore(books, calling)
            elif not (levels := levels[1:]):
                break
            rounds.append(self._chosen(self._matching(levels[0])))
        return rounds

    def _with_room(self, rules: Iterable[Rule]) -> Iterator[Rule]:
        """An entry that will not be sent calls up no others, so the budget bounds the work."""
        for rule in sorted(rules, key=lambda rule: rule.importance, reverse=True):
            if rule.tokens <= self._room:
                self._room -= rule.tokens
                yield rule

    def _consider(self, book: BookIndex, rules: Iterable[Rule]) -> None:
        """Look for the keys of those rules that are new to this turn and pass its gates."""
        new = sorted(set(rules) - self._tried, key=book.places.__getitem__)
        self._tried.update(new)
        for rule in filter(self._is_allowed, new):
            if rule in self._lingering:  # it applies whatever is found
                self._waiting[rule] = set()
                continue
            texts = self._scan.window(self._seen, book.depth_of(rule))
            texts += map(self._scan.card_field, rule.entry.also_scans)
            self._waiting[rule] = self._scan.keys_found(
                rule, texts + self._lore if rule.is_recursive else texts
            )

    def _scan_lore(self, books: Sequence[BookIndex], calling: Sequence[Rule]) -> None:
        if not (books := [book for book in books if book.is_recursive]):
            return
        fill = partial(self._scan.macros.fill, hidden_keys=True, spare=SPARE_IN_ENTRY)
        contents = [fill(rule.entry.content) for rule in calling]
        text = ScannedText("\n".join(contents))
        self._lore.append(text)
        for rule, found in self._waiting.items():
            if rule.is_recursive:
                found |= self._scan.keys_found(rule, [text])
        for book in books:
            suggested = book.suggested_by(map(scanned, contents))
            self._consider(book, (rule for rule in suggested if rule.is_recursive))

    @cached_property
    def _replies(self) -> int:
        return self._scan.replies_by(self._seen)

    def _is_allowed(self, rule: Rule) -> bool:
        scan, entry = self._scan, rule.entry
        occasions = (scan.mode, scan.occasion if self._is_now else "reply")
        if self._seen < entry.delay or rule in self._resting or not scan.is_for_readers(entry):
            return False
        if (entry.only_on or entry.never_on) and not passes(occasions, entry.only_on, entry.never_on):
            return False
        if rule.greeting is not None and scan.greeting not in (None, rule.greeting):
            return False
        if rule in self._lingering or (rule.after_replies, rule.every_replies) == (0, 1):
            return True
        return self._replies >= rule.after_replies and self._replies % rule.every_replies == 0

    def _matching(self, level: int) -> list[Rule]:
        """The waiting rules that apply at this level of recursion, which is 0 in the first round."""
        return [rule for rule in self._waiting if rule in self._lingering or self._matches(rule, level)]

    def _matches(self, rule: Rule, level: int) -> bool:
        entry, found = rule.entry, self._waiting[rule]
        if not (found or entry.constant or rule in self._related) or (level and not rule.is_recursive):
            return False
        if entry.only_in_recursion and level < entry.recursion_level:
            return False
        if not found.isdisjoint(rule.excluded_keys) or (
            rule.required_keys and found.isdisjoint(rule.required_keys)
        ):
            return False
        if entry.constant or rule in self._related:
            return True
        hits = [key in found for key in entry.secondary_keys]
        tests = {"any": any(hits), "all": all(hits), "none": not any(hits), "not_all": not all(hits)}
        return not found.isdisjoint(entry.keys) and (not hits or tests[entry.secondary_logic])

    def _chosen(self, matching: Sequence[Rule]) -> list[Rule]:
        """Those that win their groups and their own draw. A group's losers wait, in case its winner fails that."""
        free = [rule for rule in matching if self._taken_groups.isdisjoint(rule.groups)]
        groups = defaultdict[str, list[Rule]](list)
        for rule in free:
            for group in rule.groups:
                groups[group].append(rule)
        losers: set[Rule] = set()
        for group, rules in groups.items():
            if rivals := [rule for rule in rules if rule not in losers]:
                losers |= set(rivals) - {self._winner(group, rivals)}
        winners = [rule for rule in free if rule not in losers]
        for rule in winners:
            del self._waiting[rule]
        chosen = [rule for rule in winners if rule in self._lingering or self._is_lucky(rule)]
        self._taken_groups.update(group for rule in chosen for group in rule.groups)
        return chosen

    def _is_lucky(self, rule: Rule) -> bool:
        chance = rule.entry.probability
        return chance >= 100 or self._scan.draw(self._seen, rule.entry.content) * 100 < chance

    def _winner(self, group: str, rivals: Sequence[Rule]) -> Rule:
        if lingering := [rule for rule in rivals if rule in self._lingering]:
            return lingering[0]
        best = max(map(self._score, rivals))
        rivals = [rule for rule in rivals if not rule.entry.group_scoring or self._score(rule) == best]
        if overriding := [rule for rule in rivals if rule.entry.group_override]:
            return max(overriding, key=lambda rule: rule.entry.order)
        # Each has a draw of its own, and the largest of these wins in proportion to its weight.
        return max(
            rivals,
            key=lambda r: (
                r.entry.group_weight / -math.log(self._scan.draw(self._seen, group, r.entry.content))
            ),
        )

    def _score(self, rule: Rule) -> int:
        """How many keys were found. Secondary keys count where finding them is what the entry asks for."""
        entry, found = rule.entry, self._waiting[rule]
        secondary = found.intersection(entry.secondary_keys)
        has_all = entry.secondary_logic == "all" and found.issuperset(entry.secondary_keys)
        counted = secondary if entry.secondary_logic == "any" or has_all else ()
        return len(found.intersection(entry.keys)) + len(counted)
