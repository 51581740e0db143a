"""How well the ends of scenes are found in plays and in prose role-play, beside cutting at a fixed interval.

Usage: python benchmarks/scenes.py [--helper CONNECTION] [--stories N] [--messages N] [--plays FOLDER]

In cases/scenes-*.txt, "# Name" starts a story with that character and "~" lies between two scenes. Every other
line is a message: the user's after "> ", otherwise the character's. "¶" is a line break.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from common import CASES, borrow_connection, data_folder, json_lines

import storykeeper
from storykeeper.scenes.cues import likely_ends
from storykeeper.scenes.evidence import Weights

TOLERANCE = 2  # messages
USER = "User"


class Line(NamedTuple):
    scene: int
    speaker: str
    text: str


Story = list[Line]


@dataclass(frozen=True)
class Score:
    right: int = 0
    found: int = 0
    true: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(self.right + other.right, self.found + other.found, self.true + other.true)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(1, self.found + self.true)

    def __str__(self) -> str:
        return f"F1 {self.f1:.2f} ({self.right} right of {self.found} found, {self.true} true)"


def plays(folder: Path) -> Iterator[Story]:
    """Speeches alone. Stage directions, which would give the ends away, are the narrator's rows."""
    for path in sorted(folder.glob("*.jsonl")):
        rows = (row for row in json_lines(path) if row["speaker"] != "Narrator")
        yield [Line(row["scene"], row["speaker"], row["text"]) for row in rows]


def prose(part: str) -> Iterator[Story]:
    for story in (CASES / f"scenes-{part}.txt").read_text(encoding="utf-8").split("\n# ")[1:]:
        character, _, told = story.partition("\n")
        yield [
            Line(scene, USER if line[0] == ">" else character, line.removeprefix("> ").replace("¶", "\n"))
            for scene, lines in enumerate(told.split("\n~\n"))
            for line in lines.splitlines()
        ]


def scored(story: Story, found: Sequence[int]) -> Score:
    """Each true end can make only one found end right."""
    true = [number for number, (a, b) in enumerate(pairwise(story), 1) if a.scene != b.scene]
    unmatched = list(true)
    for end in found:
        if near := [number for number in unmatched if abs(number - end) <= TOLERANCE]:
            unmatched.remove(near[0])
    return Score(len(true) - len(unmatched), len(found), len(true))


def imported(keeper: storykeeper.Keeper, story: Story) -> storykeeper.Chat:
    """Every message has the same time, so that the clock gives nothing away."""
    rows = (
        {"name": speaker, "is_user": speaker == USER, "send_date": "2020-01-01T12:00:00Z", "mes": text}
        for _, speaker, text in story
    )
    path = keeper.folder / "story.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return keeper.import_chat(path)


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


def at_intervals(stories: Sequence[Story], interval: int) -> Score:
    return sum((scored(story, range(interval, len(story), interval)) for story in stories), Score())


def leaving_one_out(keeper: storykeeper.Keeper, stories: Sequence[Story]) -> Score:
    """Each story is scored with the weights that do best on the others."""
    told = [(story, imported(keeper, story).messages()) for story in stories]
    grid = product((0.9, 1.0, 1.1, 1.2, 1.3), (0, 0.15, 0.3))
    table = [
        [scored(story, likely_ends(messages, weights=weights)) for story, messages in told]
        for weights in (Weights(speakers=speakers, leaving=leaving) for speakers, leaving in grid)
    ]

    def unseen(place: int) -> Score:
        return max(table, key=lambda row: sum(row[:place] + row[place + 1 :], Score()).f1)[place]

    return sum(map(unseen, range(len(stories))), Score())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--helper", help="the name of a connection, whose use may cost money")
    parser.add_argument("--messages", type=int, help="read only this many messages of each story")
    parser.add_argument("--stories", type=int, help="read only this many stories of each set")
    parser.add_argument("--plays", type=Path, help="a folder of other plays")
    parser.add_argument(
        "--leave-one-out", action="store_true", help="also refit the weights without each play"
    )
    options = parser.parse_args()
    sets = {
        "Plays": plays(options.plays or data_folder() / "plays"),
        "Prose, development": prose("development"),
        "Prose, held out": prose("held-out"),
    }
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper=options.helper or "none", embeddings="none") as keeper,
    ):
        if options.helper:
            borrow_connection(keeper, options.helper)
        for name, whole in sets.items():
            stories = [story[: options.messages] for story in whole][: options.stories]
            ours = sum((scored(story, detected(keeper, story)) for story in stories), Score())
            print(f"{name:<20}{ours}", flush=True)
            for interval in (7, 25):
                print(f"{f'  every {interval}':<20}{at_intervals(stories, interval)}")
            if name == "Plays" and options.leave_one_out:
                print(f"{'  one left out':<20}{leaving_one_out(keeper, stories)}", flush=True)


if __name__ == "__main__":
    main()
