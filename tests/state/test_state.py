"""What the helper's entries say, who knows them, and how they follow the story."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from support.state_writer import scene, section, texts
from support.stories import text_of

import storykeeper

WALNUTS, WITH_RHYS, WITH_PIM = (
    "Tamsin is allergic to walnuts.",
    "Rhys has the silver compass.",
    "Pim has the silver compass.",
)


def sent(chat, reader=None):
    return text_of(chat.prompt(reader))


def test_entries_come_with_the_recaps_and_a_later_one_replaces_an_earlier(road, helper):
    old, allergy, new = road.state.history()
    assert texts(road.state.current()) == [WALNUTS, WITH_PIM]
    assert (old.text, old.status, old.replaced_by) == (WITH_RHYS, "replaced", [new.id])
    assert (new.sources, new.quote, new.about, new.known_to) == (
        [6],
        "Pim has the silver compass",
        "Pim",
        ["Rhys"],
    )
    assert allergy.cues == ["packing for a journey"]
    assert len(helper.summarised) == 3 and not helper.linking
    assert all("state>" not in each.recap.text and "{" not in each.recap.text for each in road.scenes.all())


def test_a_recap_is_written_with_the_one_before_and_the_entries_in_force(road, helper):
    scene(road, "Tamsin: We must win it back.", "Rhys: We will.")
    road.prepare()
    request = helper.requests[-1]
    assert section(request, "known") == f"1. {WALNUTS}\n2. {WITH_PIM}"
    assert section(request, "before") == road.scenes.get(3).recap.text


@pytest.mark.parametrize(
    "entry",
    [
        {"text": "Rhys owns a falcon.", "quote": "I own a falcon"},
        {"text": "Rhys owns a falcon.", "quote": ""},
        {"text": "Rhys owns a falcon."},
        {
            "text": "The ferry was cursed by Morgana, a banshee of Avalon.",
            "quote": "The ferry leaves at dawn",
        },
        {"text": ["The ferry leaves at dawn"], "quote": "The ferry leaves at dawn"},
    ],
)
def test_an_entry_that_its_messages_do_not_ground_is_dropped(keeper, helper, entry):
    chat = keeper.create_chat(["Rhys"], user="Tamsin")
    scene(chat, "Tamsin: When do we sail?", "Rhys: The ferry leaves at dawn.")
    sound = {"text": "The ferry leaves at dawn.", "quote": "ferry leaves at dawn", "replaces": [7, "x", None]}
    helper.next = [
        f"The ferry was to leave at dawn.\n<state>\n{json.dumps(entry)}\n{json.dumps(sound)}\n</state>"
    ]
    chat.prepare()
    assert texts(chat.state.history()) == ["The ferry leaves at dawn."]


@pytest.mark.parametrize(
    "form",
    [
        "<state>\n%s\n</state>",
        "<STATE>[%s]",
        "<state>\n```json\n%s,\n```\n</state>",
        "```json\n%s\n```",
        "%s",
        "- %s",
        '<state>\n{"text": broken\n%s\n</state>',
    ],
)
def test_entries_are_read_in_the_forms_that_models_give_them(keeper, helper, form):
    chat = keeper.create_chat(["Rhys"], user="Tamsin")
    scene(chat, "Tamsin: When do we sail?", "Rhys: *He shrugs.* “The ferry’s gone by *dawn*, Nettle.”")
    entry = json.dumps({"text": "The ferry goes by dawn.", "quote": "He shrugs... the ferry's gone by dawn"})
    helper.next = [f"Rhys said that the ferry would be gone by dawn.\n\n{form % entry}"]
    chat.prepare()
    assert [(each.text, each.sources) for each in chat.state.current()] == [("The ferry goes by dawn.", [2])]
    assert chat.scenes.get(1).recap.text == "Rhys said that the ferry would be gone by dawn."


def test_an_edit_takes_its_entries_out_at_once_and_what_they_replaced_holds_again(road):
    road.edit(6, "It is here in my pocket.")
    assert texts(road.state.history()) == [WITH_RHYS, WALNUTS]
    assert "Pim" not in sent(road)
    road.choose_version(6, 0)
    assert texts(road.state.current()) == [WALNUTS, WITH_PIM]


def test_a_typo_in_an_early_message_redoes_one_request_and_the_entry_stays_replaced(road, helper):
    road.edit(1, "Take it as my pledge.")
    road.prepare()
    assert len(helper.summarised) == 4 and not helper.linking
    assert texts(road.state.current()) == [WALNUTS, WITH_PIM]


def test_an_entry_that_is_written_after_its_successor_is_linked_by_numbers_alone(road, helper):
    road.edit(2, "I have put it away. NOTE‹Rhys has hidden a keepsake, the compass, in one boot›")
    road.prepare()
    assert texts(road.state.current()) == [WALNUTS, WITH_PIM]
    assert len(helper.linking) == 1


def test_an_entry_that_had_no_room_in_a_request_is_shown_with_its_likely_successor_in_the_next(road, helper):
    stock = " ".join(f"NOTE‹The wicker basket number {n} holds dried figs and quinces›" for n in range(59))
    scene(road, "Tamsin: What is in store?", f"Rhys: {stock}")
    road.prepare()
    scene(
        road,
        "Tamsin: I traded dried figs and quinces from a wicker basket for it.",
        "Rhys: It is yours again.",
    )
    entry = json.dumps({"text": "Tamsin traded figs for the compass.", "quote": "I traded dried figs"})
    helper.next = [f"Tamsin traded dried figs and quinces from a wicker basket.\n<state>{entry}</state>"]
    road.prepare()
    assert WITH_PIM not in section(helper.requests[-1], "known")

    scene(road, "Tamsin: More dried figs and quinces for the wicker basket!", "Rhys: Coming.")
    helper.outdated = WITH_PIM, "Tamsin traded figs for the compass."
    road.prepare()
    assert WITH_PIM not in texts(road.state.current()) and not helper.linking


def test_an_entry_stays_replaced_when_the_one_in_between_goes(road):
    scene(road, "Tamsin: I bought it back. NOTE‹Tamsin has the silver compass|Pim has›", "Rhys: Good.")
    road.prepare()
    road.delete(6)
    road.prepare()
    assert texts(road.state.current()) == [WALNUTS, "Tamsin has the silver compass."]


def test_a_text_that_borrowed_a_word_goes_with_the_message_that_the_word_came_from(road, helper, tmp_path):
    scene(road, "Tamsin: Is there any in this cake?", "Rhys: None of those.")
    entry = json.dumps({"text": "The cake has no walnuts.", "quote": "any in this cake"})
    helper.next = [f"Rhys said that the cake had no walnuts.\n<state>{entry}</state>"]
    road.prepare()
    road.edit(4, "I shall mind it.")
    assert "The cake has no walnuts." in texts(road.state.current())

    road.delete(3)
    road.export(tmp_path / "road.json")
    assert "walnut" not in (sent(road) + (tmp_path / "road.json").read_text()).lower()
    road.prepare()
    assert road.scenes.get(4).recap.state == "ready" and not road.upkeep.health()


def test_a_secret_is_known_to_its_hearers_and_the_others_keep_the_old_belief(party):
    news = "Tamsin: I slipped it to the boy. NOTE‹Pim has the silver compass|Rhys has›"
    party.add("Rhys", "I will sleep a while.")
    scene(party, news, "Vesna: I saw nothing.", whisper_to=["Vesna"])
    party.prepare()
    assert texts(party.state.current("Vesna")) == [WITH_PIM]
    assert texts(party.state.current("Rhys")) == texts(party.state.history("Rhys")) == [WITH_RHYS]
    assert "Pim" not in sent(party, "Rhys")
    assert f"- {WITH_PIM} (known only to Vesna)" in sent(party, "Vesna")

    party.configure(group_replies="merged")
    assert f"- {WITH_PIM} (known only to Vesna)" in sent(party)
    assert f"- {WITH_RHYS} (known only to Rhys)" in sent(party)


def test_public_news_retires_a_private_entry_that_its_request_was_never_shown(party, helper):
    scene(party, "Tamsin: NOTE‹Tamsin hides the ledger in the stove›", "Vesna: Hush.")
    party.prepare()
    scene(party, "Rhys: Smoke!", "Vesna: NOTE‹The ledger is burnt|hides the ledger›")
    party.prepare()
    assert "stove" not in helper.summarised[-1] and "stove" in helper.linking[-1].messages[-1]["content"]
    assert texts(party.state.current("Vesna")) == [WITH_RHYS, "The ledger is burnt."]
    assert "stove" not in sent(party, "Rhys")


def test_losing_sight_of_a_message_loses_at_once_every_text_whose_request_held_it(party, helper):
    scene(party, "Vesna: A toast!", "Rhys: NOTE‹Rhys has sworn off drink›")
    party.prepare()
    party.hide(2, "Vesna")
    assert party.state.history("Vesna") == []
    assert texts(party.state.current("Rhys")) == [WITH_RHYS, "Rhys has sworn off drink."]
    party.prepare()
    assert texts(party.state.current("Vesna")) == ["Rhys has sworn off drink."]
    assert texts(party.state.current("Rhys")) == [WITH_RHYS, "Rhys has sworn off drink."]


def test_a_touched_up_recap_is_withheld_from_someone_who_loses_the_message_that_it_borrowed_from(
    party, helper
):
    scene(party, "Vesna: Does it point true?", "Rhys: A little east.")
    helper.next = ["Rhys said that the silver compass did not point true, but a little east."]
    party.prepare()
    party.scenes.edit(2, f"{party.scenes.get(2).recap.text} It rained.")
    party.window.mark(party.add("Tamsin", "Onward.").number)
    assert "It rained" in sent(party, "Vesna")
    party.hide(2, "Vesna")
    assert "compass" not in sent(party, "Vesna") and "It rained" in sent(party, "Rhys")
    assert party.scenes.get(2).recap.state == "needs review"


def test_a_branch_and_an_old_reply_know_nothing_later(road, helper, model):
    before = len(helper.requests)
    assert texts(road.branch(5).state.history()) == [WITH_RHYS, WALNUTS]
    assert texts(road.branch(6).state.current()) == [WALNUTS, WITH_PIM]
    assert len(helper.requests) == before
    road.regenerate(4).finish()
    assert "Pim" not in model.last_prompt and "allergic to walnuts." not in model.last_prompt


def test_a_sequel_inherits_the_state_and_its_changes_stay_its_own(road, keeper):
    sequel = road.sequel()
    scene(sequel, "Tamsin: NOTE‹Tamsin has the silver compass|Pim has›", "Rhys: At last.")
    sequel.prepare()
    sequel.state.delete(sequel.state.current()[0].id)
    assert texts(sequel.state.current()) == ["Tamsin has the silver compass."]
    assert texts(road.state.current()) == [WALNUTS, WITH_PIM]

    keeper.delete_chat(road.id)
    assert texts(sequel.state.history()) == ["Tamsin has the silver compass."]


def test_a_sequel_writes_the_state_of_the_scene_that_its_predecessor_left_open(road):
    road.add("Rhys", "NOTE‹Rhys owes Pim nine crowns›")
    sequel = road.sequel()
    sequel.prepare()
    last = sequel.state.current()[-1]
    assert (last.text, last.chat, last.sources) == ("Rhys owes Pim nine crowns.", road.id, [7])


def test_forgetting_and_disabling_take_entries_out_but_deleting_a_recap_does_not(road):
    road.scenes.delete_recap(3)
    assert texts(road.state.current()) == [WALNUTS, WITH_PIM]
    road.scenes.enable(2, False)
    road.prepare()
    assert texts(road.state.current()) == [WITH_PIM]
    road.memories.clear()
    assert road.state.history() == []


@pytest.mark.parametrize("mode", ["conversation", "game"])
def test_the_other_modes_have_state_too(keeper, mode):
    chat = keeper.create_chat(["Rhys"], user="Tamsin", mode=mode)
    noon = datetime(2026, 3, 2, 12, tzinfo=UTC)
    chat.add("Tamsin", "NOTE‹Tamsin is allergic to walnuts›", at=noon)
    chat.add("Rhys", "Noted.", at=noon)
    if mode == "game":
        chat.scenes.end()
    chat.add("Tamsin", "Good morning.", at=noon + timedelta(days=1))
    chat.prepare()
    assert f"- {WALNUTS}" in sent(chat)


def test_a_story_prepared_without_state_gets_it_through_prepare_and_keeps_its_recaps(keeper, helper):
    chat = keeper.create_chat(["Rhys"], user="Tamsin")
    chat.configure(helper="none")
    scene(chat, "Tamsin: Take it.", "Rhys: NOTE‹Rhys has the silver compass›")
    scene(chat, "Tamsin: And now?", "Rhys: NOTE‹Pim has the silver compass|Rhys has›")
    chat.prepare()
    recaps = [each.recap for each in chat.scenes.all()]
    chat.configure(helper=None)
    [estimate], [problem] = chat.upkeep.estimate(), chat.upkeep.health()
    assert (estimate.job, estimate.requests, problem.kind, problem.passing) == ("state", 2, "gap", False)
    chat.prepare()
    assert texts(chat.state.current()) == [WITH_PIM] and len(helper.requests) == 2
    assert [each.recap for each in chat.scenes.all()] == recaps and not chat.upkeep.health()


def test_the_state_of_a_hand_edited_recap_follows_its_messages(road):
    road.scenes.edit(3, "Rhys gambled.")
    road.edit(6, "NOTE‹Vesna has the silver compass|Rhys has›")
    road.prepare()
    assert texts(road.state.current()) == [WALNUTS, "Vesna has the silver compass."]
    assert road.scenes.get(3).recap.text == "Rhys gambled."


def test_with_review_on_entries_wait_for_their_recap(road):
    road.configure(review=True)
    scene(road, "Tamsin: Ow.", "Rhys: NOTE‹Tamsin has a broken wrist›")
    road.prepare()
    assert road.state.history()[-1].status == "awaiting approval" and "- Tamsin has a broken" not in sent(
        road
    )
    road.summaries.approve()
    assert "- Tamsin has a broken wrist." in sent(road)


def test_rejecting_a_recap_rejects_the_entries_that_waited_with_it(road):
    road.configure(review=True)
    scene(road, "Tamsin: Ow.", "Rhys: NOTE‹Tamsin has a broken wrist›")
    road.prepare()
    road.scenes.delete_recap(4)
    road.prepare()
    assert texts(road.state.history()) == [WITH_RHYS, WALNUTS, WITH_PIM]


def test_an_archive_carries_the_state_and_merging_it_doubles_nothing(road, keeper, tmp_path, helper):
    road.state.add("The ferry is free on feast days.", known_to=["Rhys"])
    road.export(tmp_path / "road.json")
    road.state.delete(road.state.current()[0].id)
    keeper.import_chat(tmp_path / "road.json")
    assert texts(road.state.current()) == [WITH_PIM, "The ferry is free on feast days."]

    with storykeeper.open(tmp_path / "other", helper=helper, embeddings="none") as other:
        copy = other.import_chat(tmp_path / "road.json")
        assert texts(copy.state.current("Rhys")) == [WALNUTS, WITH_PIM, "The ferry is free on feast days."]


def test_an_entry_follows_a_renamed_character(road, keeper):
    scene(road, "Tamsin: Your hand!", "Rhys: NOTE‹Rhys has a tremor›")
    road.prepare()
    keeper.characters.rename("Rhys", "Captain Holt")
    assert road.state.current()[-1].about == "Captain Holt"
    assert "- Captain Holt: Rhys has a tremor." in sent(road)


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("We are having a baby in March.", "Tamsin is pregnant."),
        ("Pusulayı dün Pim'e verdim.", "Pusula Pim'de."),
        ("أعطيت البوصلة الفضية لسامي أمس", "سامي يملك بوصلة فضية"),
        ("我把银色罗盘交给了小明。", "小明持有银色罗盘。"),
    ],
)
def test_an_entry_may_put_its_quote_in_other_words(keeper, helper, said, text):
    chat = keeper.create_chat(["Rhys"], user="Tamsin")
    scene(chat, f"Tamsin: {said}")
    helper.next = [f"{said}\n<state>{json.dumps({'text': text, 'quote': said})}</state>"]
    chat.prepare()
    assert texts(chat.state.current()) == [text]


def test_a_link_does_not_outlive_the_meaning_that_it_was_judged_on(road):
    road.edit(6, "NOTE‹Pim wants the silver compass›")
    road.prepare()
    assert texts(road.state.current()) == [WITH_RHYS, WALNUTS, "Pim wants the silver compass."]


def test_a_message_too_long_for_one_request_still_gets_its_state(road):
    filler = " ".join(f"The caravan crossed dune number {n} under a pale sun." for n in range(450))
    scene(road, f"Rhys: NOTE‹Rhys lost a boot› {filler} NOTE‹Rhys found a well›")
    road.prepare()
    assert texts(road.state.current())[-2:] == ["Rhys lost a boot.", "Rhys found a well."]
    assert not road.upkeep.health()


def test_a_refusal_to_write_state_is_a_failure_and_is_tried_again(road, helper):
    road.scenes.edit(3, "Rhys gambled.")
    road.edit(5, "Where is it now?")
    helper.next = ["I'm sorry, but I can't help with that."]
    road.prepare()
    assert "failure" in [each.kind for each in road.upkeep.health()]
    road.prepare()
    assert texts(road.state.current()) == [WALNUTS, WITH_PIM]


def test_a_sequel_has_the_last_messages_of_its_predecessor_checked_for_who_slept(party, helper):
    helper.thorough = True
    party.add("Rhys", "I am weary.")
    party.add("Tamsin", "Rhys dozes by the fire.")
    party.add("Vesna", "NOTE‹Vesna poisoned the harbourmaster›")
    sequel = party.sequel()
    sequel.prepare()
    assert "poisoned" in sent(sequel, "Vesna") and "poisoned" not in sent(sequel, "Rhys")


def test_a_scene_that_both_a_chat_and_its_sequel_have_written_counts_once(road):
    road.add("Rhys", "NOTE‹Rhys owes Pim nine crowns›")
    sequel = road.sequel()
    sequel.prepare()
    road.scenes.end()
    road.prepare()
    assert texts(sequel.state.current()) == [WALNUTS, WITH_PIM, "Rhys owes Pim nine crowns."]


def test_merging_an_older_archive_brings_no_erased_word_back(road, keeper, tmp_path):
    road.export(tmp_path / "old.json")
    road.delete(3)
    keeper.import_chat(tmp_path / "old.json")
    road.export(tmp_path / "new.json")
    assert "allergic" not in (tmp_path / "new.json").read_text()


def test_an_archives_choices_and_links_apply_to_the_same_entries_written_here(keeper, helper, tmp_path):
    chat = keeper.create_chat(["Rhys"], user="Tamsin")
    scene(chat, "Tamsin: Take it.", "Rhys: NOTE‹Rhys has the silver compass›")
    chat.export(tmp_path / "unprepared.json")
    chat.prepare()
    with storykeeper.open(tmp_path / "other", helper=helper, embeddings="none") as other:
        copy = other.import_chat(tmp_path / "unprepared.json")
        copy.prepare()
        scene(copy, "Tamsin: Dice?", "Rhys: NOTE‹Pim has the silver compass|Rhys has›")
        copy.prepare()
        copy.state.edit(copy.state.history()[0].id, "Rhys has the brass compass.")
        copy.export(tmp_path / "played.json")
    keeper.import_chat(tmp_path / "played.json")
    assert texts(chat.state.history()) == ["Rhys has the brass compass.", WITH_PIM]
    assert texts(chat.state.current()) == [WITH_PIM]
