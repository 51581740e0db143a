"""The data that the benchmarks share."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import storykeeper

CASES = Path(__file__).with_name("cases")
_LABELLED = 7_500  # how many of the campaign's messages the role-play turns were written for


class Question(NamedTuple):
    text: str
    evidence: frozenset[int]  # message numbers; none if nothing should be recalled


class Conversation(NamedTuple):
    chat: storykeeper.Chat
    questions: list[Question]


def data_folder() -> Path:
    if "STORYKEEPER_TEST_DATA" not in os.environ:
        raise SystemExit("Set STORYKEEPER_TEST_DATA to the data folder. docs/benchmarks.md describes it.")
    return Path(os.environ["STORYKEEPER_TEST_DATA"])


def json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def borrow_connection(keeper: storykeeper.Keeper, name: str) -> None:
    """Copy a connection from the user's data folder. Its key must be in the environment."""
    with storykeeper.open() as own:
        found = [connection for connection in own.connections.all() if connection.name == name]
    if not found:
        raise SystemExit(f"There is no connection called {name}. See `storykeeper connections`.")
    if name not in [connection.name for connection in keeper.connections.all()]:
        keeper.connections.add(**found[0].model_dump())


def prepared(chat: storykeeper.Chat) -> storykeeper.Chat:
    chat.prepare()
    if problems := [problem.text for problem in chat.upkeep.health() if problem.kind == "failure"]:
        raise SystemExit(problems[0])
    return chat


def locomo(keeper: storykeeper.Keeper) -> Iterator[Conversation]:
    for path in sorted((data_folder() / "locomo").glob("chat-*.jsonl")):
        questions = json_lines(path.with_name(path.name.replace("chat", "questions")))
        answerable = [Question(q["question"], frozenset(q["evidence"])) for q in questions if q["evidence"]]
        yield Conversation(prepared(keeper.import_chat(path)), answerable)


def campaign(keeper: storykeeper.Keeper) -> storykeeper.Chat:
    """The start of a real campaign."""
    return _imported(keeper, json_lines(data_folder() / "campaign.jsonl")[: _LABELLED + 1])


def campaign_turns(half: str) -> list[Question]:
    cases = json_lines(CASES / "campaign-turns.jsonl")
    return [Question(case["turn"], frozenset(case["evidence"])) for case in cases if case["half"] == half]


def planted(keeper: storykeeper.Keeper, size: int) -> storykeeper.Chat:
    """The start of the campaign, with each cue's memory slipped in among its messages."""
    lines, cues = json_lines(data_folder() / "campaign.jsonl")[:size], json_lines(CASES / "cues.jsonl")
    for place, cue in enumerate(cues, 1):
        line = place * size // len(cues)
        lines.insert(line, lines[line - 1] | {"mes": cue["memory"]})
    return _imported(keeper, lines)


def planted_cues(chat: storykeeper.Chat, kind: str) -> list[Question]:
    numbers = {message.text: message.number for message in chat.messages()}
    cues = json_lines(CASES / "cues.jsonl")
    return [Question(cue[kind], frozenset([numbers[cue["memory"]]])) for cue in cues]


def _imported(keeper: storykeeper.Keeper, lines: list[dict[str, Any]]) -> storykeeper.Chat:
    path = keeper.folder / "campaign.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    return prepared(keeper.import_chat(path))
