import os
import traceback

import pytest
from support.mock_provider import HANG, MockServer, anthropic_stream, chunk
from support.stories import pass_time, push_out_of_the_window

import storykeeper

KEY = "sk-very-secret-key"


@pytest.fixture
def connect(keeper, solo, server):
    def connect(**details):
        keeper.connections.add("main", **{"base_url": server.url, "model": "m", "api_key": KEY, **details})
        solo.configure(connection="main")

    solo.add("Asha", "Hello.")
    return connect


def test_an_openai_stream_gives_text_reasoning_and_usage_apart(solo, server, connect):
    connect()
    solo.configure(samplers={"temperature": 0.5, "min_p": 0.1})
    usage = {"prompt_tokens": 90, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 64}}
    server.answers.append(
        [chunk(reasoning_content="Hmm."), chunk("Hi"), chunk("!", "length"), {"choices": [], "usage": usage}]
    )
    reply = solo.reply().finish()
    assert (reply.message.text, reply.message.reasoning, reply.report.ending) == ("Hi!", "Hmm.", "cut_off")
    assert solo.report().usage == storykeeper.Usage(90, 5, 64)
    (seen,) = server.seen
    assert (seen.path, seen.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert seen.body == solo.request()
    assert (seen.body["min_p"], seen.body["max_tokens"]) == (0.1, 1024)


def test_presets_follow_their_providers_rules(solo, server, connect):
    solo.add("Asha", "Anyone?")
    solo.configure(authors_note="Be brief.", authors_note_depth=1)
    for provider in ("openai", "lmstudio"):
        connect(provider=provider)
        solo.delete(solo.reply().finish().message.number)
    openai, local = (seen.body for seen in server.seen)
    assert ("max_completion_tokens" in openai, "max_tokens" in openai) == (True, False)
    assert [message["role"] for message in local["messages"]] == ["system", "user"]


def test_anthropic_gets_alternating_turns_and_cache_marks_before_what_changes(solo, server, connect):
    connect(provider="anthropic")
    solo.add("Asha", "I keep a tortoise.")
    push_out_of_the_window(solo)
    solo.add("Asha", "Where is my tortoise?")
    thinking, text = {"type": "thinking_delta", "thinking": "Hmm."}, {"type": "text_delta", "text": "Here."}
    server.answers.append(anthropic_stream(thinking, text))
    reply = solo.reply().finish()
    assert (reply.message.text, reply.message.reasoning) == ("Here.", "Hmm.")
    assert reply.report.usage == storykeeper.Usage(100, 7, 90)

    (seen,) = server.seen
    assert (seen.path, seen.headers["x-api-key"]) == ("/v1/messages", KEY)
    *history, last = seen.body["messages"]
    assert [turn["role"] for turn in history] == ["user", "assistant"] * (len(history) // 2)
    assert "cache_control" in seen.body["system"][-1]
    assert "cache_control" in history[-1]["content"][-1]
    assert "<memories>" in str(last)
    assert "cache_control" not in str(last)


@pytest.mark.parametrize("provider", ["custom", "anthropic"])
@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((401, {"error": {"message": f"Bad key {KEY}"}}), "Check the connection's API key"),
        ((404, {}), "model's name"),
        ((429, {}), "quota"),
        ((500, "oops"), "Try again"),
        ((200, {"error": {"message": "model not loaded"}}), "model not loaded"),
        (HANG, "timeout"),
    ],
)
def test_a_failure_says_what_to_do_and_never_shows_the_key(solo, server, connect, provider, answer, advice):
    connect(provider=provider, timeout=0.2 if answer is HANG else 30)
    server.answers += [answer] * 3
    with pytest.raises(storykeeper.ModelError, match=advice) as raised:
        solo.reply().finish()
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert len(solo.messages()) == 1


@pytest.mark.parametrize("then", [HANG, {"error": {"message": "Overloaded"}}, chunk(finish="error"), chunk()])
def test_a_stream_that_fails_midway_keeps_its_text(solo, server, connect, then):
    connect(timeout=2 if then is HANG else 30)
    server.answers.append([chunk("I was saying"), then])
    with pytest.raises(storykeeper.ModelError):
        solo.reply().finish()
    assert (solo.message(2).text, solo.message(2).interrupted) == ("I was saying", True)


def test_a_server_that_is_not_running_is_named(solo, connect):
    with MockServer() as stopped:
        connect(base_url=stopped.url)
    with pytest.raises(storykeeper.ModelError, match=f"{stopped.url}.*could not be reached"):
        solo.reply().finish()


def test_the_environment_defines_a_default_connection(solo, server, monkeypatch):
    with storykeeper.open() as keeper, pytest.raises(storykeeper.ModelError, match="No chat model"):
        keeper.chat(solo.id).reply()
    for name, value in {"BASE_URL": server.url, "MODEL": "m", "API_KEY": KEY}.items():
        monkeypatch.setenv(f"STORYKEEPER_{name}", value)
    with storykeeper.open() as keeper:
        assert keeper.chat(solo.id).reply().finish().text == "Aye."
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_key_never_goes_to_a_server_it_was_not_made_for(solo, server, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    connect(base_url=f"{server.url}/elsewhere")
    connect(provider="openai", api_key=None)
    solo.reply().finish()
    assert KEY not in str(server.seen[0].headers)


@pytest.mark.sqlite
def test_a_key_is_kept_in_one_file_that_only_its_owner_can_read(keeper, solo, connect, tmp_path):
    connect()
    solo.reply().finish()
    solo.export(tmp_path / "all.json")
    files = [*keeper.folder.glob("*.*"), tmp_path / "all.json"]
    (holder,) = [path for path in files if KEY.encode() in path.read_bytes()]
    assert KEY not in f"{keeper.connections.all()}{solo.request()}{solo.report()}"
    if os.name == "posix":
        assert holder.stat().st_mode & 0o777 == 0o600
        holder.chmod(0o644)
        with pytest.raises(storykeeper.StorageError, match="chmod 600"):
            solo.reply()


@pytest.mark.parametrize("provider", ["llama.cpp", "anthropic"])
def test_a_real_model_replies_over_both_protocols(solo, connect, real_model, provider):
    connect(provider=provider, base_url=real_model, context_window=8192)
    solo.configure(max_reply=24, samplers={"temperature": 0})
    pass_time(solo, 8)
    solo.add("Asha", "Tell me a long story about the sea.")
    reply = solo.reply()
    pieces = list(reply)
    assert len(pieces) > 1
    assert reply.message.text == "".join(pieces).strip()
    assert 0.6 < reply.report.usage.input_tokens / reply.report.tokens < 1.1
    assert solo.regenerate().finish().report.usage.cached_tokens > 0


@pytest.mark.parametrize("provider", ["anthropic", "custom"])
def test_a_key_does_not_follow_a_redirect_to_another_server(solo, server, connect, provider):
    connect(provider=provider)
    with MockServer() as other:
        server.headers = {"Location": f"{other.url}/{'messages' if provider == 'anthropic' else 'chat'}"}
        server.answers.append((307, {}))
        assert solo.reply().finish().message.text == "Aye."
    assert (KEY in str(server.seen), KEY in str(other.seen)) == (True, False)
