"""Accounts on a shared server: tokens, what the operator alone may do, and upkeep for everyone."""

import gc
import json
import weakref
from contextlib import contextmanager

import httpx2
import pytest
from fastapi import WebSocket, WebSocketDisconnect
from fastapi.testclient import TestClient
from support.processes import cli
from support.rest import Api
from support.serving import serving
from support.stories import stored_bytes
from support.summarisers import copying, eventually

import storykeeper
from storykeeper import InvalidInput, NotAllowed, NotFound
from storykeeper.api import hosting
from storykeeper.api.hosting import Host
from storykeeper.server import access
from storykeeper.server.app import create_app

OPERATORS = "the-operators-own-token"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello there."}]}


@pytest.fixture
def keeper():
    with storykeeper.open() as keeper:
        yield keeper


@pytest.fixture
def url(keeper):
    with serving(keeper) as url:
        yield url


@contextmanager
def calling(url, token):
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    with httpx2.Client(base_url=url, headers=headers, timeout=60) as http:
        yield Api(http, "/api/v1")


@pytest.fixture
def asha(keeper, url):
    with calling(url, keeper.accounts.add("asha")) as api:
        yield api


def status(url, token, **headers):
    with calling(url, token) as api:
        return api.http.get("/api/v1/chats", headers=headers).status_code


def test_a_token_is_needed_from_the_first_account_on_and_after_the_last(keeper, url):
    assert (status(url, None), status(url, "storykeeper_made_up")) == (200, 401)
    token = keeper.accounts.add("asha")
    assert [status(url, each) for each in (None, token, token[:-1])] == [401, 200, 401]
    assert status(url, token, Host="stories.example") == 200
    keeper.accounts.remove("asha")
    assert (status(url, None), status(url, token)) == (401, 401)


def test_a_token_is_stored_as_a_hash_and_ends_the_moment_that_it_is_revoked(keeper, url):
    first, second = keeper.accounts.add("Asha"), keeper.accounts.new_token("ASHA", "Phone")
    assert first[-40:].encode() not in stored_bytes(keeper)
    [account] = keeper.accounts.all()
    assert (account.name, [token.label for token in account.tokens]) == ("asha", ["", "Phone"])
    with calling(url, second) as api:
        api("POST /chats", {"characters": ["Mira"]})

    keeper.accounts.revoke("asha", account.tokens[1].id)
    assert (status(url, first), status(url, second)) == (200, 401)
    assert (keeper.accounts.revoke("asha"), status(url, first)) == (1, 401)
    with calling(url, keeper.accounts.new_token("asha")) as api:
        assert api("GET /chats")["total"] == 1


def test_revoking_a_token_disconnects_a_page_that_is_open(keeper):
    token = keeper.accounts.add("asha")
    with Host(keeper) as host:
        cookies = {access.COOKIE: host.sessions.start(token, is_operators=False)}
        app = create_app(host, access.Access())

        @app.websocket("/page")
        async def echo(page: WebSocket):
            await page.accept()
            async for text in page.iter_text():
                await page.send_text(text)

        with TestClient(app, cookies=cookies).websocket_connect("/page") as page:
            page.send_text("Before")
            assert page.receive_text() == "Before"
            keeper.accounts.revoke("asha")
            page.send_text("After")
            with pytest.raises(WebSocketDisconnect):
                page.receive_text()


def test_the_operators_token_opens_the_operators_stories_only(keeper):
    keeper.create_chat(["Mira"], title="Mine")
    token = keeper.accounts.add("asha")
    with serving(keeper, token=OPERATORS) as url, calling(url, token) as asha, calling(url, OPERATORS) as own:
        asha("POST /chats", {"characters": ["Kaito"], "title": "Hers"})
        assert (own.each("title", "/chats"), asha.each("title", "/chats")) == (["Mine"], ["Hers"])


@pytest.mark.parametrize("name", ["", "two words", "../up", "a\x00", "x" * 101, "ASHA"])
def test_a_name_must_be_plain_and_new(keeper, name):
    keeper.accounts.add("asha")
    with pytest.raises(InvalidInput):
        keeper.accounts.add(name)
    assert [account.name for account in keeper.accounts.all()] == ["asha"]


def test_removing_an_account_erases_its_store(keeper):
    keeper.accounts.add("asha")
    with storykeeper.open(account="asha") as hers:
        hers.create_chat(["Mira"]).add("User", "The heron nests by the weir.")
        keeper.accounts.remove("asha")
        hers._engine.rest()
        with pytest.raises(storykeeper.StorageError):
            hers.chats()
    assert not any(b"heron" in path.read_bytes() for path in keeper.folder.rglob("*.*"))
    with pytest.raises(NotFound, match="no account asha"):
        storykeeper.open(account="asha")
    keeper.accounts.add("asha")
    with storykeeper.open(account="asha") as anew:
        assert anew.chats() == []


def test_an_accounts_holder_cannot_manage_accounts(keeper):
    token = keeper.accounts.add("asha")
    with Host(keeper) as host, pytest.raises(NotAllowed):
        host.keeper_for(token).accounts.all()


def test_only_the_operator_sets_an_address(asha, server):
    for details in (
        {"base_url": server.url},
        {"provider": "openai", "base_url": server.url},
        {"provider": "openai", "embedding_url": server.url},
        {"provider": "ollama"},
    ):
        assert asha.refusal("PUT /connections/mine", details).startswith("403 forbidden: Only the server's")
    asha("PUT /connections/mine", {"provider": "openrouter", "model": "m", "api_key": "sk-her-own"})

    with storykeeper.open(account="asha") as hers:
        hers.connections.add("house", base_url=server.url, model="usual", api_key="sk-the-house-key")
    asha("PUT /connections/house", {"base_url": server.url, "model": "larger"})
    asha("POST /connections/house/test")
    [seen] = server.seen
    assert (seen.body["model"], seen.headers["authorization"]) == ("larger", "Bearer sk-the-house-key")
    assert asha.refusal("PUT /connections/house", {"base_url": f"{server.url}/other"}).startswith("403")


@pytest.mark.parametrize(
    "details", [{"provider": "openai", "key_env": "HOME"}, {"provider": "builtin", "model": "a/b"}]
)
def test_nor_can_a_holder_name_a_variable_or_a_file(keeper, details):
    token = keeper.accounts.add("asha")
    with Host(keeper) as host, pytest.raises(NotAllowed):
        host.keeper_for(token).connections.add("mine", **details)


def test_the_key_in_the_servers_environment_is_lent_by_name_or_not_at_all(keeper, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-operators")
    keeper.accounts.add("asha")
    with storykeeper.open(account="asha") as hers:
        hers.connections.add("hosted", provider="openai", model="m")
        with pytest.raises(storykeeper.ModelError, match="needs an API key"):
            hers.proxy.upstream()  # which only chooses an address, and sends nothing
        hers.connections.add("hosted", provider="openai", model="m", key_env="OPENAI_API_KEY")
        assert hers.proxy.upstream().key == "sk-the-operators"


def test_the_servers_own_connection_serves_an_account_until_it_chooses_another(server, monkeypatch):
    monkeypatch.setenv("STORYKEEPER_BASE_URL", server.url)
    with (
        storykeeper.open() as keeper,
        serving(keeper) as url,
        calling(url, keeper.accounts.add("asha")) as asha,
    ):
        assert asha.http.post("/v1/chat/completions", json=HELLO).is_success
        assert "storykeeper_" not in str(server.seen), "her token is no key for the provider"
        asha("PUT /connections/mine", {"provider": "openrouter", "model": "m"})
        assert asha("GET /status")["connection"] == "mine"
        assert asha("PUT /defaults/connection", {"name": "environment"})["connection"] == "environment"


def test_an_accounts_upkeep_is_done_unasked_with_its_own_connection(keeper, server):
    server.otherwise, token = copying, keeper.accounts.add("asha")
    with storykeeper.open(account="asha") as hers:
        hers.connections.add("house", base_url=server.url, model="m", api_key="sk-hers-alone")
    (host := Host(keeper)).start_upkeep(1)
    with serving(host) as url, calling(url, token) as asha:
        chat = asha.at(f"/chats/{asha('POST /chats', {'characters': ['Mira'], 'user': 'Asha'})['id']}")
        chat.say("We buried the harbourcoin.", "So we did.")
        host.keeper_for(token).chat(chat("GET ")["id"]).scenes.end(2)
        eventually(lambda: "harbourcoin" in json.dumps(chat("GET /scenes")))
    assert {seen.headers["authorization"] for seen in server.seen} == {"Bearer sk-hers-alone"}


def test_only_the_latest_accounts_stay_in_memory_and_one_that_is_let_go_still_works(keeper, monkeypatch):
    monkeypatch.setattr(hosting, "ACCOUNTS_KEPT", 2)
    tokens = [keeper.accounts.add(f"player{each}") for each in range(6)]
    with Host(keeper) as host:
        in_use, engines = host.keeper_for(tokens[0]).create_chat(["Mira"]), weakref.WeakSet()
        for token in tokens[1:]:
            host.keeper_for(token).create_chat(["Mira"]).prompt("Mira")
            engines.add(host.keeper_for(token)._engine)
        gc.collect()
        assert len(engines) == 2
        in_use.add("User", "Still here.")
        assert host.keeper_for(tokens[0]).chat(in_use.id).messages()[-1].text == "Still here."


def test_all_accounts_share_one_limit_on_the_chats_held_in_memory(keeper, monkeypatch):
    def held():
        gc.collect()
        messages = (each for each in gc.get_objects() if type(each) is storykeeper.Message)
        return {each.text for each in messages if each.text.startswith("Heron")}

    monkeypatch.setenv("STORYKEEPER_MESSAGES_HELD", "250")  # a chat counts for 100 more than it has
    tokens = [keeper.accounts.add(f"player{each}") for each in range(5)]
    with storykeeper.open() as operator, Host(operator) as host:
        chats = [host.keeper_for(token).create_chat(["Mira"]) for token in tokens]
        for place, chat in enumerate(chats):
            chat.add("User", f"Heron {place}")
            chat.prompt("Mira")
        assert held() == {"Heron 3", "Heron 4"}
        assert chats[0].prompt("Mira").messages[-1]["content"] == "Heron 0"
        assert held() == {"Heron 4", "Heron 0"}


def test_a_limit_that_is_no_number_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("STORYKEEPER_MESSAGES_HELD", "plenty")
    with pytest.raises(storykeeper.InvalidInput, match="STORYKEEPER_MESSAGES_HELD"):
        storykeeper.open()


def test_the_command_line_manages_accounts_and_acts_for_one(keeper, url, monkeypatch):
    token = cli("accounts", "add", "asha").stdout.strip()
    with calling(url, token) as asha:
        asha("POST /chats", {"characters": ["Mira"], "title": "Hers"})
    [listed] = json.loads(cli("accounts", "--json").stdout)
    monkeypatch.setenv("STORYKEEPER_ACCOUNT", "asha")
    assert "Hers" in cli("list").stdout
    assert cli("accounts", "revoke", "asha", listed["tokens"][0]["id"]).stdout == "Revoked 1 token.\n"
    assert status(url, token) == 401
