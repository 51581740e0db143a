"""How long a real campaign of 30,000 messages takes to import, search and prepare."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from common import data_folder, prepared

import storykeeper

QUESTION = "Which inn were we staying at in Trostenwald?"


@contextmanager
def timed(label: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{label:<34}{time.perf_counter() - start:8.3f} s", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, storykeeper.open(home) as keeper:
        with timed("Import and first search by words"):
            chat = keeper.import_chat(data_folder() / "campaign.jsonl")
            chat.recall(QUESTION, reader="Matt")
        with timed("Prepare"):
            prepared(chat)
        chat.prompt("Matt")
        with timed("Recall"):
            found = chat.recall(QUESTION, reader="Matt", budget=1_000)
        with timed("Add a message and build a prompt"):
            chat.add("Liam", QUESTION)
            report = chat.prompt("Matt").report
        print(f"Recalled messages {[message.number for message in found.messages]}")
        print(f"The prompt has {report.tokens:,} of {report.cap:,} tokens")


if __name__ == "__main__":
    main()
