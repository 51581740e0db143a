"""Memory has room in a request that the front end has filled, and the player hears of it when it has none."""

import random
from itertools import pairwise

import httpx2
import pytest
from support.mock_provider import chunk
from support.serving import serving
from support.tavern import GROUP, PICTURE, Tavern, full_disk, play, tool_call

import storykeeper

WINDOW = 4_096
CORRECTION = "(OOC: Mira's eyes are vermilion, not blue.)"


def prose(seed, words=130):
    chance = random.Random(seed)
    return " ".join(f"{''.join(chance.choices('aeioulnrst', k=5))}" for _ in range(words)) + "."


def size(messages):
    return sum(len(each["content"]) / 4 + 4 for each in messages)


def play_at_length(tavern, turns):
    for _ in range(turns):
        tavern.say(prose(len(tavern.log), 20), tavern.cast[len(tavern.log) // 2 % len(tavern.cast)])


@pytest.fixture
def full(provider):
    """The front end and the connection are both set to the model's window."""
    provider.connect(context_window=WINDOW)
    provider.writes = lambda: prose(-len(provider.relayed))
    return Tavern(provider, context=WINDOW)


@pytest.mark.parametrize("post_processing", ["", "strict"])
@pytest.mark.parametrize("cast", [("Mira",), GROUP])
def test_old_history_makes_way_for_memory_in_large_steps(provider, full, cast, post_processing):
    full.cast, full.post_processing, full.after_history = cast, post_processing, [("system", "Be brief.")]
    provider.connect(context_window=WINDOW, strict_roles=bool(post_processing))
    full.say(CORRECTION)
    full.say("I keep a tortoise called Magistrate.")
    play_at_length(full, 40)
    full.say("What is my tortoise called?")
    sent = [each.body["messages"] for each in provider.relayed]
    assert max(map(size, sent)) + 300 < WINDOW
    assert all(
        "vermilion" in str(each) and "A sailor" in str(each) and "Be brief." in str(each) for each in sent
    )
    assert "Magistrate" in provider.text
    if post_processing:
        assert all(each[1]["role"] == "user" for each in sent)
        assert all(one["role"] != other["role"] for each in sent for one, other in pairwise(each))
    else:
        assert provider.stored == full.kept
        steady = sum(after[1 : len(before) - 5] == before[1:-5] for before, after in pairwise(sent[-21:]))
        assert steady >= 15


def test_a_request_with_room_to_spare_keeps_all_its_history(provider, full):
    full.context = WINDOW // 2
    full.say(CORRECTION)
    play_at_length(full, 20)
    assert all(text in provider.text for _, text in full.in_view[1:-1])
    assert "vermilion" in provider.text


def test_a_presets_prompts_are_never_dropped(provider, full):
    full.before_history = [
        ("user", "These are the rules of our game."),
        ("assistant", "I will keep to them."),
    ]
    full.context = None
    play_at_length(full, 25)
    assert ("rules of our game" in provider.text, full.log[2][1] in provider.text) == (True, False)
    assert size(provider.messages) + 300 < WINDOW


def test_what_could_not_be_stored_is_never_dropped(provider, full):
    play_at_length(full, 12)
    with full_disk(provider.keeper):
        play_at_length(full, 8)
    assert all(text.partition("\n")[0] in provider.text for _, text in full.log[-17:-1])


def test_history_comes_back_when_the_player_goes_back(provider, full):
    play_at_length(full, 30)
    del full.log[-14:]
    play_at_length(full, 1)
    assert all(text in provider.text for _, text in full.log[-5:-1])


def test_a_chats_own_cap_holds_too(provider, full):
    play_at_length(full, 1)
    provider.chat.configure(max_context=2_000, memory_budget=500)
    play_at_length(full, 15)
    assert size(provider.messages) < 2_000


def test_with_no_room_the_player_is_told_once_and_health_and_why_say_the_same(provider, full):
    full.say("I keep a tortoise called Magistrate.")
    play_at_length(full, 6)
    full.prompt, full.window = " Mind the rules." * 800, 2
    first = full.say("What is my tortoise called?")
    [problem], why = provider.chat.upkeep.health(), provider.chat.why("Magistrate")
    assert "too little room" in problem.text and "lower the response length" in problem.text
    assert problem.text in first
    assert (why.cause, f"{why.text} {why.remedy}") == ("over budget", problem.text)
    assert provider.keeper.proxy.failure == problem.text
    assert "Storykeeper" not in full.say("Well, what is it called?")

    full.prompt = ""
    full.say("What is my tortoise called, then?")
    assert ("Magistrate" in provider.text, provider.chat.upkeep.health()) == (True, [])
    full.prompt = " Mind the rules." * 800
    assert "too little room" in full.say("And now?")


def test_a_failure_is_told_once_even_with_notes_off_and_nothing_is_lost(provider, tavern):
    tavern.say(CORRECTION)
    provider.chat.configure(proxy_notes=False)
    with full_disk(provider.keeper):
        first, second = tavern.say("(OOC: Mira's hair is teal, not red.)"), tavern.say("Still there?")
        [problem], why = provider.chat.upkeep.health(), provider.chat.why("teal")
    assert ("disk is full" in problem.text, problem.text in first, "Storykeeper" in second) == (
        True,
        True,
        False,
    )
    assert (why.cause, f"{why.text} {why.remedy}") == ("no memory", problem.text)
    assert "<facts>" in provider.text
    play(tavern, 1)
    assert (provider.stored, provider.chat.upkeep.health()) == (tavern.kept, [])
    assert [fact.value for fact in provider.chat.facts.current()] == ["vermilion", "teal"]


def test_an_unprepared_history_is_named_once(provider, tavern):
    tavern.log += [(("Asha", "Mira")[n % 2], f"It was day {n}.") for n in range(40)]
    assert ("press Prepare" in tavern.say("Hello."), "Storykeeper" in tavern.say("Again.")) == (True, False)


REFUSALS = {
    "OpenAI": "This model's maximum context length is 4096 tokens. However, you requested 5210 tokens (4910 in the "
    "messages, 300 in the completion).",
    "Anthropic": "prompt is too long: 5210 tokens > 4096 maximum",
    "Gemini": "The input token count (5210) exceeds the maximum number of tokens allowed (4096).",
    "llama.cpp": "request (5210 tokens) exceeds the available context size (4096 tokens), try increasing it",
    "Mistral": "Prompt contains 5210 tokens, too large for model with 4096 maximum context length",
    "vLLM": "The decoder prompt (length 5210) is longer than the maximum model length of 4096.",
    "TGI": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 4910 `inputs` tokens",
    "Moonshot": "Invalid request: Your request exceeded model token limit: 4096 (requested: 5210)",
    "Qwen": "Range of input length should be [1, 4096]",
    "no figure": "Your input exceeds the context window of this model.",
}


@pytest.fixture
def over_the_wire(server):
    """Gives a front end whose provider refuses more than its window, which the connection does not name."""
    with (
        storykeeper.open(helper="none") as keeper,
        serving(keeper) as url,
        httpx2.Client(timeout=60) as client,
    ):
        keeper.connections.add("provider", base_url=server.url)
        server.refused, server.refusal, server.weight = 0, REFUSALS["OpenAI"], 1

        def answer(body):
            if size(body["messages"]) * server.weight + body["max_tokens"] <= WINDOW:
                return [chunk(prose(-len(server.seen)), "stop")]
            server.refused += 1
            return 400, {"error": {"message": server.refusal}}

        def send(body):
            client.post(f"{url}/v1/chat/completions", json=body).raise_for_status()
            return prose(-len(server.seen))

        server.otherwise = answer
        yield Tavern(send, context=WINDOW)


@pytest.mark.parametrize("refusal", REFUSALS)
def test_an_unknown_window_is_learnt_from_a_refusal(server, over_the_wire, refusal):
    server.refusal = REFUSALS[refusal]
    over_the_wire.say(CORRECTION)
    play_at_length(over_the_wire, 30)
    assert server.refused == 1
    assert "vermilion" in str(server.seen[-1].body)


def test_a_provider_that_counts_more_tokens_than_we_do_still_gets_a_request_that_fits(server, over_the_wire):
    server.weight = 1.7
    play_at_length(over_the_wire, 30)
    assert 1 <= server.refused <= 4


@pytest.mark.parametrize(
    "listed",
    [
        {"context_length": WINDOW},
        {"max_model_len": WINDOW},
        {"meta": {"n_ctx": WINDOW, "n_ctx_train": 10**6}},
    ],
)
def test_an_unknown_window_is_learnt_from_the_model_list(server, over_the_wire, listed):
    server.models = [{"id": "other", "context_length": 10**6}, {"id": "any", **listed}]
    play_at_length(over_the_wire, 30)
    assert (server.refused, sum(each.path.endswith("/models") for each in server.seen)) == (0, 1)


def test_a_prompt_that_cannot_be_made_to_fit_gets_the_providers_own_error(server, over_the_wire):
    over_the_wire.prompt = " Mind the rules." * 2_000
    with pytest.raises(httpx2.HTTPStatusError) as raised:
        over_the_wire.say("Hello.")
    assert (raised.value.response.json()["error"]["message"], server.refused) == (server.refusal, 1)


@pytest.mark.parametrize("before", [None, []])
def test_older_history_that_a_raised_context_shows_is_stored_and_so_can_make_way(provider, full, before):
    full.before_history = before
    full.log += [(("Asha", "Mira")[n % 2], prose(1_000 + n, 80)) for n in range(60)]
    full.edit(3, "I keep a tortoise called Magistrate.")
    play_at_length(full, 3)
    full.context = None
    play_at_length(full, 3)
    full.say("What is my tortoise called?")
    assert max(size(each.body["messages"]) for each in provider.relayed) + 300 < WINDOW
    assert ("Magistrate" in provider.text, full.log[-3][1].partition("\n")[0] in provider.text) == (
        True,
        True,
    )
    assert sorted(provider.stored) == sorted(full.kept)


@pytest.mark.parametrize("blanks", [False, True])
def test_a_regex_that_is_switched_on_in_a_long_chat_overflows_nothing(provider, full, blanks):
    full.context = None
    play_at_length(full, 50)
    whole = provider.stored
    full.regex = lambda depth, name, text: (
        text if depth < 4 else "" if blanks and name == "Asha" else text[:-40]
    )
    play_at_length(full, 2)
    assert (size(provider.messages) + 300 < WINDOW, provider.keeper.proxy.failure) == (True, "")
    assert provider.stored[: len(whole)] == whole


@pytest.mark.parametrize("extra", [tool_call(prose(0, 300)), [{"role": "user", "content": [PICTURE]}]])
def test_old_tool_calls_and_pictures_make_way_with_their_turns(provider, extra):
    def send(body):
        sent = body["messages"]
        return provider(
            body
            | {"messages": [m for each in sent for m in [each, *(extra if each["role"] == "user" else [])]]}
        )

    provider.connect(context_window=WINDOW)
    play(Tavern(send), 14)
    kept = [each for each in provider.messages if each in extra]
    assert kept == extra * (len(kept) // len(extra)) and 0 < len(kept) // len(extra) < 7
    assert (provider.messages[-1], provider.keeper.proxy.failure) == (extra[-1], "")


def test_a_first_turn_that_overflows_is_told_of(provider, full):
    full.context = None
    assert "too little room" in full.say(prose(0, 4_000))


def test_one_models_window_is_not_taken_for_anothers(server, over_the_wire):
    server.models = [{"id": "other", "context_length": 1_024}, {"id": "any"}]
    play_at_length(over_the_wire, 8)
    assert over_the_wire.log[0][1] in str(server.seen[-1].body["messages"][5:8])


def test_a_response_length_that_is_refused_says_nothing_of_the_window(provider, full):
    play_at_length(full, 12)
    relayed = provider.keeper.proxy.relay(full.request("Mira") | {"max_tokens": 1_500})
    assert not relayed.refit(422, '{"msg": "max_tokens must be <= 1024", "input": 1500}')
    play_at_length(full, 1)
    assert size(provider.messages) > 1_024
