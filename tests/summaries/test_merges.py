"""A story of any length stays inside one budget, because its summaries are merged."""

import re

import pytest
from support.stories import CHORES, CopyingHelper, line, sent, text_of, write_json
from support.summarisers import settle

import storykeeper

PLACES = [f"place{letter}{digit}" for letter in "abcd" for digit in range(8)]


@pytest.fixture
def helper():
    return CopyingHelper()


def tour(chat, places):
    for place in places:
        chat.add("Asha", f"We saw {place}, and it was as odd as any we had seen on our way so far.")
        chat.add("Mira", "So it was. " * 12)
        chat.scenes.end()


@pytest.fixture
def saga(solo):
    solo.configure(max_context=1_500, memory_budget=700, tail=2)
    tour(solo, PLACES)
    return solo


def story_so_far(chat, reader="Mira"):
    return sent(chat, reader).partition("<story_so_far>")[2].partition("</story_so_far>")[0]


def told_places(chat):
    return [place for place in PLACES if place in sent(chat)]


def test_summaries_past_their_share_are_merged_and_nothing_is_left_out(saga):
    saga.prepare()
    report = saga.prompt("Mira").report
    assert saga.summaries.all("merge")
    assert report.sections["chat_summary"] <= 0.75 * 700
    assert (told_places(saga), report.fallbacks, saga.upkeep.health()) == (PLACES, (), [])
    assert saga.scenes.get(1).recap.state == "covered"


def test_recaps_of_live_scenes_wait(saga):
    saga.prepare()
    assert max(merge.last for merge in saga.summaries.all("merge")) < saga.window.start


def test_what_is_played_after_an_import_is_merged_while_the_import_waits(keeper, tmp_path):
    old = line("Asha", "We saw the lighthouse."), line("Mira", "So we did.")
    chat = keeper.import_chat(write_json(tmp_path / "log.jsonl", *old))
    chat.scenes.end()
    chat.configure(max_context=1_500, memory_budget=700, tail=2)
    tour(chat, PLACES)
    with storykeeper.open(helper="none", background=True) as busy:
        busy.chat(chat.id)
        settle(busy)
    assert min(merge.first for merge in chat.summaries.all("merge")) == 3
    assert ("lighthouse" in story_so_far(chat), chat.prompt("Mira").report.fallbacks) == (False, ())
    chat.prepare()
    assert ("lighthouse" in story_so_far(chat), chat.upkeep.health()) == (True, [])


def test_a_sequel_is_merged_from_its_first_scene_while_the_import_before_it_waits(keeper, tmp_path):
    old = line("Asha", "We saw the lighthouse."), line("Mira", "So we did.")
    chat = keeper.import_chat(write_json(tmp_path / "log.jsonl", *old)).sequel()
    chat.configure(max_context=1_500, memory_budget=700, tail=2)
    tour(chat, PLACES)
    with storykeeper.open(helper="none", background=True) as busy:
        busy.chat(chat.id)
        settle(busy)
    assert (chat.scenes.get(1).recap.state, "lighthouse" in story_so_far(chat)) == ("covered", False)
    chat.prepare()
    assert ("lighthouse" in story_so_far(chat), chat.upkeep.health()) == (True, [])


def test_an_old_edit_redoes_only_the_merges_above_it_and_their_parts_stand_in_meanwhile(saga, helper):
    saga.prepare()
    above = [merge for merge in saga.summaries.all("merge") if merge.first <= 3 <= merge.last]
    saga.edit(3, "We saw nothing but mist on that long day.")
    assert (PLACES[0] in sent(saga), PLACES[1] in sent(saga)) == (True, False)
    helper.requests.clear()
    saga.prepare()
    assert len(helper.summarised) == 1 + len(above)
    assert "nothing" in story_so_far(saga)


def test_the_originals_can_be_brought_back_and_stay_unmerged(saga):
    saga.prepare()
    merges = [merge.id for merge in saga.summaries.all("merge") if merge.first == 1]
    saga.summaries.enable(merges, False)
    saga.prepare()
    assert saga.scenes.get(1).recap.state == "ready"


def test_a_merge_that_is_no_shorter_is_dropped_quietly_and_not_paid_for_twice(saga, helper):
    merges_asked = []

    def long_winded(request):
        if "<summaries>" in (shown := request.messages[-1]["content"]):
            merges_asked.append(shown)
            return [f"{shown} And there was more."]
        return helper(request)

    with storykeeper.open(helper=long_winded) as keeper:
        chat = keeper.chat(saga.id)
        chat.prepare()
        chat.prepare()
        assert [problem.kind for problem in chat.upkeep.health()] == ["crowded"]
    assert len(merges_asked) == len(set(merges_asked)) > 0
    assert saga.summaries.all("merge") == []
    assert PLACES[0] in story_so_far(saga)
    assert saga.prompt("Mira").report.tokens <= 1_500


def test_each_audiences_text_is_merged_apart(group, helper):
    group.configure(max_context=1_500, memory_budget=700, tail=2)
    for place in PLACES:
        group.add("Asha", f"The treasure of {place} is mine, and I mean to keep it.", whisper_to=["Mira"])
        group.add("Kaito", CHORES[0])
        group.add("Mira", "So it was. " * 8)
        group.scenes.end()
    group.prepare()
    assert group.summaries.all("merge")
    assert (PLACES[0] in story_so_far(group), "place" in sent(group, "Kaito")) == (True, False)
    assert "weather" in story_so_far(group, "Kaito")


def test_the_start_of_the_prompt_changes_only_when_the_window_jumps(solo):
    solo.configure(max_context=3_000, memory_budget=700, helper="none")
    changes, previous = [], None
    for place in PLACES * 2:
        tour(solo, [place])
        solo.prepare()
        prompt = solo.prompt("Mira")
        if (
            previous
            and prompt.messages[: previous.stable_messages] != previous.messages[: previous.stable_messages]
        ):
            changes.append(prompt.report.window_start != previous.report.window_start)
        previous = prompt
    assert PLACES[0] in text_of(previous)
    assert changes == [True] * len(changes) and 0 < len(changes) < 4


def test_a_private_scene_keeps_its_place_among_merged_shared_ones(group):
    group.configure(max_context=1_500, memory_budget=700, tail=2)
    for place in PLACES:
        group.add("Asha", f"We saw {place}, and it was as odd as any we had seen on our way so far.")
        group.add("Mira", "So it was. " * 12)
        if place not in (PLACES[1], PLACES[9]):
            group.add("Kaito", "So it was.")
        group.scenes.end()
    group.prepare()
    told = story_so_far(group)
    assert group.summaries.all("merge") and PLACES[1] not in sent(group, "Kaito")
    assert re.findall(r"place\w+", told)[:12] == PLACES[:12]


def test_audiences_that_take_turns_still_come_to_fit(group):
    group.configure(max_context=1_500, memory_budget=700, tail=2)
    for turn, place in enumerate(PLACES * 2):
        group.add("Asha", f"We saw {place}, and it was as odd as any we had seen on our way so far.")
        for speaker in ["Mira", "Kaito"][: 1 + turn % 2]:
            group.add(speaker, "So it was. " * 12)
        group.scenes.end()
    group.prepare()
    assert (group.upkeep.health(), group.prompt("Mira").report.fallbacks) == ([], ())
    assert all(place in story_so_far(group) for place in PLACES)


def test_a_merge_of_more_scenes_is_given_more_words(solo, helper):
    solo.configure(scenes=False)
    for place in PLACES[:16]:
        solo.add("Asha", " ".join(f"{place}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz") * 3)
    solo.configure(memory_budget=2_000)
    ids = [solo.summaries.add(solo.message(n).text, n, n).id for n in range(1, 17)]
    limits = []
    for chosen in (ids[:4], ids[4:]):
        solo.summaries.combine(chosen)
        limits.append(int(re.search(r"at most (\d+) words", helper.requests[-1].messages[0]["content"])[1]))
    assert limits[1] > 1.5 * limits[0]


def test_beside_state_summaries_wait_for_a_full_merge_and_are_thinned_quietly(solo):
    solo.configure(max_context=3_000, memory_budget=1_000, tail=2)
    for number in range(40):
        solo.state.add(f"Pim keeps relic number {number} in the cellar under the mill.")
    for places in (PLACES[:3], PLACES[3:8], PLACES[8:14]):
        tour(solo, places)
        solo.add("Asha", "We rest.")
        solo.window.mark(solo.messages()[-1].number)
        solo.prepare()
        report = solo.prompt("Mira").report
        assert (solo.upkeep.health(), [each for each in report.fallbacks if "summaries" in each]) == ([], [])
        assert PLACES[0] in story_so_far(solo) and places[-1] in story_so_far(solo)
        assert report.sections["chat_summary"] <= 200
    assert [len(re.findall(r"place\w+", each.text)) for each in solo.summaries.all("merge")] == [6, 6]
