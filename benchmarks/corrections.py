"""How many corrections are saved rightly, and how many other messages are saved by mistake.

Usage: python benchmarks/corrections.py [--helper CONNECTION] [--misses] [FILE...]

With no file it scores every set of cases, then imports chats that hold no corrections.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from common import CASES, data_folder, json_lines

import storykeeper
from storykeeper import Fact


def play(case: dict[str, Any], helper: str) -> tuple[list[Fact], bool]:
    """What a case saves in a fresh store, and whether the user is asked who was meant."""
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper=helper, embeddings="none") as keeper,
    ):
        chat = keeper.create_chat(case["characters"], case["user"])
        for speaker, text in [*case["before"], (case["user"], case["text"])]:
            chat.add(speaker, text)
        chat.prepare()
        return chat.facts.current(), any(question.kind == "subject" for question in chat.facts.questions())


def is_right(case: dict[str, Any], saved: list[Fact], asked: bool) -> bool:
    if case["expect"] in ("none", "ask"):
        return not saved and asked == (case["expect"] == "ask")
    return any(
        (fact.kind, fact.scope) == (case["expect"], case["scope"])
        and case["value"].casefold() in fact.value.casefold()
        and (case["subject"] or "").casefold().removeprefix("the ") in fact.subject.casefold()
        for fact in saved
    )


def score(path: Path, helper: str, show_misses: bool) -> None:
    total, right, mistaken = Counter[str](), Counter[str](), Counter[str]()
    for case in json_lines(path):
        saved, asked = play(case, helper)
        group = "saved" if case["expect"] in ("fact", "preference") else case["expect"]
        total[group] += 1
        if is_right(case, saved, asked):
            right[group] += 1
            continue
        mistaken[group] += bool(saved)
        if show_misses:
            wanted = [case[key] for key in ("expect", "subject", "value", "scope")]
            got = [(fact.text, fact.scope.value) for fact in saved]
            print(f"  {case['text']}\n    wanted {wanted}, got {got}{' and asked' * asked}")
    print(
        f"{path.name}: {right['saved']} of {total['saved']} saved rightly and {mistaken['saved']} wrongly;",
        f"{total['none'] - right['none']} false saves in {total['none']};",
        f"{right['ask']} of {total['ask']} asked",
    )


def count_false_offers(path: Path, show_misses: bool) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper="none", embeddings="none") as keeper,
    ):
        chat = keeper.import_chat(path)
        typed = sum(message.role == "user" for message in chat.messages())
        offers = [question.text for question in chat.facts.questions()]
    if show_misses:
        for offer in offers:
            print(f"  {offer}")
    print(f"{path.name}: {len(offers)} corrections offered from {typed:,} of the user's messages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--helper", default="none", help='"environment" uses STORYKEEPER_BASE_URL and _MODEL')
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    for path in options.files or [
        data_folder() / "corrections.jsonl",
        *sorted(CASES.glob("corrections-*.jsonl")),
    ]:
        # Whoever has read the held-out misses can no longer measure with them.
        score(path, options.helper, options.misses and "held-out" not in path.name)
    if not options.files:
        for path in [data_folder() / "campaign.jsonl", *sorted(data_folder().glob("locomo/chat-*.jsonl"))]:
            count_false_offers(path, options.misses)


if __name__ == "__main__":
    main()
