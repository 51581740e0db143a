import json
import logging
import threading

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.serving import serving, started

from storykeeper import ModelError, StorageError
from storykeeper.server import monitoring

TOKEN = "the-operators-own-token"
OPERATOR = {"Authorization": f"Bearer {TOKEN}"}
KEY, TEXT, TITLE = "sk-very-private", "The zeppelin is in the barn.", "Quagmire"


def samples(url):
    families = text_string_to_metric_families(httpx2.get(f"{url}/metrics", headers=OPERATOR).text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_anyone_may_ask_whether_the_database_answers(keeper):
    with serving(keeper, token=TOKEN) as url:
        assert httpx2.get(f"{url}/readyz").status_code == 200
        assert samples(url)["storykeeper_ready",] == 1
        keeper.close()
        answer = httpx2.get(f"{url}/readyz")
        assert (answer.status_code, answer.json()) == (503, {"status": "not ready"})
        assert samples(url)["storykeeper_ready",] == 0
        assert httpx2.get(f"{url}/healthz").status_code == 200


def test_a_database_that_hangs_is_not_ready(keeper, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(monitoring, "_PATIENCE_SECONDS", 0.1)
    with serving(keeper) as url:
        monkeypatch.setattr(keeper._engine, "models", lambda: released.wait(60))
        assert httpx2.get(f"{url}/readyz").status_code == 503
        released.set()


def test_requests_are_counted_by_their_routes_and_nothing_that_a_caller_chose(keeper, solo):
    solo.rename(TITLE)
    with serving(keeper, token=TOKEN) as url:
        for name in (solo.id, TITLE, "zeppelin"):
            httpx2.get(f"{url}/api/v1/chats/{name}/messages", headers=OPERATOR)
        httpx2.request("PROPFIND", f"{url}/zeppelin?q=zeppelin", headers=OPERATOR)
        httpx2.get(f"{url}/api/v1/chats")
        found = samples(url)
    route = "/api/v1/chats/{chat}/messages"
    assert {key[1:]: value for key, value in found.items() if key[0] == "storykeeper_requests_total"} == {
        ("GET", route, "200"): 2,
        ("GET", route, "404"): 1,
        ("other", "none", "404"): 1,
        ("GET", "none", "401"): 1,
    }
    assert found["storykeeper_request_seconds_count", "GET", route] == 3


def test_only_the_operator_reads_the_metrics(keeper):
    guest = {"Authorization": f"Bearer {keeper.accounts.add('Noor')}"}
    with serving(keeper, token=TOKEN) as url:
        answers = [httpx2.get(f"{url}/metrics", headers=each).status_code for each in ({}, guest, OPERATOR)]
    assert answers == [401, 403, 200]


@pytest.mark.postgres
def test_the_queue_is_measured(keeper):
    with serving(keeper, token=TOKEN) as url:
        assert [samples(url)[f"storykeeper_{name}",] for name in ("jobs_waiting", "workers")] == [0, 0]


def test_a_servers_log_is_json_and_holds_no_story_name_or_key(keeper, solo, server, tmp_path):
    keeper.connections.add("main", base_url=server.url, model="any", api_key=KEY)
    server.otherwise = lambda _: (400, {"error": {"message": f"Refused: {TEXT} {KEY}"}})
    solo.rename(TITLE)
    solo.add("Asha", TEXT)
    solo.scenes.end()
    with (
        (tmp_path / "log").open("w") as log,
        started("serve", "--port", 0, "--json-logs", stderr=log) as process,
    ):
        for action in ("upkeep/prepare", "reply"):
            httpx2.post(f"{process.url}/api/v1/chats/{TITLE}/{action}?q=zeppelin", json={}, timeout=100)
        httpx2.get(f"{process.url}/chat/{solo.id}", timeout=100)
    written = (tmp_path / "log").read_text()
    lines = [json.loads(line) for line in written.splitlines()]
    assert {"/api/v1/chats/{chat}/reply", "/chat/{name}"} <= {each.get("route") for each in lines}
    assert "Rejected" in [each.get("message") for each in lines]
    assert not [word for word in (KEY, "zeppelin", TITLE, "Asha") if word in written]


def test_a_crash_or_another_library_is_logged_by_kind_and_place(caplog, monkeypatch):
    monkeypatch.setattr(caplog.handler, "formatter", monitoring._RedactingFormatter())
    ours = logging.getLogger("storykeeper")
    try:
        raise ValueError(KEY)
    except ValueError:
        ours.exception("Upkeep failed for chat %s.", "0123456789ab")
    ours.warning("%s, %s, %s and %d", TEXT, ModelError(TEXT), StorageError("The disk is full."), 3)
    logging.getLogger("openai").warning(TEXT, extra={"fields": {"key": KEY}})
    crash, warning, foreign = map(json.loads, caplog.text.splitlines())
    assert (crash["message"], crash["error"]) == ("Upkeep failed for chat 0123456789ab.", "ValueError")
    assert "test_monitoring.py" in crash["frames"][0]
    assert warning["message"] == "…, ModelError, The disk is full. and 3"
    assert foreign.keys() == {"time", "level", "logger", "source"} and KEY not in caplog.text
