"""Stories whose scenes are known, and the score of ends found in them.

In cases/scenes-*.txt, "# Name" starts a story with that character and "~" lies between two scenes. Every other
line is a message: the user's after "> ", otherwise the character's. "¶" is a line break.
"""

import json
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from common import CASES, json_lines
from prose_stories import STORIES, stories

import storykeeper

TOLERANCE = 2  # messages
USER = "User"
_SHORT_SCENE = 6, 30  # speeches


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


def true_ends(story: Story) -> list[int]:
    return [number for number, (a, b) in enumerate(pairwise(story), 1) if a.scene != b.scene]


def scored(story: Story, found: Sequence[int]) -> Score:
    """Each true end can make only one found end right."""
    true = true_ends(story)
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


def long_prose(half: str) -> Iterator[Story]:
    """The role-play stories of one half: "tuning" or "held-out"."""
    for story in stories(half):
        labels = json.loads((STORIES / half / story.name / "labels.json").read_bytes())
        ends = [scene["last"] for scene in labels["scenes"]]
        yield [
            Line(bisect_left(ends, number), USER if line.by_user else line.speaker, line.text)
            for number, line in enumerate(story.lines, 1)
        ]


def short_prose(part: str) -> Iterator[Story]:
    """One-character role-play in brief messages: "development" or "held-out"."""
    for story in (CASES / f"scenes-{part}.txt").read_text(encoding="utf-8").split("\n# ")[1:]:
        character, _, told = story.partition("\n")
        yield [
            Line(scene, USER if line[0] == ">" else character, line.removeprefix("> ").replace("¶", "\n"))
            for scene, lines in enumerate(told.split("\n~\n"))
            for line in lines.splitlines()
        ]


def plays(folder: Path) -> Iterator[Story]:
    """Speeches alone. Stage directions, which would give the ends away, are the narrator's rows."""
    for path in sorted(folder.glob("*.jsonl")):
        rows = (row for row in json_lines(path) if row["speaker"] != "Narrator")
        yield [Line(row["scene"], row["speaker"], row["text"]) for row in rows]


def shortened(play: Story, seed: int = 0) -> Story:
    """A stretch of each scene, for the pace of a screenplay."""
    chance, lines = random.Random(seed), []
    for scene in _scenes(play):
        length = chance.randint(*_SHORT_SCENE)
        start = chance.randint(0, max(0, len(scene) - length))
        lines += scene[start : start + length]
    return lines


def with_the_user(play: Story) -> Story:
    """The user has the largest part in every scene, as in role-play."""
    lines = []
    for scene in _scenes(play):
        [(lead, _)] = Counter(line.speaker for line in scene).most_common(1)
        lines += [line._replace(speaker=USER) if line.speaker == lead else line for line in scene]
    return lines


def as_one_group_scene(play: Story, size: int) -> Story:
    """The longest scene, as a group chat in which one or two characters, picked by chance, answer each turn."""
    chance, scene, speakers = random.Random(size), max(_scenes(play), key=len), list[str]()
    while len(speakers) < len(scene):
        speakers += [USER, *chance.sample("ABCDE"[:size], chance.choice((1, 1, 2)))]
    return [line._replace(speaker=speaker) for line, speaker in zip(scene, speakers, strict=False)]


def _scenes(story: Story) -> list[Story]:
    return [list(lines) for _, lines in groupby(story, lambda line: line.scene)]
