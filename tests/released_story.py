"""The story that each release stores, so that later ones can prove that they open it.

Run this file once for a release that changes a format, with a new folder under tests/released. Never write an
existing one again.
"""

import shutil
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from support import CopyingHelper

import storykeeper
from storykeeper import Attachment, Card, Lorebook, LoreEntry

SECRET = "The harbourmaster buried the astrolabe."


def play(keeper):
    book = Lorebook(
        name="Coast", entries=[LoreEntry(keys=["marsh"], content="The marsh floods at every new moon.")]
    )
    mira = keeper.characters.add(Card(name="Mira", description="A surveyor with blue eyes.", lorebook=book))
    chat = keeper.create_chat([mira, "Kaito"], user="Asha", title="Salt")
    chat.configure(recollections=True, persona="A customs clerk.", time_zone="Asia/Kolkata")
    times = (datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(minutes=minute) for minute in count())

    def add(speaker, text, **more):
        return chat.add(speaker, text, next(times), **more)

    add("Asha", "We reach the lighthouse.", attachments=[Attachment("note.txt", "Beware the eels.")])
    add("Asha", SECRET, whisper_to=["Mira"])
    add("Mira", "मुझे नक्शा मिल गया। 灯塔很高。", reasoning="She should sound pleased.")
    add("Kaito", "I brought a crowbar.")
    chat.edit(4, "I brought a lantern.")
    chat.delete(add("Asha", "This line is erased.").number)
    chat.scenes.end()
    add("Asha", "(OOC: from now on Mira's eyes are green, not blue.)")
    add("Asha", "/prefer keep Kaito's lines short")
    chat.pin(add("Kaito", "The ferryman owes me a favour.", hidden_from=["Mira"]).number)
    chat.scenes.end()
    add("Asha", "On to the marsh.")
    chat.reply("Mira").finish()
    chat.prepare()
    chat.scenes.edit(2, "Everyone argued about the tide.")
    chat.prepare()
    return chat


def write(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as home:
        options = {
            "model": lambda _: iter(["Mind the mud."]),
            "helper": CopyingHelper(),
            "embeddings": "builtin",
        }
        with storykeeper.open(home, **options) as keeper:
            chat = play(keeper)
            chat.branch(4, title="Branch")
            sequel = chat.sequel(title="Sequel")
            sequel.add("Asha", "A year has passed.")
            sequel.prepare()
            sequel.export(folder / "archive.json")
            keeper.connections.add("local", provider="ollama", model="small", context_window=8192)
        shutil.copy(Path(home) / "storykeeper.db", folder)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
