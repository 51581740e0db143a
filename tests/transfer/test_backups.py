import json
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest
from support import ROOT
from support.full_story import everything, fill, opened
from support.processes import cli

import storykeeper
from storykeeper import InvalidInput, Keeper, StorageError
from storykeeper.engine import Engine
from storykeeper.store import accounts
from storykeeper.store.opening import storage_at
from storykeeper.store.sqlite import Seal

KEY = "sk-never-in-a-backup"
ACCOUNT = "0123456789ab"


@pytest.fixture
def keeper():
    with opened() as keeper:
        fill(keeper)
        keeper.connections.add("main", base_url="http://127.0.0.1:9/v1", api_key=KEY)
        yield keeper


@pytest.fixture
def backup(keeper, tmp_path):
    storykeeper.backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def account_of(keeper):
    return Keeper(Engine(keeper._engine.home, ACCOUNT))


def add_an_account(keeper):
    with keeper._engine.database.write() as db:
        accounts.add(db, ACCOUNT, "Noor")
    account_of(keeper).create_chat(["Tom"], title="Hers").add("Tom", "Only Noor has this.")


def test_a_backup_brings_everything_back_but_the_keys(keeper, backup, tmp_path):
    assert storykeeper.restore(backup, tmp_path / "new").chats == 2
    with opened(tmp_path / "new") as restored:
        assert everything(restored) == everything(keeper)
        assert restored.chat("Heron").request() == keeper.chat("Heron").request()
        assert restored.connections.all() == keeper.connections.all()
        restored.chat("Heron").facts.add("Mira", "hair", "red")  # numbering goes on from where it was
    with zipfile.ZipFile(backup) as packed:
        assert packed.namelist() == ["storykeeper.db"] and KEY.encode() not in packed.read("storykeeper.db")
    assert [path.name for path in tmp_path.glob(".*")] == []


def test_every_account_is_in_a_backup(keeper, tmp_path):
    add_an_account(keeper)
    assert storykeeper.backup(tmp_path / "all.zip").accounts == 1
    storykeeper.restore(tmp_path / "all.zip", tmp_path / "new")
    with opened(tmp_path / "new") as restored:
        assert account_of(restored).chat("Hers").message(1).text == "Only Noor has this."
        assert len(restored.chats()) == 2


def test_one_lost_account_is_restored_and_a_removed_one_is_not(keeper, tmp_path):
    add_an_account(keeper)
    storykeeper.backup(tmp_path / "all.zip")
    keeper.chat("Heron").add("Asha", "Written since.")
    before, storage = everything(keeper), keeper._engine.home.storage
    storage.destroy(ACCOUNT)
    assert storykeeper.restore(tmp_path / "all.zip").chats == len(account_of(keeper).chats()) == 1
    assert everything(keeper) == before

    storage.destroy(ACCOUNT)
    with keeper._engine.database.write() as db:
        accounts.remove(db, ACCOUNT)
    with pytest.raises(InvalidInput, match="nothing was restored"):
        storykeeper.restore(tmp_path / "all.zip")


def test_nothing_is_ever_overwritten(keeper, backup):
    keeper.chat("Heron").add("Asha", "Written since.")
    before = everything(keeper), backup.read_bytes()
    with pytest.raises(InvalidInput, match="not empty"):
        storykeeper.restore(backup)
    with pytest.raises(InvalidInput, match="already exists"):
        storykeeper.backup(backup)
    assert (everything(keeper), backup.read_bytes()) == before


def test_the_wrong_folder_gives_no_empty_backup(tmp_path):
    with pytest.raises(InvalidInput, match="nothing to back up"):
        storykeeper.backup(tmp_path / "backup.zip", tmp_path / "typo")
    assert not (tmp_path / "backup.zip").exists()


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:-100], lambda data: data[:3000] + b"\0\1" + data[3002:], lambda data: b"Dear diary,"],
)
def test_a_damaged_backup_restores_nothing(backup, tmp_path, spoil):
    backup.write_bytes(spoil(backup.read_bytes()))
    with pytest.raises(InvalidInput, match="is not a backup"):
        storykeeper.restore(backup, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_backup_from_a_newer_release_is_refused(backup, tmp_path):
    shutil.unpack_archive(backup, tmp_path / "unzipped")
    with closing(sqlite3.connect(tmp_path / "unzipped/storykeeper.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match=r"newer\.zip.* newer Storykeeper"):
        storykeeper.restore(
            shutil.make_archive(tmp_path / "newer", "zip", tmp_path / "unzipped"), tmp_path / "new"
        )


def while_writing(chat, action):
    """Gives the texts that were acknowledged before the action began, and by the time that it was over."""
    acknowledged, begun, done = [], threading.Event(), threading.Event()

    def write():
        while not done.is_set():
            try:
                acknowledged.append(chat.add("Asha", f"Line {len(acknowledged)}.").text)
            except StorageError:
                return
            finally:
                begun.set()

    (writer := threading.Thread(target=write)).start()
    begun.wait()
    before = list(acknowledged)
    try:
        action()
    finally:
        done.set()
        writer.join()
    return before, acknowledged


def test_a_backup_taken_during_play_is_of_one_moment(keeper, tmp_path):
    chat = keeper.create_chat(["Mira"], "Asha")
    before, after = while_writing(chat, lambda: storykeeper.backup(tmp_path / "busy.zip"))
    storykeeper.restore(tmp_path / "busy.zip", tmp_path / "new")
    with opened(tmp_path / "new") as restored:
        texts = [message.text for message in restored.chat(chat.id).messages()]
        assert len(before) <= len(texts) < len(after) and texts == after[: len(texts)]
        assert restored.chat(chat.id).add("Asha", "Next.").number == len(texts) + 1
    assert storykeeper.doctor(tmp_path / "new", offline=True)[0].state == "ok"


@pytest.mark.sqlite
def test_the_commands(keeper, tmp_path, monkeypatch):
    path = json.loads(cli("backup", tmp_path, "--json").stdout)["path"]
    monkeypatch.setenv("STORYKEEPER_HOME", str(tmp_path / "new"))
    assert "Restored 2 chats with 8 messages" in cli("restore", path).stdout
    again = cli("restore", path)
    assert (again.returncode, again.stderr.count("\n")) == (1, 1)


@pytest.fixture
def on_disk(monkeypatch):
    """A keeper in a real data folder, though the tests run on PostgreSQL."""
    with monkeypatch.context() as patch:
        patch.delenv("STORYKEEPER_DATABASE_URL")
        patch.setattr("storykeeper.home.storage_at", storage_at)
        keeper = opened()
    with keeper:
        fill(keeper)
        keeper.connections.add("main", base_url="http://127.0.0.1:9/v1", api_key=KEY)
        add_an_account(keeper)
        yield keeper


@pytest.mark.postgres
def test_a_move_during_play_takes_every_acknowledged_write_and_refuses_the_rest(
    on_disk, tmp_path, database_for
):
    chat = on_disk.create_chat(["Mira"], "Asha")
    _, acknowledged = while_writing(chat, lambda: storykeeper.move(database_for(tmp_path / "server")))
    with opened(tmp_path / "server") as moved:
        assert [message.text for message in moved.chat(chat.id).messages()] == acknowledged
        assert everything(moved) == everything(on_disk)
        assert account_of(moved).chat("Hers").message(1).text == "Only Noor has this."
        assert moved.proxy.upstream().key == KEY
    for left_behind in (chat, account_of(on_disk).chat("Hers")):
        with pytest.raises(StorageError, match="moved to PostgreSQL"):
            left_behind.add("Asha", "This would be lost.")
    storykeeper.move(None)
    assert chat.add("Asha", "Back again.") and account_of(on_disk).chat("Hers").add("Tom", "And here.")


@pytest.mark.postgres
def test_a_move_that_fails_changes_neither_side_and_can_be_tried_again(on_disk, tmp_path, database_for):
    address, keys = database_for(tmp_path / "server"), on_disk.folder / "keys.json"
    keys.chmod(0o644)  # which is refused, after the account has been copied
    with pytest.raises(StorageError, match="chmod"):
        storykeeper.move(address)
    keys.chmod(0o600)
    account_of(on_disk).chat("Hers").add("Tom", "Still open.")
    assert storykeeper.move(address).messages == 10
    storykeeper.move(None)
    with pytest.raises(InvalidInput, match="not empty"):
        storykeeper.move(address)
    assert on_disk.chat("Heron").add("Asha", "Still open.")


@pytest.mark.sqlite
@pytest.mark.parametrize("seal", [Seal.MOVED, Seal.REPAIRING])
def test_a_folder_that_the_first_release_sealed_can_be_unsealed(seal, tmp_path):
    shutil.copy(ROOT / "tests/released/1/storykeeper.db", tmp_path)
    with closing(sqlite3.connect(tmp_path / "storykeeper.db")) as file:
        file.execute(f"PRAGMA user_version = {seal:d}")
    if seal == Seal.MOVED:
        storykeeper.move(None, tmp_path)
    assert storykeeper.doctor(tmp_path, repair=True, offline=True)[0].state == "ok"
