"""What a fact replaces with no helper: the sure rules, the question, and what is stored of both."""

import json
import sqlite3
from contextlib import closing

import pytest
from support import ROOT
from support.stories import recalled, sent, write_json

import storykeeper
from storykeeper import Card, InvalidInput

GREEN = "(OOC: Mira's eyes are green, not blue.)"


@pytest.fixture
def helper():
    return "none"


def held(chat, reader=None):
    return [fact.text for fact in chat.facts.current(reader)]


def remember(chat, *facts, **how):
    for fact in facts:
        chat.add("Asha", f"/remember {fact}", **how)


def doubts(chat):
    return [[fact.value for fact in q.facts] for q in chat.facts.questions() if q.kind == "replaces"]


def replace(chat):
    [question] = chat.facts.questions()
    return chat.facts.answer(question.id, "replace")


@pytest.mark.parametrize(
    ("earlier", "later", "left"),
    [
        ("Mira is a mage", "Mira is a healer, not a mage", "Mira: is a healer"),
        ("Mira: weapon = a bow", "Mira: weapon = a spear", "Mira's weapon: a spear"),
        ("Mira: occupation = mage", "Mira is a healer, not a mage", "Mira's occupation: healer"),
        ("Mira is 31", "Mira is 44", "Mira's age: 44"),
        ("Mira's hair is red", "Mira has long, black hair", "Mira's hair: long black"),
        ("Mira has the key", "Kaito has the key, not Mira", "Kaito: has the key"),
        ("Mira doesn't have blue eyes", "Mira's eyes are grey", "Mira's eyes: grey"),
        ("Mira trinkt Kaffee", "Mira trinkt keinen Kaffee", "Mira: trinkt keinen Kaffee"),
    ],
)
def test_what_is_sure_is_replaced_without_a_question_and_undo_restores_it(group, earlier, later, left):
    remember(group, earlier)
    before = held(group)
    remember(group, later)
    assert (held(group), doubts(group)) == ([left], [])
    group.facts.undo()
    assert held(group) == before


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Mira is single", "Mira is engaged"),
        ("Mira has the compass", "Kaito has the compass"),
        ("Mira has long red hair", "Mira's hair is black, not red"),
        ("Mira's hair is red", "Mira's hair is wet"),
        ("Mira has a brother named Tom", "Mira has no brother"),
    ],
)
def test_two_close_facts_both_stay_in_order_and_one_question_is_asked(group, earlier, later):
    remember(group, earlier, later)
    first, second = group.facts.current()
    [question] = group.facts.questions()
    assert (question.kind, question.facts) == ("replaces", (second, first))
    listed = sent(group).split("the later wins:\n")[1]
    assert listed.index(first.text) < listed.index(second.text)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Mira's eyes are grey", "Kaito's eyes are grey"),
        ("Mira's hair is red", "Mira's hair is short"),
        ("Mira: friend = Tom", "Mira: friend = Ned"),
        ("Mira keeps bees", "Mira snores"),
    ],
)
def test_facts_that_cannot_conflict_raise_no_question(group, earlier, later):
    remember(group, earlier, later)
    assert (len(held(group)), doubts(group)) == (2, [])


def test_a_wrong_value_leaves_a_fact_that_only_has_its_word(solo):
    remember(solo, "Mira wears a blue cloak")
    solo.add("Asha", GREEN)
    assert held(solo) == ["Mira: wears a blue cloak", "Mira's eyes: green"]


def test_the_answer_is_confirmed_and_outdates_the_other_subjects_fact(group):
    group.add("Mira", "Mira has the compass in her pocket.")
    remember(group, "Mira has the compass", "Kaito has the compass")
    saved = replace(group)
    assert saved.text == "Saved in this story. Kaito: has the compass (in place of “Mira: has the compass”)."
    assert (held(group), saved.replaced) == (["Kaito: has the compass"], ("has the compass",))
    assert "in her pocket [Corrected: Kaito: has the compass]" in recalled(group, "pocket")


@pytest.mark.parametrize(("reply", "left"), [("replace", 1), ("yes", 1), ("keep both", 2), ("(OOC: no)", 2)])
def test_a_plain_reply_answers_it_once(solo, reply, left):
    remember(solo, "Mira is single", "Mira is engaged")
    assert solo.say(reply).audience.off_record
    solo.prepare()
    assert (len(held(solo)), doubts(solo)) == (left, [])


@pytest.mark.parametrize("line", ["Always.", "No.", "Yes!", "Everywhere.", '"yes"'])
@pytest.mark.parametrize("facts", [["Mira is 31"], ["Mira is single", "Mira is engaged"]])
def test_a_line_of_the_story_answers_no_question(solo, facts, line):
    remember(solo, *facts)
    asked = solo.facts.questions()
    solo.add("Mira", "Stay with me.")
    assert not solo.say(line).audience.off_record
    assert solo.facts.questions() == asked != []


def test_the_question_goes_when_either_fact_does(solo):
    remember(solo, "Mira is single", "Mira is engaged")
    solo.delete(1)
    assert doubts(solo) == []


@pytest.mark.parametrize(
    "remove", [lambda chat, f: chat.facts.undo(f.id), lambda chat, f: chat.delete(f.number)]
)
def test_taking_out_the_middle_of_a_chain_does_not_bring_its_start_back(solo, remove):
    remember(solo, "Mira is a mage", "Mira is a healer, not a mage", "Mira is a pilot, not a healer")
    remove(solo, solo.facts.history()[1])
    assert held(solo) == ["Mira: is a pilot"]


def test_a_decision_holds_in_branches_sequels_and_archives(keeper, solo, tmp_path):
    remember(solo, "Mira is single", "Mira is engaged")
    replace(solo)
    solo.export(tmp_path / "all.json")
    branch = solo.branch(2)
    copies = [
        branch,
        branch.branch(2),
        solo.sequel(),
        keeper.import_chat(tmp_path / "all.json", separate=True),
    ]
    assert [held(each) for each in copies] == [["Mira: is engaged"]] * 4
    assert held(solo.branch(1)) == ["Mira: is single"]
    branch.facts.undo()
    assert (held(branch), held(solo)) == (["Mira: is single"], ["Mira: is engaged"])


def test_a_whisper_replaces_only_for_those_who_heard_it(group):
    remember(group, "Mira is a mage")
    remember(group, "Mira is a spy, not a mage", whisper_to="Mira")
    assert (held(group, "Mira"), held(group, "Kaito")) == (["Mira: is a spy"], ["Mira: is a mage"])


def test_facts_that_are_close_only_in_meaning_are_asked_about_after_upkeep():
    with storykeeper.open(helper="none", embeddings="builtin") as keeper:
        chat = keeper.create_chat(["Mira"], "Asha")
        remember(
            chat, "Mira worships the moon goddess", "Mira cracks safes", "Mira doesn't believe in any gods"
        )
        assert doubts(chat) == []
        chat.prepare()
        assert doubts(chat) == [["doesn't believe in any gods", "worships the moon goddess"]]
        assert len(held(chat)) == 3


def test_facts_follow_a_name_that_becomes_an_alias_and_a_first_name(keeper):
    chat = keeper.create_chat(["Elizabeth Hale"], "Asha")
    remember(chat, "Elizabeth's eyes are blue", "Liz's eyes are green")
    keeper.characters.set_aliases("Elizabeth Hale", ["Liz"])
    remember(chat, "Tomas Reyes: hair = red", "Tomas: hair = black")
    assert held(chat) == ["Elizabeth Hale's eyes: green", "Tomas Reyes's hair: black"]


def test_facts_under_a_name_that_becomes_an_alias_are_compared_with_the_members_own(keeper):
    chat = keeper.create_chat(["Elizabeth Hale"], "Asha")
    remember(chat, "Elizabeth is single", "Elizabeth is engaged")
    chat.facts.answer(chat.facts.questions()[0].id, "keep both")
    remember(chat, "Liz can swim", "Elizabeth can't swim")
    keeper.characters.set_aliases("Elizabeth Hale", ["Liz"])
    chat.prepare()
    assert [fact.value for fact in chat.facts.current()] == ["is single", "is engaged", "can't swim"]
    assert doubts(chat) == []


def test_a_first_name_that_two_people_have_is_neither(solo):
    remember(solo, "Tomas Reyes: hair = red", "Tomas Holt: hair = grey", "Tomas: hair = black")
    assert len(held(solo)) == 3


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"value": "grey"}, "Mira's eyes: grey (corrected; not blue)"),
        ({"value": "pale blue"}, "Mira's eyes: pale blue"),
        ({"attribute": "cloak"}, "Mira's cloak: green"),
    ],
)
def test_an_edit_keeps_the_wrong_value_only_while_it_fits(solo, change, line):
    solo.add("Asha", GREEN)
    solo.facts.edit(solo.facts.current()[0].id, **change)
    assert f"- {line}\n" in sent(solo)


@pytest.mark.parametrize(("value", "left"), [("is engaged again", 1), ("keeps bees", 2)])
def test_an_edit_that_makes_it_another_fact_gives_back_what_it_replaced(solo, value, left):
    remember(solo, "Mira is single", "Mira is engaged")
    solo.facts.edit(replace(solo).fact.id, value=value)
    assert len(held(solo)) == left


def test_an_undone_remark_leaves_the_live_window_and_returns_with_redo(solo):
    solo.say(f"I wave. {GREEN}")
    undone = solo.facts.undo().fact
    assert ("I wave." in sent(solo), "green" in sent(solo)) == (True, False)
    solo.facts.redo(undone.id)
    assert GREEN in sent(solo)


def test_an_undone_remark_is_taken_out_of_a_front_ends_history(provider, tavern):
    tavern.say(f"I wave. {GREEN}")
    tavern.say("(/undo)")
    tavern.say("Look at me.")
    assert ("I wave." in provider.text, "green" in provider.text) == (True, False)


def test_a_wish_for_a_while_ends_with_its_scene(solo):
    solo.say("/prefer let Mira stay mad for a while")
    assert "let Mira stay mad (for this scene)" in sent(solo)
    solo.scenes.end()
    assert held(solo) == []


@pytest.mark.parametrize(
    ("command", "outdated", "still_true"),
    [
        ("Mira: глаза = серые != голубые", "У Mira голубые глаза.", "Mira любит голубые цветы."),
        ("Mira: 眼睛 = 灰色 != 蓝色", "Mira 的眼睛是蓝色的。", "Mira 看着蓝色的海。"),
        ("Mira: ojos = verdes != azules", "Mira tiene los ojos azules.", "Mira compra flores azules."),
    ],
)
def test_a_named_value_is_marked_in_any_language(keeper, solo, command, outdated, still_true):
    keeper.characters.set_card("Mira", Card(name="Mira", description=f"{outdated}\n{still_true}"))
    solo.add("Asha", f"/correct {command}")
    assert f"{outdated[:-1]} [Corrected: {held(solo)[0]}]{outdated[-1]}\n{still_true}" in sent(solo)


@pytest.mark.parametrize(("reply", "left"), [("yes", ["Mira: keeps pigeons"]), ("discard", []), ("No.", [])])
def test_a_remark_that_is_only_likely_is_offered(solo, monkeypatch, reply, left):
    monkeypatch.setattr("storykeeper.facts.spotting.remarks.SURE", 1.1)
    solo.say("(OOC: Mira keeps pigeons)")
    [question] = solo.facts.questions()
    assert (question.kind, held(solo), "<facts>" in sent(solo)) == ("remark", [], False)
    solo.say(reply)
    assert (held(solo), question in solo.facts.questions()) == (left, reply == "No.")


def test_keeping_a_message_as_a_fact_settles_its_offer(solo, monkeypatch):
    monkeypatch.setattr("storykeeper.facts.spotting.remarks.SURE", 1.1)
    solo.facts.from_message(solo.say("(OOC: Mira keeps pigeons)").number)
    assert (held(solo), [q.kind for q in solo.facts.questions()]) == (["Mira: keeps pigeons"], ["scope"])


def test_any_message_can_be_made_a_fact_that_follows_it(group):
    number = group.add("Kaito", "The bridge is down.", hidden_from="Mira").number
    assert group.facts.from_message(number).text == "Saved in this story. Kaito: The bridge is down."
    assert (held(group, "Kaito"), held(group, "Mira")) == (["Kaito: The bridge is down."], [])
    with pytest.raises(InvalidInput, match="already"):
        group.facts.from_message(number)
    undone = group.facts.undo().fact
    assert "The bridge is down." in sent(group, "Kaito")
    group.facts.redo(undone.id)
    group.delete(number)
    assert group.facts.history() == []


def test_of_a_message_with_a_remark_only_the_remark_is_kept_and_of_a_long_one_its_start(solo):
    solo.facts.from_message(solo.say("Ich nicke. ((jeder Zauber kostet eine Erinnerung))").number)
    solo.facts.from_message(solo.add("Mira", "The tide turns. " * 200).number)
    remark, long = solo.facts.current()
    assert (remark.text, long.value) == (
        "jeder Zauber kostet eine Erinnerung",
        ("The tide turns. " * 125).strip(),
    )


OLD_FACTS = [("eyes", "blue"), ("eyes", "green"), ("occupation", "healer"), ("occupation", "pilot")]


def assert_compared(chat):
    his = [fact.value for fact in chat.facts.current() if (fact.subject, fact.kind) == ("Kaito", "fact")]
    assert his == ["green", "healer", "pilot"]
    assert [fact.status for fact in chat.facts.history() if fact.value == "blue"] == ["outdated"]
    assert doubts(chat) == [["pilot", "healer"]]


def test_a_first_release_archives_facts_are_replaced_where_that_is_sure_and_else_asked_about(
    keeper, tmp_path
):
    archive = json.loads((ROOT / "tests/released/1/archive.json").read_text(encoding="utf-8"))
    facts = archive["chats"][0]["facts"]
    like = next(fact for fact in facts if fact["subject"] == "Kaito") | {"kind": "fact"}
    facts += [
        like | {"id": f"{n:012x}", "attribute": attribute, "value": value, "at": f"2026-03-02T09:00:0{n}Z"}
        for n, (attribute, value) in enumerate(OLD_FACTS)
    ]
    (tmp_path / "old.json").write_text(json.dumps(archive), encoding="utf-8")
    keeper.import_chat(tmp_path / "old.json")
    assert_compared(keeper.chat("Salt"))


def test_a_first_release_value_whose_replacement_was_forgotten_is_asked_about(keeper, tmp_path):
    archive = json.loads((ROOT / "tests/released/1/archive.json").read_text(encoding="utf-8"))
    facts = archive["chats"][0]["facts"]
    like = next(f for f in facts if f["subject"] == "Kaito") | {"kind": "fact", "attribute": "occupation"}
    facts += [
        like | {"id": f"{n:012x}", "value": value, "forgets": n == 2, "at": f"2026-03-02T09:00:0{n}Z"}
        for n, value in enumerate(["healer", "pilot", "pilot"])
    ]
    keeper.import_chat(write_json(tmp_path / "old.json", archive))
    chat = keeper.chat("Salt")
    assert doubts(chat) == [["pilot", "healer"]]
    chat.facts.answer(f"{1:012x}", "replace")
    assert ([f for f in chat.facts.current() if f.attribute == "occupation"], doubts(chat)) == ([], [])


@pytest.mark.sqlite
def test_a_first_release_databases_facts_are_compared_once(tmp_path):
    (home := tmp_path / "old").mkdir()
    (home / "storykeeper.db").write_bytes((ROOT / "tests/released/1/storykeeper.db").read_bytes())
    with closing(sqlite3.connect(home / "storykeeper.db")) as db, db:
        db.row_factory = sqlite3.Row
        like = dict(db.execute("SELECT * FROM facts WHERE subject = 'Kaito'").fetchone())
        for n, (attribute, value) in enumerate(OLD_FACTS):
            own = {"row": None, "id": f"{n:012x}", "kind": "fact", "at": like["at"] + n + 1}
            row = like | own | {"attribute": attribute, "value": value}
            db.execute(f"INSERT INTO facts VALUES ({', '.join('?' * len(row))})", [*row.values()])
    with storykeeper.open(home, helper="none") as keeper:
        assert_compared(chat := keeper.chat("Salt"))
        chat.facts.answer(f"{3:012x}", "keep both")
    with storykeeper.open(home, helper="none") as keeper:
        assert doubts(keeper.chat("Salt")) == []
