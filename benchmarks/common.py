"""The data that the benchmarks share."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import storykeeper

CASES = Path(__file__).with_name("cases")


@dataclass(frozen=True)
class Conversation:
    chat: storykeeper.Chat
    questions: list[dict[str, Any]]


def data_folder() -> Path:
    if "STORYKEEPER_TEST_DATA" not in os.environ:
        raise SystemExit("Set STORYKEEPER_TEST_DATA to the data folder. docs/benchmarks.md describes it.")
    return Path(os.environ["STORYKEEPER_TEST_DATA"])


def json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def prepared(chat: storykeeper.Chat) -> storykeeper.Chat:
    chat.prepare()
    if problems := [problem.text for problem in chat.upkeep.health() if problem.kind == "failure"]:
        raise SystemExit(problems[0])
    return chat


def locomo(keeper: storykeeper.Keeper) -> Iterator[Conversation]:
    for path in sorted((data_folder() / "locomo").glob("chat-*.jsonl")):
        questions = json_lines(path.with_name(path.name.replace("chat", "questions")))
        yield Conversation(prepared(keeper.import_chat(path)), [q for q in questions if q["evidence"]])
