"""Trouble with the disk or the database gives one clear line, and harms nothing that was intact."""

import json
import os
import random
import sqlite3
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from sqlalchemy import event
from support.full_story import everything, fill, opened
from support.processes import cli
from support.stories import line, write_json

import storykeeper
from storykeeper import StorageError
from storykeeper.store.database import SCHEMA_REVISION

NOBODY = 65_534
PAGE = 4_096


@pytest.fixture
def folder(tmp_path):
    with opened() as keeper:
        fill(keeper)
    return tmp_path / "home"


def state(folder=None):
    with opened(folder) as keeper:
        return everything(keeper)


def verdict(folder=None, **options):
    found = storykeeper.doctor(folder, offline=True, **options)[0]
    return f"{found.state}: {found.text}"


@contextmanager
def no_room_in_the_database(keeper):
    """SQLite's own limit, which it reports as it does a full disk."""
    database = keeper._engine.database

    def limit(connection, _):
        connection.execute("PRAGMA max_page_count = 1")  # it stays at the present size

    event.listen(database._engine, "connect", limit)
    database.rest()
    yield
    event.remove(database._engine, "connect", limit)
    database.rest()


@contextmanager
def no_room_for_files(_=None):
    """The system refuses a write halfway, as over a quota."""
    resource = pytest.importorskip("resource", reason="this system cannot limit a file's size")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.sqlite
@pytest.mark.parametrize("no_room", [no_room_in_the_database, no_room_for_files])
def test_a_full_disk_refuses_writes_whole_until_there_is_room(folder, tmp_path, no_room):
    log = write_json(tmp_path / "long.jsonl", *(line("Noor", f"Line {n}. " * 40) for n in range(1_000)))
    with opened() as keeper:
        chat, before = keeper.chat("Heron"), everything(keeper)
        with no_room(keeper):
            for write in (lambda: chat.add("Asha", "On and on. " * 50_000), lambda: keeper.import_chat(log)):
                with pytest.raises(StorageError, match=r"storykeeper\.db: the disk.* full"):
                    write()
            assert everything(keeper) == before
        assert len(keeper.import_chat(log).messages()) == 1_000
    assert verdict().startswith("ok")


def test_a_backup_or_an_export_that_has_no_room_leaves_no_file(folder, tmp_path):
    (out := tmp_path / "out").mkdir()
    with opened() as keeper:
        (chat := keeper.chat("Heron")).add("Asha", "On and on. " * 50_000)
        with no_room_for_files():
            for write in (storykeeper.backup, chat.export):
                with pytest.raises(storykeeper.Error, match=r"full|too large"):
                    write(out / "copy")
    assert list(out.iterdir()) == []


@pytest.fixture
def reachable():
    """A folder that another user can get to, which pytest's own is not."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def read_only(folder, *, files):
    """Permissions do not bind root, who is someone else meanwhile."""
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path in modes:
        path.chmod(0o555 if path.is_dir() else 0o444 if files else 0o666)
    if is_root := os.geteuid() == 0:
        os.seteuid(NOBODY)
    try:
        yield
    finally:
        if is_root:
            os.seteuid(0)
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.mark.sqlite
@pytest.mark.parametrize("files", [True, False])
def test_a_read_only_folder_says_so(reachable, files):
    with opened(reachable) as keeper:
        fill(keeper)
    before, sound = state(reachable), verdict(reachable)
    with read_only(reachable, files=files):
        for folder in (reachable, reachable / "new"):
            with pytest.raises(StorageError, match="cannot be written"), opened(folder) as keeper:
                keeper.create_chat(["Noor"])
        assert "cannot be written" in verdict(reachable)
    assert (state(reachable), verdict(reachable)) == (before, sound)


@pytest.mark.sqlite
def test_a_folder_that_turns_read_only_while_it_is_open(reachable):
    with opened(reachable) as keeper:
        chat = fill(keeper).branch(1)
        with read_only(reachable, files=True), pytest.raises(StorageError, match="cannot be written"):
            chat.prepare()
        chat.prepare()


def first_page(folder, name):
    with closing(sqlite3.connect(folder / "storykeeper.db")) as db:
        return db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchone()[0]


def overwrite(folder, offset, data):
    with (folder / "storykeeper.db").open("r+b") as file:
        file.seek(offset)
        file.write(data)


def wreck(folder, name):
    overwrite(folder, (first_page(folder, name) - 1) * PAGE, b"\xff" * PAGE)


@pytest.mark.sqlite
@pytest.mark.parametrize("index", ["passages", "sqlite_autoindex_versions_1", "messages_by_wording"])
def test_a_damaged_index_is_repaired_under_a_running_server(folder, index):
    before = state()
    wreck(folder, index)
    with opened() as keeper:
        with pytest.raises(StorageError, match=r"damaged\. Run `storykeeper doctor`"):
            keeper.chat("Heron").add("Asha", "Hello?")
        assert "doctor --repair" in verdict()
        assert verdict(repair=True).startswith("ok: Repaired")
        assert everything(keeper) == before
        assert keeper.chat("Heron").add("Asha", "Hello!")
    assert verdict().startswith("ok") and len(list(folder.glob("*.damaged"))) == 1


OF_THE_THIRD = "WHERE version_id IN (SELECT version_id FROM messages WHERE number = 3)"


@pytest.mark.parametrize(
    "damage",
    [
        f"DELETE FROM passages {OF_THE_THIRD}; DELETE FROM vectors {OF_THE_THIRD}",
        f"DELETE FROM passages {OF_THE_THIRD}",
        "UPDATE passages SET terms = ''",
    ],
)
def test_a_search_index_that_is_wrong_is_rebuilt_and_its_vectors_are_kept(folder, server, damage):
    with opened() as keeper:
        keeper.connections.add("vectors", base_url=server.url, embedding_model="any")
        (chat := keeper.chat("Heron")).configure(embeddings="vectors")
        chat.prepare()
        before = everything(keeper)
        with keeper._engine.database.write() as db:
            for statement in damage.split(";"):
                db.exec_driver_sql(statement)
        assert "doctor --repair" in verdict()
        assert verdict(repair=True).startswith("ok: Repaired")
        server.seen.clear()
        chat.prepare()
        assert sum(map(len, server.embedded)) == ("DELETE FROM vectors" in damage)
        assert everything(keeper) == before


@pytest.mark.sqlite
def test_damaged_stories_are_left_as_they_are_and_a_backup_brings_them_back(folder, tmp_path):
    before = state()
    storykeeper.backup(tmp_path / "backup.zip")
    wreck(folder, "versions")
    damaged = (folder / "storykeeper.db").read_bytes()
    for use in (state, lambda: storykeeper.backup(tmp_path / "worse.zip")):
        with pytest.raises(StorageError, match=r"home.storykeeper\.db: it is damaged"):
            use()
    assert "storykeeper restore" in verdict(repair=True)
    assert (folder / "storykeeper.db").read_bytes()[100:] == damaged[100:]  # past the header's counters
    folder.rename(tmp_path / "aside")
    storykeeper.restore(tmp_path / "backup.zip")
    assert state() == before


@pytest.mark.sqlite
def test_whichever_page_is_lost_the_stories_are_whole_or_the_doctor_says_that_they_are_not(folder, tmp_path):
    before, sound, chance = state(), (folder / "storykeeper.db").read_bytes(), random.Random(10)
    pages = range(len(sound) // PAGE)
    for page in pages if os.environ.get("STORYKEEPER_TEST_INPUTS") else chance.sample(pages, 12):
        (copy := tmp_path / str(page)).mkdir()
        (copy / "storykeeper.db").write_bytes(sound)
        overwrite(copy, page * PAGE, chance.choice([bytes(PAGE), chance.randbytes(PAGE)]))
        with suppress(StorageError):
            assert state(copy) == before
        said = verdict(copy, repair=True)
        assert "storykeeper restore" in said if said.startswith("failed") else state(copy) == before


@pytest.mark.sqlite
def test_a_garbled_text_is_not_quoted(folder):
    path = folder / "storykeeper.db"
    path.write_bytes(path.read_bytes().replace(b"We ran to", b"We ran \xff\xff"))
    with pytest.raises(StorageError, match="damaged") as raised:
        state()
    assert "We ran" not in str(raised.value) and "storykeeper restore" in verdict(repair=True)


def test_a_newer_release_is_named_by_the_doctor_and_nothing_is_changed(folder, tmp_path):
    def set_revision(keeper, revision):
        with keeper._engine.database.write() as db:
            db.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")

    with opened() as keeper:
        before = everything(keeper)
        set_revision(keeper, "9999")
        assert "newer Storykeeper. Upgrade" in verdict(repair=True)
        with pytest.raises(StorageError, match="newer Storykeeper"):
            storykeeper.backup(tmp_path / "backup.zip")
        set_revision(keeper, SCHEMA_REVISION)
    assert state() == before


def test_the_doctor_tries_each_connection_unless_offline(keeper, server):
    keeper.connections.add("good", base_url=server.url, model="any")
    keeper.connections.add("keyless", provider="openai", model="any")
    keeper.connections.add("relay", base_url=server.url)
    assert {each.state for each in storykeeper.doctor(offline=True)} == {"ok"} and not server.seen
    found = {each.subject: each for each in storykeeper.doctor()}
    assert [found[f"connection {name}"].state for name in ("good", "keyless", "relay")] == [
        "ok",
        "failed",
        "ok",
    ]
    assert "connections key keyless" in found["connection keyless"].text and len(server.seen) == 1


@pytest.mark.sqlite
def test_the_command_fails_until_all_is_well(folder):
    wreck(folder, "passages")
    found = cli("doctor", "--json")
    assert (found.returncode, json.loads(found.stdout)[0]["state"]) == (1, "failed")
    repaired = cli("doctor", "--repair")
    assert repaired.returncode == 0 and "Repaired" in repaired.stdout


@pytest.mark.sqlite
def test_terms_that_are_cut_short_are_called_damage(keeper, solo):
    solo.add("Asha", "The key is under the step.")
    with keeper._engine.database.write() as db:
        db.exec_driver_sql("UPDATE passages SET terms = substr(terms, 2)")
    with pytest.raises(StorageError, match=r"search index: it is damaged"):
        solo.recall("key", reader="Mira")
