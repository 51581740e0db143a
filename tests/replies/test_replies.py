import threading

import pytest
from support.stories import push_out_of_the_window, recalled, sent, stored_bytes

import storykeeper
from storykeeper import Stopped


@pytest.fixture(autouse=True)
def greeted(solo):
    solo.add("Asha", "Hello.")


def test_a_reply_streams_and_is_saved(solo, model):
    solo.configure(samplers={"temperature": 0.5}, max_reply=77)
    preview = solo.prompt("Mira").messages
    model.will_say("Well ", "met.")
    reply = solo.reply("Mira")
    assert list(reply) == ["Well ", "met."]
    assert reply.message == solo.message(2)
    assert (reply.message.speaker, reply.message.text, reply.message.interrupted) == (
        "Mira",
        "Well met.",
        False,
    )
    (request,) = model.requests
    assert (request.messages, request.max_tokens, request.samplers) == (preview, 77, {"temperature": 0.5})


def test_a_reply_that_is_closed_dropped_or_broken_keeps_what_had_arrived(solo, model):
    model.will_say("One", " two")
    with solo.reply() as reply:
        next(reply)
    model.will_say("Three", " four")
    for _ in solo.reply():
        break
    model.will_say("Five", storykeeper.ModelError("The line went dead."))
    with pytest.raises(storykeeper.ModelError):
        solo.reply().finish()
    assert [(m.text, m.interrupted) for m in solo.messages()[1:]] == [
        ("One", True),
        ("Three", True),
        ("Five", True),
    ]


@pytest.mark.parametrize(
    ("events", "advice"),
    [([" "], "empty"), (["<think>Hmm", Stopped("cut_off")], "max_reply"), ([Stopped("refused")], "refused")],
)
def test_a_reply_with_no_text_is_an_error_and_is_not_saved(solo, model, events, advice):
    model.will_say(*events)
    with pytest.raises(storykeeper.ModelError, match=advice):
        solo.reply().finish()
    assert len(solo.messages()) == 1


@pytest.mark.parametrize(
    "pieces", [list("<think>A pelican.</think>\nMira: Hello."), ["A pelican.</think>", "Hello."]]
)
def test_inline_thinking_and_an_echoed_name_are_kept_out_of_the_text(solo, model, pieces):
    model.will_say(*pieces)
    message = solo.reply().finish().message
    assert (message.text, message.reasoning) == ("Hello.", "A pelican.")


def test_a_swiped_away_reply_is_never_recalled(solo, model):
    model.will_say("I was born in Zanzibar.")
    model.will_say("I was born in Valparaiso.")
    solo.reply().finish()
    solo.regenerate().finish()
    assert "Zanzibar" not in model.last_prompt + sent(solo) + recalled(solo, "born in Zanzibar")
    assert len(solo.versions(2)) == 2


def test_an_old_reply_is_written_again_from_only_what_came_before(solo, model):
    solo.add("Asha", "Who is the traitor?")
    old = solo.reply().finish().message
    solo.pin(solo.add("Asha", "The traitor was Osric.").number)
    push_out_of_the_window(solo)
    solo.window.mark(30)
    solo.regenerate(old.number).finish()
    assert "Who is the traitor?" in model.last_prompt
    assert "Osric" not in model.last_prompt


def test_a_swipe_reuses_its_memory_until_the_past_changes(solo, model):
    solo.add("Asha", "My tortoise is called Magistrate.")
    push_out_of_the_window(solo)
    solo.add("Asha", "What is my tortoise called?")
    first = solo.reply().finish().report
    again = solo.regenerate().finish().report
    assert again.memory_reused
    assert again.recalled == first.recalled != ()
    assert solo.continue_reply().finish().report.memory_reused

    solo.edit(2, "My tortoise is called Bishop.")
    assert not solo.regenerate().finish().report.memory_reused
    assert "Bishop" in model.last_prompt
    assert "Magistrate" not in model.last_prompt


def test_a_continuation_extends_the_same_version(solo, model):
    model.will_say("Once upon", Stopped("cut_off"))
    model.will_say("a time.")
    solo.reply().finish()
    message = solo.continue_reply().finish().message
    assert (message.text, message.interrupted, len(solo.versions(2))) == ("Once upon a time.", False, 1)


def test_an_edit_made_during_a_continuation_survives(solo, model):
    solo.add("Mira", "Once upon")
    model.will_say(" a time.", lambda: solo.edit(2, "My own words."))
    solo.continue_reply().finish()
    assert "My own words." in [version.text for version in solo.versions(2)]


def test_a_message_deleted_during_a_reply_is_not_saved_with_its_request(keeper, solo, model):
    solo.add("Asha", "My name is really Zebulon.")
    model.will_say("Oh.", lambda: solo.delete(2))
    solo.reply().finish()
    assert b"Zebulon" not in stored_bytes(keeper)


def test_a_draft_is_written_as_the_user_and_not_saved(solo, model):
    model.will_say("I wave.")
    assert solo.draft().finish().text == "I wave."
    assert "next message of Asha" in model.last_prompt
    assert len(solo.messages()) == 1


def test_the_latest_twenty_requests_are_kept_and_every_report(solo):
    for _ in range(21):
        solo.reply().finish()
    assert solo.request(3)["messages"][1]["content"] == "Hello."
    assert solo.report(2).live == ((1, 1),)
    with pytest.raises(storykeeper.NotFound):
        solo.request(2)


def test_a_group_replies_by_mention_then_in_turn_and_never_when_muted(group):
    def speaker():
        return group.reply().finish().message.speaker

    group.add("Asha", "Kaito, Mira: are you there?")
    assert [member.name for member in group.cast.up_next()] == ["Kaito", "Mira"]
    assert [speaker(), speaker(), speaker(), speaker()] == ["Kaito", "Mira", "Kaito", "Mira"]
    group.cast.mute("Kaito")
    group.add("Asha", "Kaito?")
    assert speaker() == "Mira"
    group.configure(turn_order="picked")
    with pytest.raises(storykeeper.InvalidInput, match="Name a character"):
        speaker()
    assert group.reply("Kaito").finish().message.speaker == "Kaito"


def test_a_merged_reply_voices_everyone_in_one_request(group, model):
    group.configure(group_replies="merged")
    group.add("Asha", "Hello, both.")
    model.will_say("Mira: Hello.\nKaito: Hm.")
    assert group.reply().finish().message.text == "Mira: Hello.\nKaito: Hm."
    group.regenerate().finish()
    assert [request.messages for request in model.requests] == [model.requests[0].messages] * 2
    assert "You play Mira, Kaito" in model.last_prompt


def test_another_thread_stops_a_reply_whose_model_has_gone_silent():
    waiting, released = threading.Event(), threading.Event()

    def stalling(request):
        yield "The tide was already turning when she"
        waiting.set()
        released.wait(30)
        yield " said too much."

    with storykeeper.open(model=stalling, helper="none") as keeper:
        chat = keeper.create_chat(["Mira"], user="Asha")
        reply = chat.reply()
        reader = threading.Thread(target=reply.finish)
        reader.start()
        assert waiting.wait(30)
        reply.stop()
        kept = chat.messages()
        released.set()
        reader.join(30)
        assert [(m.text, m.interrupted) for m in kept] == [("The tide was already turning when she", True)]
        assert chat.messages() == kept


def test_in_a_draft_char_is_still_the_character(solo, model):
    solo.configure(persona="{{user}} is the sister of {{char}}.")
    solo.draft().finish()
    assert "Asha is the sister of Mira." in model.last_prompt


@pytest.mark.parametrize(
    "label", ["Mira:", "Mira (known only to Mira, Kaito):", "Mira (known to all but Noor):"]
)
def test_a_label_copied_from_the_history_is_dropped(group, model, label):
    model.will_say(*f"{label} Mira (the elder): hush.")
    assert group.reply("Mira").finish().message.text == "Mira (the elder): hush."
