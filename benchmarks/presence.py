"""How well a model tells who cannot hear a line of a play, as automatic visibility asks it.

Usage: python benchmarks/presence.py CONNECTION [--as helper|decision_model] [--sample N]

Each sampled speech is added, with automatic visibility on, after the play up to that point. The cast is whoever is
on stage in its scene or the one before, since a character from three acts ago would be too easy to rule out.
"""

import argparse
import random
import tempfile
from collections import Counter
from typing import Any

from common import borrow_connection, data_folder, json_lines

import storykeeper
from storykeeper.models import judge

Row = dict[str, Any]


def outcomes(keeper: storykeeper.Keeper, rows: list[Row], settings: dict[str, str]) -> Counter[str]:
    """What becomes of each character other than the speaker of the last row."""
    *earlier, speech = (row for row in rows if row["scene"] >= rows[-1]["scene"] - 1)
    cast = {name for row in (*earlier, speech) for name in (*row["present"], row["speaker"])}
    others = sorted(cast - {speech["speaker"], "Narrator"})
    chat = keeper.create_chat([*others, "Narrator"], user=speech["speaker"])
    chat.cast.set_narrator("Narrator")
    for row, following in zip(earlier, [*earlier[1:], speech], strict=False):
        chat.add(row["speaker"], row["text"])
        if following["scene"] != row["scene"]:
            chat.scenes.end()
    chat.configure(auto_visibility=True, **settings)
    hidden = chat.add(speech["speaker"], speech["text"]).audience.hidden_from
    counts = Counter[str]()
    for name in others:
        who = "present" if name in speech["present"] else "absent"
        counts[f"{who} {'hidden' if chat.cast.get(name).id in hidden else 'told'}"] += 1
    counts["failed"] = sum(bool(decision.fallback) for decision in chat.upkeep.decisions())
    keeper.delete_chat(chat.id)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("connection", help="the name of a connection, whose use may cost money")
    parser.add_argument("--as", dest="role", choices=["helper", "decision_model"], default="decision_model")
    parser.add_argument("--sample", type=int, default=100, help="how many speeches to ask about")
    parser.add_argument("--seconds", type=float, help="a longer limit for each speech, for a slow model")
    options = parser.parse_args()
    if options.seconds:
        judge.SHORTEST_STAGE = judge.LONGEST_STAGE = options.seconds
    plays = [json_lines(path) for path in sorted((data_folder() / "plays").glob("*.jsonl"))]
    speeches = [(rows, at) for rows in plays for at, row in enumerate(rows) if row["speaker"] != "Narrator"]
    total = Counter[str]()
    with tempfile.TemporaryDirectory() as home, storykeeper.open(home, embeddings="none") as keeper:
        borrow_connection(keeper, options.connection)
        for rows, at in random.Random(0).sample(speeches, options.sample):
            total += outcomes(keeper, rows[: at + 1], {options.role: options.connection})
    present, absent = (total[f"{who} hidden"] + total[f"{who} told"] for who in ("present", "absent"))
    print(f"Wrong hides:  {total['present hidden']} of {present} characters who were there")
    print(f"Missed hides: {total['absent told']} of {absent} who were not")
    print(f"No answer for {total['failed']} of {options.sample} speeches, which hides nothing")


if __name__ == "__main__":
    main()
