"""A chat that is still being written, or is being erased, gets in the way of no other."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from support.stories import recalled, sent
from support.syncing import SyncingFrontEnd
from support.tavern import play

from storykeeper import Lorebook, LoreEntry
from storykeeper.history import lineage
from storykeeper.store import chat_removal, chats, checks, long_writes, messages, pacing


@contextmanager
def unfinished_branch(keeper, chat, *, fails=False):
    """Another thread's long write has copied the whole chat, and has yet to commit."""
    copied, may_go_on = threading.Event(), threading.Event()

    def write():
        with long_writes.long_write(keeper._engine.database, "test") as db:
            info = chats.load(db, chat.id)
            lineage.branch(db, info, info.next_number - 1, "Unfinished")
            with pacing.unlocked(db):
                copied.set()
                may_go_on.wait(30)
            if fails:
                raise RuntimeError

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        copied.wait(30)
        try:
            yield
        finally:
            may_go_on.set()
        assert bool(writing.exception()) == fails


def test_the_proxy_follows_a_chat_while_a_copy_of_it_is_being_written(provider, tavern):
    play(tavern)
    [listed] = provider.keeper.chats()
    chat = provider.keeper.chat(listed.id)
    with unfinished_branch(provider.keeper, chat):
        tavern.edit(3, "I never said that about the ropes.")
        tavern.say("Is that a lighthouse?")
        assert chat.messages()[-1].text == "Is that a lighthouse?"


def test_a_front_end_starts_a_chat_while_one_with_its_greeting_is_being_written(keeper, solo):
    solo.add("Mira", "Welcome aboard.")
    with unfinished_branch(keeper, solo):
        tavern = SyncingFrontEnd(keeper, "Mira").add("Mira", "Welcome aboard.").add("Asha", "Thank you.")
        tavern.sync()
        assert tavern.chat.messages()[-1].text == "Thank you."


def test_a_lorebook_is_used_only_by_chats_that_show(keeper, solo):
    solo.add("Mira", "Welcome aboard.")
    solo.lorebooks.add(keeper.add_lorebook(Lorebook(name="Isles", entries=(LoreEntry(content="Fog."),))))
    with unfinished_branch(keeper, solo):
        assert list(keeper.lorebook_uses("Isles")) == [solo.id]


def test_a_characters_fact_outlives_its_chat_though_a_branch_that_held_it_then_fails(keeper, solo):
    solo.add("Asha", "/remember @character Mira: eyes = green")
    assert "green" in sent(other := keeper.create_chat(["Mira"], "Asha"))
    with unfinished_branch(keeper, solo, fails=True):
        keeper.delete_chat(solo.id)
    assert "green" in sent(other)


def test_a_repair_leaves_a_chat_that_is_being_written_searchable(keeper, solo):
    solo.add("Mira", "The compass is under the floor.")
    with unfinished_branch(keeper, solo):
        solo.edit(1, "Nothing.")
        checks.repair(keeper._engine.database)
    assert recalled(keeper.chat("Unfinished"), "compass")


def test_an_archive_comes_back_while_its_chat_is_still_being_erased(keeper, solo, tmp_path, monkeypatch):
    solo.add("Mira", "Welcome aboard.")
    solo.export(archive := tmp_path / "chat.json")
    monkeypatch.setattr(chat_removal, "_ERASED_AT_ONCE", 0)
    database = keeper._engine.database
    with ThreadPoolExecutor(1) as pool:
        with database.lock("writing-discarded", 0):  # as another program that is erasing would hold it
            with database.write() as db:
                chat_removal.remove(db, solo.id, keep_facts=True)
            importing = pool.submit(keeper.import_chat, archive)
            wait([importing], 0.3)
        assert [each.text for each in importing.result().messages()] == ["Welcome aboard."]


def test_indexing_a_chat_again_does_not_stop_a_long_write_to_it(keeper, solo):
    solo.add("Mira", "Welcome aboard.")
    database = keeper._engine.database
    with long_writes.long_write(database, "test") as db:
        long_writes.watch(db, chats.load(db, solo.id))
        with pacing.unlocked(db), database.write() as upkeep:
            messages.index_again(upkeep, solo.id, 1, 1)
        long_writes.begin_commit(db)
        chats.change(db, solo.id, title="Written")
    assert keeper.chat("Written").id == solo.id


def test_a_prepare_pays_no_more_for_a_long_chat_that_is_deleted_but_not_yet_erased(
    keeper, solo, server, monkeypatch
):
    keeper.connections.add("one", base_url=server.url, embedding_model="one", embedding_batch=1)
    solo.configure(embeddings="one", scenes=False)
    for place in ("harbour", "orchard", "chapel"):
        solo.add("Mira", f"We came to the {place}.")
    monkeypatch.setattr(chat_removal, "_ERASED_AT_ONCE", 0)
    monkeypatch.setattr(long_writes, "erase_discarded", lambda _: None)

    def delete(_):
        if server.embedded and keeper.chats():
            keeper.delete_chat(solo.id)

    solo.prepare(progress=delete)
    assert len(server.embedded) == 1
