import pytest
from support.stories import push_out_of_the_window, sent

from storykeeper import Card


@pytest.mark.parametrize(
    ("cause", "question", "beforehand"),
    [
        ("sent", "What is my tortoise called?", lambda chat: None),
        ("outranked", "Nice day, eh?", lambda chat: None),
        ("over budget", "What is my tortoise called?", lambda chat: chat.configure(memory_budget=10)),
        ("disabled", "What is my tortoise called?", lambda chat: chat.configure(recall=False)),
        ("forgotten", "What is my tortoise called?", lambda chat: chat.memories.forget(1)),
        ("hidden", "What is my tortoise called?", lambda chat: chat.hide(1, "Mira")),
        ("never said", "What is my tortoise called?", lambda chat: chat.edit(1, "I have no tortoise.")),
        ("not indexed yet", "How is my pet?", lambda chat: chat.configure(embeddings="builtin")),
    ],
)
def test_a_lapse_has_one_cause_and_a_remedy(solo, cause, question, beforehand):
    solo.configure(scenes=False)  # or the scene's key lines would take it to the model
    solo.add("Asha", "My tortoise is called Magistrate.")
    push_out_of_the_window(solo)
    beforehand(solo)
    solo.add("Asha", question)
    assert solo.why("magistrate", reader="Mira").cause == cause

    reply = solo.reply().finish().message
    solo.add("Asha", "No, he is called Magistrate!")
    explanation = solo.why("Magistrate", reply.number)
    assert explanation.cause == cause
    assert explanation.remedy


def test_a_fact_or_a_summary_that_was_sent_counts_as_sent(solo):
    solo.add("Asha", "/remember Mira lives in Cadiz")
    solo.add("Asha", "It was quite a fight.")
    solo.summaries.add("They slew the wyvern.")
    solo.window.mark(solo.add("Asha", "Hello.").number)
    solo.reply().finish()
    assert (
        solo.why("Cadiz").text == "The fact “Mira's home: Cadiz” was sent to the model, which did not use it."
    )
    assert solo.why("slew wyvern").cause == "sent"


SECRET = "The brass key is under the step."


@pytest.mark.parametrize(
    "question", ["Kaito, where is the brass key?", "Kaito, tell me about the brass key."]
)
def test_it_speaks_of_the_earlier_message_and_not_of_the_question_or_its_echo(group, model, question):
    group.say(SECRET, whisper_to=["Mira"])
    group.say("Have you seen a brass key?")
    group.add("Kaito", "I know of no brass key.")
    group.say(question)
    group.reply("Kaito").finish()
    why = group.why("brass key")
    assert (why.cause, why.message.number) == ("hidden", 1)


@pytest.mark.parametrize("asked", ["Where is the brass key?", "tell me where the brass key is"])
def test_what_was_only_asked_about_was_never_said(solo, asked):
    solo.say(asked)
    solo.reply().finish()
    assert solo.why("brass key").cause == "never said"


def test_it_goes_by_the_words_and_the_audience_that_a_message_had_at_the_reply(group):
    group.say(SECRET, hidden_from=["Kaito"])
    group.say("The boat is blue.")
    group.add("Mira", "So it is.")
    group.say("Well, Kaito?")
    group.reply("Kaito").finish()
    group.unhide(1)
    group.edit(2, "The wagon is red.")
    assert [group.why(each).cause for each in ("brass key", "boat", "wagon")] == [
        "hidden",
        "sent",
        "never said",
    ]
    assert group.why("wagon").text == "Message 2 did not say this until after that reply."


def test_words_from_a_card_or_a_note_were_sent(keeper):
    mira = keeper.characters.add(Card(name="Mira", description="She has a glass eye."))
    chat = keeper.create_chat([mira.id], user="Asha")
    chat.configure(authors_note="It is midwinter.")
    chat.say("Hello.")
    chat.reply().finish()
    assert [chat.why(each).cause for each in ("glass eye", "midwinter")] == ["sent", "sent"]


def test_what_came_after_the_reply_or_is_part_of_another_word_was_not_sent(solo):
    solo.add("Mira", "I will bring the tea caddy, remember?")
    solo.say("Go on.")
    solo.reply().finish()
    solo.configure(authors_note="It is midwinter.")
    solo.facts.add("Mira", "home", "Cadiz")
    assert {solo.why(each).cause for each in ("ring", "midwinter", "Cadiz")} == {"never said"}
    assert solo.why("tea caddy").cause == "sent"


def test_a_key_line_that_was_sent_counts_as_sent(solo):
    solo.add("Asha", "My tortoise is called Magistrate.")
    push_out_of_the_window(solo)
    solo.add("Asha", "Nice day, eh?")
    assert ("Magistrate" in sent(solo), solo.why("Magistrate", reader="Mira").cause) == (True, "sent")


def test_a_sequel_says_which_chat_a_message_is_in(solo):
    solo.rename("Harbour")
    solo.say(SECRET)
    sequel = solo.sequel()
    sequel.say("Nice day, eh?")
    assert sequel.why("brass key", reader="Mira").text.startswith(
        "Message 1 of the earlier chat “Harbour” did not"
    )


def test_words_that_stand_only_in_a_panel_are_named_as_such(solo):
    solo.add("Mira", "She rows on.\n\n[Place: the reef | Pet: tortoise]")
    push_out_of_the_window(solo)
    solo.say("Where is the tortoise?")
    assert "only in a status panel" in solo.why("tortoise", reader="Mira").text
