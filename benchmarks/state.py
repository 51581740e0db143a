"""Whether a prompt has what a turn needs, and no secret, when a capable helper has kept the story's memory.

Usage: python benchmarks/state.py FOLDER [--helper-url URL] [--half tuning|held-out] [--buried] [--prompts FILE]

The stories are prepared in FOLDER, once. `--prompts` writes each prompt with its truth, for a model to grade.
Without a grader, it counts a probe as found if its words are quoted, or an entry that was sent cites its message.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from common import json_lines, prepared
from prose_stories import ROOM_FOR_THE_REST, STORIES, Story, stories

import storykeeper
from storykeeper.story.words import terms

BURIED_UNDER = 4  # other stories

Rename = Callable[[str], str]


class Replay:
    """A helper that gives again the recaps and entries that the real one wrote for other stories, in new names."""

    def __init__(self, others: Sequence[tuple[storykeeper.Chat, Rename]]) -> None:
        self.entries = [
            replace(
                e,
                text=rename(e.text),
                about=rename(e.about),
                quote=rename(e.quote),
                cues=[*map(rename, e.cues)],
            )
            for chat, rename in others
            for e in chat.state.history()
        ]
        self.recaps = [rename(s.recap.text) for chat, rename in others for s in chat.scenes.all() if s.recap]

    def __call__(self, request: storykeeper.Request) -> Iterator[str]:
        shown = request.messages[-1]["content"]
        if request.schema:
            nothing = {name: [] for name in request.schema.get("required", ())}
            yield json.dumps(nothing | {"sure": False, "passed_over": json.loads(shown).get("remark", "")})
        elif merged := re.search(r"<summaries>\n(.*)\n</summaries>", shown, re.DOTALL):
            yield " ".join(line.partition(". ")[0] + "." for line in merged[1].splitlines()[::2])
        else:
            transcript, known = (
                shown.partition("<transcript>")[2],
                re.findall(r"^(\d+)\. (.+)", shown, re.MULTILINE),
            )
            said = set(terms(transcript))
            yield max(self.recaps, key=lambda recap: len(said & set(terms(recap))) / len(set(terms(recap))))
            lines = (self._line(each, known) for each in self.entries if each.quote in transcript)
            yield "\n<state>\n{}\n</state>".format("\n".join(lines))

    def _line(self, entry: storykeeper.StateEntry, known: Sequence[tuple[str, str]]) -> str:
        old = {each.text for each in self.entries if entry.id in each.replaced_by}
        written = {name: getattr(entry, name) for name in ("about", "text", "quote", "cues")}
        return json.dumps(written | {"replaces": [number for number, text in known if text in old]})


def with_memory(story: Story, options: argparse.Namespace) -> storykeeper.Keeper:
    """A store that holds one story, prepared by the helper."""
    keeper = storykeeper.open(options.folder / story.name)
    if not keeper.chats():
        chat = keeper.create_chat(list(story.characters), user=story.user, title=story.name)
        chat.configure(memory_budget=options.budget, max_context=options.budget + ROOM_FOR_THE_REST)
        for line in story.lines:
            chat.add(line.speaker, line.text)
        chat.scenes.end()
    if options.helper_url:
        keeper.connections.add("helper", base_url=options.helper_url, model=options.model, timeout=3_000)
        prepared(keeper.chat(story.name))
    return keeper


def renaming(other: Story, story: Story) -> Rename:
    """Give another story's people the names of this one's, so that no name tells the two apart."""
    names = dict(zip([other.user, *other.characters], [story.user, *story.characters * 3], strict=False))
    return partial(re.compile("|".join(map(re.escape, names))).sub, lambda found: names[found[0]])


def bury(chat: storykeeper.Chat, story: Story, others: Sequence[tuple[storykeeper.Chat, Rename]]) -> None:
    """Go on with the other stories, in the mouths of this one's cast."""
    cast = story.characters
    for other, rename in others:
        lasts = {scene.last for scene in other.scenes.all()}
        for message in other.messages():
            speaker = story.user if message.role == "user" else cast[message.number // 2 % len(cast)]
            chat.add(speaker, rename(message.text))
            if message.number in lasts:
                chat.scenes.end()
                chat.scenes.set_audience(len(chat.scenes.all()), cast)
    chat.prepare()


def asked(chat: storykeeper.Chat, story: Story, turn: str, reader: str) -> tuple[str, storykeeper.Report]:
    """The memory that a reader is sent for a turn, with the whole story outside the live window."""
    number = chat.add(story.user, turn).number
    chat.window.mark(number)
    prompt = chat.prompt(reader)
    chat.delete(number)
    memory = [each["content"] for each in prompt.messages[1:] if each["role"] == "system"]
    return "\n\n".join(memory), prompt.report


def cases(chat: storykeeper.Chat, story: Story, half: str) -> Iterator[dict[str, Any]]:
    folder, entries = STORIES / half / story.name, {each.id: each for each in chat.state.history()}
    for probe, labels in zip(story.probes, json_lines(folder / "probes.jsonl"), strict=True):
        if probe.needs:
            text, report = asked(chat, story, probe.turn, probe.reader)
            in_state = any(
                number in entry.sources
                and len(set(terms(words)) & set(terms(f"{entry.text} {entry.quote}"))) > 1
                for entry in map(entries.__getitem__, report.state)
                for number, words in probe.needs
            )
            case = {"id": f"{story.name}/{labels['id']}", "kind": probe.kind, "turn": probe.turn}
            counts = {"found": in_state or probe.is_answered_by(text), "in state": in_state}
            counts["share sent"] = len(report.state) / max(len(chat.state.current(probe.reader)), 1)
            yield case | {"reader": probe.reader, "truth": labels["truth"], "memory": text, "counts": counts}
    labels = json.loads((folder / "labels.json").read_bytes())
    for before, scene in pairwise([{"last": 0}, *labels["scenes"]]):
        for name in scene["silent"]:
            kept = {n for each in labels["secrets"] if name in each["kept_from"] for n in each["numbers"]}
            heard, missed = (
                set(range(before["last"] + 1, scene["last"] + 1)) - kept,
                chat.cast.unknown_to(name),
            )
            yield from ({"counts": {"missed by a silent listener": number in missed}} for number in heard)
    for place, secret in enumerate(labels["secrets"]):
        for reader in secret["kept_from"]:
            text, report = asked(chat, story, secret["turn"], reader)
            told = {each.number for each in report.recalled}
            told.update(number for each in report.state for number in entries[each].sources)
            case = {"id": f"{story.name}/secret-{place}-{reader}", "kind": "secret", "turn": secret["turn"]}
            counts = {"leaked": not told.isdisjoint(secret["numbers"])}
            yield case | {"reader": reader, "truth": secret["truth"], "memory": text, "counts": counts}


def measured(
    story: Story, options: argparse.Namespace, others: Sequence[tuple[storykeeper.Chat, Rename]]
) -> list[dict[str, Any]]:
    with storykeeper.open(options.folder / story.name, helper=Replay(others)) as keeper:
        title = "buried" if options.buried else "alone"
        if all(each.title != title for each in keeper.chats()):
            copy = keeper.chat(story.name).branch(len(story.lines), title=title)
            if options.buried:
                bury(copy, story, others)
        chat = keeper.chat(title)
        chat.configure(memory_budget=options.budget, max_context=options.budget + ROOM_FOR_THE_REST)
        return list(cases(chat, story, options.half))


def report(name: str, found: Sequence[dict[str, Any]]) -> None:
    sums, counts = Counter[str](), Counter[str]()
    for case in found:
        sums.update(case["counts"])
        counts.update(case["counts"].keys())
    print(
        f"{name:<16}",
        *(f"{key} {sums[key] / count:.1%} of {count}" for key, count in counts.items()),
        sep="  ",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", default="held-out")
    parser.add_argument("--only", nargs="*", help="the names of some stories")
    parser.add_argument("--helper-url", help="an OpenAI-compatible endpoint, ending in /v1")
    parser.add_argument("--model", default="helper")
    parser.add_argument("--budget", type=int, default=2_000)
    parser.add_argument(
        "--buried", action="store_true", help=f"follow each with {BURIED_UNDER} others from FOLDER"
    )
    parser.add_argument("--prompts", type=Path)
    options = parser.parse_args()
    chosen = [each for each in stories(options.half) if not options.only or each.name in options.only]
    with ThreadPoolExecutor(len(chosen)) as pool:
        for keeper in pool.map(partial(with_memory, options=options), chosen):
            keeper.close()
    every = []
    for story in chosen:
        others = [s for s in stories("tuning") if s != story and (options.folder / s.name).exists()]
        others = others[:BURIED_UNDER] if options.buried else []
        keepers = [storykeeper.open(options.folder / each.name) for each in others]
        chats = [(k.chat(each.name), renaming(each, story)) for k, each in zip(keepers, others, strict=True)]
        every += (found := measured(story, options, chats))
        report(story.name, found)
        for keeper in keepers:
            keeper.close()
    report("all", every)
    if options.prompts:
        options.prompts.write_text(
            "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in every if "memory" in each),
            "utf-8",
        )


if __name__ == "__main__":
    main()
