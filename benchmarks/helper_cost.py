"""What a long story costs in helper requests and tokens, and what an early edit costs.

It uses only the public API, so an older release is measured by putting its `src` on PYTHONPATH.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice, pairwise

from common import json_lines
from prose_stories import STORIES
from scripted_helper import ScriptedHelper

import storykeeper

CASTS = {
    "solo": (["dry-country", "night-bakery", "polar-station", "winter-court"], ["Mira"]),
    "group": (["salvage-crew", "night-clinic", "van-tour"], ["Mira", "Kaito", "Odile"]),
}
MESSAGES_A_CHECK = 5  # as in the background, where a scene check waits for so many


@dataclass(frozen=True)
class Line:
    speaker: str
    text: str
    ends_a_scene: bool


def story(cast: str, joined: int) -> Iterator[Line]:
    """The English tuning stories in turn and without end, with so many of their scenes joined into one."""
    names, characters = CASTS[cast]
    scenes = 0
    for name in cycle(names):
        labels = json.loads((STORIES / "tuning" / name / "labels.json").read_bytes())
        ends, roles = (
            {each["last"] for each in labels["scenes"]},
            dict(zip(labels["characters"], characters, strict=False)),
        )
        for number, each in enumerate(json_lines(STORIES / "tuning" / name / "story.jsonl")[1:], 1):
            scenes += number in ends
            yield Line(roles.get(each["name"], "Asha"), each["mes"], number in ends and scenes % joined == 0)


def measure(cast: str, messages: int, budget: int, context: int, joined: int, *, live: bool) -> None:
    lines = list(islice(story(cast, joined), messages))
    helper = ScriptedHelper({number for number, line in enumerate(lines, 1) if line.ends_a_scene})
    prompts, checked = [], 0
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper=helper, embeddings="none") as keeper,
    ):
        chat = keeper.create_chat(CASTS[cast][1], user="Asha")
        chat.configure(memory_budget=budget, max_context=context)
        for line in lines:
            if live and line.speaker == "Mira":
                prompt = chat.prompt("Mira")
                prompts.append((prompt.messages, prompt.stable_messages))
            number = chat.add(line.speaker, line.text).number
            if live and line.speaker != "Asha" and number - checked >= MESSAGES_A_CHECK:
                checked = number
                chat.prepare()
        if not live:
            print(
                "  estimate:",
                {each.job: (each.requests, each.tokens) for each in chat.upkeep.estimate() if each.paid},
            )
        chat.prepare()
        turns = sum(line.speaker == "Asha" for line in lines)
        requests, tokens = (100 * each.total() / turns for each in (helper.requests, helper.tokens))
        print(
            f"{cast}, budget {budget} of {context}: {requests:.1f} requests, {tokens:,.0f} tokens per 100 turns"
        )
        print("  in all:", {kind: (count, helper.tokens[kind]) for kind, count in helper.requests.items()})
        if live:
            kept = sum(old[:stable] == new[:stable] for (old, stable), (new, _) in pairwise(prompts))
            print(f"  {kept / (len(prompts) - 1):.1%} of prompts kept their prefix")
        report = chat.prompt("Mira").report
        print("  problems:", [each.kind for each in chat.upkeep.health()], *report.fallbacks, report.sections)
        for number in (3, 12, 30):
            helper.requests.clear()
            chat.edit(number, f"{chat.message(number).text} Indeed.")
            chat.prepare()
            print(f"  an edit of message {number}:", dict(helper.requests))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cast", choices=CASTS)
    parser.add_argument("--messages", type=int, default=600)
    parser.add_argument("--budget", type=int, default=2_000)
    parser.add_argument("--context", type=int, default=8_000)
    parser.add_argument("--joined", type=int, default=1, help="how many scenes are joined into one")
    parser.add_argument(
        "--prepare", action="store_true", help="prepare it at the end, and not as it is played"
    )
    given = parser.parse_args()
    measure(given.cast, given.messages, given.budget, given.context, given.joined, live=not given.prepare)


if __name__ == "__main__":
    main()
