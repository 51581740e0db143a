"""Deleted text cannot be found in the bytes of the data folder, while it is open or afterwards."""

import random
import re
import sqlite3
import struct
from contextlib import closing

import pytest
from filelock import FileLock
from support.stories import pass_time, stored_bytes
from support.summarisers import Scribe, eventually

import storykeeper
from storykeeper import Attachment
from storykeeper.store import chats, sqlite, summaries
from storykeeper.story.words import terms

WORDS = "zeppelin", "quagmire", "xylophone"


def traces(keeper):
    """The words that are still there, as text or as the terms by which they are searched."""
    stored = stored_bytes(keeper)
    stored += b"".join(path.read_bytes() for path in keeper.folder.glob("*/**/*") if path.is_file())
    # A term has only four bytes, which could turn up by chance, so each word is said twice running.
    return {word for word in WORDS if word.encode() in stored.lower()} | {
        f"{word} as a term" for word in WORDS if struct.pack("<I", *terms(word)) * 2 in stored
    }


@pytest.fixture
def helper():
    return Scribe()


@pytest.fixture
def chat(keeper):
    chat = keeper.create_chat(["Mira"], user="Asha")
    chat.configure(max_context=900, memory_budget=400, recollections=True)
    chat.add("Asha", "We set out at dawn.")
    return chat


def spread(chat):
    """Let what has been said reach recaps, recollections, a sequel's memory and saved requests."""
    chat.reply("Mira").finish()
    chat.scenes.end()
    pass_time(chat, 40)
    chat.prepare()
    (sequel := chat.sequel()).add("Asha", "What did we see at dawn, over the harbour?")
    sequel.reply("Mira").finish()
    return sequel


@pytest.mark.parametrize("whole_chat", [False, True])
def test_a_message_goes_with_all_that_was_made_from_it(keeper, chat, whole_chat, database_for):
    attached = [Attachment("map", "A quagmire quagmire lies ahead. " * 500)]
    chat.add("Asha", "Over the harbour: a zeppelin zeppelin!", reasoning="A xylophone?")
    chat.add("Asha", "Here is a map.", attachments=attached)
    chat.archive(3)
    sequel = spread(chat)
    assert "zeppelin" in str(sequel.request()) and "zeppelin" in str(chat.summaries.all("recap"))
    as_terms = {"zeppelin as a term", "quagmire as a term"} if database_for(keeper.folder) is None else set()
    assert traces(keeper) == {*WORDS, *as_terms}
    if whole_chat:
        keeper.delete_chat(chat.id)
    else:
        chat.delete(2)
        chat.delete(3)
    assert traces(keeper) == set()


def test_an_old_wording_goes_from_the_summaries_and_requests_of_its_time(keeper, chat):
    chat.add("Asha", "Over the harbour: a zeppelin zeppelin!")
    spread(chat)
    chat.edit(2, "Over the harbour: a gull!")
    assert traces(keeper)
    chat.delete_version(2, 0)
    assert traces(keeper) == set()


@pytest.mark.parametrize("scope", ["story", "character"])
def test_a_fact_goes_from_every_story_that_it_reached(keeper, chat, scope):
    chat.facts.add("Mira", "pet", "a zeppelin", scope=scope)
    spread(chat)
    (other := keeper.create_chat(["Mira"], user="Asha")).add("Asha", "Hello.")
    spread(other)
    assert ("zeppelin" in str(other.request())) == (scope == "character") and traces(keeper)
    chat.facts.delete(chat.facts.current()[0].id)
    assert traces(keeper) == set()


@pytest.mark.parametrize("erased", ["fact", "message", "chat"])
def test_other_stories_are_read_before_the_write_lock_when_a_fact_goes(keeper, chat, monkeypatch, erased):
    stating = chat.add("Asha", "/remember @character Mira: pet = a zeppelin")
    (other := keeper.create_chat(["Mira"], user="Asha")).add("Asha", "How is your pet, Mira?")
    spread(other)
    assert "zeppelin" in str(other.scenes.all())
    load, under_the_lock = summaries.load, []

    def loading(db, chat_id):
        if chat_id == other.id:
            under_the_lock.append(chats.revision(db, chat_id) > revision)
        return load(db, chat_id)

    revision = keeper._engine.info(
        other.id
    ).revision  # the erasure raises it before it looks through the chat
    monkeypatch.setattr(summaries, "load", loading)
    if erased == "fact":
        chat.facts.delete(chat.facts.current()[0].id)
    elif erased == "message":
        chat.delete(stating.number)
    else:
        keeper.delete_chat(chat.id, keep_facts=False)
    assert under_the_lock == [False]
    assert "zeppelin" not in str(other.scenes.all())


def test_a_summary_goes_from_the_requests_that_held_it(keeper, chat):
    chat.configure(scenes=False)
    entry = chat.summaries.add("They saw a zeppelin.", title="A quagmire")
    pass_time(chat)
    chat.reply("Mira").finish()
    (sequel := chat.sequel()).add("Asha", "Well?")
    sequel.reply("Mira").finish()
    assert "zeppelin" in str(chat.request()) and "zeppelin" in str(sequel.request())
    chat.summaries.delete([entry.id])
    assert traces(keeper) == set()


def test_a_recap_goes_from_the_requests_that_held_it(keeper, chat):
    chat.scenes.end()
    chat.scenes.edit(1, "At dawn they saw a zeppelin over the harbour.")
    assert "zeppelin" in str(spread(chat).request())
    chat.scenes.delete_recap(1)
    assert traces(keeper) == set()


def test_a_branch_keeps_its_copy_until_that_is_deleted_too(keeper, chat):
    branch = chat.branch(chat.add("Asha", "A zeppelin zeppelin!").number)
    chat.delete(2)
    assert traces(keeper)
    keeper.delete_chat(branch.id)
    assert traces(keeper) == set()


def leave_a_scrap(keeper, text):
    """As SQLite does now and then in moving a row between pages: a copy where no row is."""
    with closing(sqlite3.connect(keeper.folder / "storykeeper.db")) as db, db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("INSERT INTO options VALUES ('scrap', ?)", [text + " " * 200])
        db.execute("DELETE FROM options WHERE name = 'scrap'")


@pytest.fixture
def large(keeper, chat):
    """A chat that makes the file too large to rewrite at once, and from which a scrap is left."""
    for _ in range(5):
        chat.add("Asha", "Hm.", reasoning="." * 2_000_000)
    leave_a_scrap(keeper, "quagmire")
    chat.delete(chat.add("Asha", "quagmire").number)
    assert traces(keeper) == {"quagmire"}
    return chat


@pytest.mark.sqlite
def test_scraps_go_at_once_when_little_is_left(keeper, large):
    keeper.delete_chat(large.id)
    assert traces(keeper) == set()


@pytest.mark.sqlite
def test_scraps_go_from_a_large_file_when_it_is_next_closed_by_anyone(keeper, large):
    storykeeper.open(keeper.folder).close()
    assert traces(keeper) == set()


@pytest.mark.sqlite
def test_scraps_go_from_a_large_file_once_play_pauses(keeper, large, monkeypatch):
    monkeypatch.setattr(sqlite, "_QUIET_SECONDS", 2)
    with storykeeper.open(keeper.folder, helper="none", background=True) as running:
        running.chat(large.id).add("Asha", "Good night.")
        eventually(lambda: not traces(keeper))


@pytest.mark.sqlite
def test_the_rewriting_of_a_large_file_gives_way_to_a_writer_and_is_done_later(keeper, large, monkeypatch):
    monkeypatch.setattr(sqlite, "_STEPS_BETWEEN_LOOKS", 100)
    with FileLock(keeper.folder / "locks" / "waiting.lock"):
        storykeeper.open(keeper.folder).close()
        assert traces(keeper) == {"quagmire"}
    storykeeper.open(keeper.folder).close()
    assert traces(keeper) == set()


@pytest.mark.sqlite
def test_nothing_is_left_of_many_deletions_among_edits(keeper, chat):
    chance, kept = random.Random(1), set()
    for _ in range(200):
        number = chat.add("Mira", "Hm.").number
        kept.add(chat.edit(number, f"zq{number}qz " * chance.choice([3, 40, 150])).number)
        if chance.random() < 0.5:
            kept.remove(number := chance.choice(sorted(kept)))
            chat.delete(number)
    assert set(map(int, re.findall(rb"zq(\d+)qz", stored_bytes(keeper)))) == kept


@pytest.mark.sqlite
def test_a_long_read_holds_up_no_deletion_and_the_next_write_finishes_it(keeper, chat):
    chat.add("Asha", "A zeppelin zeppelin!")
    with closing(sqlite3.connect(keeper.folder / "storykeeper.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM versions").fetchall()
        chat.delete(2)
        assert len(chat.messages()) == 1
    chat.add("Asha", "Onward.")
    assert traces(keeper) == set()
