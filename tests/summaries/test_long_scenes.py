"""A long scene is recapped in parts, the older ones while it is still open."""

import pytest
from support.state_writer import section
from support.stories import CopyingHelper, sent, stored_bytes
from support.summarisers import kinds_of_problem, spans

from storykeeper.story.text import estimate_tokens


@pytest.fixture
def helper():
    return CopyingHelper()


def play(chat, first, last):
    """Messages of about 100 tokens. Every tenth has a word of its own."""
    for number in range(first, last + 1):
        found = f"I see relic{number}x." if number % 10 == 1 else "I paddle."
        chat.add("Asha" if number % 2 else "Mira", found + " So we row on and on in the fog." * 12)


def told(helper):
    return [text for request in helper.requests if (text := section(request, "transcript"))]


@pytest.fixture
def chat(solo):
    solo.configure(scene_interval=10, max_context=8_000, memory_budget=2_000, recall=False)
    return solo


def test_a_typo_in_a_long_scene_redoes_one_part(chat, helper):
    play(chat, 1, 200)
    chat.scenes.end()
    [estimate] = [each for each in chat.upkeep.estimate() if each.job == "summaries"]
    chat.prepare()
    assert 6 < len(told(helper)) <= estimate.requests
    assert max(map(estimate_tokens, told(helper))) <= 3_000

    for number in (100, 4):
        helper.requests.clear()
        chat.edit(number, chat.message(number).text.replace("I paddle.", "I paddled."))
        chat.prepare()
        assert len(told(helper)) == 1
    recap = chat.scenes.get(1).recap.text
    assert recap.index("relic1x") < recap.index("relic101x") < recap.index("relic191x")


def test_what_leaves_the_window_of_an_open_scene_is_summarised_and_not_paid_for_again(chat, helper):
    for first in range(1, 120, 10):
        play(chat, first, first + 9)
        chat.prepare()
    stretches = spans(chat.summaries.all("stretch"))
    assert stretches[0][0] == 1 and chat.window.start - 1 <= stretches[-1][1] < 115
    assert "Told: relic1x paddle" in sent(chat) and "key lines" not in sent(chat)

    chat.scenes.end()
    assert "Told: relic1x paddle" in sent(chat)
    chat.prepare()
    assert sum(len(each.splitlines()) for each in told(helper)) == 120
    assert (chat.summaries.all("stretch"), kinds_of_problem(chat)) == ([], [])
    assert all(f"relic{number}x" in chat.scenes.get(1).recap.text for number in range(1, 120, 10))


def test_a_short_open_scene_costs_nothing(chat, helper):
    play(chat, 1, 30)
    chat.prepare()
    assert told(helper) == []


def test_a_stretch_that_the_user_edited_outlasts_the_scenes_end(chat):
    play(chat, 1, 90)
    chat.prepare()
    mine = chat.summaries.edit(chat.summaries.all("stretch")[0].id, "My own words.")
    chat.scenes.end()
    chat.prepare()
    assert chat.summaries.all("stretch") == [mine]
    assert "My own words." in sent(chat)


def test_deleting_a_recap_that_is_not_written_yet_erases_its_stretches(keeper, chat):
    play(chat, 1, 60)
    chat.prepare()
    chat.scenes.end()
    chat.scenes.delete_recap(1)
    chat.prepare()
    assert b"Told: relic1x paddle" not in stored_bytes(keeper)


def test_a_stretch_is_cut_anew_where_a_scene_turns_out_to_have_ended(chat):
    play(chat, 1, 90)
    chat.prepare()
    chat.scenes.end(10)
    chat.prepare()
    assert "relic11x" not in chat.scenes.get(1).recap.text
    assert spans(chat.summaries.all("stretch"))[0][0] == 11


def test_someone_who_was_not_there_loses_the_stretches_with_the_scene(group):
    group.configure(scene_interval=10, max_context=8_000, memory_budget=2_000, recall=False)
    play(group, 1, 80)
    group.prepare()
    group.scenes.end()
    assert ("relic1x" in sent(group, "Mira"), "relic" in sent(group, "Kaito")) == (True, False)


def test_a_scene_that_never_ends_is_merged_too_and_its_merges_outlast_its_end(chat, helper):
    chat.configure(max_context=2_500, memory_budget=400)
    play(chat, 1, 300)
    chat.prepare()
    merges = spans(chat.summaries.all("merge"))
    assert merges and "relic1x" in sent(chat)
    chat.scenes.end()
    helper.requests.clear()
    chat.prepare()
    assert len(told(helper)) == 1 and set(merges) <= set(spans(chat.summaries.all("merge")))
    assert "relic1x" in sent(chat) and kinds_of_problem(chat) == []
