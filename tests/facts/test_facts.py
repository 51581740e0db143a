"""Scopes, supersession, undo and the fact record."""

from datetime import datetime

import pytest
from support.stories import pass_time, sent

import storykeeper
from storykeeper import Card, InvalidInput, NotFound

GREEN = "(OOC: Mira's eyes are green, not blue.)"


def held(chat, reader=None):
    return [fact.text for fact in chat.facts.current(reader)]


def statuses(chat):
    return {fact.value: fact.status for fact in chat.facts.history()}


def test_a_correction_records_what_was_said_and_reaches_the_next_prompt(solo):
    source = solo.add("Asha", GREEN)
    [fact] = solo.facts.current()
    assert (fact.subject, fact.attribute, fact.value, fact.wrong) == ("Mira", "eyes", "green", "blue")
    assert (fact.kind, fact.scope, fact.number, fact.lasting) == ("fact", "story", source.number, None)
    assert fact.wording in source.text
    assert "- Mira's eyes: green (corrected; not blue)" in sent(solo)
    assert solo.prompt("Mira").report.facts == (fact.id,)


def test_a_command_reaches_the_model_only_as_its_fact(solo):
    solo.add("Asha", "/remember Mira: home = Cadiz")
    assert "Mira's home: Cadiz" in sent(solo)
    assert "/remember" not in sent(solo)


def test_what_a_character_says_is_never_a_fact(solo, model):
    model.will_say(GREEN)
    solo.reply().finish()
    solo.add("Mira", "/remember Mira: home = Cadiz")
    assert solo.facts.history() == []


def test_a_profile_fact_holds_in_a_new_chat_after_a_restart(keeper, solo):
    solo.add("Asha", "(OOC: Mira's eyes are green in every story.)")
    keeper.close()
    with storykeeper.open() as reopened:
        assert "Mira's eyes: green" in sent(reopened.create_chat(["Mira"], "Noor"))


def test_a_fact_spreads_to_no_other_story_character_or_version(keeper, solo):
    solo.facts.add("Mira", "eyes", "green", scope="character")
    solo.facts.add("Mira", "home", "Cadiz")
    assert held(keeper.create_chat(["Mira"], "Asha")) == ["Mira's eyes: green"]
    assert held(keeper.create_chat(["Kaito"], "Asha")) == []
    namesake = keeper.characters.add(Card(name="Mira", description="A different Mira."))
    assert held(keeper.create_chat([namesake], "Asha")) == []


def test_the_narrowest_scope_wins_and_leaves_the_wider_ones_intact(solo):
    solo.facts.add("Mira", "hair", "black", scope="character")
    solo.add("Mira", "Pass me the dye.")
    solo.arcs.start("In disguise")
    for scope, colour in [("scene", "white"), ("arc", "blonde"), ("story", "red")]:
        solo.facts.add("Mira", "hair", colour, scope=scope)
    assert held(solo) == ["Mira's hair: white"]
    solo.scenes.end()
    assert held(solo) == ["Mira's hair: blonde"]
    solo.arcs.end()
    assert statuses(solo) == {"black": "overridden", "white": "ended", "blonde": "ended", "red": "current"}


def test_an_alternate_story_leaves_the_profile_alone(keeper, solo):
    solo.facts.add("Mira", "eyes", "blue", scope="character")
    alternate = keeper.create_chat(["Mira"], "Asha")
    alternate.add("Asha", "(OOC: in this AU Mira's eyes are green.)")
    assert (held(alternate), held(solo)) == (["Mira's eyes: green"], ["Mira's eyes: blue"])


def test_a_profile_correction_retires_this_storys_value_and_no_other_storys(keeper, solo):
    alternate = keeper.create_chat(["Mira"], "Asha")
    alternate.facts.add("Mira", "eyes", "violet")
    solo.facts.add("Mira", "eyes", "blue")
    solo.add("Asha", "(OOC: from now on Mira's eyes are green.)")
    assert statuses(solo) == {"blue": "outdated", "green": "current"}
    assert held(alternate) == ["Mira's eyes: violet"]


def test_a_scene_fact_ends_with_its_scene_and_returns_if_that_is_reopened(solo):
    solo.add("Asha", "/remember @scene Mira: clothing = a red cloak")
    solo.add("Mira", "Shall we dance?")
    assert "red cloak (for this scene)" in sent(solo)
    solo.scenes.end()
    assert "cloak" not in sent(solo)
    solo.scenes.reopen(1)
    assert held(solo) == ["Mira's clothing: a red cloak"]


def test_a_fact_entered_just_after_a_break_belongs_to_the_next_scene(solo):
    solo.add("Mira", "Good night.")
    solo.scenes.end()
    solo.facts.add("Mira", "clothing", "oilskins", scope="scene")
    assert held(solo) == ["Mira's clothing: oilskins"]


def test_a_fact_moved_to_its_scene_has_ended_if_the_scene_has(solo):
    solo.add("Asha", "/remember Mira: clothing = a red cloak")
    solo.scenes.end()
    assert "It is ended here" in solo.facts.rescope(solo.facts.current()[0].id, "scene").text


def test_an_arc_outlasts_scenes_and_ends_when_the_next_starts(solo):
    solo.arcs.start("The heist")
    solo.add("Asha", "/remember @arc Mira: nickname = Magpie")
    solo.scenes.end()
    assert "Magpie (for now)" in sent(solo)
    solo.arcs.start("The trial")
    assert held(solo) == []


def test_a_later_correction_replaces_the_same_attribute_under_any_name(solo):
    solo.facts.add("Mira", "eye colour", "blue")
    saved = solo.facts.add("mira", "Eyes", "green")
    assert (saved.text, saved.replaced) == ("Saved in this story. Mira's eyes: green (not blue).", ("blue",))
    assert statuses(solo) == {"blue": "outdated", "green": "current"}


def test_a_place_is_the_same_with_or_without_its_article(solo):
    solo.facts.add("the tower", "material", "stone")
    solo.facts.add("Tower", "material", "wood")
    assert held(solo) == ["Tower's material: wood"]


def test_a_name_keeps_its_facts_when_its_bearer_joins_the_cast(solo):
    solo.facts.add("Tom", "eyes", "blue")
    solo.add("Tom", "Ahoy.")
    solo.facts.add("Tom", "eyes", "brown")
    assert held(solo) == ["Tom's eyes: brown"]


def test_many_valued_attributes_add_up_without_repeats(solo):
    for friend in ("Tom", "Ned", "Tom"):
        solo.facts.add("Mira", "friends", friend)
    assert held(solo) == ["Mira's friend: Ned", "Mira's friend: Tom"]


def test_one_of_many_values_can_be_put_right_and_later_become_true(solo):
    solo.facts.add("Mira", "friend", "Tim")
    solo.facts.add("Mira", "friend", "Ned")
    solo.add("Asha", "/correct Mira: friend = Tom != Tim")
    assert held(solo) == ["Mira's friend: Ned", "Mira's friend: Tom"]
    solo.facts.add("Mira", "friend", "Tim")
    assert [fact.value for fact in solo.facts.current()] == ["Ned", "Tom", "Tim"]
    assert "not Tim" not in sent(solo)


def test_being_alike_retires_nothing(solo):
    for attribute, value in [
        ("hair", "black"),
        ("hair", "short"),
        ("note", "likes tea"),
        ("note", "likes rum"),
    ]:
        solo.facts.add("Mira", attribute, value)
    assert set(statuses(solo).values()) == {"current"}


def test_a_change_keeps_the_old_value_true_of_the_past_and_a_fix_does_not(solo):
    solo.facts.add("Mira", "hair", "long")
    solo.facts.add("Mira", "eyes", "blue")
    assert solo.facts.add("Mira", "hair", "short", change=True).text.endswith("short (was long).")
    solo.facts.add("Mira", "eyes", "green")
    assert "hair: short (a change; before it: long)\n- Mira's eyes: green (corrected; not blue)" in sent(solo)


def test_undo_steps_back_through_corrections_and_redo_keeps_their_order(solo):
    blue, green, grey = (solo.facts.add("Mira", "eyes", each).fact for each in ("blue", "green", "grey"))
    assert solo.facts.undo().text == "Undone: Mira's eyes: grey."
    assert [solo.facts.undo().fact.id, solo.facts.current()[0].id] == [green.id, blue.id]
    solo.facts.redo(grey.id)
    assert "It is outdated here" in solo.facts.redo(green.id).text
    assert held(solo) == ["Mira's eyes: grey"]


def test_forgetting_does_not_bring_an_older_value_back_and_can_be_undone(solo):
    solo.facts.add("Mira", "eyes", "blue")
    solo.facts.add("Mira", "eyes", "green")
    solo.add("Asha", "/forget Mira's eyes")
    assert [each.text for each in solo.facts.confirmations()] == [
        "Forgotten in this story: Mira's eyes: green."
    ]
    assert "eyes" not in sent(solo)
    assert solo.facts.undo().text == "No longer forgotten: Mira's eyes: green."
    assert held(solo) == ["Mira's eyes: green"]


@pytest.mark.parametrize(
    ("fact", "too_few", "enough"),
    [
        ("Mira's sister's eyes are blue", "Mira's eyes", "Mira's sister's eyes"),
        ("Mira's best friend is a healer", "Mira is a healer", "Mira's friend"),
        ("Mira's dog can swim", "Mira can swim", "swim"),
        ("Mira's dog is a husky", "Mira is a husky", "Mira's husky"),
    ],
)
def test_forgetting_something_of_hers_leaves_what_is_a_relatives(solo, fact, too_few, enough):
    solo.add("Asha", f"/remember {fact}")
    with pytest.raises(NotFound):
        solo.add("Asha", f"/forget {too_few}")
    solo.add("Asha", f"/forget {enough}")
    assert held(solo) == []


def test_her_cat_ears_are_her_own_to_forget(solo):
    solo.add("Asha", "/remember Mira's cat ears are black")
    solo.add("Asha", "/forget Mira's ears")
    assert held(solo) == []


def test_a_command_that_fails_leaves_no_message(solo):
    with pytest.raises(NotFound, match="nothing was forgotten"):
        solo.add("Asha", "/forget the moon")
    assert solo.messages() == []


def test_preferences_stay_apart_from_facts_and_go_to_whom_they_concern(group):
    group.facts.add("Mira", "eyes", "green")
    group.facts.prefer("keep her lines short", character="Mira")
    facts, wishes = sent(group).split("How the user wants replies written")
    assert ("green" in facts, "short" in facts, "- For Mira: keep her lines short" in wishes) == (
        True,
        False,
        True,
    )
    assert "short" not in sent(group, "Kaito")
    group.cast.set_narrator("Kaito")
    assert "short" in sent(group, "Kaito")


def test_a_storys_preference_overrides_one_for_every_chat(keeper, solo):
    solo.facts.prefer("write in the past tense", scope="everywhere")
    solo.facts.prefer("write in the present tense")
    assert held(solo) == ["Replies: write in the present tense"]
    assert held(keeper.create_chat(["Kaito"], "Noor")) == ["Replies: write in the past tense"]


def test_a_preference_reworded_to_another_topic_no_longer_competes_on_the_old_one(solo):
    solo.facts.edit(solo.facts.prefer("keep replies short").fact.id, value="no emoji")
    solo.facts.prefer("write long replies")
    assert held(solo) == ["Replies: no emoji", "Replies: write long replies"]


def test_narrowing_a_profile_fact_leaves_it_in_the_story_that_said_it(keeper, solo):
    fact = solo.facts.add("Mira", "eyes", "green", scope="character").fact
    second, third = (keeper.create_chat(["Mira"], "Asha") for _ in range(2))
    second.facts.rescope(fact.id, "story")
    assert [held(solo), held(second), held(third)] == [["Mira's eyes: green"], ["Mira's eyes: green"], []]


def test_a_renamed_character_keeps_their_facts(keeper, solo):
    solo.facts.add("Mira", "eyes", "green", scope="character")
    keeper.characters.rename("Mira", "Mirabel")
    solo.facts.add(solo.cast.get("Mirabel").id, "age", "31")
    assert held(solo) == ["Mirabel's eyes: green", "Mirabel's age: 31"]


@pytest.mark.parametrize(
    ("mistake", "error", "cause"),
    [
        (lambda facts: facts.add("Mira", "eyes", " "), InvalidInput, "1 to 2,000"),
        (lambda facts: facts.add("Mira", "eyes", "g" * 2_001), InvalidInput, "1 to 2,000"),
        (
            lambda facts: facts.add("Mira", "eyes", "green", scope="everywhere"),
            InvalidInput,
            "can be: character",
        ),
        (lambda facts: facts.add("Tower", "height", "9 m", scope="character"), InvalidInput, "can be: story"),
        (lambda facts: facts.add("Mira", "eyes", "green", hidden_from="Kiato"), NotFound, "Kiato"),
        (lambda facts: facts.prefer("be brief", scope="scene"), InvalidInput, "can be: everywhere, story"),
        (lambda facts: facts.undo(), NotFound, "no correction to undo"),
        (lambda facts: facts.undo(""), NotFound, "no fact"),
        (lambda facts: facts.delete("nothing"), NotFound, "no fact nothing"),
        (lambda facts: facts.answer("nothing", "keep"), NotFound, "no open question"),
    ],
)
def test_a_mistake_is_named_and_saves_nothing(solo, mistake, error, cause):
    with pytest.raises(error, match=cause):
        mistake(solo.facts)
    assert solo.facts.history() == []


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("/remember Mira can't swim", "/remember Mira can swim"),
        ("(OOC: Mira likes tea)", "(OOC: Mira doesn't like tea)"),
        ("/remember Mira smokes", "/remember Mira doesn't smoke"),
        ("/remember Mira lives in Cadiz", "/remember Mira doesn't live in Cadiz"),
        ("/remember मीरा को चाय पसंद है", "/remember मीरा को चाय पसंद नहीं है"),
        ("/prefer use italics", "/prefer don't use italics"),
        ("/prefer reply in Hindi", "/prefer reply in English"),
        ("/prefer keep replies short", "/prefer write three paragraphs"),
    ],
)
def test_the_opposite_of_a_fact_replaces_it(solo, first, then):
    solo.add("Asha", first)
    solo.add("Asha", then)
    assert [fact.status for fact in solo.facts.history()] == ["outdated", "current"]
    assert "corrected; not" not in sent(solo)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("/remember Mira likes tea", "/remember Mira hates green tea"),
        ("/remember Mira trusts Kaito", "/remember Mira doesn't trust Rin"),
        ("/prefer keep replies short", "/prefer no swear words"),
        ("/prefer keep replies short", "/prefer never start sentences with And"),
        ("/prefer reply in English", "/prefer never swear in French"),
    ],
)
def test_what_only_resembles_an_opposite_adds_up(solo, first, then):
    solo.add("Asha", first)
    solo.add("Asha", then)
    assert len(solo.facts.current()) == 2


def test_names_in_a_fact_are_filled_in_when_it_is_sent(solo):
    solo.facts.prefer("never speak for {{user}}")
    assert "never speak for Asha" in sent(solo)


def test_in_a_conversation_a_scenes_fact_ends_with_its_day(keeper):
    chat = keeper.create_chat(["Mira"], user="Asha", mode="conversation")
    chat.add("Asha", "/remember @scene Mira: clothing = a red cloak", datetime(2026, 3, 2, 20))
    chat.add("Mira", "Still up?", datetime(2026, 3, 3, 1))
    assert held(chat) == ["Mira's clothing: a red cloak"]
    chat.add("Asha", "/remember @scene Mira: location = Goa", datetime(2026, 3, 3, 9))
    assert held(chat) == ["Mira's location: Goa"]
    assert held(chat.branch(2)) == ["Mira's clothing: a red cloak"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("put dialogue in quotes", "less dialogue"),
        ("use metaphors", "don't use sea metaphors"),
        ("keep replies short", "longer replies in fight scenes"),
        ("write long replies", "use short sentences"),
        ("call me Ash", "never call me darling"),
        ("call me Ash", "actually, call me out if I contradict myself"),
        ("write in third person", "write thoughts in first person"),
    ],
)
def test_preferences_that_only_share_a_topic_both_hold(solo, earlier, later):
    solo.say(f"/prefer {earlier}")
    solo.say(f"/prefer {later}")
    assert set(statuses(solo).values()) == {"current"}


def test_a_scenes_fact_ends_with_its_scene_though_scenes_are_off(solo, model):
    solo.configure(scenes=False)
    pass_time(solo, 200)
    solo.prepare()
    solo.say("/remember in this scene Mira is wearing a red cloak")
    pass_time(solo, 20)
    solo.prepare()
    assert held(solo) == ["Mira's clothing: red cloak"]
    solo.say("The next morning, we met at the docks.")
    solo.prepare()
    assert (held(solo), solo.summaries.all("recap"), model.requests) == ([], [], [])
