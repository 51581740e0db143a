import pytest
from support.stories import push_out_of_the_window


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
