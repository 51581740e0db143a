"""A long import lets other writes in, shows through no door until it is whole, and leaves nothing if it fails."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.stories import line, stored_bytes, write_json
from support.summarisers import eventually, settle
from support.syncing import SyncingFrontEnd

import storykeeper
from storykeeper import InvalidInput, NotFound
from storykeeper.store import messages, pacing, sqlite

LENGTH = 170


def said(number):
    return f"The zeppelin passed tower {number}."


def a_log(tmp_path, length=LENGTH):
    lines = [line("Kaito" if n % 2 else "Bea", said(n), is_user=not n % 2) for n in range(1, length + 1)]
    header = {"user_name": "Bea", "character_name": "Kaito", "chat_metadata": {}}
    return write_json(tmp_path / "towers.jsonl", header, *lines)


@pytest.fixture
def midway(keeper, monkeypatch):
    """Arranges for another thread to act once a long write has stored some batches."""
    append, database = messages.append, keeper._engine.database

    def arrange(act):
        acting = []

        def appending(db, chat_id, new, *more):
            if new[0].versions[0].text.startswith("The zeppelin"):
                if acting:
                    acting[0].result(30)
                elif new[0].number > 40:
                    acting.append(pool.submit(act))
                    eventually(lambda: acting[0].done() or database.is_awaited(db))
            append(db, chat_id, new, *more)

        monkeypatch.setattr(messages, "append", appending)
        return acting

    def rest(seconds):
        """For as long as the other thread takes, however slow the machine."""
        if seconds:
            pool.submit(int).result(30)

    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=time.monotonic, sleep=rest))
    with ThreadPoolExecutor(1) as pool:
        yield arrange


def names(keeper):
    return {each.name for each in keeper.characters.all()}


def test_a_turn_lands_during_an_import_that_shows_nowhere_until_it_is_whole(keeper, solo, midway, tmp_path):
    def play():
        with storykeeper.open() as elsewhere:
            elsewhere.chat(solo.id).add("Asha", "Meanwhile.")
            assert b"tower 30." in stored_bytes(elsewhere)
            assert [each.id for each in elsewhere.chats()] == [solo.id]
            assert names(elsewhere) == {"Asha", "Mira"}
            with pytest.raises(NotFound):
                elsewhere.chat("towers")

    played = midway(play)
    imported = keeper.import_chat(a_log(tmp_path))
    assert played and solo.messages()[-1].text == "Meanwhile."
    assert [each.text for each in imported.messages()] == [said(n) for n in range(1, LENGTH + 1)]
    assert names(keeper) == {"Asha", "Mira", "Bea", "Kaito"}


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_an_import_that_fails_late_leaves_nothing(keeper, solo, midway, tmp_path, failure):
    def fail():
        solo.add("Asha", "Meanwhile.")
        raise failure

    midway(fail)
    with pytest.raises(failure):
        keeper.import_chat(a_log(tmp_path))
    assert [each.id for each in keeper.chats()] == [solo.id]
    assert not any(word in stored_bytes(keeper) for word in (b"zeppelin", b"Kaito"))


DYING = """
import os, sys, storykeeper
from storykeeper.store import messages, pacing
pacing._LONGEST_TRANSACTION, append = 0, messages.append
messages.append = lambda db, chat, new, *more: os._exit(9) if new[0].number > 60 else append(db, chat, new, *more)
storykeeper.open().import_chat(sys.argv[1])
"""


def test_a_killed_import_leaves_nothing_once_the_store_is_next_opened(keeper, solo, tmp_path):
    assert subprocess.run([sys.executable, "-c", DYING, a_log(tmp_path)]).returncode == 9
    assert b"tower 30." in stored_bytes(keeper)
    assert ([each.id for each in keeper.chats()], names(keeper)) == ([solo.id], {"Asha", "Mira"})
    assert storykeeper.backup(tmp_path / "backup.zip").chats == 1
    storykeeper.open().close()
    assert not any(word in stored_bytes(keeper) for word in (b"zeppelin", b"Kaito"))


def test_someone_wanted_elsewhere_meanwhile_is_not_doubled(keeper, midway, tmp_path):
    started = midway(lambda: keeper.create_chat(["Kaito"], "Asha"))
    imported = keeper.import_chat(a_log(tmp_path))
    [kaito] = [each for each in keeper.characters.all() if each.name == "Kaito"]
    assert imported.messages()[0].speaker_id == started[0].result().add("Kaito", "Hm.").speaker_id == kaito.id


def test_a_merge_meanwhile_stops_the_import_rather_than_leave_it_with_someone_who_is_gone(
    keeper, midway, tmp_path
):
    keeper.create_chat(["Kaito", "Kai"], "Asha")
    midway(lambda: keeper.characters.merge("Kaito", into="Kai"))
    with pytest.raises(InvalidInput, match="Kaito was merged meanwhile"):
        keeper.import_chat(a_log(tmp_path))
    assert len(keeper.chats()) == 1


def test_a_longer_copy_shows_whole_or_not_at_all(keeper, solo, midway, tmp_path):
    chat = keeper.import_chat(a_log(tmp_path, 10))
    seen = midway(lambda: solo.add("Asha", "Meanwhile.") and (len(chat.messages()), len(keeper.chats())))
    assert keeper.import_chat(a_log(tmp_path)).id == chat.id
    assert seen[0].result() == (10, 2)
    assert [each.text for each in chat.messages()] == [said(n) for n in range(1, LENGTH + 1)]
    assert chat.add("Bea", "And then?").number == LENGTH + 1
    assert "tower 77." in chat.recall("tower 77", reader="Kaito").text
    keeper.delete_chat(chat.id)
    assert b"zeppelin" not in stored_bytes(keeper)


def test_a_turn_in_the_chat_that_is_being_extended_wins(keeper, midway, tmp_path):
    chat = keeper.import_chat(a_log(tmp_path, 10))
    midway(lambda: chat.add("Bea", "Mine."))
    with pytest.raises(InvalidInput, match="changed meanwhile"):
        keeper.import_chat(a_log(tmp_path))
    assert [each.text for each in chat.messages()][9:] == [said(10), "Mine."]
    assert b"tower 30." not in stored_bytes(keeper)


def test_a_turn_lands_while_the_proxy_first_sees_a_long_chat(keeper, solo, midway):
    seen = midway(lambda: solo.add("Asha", "Meanwhile.") and len(keeper.chats()))
    history = [{"role": "assistant" if n % 2 else "user", "content": said(n)} for n in range(1, LENGTH + 1)]
    keeper.connections.add("main", base_url="http://127.0.0.1:9/v1")
    relayed = keeper.proxy.relay({"model": "m", "messages": history}, name="Towers")
    assert (seen[0].result(), len(keeper.chat(relayed.chat_id).messages())) == (1, LENGTH)


@pytest.mark.parametrize("known", [0, 10])
def test_a_turn_lands_while_a_front_end_syncs_a_long_chat(keeper, solo, midway, known):
    tavern = SyncingFrontEnd(keeper, "Kaito")
    for n in range(1, LENGTH + 1):
        tavern.add("Kaito" if n % 2 else "Asha", said(n))
        if n == known:
            tavern.sync()
    seen = midway(lambda: solo.add("Asha", "Meanwhile.") and sum(each.messages for each in keeper.chats()))
    tavern.sync()
    assert (seen[0].result(), len(tavern.chat.messages())) == (1 + known, LENGTH)


def test_a_long_sync_that_must_ask_first_lets_nobody_join_before_secrets_are_kept_from_them(keeper):
    tavern = SyncingFrontEnd(keeper, "Mira", "Kaito").add("Asha", "I sold the map.")
    tavern.pass_time(25).sync()
    tavern.chat.hide(1, ["Kaito"])
    tavern.cast[1] = "Mori"
    tavern.gone.append("Kaito")
    assert "Mori may be Kaito" in tavern.add("Asha", "Well?").sync().remarks[0]
    assert "sold" not in tavern.chat.recall("sold the map", reader="Mori").text


@pytest.mark.sqlite
def test_closing_leaves_the_rewriting_of_a_large_file_to_a_program_that_plays_in_it(solo, monkeypatch):
    monkeypatch.setattr(sqlite, "_QUICKLY_REWRITTEN", 0)
    with storykeeper.open(helper="none", background=True) as playing:
        due = playing.folder / "storykeeper.rewrite-due"
        playing.chat(solo.id).add("Asha", "Hello.")
        settle(playing)
        with storykeeper.open() as command:
            command.delete_chat(solo.id)
        assert due.exists()
    assert not due.exists()
