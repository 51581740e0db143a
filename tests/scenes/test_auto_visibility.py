"""A model hides each new message from those who are elsewhere, and never overrules the user."""

import json

import pytest
from support.deciders import connect, deciding
from support.mock_provider import HANG
from support.stories import line, sent, write_json
from support.summarisers import Scribe, kinds_of_problem
from support.tavern import Provider, Tavern

from storykeeper import ModelError
from storykeeper.models import judge


@pytest.fixture
def helper():
    return Scribe()


@pytest.fixture
def party(keeper):
    chat = keeper.create_chat(["Mira", "Kaito", "Noor"], "Asha")
    chat.configure(auto_visibility=True)
    return chat


def hidden_from(chat, number):
    return sorted(chat.cast.get(each).name for each in chat.message(number).audience.hidden_from)


def asked(helper):
    return [json.loads(request.messages[-1]["content"]) for request in helper.requests]


def test_the_user_s_message_is_decided_on_posting(party):
    message = party.add("Asha", "Kaito is away, so: the emerald.")
    assert (message.audience.hidden_from, message.audience_by) == ({party.cast.get("Kaito").id}, "model")
    assert ["emerald" in sent(party, name) for name in ("Mira", "Kaito")] == [True, False]
    assert party.upkeep.usage()[0].requests == 1


def test_a_reply_is_decided_once_before_the_next_and_never_by_a_preview(party, model, helper):
    model.will_say("Kaito is away and Mira is away. The emerald is mine.")
    party.reply("Mira").finish()
    assert ("emerald" in sent(party, "Kaito"), helper.requests) == (True, [])
    party.reply("Kaito").finish()
    assert "emerald" not in model.last_prompt
    assert hidden_from(party, 1) == ["Kaito"]  # and not from its author
    party.edit(1, "Noor is away.")
    party.reply("Noor").finish()
    assert [each["last_message"][:5] for each in asked(helper)] == ["Mira:", "Kaito"]


def test_a_reply_that_is_swiped_or_continued_waits_until_it_is_settled(party, model, helper):
    party.reply("Mira").finish()
    party.regenerate().finish()
    model.will_say("Noor is away.")
    party.continue_reply().finish()
    assert helper.requests == []
    party.add("Asha", "Go on.")
    assert hidden_from(party, 1) == ["Noor"]


def test_each_part_of_a_split_reply_gets_its_own_audience(party, model):
    model.will_say("Kaito is away.\n***\nNoor is away.")
    party.reply("Mira").finish()
    party.reply("Mira").finish()
    assert [hidden_from(party, number) for number in (1, 2)] == [["Kaito"], ["Noor"]]


def test_the_model_reads_the_scene_a_little_before_it_and_who_has_spoken(party, helper):
    party.configure(auto_visibility=False)
    for turn in range(5):
        party.add("Noor", f"Before {turn}.")
    party.scenes.end()
    party.add("Mira", "Inside.")
    party.add("Asha", "A note to myself.", off_record=True)
    party.cast.set_narrator("Noor")
    party.configure(auto_visibility=True)
    party.add("Asha", "Hello.")
    assert asked(helper) == [
        {
            "characters": ["Mira", "Kaito"],
            "have_spoken": ["Mira", "Asha"],
            "before_the_scene": ["Noor: Before 2.", "Noor: Before 3.", "Noor: Before 4."],
            "scene": ["Mira: Inside."],
            "last_message": "Asha: Hello.",
        }
    ]


def test_a_long_scene_is_read_by_its_opening_and_its_end(party, helper):
    party.configure(auto_visibility=False)
    for turn in range(80):
        party.add("Mira", f"Turn {turn}. " + "We rowed on and on. " * 40)
    party.configure(auto_visibility=True)
    party.add("Asha", "Land!")
    scene = asked(helper)[0]["scene"]
    assert (scene[0][:13], scene[-1][:14], len(scene) < 20) == ("Mira: Turn 0.", "Mira: Turn 79.", True)


def test_a_choice_made_by_hand_is_never_changed(keeper, party, helper, tmp_path):
    party.add("Asha", "Kaito is away.", hidden_from="Noor")
    party.add("Asha", "Kaito is away.", whisper_to="Kaito")
    party.unhide(party.add("Mira", "Kaito is away.").number)
    party.export(tmp_path / "copy.json")
    for chat in (party.branch(3), keeper.import_chat(tmp_path / "copy.json", separate=True), party):
        chat.reply("Mira").finish()
        assert [hidden_from(chat, number) for number in (1, 2, 3)] == [["Noor"], [], []]
        assert {message.audience_by for message in chat.messages(before=4)} == {"user"}
    assert helper.requests == []


@pytest.mark.parametrize(
    "meanwhile", [lambda chat: chat.unhide(1), lambda chat: chat.edit(1, "All are here.")]
)
def test_what_the_user_does_while_the_model_thinks_wins(party, helper, meanwhile):
    helper.next.append(lambda: meanwhile(party))
    assert party.add("Asha", "Kaito is away.").audience.hidden_from == frozenset()


def test_imported_history_and_merged_groups_are_left_alone(keeper, party, helper, tmp_path):
    log = [line(name, "Kaito is away.") for name in ("Kaito", "Mira", "Asha")]
    imported = keeper.import_chat(write_json(tmp_path / "log.jsonl", {"user_name": "Asha"}, *log))
    imported.configure(auto_visibility=True)
    imported.reply("Mira").finish()
    party.configure(group_replies="merged")
    party.add("Asha", "Kaito is away.")
    assert helper.requests == []


def test_one_reply_pays_for_a_dozen_messages_at_most(party, helper):
    for _ in range(15):
        party.add("Mira", "Kaito is away.")
    report = party.reply("Mira").finish().report
    assert (len(helper.requests), hidden_from(party, 3), hidden_from(party, 4)) == (12, [], ["Kaito"])
    assert "Only the newest 12" in report.fallbacks[0]


def fail():
    raise ModelError("The helper is down.")


@pytest.mark.parametrize("trouble", [fail, lambda: 1 / 0, ["Kaito, I think."]])
def test_a_failure_hides_nothing_and_is_logged_and_reported(party, helper, caplog, trouble):
    helper.next.append(trouble)
    message = party.add("Asha", "Kaito is away.")
    assert (message.audience.hidden_from, kinds_of_problem(party)) == (frozenset(), ["decisions"])
    (fallback,) = party.reply("Kaito").finish().report.fallbacks
    assert fallback.startswith("Nothing was hidden automatically") and fallback in caplog.text
    assert hidden_from(party, 1) == []  # it is not tried again


def test_a_helper_that_never_answers_does_not_hold_the_story_up(keeper, party, server, monkeypatch):
    monkeypatch.setattr(judge, "LONGEST_STAGE", 0.2)
    keeper.connections.add("slow", base_url=server.url, model="slow")
    party.configure(helper="slow")
    server.otherwise = lambda _: HANG
    assert party.add("Asha", "Kaito is away.").audience.hidden_from == frozenset()
    assert "time ran out" in party.upkeep.decisions()[0].fallback


def test_with_no_model_it_says_what_it_needs(party):
    party.configure(helper="none")
    assert "needs a helper or a decision_model" in party.upkeep.health()[0].text
    party.add("Asha", "Kaito is away.")
    assert "needs a helper or a decision_model" in party.reply("Mira").finish().report.fallbacks[0]


@pytest.mark.parametrize(("protocol", "requests"), [("logprobs", 3), ("systemone", 1)])
def test_a_decision_model_is_asked_about_each_character_instead(
    keeper, party, server, helper, protocol, requests
):
    connect(keeper, server, protocol)
    server.otherwise = deciding(lambda _, question: 0.9 if "Is Noor" in question else 0.4)
    party.configure(decision_model="judge")
    party.add("Asha", "Just us.")
    assert (hidden_from(party, 1), len(server.seen), helper.requests) == (["Noor"], requests, [])


def test_half_an_answer_hides_nothing(keeper, party, server):
    connect(keeper, server)
    server.otherwise = deciding(lambda _, question: (500, {}) if "Is Noor" in question else 0.9)
    party.configure(decision_model="judge")
    party.add("Asha", "Just us.")
    assert hidden_from(party, 1) == []
    assert "judge answered 2 of 3" in party.reply("Mira").finish().report.fallbacks[0]


def test_it_works_through_the_proxy(keeper):
    provider = Provider(keeper)
    tavern = Tavern(provider, ("Mira", "Kaito"))
    tavern.say("Good evening, both.")
    provider.chat.configure(auto_visibility=True)
    tavern.say("Kaito is away, so: the emerald.", to="Mira")
    assert "emerald" in provider.text
    tavern.reply("Kaito")
    assert "emerald" not in provider.text


def test_the_last_reply_is_decided_before_a_sequel_begins(party, model):
    model.will_say("Kaito is away, so: the emerald.")
    party.reply("Mira").finish()
    sequel = party.sequel()
    assert ["emerald" in sequel.recall("emerald", reader=name).text for name in ("Mira", "Kaito")] == [
        True,
        False,
    ]
