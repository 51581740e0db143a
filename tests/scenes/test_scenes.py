"""Scenes, recaps and the archive, in a chat with one character."""

import json

import pytest
from support.stories import CHORES, CopyingHelper, ScriptedModel, pass_time, recalled, sent, stored_bytes

import storykeeper
from storykeeper import InvalidInput


@pytest.fixture
def helper():
    return CopyingHelper()


def play(chat, *topics, length=6):
    """A scene for each topic. The last stays open."""
    for topic in topics:
        chat.add("Asha", f"Later, we came upon the {topic}.")
        for turn in range(1, length):
            chat.add(["Asha", "Mira"][turn % 2], CHORES[turn % len(CHORES)])


def spans(chat):
    return [(scene.first, scene.last) for scene in chat.scenes.all()]


@pytest.fixture
def story(solo):
    play(solo, "lighthouse", "monastery", "vineyard")
    solo.prepare()
    return solo


@pytest.fixture
def long_ago(story):
    story.configure(max_context=1_200, memory_budget=600, tail=2)
    play(story, "harbour", "quarry", "orchard", "meadow", "glacier", "desert")
    story.prepare()
    return story


def test_the_helper_names_the_last_message_of_each_scene_and_closed_ones_get_a_recap(story):
    assert spans(story) == [(1, 6), (7, 12)]
    first, second = (scene.recap for scene in story.scenes.all())
    assert ("lighthouse" in first.text, "monastery" in first.text) == (True, False)
    assert ("monastery" in second.text, "vineyard" in second.text) == (True, False)
    assert story.upkeep.health() == story.upkeep.estimate() == []


def test_the_detector_reads_each_message_once_in_batches_of_twice_the_interval(story, helper):
    def numbers_shown():
        asked = (r.messages[-1]["content"] for r in helper.requests if r.schema)
        return [[m["number"] for m in json.loads(each)["messages"]] for each in asked]

    play(story, "harbour")
    story.prepare()
    assert numbers_shown() == [list(range(1, 11)), list(range(10, 19)), list(range(18, 25))]


def test_an_end_that_the_helper_makes_up_is_dropped(solo):
    helper = ScriptedModel()
    helper.will_say('{"last_messages": [6, 400, -3]}')
    play(solo, "lighthouse")
    with storykeeper.open(helper=helper) as keeper:
        keeper.chat(solo.id).prepare()
    assert spans(solo) == []


def test_a_break_line_ends_a_scene_with_no_model(solo):
    solo.configure(helper="none")
    pass_time(solo, 6)
    solo.add("Asha", "***\nThe inn was warm.")
    solo.add("Mira", "```\n---\n```\nThat is what the sign said.")
    solo.prepare()
    assert spans(solo) == [(1, 6)]
    assert solo.scenes.get(1).recap.model is None


def test_swiping_away_the_reply_that_moved_on_reopens_the_scene(solo, model):
    play(solo, "lighthouse")
    solo.add("Mira", "Later, we sailed.")
    solo.prepare()
    assert spans(solo) == [(1, 6)]
    solo.regenerate().finish()
    solo.prepare()
    assert spans(solo) == []


def test_an_end_that_the_user_took_away_is_not_found_again(story):
    story.scenes.reopen(1)
    story.scenes.rescan(1, 18)
    assert spans(story) == [(1, 12)]
    assert all(word in story.scenes.get(1).recap.text for word in ("lighthouse", "monastery"))


def test_a_recap_is_not_sent_while_its_scene_is_live(story):
    assert "Told:" not in sent(story)


def test_the_window_jumps_to_a_scenes_start_and_recaps_carry_the_rest(long_ago):
    prompt = long_ago.prompt("Mira")
    assert prompt.report.window_start in [scene.last + 1 for scene in long_ago.scenes.all()]
    assert prompt.report.tokens <= 1_200
    assert "lighthouse" in sent(long_ago).partition("</story_so_far>")[0]


def test_a_scene_is_recalled_with_an_excerpt_under_one_heading(long_ago):
    long_ago.add("Asha", "Do you remember the monastery?")
    prompt = long_ago.prompt("Mira")
    memories = sent(long_ago).partition("<memories>")[2]
    best = prompt.report.scenes[0]
    assert (best.first, best.last, best.no_excerpt) == (7, 12, None)
    assert memories.count("[Scene 2, messages 7–12") == 1
    assert 3 <= len({quote.number for quote in prompt.report.recalled if 7 <= quote.number <= 12}) <= 5
    assert memories.count("we came upon the monastery") == 1


def test_excerpts_and_scene_recall_can_each_be_switched_off(long_ago):
    long_ago.add("Asha", "Do you remember the monastery?")
    long_ago.configure(excerpt_min=0, excerpt_max=0)
    assert "we came upon the monastery" not in sent(long_ago)
    assert long_ago.prompt("Mira").report.scenes
    long_ago.configure(max_scenes=0)
    assert long_ago.prompt("Mira").report.nothing_recalled == "recall is off"


def test_an_open_scene_too_long_to_send_keeps_its_newest_messages_and_key_lines(solo):
    solo.configure(max_context=900, memory_budget=300)
    solo.add("Asha", "My brother Ravi stole the Vermilion Sextant from the governor.")
    pass_time(solo, 80)
    assert "Vermilion Sextant" in sent(solo).partition("<earlier_in_this_scene>")[2]


def test_an_edit_spoils_only_its_own_recap_and_at_once(long_ago, helper):
    long_ago.edit(7, "Later, we came upon the observatory.")
    assert "monastery" not in sent(long_ago)
    assert [scene.number for scene in long_ago.scenes.all() if scene.recap.state == "stale"] == [2]
    helper.requests.clear()
    assert long_ago.upkeep.fix().scenes == 1
    assert len([each for each in helper.summarised if "<transcript>" in each]) == 1
    assert "observatory" in sent(long_ago)


def test_a_deleted_message_leaves_no_trace_in_any_summary(keeper, long_ago):
    long_ago.reply().finish()
    long_ago.delete(1)
    assert b"lighthouse" not in stored_bytes(keeper)


def test_a_recap_is_written_with_the_facts_that_bear_on_it_and_redone_when_they_are_put_right(solo, helper):
    solo.facts.add("Mira", "eyes", "amber")
    solo.add("Mira", "I rub my eyes.")
    solo.scenes.end()
    solo.prepare()
    assert "amber" in solo.scenes.get(1).recap.text
    solo.facts.add("Mira", "eyes", "green")
    assert solo.scenes.get(1).recap.state == "stale"
    solo.prepare()
    assert ("green" in helper.summarised[-1], "amber" in helper.summarised[-1]) == (True, False)


def test_a_recap_is_written_with_the_users_entries_and_redone_when_they_change(solo):
    play(solo, "lighthouse", "monastery")
    entry = solo.summaries.add("The keeper was a smuggler.", 2, 3)
    solo.prepare()
    assert "smuggler" in solo.scenes.get(1).recap.text
    solo.summaries.edit(entry.id, "The keeper was a hermit.")
    assert solo.scenes.get(1).recap.state == "stale"


def test_a_story_date_is_kept_only_if_the_scene_gives_it(solo):
    helper = ScriptedModel()
    solo.configure(scene_interval=50)
    for text in ("It was Midsummer Eve when we found the lighthouse.", "We left the lighthouse."):
        solo.add("Asha", text)
        solo.scenes.end()
    helper.will_say('{"last_messages": []}')
    for _ in range(2):
        helper.will_say("When: Midsummer Eve\nThey were at the lighthouse.")
    with storykeeper.open(helper=helper) as keeper:
        keeper.chat(solo.id).prepare()
    assert [scene.date for scene in solo.scenes.all()] == ["Midsummer Eve", ""]


def test_a_hand_written_recap_is_kept_flagged_and_stops_a_rescan(story):
    story.scenes.edit(1, "They met at the tower.")
    story.edit(2, "A different line.")
    story.prepare()
    assert (story.scenes.get(1).recap.text, story.scenes.get(1).recap.state) == (
        "They met at the tower.",
        "needs review",
    )
    with pytest.raises(InvalidInput, match="scene 1"):
        story.scenes.rescan(1, 18)
    story.scenes.delete_recap(1)
    story.scenes.rescan(1, 18)
    assert story.scenes.get(1).recap.state == "deleted"


def test_a_rescan_cuts_anew_inside_its_range_only(story, helper):
    story.edit(4, "Later, we slept.")
    story.edit(10, "Later, we ate.")
    untouched = story.scenes.get(2)
    helper.requests.clear()
    story.scenes.rescan(2, 3)
    assert spans(story) == [(1, 3), (4, 6), (7, 12)]
    assert [scene.recap.state for scene in story.scenes.all()] == ["ready", "ready", "stale"]
    assert story.scenes.get(3).recap == untouched.recap


def test_a_disabled_scene_is_remembered_by_nobody(long_ago):
    long_ago.scenes.enable(2, False)
    long_ago.add("Asha", "Do you remember any abbey or cloister?")
    assert "monastery" not in sent(long_ago) + recalled(long_ago, "monastery")
    long_ago.scenes.enable(2)
    assert "monastery" in recalled(long_ago, "monastery")


def test_the_archive_is_searched_by_recaps_and_messages(story):
    story.scenes.edit(1, "They met at the tower.")
    found = {
        words: [s.number for s in story.scenes.search(words)] for words in ("towers", "monastery nets", "owl")
    }
    assert found == {"towers": [1], "monastery nets": [2], "owl": []}


def test_clearing_keeps_what_the_user_made_and_prepare_starts_afresh(story):
    story.scenes.edit(1, "They met at the tower.")
    story.facts.add("Mira", "eyes", "green")
    story.scenes.clear()
    assert [scene.recap.text for scene in story.scenes.all()] == ["They met at the tower."]
    story.prepare()
    assert (spans(story), len(story.facts.current())) == ([(1, 6), (7, 12)], 1)


def test_a_branch_keeps_earlier_recaps_for_free_and_reopens_the_scene_that_it_cuts(story, helper):
    helper.requests.clear()
    branch = story.branch(9)
    branch.prepare()
    assert (spans(branch), branch.scenes.get(1).recap.state, helper.requests) == ([(1, 6)], "ready", [])
    play(branch, "catacombs")
    branch.prepare()
    assert spans(branch) == [(1, 6), (7, 9)]
    assert spans(story) == [(1, 6), (7, 12)]


def test_a_sequel_starts_with_its_predecessors_story(story, helper):
    helper.requests.clear()
    sequel = story.sequel()
    assert ("lighthouse" in sent(sequel), helper.requests) == (True, [])
    sequel.prepare()
    assert "vineyard" in sent(sequel)
    assert story.summaries.all() == []


def test_an_old_reply_is_written_again_from_earlier_recaps_only(long_ago, model):
    long_ago.regenerate(40).finish()
    assert "lighthouse" in model.last_prompt
    assert not any(word in model.last_prompt for word in ("glacier", "desert"))


def test_an_archive_carries_scenes_and_merges_without_duplicates(keeper, long_ago, helper, tmp_path):
    long_ago.scenes.edit(1, "They met at the tower.")
    long_ago.prepare()
    long_ago.export(tmp_path / "story.json")
    before = long_ago.scenes.all()
    with storykeeper.open(tmp_path / "elsewhere", helper=helper) as other:
        copy = other.import_chat(tmp_path / "story.json")
        assert (copy.scenes.all(), sent(copy), copy.upkeep.estimate()) == (before, sent(long_ago), [])
    assert keeper.import_chat(tmp_path / "story.json").scenes.all() == before


def test_a_game_keeps_only_the_open_scene_live_and_recaps_without_command_tags(keeper, helper):
    game = keeper.create_chat(["Mira"], "Asha", "game")
    game.configure(tail=2)
    game.add("Mira", "The gate opens. [music: ominous_theme] [inventory: +silverkey]")
    play(game, "lighthouse", "monastery")
    game.add("Asha", "I knock.")
    game.prepare()
    prompt, text = game.prompt("Mira"), sent(game)
    assert prompt.report.window_start == 8
    assert text.index("came upon the monastery") < text.index("<story_so_far>") < text.index("I knock.")
    assert not any("ominous" in each or "silverkey" in each for each in helper.summarised)
    assert "lighthouse" in sent(game.sequel())


def test_a_real_model_closes_and_recaps_a_scene(real_model):
    with storykeeper.open() as keeper:
        # A small window keeps its answers short.
        keeper.connections.add("local", base_url=real_model, model="local", context_window=1_200)
        chat = keeper.create_chat(["Mira"], "Asha")
        chat.configure(max_reply=50)
        for text in (
            "Mira and Asha climb the lighthouse to light the great lamp before the storm.",
            "The lamp is broken, so Mira mends the wick with thread from her scarf.",
            "The lamp burns again, and a fishing boat finds its way into the harbour.",
            "***\nThe next morning, at the market, Asha buys Mira a new scarf.",
        ):
            chat.add("Asha", text)
        for _ in range(60):  # so small a model often fails our checks
            chat.prepare()
            if written := [each.recap for each in chat.scenes.all() if each.recap and each.recap.text]:
                break
        assert {recap.model for recap in written} == {"local"}
        assert 3 in [each.last for each in chat.scenes.all()]  # it may see an end sooner as well


def paid_requests(estimates):
    return sum(each.requests for each in estimates if each.paid)


@pytest.mark.parametrize("cast", [["Mira"], ["Mira", "Kaito"]])
def test_rewriting_is_estimated_first_and_the_estimate_changes_nothing(keeper, helper, cast):
    chat = keeper.create_chat(cast, user="Asha")
    chat.configure(helper="none")
    for topic in ("lighthouse", "monastery", "vineyard"):
        play(chat, topic)
        chat.scenes.end()
    chat.prepare()
    chat.configure(helper=None)
    before = chat.scenes.all(), chat.upkeep.estimate()
    estimate = chat.summaries.rewrite_estimate()
    assert (helper.requests, (chat.scenes.all(), chat.upkeep.estimate())) == ([], before)
    chat.summaries.rewrite()
    assert paid_requests(estimate) == len(helper.requests) == 3 * len(cast)


def test_a_rescan_is_estimated_for_its_range_alone(story, helper):
    play(story, "harbour", "quarry", length=40)
    helper.requests.clear()
    due = story.upkeep.estimate()
    estimate, *if_it_is_cut_anew = story.scenes.rescan_estimate(1, 6)
    assert (helper.requests, story.upkeep.estimate()) == ([], due)
    story.scenes.rescan(1, 6)
    assert (estimate.job, estimate.requests) == ("scenes", len(helper.requests))
    assert all(each.guessed for each in if_it_is_cut_anew)
    of_the_whole = {each.job: each.requests for each in story.scenes.rescan_estimate()}
    assert of_the_whole["summaries"] > sum(
        each.requests for each in if_it_is_cut_anew if each.job == "summaries"
    )


def test_a_scene_joined_to_a_disabled_one_is_in_use_without_that_half(story):
    story.scenes.enable(1, False)
    story.scenes.reopen(1)
    assert (spans(story), story.scenes.get(1).enabled) == ([(1, 12)], True)
    assert (recalled(story, "lighthouse"), "monastery" in recalled(story, "monastery")) == ("", True)


def test_what_is_archived_in_the_open_scene_gets_an_entry_while_it_is_out_of_the_window(story):
    story.configure(recall=False)
    for number in (13, 14):
        story.archive(number)
    assert "vineyard" not in sent(story)
    story.prepare()
    [entry] = story.summaries.all()
    assert (entry.first, entry.last, entry.text in sent(story), "vineyard" in entry.text) == (
        13,
        14,
        True,
        True,
    )
    assert story.upkeep.estimate() == []
    for number in (13, 14):
        story.archive(number, False)
    assert entry.text not in sent(story)
