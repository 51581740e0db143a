"""Browser sessions over HTTP, with two real servers on one store."""

import hashlib
import io
import json
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import httpx2
import pytest
from PIL import Image
from sqlalchemy import func, select, update
from support import ROOT
from support.serving import started
from support.stories import stored_bytes

import storykeeper
from storykeeper.api.hosting import Host, parked_drafts_of
from storykeeper.server.access import COOKIE
from storykeeper.store import tables
from storykeeper.store.access.sessions import SESSIONS_PER_TOKEN
from storykeeper.store.sqlite import Seal

OPERATORS = "the-operators-own-token"


@pytest.fixture
def keeper():
    with storykeeper.open() as keeper:
        yield keeper


@contextmanager
def running(token=OPERATORS):
    with started("serve", "--port", "0", "--token", token) as process:
        yield process.url


def sign_in(url, token, secret=""):
    answer = httpx2.post(f"{url}/sign-in", data={"token": token}, headers=cookie(secret), timeout=60)
    assert answer.status_code == 303
    return answer.cookies[COOKIE]


def sign_out(url, secret):
    return httpx2.post(f"{url}/sign-out", headers=cookie(secret), timeout=60)


def cookie(secret, name=COOKIE):
    return {"Cookie": f"{name}={secret}"} if secret else {}


def opens(url, secret):
    status = httpx2.get(f"{url}/api/v1/chats", headers=cookie(secret), timeout=60).status_code
    assert status in (200, 401)
    return status == 200


def rows(keeper):
    with keeper._engine.database.read() as db:
        return db.scalar(select(func.count()).select_from(tables.sessions))


def test_a_session_holds_on_every_server_and_ends_on_every_server(keeper):
    asha, spare, noor = (
        keeper.accounts.add("asha"),
        keeper.accounts.new_token("asha"),
        keeper.accounts.add("noor"),
    )
    with running() as one, running() as two:
        for token in (asha, OPERATORS):
            here, elsewhere = sign_in(one, token), sign_in(one, token)
            assert token not in here and opens(two, here)
            sign_out(two, here)
            assert (opens(one, here), opens(two, here), opens(one, elsewhere)) == (False, False, True)

        before = sign_in(one, asha)
        wrong = httpx2.post(f"{two}/sign-in", data={"token": asha[:-1]}, headers=cookie(before))
        assert wrong.status_code == 401 and opens(one, before)
        after = sign_in(two, noor, before)
        assert (opens(one, before), opens(one, after)) == (False, True)

        first, second = sign_in(one, asha), sign_in(one, spare)
        keeper.accounts.revoke("asha", keeper.accounts.all()[0].tokens[0].id)
        keeper.accounts.remove("noor")
        assert [opens(two, each) for each in (first, second, after)] == [False, True, False]


def test_a_token_is_no_session_and_a_session_is_no_token(keeper, server):
    token = keeper.accounts.add("asha")
    keeper.connections.add("mock", base_url=server.url, model="bard")
    with running() as url:
        for each in (token, OPERATORS):
            assert not opens(url, each)
            leftover = httpx2.get(f"{url}/api/v1/chats", headers=cookie(each, "storykeeper_token"))
            assert leftover.status_code == 401
            assert leftover.headers["set-cookie"].startswith("storykeeper_token=; Max-Age=0")

        secret = sign_in(url, OPERATORS)
        as_key = {"Authorization": f"Bearer {secret}"}
        assert httpx2.get(f"{url}/api/v1/chats", headers=as_key).status_code == 401
        assert httpx2.post(f"{url}/sign-in", data={"token": secret}).status_code == 401
        hello = {"model": "m", "messages": [{"role": "user", "content": "Hello there."}]}
        httpx2.post(f"{url}/v1/chat/completions", json=hello, headers=as_key | cookie(secret), timeout=60)
        assert server.seen and secret not in str([each.headers for each in server.seen])

        for path in ("/", "/sign-in", "/api/v1/chats"):
            assert httpx2.get(url + path, headers=cookie(secret)).headers["cache-control"] == "no-store"


def test_a_browser_is_told_not_to_keep_a_portrait(keeper):
    mira = keeper.characters.add(storykeeper.Card(name="Mira"))
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    keeper.characters.set_portrait(mira.id, picture.getvalue())
    with running() as url:
        headers = cookie(sign_in(url, OPERATORS))
        answer = httpx2.get(f"{url}/api/v1/characters/{mira.id}/portrait?1", headers=headers, timeout=60)
        assert (answer.status_code, answer.headers["cache-control"]) == (200, "no-store")


def test_the_operators_session_ends_with_the_token_and_stores_nothing_to_crack(keeper):
    with Host(keeper) as host:
        secret = host.sessions.start(OPERATORS, is_operators=True)
        assert host.keeper_for_session(secret, OPERATORS) is keeper
        assert [host.keeper_for_session(secret, each) for each in ("another token", "")] == [None, None]
    for telling in (secret[-40:], OPERATORS, hashlib.sha256(OPERATORS.encode()).hexdigest()):
        assert telling.encode() not in stored_bytes(keeper)


def test_sessions_expire_and_a_token_has_only_so_many(keeper):
    token = keeper.accounts.add("asha")
    with Host(keeper) as host:
        own = host.sessions.start(OPERATORS, is_operators=True)
        hers = [host.sessions.start(token, is_operators=False) for _ in range(SESSIONS_PER_TOKEN + 1)]
        alive = [bool(host.keeper_for_session(each, OPERATORS)) for each in (own, *hers[:2], hers[-1])]
        assert alive == [True, False, True, True]
        for _ in range(SESSIONS_PER_TOKEN):
            host.sessions.start(OPERATORS, is_operators=True)
        assert (host.keeper_for_session(own, OPERATORS), rows(keeper)) == (None, 2 * SESSIONS_PER_TOKEN)

        with keeper._engine.database.write() as db:
            days = (db.scalar(select(func.max(tables.sessions.c.expires_at))) - time.time()) / 86_400
            db.execute(update(tables.sessions).values(expires_at=time.time() - 1))
        assert round(days) == 30 and host.keeper_for_session(hers[-1], OPERATORS) is None
        host.sessions.start(token, is_operators=False)
        assert rows(keeper) == 1


def test_a_backup_carries_parked_drafts_and_no_session(keeper, tmp_path):
    token = keeper.accounts.add("asha")
    with Host(keeper) as host:
        secret = host.sessions.start(token, is_operators=False)
        parked_drafts_of(keeper).park([("new character description", "The operator's")])
        parked_drafts_of(host.keeper_for(token)).park([("new character description", "Asha's")])
    storykeeper.backup(tmp_path / "backup.zip")
    storykeeper.restore(tmp_path / "backup.zip", tmp_path / "new")
    with storykeeper.open(tmp_path / "new") as restored, Host(restored) as host:
        assert (host.keeper_for_session(secret, ""), rows(restored)) == (None, 0)
        parked = [parked_drafts_of(each).all() for each in (restored, host.keeper_for(token))]
        assert [[draft.body for draft in each] for each in parked] == [["The operator's"], ["Asha's"]]


@pytest.mark.sqlite
def test_a_store_that_takes_no_writes_is_not_named_and_the_browser_is_still_signed_out(keeper):
    with running() as url:
        secret = sign_in(url, OPERATORS)
        keeper._engine.database.seal(Seal.MOVED)
        refused, left = httpx2.post(f"{url}/sign-in", data={"token": OPERATORS}), sign_out(url, secret)
    assert (refused.status_code, left.status_code) == (503, 503)
    assert "Max-Age=0" in left.headers["set-cookie"] and "Close your other" in left.text
    assert "storykeeper.db" not in refused.text + left.text


@pytest.mark.sqlite
@pytest.mark.parametrize("command", ["backup", "restore", "doctor"])
def test_the_first_releases_database_is_cared_for(command, tmp_path):
    (old := tmp_path / "old").mkdir()
    shutil.copy(ROOT / "tests/released/1/storykeeper.db", old)
    if command == "backup":
        assert storykeeper.backup(tmp_path / "new.zip", old).chats == 3
    elif command == "restore":
        assert storykeeper.restore(shutil.make_archive(tmp_path / "old", "zip", old)).chats == 3
    else:
        assert storykeeper.doctor(old, offline=True)[0].state == "ok"


@pytest.mark.postgres
def test_the_first_releases_database_moves_to_postgresql(tmp_path, database_for):
    (old := tmp_path / "old").mkdir()
    shutil.copy(ROOT / "tests/released/1/storykeeper.db", old)
    assert storykeeper.move(database_for(tmp_path / "home"), old).chats == 3
    with storykeeper.open() as moved:
        assert parked_drafts_of(moved).park([(moved.chat("Salt").id, "Unsent")]) == [True]


class Polling:
    """A page's socket over HTTP polling, as a browser speaks it where WebSockets are blocked."""

    def __init__(self, url, secret, page_id=None):
        self.secret, self._http = secret, httpx2.Client(base_url=url, timeout=60)
        self._query = {"EIO": 4, "transport": "polling"}
        if page_id:
            self._query |= {
                "client_id": page_id,
                "tab_id": "t",
                "document_id": "d",
                "implicit_handshake": "true",
            }

    def connect(self):
        if (opened := self.read()).is_success:
            self._query["sid"] = json.loads(opened.text[1:])["sid"]
            self._request("POST", "40")
            self.read()
        return opened.status_code

    def read(self):
        return self._request("GET")

    def emit(self, event, message):
        return self._request("POST", f"42{json.dumps([event, message])}").status_code

    def close(self):
        self._http.close()

    def _request(self, method, content=None):
        path = "/_nicegui_ws/socket.io/"
        return self._http.request(
            method, path, params=self._query, content=content, headers=cookie(self.secret)
        )


def test_a_page_answers_only_to_the_session_that_opened_it(keeper):
    asha, noor = keeper.accounts.add("asha"), keeper.accounts.add("noor")
    with running() as url, storykeeper.open(account="asha") as hers, ExitStack() as stack:
        chat = hers.create_chat(["Mira"], "Asha")
        secret, other = sign_in(url, asha), sign_in(url, noor)
        html = httpx2.get(f"{url}/chat/{chat.id}", headers=cookie(secret), timeout=60).text
        page_id = re.search(r"client_id['\"]: ?['\"]([\w-]+)", html)[1]
        submitting = r'"listener_id":"?([\w-]+)"?,"type":"submit"'
        form = re.search(r'"(\d+)":\{"tag":"form","class":\["composer"\].*?' + submitting, html)

        def socket(secret, page_id=None):
            return stack.enter_context(closing(Polling(url, secret, page_id)))

        def send(socket, text):
            listener = int(form[2]) if form[2].isdecimal() else form[2]
            event = {"id": int(form[1]), "client_id": page_id, "listener_id": listener}
            return socket.emit("event", event | {"args": [json.dumps({"text": [text]})]})

        own, unbound = socket(secret, page_id), socket(other)
        assert [each.connect() for each in (own, socket(other, page_id), unbound)] == [200, 401, 200]
        unbound.emit("handshake", {"client_id": page_id, "tab_id": "t", "document_id": "d"})
        send(unbound, "By another's socket")
        send(own, "By her own")
        while "By her own" not in own.read().text:
            pass

        own.secret = other
        assert (send(own, "By another's cookie"), own.read().status_code) == (401, 401)
        own.secret = secret

        def read_until_refused():
            heard = ""
            while (answer := own.read()).is_success:
                heard += answer.text
            return heard

        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(read_until_refused)
            time.sleep(0.5)
            sign_out(url, secret)
            chat.add("Mira", "Said after she left")
            assert "after she left" not in waiting.result(10)
        assert send(own, "After signing out") == 401
        assert [message.text for message in chat.messages()] == ["By her own", "Said after she left"]
