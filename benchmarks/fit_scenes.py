"""Fit the weights of the model-free scene detector, and score each story with weights that were fitted without it.

How a message opens is fitted on the tuning prose. Shifts are fitted on the plays, whole and remade in three ways.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from common import data_folder
from scene_stories import (
    TOLERANCE,
    Score,
    Story,
    as_one_group_scene,
    imported,
    long_prose,
    plays,
    scored,
    short_prose,
    shortened,
    true_ends,
    with_the_user,
)

import storykeeper
from storykeeper.scenes import openings, shifts
from storykeeper.scenes.cues import RECENT, SHORTEST, likely_ends
from storykeeper.scenes.evidence import surely_opens
from storykeeper.scenes.readings import MessageReading, read

PRIOR = 0.3  # how hard each weight is pulled towards 0
Example = tuple[dict[str, float], bool]  # the signs at a gap, and whether a scene ends there


class Case(NamedTuple):
    kind: str
    fold: int
    story: Story
    readings: list[MessageReading]


def gaps(story: Story) -> Iterator[tuple[int, int, bool]]:
    """Each gap that could be cut, after its scene's true start, and whether that scene ends there."""
    start, ends = 0, set(true_ends(story))
    for gap in range(len(story)):
        if gap - start >= SHORTEST:
            yield start, gap, gap in ends
        if gap in ends:
            start = gap


def of_openings(case: Case) -> Iterator[Example]:
    for start, gap, is_end in gaps(case.story):
        before, now = case.readings[max(0, gap - RECENT) : gap], case.readings[gap]
        if (signs := openings.signs(before, now)) and not surely_opens(before[start - gap :], now):
            yield signs, is_end


def of_shifts(case: Case) -> Iterator[Example]:
    """A gap just before an end is left out, since to cut there is nearly right."""
    signs = shifts.signs(case.readings)
    near = {end - apart for end in true_ends(case.story) for apart in range(1, TOLERANCE + 1)}
    for start, gap, is_end in gaps(case.story):
        if gap in near:
            continue
        own = {name: strengths[gap] for name, strengths in signs.items()}
        yield own | {"familiar": shifts.familiar(case.readings, start, gap)}, is_end


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """A logistic regression, by damped Newton steps."""
    names = list(examples[0][0])
    table = np.array([list(signs.values()) for signs, _ in examples], float)
    ends, weights = np.array([is_end for _, is_end in examples]), np.zeros(len(names))
    prior = PRIOR * np.diag([name != "always" for name in names])
    for _ in range(30):
        chances = 1 / (1 + np.exp(-table @ weights))
        curvature = (table.T * chances * (1 - chances)) @ table + prior
        step = np.linalg.solve(curvature, (ends - chances) @ table - prior @ weights)
        weights += step / max(1, np.abs(step).max() / 3)
    return dict(zip(names, weights.round(1).tolist(), strict=True))


def analyse(
    weights: dict[str, float], cases: Sequence[Case], examples_of: Callable[[Case], Iterator[Example]]
) -> None:
    """Print each kind's score and the fitted weights, which replace the detector's own for the rest of the run."""
    examples = [(case.fold, example) for case in cases for example in examples_of(case)]
    scores = dict.fromkeys((case.kind for case in cases), Score())
    for fold in {case.fold for case in cases}:
        weights.update(fit([example for other, example in examples if other != fold]))
        for case in (case for case in cases if case.fold == fold):
            scores[case.kind] += scored(case.story, likely_ends([each.message for each in case.readings]))
    weights.update(fit([example for _, example in examples]))
    print(weights, *(f"  {kind:<24}{score}" for kind, score in scores.items()), sep="\n", flush=True)


def cases_of(keeper: storykeeper.Keeper, sources: Sequence[Mapping[str, Sequence[Story]]]) -> list[Case]:
    """All the stories that are made from one source share a fold."""
    return [
        Case(kind, fold, story, [read(message) for message in imported(keeper, story).messages()])
        for fold, source in enumerate(sources)
        for kind, stories in source.items()
        for story in stories
    ]


def main() -> None:
    dialogue = [
        {
            "Plays": [play],
            "Shortened plays": [shortened(play, seed) for seed in (0, 1)],
            "The same with a user": [with_the_user(shortened(play))],
            "One scene of a group": [as_one_group_scene(play, size=2 + place % 4)],
        }
        for place, play in enumerate(plays(data_folder() / "plays"))
    ]
    prose = [{"Long prose": [story]} for story in long_prose("tuning")]
    prose += [{"Short prose": [story]} for story in short_prose("development")]
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper="none", embeddings="none") as keeper,
    ):
        analyse(shifts.WEIGHTS, cases_of(keeper, dialogue), of_shifts)
        analyse(openings.WEIGHTS, cases_of(keeper, prose), of_openings)


if __name__ == "__main__":
    main()
