"""The helper's reading of a remark: what it is shown, what it may change, and what is not believed."""

import json

import pytest
from support.stories import sent

GERMAN = "((Mira hat übrigens graue Augen))"
GREY = {"quote": "Mira hat übrigens graue Augen", "sentence": "Mira hat graue Augen"}


class Reader:
    """Gives one answer to every request to read a remark, and keeps what each was shown."""

    def __init__(self):
        self.answer, self.asked, self.meanwhile = '{"statements": []}', [], lambda: None

    def will_report(self, *statements, passed_over=""):
        whole = [{"kind": "fact", "subject": "Mira", "sentence": each["quote"]} | each for each in statements]
        self.answer = json.dumps({"statements": whole, "passed_over": passed_over})

    def __call__(self, request):
        if "statements" in (request.schema or {}).get("properties", {}):
            self.asked.append(json.loads(request.messages[-1]["content"]))
            self.meanwhile()
        yield self.answer


@pytest.fixture
def helper():
    return Reader()


@pytest.fixture
def chat(group):
    group.add("Mira", "Mira's blue eyes follow the gulls.")
    return group


def held(chat, reader=None):
    return [fact.text for fact in chat.facts.current(reader)]


def told(chat):
    return [each.text for each in chat.facts.confirmations()]


def prepared(chat, remark, **how):
    chat.add("Asha", remark, **how)
    chat.prepare()
    return held(chat)


def test_the_helper_reads_what_the_classifier_cannot(chat, helper):
    helper.will_report(GREY | {"wrong": "blue"})
    chat.add("Asha", GERMAN)
    assert held(chat) == []
    chat.prepare()
    assert told(chat) == ["Saved in this story. Mira: hat graue Augen (not blue)."]


def test_a_preference_is_kept_in_the_users_language(chat, helper):
    helper.will_report({"kind": "preference", "subject": "", "quote": "отвечай, пожалуйста, короче"})
    assert prepared(chat, "((отвечай, пожалуйста, короче))") == ["Replies: отвечай, пожалуйста, короче"]


def test_one_request_decides_what_is_replaced_whomever_that_is_about(chat, helper):
    chat.facts.add("Mira", "note", "keeps bees")
    chat.facts.add("Mira", "note", "has the compass")
    chat.prepare()
    helper.asked.clear()
    helper.will_report(
        {
            "quote": "I gave it to Kaito",
            "subject": "Kaito",
            "sentence": "Kaito has the compass",
            "replaces": ["N2"],
        }
    )
    assert prepared(chat, "((I gave it to Kaito))") == ["Mira: keeps bees", "Kaito: has the compass"]
    assert [each["facts"] for each in helper.asked] == [
        {"N1": "Mira: keeps bees", "N2": "Mira: has the compass"}
    ]
    chat.facts.undo()
    assert held(chat) == ["Mira: keeps bees", "Mira: has the compass"]


def test_remarks_are_read_in_order_so_that_a_follow_up_sees_what_it_follows(chat, helper):
    helper.will_report(GREY)
    chat.add("Asha", GERMAN)
    prepared(chat, "((nein, doch lieber braune))")
    assert [each["facts"] for each in helper.asked] == [{}, {"N1": "Mira: hat graue Augen"}]


def test_it_says_what_a_fact_that_was_added_or_edited_by_hand_replaces(chat, helper):
    chat.facts.add("Mira", "note", "is single")
    chat.facts.add("Kaito", "note", "is a spy", whisper_to="Kaito")
    helper.will_report(passed_over="is a spy")
    chat.prepare()
    helper.asked.clear()
    added = chat.facts.add("Mira", "note", "keeps bees").fact
    chat.prepare()
    assert held(chat, "Mira") == ["Mira: is single", "Mira: keeps bees"]
    chat.facts.edit(added.id, value="has a husband")
    helper.will_report({"quote": "has a husband", "sentence": "Mira has a husband now", "replaces": ["N1"]})
    chat.prepare()
    assert told(chat) == ["Saved in this story. Mira: has a husband (in place of “Mira: is single”)."]
    assert [each["facts"] for each in helper.asked] == [{"N1": "Mira: is single"}] * 2


def test_what_follows_a_mark_in_another_language_is_read_with_it(chat, helper):
    prepared(chat, "[вне роли] она давно уже переехала к сестре")
    assert helper.asked[0]["remark"] == "вне роли\nона давно уже переехала к сестре"


def test_an_unsure_remark_is_left_to_the_helper_and_not_asked_about(chat, helper, monkeypatch):
    monkeypatch.setattr("storykeeper.facts.spotting.remarks.SURE", 1.1)
    chat.add("Asha", "(OOC: Mira keeps pigeons)")
    assert (held(chat), chat.facts.questions()) == ([], [])
    helper.will_report({"quote": "Mira keeps pigeons"})
    chat.prepare()
    assert told(chat) == ["Saved in this story. Mira: keeps pigeons."]


@pytest.mark.parametrize(("replaces", "left"), [(["N1"], []), ([], ["Mira: is single"])])
def test_it_settles_a_commands_question_and_leaves_its_words(chat, helper, replaces, left):
    prepared(chat, "/remember Mira is single")
    helper.will_report({"quote": "Mira is engaged", "sentence": "Mira is engaged now", "replaces": replaces})
    assert prepared(chat, "/remember Mira is engaged") == [*left, "Mira: is engaged"]
    assert ("replaces" in [each.kind for each in chat.facts.questions()], len(helper.asked)) == (False, 1)


def test_it_cannot_withdraw_a_command(chat, helper):
    chat.facts.add("Mira", "note", "is single")
    helper.will_report(passed_over="Mira is engaged")
    assert prepared(chat, "/remember Mira is engaged") == ["Mira: is single", "Mira: is engaged"]


def test_it_corrects_the_classifier_and_the_confirmation_says_so(chat, helper):
    chat.add("Asha", "(OOC: Mira works at the ferry. Sorry, Kaito does)")
    [first] = chat.facts.confirmations()
    helper.will_report({"quote": "Kaito does", "subject": "Kaito", "sentence": "Kaito works at the ferry"})
    chat.prepare()
    assert told(chat) == ["Read again by the helper. Saved in this story. Kaito: works at the ferry."]
    assert [fact.id for fact in chat.facts.history()] == [first.fact.id]


def test_agreeing_with_the_classifier_is_not_confirmed_twice(chat, helper):
    chat.add("Asha", "(OOC: her eyes are grey, not blue)")
    assert len(told(chat)) == 1
    helper.will_report({"quote": "her eyes are grey", "sentence": "Mira's eyes are grey.", "wrong": "blue"})
    chat.prepare()
    assert (held(chat), told(chat)) == (["Mira's eyes: grey"], [])


def test_it_withdraws_a_false_save_which_stays_in_the_story_and_can_be_brought_back(chat, helper):
    helper.will_report(passed_over="Mira is a vampire")
    assert prepared(chat, "(OOC: Mira is a vampire at parties)") == []
    assert told(chat) == ["Read again by the helper. Not kept: Mira: is a vampire at parties."]
    assert "(OOC: Mira is a vampire at parties)" in sent(chat)
    chat.facts.redo(chat.facts.history()[0].id)
    assert (held(chat), told(chat)) == (["Mira: is a vampire at parties"], [])


@pytest.mark.parametrize(
    "act",
    [
        lambda facts, fact: facts.undo(fact.id),
        lambda facts, fact: facts.delete(fact.id),
        lambda facts, fact: facts.edit(fact.id, value="green"),
        lambda facts, fact: facts.rescope(fact.id, "character"),
        lambda facts, fact: facts.answer(fact.id, "every story"),
    ],
)
def test_what_the_user_decides_while_it_reads_is_not_overruled(chat, helper, act):
    chat.add("Asha", "(OOC: Mira's eyes are grey)")
    decided = []

    def meanwhile():
        act(chat.facts, chat.facts.current()[0])
        decided.append([(fact.text, fact.scope, fact.status) for fact in chat.facts.history()])

    helper.meanwhile = meanwhile
    helper.will_report({"quote": "eyes are grey", "subject": "Kaito", "sentence": "Kaito's eyes are grey"})
    chat.prepare()
    assert [[(fact.text, fact.scope, fact.status) for fact in chat.facts.history()]] == decided


def test_a_reading_of_words_that_were_edited_away_meanwhile_is_not_saved(chat, helper):
    helper.will_report(GREY)
    helper.meanwhile = lambda: chat.edit(2, "I wave.")
    assert prepared(chat, GERMAN) == []


def test_a_secret_is_shown_only_to_a_request_about_a_message_that_is_as_secret(chat, helper):
    chat.facts.add("Mira", "note", "is a mage")
    prepared(chat, "(OOC: Mira is a spy, not a mage)", whisper_to="Mira")
    prepared(chat, GERMAN)
    prepared(chat, GERMAN, whisper_to="Mira")
    _, openly, secretly = helper.asked
    assert (openly["facts"], "spy" in json.dumps(openly)) == ({"N1": "Mira: is a mage"}, False)
    assert secretly["facts"] == {"N1": "Mira: is a spy"}


def test_the_user_is_asked_about_a_secret_that_the_helper_could_not_be_shown(chat, helper):
    chat.facts.add("Kaito", "note", "has the compass", whisper_to="Kaito")
    helper.will_report({"quote": "Mira has the compass"})
    prepared(chat, "(OOC: Mira has the compass)")
    assert [each.kind for each in chat.facts.questions()] == ["replaces"]


def test_of_very_many_facts_it_is_shown_those_that_bear_on_the_remark(chat, helper):
    chat.facts.add("Mira", "note", "has the compass")
    for n in range(60):
        chat.facts.add(f"Guest{n}", "age", "30")
    prepared(chat, "((the compass went overboard))")
    shown = helper.asked[0]["facts"].values()
    assert ("Mira: has the compass" in shown, len(shown) <= 40) == (True, True)


@pytest.mark.parametrize(("quote", "scope"), [("in jeder Geschichte", "character"), ("überall", "story")])
def test_a_scope_must_be_quoted_from_the_remark(chat, helper, quote, scope):
    helper.will_report(GREY | {"scope": "character", "scope_quote": quote})
    prepared(chat, "((Mira hat übrigens graue Augen, in jeder Geschichte))")
    assert [fact.scope for fact in chat.facts.current()] == [scope]


def test_a_direction_for_a_while_ends_with_its_scene(chat, helper):
    helper.will_report(
        {"kind": "preference", "quote": "let her stay mad", "scope": "scene", "scope_quote": "a while"}
    )
    assert prepared(chat, "(OOC: let her stay mad for a while)") == ["Mira: let her stay mad"]
    chat.scenes.end()
    assert held(chat) == []


@pytest.mark.parametrize(
    "report",
    [
        {"quote": "Mira hat violette Augen"},
        {"quote": "", "sentence": "Mira hat graue Augen"},
        GREY | {"sentence": "Kaito owns a zeppelin"},
        GREY | {"replaces": ["N1", "N7"]},
    ],
)
def test_a_report_that_is_not_grounded_changes_nothing_and_is_a_failure(chat, helper, report):
    chat.facts.add("Mira", "note", "keeps bees")
    helper.will_report({"replaces": ["N1"]} | report)
    assert prepared(chat, GERMAN) == ["Mira: keeps bees"]
    assert any("misquoted message 2" in each.text for each in chat.upkeep.health())


def test_invented_words_give_way_to_the_users_own(chat, helper):
    helper.will_report(
        GREY | {"subject": "Zorblax", "sentence": "Augen like a zeppelin in fog", "wrong": "teal"}
    )
    prepared(chat, GERMAN)
    assert told(chat) == ["Saved in this story. Mira hat übrigens graue Augen."]


@pytest.mark.parametrize(
    "nonsense",
    ["As you say, captain!", "[1, 2", '{"statements": [{"kind": "poem"}]}', "", '{"statements": []}'],
)
def test_nonsense_is_stored_nowhere_and_withdraws_nothing(chat, helper, nonsense):
    helper.answer = nonsense
    prepared(chat, GERMAN)
    assert prepared(chat, "(OOC: Mira's eyes are grey)") == ["Mira's eyes: grey"]
    assert len(chat.facts.history()) == 1


def test_a_helper_that_is_unsure_of_the_subject_has_the_user_asked(chat, helper):
    helper.will_report({"subject": "?", "quote": "die hat graue Augen"})
    assert prepared(chat, "((die hat graue Augen))") == []
    assert [question.kind for question in chat.facts.questions()] == ["subject"]


@pytest.mark.parametrize(
    "message",
    [
        "I haul on the rope, not that it helps.",
        '"Actually, no. You keep saying that, but it is wrong."',
        "*remembers that she always hated boats*",
        "I hand over the map (the torn one) and wait.",
        "no, we take the other boat",
        "/remember Mira keeps bees",
    ],
)
def test_narration_dialogue_and_a_first_command_cost_no_request(chat, helper, message):
    prepared(chat, message)
    assert helper.asked == []


def test_an_unmarked_line_in_another_language_is_read_unless_the_player_always_writes_so(chat, helper):
    prepared(chat, "nee das hast du falsch im Kopf, die Figur studiert Tiermedizin")
    prepared(chat, "ich gehe dann mal in die Küche und koche uns einen Tee")
    assert len(helper.asked) == 1
