"""A helper that answers at once, with grounded recaps, state entries and recollections of the usual lengths."""

import json
import re
import time
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import Any

import storykeeper
from storykeeper.story.text import estimate_tokens

WORDS_A_RECAP, WORDS_A_RECOLLECTION, WORDS_AN_ENTRY, TOKENS_FOR_AN_ENTRY = 130, 70, 14, 250
_NOTHING = {"array": [], "boolean": True, "string": ""}


class ScriptedHelper:
    """Pass it as `storykeeper.open(helper=...)`. It writes from the messages' own words.

    `ends` are the numbers of the messages that end a scene, as in `range(20, 10**9, 20)`. `exits` names who walks
    out at a message, for the rest of its scene. Everyone else is in every scene.
    """

    def __init__(self, ends: Container[int], exits: Mapping[int, str] | None = None) -> None:
        self.ends, self.exits = ends, exits or {}
        self.requests, self.tokens = Counter[str](), Counter[str]()
        """By the kind of request."""
        self.seconds = 0.0
        """The CPU time of its own answering, which is no part of what is measured."""

    def __call__(self, request: storykeeper.Request) -> list[str]:
        start = time.thread_time()
        told, shown = request.messages[0]["content"], request.messages[-1]["content"]
        fields = request.schema["properties"] if request.schema else {}
        kind = next(iter(fields), "merge" if "<summaries>" in shown else "recap")
        if "<cards>" in shown and "Summarise" not in told:
            kind = "recollection"
        self.requests[kind] += 1
        self.tokens[kind] += estimate_tokens(told) + estimate_tokens(shown)
        answer = json.dumps(self._filled_in(fields, shown)) if fields else _written(told, shown)
        self.seconds += time.thread_time() - start
        return [answer]

    def _filled_in(self, fields: Mapping[str, Any], shown: str) -> dict[str, Any]:
        answer = {name: _NOTHING.get(each.get("type")) for name, each in fields.items()}
        if "last_messages" in fields:
            numbers = [each["number"] for each in json.loads(shown)["messages"]]
            answer["last_messages"] = [each for each in numbers[:-1] if each in self.ends]
        if "presence" in fields:
            answer["presence"] = self._sightings(json.loads(shown))
        if "present" in fields:
            answer["present"] = json.loads(shown)["characters"]
        return answer

    def _sightings(self, asked: Mapping[str, Any]) -> list[dict[str, Any]]:
        found = []
        for message in (each for each in asked["messages"] if each["number"] >= asked["first_new"]):
            number, quote = message["number"], " ".join(message["text"].split()[:5])
            if number == 1 or number - 1 in self.ends:
                found += [{"message": number, "name": name, "is": "here"} for name in asked["characters"]]
            if number in self.exits:
                found.append({"message": number, "name": self.exits[number], "is": "away", "quote": quote})
        return found


def _written(told: str, shown: str) -> str:
    text = re.sub(r"(?m)^\w+: ", "", re.findall(r"(?s)<(?:transcript|summaries)>(.*)</", shown)[0])
    said = [each.split() for each in re.split(r"[.!?]", re.sub(r'[*"]', "", text)) if each.count(" ") > 3]
    limit = re.search(r"at most (\d+) words\.", told)
    answer = "Then " + _spread(said, int(limit[1]) if limit else WORDS_A_RECAP)
    # Like a real one, it takes a name from the summary before.
    answer += "".join(f" {name} knew." for name in re.findall(r"<before>\n[^<]*?[a-z] ([A-Z]\w+)", shown))
    if "<state>" in told:
        answer += (
            f"\n<state>\n{_entries(said, estimate_tokens(text) // TOKENS_FOR_AN_ENTRY, shown)}\n</state>"
        )
    for cards in re.findall(r"(?s)<cards>\n(.*?)\n</cards>", shown):
        for name in re.findall(r"(?m)^([^:]+): ", cards):
            answer += (
                f'\n<recollection name="{name}">I saw {_spread(said, WORDS_A_RECOLLECTION)}</recollection>'
            )
    return answer


def _spread(said: Sequence[Sequence[str]], words: int) -> str:
    step = max(len(said) * WORDS_AN_ENTRY // words, 1)
    chosen = [" ".join(each[:WORDS_AN_ENTRY]) + "." for each in said[::step]]
    return " ".join(" ".join(chosen).split()[:words]).rstrip(".") + "."


def _entries(said: Sequence[Sequence[str]], count: int, shown: str) -> str:
    """The first of them replaces a known one."""
    known, chosen = re.findall(r"(?m)^(\d+)\. ", shown), sorted(said, key=len)[::-1][:count]
    return "\n".join(
        json.dumps(
            {"text": " ".join(each[:WORDS_AN_ENTRY]) + ".", "quote": " ".join(each[:5])}
            | {"replaces": [] if place else known[-1:]}
        )
        for place, each in enumerate(chosen)
    )
