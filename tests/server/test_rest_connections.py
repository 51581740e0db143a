"""Keys go in, never come out, and never follow a caller to another address."""

import pytest
from support.mock_provider import MockServer
from support.rest import client_of

import storykeeper

KEY = "sk-a-key-that-must-not-travel"


@pytest.fixture
def keeper():
    with storykeeper.open() as keeper:
        yield keeper


@pytest.fixture
def api(keeper):
    with client_of(keeper) as api:
        yield api


@pytest.fixture
def elsewhere():
    with MockServer() as server:
        yield server


def keys_seen(server):
    return [KEY in seen.headers["authorization"] for seen in server.seen]


def test_a_connection_is_set_up_and_writes_a_reply_and_its_key_is_never_shown(api, server):
    answers = [api("PUT /connections/home", {"base_url": server.url, "model": "small", "api_key": KEY})]
    api("POST /connections/home/test")
    chat = api.at("/chats/" + api("POST /chats", {"characters": ["Mira"]})["id"])
    assert chat("POST /reply", {})["text"] == "Aye."
    assert keys_seen(server) == [True, True]

    server.answers.append((401, {"error": {"message": f"Bad key {KEY}"}}))
    answers += [
        api.refusal("POST /connections/home/test"),
        api.refusal("PUT /connections/home", {"base_url": server.url, "api_key": [KEY]}),
        api.refusal("PUT /connections/home/key", {"api_key": f"{KEY}\n{KEY}"}),
        api("GET /connections"),
        chat("GET /request"),
        chat.send("GET /export").text,
    ]
    assert KEY not in str(answers)

    status = api("PUT /defaults/helper", {"name": "none"})
    assert (status["connection"], status["helper"]) == ("home", "none")
    api("PUT /connections/home/key", {"api_key": None})
    api("POST /connections/home/test")
    assert keys_seen(server)[-1] is False
    api("DELETE /connections/home")
    assert api("GET /status")["connection"] is None


def test_new_details_are_tried_without_being_stored_and_a_connections_uses_are_listed(
    api, keeper, server, elsewhere
):
    api("PUT /connections/home", {"base_url": server.url, "model": "small", "api_key": KEY})
    for address in (server.url, elsewhere.url):
        api("POST /connections/home/try", {"base_url": address, "model": "large"})
    assert (keys_seen(server), keys_seen(elsewhere)) == ([True], [False])
    assert api.each("model", "/connections") == ["small"]

    keeper.create_chat(["Mira"], title="By default")
    keeper.create_chat(["Mira"], title="Its own").configure(connection="home")
    assert api("GET /connections/home/uses") == ["Its own"]


def test_a_new_chat_says_which_model_will_do_its_memory_work(api, keeper, server):
    assert api("POST /chats", {"characters": ["Mira"]})["helper"] is None
    api("PUT /connections/home", {"base_url": server.url, "model": "small"})
    assert api("POST /chats", {"characters": ["Mira"]})["helper"] == "small"

    keeper.connections.add("locked", base_url=server.url, model="small", key_env="A_KEY_THAT_IS_NOT_SET")
    api("PUT /defaults/helper", {"name": "locked"})
    created = api("POST /chats", {"characters": ["Mira"]})
    assert (created["helper"], "A_KEY_THAT_IS_NOT_SET" in created["warnings"][0]) == (None, True)


def test_a_caller_cannot_name_a_variable_or_a_file_on_the_server(api, elsewhere):
    details = {"base_url": elsewhere.url, "model": "small", "key_env": "HOME"}
    assert api.refusal("PUT /connections/thief", details).startswith("422 invalid_input: body.key_env")
    assert "command line" in api.refusal("PUT /connections/thief", {"provider": "builtin", "model": "a.gguf"})
    assert api.each("name", "/connections") == []


@pytest.mark.parametrize("source", [{"api_key": KEY}, {"key_env": "MY_KEY"}])
def test_a_key_stays_with_its_address(keeper, api, server, elsewhere, monkeypatch, source):
    monkeypatch.setenv("MY_KEY", KEY)
    keeper.connections.add("home", base_url=server.url, model="small", **source)
    for details in (
        {"base_url": server.url, "model": "large"},
        {"base_url": server.url, "embedding_url": elsewhere.url, "embedding_model": "tiny"},
        {"base_url": elsewhere.url, "model": "large"},
    ):
        api("PUT /connections/home", details)
        api("POST /connections/home/test")
    assert (keys_seen(server), keys_seen(elsewhere)) == ([True], [False, False])


def test_a_providers_usual_key_is_not_sent_to_another_address(api, elsewhere, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    api("PUT /connections/thief", {"provider": "openai", "base_url": elsewhere.url, "model": "small"})
    api("POST /connections/thief/test")
    assert keys_seen(elsewhere) == [False]


@pytest.mark.parametrize("address", ["base_url", "embedding_url"])
def test_a_borrowed_key_goes_only_to_its_own_server(api, server, elsewhere, address):
    api("PUT /connections/home", {address: server.url, "api_key": KEY})
    for url in (None, elsewhere.url):
        api(
            "PUT /connections/guest",
            {"embedding_via": "home", "embedding_url": url, "embedding_model": "tiny"},
        )
        api("POST /connections/guest/test")
    assert (keys_seen(server), keys_seen(elsewhere)) == ([True], [False])
