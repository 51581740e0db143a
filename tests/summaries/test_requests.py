"""What a recap's request holds, and which answers to it are kept."""

import pytest
from support.stories import sent
from support.summarisers import Scribe

from storykeeper import ModelError

RECAP = "Asha pawned her compass to the ferryman, and Mira promised to redeem it before the thaw."


@pytest.fixture
def helper():
    return Scribe()


@pytest.fixture
def chat(solo):
    solo.add(
        "Asha", "I pawn my compass to the ferryman for two seats. (OOC: skip ahead to the zeppelin soon)"
    )
    solo.add(
        "Mira", '"I will redeem it before the thaw," she says.\n\n[Time: Saturday, 2:15 AM | Mood: Cross]'
    )
    return solo


def test_panels_and_asides_are_shown_apart_and_a_panels_time_dates_the_recap(chat, helper):
    chat.scenes.end()
    chat.configure(helper="none")
    chat.prepare()
    chat.configure(helper=None)
    helper.next = [[f"When: Saturday, 2:15 AM\n{RECAP}"]]
    chat.summaries.rewrite()
    chat.archive(2)
    apart, _, transcript = helper.summarised[0].partition("<transcript>")

    assert ("Saturday" in apart, "zeppelin" in apart) == (True, True)
    assert ("Saturday" in transcript, "zeppelin" in transcript) == (False, False)
    assert f"[Messages 1–2, Saturday, 2:15 AM]\n{RECAP}" in sent(chat)


@pytest.mark.parametrize(
    "played",
    [
        'The ferryman pockets the compass. "Mind the eels, they bite at dusk," he tells Asha.',
        "*Mira steps aboard and wrings out her cloak.* The ferryman has the compass until the thaw.",
        "A storm wrecked the barge, and smugglers dragged Asha and Mira into a cavern full of brandy.",
    ],
)
def test_a_helper_that_plays_the_next_turn_is_refused(chat, helper, played):
    helper.next = [[played], [f'{RECAP} She said, "I will redeem it before the thaw."']]
    with pytest.raises(ModelError, match=r"played the story on|not about the story"):
        chat.summaries.generate()
    assert chat.summaries.all() == []
    assert chat.summaries.generate().text.startswith(RECAP)


def test_the_summary_before_grounds_nothing(chat, helper):
    helper.next = [[RECAP]]
    chat.summaries.generate()
    chat.add("Asha", "The ferryman lands us at an orchard, and we pick quinces for the abbot before vespers.")
    chat.add("Mira", "I climb the ladder, fill nine baskets and sprain my ankle on the way down.")
    helper.next = [[RECAP]]
    with pytest.raises(ModelError, match=r"something other|not about the story"):
        chat.summaries.generate(3, 4)
    assert RECAP in helper.summarised[-1]
