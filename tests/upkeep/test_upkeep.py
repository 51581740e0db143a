import threading
import time

import pytest
from support.mock_provider import HANG, chunk
from support.stories import line, sent, write_json
from support.summarisers import (
    PLACES,
    Scribe,
    copying,
    eventually,
    kinds_of_problem,
    settle,
    spans,
    talk,
    talk_daily,
)

import storykeeper
from storykeeper import ModelError
from storykeeper.jobs import Step
from storykeeper.upkeep import plan


@pytest.fixture
def helper():
    return Scribe()


@pytest.fixture
def busy(model, helper):
    """A second keeper on the same folder, with the background thread."""
    with storykeeper.open(model=model, helper=helper, background=True) as keeper:
        yield keeper


@pytest.fixture
def diary(keeper):
    """A conversation with six finished days."""
    chat = keeper.create_chat(["Mira"], user="Asha", mode="conversation")
    talk_daily(chat, "2026-03-02", 7)
    return chat


@pytest.fixture
def imported(keeper, tmp_path):
    lines = [
        line(speaker, f"{opening} the {place} and its {place}{speaker}.")
        for place in PLACES[:4]
        for speaker, opening in [("Asha", "Later we saw"), ("Mira", "I like"), ("Asha", "So do I like")]
    ]
    return keeper.import_chat(write_json(tmp_path / "log.jsonl", *lines))


@pytest.fixture
def clock(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


def after_a_change(busy, chat):
    busy._engine.wake(chat.id)
    settle(busy)


def test_the_helper_is_the_chats_own_then_the_default_then_the_model_that_replies(server):
    with storykeeper.open() as keeper:
        chat = keeper.create_chat(["Mira"])
        assert chat.upkeep.helper is None
        for name in ("replies", "default", "own"):
            keeper.connections.add(name, base_url=server.url, model=name)
        assert chat.upkeep.helper == "replies"
        keeper.connections.set_default_helper("default")
        assert chat.upkeep.helper == "default"
        chat.configure(helper="own")
        assert chat.upkeep.helper == "own"
        chat.configure(helper="none")
        assert chat.upkeep.helper is None


def test_the_background_makes_at_most_four_paid_requests_for_each_reply(busy, diary, helper):
    chat = busy.chat(diary.id)
    settle(busy)
    assert [day.day[-1] for day in chat.summaries.all()] == ["2", "3", "4", "5"]
    assert len(helper.requests) == 4
    list(chat.reply())
    eventually(lambda: len(chat.summaries.all()) > 6)


def test_a_step_that_never_resolves_runs_once_a_change(busy, solo, monkeypatch):
    runs = []
    monkeypatch.setitem(
        plan.JOBS, "audiences", plan.JobRules("Stuck", lambda _: [Step("audiences", "stuck", runs.append)])
    )
    for changes in (1, 2):
        after_a_change(busy, solo)
        assert len(runs) == changes


def test_a_crash_in_the_background_is_named_by_health_without_its_text(busy, diary, helper):
    helper.next = [lambda: {}["sk-secret"]]
    after_a_change(busy, diary)
    assert diary.upkeep.health()[0].text == "Summarising met a KeyError. Run prepare to see it."


def test_imported_history_waits_for_prepare_which_is_estimated_first(busy, imported, helper):
    chat = busy.chat(imported.id)
    list(chat.reply())
    settle(busy)
    estimate = chat.upkeep.estimate()
    assert (helper.requests, kinds_of_problem(chat)) == ([], ["gap"])
    assert {(each.job, each.model, each.paid, each.tokens > 0) for each in estimate} == {
        ("scenes", "function", True, True),
        ("summaries", "function", True, True),
    }
    seen = []
    chat.prepare(seen.append)
    assert list(dict.fromkeys(each.stage for each in seen)) == ["Finding scenes", "Summarising"]
    assert (spans(chat.scenes.all()), chat.upkeep.health()) == ([(1, 3), (4, 6), (7, 9)], [])
    assert chat.upkeep.estimate() == []


def test_the_first_reply_after_importing_a_campaign_starts_no_paid_work_on_it(busy, helper, data, server):
    busy.connections.add("vectors", base_url=server.url, embedding_model="toy")
    chat = busy.import_chat(data / "campaign.jsonl")
    chat.configure(embeddings="vectors")
    history = {message.text for message in chat.messages()}
    list(chat.reply("Matt"))
    settle(busy)
    assert helper.requests == []
    assert [texts for texts in server.embedded if len(texts) > 1 and history & set(texts)] == []
    assert sum(each.requests for each in chat.upkeep.estimate() if each.paid) > 1_000


def test_a_prepare_that_never_reached_its_model_leaves_history_waiting(keeper, busy, imported, helper, clock):
    keeper.connections.add("keyless", provider="openai", model="dear")
    imported.configure(helper="keyless")
    imported.prepare()
    assert "needs an API key" in imported.upkeep.announcement()
    imported.configure(helper=None)
    clock(10_000)
    after_a_change(busy, imported)
    assert helper.requests == []


def test_a_paused_prepare_stays_paused_and_resumes_without_paying_twice(busy, diary, helper):
    helper.next = [None, diary.upkeep.pause]
    diary.prepare()
    assert (len(diary.summaries.all()), kinds_of_problem(diary)[0]) == (2, "stopped")
    diary.summaries.generate(newest=2)
    after_a_change(busy, diary)
    assert (diary.upkeep.state, len(helper.requests)) == ("paused", 3)
    diary.prepare()
    assert (diary.upkeep.health(), len(helper.requests), len(set(helper.summarised))) == ([], 7, 7)


def test_a_cancelled_prepare_keeps_its_work_and_the_rest_waits_again(busy, imported, helper):
    helper.next = [None, None, imported.upkeep.cancel]
    imported.prepare()
    after_a_change(busy, imported)
    assert [scene.recap is not None for scene in imported.scenes.all()] == [True, False, False]
    assert (imported.upkeep.state, kinds_of_problem(imported)) == ("idle", ["gap"])


def test_a_prepare_that_was_cut_short_goes_on_in_the_background_after_a_restart(busy, imported, helper):
    def die():
        raise SystemExit

    helper.next = [None, die]
    with pytest.raises(SystemExit):
        imported.prepare()
    assert "cut short" in imported.upkeep.announcement()
    after_a_change(busy, imported)
    assert (imported.upkeep.state, imported.upkeep.health()) == ("idle", [])


def test_two_prepares_at_once_pay_once(diary, helper):
    threads = [threading.Thread(target=diary.prepare) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(helper.requests) == len(diary.summaries.all()) == 6


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        (HANG, "did not answer in time"),
        ((429, {"error": {"message": "Slow down"}}), "answered 429: Slow down"),
        ((500, {"error": {"message": "Oops"}}), "answered 500"),
        ([chunk("They walked to place5 and buried")], "broke off"),
        ([chunk("They walked to place5 and buried", "length")], "was cut off"),
        ([chunk("", "content_filter")], "refused"),
        ([chunk("I'm sorry, but I can't summarise what they buried.", "stop")], "refused"),
        ([chunk("<think>They walked.</think>", "stop")], "said nothing"),
        ([chunk("Colourless green ideas sleep furiously.", "stop")], "not about the story"),
        ([chunk("They walked and buried. " * 200, "stop")], "repeated itself"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_answer_is_never_stored_and_health_names_it(keeper, server, answer, named):
    keeper.connections.add("mock", base_url=server.url, model="m", timeout=0.2 if answer is HANG else 60)
    chat = keeper.create_chat(["Mira"], user="Asha", mode="conversation")
    talk_daily(chat, "2026-03-02", 2)
    chat.prepare()
    earlier = chat.summaries.all()
    chat.configure(helper="mock")
    talk_daily(chat, "2026-03-04", 1)

    server.otherwise = lambda _: answer
    chat.prepare()
    assert chat.summaries.all() == earlier and chat.message(3).text in sent(chat)
    assert kinds_of_problem(chat) == ["failure", "gap"] and named in chat.upkeep.health()[0].text

    server.otherwise = copying
    keeper.connections.add("mock", base_url=server.url, model="m")
    assert chat.upkeep.fix().left == [] and len(chat.summaries.all()) == 2


def test_replies_go_on_while_the_helper_hangs(busy, diary, server):
    busy.connections.add("mock", base_url=server.url, model="m")
    server.otherwise = lambda _: HANG
    diary.configure(helper="mock")
    chat = busy.chat(diary.id)
    eventually(lambda: server.seen)
    for _ in range(3):
        chat.add("Asha", "Are you there?")
        assert "".join(chat.reply()) == "As you say."
    assert len(server.seen) == 1
    server.released.set()


def test_a_broken_connection_is_left_alone_for_longer_each_time_and_then_recovers(busy, diary, helper, clock):
    def fail():
        tries.append(1)
        raise ModelError("The line is down.")

    tries, helper.next = [], [fail, fail]
    for seconds, expected in [(0, 1), (0, 1), (30, 2), (50, 2)]:
        clock(seconds)
        after_a_change(busy, diary)
        assert (len(tries), helper.requests) == (expected, [])
    clock(300)
    after_a_change(busy, diary)
    assert len(diary.summaries.all()) == 4 and "failure" not in kinds_of_problem(diary)


def test_one_bad_item_does_not_stop_the_rest_but_a_dead_connection_is_not_tried_for_each(
    keeper, diary, helper, server
):
    keeper.connections.add("mock", base_url=server.url, model="m")
    server.otherwise = lambda _: (500, {})
    diary.configure(helper="mock")
    diary.prepare()
    assert len(server.seen) == 3

    diary.configure(helper=None)
    helper.next = [None, [" "]]
    diary.prepare()
    assert [each.day for each in diary.summaries.missing()] == ["2026-03-03"]


def test_a_server_that_rejects_schemas_is_asked_again_and_its_loose_json_is_read(keeper, imported, server):
    def answer(body):
        if "response_format" in body:
            return 400, {"error": {"message": "Unknown field"}}
        asks_for_ends = "last_messages" in body["messages"][0]["content"]
        return (
            [chunk("Sure!\n```json\n{last_messages: [6,]}\n```", "stop")] if asks_for_ends else copying(body)
        )

    keeper.connections.add("mock", base_url=server.url, model="m", context_window=100_000)
    server.otherwise = answer
    imported.configure(helper="mock", max_output=100)
    imported.prepare()
    assert (spans(imported.scenes.all()), imported.upkeep.health()) == ([(1, 6)], [])
    assert {seen.body.get("max_tokens") for seen in server.seen} == {8_196}


def test_problems_are_announced_once_and_stay_marked_until_fix_repairs_them(imported, helper):
    imported.prepare()
    imported.scenes.edit(1, "My own words.")
    assert imported.upkeep.announcement() is None and not imported.upkeep.needs_attention
    for number in (2, 5, 8):
        imported.edit(number, f"I prefer gingerbread{number}.")
    helper.next = [[" "]] * 10
    imported.prepare()
    helper.next, settings = [], imported.settings

    news = imported.upkeep.announcement()
    assert "said nothing" in news and "Fix can repair" in news and "affected" in news
    assert imported.upkeep.announcement() is None and imported.upkeep.needs_attention

    fixed = imported.upkeep.fix()
    assert (fixed.scenes, [(each.kind, each.scenes) for each in fixed.left]) == (2, [("review", (1,))])
    assert (imported.settings, imported.scenes.get(1).recap.text) == (settings, "My own words.")
    imported.summaries.approve()
    assert imported.upkeep.announcement() is None and not imported.upkeep.needs_attention


def test_fix_does_not_ask_twice_about_a_scene_that_it_could_not_decide(group, helper):
    talk(group, "fog")
    group.scenes.end()
    assert [(each.kind, each.scenes) for each in group.upkeep.fix().left] == [("participants", (1,))]
    asked = len(helper.requests)
    assert group.upkeep.fix().scenes == 0 and len(helper.requests) == asked


def test_health_names_guessed_knowledge_and_summaries_that_crowd_the_prompt(keeper, tmp_path):
    lines = [line("Asha", "Hello."), line("Mira", "Welcome."), line("Kaito", "Sorry I am late.")]
    chat = keeper.import_chat(write_json(tmp_path / "log.jsonl", *lines))
    chat.configure(scenes=False, memory_budget=100)
    chat.summaries.add("They talked for a long time. " * 40)
    assert kinds_of_problem(chat) == ["unconfirmed knowledge", "crowded"]


def test_a_sequels_health_names_an_earlier_chat_whose_recap_it_has_lost(solo):
    solo.configure(helper="none")
    talk(solo, 4)
    solo.scenes.end()
    solo.prepare()
    sequel = solo.sequel()
    assert sequel.upkeep.health() == []
    solo.edit(1, "We sailed for Zanzibar instead.")
    [problem] = sequel.upkeep.health()
    assert solo.id in problem.text
    solo.prepare()
    assert sequel.upkeep.health() == []


@pytest.mark.parametrize(
    "refusal",
    [
        "I'm not going to summarise what Asha and Mira did at the harbour.",
        "When: winter\nI'm sorry, but Asha and Mira at the harbour is too much.",
        "The harbour scene of Asha and Mira is vivid, but I can't write a summary of it.",
    ],
)
def test_a_refusal_that_names_the_story_is_no_recap(solo, helper, refusal):
    talk(solo, "harbour")
    solo.scenes.end()
    helper.next = [['{"last_messages": []}'], [refusal]]
    solo.prepare()
    assert solo.scenes.get(1).recap is None
    assert "refused" in solo.upkeep.health()[0].text


def test_switching_automatic_summaries_on_leaves_the_backlog_to_a_backfill(helper):
    with storykeeper.open(helper=helper, background=True) as keeper:
        chat = keeper.create_chat(["Mira"], "Asha")
        chat.configure(scenes=False, summary_interval=1)
        talk(chat, *PLACES)
        chat.configure(auto_summary=True)
        settle(keeper)
        assert spans(chat.summaries.all()) == [(17, 18)]


def test_a_chat_that_is_deleted_while_its_work_is_planned_is_no_failure(
    keeper, busy, diary, monkeypatch, caplog
):
    def deleted_meanwhile(context):
        keeper.delete_chat(diary.id)
        return context.loaded

    monkeypatch.setitem(plan.JOBS, "corrections", plan.JobRules("Deleting", deleted_meanwhile))
    busy.chat(diary.id)
    eventually(lambda: not keeper.chats())
    settle(busy)
    assert caplog.messages == []


@pytest.mark.parametrize("takes_schemas", [True, False])
def test_a_request_that_is_sent_again_counts_against_the_four_and_in_usage(
    keeper, busy, diary, server, takes_schemas
):
    keeper.connections.add("mock", base_url=server.url, model="m")
    server.headers = {"retry-after": "0"}
    server.otherwise = lambda body: (429 if takes_schemas or "response_format" not in body else 400, {})
    for n in range(4):
        diary.add("Asha", f"(OOC: Mira has {n + 2} cats.)")
    diary.configure(helper="mock")
    after_a_change(busy, diary)
    assert len(server.seen) == diary.upkeep.usage()[0].requests == 4


def test_a_wait_from_before_the_clock_was_put_back_is_over(busy, diary, helper, clock):
    def fail():
        raise ModelError("Down.")

    helper.next = [fail]
    after_a_change(busy, diary)
    assert diary.summaries.all() == []
    clock(-86_400)
    after_a_change(busy, diary)
    assert diary.summaries.all()
