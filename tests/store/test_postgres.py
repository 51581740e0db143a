"""What only PostgreSQL has: its address, connections that break, the queue and its workers."""

import os
import socket
import time
from contextlib import closing

import pytest
from sqlalchemy import create_engine
from support.mock_provider import HANG
from support.processes import cli
from support.serving import started
from support.summarisers import copying, eventually, talk

import storykeeper
from storykeeper import NotFound, StorageError
from storykeeper.api.hosting import Host
from storykeeper.store import consumer
from storykeeper.store.database import Busy

pytestmark = pytest.mark.postgres
KEY = "sk-for-every-machine"


def cut_every_connection():
    """What a restart of the server looks like from outside."""
    engine = create_engine(os.environ["STORYKEEPER_DATABASE_URL"].partition("?")[0])
    with engine.connect() as db:
        others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        db.exec_driver_sql(f"SELECT pg_terminate_backend(pid, 10000) FROM {others}")
    engine.dispose()


@pytest.fixture
def host(server):
    """A server that only queues its upkeep."""
    server.otherwise = copying
    with storykeeper.open() as keeper, Host(keeper) as host:
        keeper.connections.add("provider", base_url=server.url, model="m", api_key=KEY)
        host.start_upkeep(0)
        yield host


def a_finished_scene(host):
    chat = host.keeper.create_chat(["Mira"], "Asha")
    talk(chat, "harbour")
    chat.scenes.end(2)
    return chat


def is_recapped(chat):
    return "Told:" in str(chat.scenes.all())


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://asha:hunter2@127.0.0.1:{port}/stories",
        "postgres://asha@127.0.0.1:{port}/stories?password=hunter2",
        "postgresql://asha:hunter2@127.0.0.1:{port}/stories?schema=a;b",
        "postgresql://asha:hunter2@127.0.0.1:port/stories",
        "mysql://asha:hunter2@127.0.0.1:{port}/stories",
        "hunter2",
    ],
)
def test_an_address_that_does_not_work_is_explained_without_its_password(monkeypatch, address):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("STORYKEEPER_DATABASE_URL", address.format(port=unused.getsockname()[1]))
        with pytest.raises(StorageError, match=r"PostgreSQL|STORYKEEPER_DATABASE_URL") as raised:
            storykeeper.open()
    assert "hunter2" not in str(raised.value)


def test_nothing_is_kept_in_the_data_folder_and_keys_reach_every_machine(host, server, tmp_path, monkeypatch):
    monkeypatch.setenv("STORYKEEPER_HOME", str(tmp_path / "another machine"))
    assert cli("connections", "test", "provider").returncode == 0
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert not (tmp_path / "another machine").exists()

    chat = a_finished_scene(host)
    chat.reply().finish()
    chat.export(tmp_path / "all.json")
    assert KEY not in f"{(tmp_path / 'all.json').read_text()}{host.keeper.connections.all()}{chat.request()}"


def test_what_postgresql_cannot_hold_is_simply_not_found(keeper, solo):
    with pytest.raises(NotFound):
        keeper.characters.portrait("a\x00b")
    with pytest.raises(NotFound):
        solo.report(2**40)


def test_a_read_is_one_snapshot_and_waits_for_no_writer(keeper, solo):
    count = "SELECT count(*) FROM messages"
    with keeper._engine.database.read() as db:
        before = db.exec_driver_sql(count).scalar()
        solo.add("Asha", "Meanwhile.")
        assert db.exec_driver_sql(count).scalar() == before
    with keeper._engine.database.write():
        assert len(solo.messages()) == before + 1


def test_after_a_restart_a_keeper_carries_on_and_holds_its_locks_again(keeper, solo):
    with storykeeper.open() as other:
        ours, theirs = keeper._engine.database, other._engine.database
        with ours.lock("kept", 0), ours.lock("lost", 0):
            cut_every_connection()
            assert solo.add("Asha", "Still here.").number == 1
            with theirs.lock("lost", 0):
                ours.confirm("kept")
                with pytest.raises(StorageError, match="took this work over"):
                    ours.confirm("lost")
            with pytest.raises(Busy), theirs.lock("kept", 0):
                pass


def test_changes_wait_as_one_job_a_chat_and_a_killed_workers_job_is_picked_up(host, server):
    chat = a_finished_scene(host)
    eventually(lambda: host.queue.state().waiting)
    assert (host.queue.state().waiting, server.seen) == (1, [])

    server.answers.append(HANG)
    with started("worker") as doomed:
        eventually(lambda: server.seen)
        doomed.kill()
    with started("worker"):
        eventually(lambda: is_recapped(chat))
        cut_every_connection()
        later = a_finished_scene(host)
        eventually(lambda: is_recapped(later))
        eventually(lambda: host.queue.state().running == host.queue.state().waiting == 0)


def test_a_worker_that_is_told_to_stop_keeps_what_it_has_paid_for(host, server):
    def stopping_meanwhile(body):
        if len(server.seen) == 1:
            worker.terminate()
        time.sleep(1)
        return copying(body)

    with started("worker") as worker:
        server.otherwise = stopping_meanwhile
        chat = a_finished_scene(host)
        assert worker.wait(60) == 0
    assert sum(each.requests for each in chat.upkeep.usage()) == len(server.seen) > 0
    assert (host.queue.state().running, host.queue.state().workers) == (0, 0)


def test_a_job_that_keeps_failing_is_given_up_aloud(host, monkeypatch, caplog):
    monkeypatch.setattr(consumer, "RESCUE_SECONDS", 0.1)
    tries = []

    def failing(chat, *_):
        tries.append(chat)
        raise ValueError(KEY)

    host.queue.put("/any")
    with closing(consumer.Consumer(host.queue, failing, 1, most_aside=0)):
        eventually(lambda: "keeps failing" in caplog.text)
    assert (tries, KEY in caplog.text) == (["/any"] * 3, False)


def test_a_change_does_not_wait_behind_a_retry_that_is_due_later(host):
    host.queue.put_back("/any", 3_600, {})
    assert host.queue.state().waiting == 0
    host.queue.put("/any")
    assert host.queue.state().waiting == 1


def test_a_lone_server_does_its_own_upkeep_and_stops_cleanly(host):
    chat = a_finished_scene(host)
    with started("serve", "--port", "0") as process:
        eventually(lambda: is_recapped(chat))
    assert (process.returncode, host.queue.state().workers) == (0, 0)
