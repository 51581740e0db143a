"""What the user decided about a scene stays with its messages, wherever its breaks move."""

import json

import pytest
from support.processes import cli
from support.stories import CopyingHelper, recalled, sent, stored_bytes, write_json
from support.summarisers import PLACES, kinds_of_problem, spans

import storykeeper
from storykeeper import InvalidInput

SIGHTS = [*PLACES, "volcano", "windmill", "cavern", "bridge"]
ALL = list(range(1, 14))
MINE = "They swore an oath by the tower."


@pytest.fixture
def helper():
    return CopyingHelper()


def wording(number, opens):
    return f"{'Later' if opens else 'Then'}, we came upon the {SIGHTS[number - 1]}."


@pytest.fixture
def story(solo):
    """Scenes of messages 1 to 6 and 7 to 12, with a place of its own in each message."""
    for number in ALL:
        solo.add(["Mira", "Asha"][number % 2], wording(number, number in (7, 13)))
    solo.window.mark(13)
    solo.prepare()
    assert spans(solo.scenes.all()) == [(1, 6), (7, 12)]
    return solo


def move_the_break(chat, before, was=7):
    chat.edit(was, wording(was, False))
    chat.edit(before, wording(before, True))
    chat.scenes.rescan(1, 13)
    assert spans(chat.scenes.all()) == [(1, before - 1), (before, 12)]


def recapped(chat):
    """The numbers of the messages that some recap tells of."""
    told = " ".join(each.text for each in chat.summaries.all("recap"))
    return [number for number, place in enumerate(SIGHTS, 1) if place in told]


def remembered(chat, reader="Mira"):
    return [number for number, place in enumerate(SIGHTS, 1) if place in recalled(chat, place, reader)]


@pytest.fixture
def displaced(story):
    story.scenes.edit(1, MINE)
    story.scenes.enable(1, False)
    move_the_break(story, 10)
    return story


def test_a_hand_written_recap_whose_scene_is_cut_anew_is_kept_as_an_entry(displaced):
    [entry] = displaced.summaries.all()
    assert (entry.kind, entry.first, entry.last, entry.text) == ("entry", 1, 6, MINE)
    assert (entry.state, MINE in sent(displaced)) == ("disabled", False)
    displaced.scenes.enable(1)
    assert (displaced.summaries.get(entry.id).state, MINE in sent(displaced)) == ("needs review", True)
    displaced.scenes.rescan(1, 13)
    displaced.summaries.approve(entry.id)
    displaced.prepare()
    assert (displaced.summaries.get(entry.id).state, kinds_of_problem(displaced)) == ("ready", [])


def test_it_is_the_recap_again_if_its_scene_comes_back(displaced):
    move_the_break(displaced, 7, was=10)
    recap = displaced.scenes.enable(1).recap
    assert (recap.text, recap.by_hand, displaced.summaries.all()) == (MINE, True, [])
    with pytest.raises(InvalidInput, match="scene 1"):
        displaced.scenes.rescan(1, 13)


def test_once_it_is_accepted_as_an_entry_its_scene_can_come_back_with_a_recap_of_its_own(displaced):
    [entry] = displaced.summaries.all()
    displaced.scenes.enable(1)
    displaced.summaries.approve(entry.id)
    move_the_break(displaced, 7, was=10)
    assert (recapped(displaced), displaced.summaries.get(entry.id).text) == (ALL[:12], MINE)


def test_it_can_be_erased(keeper, displaced):
    displaced.summaries.delete(displaced.summaries.all()[0].id)
    assert (displaced.summaries.all(), b"oath" in stored_bytes(keeper)) == ([], False)


@pytest.mark.parametrize("before", [4, 10])
def test_a_deleted_recap_is_not_written_again_and_the_rest_of_the_story_is(story, before):
    story.scenes.delete_recap(1)
    move_the_break(story, before)
    assert (recapped(story), remembered(story)) == (ALL[6:12], ALL)
    assert story.upkeep.health() == story.upkeep.estimate() == []
    story.summaries.rewrite([story.scenes.delete_recap(number).recap.id for number in (1, 2)])
    assert recapped(story) == ALL[:12]


def test_a_recap_that_is_deleted_while_it_is_being_written_is_not_stored(keeper, story):
    def helper(request):
        story.scenes.delete_recap(1)
        return CopyingHelper()(request)

    story.edit(2, "Then we saw a zeppelin.")
    with storykeeper.open(helper=helper) as other:
        other.chat(story.id).prepare()
    assert (story.scenes.get(1).recap.state, b"Told: harbour" in stored_bytes(keeper)) == ("deleted", False)


def test_a_disabled_stretch_is_shown_in_each_scene_that_holds_some_and_can_be_enabled(story):
    story.scenes.enable(1, False)
    move_the_break(story, 4)
    assert [each.enabled for each in story.scenes.all()] == [False, False]
    assert [each.disabled for each in story.scenes.all()] == [((1, 3),), ((4, 6),)]
    assert (remembered(story), recapped(story)) == (ALL[6:], ALL[6:12])
    assert story.scenes.enable(2).enabled
    assert remembered(story) == ALL[3:]


def test_a_rescan_leaves_a_disabled_stretch_in_a_scene_that_can_be_enabled(story):
    story.scenes.enable(2, False)
    story.edit(13, wording(13, False))
    story.scenes.rescan(1, 13)
    assert [each.enabled for each in story.scenes.all()] == [True, False]


def test_an_audience_stays_with_its_messages_and_can_be_lifted(story):
    story.scenes.set_audience(1, [])
    move_the_break(story, 4)
    assert [each.decided_by for each in story.scenes.all()] == ["user", "user"]
    story.scenes.set_audience(2, None)
    assert remembered(story) == ALL[3:]


def test_a_deleted_recollection_is_not_written_again(story):
    story.configure(recollections=True)
    story.scenes.set_recollection(1, "Mira", None)
    move_the_break(story, 4)
    [first], [second] = (each.recollections for each in story.scenes.all())
    assert (first.state, second.state) == ("deleted", "ready")
    assert [place in second.text for place in SIGHTS[4:8]] == [False, False, True, True]


@pytest.fixture
def decided(story):
    story.scenes.delete_recap(1)
    story.scenes.set_audience(2, [])
    move_the_break(story, 10)
    story.scenes.enable(2, False)
    return story


def assert_decided(chat):
    chat.prepare()
    assert (recapped(chat), remembered(chat)) == ([], [*ALL[:6], 13])
    assert [(each.decided_by, each.enabled) for each in chat.scenes.all()] == [
        ("user", True),
        ("user", False),
    ]


def test_branches_archives_and_backups_carry_the_choices(decided, helper, tmp_path):
    assert_decided(decided.branch(13))
    decided.export(tmp_path / "story.json")
    with storykeeper.open(tmp_path / "imported", helper=helper) as other:
        assert_decided(other.import_chat(tmp_path / "story.json"))
    storykeeper.backup(tmp_path / "all.zip")
    storykeeper.restore(tmp_path / "all.zip", tmp_path / "restored")
    with storykeeper.open(tmp_path / "restored", helper=helper) as other:
        assert_decided(other.chat(decided.id))


def test_a_sequel_keeps_to_the_choices(decided):
    sequel = decided.sequel()
    sequel.prepare()
    assert remembered(sequel) == [*ALL[:6], 13]
    assert [place in sent(sequel) for place in SIGHTS] == [False] * 12 + [True]


def test_a_branch_inside_a_scene_whose_recap_was_deleted_gets_a_new_one(story):
    story.scenes.delete_recap(1)
    branch = story.branch(3)
    branch.scenes.end()
    branch.prepare()
    assert recapped(branch) == [1, 2, 3]


def test_merging_an_archive_adds_its_choices_where_none_was_made_here(keeper, story, helper, tmp_path):
    story.export(tmp_path / "story.json")
    with storykeeper.open(tmp_path / "elsewhere", helper=helper) as other:
        copy = other.import_chat(tmp_path / "story.json")
        copy.scenes.delete_recap(1)
        copy.scenes.set_audience(1, [])
        copy.scenes.set_audience(2, [])
        copy.export(tmp_path / "copy.json")
    story.scenes.set_audience(1, "Mira")
    keeper.import_chat(tmp_path / "copy.json")
    assert (story.scenes.get(1).recap.state, remembered(story)) == ("deleted", [*ALL[:6], 13])


def test_merging_an_archive_that_was_cut_elsewhere_loses_nothing_written(keeper, story, helper, tmp_path):
    story.configure(recollections=True)
    story.export(tmp_path / "story.json")
    with storykeeper.open(tmp_path / "elsewhere", helper=helper) as other:
        copy = other.import_chat(tmp_path / "story.json")
        copy.scenes.edit(1, MINE)
        copy.scenes.set_recollection(1, "Mira", "I was cold.")
        copy.export(tmp_path / "copy.json")
    story.scenes.end(2)
    keeper.import_chat(tmp_path / "copy.json")
    story.scenes.rescan(1, 13)
    [recollection] = story.scenes.get(1).recollections
    assert (recollection.text, recollection.state, MINE in sent(story)) == ("I was cold.", "withheld", True)
    assert story.scenes.set_recollection(1, "Mira", "I was cold.").recollections[0].state == "ready"


def test_merging_two_characters_hands_over_their_scenes(keeper, story):
    story.cast.add("Kaito")
    story.scenes.set_audience(1, "Kaito")
    keeper.characters.merge("Kaito", into="Mira")
    assert remembered(story) == ALL


def test_merging_an_older_archive_does_not_disable_again_what_was_enabled(keeper, story, tmp_path):
    story.scenes.enable(1, False)
    story.export(tmp_path / "older.json")
    story.scenes.enable(1)
    assert remembered(keeper.import_chat(tmp_path / "older.json")) == ALL


def test_an_archive_with_a_choice_that_makes_no_sense_is_refused(keeper, story, tmp_path):
    story.scenes.enable(1, False)
    story.export(tmp_path / "story.json")
    archive = json.loads((tmp_path / "story.json").read_text())
    archive["choices"][story.id][0]["kind"] = "audience"
    with pytest.raises(InvalidInput, match="a choice about a scene"):
        keeper.import_chat(write_json(tmp_path / "damaged.json", archive))


def test_the_command_line_says_which_messages_are_disabled(story):
    story.scenes.enable(1, False)
    move_the_break(story, 4)
    assert "Nobody remembers messages 4-6 until you enable" in cli("scenes", "show", story.id, 2).stdout
