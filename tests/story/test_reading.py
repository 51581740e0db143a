"""Every feature reads names, sentences and asides in the same way."""

import pytest
from support.stories import sent


@pytest.fixture
def helper():
    return "none"


def recap_of(chat, *texts):
    for text in texts:
        chat.add("Asha", text)
    chat.scenes.end()
    chat.prepare()
    return chat.scenes.get(1).recap.text


def test_a_title_does_not_end_a_sentence(solo):
    assert "Asha: I sold the sextant to Dr. Okonkwo." in recap_of(solo, "I sold the sextant to Dr. Okonkwo.")


@pytest.mark.parametrize("aside", ["(OOC: {})", "(({}))", "// {}", "A/N: {}"])
def test_an_aside_is_not_quoted_in_a_recap(solo, aside):
    remark = aside.format("my dentist called yesterday about the appointment")
    recap = recap_of(solo, f"I buried the sextant under the lighthouse.\n{remark}")
    assert ("sextant" in recap, "dentist" in recap) == (True, False)


@pytest.mark.parametrize(("line", "scenes"), [("{}", 1), ("(({}))", 0), ("[OOC] {}", 0)])
def test_an_aside_does_not_end_a_scene(solo, line, scenes):
    for text in ("We sit.", "We eat.", "We talk.", "We rest.", line.format("Three days later, we arrive.")):
        solo.add("Asha", text)
    solo.add("Mira", "Yes.")
    solo.prepare()
    assert len(solo.scenes.all()) == scenes


def test_a_surname_that_two_people_share_names_neither(keeper):
    chat = keeper.create_chat(["Mira Vale", "Noor Vale"], "Asha")
    chat.add("Asha", "Mira has blue eyes.")
    chat.add("Asha", "Vale has blue eyes.")
    chat.add("Asha", "/correct Mira: eyes = green != blue")
    chat.summaries.add("Mira has blue eyes. Vale has blue eyes.", 1, 2)
    chat.configure(scenes=False)
    text = sent(chat, "Mira Vale")
    assert "Mira has blue eyes [Corrected" in text
    assert "Vale has blue eyes [Corrected" not in text
