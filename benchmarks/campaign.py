"""A real campaign of 30,000 messages, prepared with no language model: how long it takes, and what comes of it."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from common import data_folder, prepared

import storykeeper

QUESTION = "Which inn were we staying at in Trostenwald?"


@contextmanager
def timed(label: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{label:<34}{time.perf_counter() - start:8.3f} s", flush=True)


def show_coverage(chat: storykeeper.Chat) -> None:
    scenes = chat.scenes.all()
    missing = sum(not scene.recap or scene.recap.state not in ("ready", "covered") for scene in scenes)
    length = median(scene.last - scene.first + 1 for scene in scenes)
    print(f"{len(scenes):,} scenes, of {length:.0f} messages at the median. {missing} have no recap")


def show_prompt(chat: storykeeper.Chat, cap: int) -> None:
    chat.configure(max_context=cap, memory_budget=max(cap // 10, 2_000))
    report = prepared(chat).prompt("Matt").report
    first = min(span.first for span in report.summarised)
    print(
        f"A prompt has {report.tokens:,} of {cap:,} tokens, with summaries from message {first}",
        *report.fallbacks,
    )


def show_early_edit(chat: storykeeper.Chat) -> None:
    chat.edit(10, "We had better start again from the beginning.")
    recaps, merges = (
        sum(each.state == "stale" for each in chat.summaries.all(kind)) for kind in ("recap", "merge")
    )
    print(
        f"An edit of message 10 spoils {recaps} recap and {merges} of {len(chat.summaries.all('merge'))} merges"
    )
    with timed("Prepare after that edit"):
        prepared(chat)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, storykeeper.open(home, helper="none") as keeper:
        with timed("Import and first search by words"):
            chat = keeper.import_chat(data_folder() / "campaign.jsonl")
            chat.recall(QUESTION, reader="Matt")
        chat.cast.set_narrator("Matt")
        with timed("Prepare"):
            prepared(chat)
        chat.prompt("Matt")
        with timed("Recall"):
            chat.recall(QUESTION, reader="Matt", budget=1_000)
        with timed("Add a message and build a prompt"):
            chat.add("Liam", QUESTION)
            chat.prompt("Matt")
        show_coverage(chat)
        show_prompt(chat, 65_000)
        show_early_edit(chat)
        show_prompt(chat, 8_000)


if __name__ == "__main__":
    main()
