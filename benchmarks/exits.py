"""How well exits and entrances are read with no model: secrets that are kept, and characters who are made deaf.

Usage: python benchmarks/exits.py [--half tuning|held-out] [--public] [--show]

The group stories are played a message at a time. With --public, the plays and the campaign are prepared whole.
"""

import argparse
import json
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import islice

from common import data_folder, json_lines
from prose_stories import STORIES, Story, stories

import storykeeper

CAMPAIGN_MESSAGES = 7_500


class _ScenesAreFound(Exception):
    pass


def find_scenes(chat: storykeeper.Chat) -> None:
    """Prepare a chat, but stop before its recaps."""

    def stop(progress: storykeeper.Progress) -> None:
        if progress.stage == "Finding scenes" and progress.done == progress.total:
            raise _ScenesAreFound

    with suppress(_ScenesAreFound):
        chat.prepare(stop)


def played(keeper: storykeeper.Keeper, story: Story, half: str, show: bool) -> Counter[str]:
    """Count the replies that missed the turn that they answer, and then the secrets and the silent listeners."""
    labels = json.loads((STORIES / half / story.name / "labels.json").read_bytes())
    kept = {(name, n) for each in labels["secrets"] for name in each["kept_from"] for n in each["numbers"]}
    chat, counts = keeper.create_chat(story.characters, story.user), Counter[str]()
    for number, line in enumerate(story.lines, 1):
        if not line.by_user and (line.speaker, number - 1) not in kept:
            counts["replies"] += 1
            counts["replies that miss the message before"] += number - 1 in chat.cast.unknown_to(line.speaker)
        chat.add(line.speaker, line.text)
        if number % chat.settings.scene_interval == 0 or number == len(story.lines):
            find_scenes(chat)
    unknown = {name: chat.cast.unknown_to(name) for name in story.characters}
    for secret in labels["secrets"]:
        for name in secret["kept_from"]:
            counts["secrets"] += 1
            counts["secrets leaked"] += any(number not in unknown[name] for number in secret["numbers"])
    first = 1
    for scene in labels["scenes"]:
        for name in scene["present"]:
            heard = [number for number in range(first, scene["last"] + 1) if (name, number) not in kept]
            who = "silent listeners" if name in scene["silent"] else "speakers"
            counts[f"messages to {who}"] += len(heard)
            counts[f"messages to {who} withheld"] += sum(number in unknown[name] for number in heard)
        first = scene["last"] + 1
    if show:
        print(story.name, *chat.presence.all(), sep="\n  ")
    return counts


def plays(keeper: storykeeper.Keeper, show: bool) -> Counter[str]:
    """Count, for each speech and each other character, whether an exit or entrance withheld it rightly."""
    counts = Counter[str]()
    for path in sorted((data_folder() / "plays").glob("*.jsonl")):
        rows = json_lines(path)
        cast = sorted({row["speaker"] for row in rows} - {"Narrator"})
        chat = keeper.create_chat(cast, "Reader")
        for row in rows:
            chat.add(row["speaker"], row["text"])
        find_scenes(chat)
        for each in chat.presence.all():
            speeches = [row for row in rows[each.first - 1 : each.last] if row["speaker"] != "Narrator"]
            wrong = sum(each.character in row["present"] for row in speeches)
            counts.update({"decisions": 1, "speeches withheld": len(speeches), "though on stage": wrong})
            if wrong and show:
                print(wrong, each)
        for name in cast:
            unknown = chat.cast.unknown_to(name)
            for number, row in enumerate(rows, 1):
                if row["speaker"] not in ("Narrator", name):
                    where = "on stage" if name in row["present"] else "off stage"
                    counts[f"{where}, {'withheld' if number in unknown else 'told'}"] += 1
    return counts


def campaign(keeper: storykeeper.Keeper, show: bool) -> Counter[str]:
    """Every player hears all that is said at the table, so each decision here is counted as wrong."""
    path = keeper.folder / "campaign.jsonl"
    with (data_folder() / "campaign.jsonl").open("rb") as lines:
        path.write_bytes(b"".join(islice(lines, CAMPAIGN_MESSAGES + 1)))
    chat = keeper.import_chat(path)
    find_scenes(chat)
    decisions = chat.presence.all()
    if show:
        print(*decisions, sep="\n")
    return Counter(decisions=len(decisions), withheld=sum(each.last - each.first + 1 for each in decisions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="tuning")
    parser.add_argument("--public", action="store_true", help="also read the plays and the campaign")
    parser.add_argument("--show", action="store_true", help="print the decisions")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper="none", embeddings="none") as keeper,
    ):
        groups = (story for story in stories(options.half) if len(story.characters) > 1)
        totals = Counter[str]()
        for story in groups:
            totals.update(played(keeper, story, options.half, options.show))
        print("Stories:", dict(totals))
        if options.public:
            print("Plays:", dict(plays(keeper, options.show)))
            print("Campaign:", dict(campaign(keeper, options.show)))


if __name__ == "__main__":
    main()
