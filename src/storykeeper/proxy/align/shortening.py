"""Telling what a front end's regex does to all older messages from the player's edits and deletions.

A regex takes the same thing from each message of one side, and spares none that is older. The first message that
it reaches looks like the player's doing. The second gives it away, and then the first is put back.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from storykeeper.proxy.align.aligning import Alignment
from storykeeper.proxy.align.matching import Stored, is_rewording, is_shortened
from storykeeper.proxy.read.turns import Turn, paragraphs
from storykeeper.story.link import Loss
from storykeeper.story.messages import Role, wording_key

_MARKUP = re.compile(r"</?\w+|```|[^\w\s.,!?'’:;…—–-]")
_LONGEST_PLACEHOLDER = 40  # characters
_MOST_SPARED = 2  # messages in a row that may lack the markup that a regex removes
_MOST_BY_HAND = 4  # cuts
# In place of a piece of markup: any part of a message, and the whole of it.
_ANY_PART, _THE_WHOLE = "any part", "the whole"


@dataclass(frozen=True, slots=True)
class _Cut:
    """A message that has lost something."""

    loss: Loss
    rank: int  # among the messages of its side
    exchange: int  # how many of the other side's come before it
    is_spared_in_the_opening: bool = False
    is_evidence: bool = True  # False if a deletion next to it could have taken it along
    marks: frozenset[str] = frozenset()


def without_regex_changes(
    stored: Sequence[Stored],
    turns: Sequence[Turn],
    found: Alignment,
    earlier: Sequence[Loss],
    now: int,
    glued: Collection[int],
) -> tuple[Alignment, list[Loss]]:
    """Take what a regex did out of an alignment, and return the losses to remember.

    `now` is the chat's next number. The messages in `glued` may have been stored with a note joined on.
    """
    known = {loss.number: loss for loss in earlier}
    places = {number: place for place, number in found.numbers.items()}
    losses = {number: Loss(number, now) for number in found.missing}
    by_regex, by_hand = set[int](), set[int]()
    for role in ("user", "character"):
        cuts = list(_cuts(role, stored, turns, found, known, now, glued))
        if _has_stopped(role, cuts, stored, places, now):
            by_hand |= {cut.loss.number for cut in cuts}
            continue
        by_regex |= _in_runs(role, cuts)
        by_regex |= {
            number for cut in cuts if (number := cut.loss.number) in known and not known[number].applied
        }
        losses |= {
            cut.loss.number: cut.loss for cut in cuts if cut.is_evidence or cut.loss.number in by_regex
        }

    mistaken = {places[number]: number for number in by_hand}
    same = {place: number for place, number in found.same.items() if place not in mistaken}
    found = replace(found, same=same, edited=found.edited | mistaken)
    wronged = [m for m in stored if m.number in by_regex and m.number in known and known[m.number].applied]
    blanked = {_pattern("user", _THE_WHOLE), _pattern("character", _THE_WHOLE)}
    unedited = {place: number for place, number in found.edited.items() if number in by_regex}
    spared = {place: number for place, number in unedited.items() if not losses[number].patterns & blanked}
    alignment = replace(
        found,
        same=found.same | spared,
        edited={place: number for place, number in found.edited.items() if place not in unedited},
        inserted=sorted({*found.inserted, *unedited.keys() - spared.keys()}),
        missing=[number for number in found.missing if number not in by_regex],
        returning=[*found.returning, *(m.number for m in wronged if m.set_aside and m.number not in places)],
        restored=[m.number for m in wronged if not m.set_aside and m.number not in found.edited.values()],
        shortened=frozenset(place for place, number in (found.same | spared).items() if number in by_regex),
    )
    lasting = {number: loss for number, loss in known.items() if number not in places} | losses
    return alignment, [
        replace(loss, applied=False) if n in by_regex else loss for n, loss in sorted(lasting.items())
    ]


def _cuts(
    role: Role,
    stored: Sequence[Stored],
    turns: Sequence[Turn],
    found: Alignment,
    known: Mapping[int, Loss],
    now: int,
    glued: Collection[int],
) -> Iterator[_Cut]:
    """One side's messages that have lost something which no older message of that side is sent with."""
    places = {number: place for place, number in found.numbers.items()}
    missing = set(found.missing) if found.branch_at is None else set()
    alone = set(_missed_alone(stored, found))
    whole, rank, exchange = list[Stored](), 0, 0
    for message in stored:
        number, place = message.number, places.get(message.number)
        if message.role != role:
            exchange += 1
            continue
        before = known.get(number)
        if not (message.is_present or (before and before.patterns) or place is not None):
            continue
        rank += 1
        marks = {_THE_WHOLE} if number in missing else set[str]()
        if place is not None and turns[place].text != message.text:
            lost_a_note = (
                role == "user"
                and number in glued
                and set(paragraphs(turns[place].text)) < set(paragraphs(message.text))
            )
            marks = marks if lost_a_note else _marks_lost(message, turns[place], turns)
            # The player may have inserted a turn just where one was blanked.
            is_replaced = (
                not marks and place in found.edited and not is_rewording(message.text, turns[place].text)
            )
            marks = {_THE_WHOLE} if is_replaced and place < max(found.same) else marks
        is_as_it_was = place is None or (
            place in found.same and before and before.applied and not message.set_aside
        )
        if marks := {m for m in marks if not any(_holds(each, m) for each in whole if not each.opens)}:
            patterns = frozenset(_pattern(role, mark) for mark in marks)
            is_spared = all(any(_holds(each, mark) for each in whole) for mark in marks)
            yield _Cut(
                Loss(number, before.seen_at if before and not before.applied else now, patterns),
                rank,
                exchange,
                is_spared,
                is_evidence=_THE_WHOLE not in marks or number in alone or bool(before and not before.applied),
                marks=frozenset(marks),
            )
        elif before and before.patterns and is_as_it_was:
            yield _Cut(before, rank, exchange, any(each.opens for each in whole))
        elif place is not None:
            whole.append(message)


def _has_stopped(
    role: Role, cuts: Sequence[_Cut], stored: Sequence[Stored], places: Mapping[int, int], now: int
) -> bool:
    """Whether a few cuts were the player's after all, since later messages have sunk as deep and are whole."""
    if not 0 < len(cuts) <= _MOST_BY_HAND or any(
        not cut.marks or cut.loss.number not in places for cut in cuts
    ):
        return False
    newest = cuts[-1]
    depth = newest.loss.seen_at - newest.loss.number
    spared = (
        each
        for each in stored
        if each.role == role and each.number in places and newest.loss.number < each.number <= now - depth
    )
    return sum(all(_holds(each, mark) for mark in newest.marks) for each in spared) > _MOST_SPARED


def _missed_alone(stored: Sequence[Stored], found: Alignment) -> Iterator[int]:
    """The missing messages next to which none of the other side is missing, and after which something is sent."""
    missing, sent, run = set(found.missing), set(found.numbers.values()), list[Stored]()
    numbered = [(each.number, each) for each in stored if each.number in missing or each.number in sent]
    for number, message in [*numbered, *((0, None) for _ in found.new[:1])]:
        if message and number in missing:
            run.append(message)
            continue
        if len({each.role for each in run}) == 1:
            yield from (each.number for each in run)
        run = []


def _marks_lost(message: Stored, turn: Turn, turns: Sequence[Turn]) -> set[str]:
    """What a regex would have gone by to turn a message into this turn. Nothing, if it cannot have."""
    if is_shortened(message.text, turn.text) and not _was_wrapped(message, turn, turns):
        return {_ANY_PART, *_MARKUP.findall(message.text)} - set(_MARKUP.findall(turn.text))
    is_placeholder = len(turn.text) <= _LONGEST_PLACEHOLDER and not turn.text[0].isalnum()
    return {_ANY_PART} if is_placeholder and turn.text[0] not in '"“*/(' else set()


def _was_wrapped(message: Stored, turn: Turn, turns: Sequence[Turn]) -> bool:
    """Whether all that a message has lost is what a preset has now put around the user's newest turn."""
    before, found, after = message.text.partition(turn.text)
    newest = next((each for each in reversed(turns) if each.by_user), turn)
    return (
        bool(found) and newest is not turn and newest.text.startswith(before) and newest.text.endswith(after)
    )


def _holds(message: Stored, mark: str) -> bool:
    return mark in (_ANY_PART, _THE_WHOLE) or mark in message.text


def _pattern(role: Role, mark: str) -> int:
    return wording_key(f"{role} {mark}")


def _in_runs(role: Role, cuts: Sequence[_Cut]) -> set[int]:
    """The messages that lost the same thing as their neighbours, over two exchanges or more."""
    by_pattern: dict[int, list[list[_Cut]]] = {}
    for cut in cuts:
        for pattern in cut.loss.patterns:
            runs = by_pattern.setdefault(pattern, [])
            reach = (
                1 if pattern in (_pattern(role, _ANY_PART), _pattern(role, _THE_WHOLE)) else 1 + _MOST_SPARED
            )
            if runs and cut.rank - runs[-1][-1].rank <= reach:
                runs[-1].append(cut)
            else:
                runs.append([cut])
    # A regex may spare the greeting, but so does a player, and so then it takes a third.
    return {
        cut.loss.number
        for runs in by_pattern.values()
        for run in runs
        if len({each.exchange for each in run if each.is_evidence})
        >= (3 if run[0].is_spared_in_the_opening else 2)
        for cut in run
    }
