"""The proxy and its guards over real HTTP, with the official client."""

import json
import re
import socket
import subprocess
import sys

import httpx2
import openai
import pytest
from support.mock_provider import HANG, chunk
from support.processes import cli
from support.serving import post_and_leave, serving

import storykeeper

KEY, TOKEN = "sk-the-providers-key", "a-token-of-some-length"
HELLO = [{"role": "system", "content": "You are Mira."}, {"role": "user", "content": "Hello there."}]
CALL = {"id": "c1", "type": "function", "function": {"name": "roll", "arguments": "{}"}}


def completion(content, finish="stop", **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish,
    }
    return 200, {"id": "x", "choices": [choice], "vendor": {"cost": 3}}


@pytest.fixture
def keeper(server):
    with storykeeper.open(helper="none") as keeper:
        keeper.connections.add("provider", base_url=server.url, model="usual", api_key=KEY)
        yield keeper


@pytest.fixture
def url(keeper):
    with serving(keeper) as url:
        yield url


@pytest.fixture
def client(url):
    with openai.OpenAI(
        base_url=f"{url}/chats/Harbour/v1", api_key="mine", max_retries=0, timeout=30
    ) as client:
        yield client


def test_unknown_fields_and_tool_calls_pass_both_ways(keeper, server, client):
    tools = [{"type": "function", "function": {"name": "roll"}}]
    server.answers += [completion(None, "tool_calls", tool_calls=[CALL]), completion("A six.")]
    answer = client.chat.completions.create(model="m", messages=HELLO, tools=tools, extra_body={"top_k": 40})
    assert (answer.choices[0].message.tool_calls[0].id, answer.vendor) == ("c1", {"cost": 3})
    assert server.seen[0].body == {"model": "m", "messages": HELLO, "tools": tools, "top_k": 40}
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"

    rolled = [
        *HELLO,
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "6"},
    ]
    assert client.chat.completions.create(model="m", messages=rolled).choices[0].message.content == "A six."
    assert server.seen[1].body["messages"] == rolled
    assert [message.text for message in keeper.chat("Harbour").messages()] == ["Hello there."]


def test_pieces_arrive_as_they_are_written_and_leaving_cancels_the_request(server, client):
    server.answers.append([chunk("Well"), HANG])
    with client.chat.completions.create(model="m", messages=HELLO, stream=True) as pieces:
        assert next(pieces).choices[0].delta.content == "Well"
    assert server.hung_up.wait(30)


def test_leaving_before_any_answer_cancels_the_request_too(server, url):
    server.answers.append(HANG)
    body = {"model": "m", "messages": HELLO}
    post_and_leave(f"{url}/chats/Harbour/v1/chat/completions", body, once=lambda: not server.answers)
    assert server.hung_up.wait(30)


@pytest.mark.parametrize("stream", [False, True])
def test_a_correction_is_confirmed_in_the_reply_and_holds_in_the_next_request(server, client, stream):
    def ask(messages):
        server.answers.append([chunk("Ay"), chunk("e.", "stop")] if stream else completion("Aye."))
        answer = client.chat.completions.create(model="m", messages=messages, stream=stream)
        return (
            "".join(c.choices[0].delta.content for c in answer)
            if stream
            else answer.choices[0].message.content
        )

    history = [HELLO[0], {"role": "user", "content": "(OOC: Mira's eyes are green, not blue.)"}]
    reply = ask(history)
    assert reply.startswith("Aye.\n\n[OOC Storykeeper: Saved in this story. Mira's eyes: green")
    assert ask([*history, {"role": "assistant", "content": reply}, HELLO[1]]) == "Aye."
    answered, facts, _ = server.seen[-1].body["messages"][2:]
    assert (answered["content"], "Mira's eyes: green" in facts["content"]) == ("Aye.", True)


@pytest.mark.parametrize("status", [400, 401, 429, 503])
def test_a_providers_error_passes_through_without_the_key(server, client, status):
    server.answers.append((status, {"error": {"message": f"No: {KEY}", "code": "own"}}))
    with pytest.raises(openai.APIStatusError) as raised:
        client.chat.completions.create(model="m", messages=HELLO, stream=True)
    assert (raised.value.status_code, raised.value.body) == (status, {"message": "No: [key]", "code": "own"})


def test_a_provider_that_is_gone_gives_a_clear_error(keeper, client):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        keeper.connections.add("provider", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with pytest.raises(openai.APIStatusError, match="could not be reached"):
            client.models.list()


def test_the_callers_key_serves_a_connection_that_has_none_but_the_servers_token_never_does(keeper, server):
    keeper.connections.set_key("provider", None)
    with serving(keeper, token=TOKEN) as url:
        for headers in (
            {"Authorization": "Bearer mine", "X-Storykeeper-Token": TOKEN},
            {"Authorization": f"Bearer {TOKEN}"},
        ):
            assert httpx2.get(f"{url}/v1/models", headers=headers).json()["data"][0]["id"] == "usual"
    assert [seen.headers.get("authorization") for seen in server.seen] == ["Bearer mine", None]
    assert TOKEN not in str(server.seen)


def test_a_header_can_name_the_chat(keeper, url):
    headers = {"X-Storykeeper-Chat": "%E6%B8%AF"}
    answer = httpx2.post(f"{url}/v1/chat/completions", json={"messages": HELLO}, headers=headers)
    assert answer.headers["x-storykeeper-chat"] == keeper.chat("港").id


@pytest.mark.parametrize(
    "messages",
    [
        None,
        [],
        [1],
        [{}],
        [{"role": 3, "content": [None, {"type": "text"}]}],
        [{"role": "user", "content": "\ud800\x00"}],
    ],
)
def test_messages_that_make_no_sense_are_left_to_the_provider(server, url, messages):
    body = {"model": "m", "messages": messages, "stream": True}
    assert httpx2.post(f"{url}/v1/chat/completions", content=json.dumps(body)).status_code == 200
    assert (server.seen[0].body, httpx2.get(f"{url}/healthz").json()) == (body, {"status": "ok"})


@pytest.mark.parametrize("content", ["", "[]", "{", "[" * 100_000], ids=len)
def test_a_body_that_is_no_json_object_is_refused(url, content):
    assert (
        httpx2.post(f"{url}/v1/chat/completions", content=content).json()["error"]["type"] == "invalid_input"
    )


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "pages.example"},
        {"Origin": "https://pages.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_web_page_cannot_drive_the_server(server, url, headers):
    answer = httpx2.post(f"{url}/v1/chat/completions", json={"messages": HELLO}, headers=headers)
    assert (answer.status_code, server.seen) == (403, [])


def test_an_allowed_origin_may_call_with_the_token(keeper):
    origin = {"Origin": "https://tavern.example"}
    with serving(keeper, token=TOKEN, origins=("https://tavern.example",)) as url:
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        assert httpx2.options(f"{url}/v1/chat/completions", headers=origin | asking).is_success
        assert httpx2.get(f"{url}/v1/models", headers=origin).status_code == 401
        answer = httpx2.get(f"{url}/v1/models", headers=origin | {"Authorization": f"Bearer {TOKEN}"})
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, origin["Origin"])


def test_too_large_a_body_and_too_many_requests_are_refused(keeper):
    with serving(keeper, requests_a_minute=3) as url:
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as raw:
            raw.sendall(
                b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n"
            )
            assert b" 413 " in raw.recv(100)
        assert 429 in [httpx2.get(f"{url}/healthz").status_code for _ in range(8)]


def test_another_address_needs_a_token():
    assert "needs a token" in cli("serve", "--host", "0.0.0.0").stderr


def test_serve_relays_a_real_model(real_model, monkeypatch):
    monkeypatch.setenv("STORYKEEPER_BASE_URL", real_model)
    command = [sys.executable, "-m", "storykeeper", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            with openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client:
                model = client.models.list().data[0].id
                pieces = client.chat.completions.create(
                    model=model, messages=HELLO, stream=True, max_tokens=8
                )
                assert "".join(c.choices[0].delta.content or "" for c in pieces if c.choices).strip()
        finally:
            process.terminate()
    assert json.loads(cli("list", "--json").stdout)[0]["messages"] == 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_command_is_answered_without_the_provider(server, client, stream):
    messages = [HELLO[0], {"role": "user", "content": "(/remember Mira: hair = red)"}]
    answer = client.chat.completions.create(model="m", messages=messages, stream=stream)
    text = (
        "".join(c.choices[0].delta.content for c in answer) if stream else answer.choices[0].message.content
    )
    assert (text.startswith("[OOC Storykeeper: Saved"), server.seen) == (True, [])


def test_a_note_reaches_a_stream_that_never_says_why_it_stopped(server, client):
    server.answers.append([chunk("Aye."), "[DONE]"])
    messages = [HELLO[0], {"role": "user", "content": "(OOC: Mira's eyes are green, not blue.)"}]
    pieces = client.chat.completions.create(model="m", messages=messages, stream=True)
    assert "".join(c.choices[0].delta.content for c in pieces).startswith("Aye.\n\n[OOC Storykeeper: Saved")
