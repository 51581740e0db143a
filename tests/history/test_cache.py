"""What a keeper carries from turn to turn, for speed, never changes an answer."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.stories import CopyingHelper, line, pass_time, push_out_of_the_window, recalled, write_json
from support.summarisers import eventually

import storykeeper
from storykeeper.history.snapshots import Snapshots
from storykeeper.store import messages


def afresh(chat):
    with storykeeper.open(helper="none") as other:
        return other.chat(chat.id).prompt("Mira")


@pytest.fixture
def helper():
    return "none"


@pytest.mark.parametrize("scenes", [True, False])
def test_a_chat_that_stays_open_gets_the_prompts_of_one_just_opened(solo, scenes):
    solo.configure(max_context=700, memory_budget=300, tail=2, scenes=scenes)
    starts = set()
    for turn in range(70):
        solo.add(("Asha", "Mira")[turn % 2], f"We count {turn} lanterns. " * (1 + turn % 4))
        if scenes and turn % 25 == 24:
            solo.scenes.end()
            solo.prepare()
        prompt = solo.prompt("Mira")
        assert prompt == afresh(solo)
        starts.add(prompt.report.window_start)
    assert len(starts) > 3


def test_a_mark_past_the_newest_message_counts_once_the_story_reaches_it(solo):
    pass_time(solo, 6)
    solo.window.mark(6)
    solo.delete(6)
    solo.delete(5)
    assert solo.prompt("Mira").report.window_start == 1
    solo.add("Asha", "Where were we?")
    assert solo.prompt("Mira").report.window_start == 6


def test_a_long_chat_follows_changes_at_its_start_and_at_its_end(keeper, tmp_path):
    lines = (line(("Asha", "Mira")[n % 2], f"We walk mile {n}.", is_user=n % 2 == 0) for n in range(1_200))
    chat = keeper.import_chat(write_json(tmp_path / "long.jsonl", *lines))
    chat.configure(max_context=2_000, memory_budget=600)
    changes = [
        lambda: chat.add("Asha", "The heron has my locket."),
        lambda: chat.edit(1_201, "The otter has my locket."),
        lambda: chat.edit(3, "I drop my locket in the reeds."),
        lambda: chat.delete(1_200),
        lambda: chat.add("Asha", "Who has my locket?"),
    ]
    for change in changes:
        change()
        assert chat.prompt("Mira") == afresh(chat)
    found = chat.recall("locket", reader="Mira").text
    assert ("reeds" in found, "otter" in found, "heron" in found) == (True, True, False)


def test_a_scan_that_is_shared_out_finds_what_one_scan_does(solo, monkeypatch):
    solo.configure(embeddings="builtin", scenes=False)
    pass_time(solo, 30)
    solo.add("Asha", "Shellfish makes my throat close up.")
    solo.prepare()
    whole = recalled(solo, "Is she allergic to seafood?")
    monkeypatch.setattr("storykeeper.recall.scanning._ROWS_A_SCAN", 7)
    assert whole
    assert recalled(solo, "Is she allergic to seafood?") == whole


def test_a_chat_that_is_let_go_is_freed_without_a_search_for_cycles(monkeypatch, model):
    def held():
        messages = (each for each in gc.get_objects() if type(each) is storykeeper.Message)
        return [each for each in messages if each.chat == chat.id]

    monkeypatch.setenv("STORYKEEPER_MESSAGES_HELD", "0")
    with storykeeper.open(model=model, helper=CopyingHelper(), embeddings="builtin") as keeper:
        chat, other = keeper.create_chat(["Mira", "Kaito"], "Asha"), keeper.create_chat(["Noor"])
        gc.disable()
        try:
            push_out_of_the_window(chat)
            chat.scenes.end(20)
            chat.prepare()
            chat.reply("Mira").finish()
            chat.upkeep.health()
            assert held()
            other.prompt("Noor")
            eventually(lambda: not held())  # the query's thread may be ending
        finally:
            gc.enable()


def test_reading_a_chat_leaves_the_garbage_collector_on(solo, monkeypatch):
    solo.add("Asha", "The heron has my locket.")
    monkeypatch.setattr(gc, "disable", lambda: pytest.fail("The collector was switched off."))
    assert afresh(solo).report.live == ((1, 1),)


@contextmanager
def paused_in(monkeypatch, module, name, work):
    """Do some work in a thread, which waits at its first call of a function for the length of the block."""
    real, arrived, released = getattr(module, name), threading.Event(), threading.Event()

    def pausing(*arguments, **more):
        if not arrived.is_set():
            arrived.set()
            assert released.wait(60)
        return real(*arguments, **more)

    monkeypatch.setattr(module, name, pausing)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(work)
        assert arrived.wait(60)
        yield
        released.set()
        result.result()


def test_a_chat_that_is_being_read_into_memory_holds_up_no_other(keeper, solo, monkeypatch):
    solo.add("Asha", "A long story.")
    other = keeper.create_chat(["Kaito"], "Asha")
    other.add("Asha", "The ferry leaves at dawn.")
    with paused_in(monkeypatch, messages, "stretch", solo.prompt):
        assert "ferry" in recalled(other, "ferry", "Kaito")


def test_a_read_that_was_overtaken_gets_the_newer_chat_whole(solo, monkeypatch):
    solo.add("Asha", "The ferry leaves at dawn.")
    prompts = []
    with paused_in(monkeypatch, Snapshots, "story", lambda: prompts.append(solo.prompt("Mira"))):
        solo.configure(authors_note="Keep it slow.")
        solo.edit(1, "The ferry leaves at dusk.")
        solo.prompt("Mira")
    assert prompts[0].messages == afresh(solo).messages
