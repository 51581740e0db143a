"""Anthropic's and Ollama's own APIs behind the proxy, as the official OpenAI client meets them."""

import httpx2
import openai
import pytest
from support import stand_ins
from support.mock_provider import Lines, anthropic_stream
from support.serving import serving

import storykeeper

HELLO = [{"role": "system", "content": "You are Mira."}, {"role": "user", "content": "Hello there."}]
TOOLS = [{"type": "function", "function": {"name": "roll", "parameters": {"properties": {"sides": {}}}}}]
CALL = {"id": "c:1", "type": "function", "function": {"name": "roll", "arguments": '{"sides": 6}'}}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
ROLLED = [
    HELLO[0],
    {"role": "user", "content": [{"type": "text", "text": "Roll this."}, PICTURE]},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c:1", "content": "Four."},
]


@pytest.fixture
def keeper():
    with storykeeper.open(helper="none") as keeper:
        yield keeper


@pytest.fixture
def ask(keeper):
    with serving(keeper) as url, openai.OpenAI(base_url=f"{url}/v1", api_key="k", max_retries=0) as client:
        yield lambda messages=HELLO, model="claude-sonnet-4-5", **more: client.chat.completions.create(
            model=model, messages=messages, **more
        )


@pytest.fixture
def claude(keeper, server):
    keeper.connections.add("main", provider="anthropic", base_url=server.url)
    provider = stand_ins.Anthropic(server)
    yield
    assert provider.refused == []


@pytest.fixture
def ollama(keeper, server):
    keeper.connections.add("main", provider="ollama", base_url=server.url, context_window=8_192)
    stand_ins.Ollama(server)


def calls_in(chunks):
    calls = {}
    for call in (
        call for each in chunks for choice in each.choices for call in choice.delta.tool_calls or ()
    ):
        name, arguments = calls.get(call.index, ("", ""))
        calls[call.index] = name + (call.function.name or ""), arguments + (call.function.arguments or "")
    return calls


def test_claude_is_sent_pictures_tools_and_their_results_in_its_own_form(server, claude, ask):
    ask(ROLLED, tools=TOOLS, tool_choice="required", stop=["\n", "Asha:"], temperature=1.4, seed=1, n=1)
    body = server.seen[-1].body
    asked, called, result = (turn["content"] for turn in body["messages"])
    assert asked[1]["source"] == {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    assert called == [{"type": "tool_use", "id": "c_1", "name": "roll", "input": {"sides": 6}}]
    assert (result[0]["tool_use_id"], result[0]["content"][0]["text"]) == ("c_1", "Four.")
    assert body["tools"][0]["input_schema"] == {"type": "object", "properties": {"sides": {}}}
    assert (body["tool_choice"], body["stop_sequences"], body["temperature"]) == (
        {"type": "any"},
        ["Asha:"],
        1,
    )
    assert (body["system"][0]["text"], server.seen[-1].headers["x-api-key"]) == ("You are Mira.", "k")


@pytest.mark.parametrize(
    ("model", "messages", "thinking"),
    [
        ("claude-sonnet-4-5", HELLO, {"type": "enabled", "budget_tokens": 1_024}),
        ("claude-sonnet-5", HELLO, {"type": "adaptive", "display": "summarized"}),
        ("claude-sonnet-4-5", ROLLED, None),
    ],
)
def test_an_effort_becomes_the_thinking_that_the_model_has(server, claude, ask, model, messages, thinking):
    ask(messages, model, reasoning_effort="high", max_tokens=300, temperature=0.7)
    assert server.seen[-1].body.get("thinking") == thinking


@pytest.mark.parametrize(("model", "last"), [("claude-sonnet-4-5", "assistant"), ("claude-sonnet-5", "user")])
def test_a_prefill_is_kept_where_the_model_takes_one(server, claude, ask, model, last):
    ask([*HELLO, {"role": "assistant", "content": "Well, "}], model)
    turns = server.seen[-1].body["messages"]
    assert (turns[-1]["role"], turns[1]["content"][0]["text"].strip()) == (last, "Well,")


def test_claudes_whole_answer_has_its_thinking_calls_and_usage(server, claude, ask):
    blocks = [
        {"type": "thinking", "thinking": "Hmm."},
        {"type": "text", "text": "Rolling."},
        {"type": "tool_use", "id": "t1", "name": "roll", "input": {"sides": 6}},
    ]
    usage = {
        "input_tokens": 5,
        "cache_creation_input_tokens": 5,
        "cache_read_input_tokens": 90,
        "output_tokens": 7,
    }
    server.answers.append((200, {"id": "m1", "content": blocks, "stop_reason": "tool_use", "usage": usage}))
    answer = ask(tools=TOOLS)
    message = answer.choices[0].message
    assert (message.content, message.reasoning_content) == ("Rolling.", "Hmm.")
    assert (message.tool_calls[0].function.arguments, answer.choices[0].finish_reason) == (
        '{"sides": 6}',
        "tool_calls",
    )
    assert (answer.usage.prompt_tokens, answer.usage.prompt_tokens_details.cached_tokens) == (100, 90)


def test_claudes_stream_has_its_thinking_calls_and_usage(server, claude, ask):
    def block(index, name, *pieces):
        return [
            {
                "type": "content_block_start",
                "index": index,
                "content_block": {"type": "tool_use", "id": name, "name": name},
            },
            *(
                {
                    "type": "content_block_delta",
                    "index": index,
                    "delta": {"type": "input_json_delta", "partial_json": each},
                }
                for each in pieces
            ),
            {"type": "content_block_stop", "index": index},
        ]

    deltas = {"type": "thinking_delta", "thinking": "Hmm."}, {"type": "text_delta", "text": "Rolling."}
    events = anthropic_stream(*deltas, stop="tool_use")
    events[3:3] = [{"type": "ping"}, *block(2, "roll", '{"sides"', ": 6}"), *block(3, "flip", "")]
    server.answers.append(events)
    chunks = list(ask(tools=TOOLS, stream=True, stream_options={"include_usage": True}))
    assert (chunks[1].choices[0].delta.reasoning_content, chunks[2].choices[0].delta.content) == (
        "Hmm.",
        "Rolling.",
    )
    assert calls_in(chunks) == {0: ("roll", '{"sides": 6}'), 1: ("flip", "{}")}
    assert chunks[-2].choices[0].finish_reason == "tool_calls"
    assert [(each.usage.prompt_tokens, each.usage.completion_tokens) for each in chunks if each.usage] == [
        (100, 7)
    ]


@pytest.mark.parametrize(
    ("stop", "finish"), [("stop_sequence", "stop"), ("max_tokens", "length"), ("refusal", "content_filter")]
)
def test_claudes_stop_reasons_are_translated(server, claude, ask, stop, finish):
    server.answers.append(anthropic_stream({"type": "text_delta", "text": "Well"}, stop=stop))
    assert list(ask(stream=True))[-1].choices[0].finish_reason == finish


def test_claudes_errors_reach_the_front_end(server, claude, ask):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    begun = anthropic_stream({"type": "text_delta", "text": "Well"})[:2]
    server.answers += [(529, error), [*begun, error], begun]
    with pytest.raises(openai.APIStatusError, match="Overloaded") as raised:
        ask()
    assert raised.value.status_code == 529
    for words in ("Overloaded", "broke off"):
        with pytest.raises(openai.APIError, match=words):
            list(ask(stream=True))


@pytest.mark.parametrize(
    "odd", [{"messages": 7}, {"messages": [{"content": "Hi."}]}, {"tools": [{"function": 1}]}]
)
def test_a_request_that_cannot_be_translated_is_refused_plainly(keeper, server, claude, odd):
    with serving(keeper) as url:
        body = {"model": "claude-sonnet-5", "messages": HELLO} | odd
        answer = httpx2.post(f"{url}/v1/chat/completions", json=body, headers={"Authorization": "Bearer k"})
    assert (answer.is_client_error, "Check the form" in answer.text, server.seen) == (True, True, [])


def test_ollama_is_sent_its_window_samplers_pictures_and_tools(server, ollama, ask):
    call = {"function": {"name": "roll", "arguments": {"sides": 6}}}
    end = {"message": {"content": ""}, "done": True, "done_reason": "stop"}
    server.answers.append(Lines([{"message": {"content": "", "tool_calls": [call]}}, end]))
    chunks = list(ask(ROLLED, "qwen3", tools=TOOLS, stream=True, max_tokens=300, extra_body={"min_p": 0.1}))
    assert (calls_in(chunks), chunks[-1].choices[0].finish_reason) == (
        {0: ("roll", '{"sides": 6}')},
        "tool_calls",
    )
    body = server.seen[-1].body
    assert body["options"] == {"num_ctx": 8_192, "num_predict": 300, "min_p": 0.1}
    assert (body["messages"][1]["images"], body["tools"]) == (["AAAA"], TOOLS)
    assert body["messages"][2]["tool_calls"][0]["function"] == call["function"]


def test_ollamas_error_keeps_its_status_and_words(server, ollama, ask):
    server.answers.append((404, {"error": "model 'nope' not found"}))
    with pytest.raises(openai.NotFoundError) as raised:
        ask(model="nope")
    assert raised.value.body == {"message": "model 'nope' not found"}
