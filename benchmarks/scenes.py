"""How well the ends of scenes are found in plays and in prose role-play, beside simpler ways of cutting.

Usage: python benchmarks/scenes.py [--helper CONNECTION] [--stories N] [--messages N] [--plays FOLDER] [--held-out]
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from common import borrow_connection, data_folder
from scene_stories import (
    Score,
    Story,
    imported,
    long_prose,
    plays,
    scored,
    short_prose,
    shortened,
    with_the_user,
)

import storykeeper

SIDE = 6  # speeches


def detected(keeper: storykeeper.Keeper, story: Story) -> list[int]:
    chat = imported(keeper, story)

    def stop_before_the_recaps(progress: storykeeper.Progress) -> None:
        if progress.done == progress.total and all(left.job != "scenes" for left in chat.upkeep.estimate()):
            chat.upkeep.pause()

    chat.prepare(stop_before_the_recaps)
    for problem in chat.upkeep.health():
        if problem.kind == "failure":
            print(f"  {problem.text}")
    return [scene.last for scene in chat.scenes.all()]


def at_intervals(interval: int, story: Story) -> range:
    return range(interval, len(story), interval)


def by_speakers(least: float, story: Story) -> list[int]:
    """The gaps where at least this share of the nearby speakers speak on one side only, the clearest first."""

    def change(gap: int) -> float:
        before, after = (
            {line.speaker for line in side}
            for side in (story[max(0, gap - SIDE) : gap], story[gap : gap + SIDE])
        )
        return len(before ^ after) / len(before | after)

    ends: list[int] = []
    for gap in sorted(range(3, len(story) - 2), key=change, reverse=True):
        if change(gap) >= least and all(abs(gap - end) > SIDE for end in ends):
            ends.append(gap)
    return sorted(ends)


def total(stories: Sequence[Story], find: Callable[[Story], Sequence[int]]) -> Score:
    return sum((scored(story, find(story)) for story in stories), Score())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--helper", help="the name of a connection, whose use may cost money")
    parser.add_argument("--messages", type=int, help="read only this many messages of each story")
    parser.add_argument("--stories", type=int, help="read only this many stories of each set")
    parser.add_argument("--plays", type=Path, help="a folder of other plays")
    parser.add_argument("--held-out", action="store_true", help="score the prose that nothing is tuned on")
    options = parser.parse_args()
    whole_plays = list(plays(options.plays or data_folder() / "plays"))
    sets = {
        "Long prose": list(long_prose("held-out" if options.held_out else "tuning")),
        "Short prose": list(short_prose("held-out" if options.held_out else "development")),
        "Plays": whole_plays,
        "Shortened plays": [shortened(play) for play in whole_plays],
        "The same with a user": [with_the_user(shortened(play)) for play in whole_plays],
    }
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper=options.helper or "none", embeddings="none") as keeper,
    ):
        if options.helper:
            borrow_connection(keeper, options.helper)
        for name, whole in sets.items():
            stories = [story[: options.messages] for story in whole][: options.stories]
            print(f"{name:<24}{total(stories, partial(detected, keeper))}", flush=True)
            for interval in (7, 25):
                print(f"{f'  every {interval}':<24}{total(stories, partial(at_intervals, interval))}")
            for least in (0.6, 0.9):
                print(f"{f'  {least:.0%} new speakers':<24}{total(stories, partial(by_speakers, least))}")


if __name__ == "__main__":
    main()
