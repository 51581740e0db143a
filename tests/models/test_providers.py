"""Each provider's stand-in, met through replies, the helper, decisions and the proxy."""

import json
import threading

import httpx2
import pytest
from support import stand_ins
from support.mock_provider import HANG, chunk
from support.serving import serving
from support.stand_ins import SAMPLERS, StandIn
from support.stories import CHORES, pass_time
from support.summarisers import eventually, talk
from support.tavern import Tavern

import storykeeper

KNOWN = [
    (stand_ins.OpenAIReasoning, {"provider": "openai", "model": "o4-mini"}),
    (stand_ins.OpenAIReasoning, {"provider": "custom", "model": "gpt-5"}),
    (stand_ins.Gemini, {"provider": "gemini", "model": "gemini-2.5-flash"}),
    (stand_ins.Anthropic, {"provider": "anthropic", "model": "claude-sonnet-4-5-20250929"}),
    (stand_ins.Anthropic, {"provider": "anthropic", "model": "claude-sonnet-5"}),
    (stand_ins.OpenRouter, {"provider": "openrouter", "model": "anthropic/claude-sonnet-4.5"}),
    (stand_ins.Ollama, {"provider": "ollama", "model": "qwen3", "context_window": 32_000}),
]
UNKNOWN = [
    (stand_ins.OpenAIReasoning, {"model": "my-deployment"}),
    (stand_ins.Gemini, {"model": "tuned"}),
    (stand_ins.DeepSeek, {"model": "deepseek-chat", "context_window": 64_000}),
    (stand_ins.OpenRouter, {"provider": "openrouter", "model": "@preset/mine"}),
]
WARM = SAMPLERS | {"temperature": 0.8}
PROSE = "The tide came in, and we sat on the old sea wall to watch it. " * 12


def named(case):
    return case.get("model") if isinstance(case, dict) else ""


@pytest.fixture
def keeper():
    with storykeeper.open() as keeper:
        yield keeper


@pytest.fixture
def connect(keeper, server):
    def connect(kind=StandIn, **details):
        keeper.connections.add("main", **{"base_url": server.url, "model": "m", "api_key": "k", **details})
        return kind(server)

    return connect


@pytest.fixture
def front_end(keeper):
    """A front end that plays through the proxy, with SillyTavern's parameters."""
    with serving(keeper) as url, httpx2.Client(timeout=60) as client:

        def send(body):
            body = body | tavern.parameters | {"model": keeper.connections.all()[0].model}
            tavern.answer = client.post(f"{url}/v1/chat/completions", json=body).raise_for_status()
            if not body["stream"]:
                return tavern.answer.json()["choices"][0]["message"]["content"]
            events = [
                json.loads(line[5:]) for line in tavern.answer.iter_lines() if line.startswith("data: {")
            ]
            return "".join(event["choices"][0]["delta"].get("content") or "" for event in events)

        tavern = Tavern(send)
        tavern.parameters = WARM
        yield tavern


def use_every_way(solo, front_end):
    solo.configure(samplers=WARM, max_reply=9_000, max_context=20_000)
    talk(solo, "harbour")
    assert solo.reply().finish().text.startswith("Aye")
    solo.scenes.end()
    solo.prepare()
    assert "harbourcoin" in solo.scenes.get(1).recap.text
    front_end.parameters = WARM | {"max_tokens": 9_000}
    for front_end.streams in (True, False):
        assert front_end.say("Is the tide in?").startswith("Aye")


@pytest.mark.parametrize(("kind", "details"), KNOWN, ids=named)
def test_a_known_model_is_never_sent_what_it_refuses(solo, connect, front_end, kind, details):
    provider = connect(kind, **details)
    use_every_way(solo, front_end)
    assert provider.refused == []


@pytest.mark.parametrize(("kind", "details"), UNKNOWN, ids=named)
@pytest.mark.parametrize("first", ["reply", "proxy"])
def test_a_refusal_is_met_once_and_remembered(keeper, solo, connect, front_end, kind, details, first):
    provider = connect(kind, **details)
    if first == "proxy":
        front_end.parameters = WARM | {"max_tokens": 9_000}
        assert front_end.say("Hello.").startswith("Aye")
    use_every_way(solo, front_end)
    assert 0 < len(provider.refused) == len(set(provider.refused))
    assert any(each.startswith("Adjusted for") for each in solo.report().fallbacks)
    assert front_end.answer.headers["x-storykeeper-adjusted"]
    with storykeeper.open() as restarted:
        assert list(restarted.connections.adjustments("main")) == [details["model"]]
    connect(kind, **details)
    assert keeper.connections.adjustments("main") == {}


@pytest.mark.parametrize(
    ("refusal", "then"),
    [
        (
            "max_tokens: 9000 > 8192, which is the maximum allowed number of output tokens for c-20250929",
            8_192,
        ),
        ("max_tokens is too large: 9000. This model supports at most 4096 completion tokens", 4_096),
        ("<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 8192]", 8_192),
        ("a maxOutputTokens value of 9000 but the range is from 1 (inclusive) to 8193 (exclusive)", 8_192),
        (
            "'max_tokens' is too large: 9000. The context length is 8192 and your request has 500 input tokens",
            None,
        ),
        ("Roles must alternate, and it will not stop.", None),
    ],
)
def test_an_output_limit_is_read_from_a_refusal_and_nothing_else_is(solo, server, connect, refusal, then):
    connect()
    solo.configure(max_reply=9_000, samplers={"stop": ["\n"]})
    solo.add("Asha", "Hello.")
    server.answers.append((400, {"error": {"message": refusal}}))
    if then:
        solo.reply().finish()
    else:
        with pytest.raises(storykeeper.ModelError, match="answered 400"):
            solo.reply().finish()
    assert [seen.body["max_tokens"] for seen in server.seen[1:]] == ([then] if then else [])


def test_only_an_adjustment_that_worked_is_remembered_and_only_for_its_model_and_value(
    keeper, solo, server, connect
):
    connect()
    solo.add("Asha", "Hello.")
    solo.configure(samplers={"temperature": 3})
    too_hot = 400, {"error": {"message": "temperature must be between 0 and 2"}}
    server.answers += [too_hot, too_hot]
    with pytest.raises(storykeeper.ModelError):
        solo.reply().finish()
    assert keeper.connections.adjustments("main") == {}
    server.answers.append(too_hot)
    solo.reply().finish()
    assert keeper.connections.adjustments("main") == {"m": ["temperature 3 left out"]}
    assert (
        json.loads(keeper.proxy.relay({"model": "other", "temperature": 3}).outgoing()[1])["temperature"] == 3
    )
    solo.configure(samplers={"temperature": 0.7})
    solo.reply().finish()
    assert server.seen[-1].body["temperature"] == 0.7


def test_a_refused_schema_is_remembered_for_the_helper_and_not_for_front_ends(
    solo, server, connect, front_end
):
    provider = connect()
    provider.objection = lambda body: (
        "schema" in str(body.get("response_format")) and "This type is unavailable now"
    )
    server.answers.append((400, provider.error("This type is unavailable now")))
    for cats in (2, 3):
        solo.add("Asha", f"(OOC: Mira has {cats} cats.)")
    solo.prepare()
    assert (len(server.seen) > 2, provider.refused) == (True, [])
    assert solo.upkeep.usage()[0].requests == len(server.seen)
    front_end.parameters = {"response_format": {"type": "json_object"}}
    front_end.say("Hello.")
    assert server.seen[-1].body["response_format"] == {"type": "json_object"}


# --- Caching ---


def marks(body):
    """The text of each marked block, and all the text up to the last of them."""
    parts = [body.get("system", []), *(each["content"] for each in body["messages"])]
    blocks = [b for part in parts for b in ([{"text": part}] if isinstance(part, str) else part)]
    marked = [n for n, block in enumerate(blocks) if "cache_control" in block]
    return [blocks[n]["text"] for n in marked], [block["text"] for block in blocks[: marked[-1] + 1]]


@pytest.mark.parametrize(("kind", "details"), [KNOWN[3], KNOWN[5]], ids=named)
@pytest.mark.parametrize("depth", [0, 3])
def test_the_proxy_marks_for_claude_what_the_next_request_repeats(
    server, connect, front_end, kind, details, depth
):
    connect(kind, **details)
    front_end.injected = [(depth, "system", "Keep the mood of a ghost story.")]
    for n in range(5):
        front_end.say(f"I count {n} gulls.")
    earlier, latest = (marks(seen.body) for seen in server.seen[-2:])
    assert latest[0] == ["[Start a new Chat]", front_end.log[-2 - max(depth, 1)][1]]
    assert latest[1][: len(earlier[1])] == earlier[1]


def test_a_history_that_slides_with_each_turn_is_not_marked(keeper, server, connect, front_end):
    connect(KNOWN[3][0], **KNOWN[3][1])
    front_end.window = 5
    for chore in CHORES[:6]:
        front_end.say(chore)
    assert len(keeper.chats()) == 1
    assert marks(server.seen[-1].body)[0] == ["[Start a new Chat]"]


def test_a_reply_through_openrouter_is_marked_for_claude_alone(solo, server, connect):
    talk(solo, "harbour")
    solo.add("Asha", "And now?")
    for model in ("anthropic/claude-sonnet-4.5", "mistralai/mistral-large"):
        connect(provider="openrouter", model=model)
        solo.delete(solo.reply().finish().message.number)
    claude, other = (seen.body for seen in server.seen)
    assert marks(claude)[0][0] == claude["messages"][0]["content"][-1]["text"]
    assert solo.message(2).text in marks(claude)[1]
    assert "cache_control" not in str(other)


# --- Windows and counts ---


def tell_at_length(chat, messages=12):
    for n in range(messages):
        chat.add(("Mira", "Asha")[n % 2], f"{n}. {PROSE}")


def test_ollama_is_given_a_window_unasked_and_a_long_story_is_fitted_to_it(solo, server, connect):
    provider = connect(stand_ins.Ollama, provider="ollama")
    tell_at_length(solo, 60)
    report = solo.reply().finish().report
    [sent] = (seen.body for seen in server.seen)
    assert (sent["options"]["num_ctx"], report.trouble) == (8_192, None)
    assert 4_096 < report.usage.input_tokens == provider.read(sent["messages"], None) < 8_192 - 1_024


def test_a_cut_is_reported_until_mended(solo, connect):
    connect(stand_ins.Ollama)
    tell_at_length(solo)
    cut = solo.reply().finish().report
    assert "read only 1,024 tokens" in cut.fallbacks[-1]
    assert ["context_window of connection main" in each.text for each in solo.upkeep.health()] == [True]
    connect(stand_ins.Ollama, provider="ollama", context_window=8_192)
    whole = solo.regenerate().finish().report
    assert (whole.usage.input_tokens > 2_000, whole.fallbacks, solo.upkeep.health()) == (True, (), [])
    assert whole.tokens == cut.tokens  # the cut was not taken for a thrifty tokenizer


def test_an_ollama_behind_a_gateway_is_reached_by_the_compatible_api(keeper, solo, server, connect):
    connect(stand_ins.Ollama, provider="ollama", context_window=8_192)
    solo.add("Asha", "Hello.")
    server.answers.append((404, "404 page not found"))
    solo.reply().finish()
    assert [seen.path for seen in server.seen] == ["/api/chat", "/v1/chat/completions"]
    assert keeper.connections.adjustments("main") == {"m": ["context_window not passed to Ollama"]}


def test_the_helper_keeps_within_ollamas_window(solo, server, connect):
    provider = connect(stand_ins.Ollama, provider="ollama")
    tell_at_length(solo, 40)
    solo.scenes.end()
    solo.prepare()
    assert solo.scenes.get(1).recap
    assert all(provider.read(s.body["messages"], None) < s.body["options"]["num_ctx"] for s in server.seen)


def test_no_recap_is_kept_from_a_cut_prompt(solo, connect):
    connect().window = 1_024
    tell_at_length(solo)
    solo.scenes.end()
    solo.prepare()
    assert solo.scenes.get(1).recap is None
    assert any("has cut the prompt" in each.text for each in solo.upkeep.health())


@pytest.mark.parametrize("streams", [True, False])
def test_the_proxy_tells_of_a_cut_prompt_once_in_the_reply(keeper, connect, front_end, streams):
    connect(provider="llama.cpp").window = 1_024
    keeper.connections.set_default_helper("none")
    front_end.streams = streams
    assert "has cut the prompt" in front_end.say(PROSE * 12)
    assert "has cut the prompt" not in front_end.say("And then?")
    chat = keeper.chat(keeper.chats()[0].id)
    assert ["context_window" in each.text for each in chat.upkeep.health()] == [True]
    assert chat.report().trouble.kind == "cut prompt"


@pytest.mark.parametrize(
    ("text", "usage"),
    [
        ("नदी के किनारे हम देर तक बैठे रहे और बातें करते रहे। " * 150, {"prompt_tokens": 2_200}),
        ("我们坐在河边聊了很久，直到太阳落山。" * 200, {"prompt_tokens": 2_000}),
        (PROSE * 12, {"prompt_tokens": 1_300, "prompt_tokens_details": {"cached_tokens": 1_200}}),
    ],
    ids=["Hindi", "Chinese", "cached"],
)
def test_a_thrifty_tokenizer_or_a_cache_is_no_cut(solo, server, connect, text, usage):
    connect()
    solo.add("Asha", text)
    server.answers.append([chunk("Aye.", "stop"), {"choices": [], "usage": usage}])
    report = solo.reply().finish().report
    assert (report.usage.input_tokens < 0.6 * report.tokens, report.trouble) == (True, None)


def test_the_proxy_corrects_its_estimate_by_the_providers_count(keeper, server, connect, front_end):
    provider = connect(provider="llama.cpp", context_window=4_096)
    keeper.connections.set_default_helper("none")
    provider.weight = 1.8
    for n in range(14):
        front_end.say(f"{n}. {PROSE}")
    assert max(provider.read(seen.body["messages"], None) for seen in server.seen) <= 4_096 - 300
    assert "usage" not in front_end.answer.text  # the front end did not ask for it


def test_the_helper_corrects_its_estimate_by_the_providers_count(solo, server, connect):
    provider = connect(context_window=8_192)
    provider.weight = 2
    for messages in (10, 24):
        server.seen.clear()
        tell_at_length(solo, messages)
        solo.scenes.end()
        solo.prepare()
    assert max(provider.read(s.body["messages"], None) + s.body["max_tokens"] for s in server.seen) <= 8_192


@pytest.mark.parametrize("window", [None, 8_192])
@pytest.mark.parametrize("always_thinks", [False, True])
def test_a_thinking_model_on_ollama_decides(keeper, solo, server, connect, window, always_thinks):
    connect(stand_ins.Ollama, provider="ollama", context_window=window).always_thinks = always_thinks
    solo.configure(helper="none")
    talk(solo, "harbour")
    solo.scenes.end()
    solo.prepare()
    solo.window.mark(solo.add("Asha", "What did we do at the harbour?").number)
    solo.configure(decision_model="main")
    solo.reply().finish()
    assert {verdict.score for each in solo.upkeep.decisions() for verdict in each.verdicts} == {1}
    assert solo.upkeep.usage()[0].requests == len(server.seen) - 1  # all but the reply


# --- Endings, and what may have been billed ---


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("content_filter: PROHIBITED_CONTENT", "refused"),
        ("abort", "refused"),
        ("MAX_TOKENS", "cut_off"),
        ("eos", "done"),
    ],
)
def test_only_a_natural_ending_makes_a_whole_reply_or_a_recap(solo, server, connect, reason, ending):
    connect()
    server.otherwise = lambda _: [
        chunk("Asha and Mira went to the harbour, where Mira", reason),
        chunk(finish="stop"),
    ]
    talk(solo, "harbour")
    assert solo.reply().finish().report.ending == ending
    solo.scenes.end()
    solo.prepare()
    assert (solo.scenes.get(1).recap is not None) == (ending == "done")


@pytest.mark.parametrize("provider", ["custom", "anthropic"])
@pytest.mark.parametrize(("answer", "times"), [(HANG, 1), ((500, {}), 1), ((504, {}), 1), ((429, {}), 3)])
def test_only_what_cannot_have_been_billed_is_sent_again(solo, server, connect, provider, answer, times):
    connect(provider=provider, timeout=0.3 if answer is HANG else 30)
    server.headers, server.otherwise = {"retry-after": "0"}, lambda _: answer
    talk(solo, "harbour")
    with pytest.raises(storykeeper.ModelError):
        solo.reply().finish()
    assert len(eventually(lambda: server.seen)) == times
    solo.scenes.end()
    solo.prepare()
    (usage,) = solo.upkeep.usage()
    eventually(lambda: len(server.seen) == times + usage.requests)
    assert (usage.input_tokens > 0) == (times == 1)


def test_stop_hangs_up_on_a_provider_that_has_not_begun(solo, server, connect):
    connect()
    pass_time(solo, 1)
    server.answers.append(HANG)
    reply = solo.reply()
    stopper = threading.Thread(target=lambda: (eventually(lambda: server.seen), reply.stop()))
    stopper.start()
    assert list(reply) == []
    stopper.join()
    assert (server.hung_up.wait(10), len(server.seen), reply.report.ending) == (True, 1, "interrupted")
