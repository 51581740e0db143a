"""A helper that never answers holds up its own chat's paid work, and nothing else."""

import threading

import pytest
from support.mock_provider import HANG, MockServer
from support.summarisers import copying, eventually, kinds_of_problem, talk

import storykeeper
from storykeeper.api.hosting import Host
from storykeeper.models.choice import LOCAL_MODELS
from storykeeper.upkeep import health, slices


@pytest.fixture
def running(server):
    """With a data folder the server's own thread does upkeep, and with PostgreSQL the queue, one job at a time."""
    server.otherwise = lambda body: HANG if "quarry" in str(body) else copying(body)
    with storykeeper.open() as keeper, Host(keeper) as host:
        keeper.connections.add("provider", base_url=server.url, model="m")
        host.start_upkeep(1)
        yield keeper
        server.released.set()


def a_scene_at(keeper, place, **settings):
    chat = keeper.create_chat(["Mira"], "Asha")
    chat.configure(**settings)
    talk(chat, place)
    chat.scenes.end(2)
    return chat


def is_recapped(chat):
    return "harbour" in str([scene.recap for scene in chat.scenes.all()])


def test_a_chat_on_the_same_connection_is_looked_after_while_others_hang(running, server, monkeypatch):
    monkeypatch.setattr(slices, "_RECENT_SECONDS", 0.5)
    for _ in range(5):
        a_scene_at(running, "quarry")
    eventually(lambda: len(server.seen) == 5)
    healthy = a_scene_at(running, "harbour")
    eventually(lambda: is_recapped(healthy))


def test_a_hung_connection_gets_only_so_many_requests_and_other_chats_go_on(running, server, monkeypatch):
    monkeypatch.setattr(slices, "_MOST_OF_A_MODEL", 2)
    for _ in range(5):
        a_scene_at(running, "quarry")
    eventually(lambda: len(server.seen) >= 2)
    with MockServer() as other:
        other.otherwise = copying
        running.connections.add("other", base_url=other.url, model="m")
        healthy = [a_scene_at(running, "harbour", helper=helper) for helper in ("none", "other")]
        eventually(lambda: all(map(is_recapped, healthy)))
    assert len(server.seen) == 2
    assert sum(each.name == "storykeeper-slice" for each in threading.enumerate()) <= 3


def test_a_chat_is_embedded_while_its_own_helper_hangs(running, server, monkeypatch):
    embedded, builtin = [], LOCAL_MODELS["builtin"]
    embed = type(builtin).embed
    monkeypatch.setattr(
        type(builtin),
        "embed",
        lambda self, texts, **more: embedded.extend(texts) or embed(self, texts, **more),
    )
    chat = a_scene_at(running, "quarry", embeddings="builtin")
    eventually(lambda: server.seen)
    chat.add("Asha", "A zeppelin drifts by.")
    eventually(lambda: "A zeppelin drifts by." in embedded)
    assert len(server.seen) == 1


def test_health_in_any_process_tells_of_a_long_wait_until_it_is_over(running, server, monkeypatch):
    chat = a_scene_at(running, "quarry")
    eventually(lambda: server.seen)
    assert "waiting" not in kinds_of_problem(chat)
    monkeypatch.setattr(health, "_LONG_WAIT_SECONDS", 0)
    with storykeeper.open() as elsewhere:
        [wait] = [each for each in elsewhere.chat(chat.id).upkeep.health() if each.kind == "waiting"]
    assert "seconds for m to answer" in wait.text
    server.otherwise = copying
    server.released.set()
    eventually(lambda: "waiting" not in kinds_of_problem(chat))
