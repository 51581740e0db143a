"""The story that each release stores, so that later ones can prove that they open it.

For a release that changes a format, run `python -m support.released_story released/N` once, from `tests`.
Never write an existing folder again.
"""

import shutil
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import storykeeper
from storykeeper import Attachment, Card, Lorebook, LoreEntry
from support import released_state
from support.state_writer import StateWriter
from support.stories import CopyingHelper, recalled, sent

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
        with storykeeper.open(home, **options | {"helper": StateWriter()}) as keeper:
            released_state.play(keeper).export(folder / "state.json")
        shutil.copy(Path(home) / "storykeeper.db", folder)


def assert_whole(keeper):
    chat, sequel = keeper.chat("Salt"), keeper.chat("Sequel")
    assert [message.number for message in chat.messages()] == [1, 2, 3, 4, 6, 7, 8, 9, 10]
    first, _, third = chat.messages()[:3]
    assert (first.at.isoformat(), first.attachments[0].text) == (
        "2026-03-01T09:00:00+00:00",
        "Beware the eels.",
    )
    assert (third.text, third.reasoning) == ("मुझे नक्शा मिल गया। 灯塔很高。", "She should sound pleased.")
    assert [version.text for version in chat.versions(4)] == ["I brought a crowbar.", "I brought a lantern."]
    assert (chat.message(8).pinned, chat.settings.time_zone) == (True, "Asia/Kolkata")

    assert {(fact.subject, fact.value, fact.kind) for fact in sequel.facts.current()} == {
        ("Mira", "green", "fact"),
        ("Kaito", "keep Kaito's lines short", "preference"),
    }
    one, two = chat.scenes.all()
    assert (one.recap.state, [each.character for each in one.recollections]) == ("ready", ["Mira", "Kaito"])
    assert (two.recap.by_hand, two.recap.text) == (True, "Everyone argued about the tide.")
    assert "floods at every new moon" in sent(chat, "Mira")

    assert SECRET in recalled(sequel, "astrolabe", "Mira")
    assert "灯塔" in recalled(sequel, "灯塔", "Kaito")
    assert "astrolabe" not in sent(sequel, "Kaito") + recalled(sequel, "astrolabe", "Kaito")
    assert "ferryman" not in sent(chat, "Mira")
    assert [each for each in chat.upkeep.estimate() if each.paid and each.job != "state"] == []
    assert {memory.state for memory in chat.memories.all()} == {"ready"}


if __name__ == "__main__":
    write(Path(sys.argv[1]))
