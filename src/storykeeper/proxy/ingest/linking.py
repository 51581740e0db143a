"""What to remember about a front end, once its request is stored."""

from collections.abc import Mapping
from dataclasses import replace

from storykeeper.proxy.align.comparing import Match
from storykeeper.proxy.align.pinning import MOST_KEPT, MOST_PROMPTS
from storykeeper.proxy.read.reading import Reading
from storykeeper.proxy.read.turns import Turn
from storykeeper.story.commands import whole_command
from storykeeper.story.link import Link

_POSITIONS_KEPT, _NARRATION_KEPT, _COMMANDS_KEPT, _UNPROVEN_KEPT = 2_000, 200, 200, 60


def link_after(match: Match, reading: Reading, numbers: Mapping[int, int], *, first_new: int) -> Link:
    """`numbers` are those of the turns' messages. The ones from `first_new` on have only now been stored."""
    link, alignment = match.link, match.alignment
    added = [number for number in numbers.values() if number >= first_new]
    touched = [*added, *alignment.edited.values()]
    has_reply = any(match.turns[place].role == "character" for place in alignment.new)
    # A branch does not have the numbers that came after its fork, and will use them for other messages.
    unproven = [] if has_reply else [number for number in link.unproven if number < first_new]
    narration = [number for place, number in numbers.items() if match.turns[place].role == "narration"]
    narration = [*(number for number in link.narration if number < first_new), *narration]
    commands = [number for place, number in numbers.items() if _is_a_command(match.turns[place])]
    commands = [*(number for number in link.commands if number < first_new), *commands]
    if added and not alignment.numbers and not match.answered:
        most = MOST_KEPT if reading.marks_its_start else MOST_PROMPTS
        link = replace(link, opening=(first_new, first_new + min(len(added), most) - 1))
    positions = _positions(match, numbers, first_new)
    return replace(
        link,
        streams=reading.streamed,
        closing_lines=reading.closing_lines if reading.kind == "reply" else link.closing_lines,
        turns_sent=len(match.turns),
        oldest_sent=min((positions.get(number, number) for number in numbers.values()), default=0),
        positions=tuple(positions.items())[-_POSITIONS_KEPT:],
        unproven=tuple(dict.fromkeys([*unproven, *touched]))[-_UNPROVEN_KEPT:],
        narration=tuple(dict.fromkeys(narration))[-_NARRATION_KEPT:],
        commands=tuple(dict.fromkeys(commands))[-_COMMANDS_KEPT:],
        losses=tuple(loss for loss in link.losses if loss.number < first_new),
        stranger=(),
    )


def _is_a_command(turn: Turn) -> bool:
    return turn.by_user and bool(whole_command(turn.text))


def _positions(match: Match, numbers: Mapping[int, int], first_new: int) -> dict[int, float]:
    """Give each run of inserted and moved turns a place just before the turn that follows it."""
    positions = {number: position for number, position in match.link.positions if number < first_new}
    displaced = {*match.alignment.inserted, *match.alignment.moved}
    if not displaced:
        return positions
    settled = {*(m.number for m in match.stored if m.number < first_new), *numbers.values()}
    taken = [positions.get(number, number) for number in settled - {numbers[place] for place in displaced}]
    following: float = max(first_new, max(numbers.values()) + 1)
    run: list[int] = []
    for place in [*sorted(numbers, reverse=True), -1]:
        if place in displaced:
            run.append(numbers[place])
            continue
        if run:
            preceding = max((each for each in taken if each < following), default=following - len(run) - 1)
            step = (following - preceding) / (len(run) + 1)
            for count, number in enumerate(run, 1):
                positions.pop(number, None)  # so that the newest are kept longest
                positions[number] = following - count * step
        if place >= 0:
            following, run = positions.get(numbers[place], numbers[place]), []
    return positions
