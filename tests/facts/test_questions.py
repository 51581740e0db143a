"""Confirmations, questions and their answers, and facts that arrive from elsewhere."""

import pytest
from support.stories import line, sent, write_json

import storykeeper
from storykeeper import InvalidInput

GREEN = "(OOC: Mira's eyes are green, not blue.)"


def held(chat):
    return [(fact.value, fact.scope) for fact in chat.facts.current()]


def asked(chat):
    return [question.kind for question in chat.facts.questions()]


def archive_from_a_laptop(tmp_path):
    """There, Mira's eyes are grey in every story."""
    with storykeeper.open(tmp_path / "laptop") as keeper:
        chat = keeper.create_chat(["Mira"], "Asha")
        chat.add("Asha", "/correct @character Mira: eyes = grey")
        chat.export(tmp_path / "laptop.json")
    return tmp_path / "laptop.json"


@pytest.fixture
def disputed(keeper, solo, tmp_path):
    solo.facts.add("Mira", "eyes", "green", scope="character")
    keeper.import_chat(archive_from_a_laptop(tmp_path))
    return solo


def test_a_save_is_confirmed_once_with_its_value_scope_and_what_it_replaced(solo):
    solo.add("Asha", "(OOC: Mira's eyes are green, not blue, in every story.)")
    [saved] = solo.facts.confirmations()
    assert saved.text == "Saved in every story with Mira. Mira's eyes: green (not blue)."
    assert (solo.facts.confirmations(), asked(solo)) == ([], [])


@pytest.mark.parametrize(
    ("reply", "scope"),
    [("yes", "character"), ("every story", "character"), ("no", "story"), ("Just this one.", "story")],
)
def test_an_unstated_scope_holds_here_at_once_and_a_plain_reply_settles_it(solo, reply, scope):
    solo.add("Asha", GREEN)
    assert (held(solo), asked(solo)) == ([("green", "story")], ["scope"])
    solo.facts.confirmations()
    solo.reply().finish()
    solo.add("Asha", reply)
    assert (held(solo), asked(solo)) == ([("green", scope)], [])
    assert [each.fact.scope for each in solo.facts.confirmations()] == [scope]


def test_a_yes_to_the_story_is_no_answer(solo):
    solo.add("Asha", GREEN)
    solo.add("Mira", "Will you sail with me?")
    solo.add("Asha", "Yes.")
    solo.add("Mira", "Good.")
    solo.add("Asha", "Yes.")
    assert (held(solo), asked(solo)) == ([("green", "story")], ["scope"])


def test_a_yes_out_of_character_is_an_answer_whatever_the_story_asks(solo):
    solo.add("Asha", GREEN)
    solo.add("Mira", "Will you sail with me?")
    solo.add("Asha", "(OOC: yes)")
    assert held(solo) == [("green", "character")]


def test_one_reply_gives_the_scope_of_all_that_one_message_corrected(solo):
    solo.add("Asha", f"{GREEN} (OOC: Mira's hair is red, not black.)")
    solo.add("Asha", "every story")
    assert held(solo) == [("green", "character"), ("red", "character")]


@pytest.mark.parametrize(
    "fact", ["tower: material = wood", "Mira: clothing = a cloak", "@story Mira: age = 31"]
)
def test_what_would_not_matter_in_another_story_raises_no_question(solo, fact):
    solo.add("Asha", f"/remember {fact}")
    assert (len(held(solo)), asked(solo)) == (1, [])


def test_a_question_is_answered_with_one_of_its_choices(solo):
    solo.add("Asha", GREEN)
    [question] = solo.facts.questions()
    with pytest.raises(InvalidInput, match="every story, this story"):
        solo.facts.answer(question.id, "perhaps")
    assert solo.facts.answer(question.id[:6], "Every story").fact.scope == "character"
    assert solo.facts.confirmations() == []


@pytest.mark.parametrize(("reply", "saved"), [("Kaito", ["Kaito's eyes: green"]), ("discard", [])])
def test_an_unclear_subject_saves_nothing_until_it_is_named(group, reply, saved):
    group.add("Asha", "(OOC: her eyes are green, not blue.)")
    assert (held(group), group.facts.confirmations(), asked(group)) == ([], [], ["subject"])
    group.add("Asha", reply)
    assert [fact.text for fact in group.facts.current()] == saved
    assert "subject" not in asked(group)


def test_a_question_about_a_subject_survives_a_merge(keeper, group):
    group.add("Asha", "(OOC: her eyes are green, not blue.)")
    keeper.create_chat(["Kai"], "Asha")
    keeper.characters.merge("Kaito", into="Kai")
    assert group.facts.questions()[0].choices == ("Mira", "Kai", "discard")


def test_profiles_from_two_machines_stay_unresolved_and_the_prompt_asserts_neither(disputed):
    assert {fact.value: fact.status for fact in disputed.facts.history()} == {
        "green": "unresolved",
        "grey": "unresolved",
    }
    assert asked(disputed) == ["conflict"]
    assert "say that you are unsure:\n- Mira's eyes\n" in sent(disputed)
    assert [colour for colour in ("green", "grey") if colour in sent(disputed)] == []


def test_another_machines_clock_settles_nothing(keeper, solo, tmp_path):
    archive = archive_from_a_laptop(tmp_path)
    solo.facts.add("Mira", "eyes", "green", scope="character")
    keeper.import_chat(archive)
    assert (held(solo), asked(solo)) == ([], ["conflict"])


def test_a_plain_reply_settles_a_conflict_in_every_story_and_undo_reopens_it(keeper, disputed):
    disputed.add("Asha", "Grey.")
    assert [each.replaced for each in disputed.facts.confirmations()] == [("green",)]
    assert held(keeper.create_chat(["Mira"], "Asha")) == [("grey", "character")]
    disputed.facts.undo()
    assert asked(disputed) == ["conflict"]


def test_a_new_correction_settles_a_conflict(disputed):
    disputed.add("Asha", "/correct @character Mira: eyes = amber")
    assert (held(disputed), asked(disputed)) == ([("amber", "character")], [])


def test_forgetting_one_side_of_a_conflict_leaves_the_other(disputed):
    disputed.add("Asha", "/forget grey")
    assert held(disputed) == [("green", "character")]


@pytest.mark.parametrize(("merged", "survivor"), [("Mira", "Mirabel"), ("Mirabel", "Mira")])
def test_merged_characters_pool_their_facts_and_ask_where_they_disagree(keeper, solo, merged, survivor):
    solo.facts.add("Mira", "eyes", "blue", scope="character")
    solo.facts.add("Mira", "eyes", "green", scope="character")
    other = keeper.create_chat(["Mirabel"], "Asha")
    other.facts.add("Mirabel", "eyes", "grey", scope="character")
    other.facts.add("Mirabel", "home", "Cadiz", scope="character")
    keeper.characters.merge(merged, into=survivor)
    [question] = solo.facts.questions()
    assert (question.choices, held(solo)) == (("green", "grey"), [("Cadiz", "character")])
    solo.facts.answer(question.id, "green")
    assert held(other) == [("Cadiz", "character"), ("green", "character")]


@pytest.mark.parametrize(("merged", "survivor"), [("Mira", "Mirabel"), ("Mirabel", "Mira")])
def test_a_merge_reopens_no_conflict_that_was_settled(keeper, disputed, merged, survivor):
    disputed.add("Asha", "/correct @character Mira: eyes = amber")
    keeper.create_chat(["Mirabel"], "Asha")
    keeper.characters.merge(merged, into=survivor)
    assert (held(disputed), asked(disputed)) == ([("amber", "character")], [])


def test_an_import_offers_its_corrections_and_runs_no_command(keeper, tmp_path):
    said = [GREEN, "/remember Mira: home = Cadiz", "(OOC: Mira's hair is red, not black.)", "/forget eyes"]
    log = write_json(tmp_path / "log.jsonl", line("Mira", "Ahoy."), *(line("Asha", text) for text in said))
    chat = keeper.import_chat(log)
    eyes, hair = chat.facts.questions()
    assert (eyes.kind, held(chat), "<facts>" in sent(chat)) == ("approval", [], False)
    chat.facts.answer(eyes.id, "keep")
    assert chat.facts.answer(hair.id, "discard") is None
    keeper.import_chat(log, into=chat.id)
    assert (held(chat), asked(chat)) == ([("green", "story")], ["scope"])


def test_an_archive_carries_facts_with_their_history_and_secrecy_and_doubles_none(keeper, group, tmp_path):
    keeper.create_chat(["Kaito"], "Asha").facts.add("Kaito", "age", "40", scope="character")
    group.add("Asha", "/remember Mira: eyes = blue")
    group.add("Asha", GREEN, whisper_to="Mira")
    group.add("Asha", "/remember @scene Mira: clothing = a cloak")
    group.scenes.end()
    group.add("Asha", "/remember @character Mira: home = Cadiz")
    group.facts.undo()
    group.export(tmp_path / "all.json")

    def told(chat):
        return [[(f.text, f.scope, f.status) for f in chat.facts.history(name)] for name in ("Mira", "Kaito")]

    before = told(group)
    assert told(keeper.import_chat(tmp_path / "all.json")) == before
    assert told(keeper.import_chat(tmp_path / "all.json", separate=True)) == told(group) == before
    with storykeeper.open(tmp_path / "elsewhere") as elsewhere:
        assert [told(elsewhere.import_chat(tmp_path / "all.json")) for _ in range(2)] == [before, before]


def test_a_separate_copy_keeps_what_a_profile_correction_retired(keeper, solo, tmp_path):
    solo.add("Asha", "/remember Mira: eyes = blue")
    solo.add("Asha", "/correct @character Mira: eyes = green")
    solo.export(tmp_path / "all.json")
    assert held(keeper.import_chat(tmp_path / "all.json", separate=True)) == [("green", "character")]


def test_a_yes_to_a_question_early_in_anyones_reply_stays_in_the_story(group):
    group.say(GREEN)
    group.add("Mira", '"Will you marry me?" ' + "She waits in the rain. " * 20)
    group.add("Kaito", "Kaito holds his breath.")
    assert not group.say("Yes!").audience.off_record
    assert held(group) == [("green", "story")]
