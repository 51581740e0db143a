"""A decision model chooses scene ends and memories, and whatever goes wrong with it, the reply comes."""

import pytest
from support.deciders import connect, deciding, likeliest
from support.mock_provider import HANG, MockServer, anthropic_stream, chunk
from support.stories import CopyingHelper
from support.summarisers import PLACES, kinds_of_problem, spans, talk

import storykeeper
from storykeeper.models import judge

ORDINARY = [(1, 2), (3, 4)]  # the harbour, and the message after it
FAILED = 500, {"error": "overloaded"}
both_protocols = pytest.mark.parametrize("protocol", ["logprobs", "systemone"])


@pytest.fixture
def helper():
    return CopyingHelper()


@pytest.fixture
def little_time(monkeypatch):
    monkeypatch.setattr(judge, "SHORTEST_STAGE", 2)
    monkeypatch.setattr(judge, "LONGEST_STAGE", 2)


def with_a_past(chat, places=PLACES[:4], asking="What did we do at the harbour?"):
    """A closed scene of two messages for each place, all outside the live window."""
    for place in places:
        talk(chat, place)
        chat.scenes.end()
    chat.prepare()
    chat.window.mark(chat.add("Asha", asking).number)
    chat.configure(decision_model="judge")
    return chat


def about(*words):
    return deciding(lambda _, question: 0.9 if any(word in question for word in words) else 0.1)


def opens_at(word):
    return deciding(lambda last, _: 0.9 if word in last else 0.1)


def recalled_scenes(chat):
    return spans(chat.reply("Mira").finish().report.scenes)


# --- Recall ---


@both_protocols
def test_it_recalls_a_scene_that_shares_no_word_with_the_turn(keeper, solo, server, protocol):
    connect(keeper, server, protocol)
    server.otherwise = about("chapel")
    assert recalled_scenes(with_a_past(solo)) == [(5, 6)]
    assert {quote.number for quote in solo.report().recalled} == {5, 6}
    assert solo.report().fallbacks == ()
    quoting, recalling = solo.upkeep.decisions()
    assert [v.subject for v in recalling.verdicts if v.chosen] == ["messages 5–6"]
    assert (quoting.matter, recalling.requests) == ("messages to quote", 4 if protocol == "logprobs" else 1)
    assert {usage.model: usage.requests for usage in solo.upkeep.usage()}["judge"] == len(server.seen)


def test_choosing_nothing_is_valid(keeper, solo, server):
    connect(keeper, server)
    server.otherwise = about()
    report = with_a_past(solo).reply().finish().report
    assert (report.recalled, report.nothing_recalled, report.fallbacks) == ((), "nothing relevant", ())


def test_a_connection_has_a_threshold_of_its_own(keeper, solo, server):
    connect(keeper, server, "systemone", decision_threshold=0.15)
    server.otherwise = deciding(lambda _, question: 0.2 if "chapel" in question else 0.1)
    assert recalled_scenes(with_a_past(solo)) == [(5, 6)]


def test_the_shortlist_is_24_scenes_with_the_best_and_the_one_after_it_first(keeper, solo, server):
    connect(keeper, server, "systemone")
    server.otherwise = about()
    with_a_past(solo, [f"isle{n}" for n in range(30)], "Remember isle2?").reply().finish()
    subjects = [verdict.subject for verdict in solo.upkeep.decisions()[0].verdicts]
    assert (len(subjects), subjects[0], len(server.seen)) == (24, "messages 5–6", 3)
    assert "messages 7–8" in subjects[:6]
    assert "[messages 5–6; speakers: Asha, Mira]" in str([seen.body for seen in server.seen])


def test_the_top_message_centres_the_excerpt_and_other_picks_extend_it(keeper, solo, server):
    connect(keeper, server)
    scores = {"earlier scene": 0.9, "#6 ": 0.9, "#1 ": 0.8, "#11 ": 0.7, "#12 ": 0.6}
    server.otherwise = deciding(
        lambda _, asked: next((s for text, s in scores.items() if text in asked), 0.1)
    )
    talk(solo, *PLACES[:5])
    with_a_past(solo, PLACES[5:6]).reply().finish()
    assert solo.report().recalled[0].number == 6
    assert {quote.number for quote in solo.report().recalled} == {5, 6, 7, 1, 11}


def test_it_is_shown_only_what_the_reader_may_remember(keeper, group, server):
    connect(keeper, server)
    server.otherwise = about("harbour")
    group.add("Asha", "The password is swordfish.", hidden_from="Mira")
    group.add("Kaito", "I will keep swordfish to myself.", hidden_from="Mira")
    with_a_past(group).add("Asha", "Quick, say swordfish.", whisper_to="Kaito")
    assert recalled_scenes(group) == [(1, 4)]
    assert "swordfish" not in str([seen.body for seen in server.seen])


def test_a_preview_and_a_swipe_ask_nothing_and_a_continuation_chooses_again(keeper, solo, server):
    connect(keeper, server)
    server.otherwise = about("chapel")
    preview = with_a_past(solo).prompt().report
    assert (spans(preview.scenes), server.seen) == (ORDINARY, [])
    assert "A preview does not ask" in preview.fallbacks[0]
    solo.reply().finish()
    asked, server.otherwise = len(server.seen), about("quarry")
    assert (spans(solo.regenerate().finish().report.scenes), len(server.seen)) == ([(5, 6)], asked)
    assert spans(solo.continue_reply().finish().report.scenes) == [(7, 8)]


# --- When it goes wrong ---


@pytest.mark.parametrize("trouble", [FAILED, HANG, likeliest(("The", 0.9), ("Yes", 0.1)), (200, ["junk"])])
def test_a_scene_with_no_answer_is_ranked_the_ordinary_way_after_the_chosen(
    keeper, solo, server, little_time, trouble
):
    connect(keeper, server)
    server.otherwise = deciding(
        lambda _, asked: trouble if "harbourcoin" in asked and "scene:" in asked else "chapel" in asked
    )
    assert recalled_scenes(with_a_past(solo)) == [(5, 6), (1, 2)]
    (fallback,) = solo.report().fallbacks
    assert fallback.startswith("Some scenes were ranked the ordinary way: judge answered 3 of 4 questions.")
    assert kinds_of_problem(solo) == []


def test_with_no_answer_about_messages_the_chosen_scene_gets_an_ordinary_excerpt(keeper, solo, server):
    connect(keeper, server)
    server.otherwise = deciding(lambda _, asked: "chapel" in asked if "scene:" in asked else FAILED)
    report = with_a_past(solo).reply().finish().report
    assert {quote.number for quote in report.recalled} == {5, 6}
    assert report.fallbacks[0].startswith("Excerpts were chosen the ordinary way")


@both_protocols
def test_a_server_that_never_answers_costs_one_stage_and_no_more(
    keeper, group, server, little_time, protocol
):
    connect(keeper, server, protocol)
    server.otherwise = lambda _: HANG
    with_a_past(group).configure(auto_visibility=True)
    group.add("Kaito", "Yes, tell us.")
    reply = group.reply("Mira").finish()
    assert (reply.message.text, spans(reply.report.scenes)) == ("As you say.", ORDINARY)
    assert [each.partition(":")[0] for each in reply.report.fallbacks] == [
        "Nothing was hidden automatically",
        "Recall ran the ordinary way",
    ]
    assert all("time ran out" in each for each in reply.report.fallbacks)
    assert len(server.seen) == 1  # about visibility, and it may be charged for
    assert {usage.model: usage.requests for usage in group.upkeep.usage()}["judge"] == 1


def test_both_stages_share_one_limit(keeper, solo, server, monkeypatch):
    connect(keeper, server)
    monkeypatch.setattr(judge, "WHOLE_REPLY", 0)
    assert (recalled_scenes(with_a_past(solo)), server.seen) == (ORDINARY, [])


@pytest.mark.parametrize(("pace", "requests", "seconds"), [(0, 24, 10), (0.5, 24, 18), (3, 24, 25)])
def test_a_stage_gets_half_as_long_again_as_it_should_need(pace, requests, seconds):
    assert judge.stage_seconds(pace, requests) == seconds


def test_a_dead_server_is_shown_with_the_reason_until_it_answers(keeper, solo, server):
    with MockServer() as gone:
        connect(keeper, gone, api_key="sk-secret")
    assert recalled_scenes(with_a_past(solo)) == ORDINARY
    (problem,) = solo.upkeep.health()
    assert "could not be reached" in problem.text
    assert solo.report().fallbacks == (problem.text,)
    connect(keeper, server)
    server.otherwise = about("chapel")
    assert (recalled_scenes(solo), kinds_of_problem(solo)) == ([(5, 6)], [])


def test_a_connection_that_is_gone_or_has_no_key_fails_no_reply(keeper, solo, server):
    with pytest.raises(storykeeper.NotFound):
        solo.configure(decision_model="judge")
    keeper.connections.add("judge", provider="systemone", base_url=server.url, key_env="JUDGE_API_KEY")
    assert keeper.connections.default is None
    assert "needs an API key" in with_a_past(solo).upkeep.health()[0].text
    assert "needs an API key" in solo.reply().finish().report.fallbacks[0]
    keeper.connections.remove("judge")
    assert "no connection called judge" in solo.reply().finish().report.fallbacks[0]
    assert server.seen == []


def test_requests_fit_a_small_window(keeper, solo, server):
    connect(keeper, server, "systemone", context_window=400)
    server.otherwise = about("chapel")
    solo.add("Asha", "We rowed and rowed. " * 300)
    assert recalled_scenes(with_a_past(solo, asking="And then? " * 300)) == [(6, 7)]
    assert len(server.seen) > 1 and max(len(str(seen.body)) for seen in server.seen) < 400 * 5


# --- Protocols ---


def test_the_requests_are_as_each_protocol_has_them(keeper, solo, server):
    server.otherwise = about()
    connect(keeper, server)
    with_a_past(solo, ["harbour"]).reply().finish()
    keeper.connections.add(
        "judge", provider="systemone", base_url=server.url.removesuffix("/v1"), api_key="k"
    )
    solo.reply().finish()
    chat, system_one = server.seen
    wanted = {
        "max_tokens": 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": 10,
        "reasoning_format": "none",
    }
    assert wanted.items() <= chat.body.items()
    assert (system_one.path, system_one.headers["authorization"]) == ("/v1/systemone", "Bearer k")
    assert system_one.body["model"] == "jev-latest"
    assert system_one.body["state"]["recent_messages"][-1] == {
        "role": "assistant",
        "name": "Mira",
        "content": "As you say.",
    }


@pytest.mark.parametrize(
    ("provider", "answers", "score"),
    [
        ("custom", [likeliest(("Yes", 0.3), (" yes", 0.15), ("No", 0.15), ("The", 0.4))], 0.75),
        ("custom", [(200, {"choices": [{"message": {"content": "No"}}]})], 0),
        ("custom", [(400, {"error": "logprobs are not supported"}), [chunk("Yes.", "stop")]], 1),
        ("anthropic", [anthropic_stream({"type": "text_delta", "text": "yes"})], 1),
        ("systemone", [(200, {"answers": {"q0": {"type": "noul", "noul": 7}}})], None),
    ],
)
def test_a_score_comes_from_the_likeliest_tokens_or_else_from_the_word(
    keeper, solo, server, provider, answers, score
):
    keeper.connections.add("judge", provider=provider, base_url=server.url, model="judge")
    with_a_past(solo, ["harbour"]).configure(excerpt_min=0, excerpt_max=0)
    server.answers += answers
    solo.reply().finish()
    assert solo.upkeep.decisions()[0].verdicts[0].score == pytest.approx(score)


def test_default_names_the_default_connection(server, monkeypatch):
    monkeypatch.setenv("STORYKEEPER_BASE_URL", server.url)
    monkeypatch.setenv("STORYKEEPER_MODEL", "usual")
    server.otherwise = lambda body: about("chapel")(body) if "logprobs" in body else [chunk("Aye.", "stop")]
    with storykeeper.open(helper="none") as keeper:
        connect(keeper, server)
        chat = with_a_past(keeper.create_chat(["Mira"], "Asha"))
        chat.configure(decision_model="default")
        assert (recalled_scenes(chat), chat.upkeep.decision_model) == ([(5, 6)], "usual")


# --- Scene ends ---


@both_protocols
def test_it_finds_scene_ends_in_place_of_the_helper_and_is_in_the_estimate(
    keeper, solo, server, helper, protocol
):
    connect(keeper, server, protocol)
    server.otherwise = opens_at("chapelcoin")
    solo.configure(decision_model="judge")
    talk(solo, *PLACES[:4])
    estimate = next(each for each in solo.upkeep.estimate() if each.job == "scenes")
    assert (estimate.model, estimate.paid, estimate.requests, server.seen) == ("judge", True, 8, [])
    solo.prepare()
    assert (spans(solo.scenes.all()), len(server.seen)) == ([(1, 4)], 7)
    assert not any(request.schema for request in helper.requests)
    server.otherwise = opens_at("quarrycoin")
    solo.scenes.rescan(1, 8)
    assert spans(solo.scenes.all()) == [(1, 6)]


def test_with_no_answer_the_scene_check_runs_the_ordinary_way_and_the_next_report_says_so(
    keeper, solo, server
):
    connect(keeper, server)
    server.otherwise = lambda _: FAILED
    solo.configure(decision_model="judge", recall=False)
    talk(solo, *PLACES[:2])
    solo.add("Asha", "Later, we slept.")
    solo.prepare()
    assert spans(solo.scenes.all()) == [(1, 4)]
    assert solo.reply().finish().report.fallbacks[0].startswith("The scene check ran the ordinary way")
    assert solo.reply().finish().report.fallbacks == ()


def test_cues_decide_only_the_messages_that_got_no_answer(keeper, solo, server):
    connect(keeper, server)
    server.otherwise = deciding(lambda last, _: FAILED if "docks" in last else 0.1)
    solo.configure(decision_model="judge", scene_interval=20)
    for where in ("docks", "mill"):
        talk(solo, *PLACES[:3])
        solo.add("Mira", f"The next morning, they met at the {where}.")
    talk(solo, *PLACES[:3])
    solo.prepare()
    assert spans(solo.scenes.all()) == [(1, 6)]


def test_the_newest_128_decisions_are_kept_without_the_story_s_text(tmp_path):
    with storykeeper.open(model=lambda _: "no", helper="none") as keeper:
        chat = keeper.create_chat(["Mira", "Kaito"], "Asha")
        chat.configure(decision_model="default", auto_visibility=True)
        for _ in range(130):
            chat.add("Asha", "The emerald.")
        kept = chat.upkeep.decisions()
    assert [len(kept), kept[0].verdicts[0].subject] == [128, "Mira, message 130"]
    assert "emerald" not in str(kept)


def test_real_log_probabilities_drive_a_scene_check_and_a_recall(keeper, solo, real_model, monkeypatch):
    for limit in ("SHORTEST_STAGE", "LONGEST_STAGE", "WHOLE_REPLY"):
        monkeypatch.setattr(judge, limit, 600)  # the test machine may be busy
    # So low a threshold takes any answer for a yes, which shows that the scores decide.
    keeper.connections.add("judge", base_url=real_model, model="smol", decision_threshold=0.001)
    solo.configure(decision_model="judge")
    talk(solo, "harbour", "chapel")
    solo.prepare()
    assert spans(solo.scenes.all()) == [(1, 3)]
    solo.window.mark(solo.add("Asha", "Good morning!").number)
    assert solo.prompt().report.scenes == ()
    assert recalled_scenes(solo) == [(1, 3)]
    made = solo.upkeep.decisions()
    assert [each.matter for each in made] == ["messages to quote", "scenes to recall", "scene ends"]
    assert all(0 < verdict.score < 1 for each in made for verdict in each.verdicts)
