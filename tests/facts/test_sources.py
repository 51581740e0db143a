"""What happens to a fact when its message or chat is edited, hidden, branched, continued or deleted."""

import pytest
from support.stories import push_out_of_the_window, recalled, sent, stored_bytes

import storykeeper
from storykeeper import InvalidInput

GREEN = "(OOC: Mira's eyes are green, not blue.)"
FOR_GOOD = "/correct @character Mira: home = Zanzibar"


def values(chat, reader=None):
    return [fact.value for fact in chat.facts.current(reader)]


def test_deleting_a_correction_restores_what_it_replaced(solo):
    solo.facts.add("Mira", "eyes", "blue")
    solo.delete(solo.add("Asha", GREEN).number)
    assert values(solo) == ["blue"]


def test_a_correction_comes_and_goes_with_its_version_of_the_message(solo):
    number = solo.add("Asha", GREEN).number
    solo.edit(number, "Look at the sea.")
    assert "green" not in sent(solo)
    solo.choose_version(number, 0)
    assert values(solo) == ["green"]


@pytest.mark.parametrize(
    ("first", "second", "value"),
    [
        ("/correct Mira: age = 3", "/correct Mira: age = 31", "31"),
        ("/correct Mira: age = 31", "/correct Mira: age = 3", "3"),
        ("OOC: Mira's eyes are green", "OOC: Mira's eyes are green-grey", "green-grey"),
        (GREEN, f"Look at the sea. {GREEN}", "green"),
    ],
)
def test_an_edit_leaves_only_what_the_message_now_says(solo, first, second, value):
    solo.edit(solo.add("Asha", first).number, second)
    assert [fact.value for fact in solo.facts.history()] == [value]


def test_editing_an_old_message_does_not_outrank_a_newer_correction(solo):
    old = solo.add("Asha", "Look at the sea.")
    solo.add("Asha", "/correct Mira: eyes = grey")
    solo.edit(old.number, GREEN)
    assert values(solo) == ["grey"]


def test_an_edit_elsewhere_in_the_message_does_not_bring_a_deleted_fact_back(solo):
    number = solo.add("Asha", GREEN).number
    solo.facts.delete(solo.facts.current()[0].id)
    solo.edit(number, f"{GREEN} Look at the sea.")
    assert solo.facts.history() == []


def test_a_forget_command_can_be_edited_away_and_back(solo):
    solo.facts.add("Mira", "pet", "a parrot")
    solo.facts.add("Mira", "home", "Cadiz")
    number = solo.add("Asha", "/forget parrot").number
    solo.edit(number, "/forget Cadiz")
    assert values(solo) == ["a parrot"]
    solo.edit(number, "/forget parrot")
    assert values(solo) == ["Cadiz"]


def test_a_deleted_source_leaves_nothing_in_the_file(keeper, solo):
    number = solo.add("Asha", FOR_GOOD).number
    keeper.create_chat(["Mira"], "Noor").reply().finish()
    solo.add("Asha", "/forget Mira's home")
    assert b"Zanzibar" in stored_bytes(keeper)
    solo.delete(number)
    assert b"Zanzibar" not in stored_bytes(keeper)


def test_a_deleted_fact_leaves_nothing_in_the_file(keeper, solo):
    fact = solo.facts.add("Mira", "home", "Zanzibar").fact
    solo.reply().finish()
    solo.facts.delete(fact.id)
    assert b"Zanzibar" not in stored_bytes(keeper)


def test_a_fact_erased_while_another_chat_is_replying_is_not_saved_with_that_request(keeper, solo, model):
    fact = solo.facts.add("Mira", "home", "Zanzibar", scope="character").fact
    model.will_say("Well", lambda: solo.facts.delete(fact.id), " met.")
    keeper.create_chat(["Mira"], "Noor").reply().finish()
    assert b"Zanzibar" not in stored_bytes(keeper)


@pytest.mark.parametrize("erase", [lambda chat: chat.delete(1), lambda chat: chat.delete_version(1, 0)])
def test_a_fact_edited_by_hand_outlives_its_source_without_its_words(keeper, solo, erase):
    solo.add("Asha", "/remember Mira: home = Zanzibar")
    solo.facts.edit(solo.facts.current()[0].id, value="Cadiz")
    solo.edit(1, "Hello.")
    erase(solo)
    assert values(solo) == ["Cadiz"]
    assert b"Zanzibar" not in stored_bytes(keeper)


def test_a_deleted_chat_leaves_what_it_said_for_other_stories(keeper, solo):
    solo.add("Asha", FOR_GOOD)
    solo.add("Asha", "/remember Mira: pet = a wombat")
    keeper.delete_chat(solo.id)
    assert values(keeper.create_chat(["Mira"], "Asha")) == ["Zanzibar"]
    assert [words for words in (b"wombat", b"/correct") if words in stored_bytes(keeper)] == []


def test_a_deleted_chat_takes_all_its_facts_if_asked(keeper, solo):
    solo.add("Asha", FOR_GOOD)
    solo.facts.prefer("no emoji", scope="everywhere")
    keeper.delete_chat(solo.id, keep_facts=False)
    assert values(keeper.create_chat(["Mira"], "Asha")) == []
    assert b"Zanzibar" not in stored_bytes(keeper)


@pytest.mark.parametrize("keep_facts", [True, False])
def test_deleting_a_branch_leaves_the_originals_facts_as_they_were(keeper, solo, keep_facts):
    number = solo.add("Asha", FOR_GOOD).number
    keeper.delete_chat(solo.branch(number).id, keep_facts=keep_facts)
    assert values(solo) == ["Zanzibar"]
    solo.delete(number)
    assert values(solo) == []


def test_a_branch_has_the_story_facts_up_to_its_message_and_every_profile_fact(solo):
    before = solo.add("Asha", "/remember Mira: eyes = blue").number
    solo.add("Asha", GREEN)
    solo.add("Asha", FOR_GOOD)
    assert values(solo.branch(before)) == ["blue", "Zanzibar"]


def test_a_branch_and_its_original_go_their_own_ways(solo):
    branch = solo.branch(solo.add("Asha", GREEN).number)
    assert branch.facts.confirmations() == []
    branch.facts.undo()
    assert (values(solo), values(branch)) == (["green"], [])


def test_a_profile_fact_lasts_while_any_branch_holds_its_source(solo):
    number = solo.add("Asha", FOR_GOOD).number
    branch = solo.branch(number)
    solo.delete(number)
    assert values(solo) == values(branch) == ["Zanzibar"]
    branch.delete(number)
    assert values(solo) == []


def test_narrowing_a_fact_in_a_branch_does_not_take_it_from_the_original(keeper, solo):
    branch = solo.branch(solo.add("Asha", FOR_GOOD).number)
    branch.facts.rescope(branch.facts.current()[0].id, "story")
    assert values(solo) == values(branch) == ["Zanzibar"]
    assert values(keeper.create_chat(["Mira"], "Asha")) == []


def test_a_branch_inside_a_scene_has_that_scenes_facts_again(solo):
    inside = solo.add("Asha", "/remember @scene Mira: clothing = a cloak").number
    solo.add("Mira", "Good night.")
    solo.scenes.end()
    assert (values(solo), values(solo.branch(inside))) == ([], ["a cloak"])


def test_a_sequel_inherits_the_story_and_its_open_arc_but_no_scene_and_nothing_later(solo):
    solo.arcs.start("The heist")
    for command in ("Mira: eyes = green", "@arc Mira: nickname = Magpie", "@scene Mira: clothing = a cloak"):
        solo.add("Asha", f"/remember {command}")
    sequel = solo.sequel()
    solo.add("Asha", "/remember Mira: home = Cadiz")
    assert values(sequel) == ["green", "Magpie"]
    sequel.arcs.end()
    assert (values(sequel), "Magpie" in values(solo)) == (["green"], True)


def test_a_sequel_never_changes_its_predecessors_facts(solo):
    solo.add("Asha", GREEN)
    solo.add("Asha", "/remember Mira: home = Cadiz")
    sequel = solo.sequel()
    for change in (sequel.facts.undo, sequel.facts.delete):
        with pytest.raises(InvalidInput, match="never changes"):
            change(sequel.facts.current()[0].id)
    assert sequel.facts.questions() == []
    sequel.add("Asha", "/correct Mira: eyes = grey")
    sequel.add("Asha", "/forget Cadiz")
    assert (values(sequel), values(solo)) == (["grey"], ["green", "Cadiz"])


def test_an_old_reply_is_written_again_with_the_story_facts_of_its_time(solo, model):
    solo.add("Asha", "/remember @scene Mira: clothing = a cloak")
    old = solo.reply().finish().message
    solo.scenes.end()
    solo.add("Asha", GREEN)
    solo.add("Asha", FOR_GOOD)
    solo.regenerate(old.number).finish()
    assert [word in model.last_prompt for word in ("cloak", "green", "Zanzibar")] == [True, False, True]


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_swipe_after_a_correction_has_it_and_chooses_its_memories_afresh(keeper, solo, model, elsewhere):
    other = keeper.create_chat(["Mira"], "Asha")
    solo.add("Asha", "Where are you from?")
    reply = solo.reply().finish().message
    (other if elsewhere else solo).add("Asha", FOR_GOOD)
    solo.regenerate(reply.number).finish()
    assert "Zanzibar" in model.last_prompt
    assert not solo.report().memory_reused


@pytest.mark.parametrize("secretly", [{"whisper_to": "Mira"}, {"hidden_from": "Kaito"}])
@pytest.mark.parametrize("correction", [GREEN, "/correct Mira: eyes = green"])
def test_a_secret_correction_neither_replaces_nor_marks_for_others(group, secretly, correction):
    group.facts.add("Mira", "eyes", "blue")
    group.add("Mira", "My blue eyes are my mother's.")
    group.add("Asha", correction, **secretly)
    push_out_of_the_window(group)
    assert (values(group, "Mira"), values(group, "Kaito")) == (["green"], ["blue"])
    assert "[Corrected: Mira's eyes: green]" in recalled(group, "mother")
    assert "green" not in sent(group, "Kaito") + recalled(group, "mother eyes", "Kaito")


def test_who_knows_a_fact_follows_its_message_whatever_a_branch_holds(group):
    number = group.add("Asha", FOR_GOOD).number
    branch = group.branch(number)
    group.hide(number, "Kaito")
    assert (values(group, "Kaito"), values(branch, "Kaito")) == ([], ["Zanzibar"])
    group.unhide(number)
    assert values(group, "Kaito") == ["Zanzibar"]


def test_a_newcomer_is_told_open_facts_and_no_whispered_ones(solo):
    solo.add("Asha", GREEN)
    solo.facts.add("Mira", "occupation", "spy", whisper_to="Mira")
    solo.cast.add("Tom")
    assert values(solo, "Tom") == ["green"]


def test_a_whispered_profile_fact_stays_secret_after_its_chat_is_deleted(keeper, group):
    group.add("Asha", FOR_GOOD, whisper_to="Mira")
    keeper.delete_chat(group.id)
    fresh = keeper.create_chat(["Mira", "Kaito"], "Asha")
    assert (values(fresh, "Mira"), values(fresh, "Kaito")) == (["Zanzibar"], [])


@pytest.mark.parametrize(("replies", "reader"), [("merged", None), ("one-by-one", "Mira")])
def test_a_prompt_says_who_knows_a_secret_fact(group, replies, reader):
    group.configure(group_replies=replies)
    group.facts.add("Mira", "occupation", "spy", hidden_from="Kaito")
    assert "spy (known only to Mira)" in sent(group, reader)


def test_a_note_off_the_record_saves_nothing(solo):
    solo.add("Asha", GREEN, off_record=True)
    assert solo.facts.history() == []


def test_a_message_is_off_the_record_only_while_it_is_a_command(solo):
    number = solo.add("Asha", "/remember Mira lives in Porto").number
    solo.set_audience(number, whisper_to="Mira")
    assert "/remember" not in sent(solo)
    solo.edit(number, "I walk to the windmill.")
    assert "windmill" in sent(solo)
    solo.choose_version(number, 0)
    assert "Porto" in sent(solo)
    assert "/remember" not in sent(solo)
    solo.delete_version(number, 0)
    assert "windmill" in sent(solo)


def test_a_private_note_cannot_get_on_the_record_by_way_of_a_command(solo):
    note = solo.add("Asha", "The butler did it.", off_record=True)
    with pytest.raises(InvalidInput, match="new message"):
        solo.edit(note.number, "/remember Mira lives in Porto")
    assert solo.message(note.number) == note


def test_facts_that_another_copy_has_for_old_messages_are_offered_once(keeper, solo, tmp_path):
    solo.add("Asha", "/remember Mira: home = Cadiz")
    solo.add("Mira", "Aye.")
    solo.export(tmp_path / "out.json")
    with storykeeper.open(tmp_path / "laptop") as laptop:
        copy = laptop.import_chat(tmp_path / "out.json")
        copy.facts.add("Mira", "eyes", "green")
        copy.export(tmp_path / "back.json")
    for _ in range(2):
        keeper.import_chat(tmp_path / "back.json")
    [offer] = [question for question in solo.facts.questions() if question.kind == "approval"]
    assert ("Mira's eyes: green" in offer.text, values(solo)) == (True, ["Cadiz"])
    solo.facts.answer(offer.id, offer.choices[0])
    assert values(solo) == ["Cadiz", "green"]
