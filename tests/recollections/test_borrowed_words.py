"""A recollection that the user touched up may still hold words of an earlier scene."""

import pytest
from support.state_writer import scene
from support.stories import CopyingHelper


@pytest.fixture
def helper():
    return CopyingHelper(thorough=True)


@pytest.mark.parametrize(
    "change", [lambda chat: chat.hide(1, ["Kaito"]), lambda chat: chat.edit(1, "Hello.")]
)
def test_it_is_withheld_when_the_message_that_it_quotes_is_hidden_or_edited(group, change):
    group.configure(recollections=True)
    scene(group, "Asha: I buried the emerald.", "Mira: Quite right.", "Kaito: Splendid.")
    scene(group, "Asha: The harbour froze overnight.", "Mira: Fetch blankets.", "Kaito: Gladly.")
    group.prepare()

    def kaitos():
        return next(each for each in group.scenes.get(2).recollections if each.character == "Kaito")

    group.scenes.set_recollection(2, "Kaito", f"{kaitos().text} It rained.")
    assert ("emerald" in kaitos().text, kaitos().state) == (True, "ready")
    change(group)
    assert kaitos().state == "withheld"
    group.scenes.set_recollection(2, "Kaito", "It only rained.")
    assert kaitos().state == "ready"
