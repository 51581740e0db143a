"""The signs, in who speaks and of what on the two sides of a gap, that a scene ends there.

Gap n lies before message n, counting from 0. Each array has a row for each gap.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from storykeeper.scenes.readings import MessageReading
from storykeeper.story.words import term_set

Floats = NDArray[np.float64]
_Value = TypeVar("_Value", bound=np.generic)

# The log-odds that a scene ends at the gap. See benchmarks/fit_scenes.py.
WEIGHTS = {
    "always": -3.5,
    "speakers": 2.0,  # turns repeat on each side, but not across
    "characters": 1.7,  # the same without the user and the narrator, who may go wherever the story goes
    "cast": 1.4,  # how many speak on one side only
    "talk": 0.6,  # hardly any of the talk is by the same people
    "crowd": -4.1,  # so many take turns that any two sides differ
    "exchange": -0.7,  # someone speaks just before the gap and again just after
    "named": -1.3,  # someone who comes or goes is named by the other side
    "long_last": 0.2,  # the message before the gap is long
    "subject": 1.1,  # words repeat on each side, but not across
    "new_words": 1.4,  # in the message after the gap
    "echo": -2.4,  # it has the words of the message before
    "familiar": -2.6,  # those who speak next were already in this scene
}
ENOUGH = -1.0  # under even, since the chance of one end is spread over a few gaps
SIDE = 7  # messages compared on each side
_WHOLE_NEW_SUBJECT, _SURE = 0.9, 10  # the second in log-odds
_SHORT = 40  # characters, below which a difference in length means little

# A gap's window is the messages on both sides. These describe each of its places, or each pair of them.
_PLACES = np.arange(2 * SIDE)
_IS_AFTER = _PLACES >= SIDE
_NEARNESS = 0.8 ** abs(_PLACES - SIDE + 0.5)
_PAIRS = np.triu(np.outer(_NEARNESS, _NEARNESS), 1)
_ON_ONE_SIDE = np.equal.outer(_IS_AFTER, _IS_AFTER)
_APART = abs(_PLACES[:, None] - _PLACES)


def log_odds(readings: Sequence[MessageReading]) -> Floats:
    """The log-odds that a scene ends at each gap, before it is known who is `familiar`."""
    found = signs(readings)
    total: Floats = np.sum([WEIGHTS[name] * strength for name, strength in found.items()], axis=0)
    # No labelled story changes nearly all its words at once, so the fit cannot say what that is worth.
    total[found["subject"] >= _WHOLE_NEW_SUBJECT] += _SURE
    return total


def signs(readings: Sequence[MessageReading]) -> dict[str, Floats]:
    """The strength of each sign at each gap."""
    speakers = _windows(np.unique([each.message.speaker_id for each in readings], return_inverse=True)[1] + 1)
    exists, same = speakers > 0, speakers[:, :, None] == speakers[:, None, :]
    by_character = _windows(np.array([each.message.role == "character" for each in readings]))
    lengths = _windows(np.array([len(each.text) + _SHORT for each in readings], float))
    repeats = np.triu(same, 1)
    cast = (exists & ~repeats.any(axis=1)).sum(axis=1)
    both_casts = (exists & ~(repeats & _ON_ONE_SIDE).any(axis=1)).sum(axis=1)
    likeness, log_lengths = _likeness(readings), np.log(np.maximum(lengths, 1))
    gaps = range(len(readings))
    # Any talk drifts, so the powers make a part of a change count for little.
    return {
        "always": np.ones(len(readings)),
        "speakers": _contrast(same, exists, 0.05),
        "characters": _contrast(same, by_character, 0.05) ** 2,
        "cast": (2 - both_casts / cast) ** 2,
        "talk": (1 - _shared_talk(same, np.sqrt(lengths) * _NEARNESS)) ** 6,
        "crowd": np.maximum(0, both_casts / exists.sum(axis=1) - 0.5),
        "exchange": np.add(same[:, SIDE - 2, SIDE], same[:, SIDE - 1, SIDE + 1], dtype=float),
        "named": np.array([_is_named_across(readings, gap) for gap in gaps], float),
        "long_last": log_lengths[:, SIDE - 1] - log_lengths.sum(axis=1) / exists.sum(axis=1),
        "subject": _contrast(likeness, exists, 0.02),
        "new_words": np.array([_share_of_new_words(readings, gap) for gap in gaps]),
        "echo": likeness[:, SIDE - 1, SIDE],
    }


def familiar(readings: Sequence[MessageReading], start: int, gap: int) -> float:
    """The share of the characters' talk after a gap that is by those who have spoken since its scene's start.

    It stands apart from the other signs because it depends on the end before.
    """
    spoke = {each.message.speaker_id for each in readings[start:gap]}
    turns = [
        (nearness, each.message.speaker_id in spoke)
        for nearness, each in zip(_NEARNESS[SIDE:], readings[gap : gap + SIDE], strict=False)
        if each.message.role == "character"
    ]
    return sum(nearness for nearness, known in turns if known) / (sum(nearness for nearness, _ in turns) or 1)


def ends_scene(odds: float, readings: Sequence[MessageReading], start: int, gap: int) -> bool:
    """Whether a gap with these `log_odds` ends the scene that began at `start`."""
    return odds >= ENOUGH and odds + WEIGHTS["familiar"] * familiar(readings, start, gap) >= ENOUGH


def _windows(values: NDArray[_Value]) -> NDArray[_Value]:
    """Each gap's window of a value for each message, with zeros where there is no message."""
    return sliding_window_view(np.pad(values, (SIDE, SIDE - 1)), 2 * SIDE)


def _likeness(readings: Sequence[MessageReading]) -> Floats:
    """How alike the words are, of each pair in each window. Only the half above the diagonal is meant."""
    to_later = np.zeros((SIDE + len(readings) + SIDE, 2 * SIDE))
    for place, own in enumerate(readings):
        later = readings[place : place + 2 * SIDE]
        to_later[SIDE + place, : len(later)] = [own.likeness(other) for other in later]
    earlier = np.arange(len(readings))[:, None, None] + _PLACES[:, None]
    pairs: Floats = to_later[earlier, _APART]
    return pairs


def _contrast(alike: Floats | NDArray[np.bool_], counted: NDArray[np.bool_], noise: float) -> Floats:
    """From 0 to 1, how much more alike the counted messages are on one side of a gap than across it."""
    both = counted[:, :, None] & counted[:, None, :]
    within, across = (
        np.tensordot(alike * both, pairs) / np.maximum(np.tensordot(both, pairs), 1e-9)
        for pairs in (_PAIRS * _ON_ONE_SIDE, _PAIRS * ~_ON_ONE_SIDE)
    )
    return np.maximum(0, within - across) / (within + noise)


def _shared_talk(same: NDArray[np.bool_], amounts: Floats) -> Floats:
    """From 0 to 1, how far the two sides divide their talk alike among speakers: the Bhattacharyya coefficient."""
    of_side, of_speaker = amounts @ _ON_ONE_SIDE, np.einsum("gij,gj->gi", same & _ON_ONE_SIDE, amounts)
    parts = amounts / np.maximum(np.sqrt(of_side * of_speaker), 1e-9)
    shared: Floats = np.einsum("gi,gij,gj->g", parts[:, :SIDE], same[:, :SIDE, SIDE:], parts[:, SIDE:])
    return shared


def _is_named_across(readings: Sequence[MessageReading], gap: int) -> bool:
    """Whether someone who comes or goes is named by the other side, as in "Here comes Kaito"."""
    before, after = readings[max(0, gap - SIDE) : gap], readings[gap : gap + SIDE]
    return _names_a_stranger(before[::-1], after) or _names_a_stranger(after, before[::-1])


def _names_a_stranger(side: Sequence[MessageReading], other: Sequence[MessageReading]) -> bool:
    strangers = {each.message.speaker for each in other[:3]}.difference(each.message.speaker for each in side)
    return any(term_set(name) & each.terms for name in strangers for each in side[:2])


def _share_of_new_words(readings: Sequence[MessageReading], gap: int) -> float:
    own = readings[gap].terms
    return len(own.difference(*(each.terms for each in readings[max(0, gap - SIDE) : gap]))) / (len(own) + 3)
