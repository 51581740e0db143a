"""What the user adds, edits, pins and deletes stays so."""

import json

import pytest
from support.state_writer import scene, texts
from support.stories import text_of

import storykeeper


def entry(chat, words):
    [found] = [each for each in chat.state.history() if words in each.text]
    return found


def test_an_added_entry_is_for_everyone_or_for_those_named(keeper):
    chat = keeper.create_chat(["Rhys", "Vesna"], user="Tamsin")
    chat.configure(helper="none")
    secret = chat.state.add("Pim has the compass.", known_to=["Vesna"])
    chat.state.add("The bridge is down.")
    chat.cast.add("Ilo")
    assert (secret.known_to, secret.sources, secret.by_hand) == (["Vesna"], [], True)
    assert texts(chat.state.current("Vesna")) == ["Pim has the compass.", "The bridge is down."]
    assert texts(chat.state.current("Ilo")) == ["The bridge is down."]
    prompts = {name: chat.prompt(name) for name in ("Rhys", "Vesna")}
    assert "compass" in text_of(prompts["Vesna"]) and "compass" not in text_of(prompts["Rhys"])
    assert prompts["Vesna"].report.sections["state"] > prompts["Rhys"].report.sections["state"] > 0


@pytest.mark.parametrize(
    "bad", [{"text": " "}, {"text": "x" * 1_001}, {"text": "Fine.", "known_to": ["Nobody"]}]
)
def test_bad_input_is_refused_and_nothing_is_stored(road, bad):
    before = road.state.history()
    with pytest.raises(storykeeper.Error):
        road.state.add(**bad)
    with pytest.raises(storykeeper.Error):
        road.state.edit(before[-1].id, **bad)
    assert road.state.history() == before


def test_an_added_entry_replaces_the_helpers_and_is_replaced_by_later_events(road, helper):
    helper.replaces["Vesna has the compass."] = "Pim has"
    added = road.state.add("Vesna has the compass.")
    road.prepare()
    assert entry(road, "Pim has").replaced_by == [added.id]
    scene(road, "Tamsin: NOTE‹The compass lies in the river|Vesna has›", "Rhys: Alas.")
    road.prepare()
    assert road.state.get(added.id).status == "replaced" and road.state.get(added.id).text == added.text


def test_edits_pins_and_deletions_outlast_the_entries_being_written_again(road):
    road.state.edit(entry(road, "walnuts").id, "Tamsin is allergic to hazelnuts.")
    road.state.delete(entry(road, "Pim has").id)
    road.state.pin(entry(road, "Rhys has").id)
    road.edit(1, "Take it as my pledge.")
    road.delete(4)
    road.delete(5)
    road.prepare()
    assert [(each.text, each.pinned, each.needs_review) for each in road.state.history()] == [
        ("Rhys has the silver compass.", True, False),
        ("Tamsin is allergic to hazelnuts.", False, False),
    ]


def test_an_edited_entry_is_kept_and_flagged_when_its_message_goes(road, tmp_path):
    edited = road.state.edit(entry(road, "walnuts").id, "Tamsin must avoid nuts.")
    road.delete(3)
    road.prepare()
    assert road.state.get(edited.id).needs_review and [each.kind for each in road.upkeep.health()] == [
        "review"
    ]
    road.export(tmp_path / "road.json")
    assert "walnuts" not in (tmp_path / "road.json").read_text()
    assert not road.state.edit(edited.id).needs_review and "must avoid nuts" in text_of(road.prompt())


def test_an_edited_entry_never_reaches_someone_who_loses_sight_of_its_message(party):
    edited = party.state.edit(
        entry(party, "compass").id, "Rhys keeps the compass.", known_to=["Rhys", "Vesna"]
    )
    party.hide(2, "Vesna")
    assert party.state.history("Vesna") == [] and party.state.get(edited.id).needs_review
    assert not party.state.edit(edited.id, "Rhys keeps the compass.").needs_review
    assert party.state.history("Vesna") == []
    party.state.edit(edited.id, known_to=["Vesna"])
    assert texts(party.state.current("Vesna")) == ["Rhys keeps the compass."]


def test_a_pin_passes_to_the_entry_that_replaces_its_own(road):
    road.state.pin(entry(road, "Pim has").id)
    scene(road, "Tamsin: NOTE‹Tamsin has the silver compass|Pim has›", "Rhys: Good.")
    road.prepare()
    assert [each.text for each in road.state.history() if each.pinned] == ["Tamsin has the silver compass."]
    assert not road.state.pin(entry(road, "Tamsin has").id, False).pinned


def test_an_added_entry_counts_in_a_swipe_but_not_before_its_time(road, model):
    road.state.add("The ferryman is a spy.")
    road.regenerate(6).finish()
    assert "spy" in model.last_prompt
    road.regenerate(4).finish()
    assert "spy" not in model.last_prompt
    assert "spy" not in str(road.branch(5).state.history()) and "spy" in str(road.branch(6).state.history())


def test_clearing_memory_keeps_only_what_the_user_wrote(road):
    road.state.add("The ferryman is a spy.")
    road.scenes.clear()
    assert texts(road.state.history()) == ["The ferryman is a spy."]


def test_merging_characters_keeps_who_knows_an_entry(party, keeper):
    party.cast.add("The Stranger")
    party.state.add("The well is poisoned.", known_to=["The Stranger"])
    keeper.characters.merge("The Stranger", into="Vesna")
    assert entry(party, "well").known_to == ["Vesna"]


@pytest.mark.parametrize("erased", ["message", "chat", "chat between"])
def test_an_edited_secret_stays_one_when_its_message_is_erased(party, keeper, erased):
    number = scene(party, "Tamsin: NOTE‹Tamsin poisoned the harbourmaster›", whisper_to=["Vesna"])
    party.prepare()
    between = party.sequel()
    chat = between.sequel()
    edited = chat.state.edit(entry(chat, "poisoned").id, "Tamsin poisoned the old harbourmaster.")
    if erased == "message":
        party.delete(number)
    else:
        keeper.delete_chat(party.id if erased == "chat" else between.id)
    now = chat.state.get(edited.id)
    assert (now.known_to, now.needs_review) == (["Vesna"], erased != "chat between")


def test_an_edited_entry_is_flagged_when_someone_loses_part_of_its_scene_and_saving_restores_it(party):
    edited = party.state.edit(entry(party, "compass").id, "Rhys keeps the compass.")
    party.hide(1, "Rhys")
    assert party.state.get(edited.id).needs_review and party.state.history("Rhys") == []
    assert party.state.edit(edited.id).known_to == ["Rhys", "Vesna"]


def test_an_edited_entry_does_not_depend_on_the_scenes_before_it(road):
    edited = road.state.edit(entry(road, "walnuts").id, "Tamsin must avoid nuts.")
    road.scenes.enable(1, False)
    assert road.state.get(edited.id).known_to == ["Rhys"]


def test_a_branch_inside_a_scene_keeps_an_edit_for_review(road):
    edited = road.state.edit(entry(road, "walnuts").id, "Tamsin must avoid nuts.")
    branch = road.branch(3)
    assert branch.state.get(edited.id).needs_review and "avoid nuts" not in text_of(branch.prompt())
    branch.state.edit(edited.id)
    assert "avoid nuts" in text_of(branch.prompt())


def test_correcting_an_entry_brings_back_what_it_no_longer_replaces(road):
    road.state.edit(entry(road, "Pim has").id, "Pim wants the silver compass.")
    road.prepare()
    assert entry(road, "Rhys has").status == "current"


def test_a_deletion_holds_for_other_words_on_the_same_sentence_and_not_for_a_new_meaning(road, helper):
    road.state.delete(entry(road, "Pim has").id)
    reworded = json.dumps({"text": "The compass went to Pim at dice.", "quote": "Pim has the silver compass"})
    helper.next = [f"Rhys had lost the silver compass to Pim at dice.<state>{reworded}</state>"]
    road.edit(5, "Where is it now?")
    road.prepare()
    assert "Pim" not in str(texts(road.state.history()))
    road.edit(6, "NOTE‹Vesna has the silver compass|Rhys has›")
    road.prepare()
    assert entry(road, "Vesna has").status == "current"


def test_an_added_entry_comes_after_what_it_corrects_and_leaves_the_start_alone(road):
    before = road.prompt()
    road.state.add("Vesna has the compass.")
    after = road.prompt()
    assert after.messages[: before.stable_messages] == before.messages[: before.stable_messages]
    assert "- Pim has the silver compass.\n- Vesna has the compass." in text_of(after)
