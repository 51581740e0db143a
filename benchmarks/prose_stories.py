"""Role-play stories in prose, with next turns that need something from them. All are model-written and -labelled."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from common import json_lines, prepared

import storykeeper

STORIES = Path(__file__).with_name("stories")
RECENT = 30  # messages after a story, which push all of it out of the live window
ROOM_FOR_THE_REST = 3_000  # tokens of a prompt that are not memory
_WORDS_A_REPLY, _WORDS_A_TURN, _WORDS_A_PARAGRAPH = 190, 45, 55


class Line(NamedTuple):
    speaker: str
    by_user: bool
    text: str


class Probe(NamedTuple):
    kind: str  # direct, allusion, changed or small_talk
    reader: str
    turn: str
    needs: Sequence[tuple[int, str]]  # a message's number and its words. Any one is enough

    def is_answered_by(self, text: str) -> bool:
        return any(" ".join(words.split()) in " ".join(text.split()) for _, words in self.needs)


class Story(NamedTuple):
    name: str
    language: str
    user: str
    characters: Sequence[str]
    lines: Sequence[Line]
    probes: Sequence[Probe]


def stories(half: str) -> list[Story]:
    """The stories of one half: "tuning" or "held-out"."""
    return [_story(folder) for folder in sorted((STORIES / half).iterdir())]


def _story(folder: Path) -> Story:
    labels = json.loads((folder / "labels.json").read_bytes())
    lines = [
        Line(each["name"], each["is_user"], each["mes"]) for each in json_lines(folder / "story.jsonl")[1:]
    ]
    probes = [
        Probe(each["kind"], each["reader"], each["turn"], [(n["number"], n["words"]) for n in each["needs"]])
        for each in json_lines(folder / "probes.jsonl")
    ]
    return Story(folder.name, labels["language"], labels["user"], labels["characters"], lines, probes)


def followed_by(story: Story, count: int) -> list[Line]:
    """A story and then so many more messages of its cast's: the other English stories, and then the campaign."""
    others = [each for each in stories("tuning") if each.language == "en" and each.name != story.name]
    more = islice(chain(*(each.lines for each in others), _campaign_as_prose()), count)
    cast, lines = story.characters, list(story.lines)
    for line in more:
        lines.append(line._replace(speaker=story.user if line.by_user else cast[len(lines) // 2 % len(cast)]))
    return lines[:-1] if lines[-1].by_user else lines  # the next turn is to be the player's


def _campaign_as_prose() -> Iterator[Line]:
    """Its spoken lines, joined into turns and replies of the usual lengths."""
    path = Path(os.environ["STORYKEEPER_TEST_DATA"]) / "campaign.jsonl"
    said = (sentence for each in json_lines(path)[1:] for sentence in re.split(r"(?<=[.!?]) ", each["mes"]))

    def paragraph(words: int) -> str:
        text = next(said)
        while text.count(" ") < words:
            text += f" {next(said)}"
        return text

    while True:
        yield Line("", True, paragraph(_WORDS_A_TURN))
        yield Line(
            "",
            False,
            "\n\n".join(paragraph(_WORDS_A_PARAGRAPH) for _ in range(_WORDS_A_REPLY // _WORDS_A_PARAGRAPH)),
        )


def played(keeper: storykeeper.Keeper, story: Story, lines: Sequence[Line]) -> storykeeper.Chat:
    """A chat that holds these lines, with its memory made."""
    chat, start = (
        keeper.create_chat(list(story.characters), user=story.user),
        datetime(2026, 10, 1, 19, tzinfo=UTC),
    )
    for count, line in enumerate(lines):
        chat.add(line.speaker, line.text, at=start + timedelta(days=count // 30, minutes=3 * (count % 30)))
    return prepared(chat)


def with_budget(chat: storykeeper.Chat, budget: int) -> storykeeper.Chat:
    chat.configure(memory_budget=budget, max_context=budget + ROOM_FOR_THE_REST)
    return prepared(chat)
